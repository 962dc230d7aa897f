//! What a rule or a schedule sends, and which of it sets a trigger off.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use weir_core::plan::On;
use weir_core::{Error, Result, json};
use weir_engine::{Firing, Service};

use crate::Stack;
use crate::lambda::read;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delivery {
    trigger: Address,
    time: Option<Timestamp>,
    event: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Address {
    pipeline: u64,
    key: String,
}

#[derive(Deserialize)]
pub struct Event<Detail> {
    id: String,
    source: String,
    pub detail: Detail,
}

#[derive(Deserialize)]
struct Created {
    bucket: Bucket,
    object: Object,
}

#[derive(Deserialize)]
struct Bucket {
    name: String,
}

#[derive(Deserialize)]
struct Object {
    key: String,
    sequencer: Option<String>,
    etag: Option<String>,
    #[serde(rename = "version-id")]
    version: Option<String>,
}

pub async fn take(stack: &Stack, Delivery { trigger: Address { pipeline, key }, time, event }: Delivery) -> Result<()> {
    let stored = Service(stack).numbered(pipeline).await?;
    let on = stored.and_then(|stored| Some(stored.trigger(&key)?.on.clone()));
    let firing = match (on, time, event) {
        (None, ..) => None,
        (Some(On::Schedule(_)), Some(time), None) => Some(Firing::Scheduled(time)),
        (Some(On::EventBridge(_)), None, Some(event)) => foreign_event(stack, event.get())?,
        (Some(On::S3 { bucket, prefix, suffix }), None, Some(event)) => {
            let Created { bucket: found, object } = read::<Event<Created>>(event.get())?.detail;
            // The stack may have lost the bucket since the pipeline was stored.
            let is_given = found.name == bucket && stack.confinement.buckets.contains(&bucket);
            (is_given && object.is_file_within(&prefix, &suffix)).then(|| object.firing(&bucket))
        }
        _ => return Err(Error::fail("a schedule's payload has a `time`, and a rule's has an `event`")),
    };
    let Some(firing) = firing else {
        tracing::info!(pipeline, key, "the delivery sets no trigger off");
        return Ok(());
    };
    Service(stack).fire(pipeline, &key, firing).await
}

/// A pattern may be wide enough to match what the stack itself does. Then each run would start another, and read
/// of other spaces' runs.
fn foreign_event(stack: &Stack, body: &str) -> Result<Option<Firing>> {
    let Event { id, source, .. } = read::<Event<Option<IgnoredAny>>>(body)?;
    let is_own = source.starts_with("aws.") && stack.marks.iter().any(|mark| body.contains(mark));
    Ok((!is_own).then(|| Firing::Event { id, body: body.into() }))
}

impl Object {
    /// The console makes a folder by putting an empty object.
    fn is_file_within(&self, prefix: &str, suffix: &str) -> bool {
        self.key.starts_with(prefix) && self.key.ends_with(suffix) && !self.key.ends_with('/')
    }

    /// When S3 tells of one write twice, the two events have different ids.
    fn firing(self, bucket: &str) -> Firing {
        let path = format!("s3://{bucket}/{}", self.key);
        let write = [self.sequencer, self.etag, self.version].map(Option::unwrap_or_default);
        Firing::Object { id: json::string(&path) + &write.join(" "), path }
    }
}
