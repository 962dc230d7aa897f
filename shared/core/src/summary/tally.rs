//! What a summary has counted so far.

use serde::{Deserialize, Serialize};

use super::Measure;
use super::groups::Groups;
use super::histogram::Histogram;
use super::sum::Sum;
use crate::redact::Redactor;
use crate::rows::{Column, Faults};
use crate::value::{Fault, Type, Value, Zone, cast};
use crate::wording::{counted, excerpt};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub name: String,
    figure: Figure,
    /// How many rows its expression failed for.
    left_out: u64,
    /// The position of the first of them, and why.
    first_fault: Option<(u64, Fault)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Figure {
    Count(u64),
    Sum(Sum),
    Share { present: u64, rows: u64 },
    Groups(Groups),
    Histogram(Histogram),
}

impl Tally {
    pub(super) fn new(name: &str, figure: Figure) -> Self {
        Self { name: name.into(), figure, left_out: 0, first_fault: None }
    }

    pub(super) fn leave_out(&mut self, rows: u64, first: u64, fault: Fault) {
        (self.left_out, self.first_fault) = (rows, Some((first, fault)));
    }

    /// Adds the same summary's tally of later rows.
    pub fn add(&mut self, later: &Self) -> Result<()> {
        self.left_out += later.left_out;
        self.first_fault = self.first_fault.take().or_else(|| later.first_fault.clone());
        self.figure.add(&later.figure).map_err(|why| Error::fail(format!("the summary `{}` {why}", self.name)))
    }

    /// Its value in the report.
    pub fn write_json(&self, out: &mut String) {
        match &self.figure {
            Figure::Count(count) => out.push_str(itoa::Buffer::new().format(*count)),
            Figure::Sum(sum) => sum.write_json(out),
            Figure::Share { rows: 0, .. } => out.push_str("null"),
            Figure::Share { present, rows } => {
                Value::Float(*present as f64 * 100.0 / *rows as f64).write_json(&Zone::default(), out)
            }
            Figure::Groups(groups) => groups.write_json(out),
            Figure::Histogram(histogram) => histogram.write_json(out),
        }
    }

    pub fn warning(&self) -> Option<String> {
        let ((position, fault), name) = (self.first_fault.as_ref()?, excerpt(&self.name, 60));
        Some(format!(
            "the summary `{name}` leaves out {}, first row {position}: {fault}",
            counted(self.left_out, "row")
        ))
    }
}

impl Figure {
    pub fn empty(measure: &Measure) -> Self {
        match measure {
            Measure::Count => Self::Count(0),
            Measure::Sum => Self::Sum(Sum::default()),
            Measure::NotNullPercent => Self::Share { present: 0, rows: 0 },
            Measure::GroupCount => Self::Groups(Groups::default()),
            Measure::Histogram(edges) => Self::Histogram(edges.histogram(std::iter::empty())),
        }
    }

    /// Leaves out the rows in `faults`, and adds to them those whose value it cannot take.
    pub fn of(measure: &Measure, column: &Column, zone: &Zone, redactor: &Redactor, faults: &mut Faults) -> Self {
        let (mut wanted, rows) = (column.present(), (column.len() - faults.len()) as u64);
        if !faults.is_empty() {
            wanted = wanted.iter().enumerate().map(|(row, is_there)| is_there && !faults.contains_key(&row)).collect();
        }
        let (present, values) =
            (wanted.count_set_bits() as u64, wanted.set_indices().map(|row| (row, column.get(row))));
        match measure {
            Measure::Count => Self::Count(present),
            Measure::NotNullPercent => Self::Share { present, rows },
            Measure::Sum => Self::Sum(Sum::of(numbers(values, zone, faults))),
            Measure::GroupCount => Self::Groups(Groups::of(values, zone, redactor, faults)),
            Measure::Histogram(edges) => Self::Histogram(edges.histogram(numbers(values, zone, faults))),
        }
    }

    /// The error completes "the summary".
    fn add(&mut self, later: &Self) -> Result<(), String> {
        match (self, later) {
            (Self::Count(count), Self::Count(more)) => *count += more,
            (Self::Sum(sum), Self::Sum(more)) => sum.add(more),
            (Self::Share { present, rows }, Self::Share { present: more, rows: more_rows }) => {
                (*present, *rows) = (*present + more, *rows + more_rows);
            }
            (Self::Groups(groups), Self::Groups(more)) => groups.add(more)?,
            (Self::Histogram(histogram), Self::Histogram(more)) => histogram.add(more)?,
            _ => return Err("has changed its type during the run".into()),
        }
        Ok(())
    }
}

/// Each an Int, a Numeric or a finite Float.
fn numbers<'a>(
    values: impl Iterator<Item = (usize, Value<'a>)>,
    zone: &Zone,
    faults: &mut Faults,
) -> impl Iterator<Item = Value<'a>> {
    let mut scratch = String::new();
    values.filter_map(move |(row, value)| {
        let number = match value {
            Value::Float(number) if !number.is_finite() => Err(format!("{number} is not a finite number")),
            Value::Int(_) | Value::Numeric(_) | Value::Float(_) => Ok(Some(value)),
            _ => cast(value, Type::NUMERIC, zone, &mut scratch)
                .map(|cast| if let Value::Numeric(number) = cast { Some(Value::Numeric(number)) } else { None }),
        };
        number.map_err(|fault| faults.insert(row, fault)).ok()?
    })
}
