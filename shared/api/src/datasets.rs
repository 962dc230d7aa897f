//! Datasets. Only runs write them.

use axum::Json;
use utoipa_axum::routes;
use weir_core::limits::NAME_BYTES;
use weir_engine::{Dataset, Denial};

use crate::access::{Admin, Reader};
use crate::input::Path;
use crate::page::{Page, Paging, wrong_cursor};
use crate::problem::Reply;
use crate::records::Row;
use crate::{Named, Problem, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_datasets))
        .routes(routes!(get_dataset, delete_dataset))
        .routes(routes!(list_records))
}

fn possible(name: &str) -> Result<&str, Problem> {
    if name.len() <= NAME_BYTES { Ok(name) } else { Err(Problem::not_found("no dataset has so long a name")) }
}

/// Lists the space's datasets
#[utoipa::path(get, path = "/datasets", params(Paging), responses((status = 200, description = "A page", body = Page<Dataset>)))]
async fn list_datasets(Reader(scope): Reader, paging: Paging) -> Reply<Page<Dataset>> {
    Ok(paging.of_all(scope.service().engine().datasets(&scope.space).await?, |it| &it.name))
}

/// Describes a dataset
#[utoipa::path(get, path = "/datasets/{name}", responses((status = 200, description = "The dataset", body = Dataset)))]
async fn get_dataset(Reader(scope): Reader, Path(name): Path<String>) -> Reply<Dataset> {
    let dataset = scope.service().engine().dataset(&scope.space, possible(&name)?).await;
    Ok(Json(dataset.map_err(Denial::blaming(Denial::NotFound))?))
}

/// Lists a dataset's records, in the order of their keys
///
/// For admins.
#[utoipa::path(get, path = "/datasets/{name}/records", params(Paging), responses((status = 200, description = "A page", body = Page<Row>)))]
async fn list_records(Admin(scope): Admin, Path(name): Path<String>, paging: Paging) -> Reply<Page<Row>> {
    let after = paging.after().map(hex::decode).transpose().map_err(|_| wrong_cursor())?;
    let records =
        scope.service().engine().dataset_page(&scope.space, possible(&name)?, after.as_deref(), paging.wanted());
    let records = records.await.map_err(Denial::blaming(Denial::NotFound))?;
    Ok(paging.page(records.into_iter().map(|(key, record)| (hex::encode(key), Row::of(&record)))))
}

/// Deletes a dataset and all its records
///
/// For admins.
#[utoipa::path(delete, path = "/datasets/{name}", responses((status = 200, description = "It is deleted", body = Named)))]
async fn delete_dataset(Admin(scope): Admin, Path(name): Path<String>) -> Reply<Named> {
    let deleted = scope.service().engine().delete_dataset(&scope.space, possible(&name)?).await;
    deleted.map_err(Denial::blaming(Denial::NotFound))?;
    Ok(Json(Named::new(name, None)))
}
