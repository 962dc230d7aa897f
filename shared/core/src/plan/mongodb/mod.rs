//! The settings of a `mongodb` source.

mod filter;
mod term;

pub use term::Term;

use super::connection;
use super::reader::Reader;
use super::server::Server;
use super::yaml::{Kind, Node};
use crate::mistake::Mistake;

#[derive(Clone, Debug)]
pub struct MongoSource {
    pub server: Server,
    pub collection: String,
    pub filter: Vec<(String, Term)>,
    /// Fields, each with 1 or -1.
    pub sort: Vec<(String, i32)>,
    pub limit: Option<u64>,
    /// About the bounds that `filter` leaves out.
    pub warnings: Vec<String>,
}

pub(super) fn read(reader: &mut Reader<'_>, node: &Node, is_incremental: bool) -> Option<MongoSource> {
    let settings = reader.settings(node, &["connection", "collection", "filter", "sort", "limit"])?;
    let server = reader.required(&settings, "connection").and_then(|node| connection::read_mongodb(reader, node));
    let collection = reader.required(&settings, "collection").and_then(|node| reader.parsed(node, parse_collection));
    let mut warnings = Vec::new();
    let filter = settings.get("filter").map_or(Some(Vec::new()), |node| filter::read(reader, node, &mut warnings));
    let sort = settings.get("sort").map_or(Some(Vec::new()), |node| read_sort(reader, node));
    let limit = settings.get("limit").and_then(|node| reader.count(node, 1)).map(|limit| limit as u64);
    if let Some(node) = settings.get("limit").filter(|_| is_incremental) {
        let help = "the watermark would pass documents that were not read, or stop at some that share a value; \
                    to try a few documents, use `weir preview`";
        return reader.mistake(Mistake::new(&node.span, "`limit` cannot go with `incremental`").help(help.to_owned()));
    }
    Some(MongoSource { server: server?, collection: collection?, filter: filter?, sort: sort?, limit, warnings })
}

fn parse_collection(name: &str) -> Result<String, String> {
    if name.is_empty() || name.contains(['$', '\0']) {
        return Err("the name of a collection is not empty, and has no `$` and no NUL".into());
    }
    Ok(name.into())
}

fn read_sort(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, i32)>> {
    if !matches!(node.kind, Kind::Map(_)) {
        return reader.wrong(node, "`sort` gives each field a direction, as in `{placed: -1}`");
    }
    let entries = reader.entries(node)?;
    reader.each(entries, |reader, entry| {
        let direction = reader.choice(&entry.value, &[("1", 1), ("-1", -1), ("asc", 1), ("desc", -1)]);
        filter::read_key(reader, entry).zip(direction)
    })
}
