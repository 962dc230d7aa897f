//! The one function that says what becomes of an entry, from the state of its run.

use std::time::Duration;

use jiff::Timestamp;
use weir_core::limits;

use super::entry::{Entry, Lane};
use super::{StartedBy, Stored};
use crate::{Report, Run, Status};

/// What an entry needs next.
#[derive(Debug, PartialEq)]
pub enum Need {
    /// A run of the latest version, which continues the entry's last one if it can.
    Start,
    /// Its run has lost its driver, and goes on with the version that it began with.
    Resume,
    /// Its run has lost so many that it may be what kills them.
    GiveUp,
    /// Its run has lost its driver while it was being stopped, or before the callback was told.
    Finish,
    /// It has seen another's run to its end, and is still owed its own.
    Again,
    Pause(Timestamp),
    /// It is held, or its pipeline is disabled.
    Operator,
    /// Its run failed, so it lets the others go first.
    StepAside,
    /// Another run of it is not wanted, or might repeat rows.
    Hold,
    Remove,
}

pub(super) fn need(entry: &Entry, run: Option<&Run>, stored: &Stored, now: Timestamp) -> Need {
    let is_wanted = !stored.is_deleted && (stored.is_enabled || entry.by == StartedBy::Request || entry.by.is_kept());
    let start_at = |due| match due {
        _ if !is_wanted => Need::Remove,
        _ if entry.lane == Lane::Held || (!stored.is_enabled && entry.by.is_kept()) => Need::Operator,
        due if due > now => Need::Pause(due),
        _ => Need::Start,
    };
    let Some(run) = run else { return start_at(if entry.failures > 0 { entry.due } else { now }) };
    let Report { status, waiting, can_continue, ended_at, .. } = run.report;
    // A database that is still down fails every entry alike, and only this run can learn what it last committed.
    let has_tries = entry.tries < limits::TRIGGER_TRIES || (entry.by.is_kept() && run.is_in_doubt);
    match status {
        _ if run.is_stopping || run.owes_callback => Need::Finish,
        _ if waiting => start_at(now),
        Status::Running if entry.tries >= limits::RESUMPTIONS => Need::GiveUp,
        Status::Running => Need::Resume,
        Status::Succeeded if entry.has_borrowed => Need::Again,
        Status::Succeeded => Need::Remove,
        _ if entry.by == StartedBy::Request || !is_wanted => Need::Remove,
        _ if can_continue && has_tries => match ended_at.filter(|ended_at| *ended_at > stored.updated_at) {
            Some(ended_at) => start_at(ended_at + backoff(entry.tries, limits::TRIGGER_PAUSE)),
            None => start_at(now),
        },
        _ if !entry.by.is_kept() => Need::Remove,
        _ if run.can_be_repeated() => Need::StepAside,
        _ => Need::Hold,
    }
}

/// Five seconds after the first time, and twice as long after each other.
pub fn backoff(times: u32, longest: Duration) -> Duration {
    Duration::from_secs(5 << times.saturating_sub(1).min(30)).min(longest)
}

#[cfg(test)]
mod tests {
    use weir_connectors::Counts;
    use weir_core::plan::{Definition, Pipeline};

    use super::StartedBy::{After, Request, Webhook};
    use super::*;
    use crate::SinkReport;

    const NOW: Timestamp = Timestamp::constant(1000, 0);

    fn stored() -> Stored {
        let text = "{name: p, source: {rows: []}}".into();
        let pipeline = Pipeline::parse(Definition { text, ..Definition::default() }).unwrap();
        Stored::first(1, &Default::default(), &pipeline, Timestamp::UNIX_EPOCH)
    }

    fn entry(by: StartedBy, tries: u32) -> Entry {
        Entry { tries, ..Entry::new(1, by, NOW) }
    }

    fn run(status: Status, can_continue: bool) -> Run {
        Run { report: Report { status, can_continue, ended_at: Some(NOW), ..Report::default() }, ..Run::default() }
    }

    fn after(by: StartedBy, tries: u32, run: &Run) -> Need {
        need(&entry(by, tries), Some(run), &stored(), NOW)
    }

    #[test]
    fn only_an_event_outlives_a_run_that_failed_for_good() {
        let failed = run(Status::Failed, false);
        assert_eq!(
            [Request, After, Webhook].map(|by| after(by, 1, &failed)),
            [Need::Remove, Need::Remove, Need::StepAside]
        );
    }

    #[test]
    fn an_event_is_held_if_it_was_stopped_or_its_rows_could_be_doubled() {
        let mut failed = run(Status::Failed, false);
        failed.report.sinks.push(SinkReport { name: "t".into(), counts: Counts { written: 1, ..Counts::default() } });
        assert_eq!([failed, run(Status::Stopped, false)].map(|run| after(Webhook, 1, &run)), [Need::Hold, Need::Hold]);
    }

    #[test]
    fn a_trigger_sits_out_an_outage_for_a_while_and_an_event_in_doubt_for_good() {
        let (down, pause) = (run(Status::Failed, true), |seconds| Need::Pause(NOW + Duration::from_secs(seconds)));
        assert_eq!(
            [1, 3, 7, 8].map(|tries| after(After, tries, &down)),
            [pause(5), pause(20), pause(300), Need::Remove]
        );
        assert_eq!([after(Request, 1, &down), after(Webhook, 8, &down)], [Need::Remove, Need::StepAside]);
        assert_eq!(after(Webhook, 500, &Run { is_in_doubt: true, ..down.clone() }), pause(300));
        let mended = Stored { updated_at: NOW, ..stored() };
        assert_eq!(need(&entry(After, 3), Some(&down), &mended, NOW), Need::Start);
    }

    #[test]
    fn a_run_that_keeps_dying_is_given_up() {
        assert_eq!(
            [24, 25].map(|tries| after(Request, tries, &run(Status::Running, false))),
            [Need::Resume, Need::GiveUp]
        );
    }

    #[test]
    fn what_a_dead_driver_left_of_an_ending_comes_first() {
        let stopping = Run { is_stopping: true, ..run(Status::Running, false) };
        let untold = Run { owes_callback: true, ..run(Status::Succeeded, false) };
        assert_eq!([stopping, untold].map(|run| after(Request, 25, &run)), [Need::Finish, Need::Finish]);
    }

    #[test]
    fn a_disabled_pipeline_keeps_its_events_and_a_deleted_one_nothing() {
        let needs = |stored: &Stored| [Request, After, Webhook].map(|by| need(&entry(by, 0), None, stored, NOW));
        let disabled = Stored { is_enabled: false, ..stored() };
        assert_eq!(needs(&disabled), [Need::Start, Need::Remove, Need::Operator]);
        assert_eq!(needs(&Stored { is_deleted: true, ..disabled }), [Need::Remove, Need::Remove, Need::Remove]);
    }
}
