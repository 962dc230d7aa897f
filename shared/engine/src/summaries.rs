//! A run's summaries. The load adds each segment's tallies to a blob, which the write that takes the segment off the
//! queue names, so no segment counts twice. That write also puts the values that are small enough in the report.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use weir_core::limits::SUMMARY_BYTES;
use weir_core::step::Step;
use weir_core::summary::{Summary, Tally};
use weir_core::{Error, Result, json};

use crate::run::remark;
use crate::segment::Segment;
use crate::{Engine, Job, Report, Run, format};

/// A JSON object, in the pipeline's order. It stays text, so that no number passes through a float.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summaries(Box<RawValue>);

/// What a run's item knows of its tallies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tallied {
    pub blob: String,
    /// The report lacks values that the blob has.
    is_abridged: bool,
    /// They join the report's when the run has ended for good, since their counts change until then.
    pub warnings: Vec<String>,
}

impl Summaries {
    fn of(tallies: &[Tally]) -> Self {
        Self::joined(tallies.iter().map(|tally| {
            let mut value = String::new();
            tally.write_json(&mut value);
            (&tally.name, value)
        }))
    }

    fn joined(members: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let members = members.map(|(name, value)| format!("{}:{}", json::string(name.as_ref()), value.as_ref()));
        let object = format!("{{{}}}", members.collect::<Vec<_>>().join(","));
        Self(RawValue::from_string(object).expect("each value is JSON"))
    }

    /// Each name, and its value as JSON.
    pub fn members(&self) -> Vec<(String, &str)> {
        json::members(self.0.get())
    }

    /// With NULL for the largest values, as many as it takes to fit a Store item.
    pub fn abridged(&self) -> Self {
        let mut members = self.members();
        let mut by_size: Vec<_> = members.iter_mut().map(|(_, value)| value).collect();
        by_size.sort_by_key(|value| value.len());
        let mut bytes = 0;
        for value in by_size {
            bytes += value.len();
            *value = if bytes > SUMMARY_BYTES { "null" } else { value };
        }
        Self::joined(members.into_iter())
    }
}

impl PartialEq for Summaries {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl Eq for Summaries {}

impl Job {
    /// The run's tallies with this segment's. The inner error is a limit that they pass, and fails the run.
    pub(crate) async fn tallies_with(&self, segment: &Segment) -> Result<Result<Option<(Tallied, Summaries)>, Error>> {
        if !self.plan.has_summaries {
            return Ok(Ok(None));
        }
        let mut tallies: Vec<Tally> = match self.run().tallied {
            Some(tallied) => self.engine.decoded(&tallied.blob).await?,
            None => self.plan.all_steps().flat_map(Step::summaries).map(Summary::empty).collect(),
        };
        for later in segment.passages().flat_map(|passage| &passage.tallies) {
            if let Some(Err(error)) = tallies.iter_mut().find(|it| it.name == later.name).map(|it| it.add(later)) {
                return Ok(Err(error));
            }
        }
        let (whole, mut warnings) = (Summaries::of(&tallies), Vec::new());
        remark(&mut warnings, tallies.iter().filter_map(Tally::warning));
        let (blob, abridged) = (self.keep("tallies", &tallies).await?, whole.abridged());
        Ok(Ok(Some((Tallied { blob, is_abridged: abridged != whole, warnings }, abridged))))
    }
}

impl Engine {
    /// The run's report, with every summary that has not expired.
    pub async fn report(&self, run: &Run) -> Result<Report> {
        self.unabridged(run.report.clone(), run.tallied.as_ref()).await
    }

    pub(crate) async fn unabridged(&self, mut report: Report, tallied: Option<&Tallied>) -> Result<Report> {
        if report.waiting {
            report = report.running();
        }
        if let Some(tallied) = tallied.filter(|tallied| tallied.is_abridged)
            && let Some(bytes) = self.blobs.get(&tallied.blob).await?
        {
            report.summaries = Some(Summaries::of(&format::decode::<Vec<Tally>>(&bytes)?));
        }
        Ok(report)
    }
}
