use serde::{Deserialize, Serialize};

use super::extended::Unwrapper;
use super::infer::Kind;
use super::{Originals, Selection};
use crate::rows::{Batch, Builder, Column, Faults, Field};
use crate::value::{Fault, Type, Value, Zone, cast};
use crate::{Error, limits};

/// How a cell is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    /// MongoDB's Extended JSON, in its compact and relaxed form. A `$` that starts a field's own name is escaped.
    Extended,
    Text,
}

/// A page of records, laid out by column and not yet converted.
#[derive(Debug)]
pub struct Cells<'a> {
    syntax: Syntax,
    /// A list ends at its last cell that has a value.
    columns: Vec<Vec<Option<&'a str>>>,
    rows: usize,
    faults: Faults,
    /// For JSON, each record's text.
    records: Vec<&'a str>,
}

impl<'a> Cells<'a> {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, columns: Vec::new(), rows: 0, faults: Faults::new(), records: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Sets a cell of the row under way.
    #[inline]
    pub fn set(&mut self, column: usize, cell: &'a str) {
        if column >= self.columns.len() {
            self.columns.resize_with(column + 1, Vec::new);
        }
        let cells = &mut self.columns[column];
        if cells.len() != self.rows {
            cells.resize(self.rows, None);
        }
        cells.push(Some(cell));
    }

    /// Empties a cell of the row under way.
    #[inline]
    pub fn unset(&mut self, column: usize) {
        if let Some(cells) = self.columns.get_mut(column) {
            cells.truncate(self.rows);
        }
    }

    pub fn end_row(&mut self) {
        self.rows += 1;
    }

    /// Ends the row of a JSON record, which may be past the limit.
    pub fn end_record(&mut self, record: &'a str) {
        if record.len() > limits::RECORD_BYTES {
            let limit = limits::RECORD_BYTES / limits::MB;
            return self.reject_record(record, format!("the record is larger than {limit} MB"));
        }
        self.records.push(record);
        self.end_row();
    }

    pub fn reject_record(&mut self, text: &'a str, fault: Fault) {
        self.records.push(text);
        self.reject_row(fault);
    }

    /// The rows that could not be read.
    pub fn broken(&self) -> impl Iterator<Item = usize> {
        self.faults.keys().copied()
    }

    /// The JSON records that were ended.
    pub fn originals(&self) -> Originals {
        Originals { broken: self.broken().collect(), ..Originals::of_json(&self.records) }
    }

    /// Ends the row under way as one that could not be read.
    pub fn reject_row(&mut self, fault: Fault) {
        self.columns.iter_mut().for_each(|cells| cells.truncate(self.rows));
        self.faults.insert(self.rows, fault);
        self.end_row();
    }

    fn column(&self, index: usize) -> &[Option<&'a str>] {
        self.columns.get(index).map_or(&[], Vec::as_slice)
    }
}

/// The columns of a source so far. It is saved with the source's position, so types never go back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shape {
    columns: Vec<Known>,
    has_rows: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Known {
    name: String,
    declared: Option<Type>,
    kind: Kind,
    /// Some record has had it, if only as `null`.
    is_seen: bool,
}

impl Known {
    fn ty(&self) -> Type {
        self.declared.unwrap_or(self.kind.ty())
    }
}

pub struct Decoder {
    shape: Shape,
    zone: Zone,
}

impl Decoder {
    /// Starts with the columns of `fields`, or from the `saved` shape.
    pub fn new(fields: Option<&[Selection]>, saved: Option<Shape>, zone: &Zone) -> Self {
        let known = |field: &Selection| Known {
            name: field.name.clone(),
            declared: field.ty,
            kind: Kind::Nothing,
            is_seen: false,
        };
        Self {
            shape: saved.unwrap_or_else(|| Shape {
                columns: fields.unwrap_or_default().iter().map(known).collect(),
                has_rows: false,
            }),
            zone: zone.clone(),
        }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shape.columns.iter().map(|known| known.name.as_str())
    }

    pub fn width(&self) -> usize {
        self.shape.columns.len()
    }

    /// Adds a column that `fields` did not name, and gives its index. Past the limit, decoding fails.
    pub fn add(&mut self, name: &str) -> Option<usize> {
        let index = self.shape.columns.len();
        (index <= limits::COLUMNS).then(|| {
            self.shape.columns.push(Known { name: name.into(), declared: None, kind: Kind::Nothing, is_seen: false });
            index
        })
    }

