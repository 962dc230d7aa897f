//! `filter` and `require`, which differ in what becomes of a row that is not let through.

use std::collections::BTreeSet;

use super::Operator;
use crate::expr::Program;
use crate::rows::{Faults, Reject, Rows};
use crate::value::Zone;
use crate::wording::excerpt;

/// How many of a row's values the reason quotes.
const QUOTED: usize = 5;

pub struct Filter {
    pub label: String,
    pub test: Program,
}

impl Operator for Filter {
    fn apply(&self, rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows {
        let mut faults = Faults::new();
        let holds = self.test.holds(&rows.batch.columns, rows.batch.len, zone, &mut faults);
        rows.sift(Some(holds), faults, &self.label, rejects)
    }
}

pub struct Require {
    pub label: String,
    pub text: String,
    pub test: Program,
}

impl Operator for Require {
    fn apply(&self, rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows {
        let (batch, mut faults, mut read) = (&rows.batch, Faults::new(), BTreeSet::new());
        let holds = self.test.holds(&batch.columns, batch.len, zone, &mut faults);
        self.test.add_columns(&mut read);
        for row in (!&holds).set_indices() {
            let quote =
                |&at: &usize| format!("`{}` is {}", batch.fields[at].name, batch.columns[at].get(row).quoted(zone));
            let values: Vec<_> = read.iter().take(QUOTED).map(quote).collect();
            let colon = if values.is_empty() { "" } else { ": " };
            let reason = format!("`{}` is not true{colon}{}", excerpt(&self.text, 200), values.join(", "));
            faults.entry(row).or_insert(reason);
        }
        rows.sift(None, faults, &self.label, rejects)
    }
}
