//! The entries of a `summary` step.

use crate::expr::Schema;
use crate::limits::{BUCKETS, NAME_BYTES, SUMMARIES};
use crate::mistake::Mistake;
use crate::plan::reader::{Reader, Settings};
use crate::plan::yaml::{Entry, Node};
use crate::summary::{Edges, Measure, Summary, check_value};
use crate::value::Decimal;

const TYPES: [&str; 5] = ["count", "sum", "not_null_percent", "group_count", "histogram"];
const RANGE: [&str; 3] = ["from", "to", "buckets"];

pub fn read(reader: &mut Reader<'_>, node: &Node, schema: &Schema) -> Option<Vec<Summary>> {
    let entries = reader.entries(node)?;
    if entries.is_empty() {
        return reader.wrong(node, "expected at least one summary here, such as `total: {sum: amount}`");
    }
    let earlier = reader.needs.summaries.clone();
    reader.each(entries, |reader, entry| {
        let name = read_name(reader, entry, earlier.contains(&entry.key));
        let settings = reader.settings(&entry.value, &[&TYPES[..], &RANGE].concat())?;
        let (kind, value) = reader.one_of(&settings, &TYPES)?;
        let (measure, value) = (read_measure(reader, kind, &settings), reader.expression(value)?);
        reader.check(|checker| check_value(&value, matches!(kind, "sum" | "histogram"), schema, checker))?;
        Some(Summary { name: name?, measure: measure?, value })
    })
}

fn read_name(reader: &mut Reader<'_>, Entry { key, key_span, .. }: &Entry, is_taken: bool) -> Option<String> {
    let is_new = reader.needs.summaries.insert(key.clone());
    let message = if is_taken {
        format!("there is a summary `{key}` already, and the report has them all by name")
    } else if key.is_empty() || key.len() > NAME_BYTES || key.contains(char::is_control) {
        format!("a name is one line of 1 to {NAME_BYTES} bytes")
    } else if is_new && reader.needs.summaries.len() == SUMMARIES + 1 {
        format!("a pipeline has at most {SUMMARIES} summaries")
    } else {
        return Some(key.clone());
    };
    reader.mistake(Mistake::new(key_span, message))
}

fn read_measure(reader: &mut Reader<'_>, kind: &str, settings: &Settings<'_>) -> Option<Measure> {
    let measure = match kind {
        "count" => Measure::Count,
        "sum" => Measure::Sum,
        "not_null_percent" => Measure::NotNullPercent,
        "group_count" => Measure::GroupCount,
        _ => return read_edges(reader, settings).map(Measure::Histogram),
    };
    match RANGE.iter().find_map(|key| Some((key, settings.get(key)?))) {
        Some((key, node)) => reader.wrong(node, format!("`{key}` is only for a `histogram`")),
        None => Some(measure),
    }
}

fn read_edges(reader: &mut Reader<'_>, settings: &Settings<'_>) -> Option<Edges> {
    let number = |text: &str| Decimal::parse(text).ok_or_else(|| format!("expected a number, found `{text}`"));
    let count = |text: &str| {
        let count = text.parse().ok().filter(|count| (1..=BUCKETS).contains(count));
        count.ok_or_else(|| format!("expected a whole number from 1 to {BUCKETS}, found `{text}`"))
    };
    let [from, to] = ["from", "to"].map(|key| reader.required(settings, key).and_then(|it| reader.parsed(it, number)));
    let buckets = reader.required(settings, "buckets").and_then(|node| reader.parsed(node, count));
    Edges::new(from?, to?, buckets?).map_or_else(|message| reader.wrong(settings.get("to")?, message), Some)
}
