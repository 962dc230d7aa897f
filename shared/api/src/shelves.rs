//! Variables, secrets and connections. No route gives a secret, or a connection's password.

use axum::Json;
use axum::body::Bytes;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_core::json;
use weir_core::limits::VALUE_BYTES;
use weir_core::plan::Connection;
use weir_core::space::parse_name;
use weir_engine::{Denial, Shelf, Vault};

use crate::access::{Admin, Reader, Scope};
use crate::input::{self, Path};
use crate::page::{Page, Paging};
use crate::problem::Reply;
use crate::{Problem, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_vars))
        .routes(routes!(get_var, set_var, delete_var))
        .routes(routes!(list_secrets))
        .routes(routes!(set_secret, delete_secret))
        .routes(routes!(list_connections))
        .routes(routes!(set_connection, delete_connection))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Named {
    pub name: String,
    /// A variable's value, or a connection's URL with stars for its password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Setting {
    /// A text, or other JSON but null, which is stored as it is written. At most 64 KB.
    #[schema(value_type = Value, example = "text")]
    value: Box<RawValue>,
}

impl Named {
    pub(crate) fn new(name: String, value: Option<String>) -> Self {
        Self { name, value, warnings: Vec::new() }
    }
}

/// Nothing that is wrong is quoted, since it may well be the value.
fn setting(name: &str, body: &[u8]) -> Result<String, Problem> {
    parse_name(name).map_err(Problem::invalid)?;
    let setting = input::object(body).map_err(|problem| match problem.status {
        422 => Problem::invalid(r#"the body is {"value": …}, and has nothing else"#),
        _ => problem,
    });
    let Setting { value } = setting?;
    let value = json::text_or_null(value.get());
    let value = value.ok_or_else(|| Problem::invalid("the value cannot be null; delete the name instead"))?;
    let too_large = || Problem::invalid(format!("the value is larger than {} KB", VALUE_BYTES / 1024));
    if value.len() > VALUE_BYTES { Err(too_large()) } else { Ok(value) }
}

fn existing(name: &str) -> Result<&str, Problem> {
    parse_name(name).map(|_| name).map_err(Problem::not_found)
}

fn missing(noun: &str, name: &str, scope: &Scope) -> Problem {
    Problem::not_found(format!("there is no {noun} `{name}` in the space {}", scope.space))
}

fn variables(scope: &Scope) -> Shelf<'_> {
    Shelf::variables(&*scope.service().engine().store, &scope.space)
}

async fn put(scope: &Scope, vault: Vault, mut shown: Named, value: &str) -> Reply<Named> {
    let stored = scope.service().0.set_in_vault(&scope.space, vault, &shown.name, Some(value)).await;
    stored.map_err(Denial::blaming(Denial::Invalid))?;
    let variable = vault.variable(&shown.name);
    let is_overridden = scope.service().engine().host.env(&variable).is_some();
    shown.warnings.extend(is_overridden.then(|| format!("{variable} is set, and is used in its place")));
    Ok(Json(shown))
}

async fn delete(scope: &Scope, vault: Vault, name: String) -> Reply<Named> {
    match scope.service().0.set_in_vault(&scope.space, vault, existing(&name)?, None).await? {
        true => Ok(Json(Named::new(name, None))),
        false => Err(missing(vault.name().trim_end_matches('s'), &name, scope)),
    }
}

async fn names(scope: &Scope, vault: Vault, paging: &Paging) -> Reply<Page<Named>> {
    let names = scope.service().0.vault_names(&scope.space, vault).await?;
    Ok(paging.of_all(names.into_iter().map(|name| Named::new(name, None)).collect(), |it| &it.name))
}

/// Lists the space's variables
#[utoipa::path(get, path = "/vars", params(Paging), responses((status = 200, description = "A page", body = Page<Named>)))]
async fn list_vars(Reader(scope): Reader, paging: Paging) -> Reply<Page<Named>> {
    let all = variables(&scope).list().await?.into_iter().map(|(name, value)| Named::new(name, Some(value)));
    Ok(paging.of_all(all.collect(), |it| &it.name))
}

