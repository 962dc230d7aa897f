//! `triggers`: what starts a stored pipeline. They are known when it is stored, so they take no templates.

mod cron;
mod schedule;

pub use schedule::Schedule;
use serde::{Deserialize, Serialize};

use super::params::{self, Parameter};
use super::reader::Reader;
use super::yaml::{Entry, Kind, Node};
use super::{Params, parse_name};
use crate::limits::{EVENT_PATTERN_CHARS, OBJECT_FILTER_BYTES, TRIGGERS};
use crate::mistake::Mistake;
use crate::value::Type;
use crate::wording::{grouped, suggestion};
use crate::{digest, json, space};

/// The parameter in which an `s3` trigger gives its object.
pub const OBJECT: &str = "object";

const KINDS: [&str; 5] = ["schedule", "s3", "eventbridge", "dataset", "after"];
const WHAT: &str = "a trigger";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trigger {
    pub on: On,
    pub params: Params,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum On {
    Schedule(Schedule),
    S3 {
        bucket: String,
        prefix: String,
        suffix: String,
    },
    /// An event pattern, as compact JSON.
    EventBridge(String),
    Dataset(String),
    /// A pipeline's name.
    After(String),
}

impl Trigger {
    /// 16 hex digits. They name rules and schedules on AWS, so they cannot change.
    pub fn key(&self) -> String {
        let on: &[&str] = match &self.on {
            On::Schedule(Schedule { expression, zone }) => &["schedule", expression, zone],
            On::S3 { bucket, prefix, suffix } => &["s3", bucket, prefix, suffix],
            On::EventBridge(pattern) => &["eventbridge", pattern],
            On::Dataset(name) => &["dataset", name],
            On::After(name) => &["after", name],
        };
        let param = |(name, value): (&String, &Option<String>)| {
            json::string(name) + &value.as_deref().map_or("null".into(), json::string)
        };
        digest(on.iter().map(|part| json::string(part)).chain(self.params.iter().map(param)).collect::<String>(), 8)
    }
}

pub(super) fn read(reader: &mut Reader<'_>, root: &Node, declared: &[Parameter]) -> Option<Vec<Trigger>> {
    let nodes = root.get("triggers").map_or(&[][..], Node::items);
    if let Some(extra) = nodes.get(TRIGGERS) {
        return reader.wrong(extra, format!("a pipeline has at most {TRIGGERS} triggers"));
    }
    let mut earlier = Vec::new();
    reader.each(nodes, |reader, node| {
        let trigger = read_one(reader, node, root, declared)?;
        if earlier.contains(&trigger) {
            return reader.wrong(node, "this trigger is given twice");
        }
        earlier.push(trigger.clone());
        Some(trigger)
    })
}

fn read_one(reader: &mut Reader<'_>, node: &Node, root: &Node, declared: &[Parameter]) -> Option<Trigger> {
    let settings = reader.settings(node, &[&KINDS[..], &["params"]].concat())?;
    let (kind, value) = reader.one_of(&settings, &KINDS)?;
    let on = match kind {
        "schedule" => read_schedule(reader, value, root).map(On::Schedule),
        "s3" => read_s3(reader, value),
        "eventbridge" => read_pattern(reader, value).map(On::EventBridge),
        "dataset" => reader.literal(value, WHAT, space::parse_name).map(On::Dataset),
        _ => reader.literal(value, WHAT, parse_name).map(On::After),
    };
    let given = settings.get("params").map_or(Some(&[][..]), |node| reader.entries(node))?;
    let supplied = (kind == "s3").then_some(OBJECT);
    let params = reader.each(given, |reader, entry| read_param(reader, entry, declared, supplied));
    for Parameter { name, ty, is_required, .. } in declared {
        if supplied == Some(name) && !matches!(ty, Type::Text | Type::Null) {
            reader.wrong::<()>(node, format!("an `s3` trigger gives `{OBJECT}` as Text, but it is declared as {ty}"));
        } else if *is_required && supplied != Some(name) && given.iter().all(|entry| entry.key != *name) {
            let message = format!("this trigger gives no value for the parameter `{name}`");
            let help = "give it under the trigger's `params`, or add a `default`".to_owned();
            reader.mistake::<()>(Mistake::new(&node.head(), message).help(help));
        }
    }
    Some(Trigger { on: on?, params: params?.into_iter().collect() })
}

fn read_param(
    reader: &mut Reader<'_>,
    entry: &Entry,
    declared: &[Parameter],
    supplied: Option<&str>,
) -> Option<(String, Option<String>)> {
    let Entry { key, key_span, value: node } = entry;
    if supplied == Some(key) {
        return reader.mistake(Mistake::new(key_span, format!("an `s3` trigger gives `{OBJECT}` itself")));
    }
    let Some(parameter) = declared.iter().find(|parameter| parameter.name == *key) else {
        let help = suggestion(key, declared.iter().map(|parameter| parameter.name.as_str()));
        return reader.mistake(Mistake::new(key_span, format!("the pipeline has no parameter `{key}`")).help(help));
    };
    let value = params::read_written(reader, node, WHAT)?;
    match parameter.accept(value.as_deref(), &reader.context.zone) {
        Err(message) if parameter.ty != Type::Null => reader.wrong(node, message),
        _ => Some((key.clone(), value)),
    }
}

fn read_schedule(reader: &mut Reader<'_>, node: &Node, root: &Node) -> Option<Schedule> {
    if let Some(zone) = root.get("timezone").filter(|zone| zone.has_template()) {
        return reader.wrong(zone, "a schedule is set before a run has any values, so `timezone` takes no `${…}`");
    }
    let zone = reader.context.zone.name().to_owned();
    reader.literal(node, WHAT, |expression| Schedule::new(expression, &zone))
}

fn read_s3(reader: &mut Reader<'_>, node: &Node) -> Option<On> {
    let settings = reader.settings(node, &["bucket", "prefix", "suffix"])?;
    let bucket = reader.required(&settings, "bucket").and_then(|node| reader.literal(node, WHAT, parse_bucket));
    let [prefix, suffix] = ["prefix", "suffix"]
        .map(|key| settings.get(key).map_or(Some(String::new()), |node| reader.literal(node, WHAT, parse_key_part)));
    Some(On::S3 { bucket: bucket?, prefix: prefix?, suffix: suffix? })
}

fn parse_bucket(name: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let has_plain_ends = name.starts_with(is_plain) && name.ends_with(is_plain);
    if (3..=63).contains(&name.len()) && has_plain_ends && name.chars().all(|c| is_plain(c) || ".-".contains(c)) {
        return Ok(name.into());
    }
    Err("a bucket's name is 3 to 63 lower-case letters, digits, `.` and `-`, without s3://".into())
}

fn parse_key_part(text: &str) -> Result<String, String> {
    match text.len() {
        _ if text.contains('*') => Err("a `prefix` or a `suffix` is plain text, and takes no `*`".into()),
        ..=OBJECT_FILTER_BYTES => Ok(text.into()),
        _ => Err(format!("a `prefix` or a `suffix` is at most {OBJECT_FILTER_BYTES} bytes")),
    }
}

fn read_pattern(reader: &mut Reader<'_>, node: &Node) -> Option<String> {
    if node.entries().is_empty() {
        return reader.wrong(node, "expected an event pattern here, such as {source: [shop.orders]}");
    }
    let listed = with_lists(reader, node)?;
    let pattern = reader.constant(&listed, WHAT)?;
    if pattern.chars().count() > EVENT_PATTERN_CHARS {
        let limit = grouped(EVENT_PATTERN_CHARS as u64);
        return reader.wrong(node, format!("an event pattern is at most {limit} characters as JSON"));
    }
    Some(pattern)
}

/// EventBridge wants each field's values in a list, even one.
fn with_lists(reader: &mut Reader<'_>, node: &Node) -> Option<Node> {
    let kind = match &node.kind {
        Kind::Map(entries) if !entries.is_empty() => Kind::Map(reader.each(entries, |reader, entry| {
            Some(Entry { value: with_lists(reader, &entry.value)?, ..entry.clone() })
        })?),
        Kind::List(items) if !items.is_empty() => node.kind.clone(),
        Kind::Scalar(..) if !node.is_null() => Kind::List(vec![node.clone()]),
        _ => return reader.wrong(node, "this part of the pattern is empty, so it would match no event"),
    };
    Some(Node { span: node.span.clone(), kind })
}
