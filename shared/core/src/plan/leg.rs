//! A `per: run` script ends one leg of a run, and is the source of the next. Only the last leg has the sinks.

use std::sync::Arc;

use super::{Origin, Plan, Script};
use crate::step::{Action, Step};

#[derive(Clone, Copy)]
pub struct Leg<'a> {
    /// What makes its rows, if that is not the pipeline's source.
    pub script: Option<&'a Arc<Script>>,
    /// The place of `steps` among the pipeline's.
    pub first_step: usize,
    pub steps: &'a [Step],
    pub is_last: bool,
}

impl Step {
    pub fn script(&self) -> Option<&Arc<Script>> {
        if let Action::Script(script) = &self.action { Some(script) } else { None }
    }

    pub fn ends_leg(&self) -> bool {
        self.script().is_some_and(|script| !script.is_per_chunk)
    }
}

impl Plan {
    /// At least one.
    pub fn legs(&self) -> Vec<Leg<'_>> {
        let mut first_step = 0;
        let leg = |steps: &'_ [Step]| {
            let (range, is_last) = (first_step..first_step + steps.len(), first_step + steps.len() == self.steps.len());
            let script = first_step.checked_sub(1).and_then(|before: usize| self.steps[before].script());
            first_step = range.end + 1;
            Leg { script, first_step: range.start, steps: &self.steps[range], is_last }
        };
        self.steps.split(Step::ends_leg).map(leg).collect()
    }

    /// Whether a `per: run` script makes that leg's rows.
    pub fn is_scripted(&self, leg: usize) -> bool {
        leg > 0 || matches!(self.source.origin, Origin::Script(_))
    }
}
