//! What must be true after a history, worked out from the scenario and what the sinks hold.

use std::collections::{BTreeMap, BTreeSet};

use weir_core::space::Space;
use weir_engine::{Engine, RejectedRow, Report, Status};

use super::scenario::{FILTERED, Kind, Scenario};
use super::world::World;

type Verdict = Result<(), String>;

macro_rules! promise {
    ($holds:expr, $($broken:tt)*) => {
        if !$holds {
            return Err(format!($($broken)*));
        }
    };
}

/// The rows that a run wrote to a sink, in order. An API may get one again, under the same key.
fn written(world: &World, run: &str, sink: usize) -> Vec<u64> {
    let mut rows = world.state().targets.rows.get(&(run.into(), sink)).cloned().unwrap_or_default();
    let mut seen = BTreeSet::new();
    rows.retain(|id| seen.insert(*id) || world.scenario.sinks[sink].kind != Kind::Api);
    rows
}

/// It could not read its ledgers when it ended, and says so.
fn is_in_doubt(report: &Report) -> bool {
    report.warnings.iter().any(|warning| warning.contains("more rows may have been written"))
}

pub async fn check_runs(world: &World, observer: &Engine, reports: &[Report]) -> Verdict {
    for report in reports {
        let (mut rejects, mut rejected) = (observer.rejects(&Space::default(), &report.run).await.unwrap(), Vec::new());
        while let Some(rows) = rejects.next().await.map_err(|error| error.message)? {
            rejected.extend(rows);
        }
        world.note(format!("{report:?}\n{rejected:?}"));
        promise!(report.status != Status::Running && !report.can_continue, "a run was left unfinished: {report:?}");
        check_rejects(world, &rejected)?;
        match report.error.as_deref() {
            _ if report.status == Status::Succeeded => check_success(world, report, &rejected)?,
            Some(error) if error.contains("refused") || error.contains("rejected") => {
                check_failure(world, report, &rejected)?
            }
            // A freeze has taken an invocation's time.
            Some(error) if error.contains("an invocation's") => {}
            _ => promise!(
                report.status == Status::Stopped || report.run != reports[0].run,
                "it failed for good: {report:?}"
            ),
        }
    }
    let told = world.state().targets.told.clone();
    promise!(told.iter().collect::<BTreeSet<_>>().len() == told.len(), "the callback was told of one ending twice");
    Ok(())
}

/// Whenever no process is left, also for a run that will be continued.
pub fn check_sinks(world: &World, report: &Report) -> Verdict {
    for (sink, counted) in report.sinks.iter().map(|sink| sink.counts.written as usize).enumerate() {
        let (rows, kind) = (written(world, &report.run, sink), world.scenario.sinks[sink].kind);
        promise!(rows.iter().collect::<BTreeSet<_>>().len() == rows.len(), "sink {sink} has a row twice: {rows:?}");
        promise!(rows.is_sorted(), "sink {sink} has its rows out of order: {rows:?}");
        // What has no ledger of its own may have taken rows that nobody heard of.
        let may_have_more = report.status != Status::Succeeded
            && (report.status == Status::Running || is_in_doubt(report) || matches!(kind, Kind::Api | Kind::File));
        promise!(
            counted == rows.len() || (may_have_more && counted < rows.len()),
            "the report counts {counted} rows in sink {sink}, which has {rows:?}"
        );
    }
    Ok(())
}

