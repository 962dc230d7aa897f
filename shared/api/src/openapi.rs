//! Adds to the routes' own descriptions what holds for all of them.

use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, ObjectBuilder, OpenApi, Ref, Required, ResponseBuilder, Type};
use utoipa::{PartialSchema, ToSchema};
use weir_core::limits::NAME_BYTES;

use crate::problem::{self, MistakeAt, Problem};

const PROBLEMS: [(&str, &str); 2] = [
    (
        "4XX",
        "400 malformed; 401 no token, or a wrong one; 403 beyond the token's role; 404 not there, or in another \
         space; 409 not now; 413 a body over 4 MB; 422 a mistake in what was sent",
    ),
    ("503", "weir cannot reach its state; try again"),
];

pub fn completed(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("weir", env!("CARGO_PKG_VERSION"));
    document.security = Some(vec![SecurityRequirement::new("bearer", [""; 0])]);
    let components = document.components.get_or_insert_default();
    components
        .schemas
        .extend([(Problem::name().into(), Problem::schema()), (MistakeAt::name().into(), MistakeAt::schema())]);
    components.add_security_schemes_from_iter([
        ("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer))),
        ("query", SecurityScheme::ApiKey(ApiKey::Query(ApiKeyValue::new("token")))),
        ("username", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new("username")))),
        ("password", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new("password")))),
    ]);
    for (path, item) in &mut document.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten() {
            complete(path, operation);
        }
    }
    document
}

fn complete(path: &str, operation: &mut Operation) {
    let group = path.trim_start_matches("/v1").split('/').nth(1).unwrap_or_default();
    operation.tags = Some(vec![group.into()]);
    for (status, description) in PROBLEMS {
        let content = Content::new(Some(Ref::from_schema_name(Problem::name())));
        let response = ResponseBuilder::new().description(description).content(problem::MEDIA_TYPE, content);
        operation.responses.responses.insert(status.into(), response.into());
    }
    let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).map(in_path);
    let space = path.starts_with("/v1").then(space);
    let own = operation.parameters.take().unwrap_or_default();
    operation.parameters = Some(in_path.chain(space).map(Into::into).chain(own).collect());
}

fn space() -> Parameter {
    let part = "[A-Za-z0-9][A-Za-z0-9_.-]*";
    let name = ObjectBuilder::new().schema_type(Type::String).max_length(Some(NAME_BYTES));
    let parameter = ParameterBuilder::new().name("space").parameter_in(ParameterIn::Query);
    let parameter = parameter.description(Some("By default the token's, or `default`"));
    parameter.schema(Some(name.pattern(Some(format!("^{part}(/{part})*$"))))).build()
}

fn in_path(name: &str) -> Parameter {
    let schema = if matches!(name, "id" | "version") { u64::schema() } else { String::schema() };
    let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path).required(Required::True);
    parameter.description((name == "pipeline").then_some("Its name or its number")).schema(Some(schema)).build()
}
