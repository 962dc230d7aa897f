//! One file or reply, and what is to be made of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_core::Result;
use weir_core::json::{self, Part};
use weir_core::plan::{self, Compression, Format, Plan, Reading};
use weir_core::records::{Decoder, FILE_MEMBER, PARENT_MEMBER, Selection, Shape, Syntax};
use weir_core::value::Zone;

use super::block::Block;
use super::object::Object;
use super::text::Text;
use super::{grid, json as json_file, parquet, sheet};

/// What all the files of a source share.
pub struct Task {
    pub reading: Arc<Reading>,
    pub fields: Option<Vec<Selection>>,
    pub zone: Zone,
    pub chunk_size: usize,
}

pub struct Input {
    pub task: Arc<Task>,
    /// How messages name it.
    pub name: String,
    pub object: Arc<Object>,
    pub compression: Compression,
    pub given: Given,
    /// Only its columns and their types are wanted.
    pub is_surveyed: bool,
}

/// What its records are given, for `fields` to read.
pub enum Given {
    File {
        modified: jiff::Timestamp,
        /// Where a JSON record of the run has its own `file.path`, say, that is what `fields` means in all of them.
        own_facts: Vec<Part>,
    },
    /// The `for_each` row, as JSON.
    Parent(String),
}

/// A place between two records.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    pub rows_read: u64,
    /// In the text, once that is decompressed and in UTF-8. If it is 0, the rows are counted off.
    pub offset: u64,
    pub line: u64,
}

pub type Emit<'a> = &'a mut dyn FnMut(Block) -> Result<()>;

impl Task {
    /// If it reads files, or replies in their formats.
    pub fn of(source: &plan::Source, plan: &Plan) -> Option<Arc<Self>> {
        source.reading().map(|reading| Self::new(reading, source.fields.clone(), plan))
    }

    pub fn new(reading: &Arc<Reading>, fields: Option<Vec<Selection>>, plan: &Plan) -> Arc<Self> {
        Self { reading: reading.clone(), fields, zone: plan.context.zone.clone(), chunk_size: plan.chunk_size }.into()
    }

    pub fn decoder(&self, saved: Option<Shape>) -> Decoder {
        Decoder::new(self.fields.as_deref(), saved, &self.zone).with_notation(Some(&self.reading.notation))
    }

    pub fn syntax(&self) -> Syntax {
        match self.reading.format {
            Format::Json | Format::JsonLines => Syntax::Json,
            Format::Xlsx => Syntax::Sheet,
            Format::Csv | Format::Tsv | Format::Parquet => Syntax::Text,
        }
    }

    /// For its types, or to learn whether `file.path` is a member of its JSON records.
    pub fn needs_survey(&self) -> bool {
        let is_open =
            |field: &Selection| field.ty.is_none() || (self.reading.format.is_json() && field.file_fact().is_some());
        self.fields.as_ref().is_none_or(|fields| fields.iter().any(is_open))
    }

    pub fn reads_given(&self) -> bool {
        self.fields.iter().flatten().any(Selection::is_given)
    }
}

impl Input {
    /// Cuts what follows `from` into blocks, of which there is at least one.
    pub fn cut(self: &Arc<Self>, from: Position, emit: Emit<'_>) -> Result<()> {
        let cut = match self.task.reading.format {
            Format::Csv | Format::Tsv => Text::open(self).and_then(|text| grid::cut(self, text, from, None, emit)),
            Format::Json => json_file::cut_array(self, from, emit),
            Format::JsonLines => json_file::cut_lines(self, from, emit),
            Format::Xlsx => sheet::cut(self, from, emit),
            Format::Parquet => parquet::cut(self, from, emit),
        };
        cut.map_err(|error| self.object.failure().unwrap_or(error).at(&self.name))
    }

    /// What messages call the place of a record.
    pub fn line_word(&self) -> &'static str {
        if self.task.reading.format.is_text() { "line" } else { "row" }
    }

    pub fn given_name(&self) -> &'static str {
        if let Given::File { .. } = self.given { FILE_MEMBER } else { PARENT_MEMBER }
    }

    /// As JSON. A survey gives a JSON `record` only the facts that it has itself, and so learns which those are.
    pub fn given_value(&self, line: u64, record: Option<&str>) -> String {
        let (modified, own_facts) = match &self.given {
            Given::File { modified, own_facts } => (modified, own_facts),
            Given::Parent(row) => return row.clone(),
        };
        let facts = [
            ("path", json::string(&self.name)),
            ("modified", format!("\"{modified:.6}\"")),
            ("line", line.to_string()),
        ];
        let member = |(name, value): &(&str, String)| {
            let value = match record.filter(|_| self.is_surveyed || own_facts.contains(&Part::Key((*name).into()))) {
                Some(record) => Part::member(Part::member(record, "file")?, name)?,
                None => value,
            };
            Some(format!("\"{name}\":{value}"))
        };
        format!("{{{}}}", facts.iter().filter_map(member).collect::<Vec<_>>().join(","))
    }

    pub fn given_member(&self, line: u64, record: Option<&str>) -> String {
        format!("\"{}\":{}", self.given_name(), self.given_value(line, record))
    }
}
