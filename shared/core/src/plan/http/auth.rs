//! `auth`. Whatever is read here is made known to the redactor.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::reply::{self, ReplyPath};
use super::request::{self, Body, Request};
use super::{Http, Retry};
use crate::json;
use crate::plan::filled::Filled;
use crate::plan::late::{JsonTemplate, Reach};
use crate::plan::reader::Reader;
use crate::plan::yaml::Node;
use crate::redact::Secret;

#[derive(Clone)]
pub enum Auth {
    Header(String, Secret),
    Query(String, Secret),
    Token(Box<Grant>),
}

/// How a token is had.
#[derive(Clone)]
pub enum Grant {
    OAuth2(OAuth2),
    Login(Login),
}

#[derive(Clone)]
pub struct OAuth2 {
    /// A POST to `token_url`, still without a body.
    pub http: Http,
    pub client_id: Secret,
    pub client_secret: Option<Secret>,
    pub scope: Option<String>,
    /// Without it, the grant is `client_credentials`.
    pub refresh_token: Option<Secret>,
}

#[derive(Clone)]
pub struct Login {
    pub http: Http,
    pub token: ReplyPath,
    pub expires_in: Option<ReplyPath>,
}

impl Auth {
    pub fn basic(username: &str, password: &str) -> Self {
        Self::Header("authorization".into(), Secret::new(format!("Basic {}", basic(username, password))))
    }
}

fn basic(username: &str, password: &str) -> String {
    STANDARD.encode(format!("{username}:{password}"))
}

const KINDS: [&str; 5] = ["bearer", "basic", "api_key", "oauth2", "login"];

/// The parts of a login that are the same for everyone, and whose words would garble messages if they were starred.
const PUBLIC: [&str; 5] = ["grant_type", "scope", "response_type", "content-type", "accept"];

pub fn has_token(auth: &Node) -> bool {
    auth.get("oauth2").or(auth.get("login")).is_some()
}

/// A token is asked for with the `timeout` and `retry` of the request that needs it.
pub fn read(reader: &mut Reader<'_>, node: &Node, timeout: Duration, retry: Retry) -> Option<Auth> {
    let settings = reader.settings(node, &KINDS)?;
    match reader.one_of(&settings, &KINDS)? {
        ("bearer", node) => {
            let token = read_secret(reader, node)?;
            Some(Auth::Header("authorization".into(), Secret::new(format!("Bearer {}", token.expose()))))
        }
        ("basic", node) => read_basic(reader, node),
        ("api_key", node) => read_api_key(reader, node),
        ("oauth2", node) => read_oauth2(reader, node, timeout, retry).map(|it| Auth::Token(Grant::OAuth2(it).into())),
        (_, node) => read_login(reader, node, timeout, retry).map(|it| Auth::Token(Grant::Login(it).into())),
    }
}

/// `None` for NULL too.
fn read_secret(reader: &mut Reader<'_>, node: &Node) -> Option<Secret> {
    reader.made(node, Filled::header_values)?.pop().inspect(|text| reader.redactor.add("auth", text)).map(Secret::new)
}

fn read_required(reader: &mut Reader<'_>, node: &Node) -> Option<Secret> {
    reader.text(node).inspect(|text| reader.redactor.add("auth", text)).map(Secret::new)
}

fn read_basic(reader: &mut Reader<'_>, node: &Node) -> Option<Auth> {
    let settings = reader.settings(node, &["username", "password"])?;
    let password = settings.get("password").and_then(|node| read_required(reader, node)).unwrap_or(Secret::new(""));
    let node = reader.required(&settings, "username")?;
    let username = read_required(reader, node)?;
    if username.expose().contains(':') {
        return reader.wrong(node, "a `username` cannot hold a colon, which is what ends it");
    }
    reader.redactor.add("auth", &basic(username.expose(), password.expose()));
    Some(Auth::basic(username.expose(), password.expose()))
}

