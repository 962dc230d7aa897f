use std::fmt::{self, Display};
use std::ops::Range;

use arrow_array::{ArrayRef, BooleanArray, UInt64Array};
use arrow_buffer::ScalarBuffer;
use arrow_select::filter::FilterBuilder;
use serde::{Deserialize, Serialize};

use super::{Column, Faults, Mask};
use crate::value::{Fault, Type, Value, Zone};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

/// Named columns of `len` rows each. There can be rows without columns: `{}` is a record.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub fields: Vec<Field>,
    pub columns: Vec<Column>,
    pub len: usize,
}

impl Batch {
    /// Joins batches that have the same fields.
    pub fn concat(batches: &[Self]) -> Self {
        let Some(first) = batches.first() else { return Self::default() };
        first.rebuilt(batches.iter().map(|batch| batch.len).sum(), |index| {
            let parts: Vec<_> = batches.iter().map(|batch| batch.columns[index].array()).collect();
            arrow_select::concat::concat(&parts).expect("the batches have the same fields")
        })
    }

    pub fn filter(&self, keep: &Mask) -> Self {
        let keep = FilterBuilder::new(&BooleanArray::new(keep.clone(), None)).optimize().build();
        self.rebuilt(keep.count(), |index| keep.filter(self.columns[index].array()).expect("one bit for each row"))
    }

    /// These rows, in this order, any of them more than once.
    pub fn take(&self, rows: &[usize]) -> Self {
        let rows = UInt64Array::from_iter_values(rows.iter().map(|row| *row as u64));
        self.rebuilt(rows.len(), |index| {
            arrow_select::take::take(self.columns[index].array(), &rows, None).expect("the rows are there")
        })
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.rebuilt(rows.len(), |index| self.columns[index].array().slice(rows.start, rows.len()))
    }

    /// The columns named by `fields`, in that order and with their own types. A missing one is NULL.
    pub fn arranged(&self, fields: &[Field]) -> Self {
        let find = |wanted: &Field| match self.fields.iter().position(|field| field.name == wanted.name) {
            Some(index) => (self.fields[index].clone(), self.columns[index].clone()),
            None => (wanted.clone(), Column::repeated(wanted.ty, Value::Null, self.len)),
        };
        let (fields, columns) = fields.iter().map(find).unzip();
        Self { fields, columns, len: self.len }
    }

    /// As [`Self::arranged`], but no column may be left out. Only a script can make rows that have fewer than earlier ones.
    pub fn within(&self, fields: &[Field]) -> Result<Self, Fault> {
        match self.fields.iter().find(|own| self.len > 0 && fields.iter().all(|field| field.name != own.name)) {
            Some(own) => Err(format!("some rows have a column `{}`, which the last ones lack", own.name)),
            None => Ok(self.arranged(fields)),
        }
    }

    /// As [`Self::within`], and with the types of `fields`, which its own must widen to.
    pub fn widened(&self, fields: &[Field]) -> Result<Self, Fault> {
        let mut batch = self.within(fields)?;
        for ((Field { name, ty }, own), column) in fields.iter().zip(&batch.fields).zip(&mut batch.columns) {
            match own.ty {
                own if own.is_a(*ty) => {}
                _ if column.present().count_set_bits() == 0 => *column = Column::repeated(*ty, Value::Null, self.len),
                own if own.is_number() && (own.widens_to(*ty) || *ty == Type::NUMERIC) => {
                    let unfit;
                    (*column, unfit) = column.cast(*ty, &Zone::UTC, |_, _| Ok(()));
                    unfit.into_values().next().map_or(Ok(()), Err)?;
                }
                own => return Err(format!("the column `{name}` is {own} in some rows, and {ty} in others")),
            }
        }
        Ok(Self { fields: fields.to_vec(), ..batch })
    }

    /// Only these columns.
    pub fn only(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let (fields, columns) =
            columns.into_iter().map(|at| (self.fields[at].clone(), self.columns[at].clone())).unzip();
        Self { fields, columns, len: self.len }
    }

    /// Adds a column, or replaces the one of that name.
    pub fn set(&mut self, field: Field, column: Column) {
        match self.fields.iter().position(|known| known.name == field.name) {
            Some(index) => (self.fields[index], self.columns[index]) = (field, column),
            None => {
                self.fields.push(field);
                self.columns.push(column);
            }
        }
    }

    /// The memory that the columns hold.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| column.array().get_array_memory_size()).sum()
    }

    fn rebuilt(&self, len: usize, array: impl Fn(usize) -> ArrayRef) -> Self {
        let column = |(index, field): (usize, &Field)| Column::from_array(field.ty, &array(index));
        let columns = self.fields.iter().enumerate().map(column).collect::<Option<_>>();
        Self { fields: self.fields.clone(), columns: columns.expect("Arrow keeps an array's type"), len }
    }
}

/// A batch whose rows know where in the source they came from.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub batch: Batch,
    /// Source rows counted from 1, ascending. After `explode`, several rows share one.
    pub positions: ScalarBuffer<u64>,
}

/// A source row that was not let through, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reject {
    pub position: u64,
    pub step: String,
    pub reason: String,
}

impl Rows {
    /// Numbers rows that follow the source's first `before`.
    pub fn numbered(batch: Batch, before: u64) -> Self {
        Self { positions: (before + 1..=before + batch.len as u64).collect(), batch }
    }

    /// Moves the rows that have a fault to `rejects`, and keeps the others that are `wanted` (by default, all).
    pub fn sift(self, wanted: Option<Mask>, faults: Faults, step: &str, rejects: &mut Vec<Reject>) -> Self {
        let mut keep = wanted.unwrap_or_else(|| Mask::new_set(self.batch.len));
        if !faults.is_empty() {
            keep = Mask::collect_bool(keep.len(), |row| keep.value(row) && !faults.contains_key(&row));
        }
        let reject = |(row, reason): (usize, _)| Reject { position: self.positions[row], step: step.into(), reason };
        rejects.extend(faults.into_iter().map(reject));
        self.filter(&keep)
    }

    pub fn retain(self, is_kept: impl FnMut(usize) -> bool) -> Self {
        let keep = Mask::collect_bool(self.batch.len, is_kept);
        self.filter(&keep)
    }

    fn filter(self, keep: &Mask) -> Self {
        if keep.count_set_bits() == self.batch.len {
            return self;
        }
        Self { batch: self.batch.filter(keep), positions: keep.set_indices().map(|row| self.positions[row]).collect() }
    }

    /// `rows` must not descend.
    pub fn take(&self, rows: &[usize]) -> Self {
        Self { batch: self.batch.take(rows), positions: rows.iter().map(|row| self.positions[*row]).collect() }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { positions: self.positions.slice(rows.start, rows.len()), batch: self.batch.slice(rows) }
    }

    /// The indexes of the rows past position `after`, up to and with position `through`.
    pub fn between(&self, after: u64, through: u64) -> Range<usize> {
        let [start, end] = [after, through].map(|limit| self.positions.partition_point(|&position| position <= limit));
        start..end.max(start)
    }
}

impl Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {} was rejected by {}: {}", self.position, self.step, self.reason)
    }
}

/// Names match exactly, else without letter case.
pub fn find_name<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    let lower = wanted.to_lowercase();
    names
        .clone()
        .position(|name| name == wanted)
        .or_else(|| names.map(str::to_lowercase).position(|name| name == lower))
}