    /// Takes a column to have had values of this type, as it had in an earlier run.
    pub fn recall(&mut self, column: usize, ty: Type, syntax: Syntax) {
        let known = &mut self.shape.columns[column];
        match (syntax, ty) {
            // JSON writes these as strings, so they are never inferred.
            (Syntax::Json, Type::Date | Type::Time | Type::Timestamp | Type::Interval) => {
                known.declared = known.declared.or(Some(ty))
            }
            _ => known.kind = known.kind.join(Kind::of_type(ty), syntax),
        }
    }

    /// The columns that no record has had, if there were records.
    pub fn unseen(&self) -> impl Iterator<Item = usize> {
        self.shape
            .columns
            .iter()
            .enumerate()
            .filter(|(_, known)| self.shape.has_rows && !known.is_seen)
            .map(|(index, _)| index)
    }

    /// Learns from a page without passing it on, so that any type can still change.
    pub fn survey(&mut self, cells: &Cells<'_>) -> Result<(), Error> {
        self.check_width()?;
        for (index, known) in self.shape.columns.iter_mut().enumerate().filter(|(_, known)| known.declared.is_none()) {
            for cell in cells.column(index).iter().flatten() {
                if (known.kind, cells.syntax) == (Kind::Text, Syntax::Text) {
                    break;
                }
                known.kind = known.kind.join(Kind::of(cell, cells.syntax, &self.zone), cells.syntax);
            }
        }
        Ok(())
    }

    /// Converts a page. A row with a fault is still in the batch, with NULL for what did not convert.
    pub fn decode(&mut self, mut cells: Cells<'_>) -> Result<(Batch, Faults), Error> {
        self.check_width()?;
        self.shape.has_rows |= cells.rows > 0;
        let mut faults = std::mem::take(&mut cells.faults);
        let mut batch = Batch { len: cells.rows, ..Batch::default() };
        for (index, known) in self.shape.columns.iter_mut().enumerate() {
            known.is_seen |= !cells.column(index).is_empty();
            batch.columns.push(convert(known, &cells, index, &self.zone, &mut faults));
            batch.fields.push(Field::new(&known.name, known.ty()));
        }
        Ok((batch, faults))
    }

    fn check_width(&self) -> Result<(), Error> {
        if self.shape.columns.len() > limits::COLUMNS {
            let limit = limits::COLUMNS;
            return Err(Error::fail(format!("the records have more than {limit} columns; choose some with `fields`")));
        }
        Ok(())
    }
}

fn convert(known: &mut Known, page: &Cells<'_>, index: usize, zone: &Zone, faults: &mut Faults) -> Column {
    let (cells, syntax) = (page.column(index), page.syntax);
    let mut kinds = Vec::new();
    if known.declared.is_none() && (known.kind, syntax) != (Kind::Text, Syntax::Text) {
        kinds.extend(cells.iter().map(|cell| cell.map_or(Kind::Nothing, |cell| Kind::of(cell, syntax, zone))));
        known.kind = known.kind.widen(kinds.iter().copied(), syntax);
    }
    let (ty, mut scratch, mut unwrapper) = (known.ty(), String::new(), Unwrapper::default());
    let mut column = Builder::new(ty, page.rows);
    for row in 0..page.rows {
        let value = match (cells.get(row), syntax) {
            (Some(Some(cell)), Syntax::Json) => Value::Json(cell),
            (Some(Some(cell)), Syntax::Extended) => unwrapper.value(cell, zone),
            (Some(Some(cell)), Syntax::Text) => Value::Text(cell),
            _ => Value::Null,
        };
        let converted = match kinds.get(row) {
            Some(kind) if known.kind.join(*kind, syntax) != known.kind => Err(misfit(value, ty, zone)),
            _ => cast(value, ty, zone, &mut scratch),
        };
        column.push(converted.unwrap_or_else(|fault| {
            faults.entry(row).or_insert_with(|| format!("`{}`: {fault}", known.name));
            Value::Null
        }));
    }
    column.finish()
}

#[cold]
fn misfit(value: Value<'_>, ty: Type, zone: &Zone) -> Fault {
    format!(
        "{} does not fit {ty}, the type of the earlier rows; give the column a type in `fields`",
        value.quoted(zone)
    )
}
