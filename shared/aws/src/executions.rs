//! Each epoch of a run has one execution of the state machine, named after both. That is the run's lease.

use aws_config::SdkConfig;
use aws_sdk_sfn::Client;
use aws_sdk_sfn::error::ProvideErrorMetadata;
use aws_sdk_sfn::types::ExecutionStatus;
use jiff::{SignedDuration, Timestamp};
use weir_core::Result;
use weir_engine::Run;

use crate::error::classify;
use crate::stack::setting;

const SERVICE: &str = "Step Functions";

/// The epoch is stored before its execution starts, and a new execution may not be visible at once.
const TIME_TO_APPEAR: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone)]
pub struct Executions(Client);

fn name(run: &Run) -> String {
    format!("{}-{}", run.report.run, run.epoch)
}

/// Only `schedule` is told, since only it starts and looks at executions.
fn machine() -> Result<String> {
    setting("WEIR_STATE_MACHINE")
}

impl Executions {
    pub fn new(config: &SdkConfig) -> Self {
        Self(Client::new(config))
    }

    pub fn arn(run: &Run) -> Result<String> {
        Ok(format!("{}:{}", machine()?.replace(":stateMachine:", ":execution:"), name(run)))
    }

    /// Safe to repeat.
    pub async fn start(&self, run: &Run, input: String) -> Result<()> {
        match self.0.start_execution().state_machine_arn(machine()?).name(name(run)).input(input).send().await {
            Err(error) if error.code() != Some("ExecutionAlreadyExists") => Err(classify(SERVICE, &error)),
            _ => Ok(()),
        }
    }

    pub async fn is_running(&self, run: &Run, now: Timestamp) -> Result<bool> {
        match self.0.describe_execution().execution_arn(Self::arn(run)?).send().await {
            Ok(execution) => Ok(execution.status == ExecutionStatus::Running),
            Err(error) if error.code() == Some("ExecutionDoesNotExist") => {
                Ok(now.duration_since(run.claimed_at) < TIME_TO_APPEAR)
            }
            Err(error) => Err(classify(SERVICE, &error)),
        }
    }
}
