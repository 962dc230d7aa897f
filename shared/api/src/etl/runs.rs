//! The protocol has no run ids, so a task's state, its events and a stop go by its latest runs.

use weir_engine::{Report, Status, Stored};

use crate::Problem;
use crate::access::Scope;

/// More than one, since a run that is continued is older than any that was withdrawn meanwhile.
const LOOKED_AT: usize = 8;

/// The run that is under way comes first, then those that wait, in turn, and then the others, the last to end first.
///
/// Runs go by name, so those of `weir run` and of a deleted namesake are left out.
pub async fn latest(scope: &Scope, task: &Stored) -> Result<Vec<Report>, Problem> {
    let mut reports = scope.service().engine().reports_of(&scope.space, &task.name, None, LOOKED_AT).await?;
    reports.retain(|report| report.version.is_some() && report.ended_at.is_none_or(|end| end >= task.created_at));
    reports.reverse();
    reports
        .sort_by_key(|report| (report.status != Status::Running, report.waiting, std::cmp::Reverse(report.ended_at)));
    Ok(reports)
}
