//! `map` and `select`.

use super::Operator;
use crate::expr::{Checker, Expr, Program, Schema};
use crate::limits;
use crate::mistake::Mistake;
use crate::rows::{Batch, Faults, Field, Reject, Rows, add_faults};
use crate::value::Zone;

pub struct Projection {
    label: String,
    entries: Vec<(String, Program)>,
    /// Each output column, and its index among the input's columns followed by the entries.
    output: Vec<(Field, usize)>,
}

impl Projection {
    pub fn compile(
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