fn check_rejects(world: &World, rejected: &[RejectedRow]) -> Verdict {
    promise!(rejected.is_sorted_by(|one, next| one.position < next.position), "a rejected row is listed twice");
    for RejectedRow { position, record, .. } in rejected {
        promise!(*record == format!(r#"{{"id":{position},"unread":true}}"#), "row {position} is kept as {record}");
        promise!(deserves_it(&world.scenario, *position), "row {position} was rejected for nothing");
    }
    Ok(())
}

fn deserves_it(scenario: &Scenario, id: u64) -> bool {
    let mates = if scenario.scope == "chunk" { scenario.chunk_of(id) } else { id..=id };
    let is_refused = |id| scenario.sinks.iter().any(|sink| sink.refused.contains(&id) || sink.deferred.contains(&id));
    scenario.invalid.contains(&id) || scenario.sinks.iter().any(|sink| sink.unfit.contains(&id)) || { mates }
        .any(is_refused)
}

fn check_success(world: &World, report: &Report, rejected: &[RejectedRow]) -> Verdict {
    let (scenario, all) = (&world.scenario, 1..=world.scenario.rows());
    let rejected: BTreeMap<_, _> = rejected.iter().map(|row| (row.position, &row.written_by)).collect();
    let invalid = scenario.invalid.iter().filter(|id| !id.is_multiple_of(FILTERED)).count() as u64;
    let counts = (scenario.rows(), scenario.rows() / FILTERED, invalid);
    promise!(
        (report.read, report.filtered, report.rejected) == counts,
        "the report counts other than {counts:?}: {report:?}"
    );
    promise!(scenario.error_limit.is_none_or(|limit| (rejected.len() as u64) < limit.max(1)), "it passed its limit");
    for (sink, counted) in report.sinks.iter().map(|sink| sink.counts).enumerate() {
        let rows = written(world, &report.run, sink);
        let reaching: Vec<_> =
            all.clone().filter(|id| !id.is_multiple_of(FILTERED) && !scenario.invalid.contains(id)).collect();
        let wanted = reaching.iter().filter(|id| scenario.is_for(sink, **id)).count();
        for id in all.clone().filter(|id| scenario.is_for(sink, *id)) {
            let is_rejected = rejected.get(&id).is_some_and(|written_by| !written_by.contains(&sink));
            promise!(
                rows.contains(&id) != is_rejected,
                "in sink {sink}, row {id} is both written and rejected, or neither"
            );
        }
        promise!(
            rows.iter().all(|id| reaching.contains(id) && scenario.is_for(sink, *id)),
            "sink {sink} has a stray row"
        );
        let counts = [reaching.len(), reaching.len() - wanted, wanted - rows.len()].map(|count| count as u64);
        promise!(
            [counted.read, counted.filtered, counted.rejected] == counts,
            "the report counts {counted:?}, not {counts:?}"
        );
    }
    Ok(())
}

/// Of a run that its rows failed.
fn check_failure(world: &World, report: &Report, rejected: &[RejectedRow]) -> Verdict {
    let scenario = &world.scenario;
    let is_at_limit = scenario.error_limit.is_some_and(|limit| rejected.len() as u64 >= limit.max(1));
    promise!(is_at_limit || scenario.scope == "run", "it failed below its limit: {report:?}");
    for sink in 0..scenario.sinks.len() {
        let rows = written(world, &report.run, sink);
        let is_accounted_for = |id: &u64| rows.contains(id) || rejected.iter().any(|row| row.position == *id);
        let gap = (1..rows.last().copied().unwrap_or(0))
            .filter(|id| scenario.is_for(sink, *id))
            .find(|id| !is_accounted_for(id));
        promise!(gap.is_none(), "sink {sink} lacks row {gap:?}, which is not rejected");
        promise!(rows.is_empty() || scenario.sinks[sink].kind != Kind::File, "a run that failed wrote its file");
    }
    Ok(())
}

/// With nothing wrong any more, a run and its replays have between them written every row once.
pub fn check_replays(world: &World, reports: &[Report]) -> Verdict {
    let scenario = &world.scenario;
    for sink in 0..scenario.sinks.len() {
        let mut rows: Vec<_> = reports.iter().flat_map(|report| written(world, &report.run, sink)).collect();
        rows.sort_unstable();
        let is_sure = |report: &Report| {
            report.status == Status::Succeeded
                || !(is_in_doubt(report) || matches!(scenario.sinks[sink].kind, Kind::Api | Kind::File))
        };
        if !reports.iter().all(is_sure) {
            rows.dedup();
        }
        let wanted: Vec<_> = (1..=scenario.rows()).filter(|id| scenario.is_for(sink, *id)).collect();
        promise!(rows == wanted, "after the replay, sink {sink} lacks a row or has one twice: {rows:?}");
    }
    Ok(())
}

pub fn check_nothing_is_left(world: &World) -> Verdict {
    let state = world.state();
    let items =
        state.items.keys().map(|(partition, _)| partition).filter(|it| it.contains("#held") || it.contains("#rejects"));
    let left: Vec<_> = state.blobs.keys().chain(items).collect();
    promise!(left.is_empty(), "40 days later, this is still stored: {left:?}");
    Ok(())
}
