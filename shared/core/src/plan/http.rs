//! The settings of an `http` source or sink.

use std::fmt::{self, Display};
use std::time::Duration;

use url::Url;

use super::reader::{Reader, Settings};
use super::yaml::{Kind, Node};
use crate::expr;
use crate::json::{Part, Path, Tree};
use crate::mistake::Mistake;
use crate::redact::Secret;

#[derive(Clone)]
pub struct Http {
    pub method: &'static str,
    /// With `query` added.
    pub url: Url,
    pub headers: Vec<(String, Secret)>,
    pub bearer: Option<Secret>,
    pub body: Option<Body>,
    pub timeout: Duration,
    /// Without it, the body is the array of records. An empty path, `$`, is the body as one record.
    pub records: Option<Path>,
    pub paginate: Option<Paginate>,
    pub retry: Retry,
    pub allow_origins: Vec<url::Origin>,
}

#[derive(Clone)]
pub enum Body {
    Json(Tree),
    Form(Vec<(String, String)>),
}

#[derive(Clone, Debug)]
pub enum Paginate {
    Cursor { param: CursorParam, next: ReplyPath, more: Option<ReplyPath> },
    NextUrl(ReplyPath),
}

#[derive(Clone, Debug)]
pub enum CursorParam {
    Query(String),
    Body(Path),
}

#[derive(Clone, Debug)]
pub enum ReplyPath {
    Body(Path),
    Header(String),
}

impl Display for ReplyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Body(path) => path.fmt(f),
            Self::Header(name) => write!(f, "reply.headers.{name}"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// In all, with the first.
    pub attempts: usize,
    /// Before the second attempt. It doubles for each later one.
    pub delay: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 5, delay: Duration::from_secs(1) }
    }
}

const KEYS: [&str; 13] = [
    "url",
    "method",
    "query",
    "headers",
    "body",
    "form",
    "timeout",
    "records",
    "format",
    "auth",
    "paginate",
    "retry",
    "allow_origins",
];
const LATER: [&str; 7] = ["rate_limit", "renew_when", "retry_when", "skip_when", "fail_when", "set_vars", "for_each"];

const SINK_KEYS: [&str; 7] = ["url", "method", "query", "headers", "timeout", "auth", "retry"];
const SINK_LATER: [&str; 9] =
    ["body", "form", "batch_size", "row_errors", "rate_limit", "renew_when", "retry_when", "skip_when", "fail_when"];

pub(super) fn read_source(reader: &mut Reader<'_>, node: &Node) -> Option<Http> {
    let settings = reader.settings(node, &KEYS, &LATER)?;
    read(reader, settings, "GET")
}

/// Its settings, or only a URL.
pub(super) fn read_sink(reader: &mut Reader<'_>, node: &Node) -> Option<Http> {
    let mut spelled_out = node.clone();
    if let Kind::Scalar(..) = node.kind {
        spelled_out.set("url", node.clone());
    }
    let settings = reader.settings(&spelled_out, &SINK_KEYS, &SINK_LATER)?;
    read(reader, settings, "POST")
}

fn read(reader: &mut Reader<'_>, settings: Settings<'_>, usual_method: &'static str) -> Option<Http> {
    let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"].map(|method| (method, method));
    if let Some(node) = settings.get("format") {
        reader.choice(node, &[("json", ())], &["csv", "tsv", "jsonl", "parquet", "xlsx"]);
    }
    let query = settings.get("query").and_then(|node| read_pairs(reader, node)).unwrap_or_default();
    let origins = settings.get("allow_origins").map_or(&[][..], Node::items);
    let url = reader.required(&settings, "url").and_then(|node| read_url(reader, node));
    let mut http = Http {
        method: settings.get("method").and_then(|node| reader.choice(node, &methods, &[])).unwrap_or(usual_method),
        headers: settings.get("headers").and_then(|node| read_headers(reader, node)).unwrap_or_default(),
        bearer: settings.get("auth").and_then(|node| read_auth(reader, node)),
        body: read_body(reader, &settings),
        timeout: settings.get("timeout").and_then(|node| reader.duration(node)).unwrap_or(Duration::from_secs(60)),
        records: settings.get("records").and_then(|node| reader.syntax(node, expr::parse_path)),
        paginate: settings.get("paginate").and_then(|node| read_paginate(reader, node, &settings)),
        retry: settings.get("retry").and_then(|node| read_retry(reader, node)).unwrap_or_default(),
        allow_origins: reader.each(origins, |reader, node| Some(read_url(reader, node)?.origin())).unwrap_or_default(),
        url: url?,
    };
    if !query.is_empty() {
        http.url.query_pairs_mut().extend_pairs(query);
    }
    Some(http)
}

