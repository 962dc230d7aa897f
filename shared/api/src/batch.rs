//! The batch endpoint, for callers that were written for URule.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_core::Class;
use weir_core::plan::{JsonParams, Parameter, Urule};
use weir_core::redact::Secret;
use weir_core::value::Type;
use weir_engine::{Asked, BatchResult, Role, Stored, Token};

use crate::input::{self, Path};
use crate::problem::Reply;
use crate::{App, Caller, Problem, Routes, access};

const RESULT_CLASS: &str = "com.bstek.urule.console.batch.BatchResult";

const RESULT_FIELDS: [(&str, &str, &str); 10] = [
    ("batchId", "Batch id", "Long"),
    ("batchName", "Batch name", "String"),
    ("startTime", "Start time", "DateTime"),
    ("endTime", "End time", "DateTime"),
    ("ip", "Caller", "String"),
    ("readCount", "Rows read", "Integer"),
    ("filterCount", "Rows filtered", "Integer"),
    ("status", "Status", "String"),
    ("msg", "Message", "String"),
    ("run", "Run", "String"),
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(describe_batch, start_batch)).routes(routes!(get_batch_run))
}

#[derive(Serialize, ToSchema)]
struct Descriptor {
    input: Vec<Variable>,
    output: Output,
    url: String,
    /// False only if it is `public`.
    authentication: bool,
}

#[derive(Serialize, ToSchema)]
struct Output {
    fields: Vec<Variable>,
    clazz: &'static str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Variable {
    name: String,
    label: String,
    data_type: &'static str,
}

impl From<Parameter> for Variable {
    fn from(Parameter { name, label, ty, .. }: Parameter) -> Self {
        let data_type = match ty {
            Type::Int => "Long",
            Type::Float => "Double",
            Type::Numeric(_) => "BigDecimal",
            Type::Bool => "Boolean",
            Type::Date => "Date",
            Type::Timestamp => "DateTime",
            _ => "String",
        };
        Self { label: label.unwrap_or_else(|| name.clone()), name, data_type }
    }
}

/// The batch's pipeline, if the caller has its credentials.
async fn admit(app: &App, id: u64, headers: &HeaderMap, role: Role) -> Result<(Stored, Urule), Problem> {
    let missing = || Problem::not_found(format!("there is no batch {id}"));
    let stored = app.service().with_batch_id(id).await?.ok_or_else(missing)?;
    let urule = stored.urule.clone().ok_or_else(missing)?;
    match &urule.username {
        Some(username) => log_in(app, &stored, username, headers).await?,
        None if urule.public => {}
        None => match access::authenticate(app, access::bearer(headers)).await? {
            grant if grant.reaches(&stored.space) => access::check_role(&grant, role)?,
            _ => return Err(missing()),
        },
    }
    Ok((stored, urule))
}

async fn log_in(app: &App, stored: &Stored, username: &str, headers: &HeaderMap) -> Result<(), Problem> {
    let wrong = || Problem::new(StatusCode::UNAUTHORIZED, "the `username` and `password` headers are missing or wrong");
    let given = input::header(headers, "username").zip(input::header(headers, "password")).ok_or_else(wrong)?;
    let service = app.service();
    let password = async { service.engine().batch_password(&stored.space, &service.pipeline(stored).await?).await };
    let password = match password.await {
        Ok(password) => password.ok_or_else(wrong)?,
        Err(error) if error.class == Class::Retry => return Err(error.into()),
        Err(error) => {
            tracing::warn!("nobody can call the batch of `{}`: {error}", stored.name);
            return Err(wrong());
        }
    };
    let is_right = Token::matches(&given.0, &Secret::new(username)) & Token::matches(&given.1, &password);
    if is_right { Ok(()) } else { Err(wrong()) }
}

/// Describes a batch
#[utoipa::path(
    get, path = "/urule/batch/{id}", security(("bearer" = []), ("username" = [], "password" = []), ()),
    responses((status = 200, description = "Its parameters and its result", body = Descriptor)),
)]
async fn describe_batch(State(app): State<App>, Path(id): Path<u64>, headers: HeaderMap) -> Reply<Descriptor> {
    let (stored, urule) = admit(&app, id, &headers, Role::Read).await?;
    let pipeline = app.service().pipeline(&stored).await.map_err(|denial| Problem::from(denial).without_lines())?;
    let field =
        |(name, label, data_type): (&str, &str, _)| Variable { name: name.into(), label: label.into(), data_type };
    let scheme = input::header(&headers, "x-forwarded-proto").unwrap_or("http".into());
    let origin = input::header(&headers, "host").map(|host| format!("{scheme}://{host}")).unwrap_or_default();
    Ok(Json(Descriptor {
        input: pipeline.params().into_iter().map(Into::into).collect(),
        output: Output { fields: RESULT_FIELDS.map(field).into(), clazz: RESULT_CLASS },
        url: format!("{origin}/urule/batch/{id}"),
        authentication: !urule.public,
    }))
}

/// Starts a batch with these parameters
///
/// It answers at once, or with `sync: true` when the run has ended (on AWS, after 25 seconds at most).
#[utoipa::path(
    post, path = "/urule/batch/{id}", request_body = Option<Object>,
    security(("bearer" = []), ("username" = [], "password" = []), ()),
    responses((status = 200, description = "The run", body = BatchResult)),
)]
async fn start_batch(
    State(app): State<App>,
    Path(id): Path<u64>,
    caller: Option<Extension<Caller>>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply<BatchResult> {
    let ((stored, urule), service) = (admit(&app, id, &headers, Role::Run).await?, app.service());
    let asked = Asked {
        params: input::object::<JsonParams>(&body)?.into(),
        key: input::idempotency_key(&headers).map(|key| format!("batch {key}")),
        batch_caller: Some(caller.map(|caller| caller.0.0).unwrap_or_default()),
        ..Asked::default()
    };
    let run = service.start(&stored, asked).await.map_err(|denial| Problem::from(denial).without_lines())?.run;
    if urule.sync {
        service.wait(&stored.space, &run, None).await?;
    }
    let result = service.batch_result(&stored, &run).await?;
    // A caller that expects `started` must get it, however quick the run.
    Ok(Json(if urule.sync { result } else { BatchResult { status: "started", end_time: None, ..result } }))
}

/// Gives a run that was started through a batch
#[utoipa::path(
    get, path = "/urule/batch/{id}/runs/{run}", security(("bearer" = []), ("username" = [], "password" = []), ()),
    responses((status = 200, description = "The run", body = BatchResult)),
)]
async fn get_batch_run(
    State(app): State<App>,
    Path((id, run)): Path<(u64, String)>,
    headers: HeaderMap,
) -> Reply<BatchResult> {
    let (stored, _) = admit(&app, id, &headers, Role::Read).await?;
    Ok(Json(app.service().batch_result(&stored, &run).await?))
}
