//! A page's records as the source gave them, before `fields`. They are what is kept of a rejected row.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::sheet;
use crate::json::Tree;
use crate::rows::{Batch, Builder, Field, write_json_lines};
use crate::value::{Type, Value, Zone};
use crate::{csv, json};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Originals {
    pub form: Form,
    /// For JSON, one column with each record's text. Under a `heading`, one with each row's, and perhaps one with the
    /// member that it was given. Otherwise the source's own columns.
    #[serde(skip)]
    pub batch: Batch,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading: Option<Heading>,
    /// The records that the batch cannot hold, as JSON.
    pub spelled: BTreeMap<usize, String>,
    /// Those that could not be split into values, so that no pipeline can read them.
    pub broken: BTreeSet<usize>,
}

/// What it takes to split the rows of a CSV file or a sheet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heading {
    pub delimiter: u8,
    /// One for each cell.
    pub names: Vec<String>,
}

/// The name of a cell that has none in the header.
pub fn unnamed(cell: usize) -> String {
    format!("column_{}", cell + 1)
}

/// What kind of source records came from, which decides how `fields` reads them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Json,
    /// MongoDB's documents, in [`super::Syntax::Extended`].
    Extended,
    Csv,
    Sheet,
    /// With the types of its columns.
    Table(Vec<Field>),
}

impl Originals {
    pub fn of_json(records: &[&str]) -> Self {
        let mut texts = Builder::with_text_bytes(records.len(), records.iter().map(|record| record.len()).sum());
        records.iter().for_each(|record| texts.push(Value::Text(record)));
        let (fields, columns) = (vec![Field::new("record", Type::Text)], vec![texts.finish()]);
        Self { batch: Batch { fields, columns, len: records.len() }, ..Self::default() }
    }

    /// One record, as compact JSON.
    pub fn json(&self, row: usize, zone: &Zone) -> String {
        let mut out = String::new();
        match (self.spelled.get(&row), &self.form) {
            (Some(spelled), _) => out.push_str(spelled),
            (None, Form::Json | Form::Extended) if let Value::Text(text) = self.batch.columns[0].get(row) => {
                match json::validate(text) {
                    // Its escapes tell a field's `$` from a type's.
                    Ok(record) if self.form == Form::Extended => out.push_str(record),
                    Ok(record) => json::write_compact(record, &mut out),
                    Err(_) => json::write_string(text, &mut out),
                }
            }
            (None, _) if let Some(heading) = &self.heading => out = self.split(heading, row),
            _ => write_json_lines(&self.batch.slice(row..row + 1), zone, &mut out),
        }
        out.trim_end().into()
    }

    fn split(&self, Heading { delimiter, names }: &Heading, row: usize) -> String {
        let text = |column: usize| self.batch.columns.get(column)?.get(row).text_if_any(&Zone::UTC);
        let (row, spell) =
            (text(0).unwrap_or_default(), if self.form == Form::Sheet { sheet::to_json } else { json::string });
        let mut cells: Vec<_> = csv::cells(&row, *delimiter).map(csv::Cell::text).collect();
        while cells.pop_if(|cell| cell.is_none()).is_some() {}
        cells.resize(cells.len().max(names.len()), None);
        let member = |(at, cell): (usize, &Option<Cow<str>>)| {
            let name = names.get(at).cloned().unwrap_or_else(|| unnamed(at));
            (name, Tree::Leaf(cell.as_deref().map_or("null".into(), spell)))
        };
        let record = Tree::Object(cells.iter().enumerate().map(member).collect()).to_string();
        text(1).map_or(record.clone(), |given| json::with_member(&record, &given))
    }
}