fn read_url(reader: &mut Reader<'_>, node: &Node) -> Option<Url> {
    let text = reader.url_text(node)?;
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            reader.redactor.add("url", url.password().unwrap_or_default());
            Some(url)
        }
        Err(error) if text.starts_with("http") => reader.wrong(node, format!("this is not a URL: {error}")),
        _ => reader.wrong(node, "the URL must start with http:// or https://"),
    }
}

fn read_pairs(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, String)>> {
    let entries = reader.entries(node)?;
    let pairs = reader.each(entries, |reader, entry| {
        Some(reader.texts(&entry.value)?.into_iter().map(|value| (entry.key.clone(), value)).collect::<Vec<_>>())
    });
    Some(pairs?.concat())
}

fn read_headers(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, Secret)>> {
    let entries = reader.entries(node)?;
    let headers = reader.each(entries, |reader, entry| {
        let name = &entry.key;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c)) {
            return reader.mistake(Mistake::new(&entry.key_span, format!("`{name}` cannot be the name of a header")));
        }
        let values = read_header_values(reader, &entry.value)?;
        for value in values.iter().filter(|_| name.eq_ignore_ascii_case("authorization")) {
            reader.redactor.add("authorization", value.expose().rsplit(' ').next().unwrap_or_default());
        }
        Some(values.into_iter().map(|value| (name.clone(), value)).collect::<Vec<_>>())
    });
    Some(headers?.concat())
}

fn read_header_values(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<Secret>> {
    let values = reader.texts(node)?;
    if values.iter().any(|value| value.contains(|c: char| c.is_ascii_control() && c != '\t')) {
        return reader.wrong(node, "a header's value cannot hold a line break or another control character");
    }
    Some(values.into_iter().map(Secret::new).collect())
}

fn read_auth(reader: &mut Reader<'_>, node: &Node) -> Option<Secret> {
    let settings = reader.settings(node, &["bearer"], &["basic", "api_key", "oauth2", "login"])?;
    let (_, node) = reader.one_of(&settings, &["bearer"])?;
    reader.scalar(node)?;
    read_header_values(reader, node)?.pop().inspect(|token| reader.redactor.add("auth", token.expose()))
}

fn read_body(reader: &mut Reader<'_>, http: &Settings<'_>) -> Option<Body> {
    http.get("body").or(http.get("form"))?;
    match reader.one_of(http, &["body", "form"])? {
        ("body", node) => reader.json(node).map(Body::Json),
        (_, node) => read_pairs(reader, node).map(Body::Form),
    }
}

fn read_retry(reader: &mut Reader<'_>, node: &Node) -> Option<Retry> {
    let (settings, usual) = (reader.settings(node, &["attempts", "delay"], &[])?, Retry::default());
    Some(Retry {
        attempts: settings.get("attempts").and_then(|node| reader.count(node, 1)).unwrap_or(usual.attempts),
        delay: settings.get("delay").and_then(|node| reader.duration(node)).unwrap_or(usual.delay),
    })
}

fn read_paginate(reader: &mut Reader<'_>, node: &Node, http: &Settings<'_>) -> Option<Paginate> {
    if matches!(&node.kind, Kind::Scalar(word, _) if word == "link_header") {
        return reader.not_yet(node, "`link_header`");
    }
    let settings = reader.settings(node, &["cursor", "next_url"], &["page", "offset", "link_header"])?;
    match reader.one_of(&settings, &["cursor", "next_url"])? {
        ("cursor", node) => read_cursor(reader, node, http),
        (_, node) => read_reply_path(reader, node).map(Paginate::NextUrl),
    }
}

fn read_cursor(reader: &mut Reader<'_>, node: &Node, http: &Settings<'_>) -> Option<Paginate> {
    let settings = reader.settings(node, &["param", "next", "more", "in"], &[])?;
    let in_body = settings.get("in").and_then(|node| reader.choice(node, &[("query", false), ("body", true)], &[]));
    let next = reader.required(&settings, "next").and_then(|node| read_reply_path(reader, node));
    let more = settings.get("more").and_then(|node| read_reply_path(reader, node));
    let node = reader.required(&settings, "param")?;
    let param = match in_body {
        Some(true) if http.get("form").is_some() => {
            return reader.wrong(node, "`in: body` needs a JSON `body`, not a `form`");
        }
        Some(true) => CursorParam::Body(reader.syntax(node, expr::parse_path)?),
        _ => CursorParam::Query(reader.text(node)?),
    };
    Some(Paginate::Cursor { param, next: next?, more })
}

fn read_reply_path(reader: &mut Reader<'_>, node: &Node) -> Option<ReplyPath> {
    let path = reader.syntax(node, expr::parse_path)?;
    Some(match &path.0[..] {
        [Part::Key(reply), Part::Key(headers), Part::Key(name)] if reply == "reply" && headers == "headers" => {
            ReplyPath::Header(name.clone())
        }
        _ => ReplyPath::Body(path),
    })
}
