//! The settings of a `script` source or step.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Duration;

use super::connection::{self, Connection};
use super::reader::{Reader, Settings};
use super::source::{self, Source};
use super::sql::{TableName, parse_table};
use super::yaml::{Kind, Node};
use crate::expr::Schema;
use crate::limits::{MB, SCRIPT_MEMORY, SCRIPT_TIME};
use crate::program::Program;

/// The variable with the address that `svr-api/etl` asks.
pub const AMAP_URL: &str = "amap_url";

const STEP_KEYS: [&str; 8] = ["file", "code", "allow", "timeout", "memory", "inputs", "scratch", "per"];

pub struct Script {
    /// How messages name the source or the step.
    pub label: String,
    /// Its marks lead into the pipeline's document.
    pub program: Arc<Program>,
    pub allow: Vec<Ability>,
    pub timeout: Duration,
    pub memory: usize,
    /// From input 1 on.
    pub inputs: Vec<Source>,
    pub scratch: Option<Connection>,
    pub is_per_chunk: bool,
    /// The names that the pipeline has for its connections.
    pub connections: BTreeMap<String, Connection>,
}

/// What a script can reach only if `allow` lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ability {
    Http,
    Db,
    Files,
    Secrets,
    Exec,
}

impl Ability {
    const ALL: [Self; 5] = [Self::Http, Self::Db, Self::Files, Self::Secrets, Self::Exec];

    pub fn name(self) -> &'static str {
        ["http", "db", "files", "secrets", "exec"][self as usize]
    }
}

impl TableName {
    /// As a script gives it. Without a `schema`, `name` is read as in a pipeline file, and may have one.
    pub fn of(schema: Option<String>, name: String) -> Self {
        parse_table(&name).ok().filter(|_| schema.is_none()).unwrap_or(Self { schema, name })
    }
}

impl Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// `label` is that of a step, or `None` for a source.
pub(super) fn read(reader: &mut Reader<'_>, node: &Node, label: Option<&str>) -> Option<Arc<Script>> {
    let keys = &STEP_KEYS[..STEP_KEYS.len() - usize::from(label.is_none())];
    let settings = if let Kind::Scalar(..) = node.kind { None } else { Some(reader.settings(node, keys)?) };
    let setting = |key| settings.as_ref().and_then(|settings: &Settings<'_>| settings.get(key));
    let list = |key| setting(key).map_or(&[][..], Node::items);
    let abilities = Ability::ALL.map(|ability| (ability.name(), ability));
    let allow = reader.each(list("allow"), |reader, node| reader.choice(node, &abilities));
    let timeout = setting("timeout").and_then(|node| reader.duration(node)).unwrap_or(SCRIPT_TIME);
    let memory = setting("memory").and_then(|node| reader.parsed(node, parse_size)).unwrap_or(SCRIPT_MEMORY);
    let is_per_chunk = setting("per").and_then(|node| reader.choice(node, &[("run", false), ("chunk", true)]));
    let scratch = setting("scratch").and_then(|node| connection::read(reader, node));
    let inputs = reader.each(list("inputs"), read_input);
    if !list("allow").is_empty() {
        reader.needs.vars.insert(AMAP_URL.into());
    }
    let named = settings.as_ref().map_or(Some(node), |it| Some(reader.one_of(it, &["file", "code"])?.1))?;
    let attached = reader.attachments.get(&named.span.start)?.clone();
    let program = attached.map_or_else(|mistake| reader.mistake(mistake), |it| it.program)?;
    let folder = &reader.definition.local_folder();
    let connections = reader.inputs.iter().flat_map(|inputs| &inputs.connections);
    let connections =
        connections.filter_map(|(name, url)| Some((name.clone(), Connection::parse(url.expose(), folder).ok()?)));
    Some(Arc::new(Script {
        label: label.unwrap_or("the source").into(),
        program,
        allow: allow?,
        timeout,
        memory,
        inputs: inputs?,
        scratch,
        is_per_chunk: is_per_chunk.unwrap_or(false),
        connections: connections.collect(),
    }))
}

/// An input leaves nothing for later runs, so no setting may expect that.
fn read_input(reader: &mut Reader<'_>, node: &Node) -> Option<Source> {
    let within = |kind, key| node.get(kind).and_then(|it: &Node| it.get(key));
    let changed = within("dataset", "changed").or(within("file", "changed"));
    if let Some(node) = node.get("incremental").or(changed).or(within("http", "set_vars")) {
        return reader.wrong(node, "this setting is only for the pipeline's source: an input is read whole, each time");
    }
    source::read(reader, node, &mut Schema::default())
}

/// A bare number is megabytes.
fn parse_size(text: &str) -> Result<usize, String> {
    let (lower, units) =
        (text.to_lowercase().replace("ib", "b"), [("mb", 1.0), ("m", 1.0), ("gb", 1024.0), ("g", 1024.0), ("", 1.0)]);
    let in_unit = |(unit, size): (&str, f64)| Some(lower.strip_suffix(unit)?.trim().parse::<f64>().ok()? * size);
    let megabytes = units.into_iter().find_map(in_unit).filter(|megabytes| (2.0..=65_536.0).contains(megabytes));
    megabytes.map(|it| it as usize * MB).ok_or_else(|| format!("expected a size from 2MB to 64GB, found `{text}`"))
}
