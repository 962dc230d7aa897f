//! `explode`: a row for each element of an array. They all keep the position of the row that they came from.

use super::Operator;
use crate::expr::{Checker, Expr, Schema};
use crate::json;
use crate::limits::{COLUMN_BYTES, MB};
use crate::mistake::{Mistake, Span};
use crate::rows::{Builder, Column, Faults, Reject, Rows};
use crate::value::{Type, Value, Zone};

pub struct Explode {
    label: String,
    /// `None` while the columns are not known.
    column: Option<usize>,
}

impl Explode {
    pub fn compile(label: String, name: &str, span: &Span, schema: &Schema, checker: &mut Checker<'_>) -> Self {
        let ty = checker.value(&Expr::column(name, span), schema, &[]).ty;
        if !matches!(ty, Type::Json | Type::Null) {
            let help = (ty == Type::Text).then(|| "`parseJson` or `split` makes an array of text".to_owned());
            checker.mistakes.push(Mistake::new(span, format!("`{name}` is {ty}, not a Json array")).help(help));
        }
        Self { label, column: schema.fields.iter().position(|field| field.name == name) }
    }
}

impl Operator for Explode {
    fn apply(&self, mut rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows {
        let Some(index) = self.column.filter(|index| rows.batch.fields[*index].ty == Type::Json) else { return rows };
        let nulls = Column::repeated(Type::Json, Value::Null, rows.batch.len);
        let arrays = std::mem::replace(&mut rows.batch.columns[index], nulls);
        let (mut elements, mut parents, mut faults) =
            (Builder::new(Type::Json, arrays.len()), Vec::new(), Faults::new());
        let mut room = COLUMN_BYTES;
        for (row, array) in arrays.values().enumerate() {
            let copy = rows.batch.columns.iter().map(|column| column.get(row).bytes().len() + size_of::<u64>()).sum();
            let found = split(array, zone).and_then(|found| {
                let too_many = || format!("its rows would make one segment larger than {} MB", COLUMN_BYTES / MB);
                room = room.checked_sub(found.len().saturating_mul(copy)).ok_or_else(too_many)?;
                Ok(found)
            });
            let found = found.unwrap_or_else(|fault| {
                faults.insert(parents.len(), format!("`{}`: {fault}", rows.batch.fields[index].name));
                vec!["null"]
            });
            for element in found {
                elements.push(if element == "null" { Value::Null } else { Value::Json(element) });
                parents.push(row);
            }
        }
        let mut rows = rows.take(&parents);
        rows.batch.columns[index] = elements.finish();
        rows.sift(None, faults, &self.label, rejects)
    }
}

/// At least one element, so that a row without any is not lost.
fn split<'a>(array: Value<'a>, zone: &Zone) -> Result<Vec<&'a str>, String> {
    let elements = match array {
        Value::Null | Value::Json("null") => Vec::new(),
        Value::Json(text) if text.trim_ascii_start().starts_with('[') => json::elements(text.trim_ascii()),
        other => return Err(format!("{} is not an array", other.quoted(zone))),
    };
    Ok(if elements.is_empty() { vec!["null"] } else { elements })
}
