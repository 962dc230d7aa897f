//! From a pipeline file to a checked [`Plan`].
//!
//! The file is read by one piece of code in two modes. [`Pipeline::parse`] reads it without any values, and
//! finds every mistake that it has on its own. [`Pipeline::plan`] reads it again with a run's parameters,
//! environment and secrets, so a plan holds no templates, and a bad value is underlined where it is used.

mod connection;
mod file;
mod http;
mod lookup;
mod misread;
mod params;
mod reader;
mod server;
mod sinks;
mod source;
mod sql;
mod steps;
mod templates;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use connection::Connection;
pub use file::{File, Format};
pub use http::{Body, CursorParam, Http, Paginate, ReplyPath, Retry};
use reader::Reader;
use serde::{Deserialize, Serialize};
pub use server::Server;
pub use sinks::{Mode, Sink, SqlSink, Target};
pub use source::{Origin, Source};
pub use sql::{Query, Relation, SqlSource, TableName};
use yaml::Node;

use crate::expr::{Context, Schema, Surroundings};
use crate::limits;
use crate::mistake::{Document, Mistake, Mistakes};
use crate::redact::{Redactor, Secret};
use crate::step::Step;
use crate::value::Zone;

/// A pipeline as the user gave it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Definition {
    /// How messages name the file.
    pub label: String,
    pub text: String,
    /// The pipeline's name if it has no `name`.
    pub default_name: Option<String>,
    /// Where relative paths start. `None` where there are no local files.
    pub folder: Option<PathBuf>,
    /// Top-level keys, each with YAML that replaces its value.
    pub overrides: Vec<(String, String)>,
}

/// What a pipeline reads from its host, by name.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub env: BTreeSet<String>,
    pub vars: BTreeSet<String>,
    pub secrets: BTreeSet<String>,
    pub connections: BTreeSet<String>,
}

/// The values that make a plan of a pipeline.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub params: Params,
    pub surroundings: Surroundings,
    pub connections: BTreeMap<String, Secret>,
}

/// Parameters as they were given: as text, or NULL.
pub type Params = BTreeMap<String, Option<String>>;

/// A definition that has no mistakes of its own.
pub struct Pipeline {
    pub name: String,
    pub definition: Definition,
    document: Document,
    root: Node,
}

/// Everything that a run does, with every setting worked out.
pub struct Plan {
    pub context: Context,
    pub chunk_size: usize,
    /// The run fails at this many rejected rows. 0 is as 1.
    pub error_limit: Option<u64>,
    pub parallel: usize,
    pub source: Source,
    pub steps: Vec<Step>,
    pub sinks: Vec<Sink>,
    /// For the mistakes that only the first rows show.
    pub document: Document,
    pub redactor: Redactor,
}

impl Pipeline {
    pub fn parse(definition: Definition) -> Result<Self, Mistakes> {
        let (document, root) = yaml::load(&definition)?;
        let mut reader = Reader::new(&document, &definition, None);
        let name = read_name(&mut reader, &root);
        read(&mut reader, &root);
        let name = reader.finish(name)?;
        Ok(Self { name, definition, document, root })
    }

    /// What the pipeline asks for, given `inputs`. The name of a connection can depend on the environment.
    pub fn needs(&self, inputs: Option<&Inputs>) -> Needs {
        let mut reader = Reader::new(&self.document, &self.definition, inputs);
        read(&mut reader, &self.root);
        reader.needs
    }

    pub fn plan(&self, inputs: &Inputs) -> Result<Plan, Mistakes> {
        let mut reader = Reader::new(&self.document, &self.definition, Some(inputs));
        let plan = read(&mut reader, &self.root);
        reader.finish(plan)
    }

    /// The same for two definitions that differ only in comments and layout.
    pub fn fingerprint(&self) -> String {
        format!("{} {}", self.definition.folder.clone().unwrap_or_default().display(), self.root.flattened())
    }

    /// The same, but with no sinks, so nothing that only they need has to be set.
    pub fn without_sinks(mut self) -> Self {
        self.root.remove("sinks");
        self
    }
}

impl Plan {
    pub fn writes_to_stdout(&self) -> bool {
        self.sinks.iter().any(|sink| matches!(sink.target, Target::File(File { path: None, .. })))
    }
}

fn read_name(reader: &mut Reader<'_>, root: &Node) -> Option<String> {
    let Some(node) = root.get("name") else {
        let missing = Mistake::new(&root.head(), "the pipeline needs a `name`");
        return reader.definition.default_name.clone().or_else(|| reader.mistake(missing));
    };
    let name = reader.scalar(node)?;
    if name.is_empty() || name.len() > limits::NAME_BYTES || name.contains(char::is_control) || name.contains("${") {
        let limit = limits::NAME_BYTES;
        return reader.wrong(node, format!("a name is one line of 1 to {limit} bytes, with no `${{…}}`"));
    }
    Some(name.into())
}

fn parse_limit(text: &str) -> Result<Option<u64>, String> {
    match text.parse() {
        Ok(limit) => Ok(Some(limit)),
        Err(_) if text.eq_ignore_ascii_case("unlimited") => Ok(None),
        Err(_) => Err(format!("expected a number of rows or `unlimited`, found `{text}`")),
    }
}

fn read(reader: &mut Reader<'_>, root: &Node) -> Option<Plan> {
    let keys = ["name", "params", "timezone", "chunk_size", "error_limit", "parallel", "source", "steps", "sinks"];
    let later = ["transaction", "callback", "triggers", "urule", "tests"];
    let top = reader.settings(root, &keys, &later)?;
    reader.context.zone = top.get("timezone").and_then(|node| reader.parsed(node, Zone::named)).unwrap_or_default();
    params::read(reader, top.get("params"), root);
    let chunk_size = top.get("chunk_size").and_then(|node| reader.count(node, 1)).unwrap_or(1000);
    let error_limit = top.get("error_limit").and_then(|node| reader.parsed(node, parse_limit)).unwrap_or(Some(0));
    let parallel = top.get("parallel").and_then(|node| reader.count(node, 1)).unwrap_or(10);
    let mut schema = Schema { fields: Vec::new(), is_open: true };
    let source = reader.required(&top, "source").and_then(|node| source::read(reader, node, &mut schema));
    let steps = steps::read(reader, top.get("steps"), "step", &mut schema);
    let sinks = sinks::read(reader, top.get("sinks"), &schema);
    let (context, document, redactor) = (reader.context.clone(), reader.document.clone(), reader.redactor.clone());
    Some(Plan { context, chunk_size, error_limit, parallel, source: source?, steps, sinks, document, redactor })
}