/// Gives a variable
#[utoipa::path(get, path = "/vars/{name}", responses((status = 200, description = "The variable", body = Named)))]
async fn get_var(Reader(scope): Reader, Path(name): Path<String>) -> Reply<Named> {
    let value = variables(&scope).get(existing(&name)?).await?.ok_or_else(|| missing("variable", &name, &scope))?;
    Ok(Json(Named::new(name, Some(value))))
}

/// Sets a variable
///
/// For admins.
#[utoipa::path(put, path = "/vars/{name}", request_body = Setting, responses((status = 200, description = "It is stored", body = Named)))]
async fn set_var(Admin(scope): Admin, Path(name): Path<String>, body: Bytes) -> Reply<Named> {
    let value = setting(&name, &body)?;
    variables(&scope).set(&name, &value).await.map_err(Denial::blaming(Denial::Invalid))?;
    Ok(Json(Named::new(name, Some(value))))
}

/// Deletes a variable
///
/// For admins.
#[utoipa::path(delete, path = "/vars/{name}", responses((status = 200, description = "It is deleted", body = Named)))]
async fn delete_var(Admin(scope): Admin, Path(name): Path<String>) -> Reply<Named> {
    match variables(&scope).delete(existing(&name)?).await? {
        true => Ok(Json(Named::new(name, None))),
        false => Err(missing("variable", &name, &scope)),
    }
}

/// Lists the names of the space's secrets
#[utoipa::path(get, path = "/secrets", params(Paging), responses((status = 200, description = "A page", body = Page<Named>)))]
async fn list_secrets(Reader(scope): Reader, paging: Paging) -> Reply<Page<Named>> {
    names(&scope, Vault::Secrets, &paging).await
}

/// Sets a secret
///
/// For admins.
#[utoipa::path(put, path = "/secrets/{name}", request_body = Setting, responses((status = 200, description = "It is stored", body = Named)))]
async fn set_secret(Admin(scope): Admin, Path(name): Path<String>, body: Bytes) -> Reply<Named> {
    let value = setting(&name, &body)?;
    put(&scope, Vault::Secrets, Named::new(name, None), &value).await
}

/// Deletes a secret
///
/// For admins.
#[utoipa::path(delete, path = "/secrets/{name}", responses((status = 200, description = "It is deleted", body = Named)))]
async fn delete_secret(Admin(scope): Admin, Path(name): Path<String>) -> Reply<Named> {
    delete(&scope, Vault::Secrets, name).await
}

/// Lists the space's connections, without their passwords
#[utoipa::path(get, path = "/connections", params(Paging), responses((status = 200, description = "A page", body = Page<Named>)))]
async fn list_connections(Reader(scope): Reader, paging: Paging) -> Reply<Page<Named>> {
    let (mut page, host) = (names(&scope, Vault::Connections, &paging).await?, &scope.service().engine().host);
    let urls =
        try_join_all(page.items.iter().map(|it| host.stored(&scope.space, Vault::Connections, &it.name))).await?;
    for (item, url) in page.items.iter_mut().zip(urls) {
        item.value = url.and_then(|url| Connection::shown(url.expose()).ok());
    }
    Ok(page)
}

/// Sets a connection to a database's URL
///
/// For admins.
#[utoipa::path(put, path = "/connections/{name}", request_body = Setting, responses((status = 200, description = "It is stored", body = Named)))]
async fn set_connection(Admin(scope): Admin, Path(name): Path<String>, body: Bytes) -> Reply<Named> {
    let url = setting(&name, &body)?;
    let shown = Connection::shown(&url).map_err(Problem::invalid)?;
    put(&scope, Vault::Connections, Named::new(name, Some(shown)), &url).await
}

/// Deletes a connection
///
/// For admins.
#[utoipa::path(delete, path = "/connections/{name}", responses((status = 200, description = "It is deleted", body = Named)))]
async fn delete_connection(Admin(scope): Admin, Path(name): Path<String>) -> Reply<Named> {
    delete(&scope, Vault::Connections, name).await
}
