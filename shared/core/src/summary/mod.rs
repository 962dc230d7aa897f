//! `summary`: figures about the rows that pass a step. Each segment gives a [`Tally`], and tallies add up to the same
//! whatever the segments were.

mod groups;
mod histogram;
mod sum;
mod tally;

pub use histogram::Edges;
use tally::Figure;
pub use tally::Tally;

use crate::expr::{Checker, Expr, Program, Schema};
use crate::mistake::Mistake;
use crate::redact::Redactor;
use crate::rows::{Faults, Rows};
use crate::value::{Type, Zone};

/// One entry of the step, as it was written.
#[derive(Clone, Debug)]
pub struct Summary {
    pub name: String,
    pub measure: Measure,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Measure {
    Count,
    Sum,
    NotNullPercent,
    GroupCount,
    Histogram(Edges),
}

/// A summary that has been checked against the columns that it will get.
pub struct Counter {
    name: String,
    measure: Measure,
    value: Program,
}

impl Summary {
    pub fn compile(&self, schema: &Schema, checker: &mut Checker<'_>) -> Counter {
        let needs_numbers = matches!(self.measure, Measure::Sum | Measure::Histogram(_));
        let value = check_value(&self.value, needs_numbers, schema, checker);
        Counter { name: self.name.clone(), measure: self.measure.clone(), value }
    }

    /// Of no rows.
    pub fn empty(&self) -> Tally {
        Tally::new(&self.name, Figure::empty(&self.measure))
    }
}

/// Json passes for a number, since only each row shows what it holds.
pub(crate) fn check_value(value: &Expr, needs_numbers: bool, schema: &Schema, checker: &mut Checker<'_>) -> Program {
    let program = checker.value(value, schema, &[]);
    if needs_numbers && !program.ty.is_number() && !matches!(program.ty, Type::Null | Type::Json) {
        let help = (program.ty == Type::Text).then(|| "`:Numeric` after it reads text as a number".to_owned());
        let message = format!("this summary needs numbers, but this is {}", program.ty);
        checker.mistakes.push(Mistake::new(&value.span, message).help(help));
    }
    program
}

impl Counter {
    pub fn tally(&self, rows: &Rows, zone: &Zone, redactor: &Redactor) -> Tally {
        let mut faults = Faults::new();
        let column = self.value.evaluate(&rows.batch.columns, rows.batch.len, zone, &mut faults);
        let figure = Figure::of(&self.measure, &column, zone, redactor, &mut faults);
        let mut tally = Tally::new(&self.name, figure);
        if let Some((row, fault)) = faults.first_key_value() {
            tally.leave_out(faults.len() as u64, rows.positions[*row], redactor.redact(fault));
        }
        tally
    }
}
