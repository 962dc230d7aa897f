//! What every rule and schedule of the stack invokes, and with what.

use weir_core::Result;
use weir_core::plan::Trigger;

use crate::stack::setting;

#[derive(Clone)]
pub struct Target {
    /// The name of the schedules' group, with which the rules' names start.
    pub group: String,
    pub function: String,
    pub dead_letters: String,
}

impl Target {
    pub fn from_environment() -> Result<Self> {
        Ok(Self {
            group: setting("WEIR_GROUP")?,
            function: setting("WEIR_SCHEDULE_FUNCTION")?,
            dead_letters: setting("WEIR_DEAD_LETTERS")?,
        })
    }
}

/// The payload that [`crate::delivery::Delivery`] reads. `rest` is its `time` or `event`, with a placeholder.
pub fn payload(pipeline: u64, trigger: &Trigger, rest: &str) -> String {
    format!(r#"{{"trigger": {{"pipeline": {pipeline}, "key": "{}"}}, {rest}}}"#, trigger.key())
}
