//! Steps: what happens to rows between the source and a sink.

use crate::expr::{Checker, Expr, Program, Schema};
use crate::limits;
use crate::lookup::{Dictionary, Join, Lookup};
use crate::mistake::Mistake;
use crate::rows::{Batch, Faults, Field, Reject, Rows, add_faults};
use crate::value::Zone;

/// A step as it was written.
#[derive(Clone, Debug)]
pub struct Step {
    /// How messages name it, such as `step 2 (map)`.
    pub label: String,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Filter(Expr),
    /// Adds or replaces columns.
    Map(Vec<(String, Expr)>),
    /// Keeps only these columns.
    Select(Vec<(String, Expr)>),
    Lookup(Box<Lookup>, Dictionary),
}

/// A step that has been checked against the columns that it will get.
pub enum Compiled {
    Operator(Box<dyn Operator>),
    /// It needs its dictionary's rows, which the caller fetches.
    Lookup(Join),
}

/// A step that needs nothing but its rows.
pub trait Operator: Send {
    /// Rows that fail are moved to `rejects`. The rest keep their order.
    fn apply(&self, rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows;
}

impl Step {
    /// Checks the step against its input, and leaves `schema` as its output. `theirs` are a dictionary's columns.
    pub fn compile(&self, theirs: Option<&[Field]>, schema: &mut Schema, checker: &mut Checker<'_>) -> Compiled {
        let label = self.label.clone();
        Compiled::Operator(match &self.action {
            Action::Filter(test) => Box::new(Filter { label, test: checker.condition(test, schema) }),
            Action::Map(entries) => Box::new(Projection::compile(label, entries, true, schema, checker)),
            Action::Select(entries) => Box::new(Projection::compile(label, entries, false, schema, checker)),
            Action::Lookup(lookup, dictionary) => {
                let is_file = matches!(dictionary, Dictionary::File(_));
                return Compiled::Lookup(Join::compile(label, lookup, theirs, is_file, schema, checker));
            }
        })
    }
}

struct Filter {
    label: String,
    test: Program,
}

impl Operator for Filter {
    fn apply(&self, rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows {
        let mut faults = Faults::new();
        let holds = self.test.holds(&rows.batch.columns, rows.batch.len, zone, &mut faults);
        rows.sift(Some(holds), faults, &self.label, rejects)
    }
}

struct Projection {
    label: String,
    entries: Vec<(String, Program)>,
    /// Each output column, and its index among the input's columns followed by the entries.
    output: Vec<(Field, usize)>,
}

impl Projection {
    fn compile(
        label: String,
        entries: &[(String, Expr)],
        keeps_input: bool,
        schema: &mut Schema,
        checker: &mut Checker<'_>,
    ) -> Self {
        let kept = schema.fields.iter().filter(|_| keeps_input).cloned();
        let mut this = Self { label, entries: Vec::new(), output: kept.zip(0..).collect() };
        let mut above = Vec::new();
        for (name, expr) in entries {
            let program = checker.value(expr, schema, &above);
            let column = (Field::new(name, program.ty), schema.fields.len() + above.len());
            above.push(column.0.clone());
            this.entries.push((name.clone(), program));
            match this.output.iter().position(|(field, _)| field.name == *name) {
                Some(replaced) => this.output[replaced] = column,
                None if this.output.len() < limits::COLUMNS => this.output.push(column),
                None => {
                    checker.mistakes.push(Mistake::new(&expr.span, format!("more than {} columns", limits::COLUMNS)));
                    break;
                }
            }
        }
        schema.fields = this.output.iter().map(|(field, _)| field.clone()).collect();
        schema.is_open &= keeps_input;
        this
    }
}

impl Operator for Projection {
    fn apply(&self, rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows {
        let Rows { batch: Batch { mut columns, len, .. }, positions } = rows;
        let mut faults = Faults::new();
        for (name, program) in &self.entries {
            let mut new = Faults::new();
            columns.push(program.evaluate(&columns, len, zone, &mut new));
            add_faults(&mut faults, name, new);
        }
        let (fields, columns) =
            self.output.iter().map(|(field, index)| (field.clone(), columns[*index].clone())).unzip();
        Rows { batch: Batch { fields, columns, len }, positions }.sift(None, faults, &self.label, rejects)
    }
}
