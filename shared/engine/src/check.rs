//! Tries a pipeline against its databases, with no rows. Nothing is stored, written or changed.

use weir_connectors::{check_sink, source_columns};
use weir_core::plan::Callback;
use weir_core::records::Selection;
use weir_core::rows::{Batch, Rows};

use crate::segment::Passage;
use crate::steps::{Purpose, Stepper};
use crate::{Engine, Refusal, Start};

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Refusal>,
    /// What a run would create or change.
    pub notes: Vec<String>,
}

impl Findings {
    /// After a problem, what follows is checked as far as it can be without knowing its columns.
    fn or_nothing<T: Default>(&mut self, checked: Result<T, impl Into<Refusal>>) -> T {
        checked.map_err(|problem| self.problems.push(problem.into())).unwrap_or_default()
    }
}

impl Engine {
    pub async fn check(&self, start: &Start) -> Result<Findings, Refusal> {
        let (stepper, mut found) = (self.trial(start, Purpose::Check).await?, Findings::default());
        let Stepper { plan, access, .. } = &stepper;
        let fields = found.or_nothing(source_columns(plan, access).await);
        let rows = Rows::numbered(Batch::default().arranged(&fields), 0);
        let rows = found.or_nothing(stepper.apply(&plan.steps, rows, &[], &mut Passage::default()).await);
        let declared: Vec<_> = Callback::fields(plan.has_summaries).iter().map(Selection::declared).collect();
        let report = Rows::numbered(Batch::default().arranged(&declared), 0);
        let told = plan.callback_sinks().iter().map(|sink| (sink, &report));
        for (sink, rows) in plan.sinks.iter().map(|sink| (sink, &rows)).chain(told) {
            let output = found.or_nothing(stepper.output(sink, rows.clone(), &[]).await);
            let checked = check_sink(plan, access, sink, &output.parcel.rows.batch).await;
            let notes = found.or_nothing(checked.map_err(|error| error.at(format_args!("sink {}", sink.name))));
            found.notes.extend(notes);
        }
        found.problems = found.problems.into_iter().map(|problem| problem.redacted(plan)).collect();
        Ok(found)
    }
}
