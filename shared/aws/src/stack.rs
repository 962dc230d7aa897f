//! The deployed stack, as a function's environment describes it.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use weir_core::{Error, Result};
use weir_engine::{Engine, Pace};

use crate::executions::Executions;
use crate::host::AwsHost;
use crate::{DynamoStore, S3Blobs};

/// After this an extract ends its round, and a load starts no further segment. The rest of a function's
/// 15 minutes is for a page that is slow to come, or a segment that waits for a lock.
pub(crate) const STAGE_TIME: Duration = Duration::from_secs(180);

pub struct Stack {
    pub(crate) engine: Engine,
    pub(crate) executions: Executions,
    pub(crate) pace: Pace,
    /// After so many rounds a new execution takes the run on, before this one's history is full.
    pub(crate) execution_rounds: u32,
}

impl Stack {
    pub async fn from_environment() -> Result<Self> {
        let config = sdk_config().await;
        let executions = Executions::new(&config);
        let secrets = aws_sdk_secretsmanager::Client::new(&config);
        let engine = Engine {
            store: Arc::new(DynamoStore::new(&config, &setting::<String>("WEIR_TABLE")?)),
            blobs: Arc::new(S3Blobs::new(&config, &setting::<String>("WEIR_BUCKET")?)),
            host: Arc::new(AwsHost {
                secrets,
                secrets_prefix: setting("WEIR_SECRETS_PREFIX")?,
                executions: executions.clone(),
            }),
        };
        let (segment_kb, segments): (usize, _) = (setting("WEIR_SEGMENT_KB")?, setting("WEIR_ROUND_SEGMENTS")?);
        let pace = Pace::Rounds { segment_bytes: segment_kb * 1024, segments, time: STAGE_TIME };
        Ok(Self { engine, executions, pace, execution_rounds: setting("WEIR_EXECUTION_ROUNDS")? })
    }
}

/// The SDK's usual settings, but that a call which hangs is given up and tried again.
pub async fn sdk_config() -> SdkConfig {
    let timeouts = TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(30)).build();
    aws_config::from_env().timeout_config(timeouts).load().await
}

pub(crate) fn setting<T: FromStr>(name: &str) -> Result<T> {
    let value = std::env::var(name).ok().and_then(|text| text.parse().ok());
    value.ok_or_else(|| Error::fail(format!("the function's environment has no valid {name}")))
}
