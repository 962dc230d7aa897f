//! `paginate`.

use super::reply::{self, ReplyPath};
use crate::expr;
use crate::json::Path;
use crate::plan::reader::{Reader, Settings};
use crate::plan::yaml::{Kind, Node};

#[derive(Clone, Debug)]
pub enum Paginate {
    Page { param: Param, start: u64, total_pages: Option<ReplyPath> },
    Offset { param: Param, start: u64, limit: Option<(Param, usize)>, total: Option<ReplyPath> },
    Cursor { param: Param, next: ReplyPath, more: Option<ReplyPath> },
    NextUrl(ReplyPath),
    LinkHeader,
}

/// Where in a request a paginator puts a value.
#[derive(Clone, Debug)]
pub enum Param {
    Query(String),
    Body(Path),
}

const KINDS: [&str; 4] = ["page", "offset", "cursor", "next_url"];

pub fn read(reader: &mut Reader<'_>, node: &Node, http: &Settings<'_>) -> Option<Paginate> {
    match &node.kind {
        Kind::Scalar(word, _) if KINDS.contains(&&**word) => {
            return reader.wrong(node, format!("`{word}` needs its settings, as in `{word}: …`"));
        }
        Kind::Scalar(..) => return reader.choice(node, &[("link_header", Paginate::LinkHeader)]),
        _ if let Some(node) = node.get("link_header") => {
            return reader.wrong(node, "this takes no settings: write `paginate: link_header`");
        }
        _ => {}
    }
    let settings = reader.settings(node, &KINDS)?;
    let (kind, node) = reader.one_of(&settings, &KINDS)?;
    let keys: &[&str] = match kind {
        "page" => &["param", "start", "total_pages", "in"],
        "offset" => &["param", "start", "limit_param", "limit", "total", "in"],
        "cursor" => &["param", "next", "more", "in"],
        _ => return reply::read_path(reader, node).map(Paginate::NextUrl),
    };
    let settings = reader.settings(node, keys)?;
    let in_body = settings.get("in").and_then(|node| reader.choice(node, &[("query", false), ("body", true)]));
    let read_param = |reader: &mut Reader<'_>, key| match (reader.required(&settings, key)?, in_body) {
        (node, Some(true)) if http.get("form").is_some() => {
            reader.wrong(node, "`in: body` needs a JSON `body`, not a `form`")
        }
        (node, Some(true)) => reader.syntax(node, expr::parse_path).map(Param::Body),
        (node, _) => reader.text(node).map(Param::Query),
    };
    let start = settings.get("start").and_then(|node| reader.count(node, 0)).map(|start| start as u64);
    let [total_pages, total, more] =
        ["total_pages", "total", "more"].map(|key| settings.get(key).and_then(|node| reply::read_path(reader, node)));
    let param = read_param(reader, "param");
    Some(match kind {
        "page" => Paginate::Page { param: param?, start: start.unwrap_or(1), total_pages },
        "offset" => {
            let limit = settings.get("limit").or(settings.get("limit_param")).and_then(|_| {
                let limit = reader.required(&settings, "limit").and_then(|node| reader.count(node, 1));
                read_param(reader, "limit_param").zip(limit)
            });
            Paginate::Offset { param: param?, start: start.unwrap_or(0), limit, total }
        }
        _ => {
            let next = reader.required(&settings, "next").and_then(|node| reply::read_path(reader, node));
            Paginate::Cursor { param: param?, next: next?, more }
        }
    })
}
