//! Each epoch of a run has one execution of the state machine, named after both. That is the run's lease.

use aws_config::SdkConfig;
use aws_sdk_sfn::Client;
use aws_sdk_sfn::operation::describe_execution::DescribeExecutionOutput;
use aws_sdk_sfn::types::ExecutionStatus;
use weir_core::Result;
use weir_engine::Run;

use crate::error::unless;

const SERVICE: &str = "Step Functions";
const MISSING: &str = "ExecutionDoesNotExist";

#[derive(Clone)]
pub struct Executions {
    client: Client,
    machine: String,
}

fn name(run: &Run) -> String {
    format!("{}-{}", run.report.run, run.epoch)
}

impl Executions {
    pub fn new(config: &SdkConfig, machine: String) -> Self {
        Self { client: Client::new(config), machine }
    }

    /// What the ARNs of all of them start with.
    pub fn arn_prefix(&self) -> String {
        self.machine.replace(":stateMachine:", ":execution:") + ":"
    }

    pub fn arn(&self, run: &Run) -> String {
        self.arn_prefix() + &name(run)
    }

    /// Safe to repeat.
    pub async fn start(&self, run: &Run, input: String) -> Result<()> {
        let start = self.client.start_execution().state_machine_arn(&self.machine).name(name(run)).input(input);
        unless(SERVICE, "ExecutionAlreadyExists", start.send().await).map(drop)
    }

    pub async fn abort(&self, run: &Run, cause: &str) -> Result<()> {
        let stop = self.client.stop_execution().execution_arn(self.arn(run)).cause(cause);
        unless(SERVICE, MISSING, stop.send().await).map(drop)
    }

    /// `None` if there is no such execution to be seen.
    pub async fn is_running(&self, run: &Run) -> Result<Option<bool>> {
        Ok(self.describe(run).await?.map(|execution| execution.status == ExecutionStatus::Running))
    }

    pub async fn input_if_running(&self, run: &Run) -> Result<Option<String>> {
        Ok(self.describe(run).await?.filter(|it| it.status == ExecutionStatus::Running).and_then(|it| it.input))
    }

    async fn describe(&self, run: &Run) -> Result<Option<DescribeExecutionOutput>> {
        unless(SERVICE, MISSING, self.client.describe_execution().execution_arn(self.arn(run)).send().await)
    }
}
