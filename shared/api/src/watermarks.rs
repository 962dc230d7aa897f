//! How far a pipeline that reads only what is new has come. It need not be a stored one.

use axum::Json;
use axum::body::Bytes;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_core::json;
use weir_engine::{Adjustment, Denial, Watermark};

use crate::access::{Admin, Reader, Scope};
use crate::input::{self, Path};
use crate::page::{Page, Paging, wrong_cursor};
use crate::problem::Reply;
use crate::{Problem, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_watermarks, set_watermark, reset_watermarks))
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Marking {
    /// Where the next run starts, less `lookback`.
    #[serde(deserialize_with = "as_text")]
    #[schema(value_type = Value)]
    pub value: Option<String>,
    /// Only for these values of `per`.
    #[serde(deserialize_with = "as_texts")]
    #[schema(value_type = Option<Vec<Value>>)]
    pub per: Option<Vec<String>>,
    /// In place of a value: the watermarks stay, though the source or a sink now points elsewhere.
    pub keep: bool,
}

fn as_text<'de, D: Deserializer<'de>>(given: D) -> Result<Option<String>, D::Error> {
    Ok(json::text_or_null(<&RawValue>::deserialize(given)?.get()))
}

fn as_texts<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Vec<String>>, D::Error> {
    let values = Option::<Vec<&RawValue>>::deserialize(given)?;
    Ok(values.map(|values| values.iter().map(|value| json::unquoted(value.get()).into()).collect()))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Adjusted {
    /// The pipeline's.
    pub name: String,
    pub had_watermark: bool,
}

/// Lists a pipeline's watermarks
#[utoipa::path(get, path = "/pipelines/{pipeline}/watermarks", params(Paging), responses((status = 200, description = "A page", body = Page<Watermark>)))]
async fn list_watermarks(
    Reader(scope): Reader,
    Path(pipeline): Path<String>,
    paging: Paging,
) -> Reply<Page<Watermark>> {
    let given = paging.after().map_or(Ok(0), str::parse).map_err(|_| wrong_cursor())?;
    let all = scope.service().engine().watermarks(&scope.space, &scope.name_of(pipeline).await?).await?;
    Ok(paging.page((1_usize..).zip(all).skip(given).map(|(count, watermark)| (count.to_string(), watermark))))
}

/// Sets a pipeline's watermark
///
/// For admins.
#[utoipa::path(put, path = "/pipelines/{pipeline}/watermarks", request_body = Marking, responses((status = 200, description = "It is set", body = Adjusted)))]
async fn set_watermark(Admin(scope): Admin, Path(pipeline): Path<String>, body: Bytes) -> Reply<Adjusted> {
    let adjustment = match input::object(&body)? {
        Marking { value: Some(value), per, keep: false } => Adjustment::Set { value, per },
        Marking { value: None, per: None, keep: true } => Adjustment::Keep,
        _ => return Err(Problem::invalid("give either `value`, with `per` if need be, or `keep`")),
    };
    adjust(&scope, pipeline, &adjustment).await
}

/// Makes the next run read everything
///
/// For admins.
#[utoipa::path(delete, path = "/pipelines/{pipeline}/watermarks", responses((status = 200, description = "They are gone", body = Adjusted)))]
async fn reset_watermarks(Admin(scope): Admin, Path(pipeline): Path<String>) -> Reply<Adjusted> {
    adjust(&scope, pipeline, &Adjustment::Reset).await
}

async fn adjust(scope: &Scope, pipeline: String, adjustment: &Adjustment) -> Reply<Adjusted> {
    let name = scope.name_of(pipeline).await?;
    let adjusted = scope.service().engine().adjust_watermarks(&scope.space, &name, adjustment).await;
    Ok(Json(Adjusted { had_watermark: adjusted.map_err(Denial::blaming(Denial::Invalid))?, name }))
}
