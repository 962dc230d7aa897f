//! The settings of a `lookup` step.

use super::reader::{Reader, Settings};
use super::yaml::{Kind, Node};
use super::{connection, dataset, file, sql, steps};
use crate::lookup::{Dictionary, Lookup, Order};

pub const CACHE_SIZE: usize = 100_000;

/// The dictionary is apart, so that the rest is checked while that has a mistake or no value yet.
pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<(Lookup, Option<Dictionary>)> {
    let keys = ["connection", "table", "file", "dataset", "match", "take", "order", "cache_size"];
    let settings = reader.settings(node, &keys)?;
    let dictionary = read_dictionary(reader, &settings);
    let matches = some_columns(reader, &settings, "match", |reader, node| Some(steps::read_entries(reader, node)));
    let takes = some_columns(reader, &settings, "take", read_takes);
    let order = reader.each(settings.get("order").map_or(&[][..], Node::items), read_order).unwrap_or_default();
    let cache_size = settings.get("cache_size").and_then(|node| reader.count(node, 0)).unwrap_or(CACHE_SIZE);
    let (matches, takes) = (matches?, takes?);
    Some((Lookup { matches, comparisons: Vec::new(), takes, order, cache_size, is_lenient: false }, dictionary))
}

fn read_dictionary(reader: &mut Reader<'_>, settings: &Settings<'_>) -> Option<Dictionary> {
    let (kind, node) = reader.one_of(settings, &["table", "file", "dataset"])?;
    match (kind, settings.get("connection"), settings.get("cache_size")) {
        ("file" | "dataset", Some(node), _) => reader.wrong(node, "this setting is only for a `table`"),
        ("file", _, Some(node)) => reader.wrong(node, "this setting is only for a `table` or a `dataset`"),
        ("file", ..) if let Some(node) = node.get("changed") => {
            reader.wrong(node, "this setting is only for the pipeline's source: a dictionary is read whole, each time")
        }
        ("file", ..) => file::read_source(reader, node).map(Dictionary::File),
        ("dataset", ..) => dataset::read_name(reader, node).map(Dictionary::Dataset),
        _ => {
            let table = reader.parsed(node, sql::parse_table);
            let connection = reader.required(settings, "connection").and_then(|node| connection::read(reader, node));
            Some(Dictionary::Table(connection?, table?))
        }
    }
}

fn some_columns<T>(
    reader: &mut Reader<'_>,
    settings: &Settings<'_>,
    key: &str,
    read: impl FnOnce(&mut Reader<'_>, &Node) -> Option<Vec<T>>,
) -> Option<Vec<T>> {
    match reader.required(settings, key)? {
        node @ Node { kind: Kind::Map(entries), .. } if entries.is_empty() => reader.wrong(node, steps::NO_COLUMN),
        node if node.items().is_empty() => reader.wrong(node, steps::NO_COLUMN),
        node => read(reader, node),
    }
}

fn read_takes(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, String)>> {
    if let Kind::Map(_) = node.kind {
        let entries = reader.entries(node)?;
        return reader.each(entries, |reader, entry| Some((entry.key.clone(), reader.column(&entry.value)?)));
    }
    reader.each(node.items(), |reader, item| reader.column(item).map(|name| (name.clone(), name)))
}

/// `name`, `name asc` or `name desc`.
fn read_order(reader: &mut Reader<'_>, node: &Node) -> Option<Order> {
    let text = reader.scalar(node)?;
    let is_direction = |word: &str| ["asc", "desc"].iter().any(|direction| word.eq_ignore_ascii_case(direction));
    let (name, direction) = text.rsplit_once(' ').filter(|(_, word)| is_direction(word)).unwrap_or((text, "asc"));
    Some(Order {
        column: name.trim_end().trim_matches('`').into(),
        is_descending: direction.eq_ignore_ascii_case("desc"),
    })
}
