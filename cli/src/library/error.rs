use std::fmt::{self, Display};

use weir_engine::Refusal;

use crate::Report;
use crate::files::Unusable;

/// Why a run did not succeed. Its text is what the command would print, and holds no secret.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    report: Option<Box<Report>>,
}

/// How far a run came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file, a parameter or the event is wrong. Nothing ran.
    Invalid,
    /// The same run is under way already, or something else keeps it from starting. Nothing ran.
    NotStarted,
    /// It ran, and failed or was stopped.
    Failed,
}

impl Error {
    /// How far the run came.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the run did before it failed, if it started and its end could be recorded.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_deref()
    }

    pub(crate) fn invalid(cause: impl Display) -> Self {
        Self { kind: ErrorKind::Invalid, message: cause.to_string(), report: None }
    }

    pub(crate) fn not_started(cause: impl Display) -> Self {
        Self { kind: ErrorKind::NotStarted, message: cause.to_string(), report: None }
    }

    pub(crate) fn failed(cause: impl Display, report: Option<Report>) -> Self {
        Self { kind: ErrorKind::Failed, message: cause.to_string(), report: report.map(Box::new) }
    }

    // These are no `From`, which would make the engine's types public.
    pub(crate) fn of_file(unusable: Unusable) -> Self {
        match unusable {
            Unusable::File(message) => Self::invalid(message),
            Unusable::Mistakes(mistakes) => Self::invalid(mistakes),
        }
    }

    pub(crate) fn of_refusal(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Mistakes(mistakes) => Self::invalid(mistakes),
            other => Self::not_started(other),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
