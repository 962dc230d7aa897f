//! Where a source or a sink points. A watermark is true only of the places that it was reached with.

use super::reader::Reader;
use super::yaml::{Kind, Node};
use super::{Connection, Server};
use crate::expr::{Expr, Namespace, Piece, Template};

/// Of the `node` of a `kind` of source or sink. It may hold a secret, so only its digest is stored.
pub(super) fn read(reader: &Reader<'_>, kind: &str, node: &Node, connection: Option<&Connection>) -> String {
    let setting = |key| spelled(reader, node.get(key).unwrap_or(node), key == "connection" || key == "url");
    let parts = match kind {
        "http" => {
            let url = setting("url");
            let url = url.split('?').next().unwrap_or_default();
            vec![
                url.split_once('@')
                    .filter(|(user, _)| user.matches('/').count() == 2)
                    .map_or(url, |(_, rest)| rest)
                    .into(),
            ]
        }
        "sql" => {
            let database = match connection.filter(|_| !setting("connection").contains("params.")) {
                Some(Connection::Postgres(server) | Connection::MySql(server)) => server.identity(),
                Some(Connection::Sqlite(file)) => file.path.display().to_string(),
                None => setting("connection"),
            };
            let query = node.get("query").map(|query| query.scalar().split_whitespace().collect::<Vec<_>>().join(" "));
            vec![database, query.unwrap_or_else(|| setting("table"))]
        }
        "file" => vec![setting("path")],
        "dataset" => {
            let conditions =
                ["where", "where_if_set"].into_iter().filter_map(|key| node.get(key)).flat_map(Node::items);
            let conditions =
                conditions.filter(|_| reader.needs.is_incremental).map(|it| it.scalar().split_whitespace().collect());
            [setting("name")].into_iter().chain(conditions).collect()
        }
        _ => Vec::new(),
    };
    format!("{kind} {}", parts.join(" "))
}

/// Of a `mongodb` source, whose `filter` counts as a query's text does.
pub(super) fn of_collection(reader: &Reader<'_>, node: &Node, server: &Server) -> String {
    let connection = node.get("connection").map(|node| spelled(reader, node, true));
    let database = connection.filter(|it| it.contains("params.")).unwrap_or_else(|| server.identity());
    let parts = ["collection", "filter"].into_iter().filter_map(|key| node.get(key));
    parts.fold(format!("mongodb {database}"), |text, node| text + " " + &spelled_tree(reader, node))
}

fn spelled_tree(reader: &Reader<'_>, node: &Node) -> String {
    let parts: Vec<_> = match &node.kind {
        Kind::Scalar(..) => return spelled(reader, node, false),
        Kind::List(items) => items.iter().map(|item| spelled_tree(reader, item)).collect(),
        Kind::Map(entries) => {
            entries.iter().map(|it| format!("{}:{}", it.key, spelled_tree(reader, &it.value))).collect()
        }
    };
    format!("({})", parts.join(","))
}

/// With the environment filled in, and the parameters that choose a sink's server, unless `per` lists them. What else
/// a `${…}` reads is meant to differ from run to run.
fn spelled(reader: &Reader<'_>, node: &Node, names_server: bool) -> String {
    let pieces = Template::parse(node.scalar().into()).map_or(Vec::new(), |template| template.0);
    let (env, per) = (reader.context.surroundings.as_ref().map(|it| &it.env), reader.needs.per_params.as_ref());
    let add = |text: String, piece: Piece<Expr>| match piece {
        Piece::Written(written) => text + &written,
        Piece::Inserted(expr) => {
            let is_server = names_server && text.matches('/').count() < 3;
            let spell = |(namespace, name): (Namespace, String)| match (namespace, reader.context.params.get(&name)) {
                (Namespace::Env, _) => env.and_then(|env| env.get(&name)).cloned().unwrap_or_default(),
                (Namespace::Params, Some(given)) if is_server && per.is_some_and(|per| !per.contains(&name)) => {
                    given.value().to_text(&reader.context.zone).unwrap_or_default()
                }
                _ => format!("{namespace:?}.{name}").to_lowercase(),
            };
            let read: String =
                expr.globals().into_iter().map(spell).chain(expr.columns().into_iter().map(Into::into)).collect();
            text + &read
        }
    };
    pieces.into_iter().fold(String::new(), add)
}
