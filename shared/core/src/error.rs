//! An error is classed where it arises, and everything above acts on the class alone.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What to do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// The same work may succeed later. A run that gives up on it can be continued.
    Retry,
    /// The rows are at fault.
    Reject,
    /// Nothing helps until someone changes the pipeline or its surroundings.
    Fail,
    /// The work must pause for longer than a function should sleep. It is taken up again after that.
    Wait,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub class: Class,
    pub message: String,
    /// Which of the rows that a database was sent it has refused, if it says.
    #[serde(skip)]
    pub row: Option<usize>,
    /// weir cannot use its own state, so what it was asked for is not at fault.
    #[serde(skip)]
    pub is_of_state: bool,
}

impl Error {
    pub fn new(class: Class, message: impl Display) -> Self {
        Self { class, message: message.to_string(), row: None, is_of_state: false }
    }

    pub fn retry(message: impl Display) -> Self {
        Self::new(Class::Retry, message)
    }

    pub fn reject(message: impl Display) -> Self {
        Self::new(Class::Reject, message)
    }

    pub fn fail(message: impl Display) -> Self {
        Self::new(Class::Fail, message)
    }

    pub fn of_state(message: impl Display) -> Self {
        Self { is_of_state: true, ..Self::fail(message) }
    }

    /// Puts the place in front of the cause.
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The innermost cause. Client libraries wrap it in layers that say only "error sending request".
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
