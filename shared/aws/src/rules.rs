//! The EventBridge rules of `s3` and `eventbridge` triggers, named `GROUP-trigger-PIPELINE-KEY`.

use aws_config::SdkConfig;
use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::error::ProvideErrorMetadata;
use aws_sdk_eventbridge::types::{self, DeadLetterConfig, InputTransformer};
use serde_json::json;
use weir_core::plan::{On, Trigger};
use weir_core::{Error, Result};

use crate::error::{classify, unless};
use crate::target::{Target, payload};

const SERVICE: &str = "EventBridge";
const TARGET_ID: &str = "schedule";

pub struct Rules {
    client: Client,
    target: Target,
}

/// Only a wildcard could test both ends of a key, and a bus takes few of those. A delivery tests them again.
fn pattern(on: &On) -> Option<String> {
    match on {
        On::EventBridge(pattern) => Some(pattern.clone()),
        On::S3 { bucket, prefix, suffix } => {
            let mut detail = json!({"bucket": {"name": [bucket]}});
            if let Some((test, text)) = [("prefix", prefix), ("suffix", suffix)].iter().find(|it| !it.1.is_empty()) {
                detail["object"] = json!({"key": [{*test: text}]});
            }
            Some(json!({"source": ["aws.s3"], "detail-type": ["Object Created"], "detail": detail}).to_string())
        }
        _ => None,
    }
}

impl Rules {
    pub fn new(config: &SdkConfig, target: Target) -> Self {
        Self { client: Client::new(config), target }
    }

    fn prefix(&self) -> String {
        format!("{}-trigger-", self.target.group)
    }

    /// New rules come first, so that an event which an old and a new trigger both match finds one. A rule that is
    /// refused holds up no other.
    pub async fn arrange(&self, pipeline: u64, triggers: &[Trigger]) -> Result<()> {
        let (prefix, mut wanted, mut done) = (format!("{}{pipeline}-", self.prefix()), Vec::new(), Ok(()));
        for (trigger, pattern) in triggers.iter().filter_map(|trigger| Some((trigger, pattern(&trigger.on)?))) {
            let name = prefix.clone() + &trigger.key();
            let input = payload(pipeline, trigger, r#""event": <aws.events.event.json>"#);
            done = done.and(self.put(&name, pattern, input).await);
            wanted.push(name);
        }
        done.and(self.delete_all_but(&prefix, &wanted).await)
    }

    /// Those of all pipelines.
    pub async fn delete_all(&self) -> Result<()> {
        self.delete_all_but(&self.prefix(), &[]).await
    }

    async fn put(&self, name: &str, pattern: String, input: String) -> Result<()> {
        self.client.put_rule().name(name).event_pattern(pattern).send().await.map_err(|error| match error.code() {
            Some("LimitExceededException") => Error::fail("the default bus has as many rules as its quota allows"),
            _ => classify(SERVICE, &error),
        })?;
        let target = types::Target::builder()
            .id(TARGET_ID)
            .arn(&self.target.function)
            .input_transformer(InputTransformer::builder().input_template(input).build().map_err(Error::fail)?)
            .dead_letter_config(DeadLetterConfig::builder().arn(&self.target.dead_letters).build())
            .build()
            .map_err(Error::fail)?;
        let put = self.client.put_targets().rule(name).targets(target).send().await;
        match put.map_err(|error| classify(SERVICE, &error))?.failed_entries().first() {
            Some(failed) => Err(Error::retry(failed.error_message().unwrap_or("a target was refused")).at(SERVICE)),
            None => Ok(()),
        }
    }

    async fn delete_all_but(&self, prefix: &str, wanted: &[String]) -> Result<()> {
        for name in self.names(prefix).await?.into_iter().filter(|name| !wanted.contains(name)) {
            let remove = self.client.remove_targets().rule(&name).ids(TARGET_ID);
            unless(SERVICE, "ResourceNotFoundException", remove.send().await)?;
            self.client.delete_rule().name(name).send().await.map_err(|error| classify(SERVICE, &error))?;
        }
        Ok(())
    }

    async fn names(&self, prefix: &str) -> Result<Vec<String>> {
        let (mut names, mut next) = (Vec::new(), None);
        loop {
            let page = self.client.list_rules().name_prefix(prefix).set_next_token(next).send().await;
            let page = page.map_err(|error| classify(SERVICE, &error))?;
            names.extend(page.rules().iter().filter_map(|rule| rule.name.clone()));
            next = page.next_token;
            if next.is_none() {
                return Ok(names);
            }
        }
    }
}
