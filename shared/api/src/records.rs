//! What a run has kept of its rows. Rows are for admins only.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_core::json;
use weir_core::limits::REQUEST_BYTES;
use weir_core::redact::star_marks;
use weir_engine::{Cause, Denial, Log, RejectedRow, Role};

use crate::Routes;
use crate::access::{Admin, Reader};
use crate::input::Path;
use crate::page::{Page, Paging, wrong_cursor};
use crate::problem::Reply;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_log)).routes(routes!(list_rejects))
}

/// A row as JSON text, so that no number passes through a float.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(value_type = Value)]
pub struct Row(pub Box<RawValue>);

impl Row {
    /// A secret may have stood where no text can, as for a number. Then the whole row is one text.
    pub(crate) fn of(record: &str) -> Self {
        let as_text = |_| RawValue::from_string(json::string(record));
        Self(RawValue::from_string(record.into()).or_else(as_text).expect("a quoted text is JSON"))
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rejected {
    /// Among the source's rows, from 1.
    pub position: u64,
    pub step: String,
    pub reason: String,
    /// The source's whole record.
    pub row: Row,
    /// The causes after the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Cause>,
}

impl From<RejectedRow> for Rejected {
    fn from(RejectedRow { position, mut causes, record, .. }: RejectedRow) -> Self {
        let Cause { step, reason } = causes.remove(0);
        Self { position, step, reason, row: Row::of(&star_marks(&record)), also: causes }
    }
}

/// Gives each step of a run, with the count of the rows into and out of it
///
/// Only admins get the samples of rows, and what scripts have printed.
#[utoipa::path(get, path = "/runs/{run}/log", responses((status = 200, description = "The log", body = Log)))]
async fn get_log(Reader(scope): Reader, Path(run): Path<String>) -> Reply<Log> {
    scope.service().ticket(&scope.space, &run).await?;
    let mut log = scope.service().engine().log(&scope.space, &run).await?;
    if scope.role < Role::Admin {
        log.printed.clear();
        log.steps.iter_mut().for_each(|step| (step.trace.sample_in, step.trace.sample_out) = Default::default());
    }
    Ok(Json(log))
}

/// Lists a run's rejected rows, in order
///
/// For admins.
#[utoipa::path(get, path = "/runs/{run}/rejects", params(Paging), responses((status = 200, description = "A page", body = Page<Rejected>)))]
async fn list_rejects(Admin(scope): Admin, Path(run): Path<String>, paging: Paging) -> Reply<Page<Rejected>> {
    scope.service().ticket(&scope.space, &run).await?;
    let rejects = scope.service().engine().rejects(&scope.space, &run).await;
    let mut rejects = rejects.map_err(Denial::blaming(Denial::NotFound))?;
    let (mut list, mut given) = paging.after().map_or(Some((0, 0)), place).ok_or_else(wrong_cursor)?;
    let (mut fetched, mut bytes) = (Vec::new(), 0);
    rejects.skip(list);
    while fetched.len() < paging.wanted()
        && (bytes <= REQUEST_BYTES || fetched.len() < 2)
        && let Some(rows) = rejects.next().await?
    {
        for (index, row) in rows.into_iter().enumerate().skip(std::mem::take(&mut given)).take(paging.wanted()) {
            bytes += row.record.len();
            fetched.push((format!("{list}.{}", index + 1), row.into()));
        }
        list += 1;
    }
    Ok(paging.page(fetched))
}

/// Which list of rows a cursor is in, and how many of those have been given.
fn place(cursor: &str) -> Option<(usize, usize)> {
    let (list, given) = cursor.split_once('.')?;
    Some((list.parse().ok()?, given.parse().ok()?))
}
