//! The stack's group in EventBridge Scheduler: `trigger-PIPELINE-KEY-N` for `schedule` triggers, and `tend-SECOND`
//! for timers, which delete themselves.

use aws_config::SdkConfig;
use aws_sdk_scheduler::Client;
use aws_sdk_scheduler::operation::create_schedule::builders::CreateScheduleFluentBuilder;
use aws_sdk_scheduler::primitives::DateTime;
use aws_sdk_scheduler::types::{
    self, ActionAfterCompletion, DeadLetterConfig, FlexibleTimeWindow, FlexibleTimeWindowMode,
};
use jiff::Timestamp;
use weir_core::plan::On;
use weir_core::{Error, Result};
use weir_engine::Stored;

use crate::error::{classify, unless};
use crate::target::{Target, payload};

const SERVICE: &str = "EventBridge Scheduler";

/// A timer that fired early by a function's clock would find nothing due, and its own name still taken.
const MARGIN_SECONDS: i64 = 2;

#[derive(Clone)]
pub struct Schedules {
    client: Client,
    target: Target,
    role: String,
}

impl Schedules {
    pub fn new(config: &SdkConfig, target: Target, role: String) -> Self {
        Self { client: Client::new(config), target, role }
    }

    /// A key covers all that a schedule says, so one that exists is right, and a `rate(…)` keeps its beat.
    pub async fn arrange(&self, pipeline: u64, stored: Option<&Stored>) -> Result<()> {
        let (prefix, mut wanted, mut done) = (format!("trigger-{pipeline}-"), Vec::new(), Ok(()));
        for trigger in stored.map(|stored| &stored.triggers[..]).unwrap_or_default() {
            let (On::Schedule(schedule), Some(stored)) = (&trigger.on, stored) else { continue };
            // Scheduler refuses an expression whose last time has passed.
            let Some(first) = schedule.next_after(Timestamp::now(), stored.since(trigger)) else { continue };
            for (index, expression) in schedule.for_eventbridge().into_iter().enumerate() {
                let name = format!("{prefix}{}-{index}", trigger.key());
                // Without a start, a rate fires at once.
                let start = expression.starts_with("rate").then(|| DateTime::from_secs(first.as_second()));
                let request = self.client.create_schedule().name(&name).schedule_expression(expression);
                let request = request.schedule_expression_timezone(&schedule.zone).set_start_date(start);
                let input = payload(pipeline, trigger, r#""time": "<aws.scheduler.scheduled-time>""#);
                done = done.and(self.create(request, input).await);
                wanted.push(name);
            }
        }
        done.and(self.delete_all_but(&prefix, &wanted).await)
    }

    /// Has `schedule` tend the inbox then. Scheduler may take a minute more.
    pub async fn tend_at(&self, moment: Timestamp) -> Result<()> {
        let second = moment.max(Timestamp::now()).as_second() + MARGIN_SECONDS;
        let at = Timestamp::from_second(second).map_err(Error::fail)?.strftime("at(%Y-%m-%dT%H:%M:%S)");
        let request = self.client.create_schedule().name(format!("tend-{second}")).schedule_expression(at.to_string());
        self.create(request.action_after_completion(ActionAfterCompletion::Delete), r#"{"tend": true}"#.into()).await
    }

    async fn create(&self, request: CreateScheduleFluentBuilder, input: String) -> Result<()> {
        let target = types::Target::builder()
            .arn(&self.target.function)
            .role_arn(&self.role)
            .input(input)
            .dead_letter_config(DeadLetterConfig::builder().arn(&self.target.dead_letters).build())
            .build()
            .map_err(Error::fail)?;
        let on_time = FlexibleTimeWindow::builder().mode(FlexibleTimeWindowMode::Off).build().map_err(Error::fail)?;
        let request = request.group_name(&self.target.group).target(target).flexible_time_window(on_time);
        unless(SERVICE, "ConflictException", request.send().await).map(drop)
    }

    async fn delete_all_but(&self, prefix: &str, wanted: &[String]) -> Result<()> {
        let listing = self.client.list_schedules().group_name(&self.target.group).name_prefix(prefix);
        let listed = listing.into_paginator().items().send().try_collect().await;
        let names = listed.map_err(|error| classify(SERVICE, &error))?.into_iter().filter_map(|it| it.name);
        for name in names.filter(|name| !wanted.contains(name)) {
            let delete = self.client.delete_schedule().group_name(&self.target.group).name(name);
            unless(SERVICE, "ResourceNotFoundException", delete.send().await)?;
        }
        Ok(())
    }
}
