//! Keeps what a run's scripts print, for its log.

use serde::{Deserialize, Serialize};
use weir_core::Result;
use weir_core::limits::{PRINTED_BLOBS, PRINTED_LINES};
use weir_script::Said;

use crate::run::remark;
use crate::{Engine, Job};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Printed {
    blobs: Vec<String>,
    lines: usize,
}

impl Printed {
    fn is_full(&self) -> bool {
        self.lines > PRINTED_LINES || self.blobs.len() >= PRINTED_BLOBS
    }
}

impl Job {
    /// What this process's scripts have said since the last time.
    pub(crate) async fn keep_printed(&self) -> Result<()> {
        let Said { lines, warnings } = self.stepper.runner.console().take();
        let blob = match lines.is_empty() || self.run().printed.is_full() {
            true if warnings.is_empty() => return Ok(()),
            true => None,
            false => Some(self.keep("printed", &lines).await?),
        };
        let kept = self.update(|run| {
            if let Some(blob) = blob.as_ref().filter(|_| !run.printed.is_full()) {
                run.printed.blobs.push(blob.clone());
                run.printed.lines += lines.len();
            }
            remark(&mut run.report.warnings, warnings.clone());
            Some(Vec::new())
        });
        kept.await.map(drop)
    }
}

impl Engine {
    pub(crate) async fn printed(&self, printed: &Printed) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for blob in &printed.blobs {
            lines.extend(self.decoded::<Vec<String>>(blob).await?);
        }
        lines.truncate(PRINTED_LINES);
        lines.extend(printed.is_full().then(|| "later lines are not kept".into()));
        Ok(lines)
    }
}
