//! Fires schedules, as EventBridge Scheduler does on AWS.

use std::iter::successors;
use std::time::Duration;

use jiff::Timestamp;
use weir_core::Result;
use weir_core::limits::CATCH_UP;
use weir_core::plan::On;
use weir_engine::{Firing, Service};

const TICK_MILLIS: i64 = 5000;

/// A time that was fired for before a restart has its receipt, so nothing has to be remembered here.
pub async fn fire_schedules(service: Service<'_>) {
    let mut looked = Timestamp::MIN;
    loop {
        let now = service.engine().host.now();
        match fire_between(service, looked.max(now - CATCH_UP), now).await {
            Ok(()) => looked = now,
            Err(error) => tracing::warn!("cannot fire schedules: {error}"),
        }
        let past_tick = service.engine().host.now().as_millisecond().rem_euclid(TICK_MILLIS);
        tokio::time::sleep(Duration::from_millis((TICK_MILLIS - past_tick) as u64)).await;
    }
}

/// Of several times that a schedule has missed, only the last is made up for.
async fn fire_between(service: Service<'_>, from: Timestamp, to: Timestamp) -> Result<()> {
    for stored in service.enabled().await? {
        for trigger in &stored.triggers {
            let On::Schedule(schedule) = &trigger.on else { continue };
            let since = stored.since(trigger);
            let next = |after: &Timestamp| schedule.next_after(*after, since).filter(|time| *time <= to);
            if let Some(time) = successors(next(&from.max(since)), next).last() {
                service.fire(stored.id, &trigger.key(), Firing::Scheduled(time)).await?;
            }
        }
    }
    Ok(())
}