fn read_api_key(reader: &mut Reader<'_>, node: &Node) -> Option<Auth> {
    let settings = reader.settings(node, &["header", "query", "value"])?;
    let value = reader.required(&settings, "value").and_then(|node| read_secret(reader, node));
    Some(match reader.one_of(&settings, &["header", "query"])? {
        ("header", node) => Auth::Header(reader.parsed(node, request::header_name)?, value?),
        (_, node) => Auth::Query(reader.text(node)?, value?),
    })
}

fn read_oauth2(reader: &mut Reader<'_>, node: &Node, timeout: Duration, retry: Retry) -> Option<OAuth2> {
    let settings = reader.settings(node, &["token_url", "client_id", "client_secret", "scope", "refresh_token"])?;
    let url = reader.required(&settings, "token_url").and_then(|it| request::read_url(reader, it, &Reach::default()));
    let client_id = reader.required(&settings, "client_id").and_then(|node| read_required(reader, node));
    let [client_secret, refresh_token] =
        ["client_secret", "refresh_token"].map(|key| settings.get(key).and_then(|node| read_required(reader, node)));
    if settings.get("refresh_token").is_none() {
        reader.required(&settings, "client_secret");
    }
    let scopes = reader.each(settings.get("scope").map_or(&[][..], Node::items), Reader::text);
    let scope = scopes.map(|scopes| scopes.join(" ")).filter(|scope| !scope.is_empty());
    let request = Request { method: "POST", url: url?, query: Vec::new(), headers: Vec::new(), body: None };
    let http = Http { request, auth: None, timeout, retry, rate_limit: None, rules: Vec::new() };
    Some(OAuth2 { http, client_id: client_id?, client_secret, scope, refresh_token })
}

fn read_login(reader: &mut Reader<'_>, node: &Node, timeout: Duration, retry: Retry) -> Option<Login> {
    let keys =
        ["url", "method", "query", "headers", "body", "form", "auth", "retry_when", "fail_when", "token", "expires_in"];
    let settings = reader.settings(node, &keys)?;
    let token = reader.required(&settings, "token").and_then(|node| reply::read_path(reader, node));
    let expires_in = settings.get("expires_in").and_then(|node| reply::read_path(reader, node));
    if let Some(node) = settings.get("auth").filter(|auth| has_token(auth)) {
        return reader.wrong(node, "the `auth` of a login is `bearer`, `basic` or `api_key`");
    }
    let method = if settings.get("body").or(settings.get("form")).is_some() { "POST" } else { "GET" };
    let http = Http { timeout, retry, ..super::read(reader, &settings, &Reach::default(), method)? };
    let values = written_values(reader, &http.request).into_iter();
    for (_, value) in values.filter(|(name, _)| !PUBLIC.contains(&&*name.to_lowercase())) {
        reader.redactor.add("login", &value);
    }
    Some(Login { http, token: token?, expires_in })
}

/// Each text that a request sends, with its name.
fn written_values(reader: &Reader<'_>, request: &Request) -> Vec<(String, String)> {
    fn strings(name: &str, template: &JsonTemplate) -> Vec<(String, String)> {
        match template {
            JsonTemplate::Known(text) if text.starts_with('"') => vec![(name.into(), json::unquoted(text).into())],
            JsonTemplate::Array(items) => items.iter().flat_map(|item| strings(name, item)).collect(),
            JsonTemplate::Object(members) => members.iter().flat_map(|(name, value)| strings(name, value)).collect(),
            _ => Vec::new(),
        }
    }
    let (form, mut values) = match &request.body {
        Some(Body::Form(pairs)) => (&pairs[..], Vec::new()),
        Some(Body::Json(template)) => (&[][..], strings("", template)),
        None => (&[][..], Vec::new()),
    };
    for (name, setting) in request.query.iter().chain(&request.headers).chain(form) {
        let known = setting.known(&reader.context.zone).and_then(|filled| filled.text().ok());
        values.extend(known.map(|text| (name.clone(), text)));
    }
    values.extend(request.outline().iter().flat_map(|url| url.query_pairs().into_owned()));
    values
}
