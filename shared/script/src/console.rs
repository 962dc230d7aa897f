//! What a run's scripts print, and what weir has to say of them.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use weir_core::limits::{PRINTED_CHARS, PRINTED_LINES, REMARKS};
use weir_core::wording::excerpt;

#[derive(Default)]
pub struct Console(Mutex<Said>);

#[derive(Debug, Default, PartialEq)]
pub struct Said {
    pub lines: Vec<String>,
    pub warnings: BTreeSet<String>,
}

impl Console {
    pub(crate) fn print(&self, line: &str) {
        tracing::info!("{line}");
        let lines = &mut self.said().lines;
        lines.extend((lines.len() <= PRINTED_LINES).then(|| excerpt(line, PRINTED_CHARS).into()));
    }

    pub(crate) fn warn(&self, warning: String) {
        let warnings = &mut self.said().warnings;
        warnings.extend((warnings.len() <= REMARKS).then_some(warning));
    }

    /// All since it was last asked, or as much as a run keeps and one more.
    pub fn take(&self) -> Said {
        std::mem::take(&mut self.said())
    }

    fn said(&self) -> MutexGuard<'_, Said> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
