//! A page's records as the source gave them, before `fields`. They are what is kept of a rejected row.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::json;
use crate::rows::{Batch, Builder, Field, write_json_lines};
use crate::value::{Type, Value, Zone};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Originals {
    pub form: Form,
    /// For JSON, one column with each record's text. Otherwise the source's own columns.
    #[serde(skip)]
    pub batch: Batch,
    /// The records that the batch cannot hold, as JSON.
    pub spelled: BTreeMap<usize, String>,
    /// Those that could not be split into values, so that no pipeline can read them.
    pub broken: BTreeSet<usize>,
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
            _ => write_json_lines(&self.batch.slice(row..row + 1), zone, &mut out),
        }
        out.trim_end().into()
    }
}
