//! The settings of an `http` source or sink.

mod auth;
mod paginate;
mod reply;
mod request;
mod sink;
mod source;

use std::time::Duration;

pub use auth::{Auth, Grant, Login, OAuth2};
pub use paginate::{Paginate, Param};
pub use reply::{ReplyPath, Rule, Verdict, reply_column_type};
pub use request::{Body, Pair, Request, TOKEN};
pub(super) use sink::read as read_sink;
pub use sink::{HttpSink, RowErrors};
pub use source::HttpSource;
pub(super) use source::read as read_source;

use super::late::Reach;
use super::reader::{Reader, Settings, parse_duration};
use super::yaml::Node;

/// What a source, a sink and a login have in common: a request, and how to go about it.
#[derive(Clone)]
pub struct Http {
    pub request: Request,
    pub auth: Option<Auth>,
    pub timeout: Duration,
    pub retry: Retry,
    pub rate_limit: Option<RateLimit>,
    /// In the order in which they are tried.
    pub rules: Vec<Rule>,
}

#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// In all, with the first.
    pub attempts: usize,
    /// Before the second attempt. It doubles for each later one.
    pub delay: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 5, delay: Duration::from_secs(1) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    pub requests: u32,
    pub span: Duration,
}

impl RateLimit {
    /// Between two requests. It is a little more than their share, since they do not all take equally long to arrive.
    pub fn gap(self) -> Duration {
        (self.span + Duration::from_millis(20)) / self.requests
    }
}

const KEYS: [&str; 14] = [
    "url",
    "method",
    "query",
    "headers",
    "body",
    "form",
    "timeout",
    "auth",
    "retry",
    "rate_limit",
    "renew_when",
    "retry_when",
    "skip_when",
    "fail_when",
];

fn read(reader: &mut Reader<'_>, settings: &Settings<'_>, reach: &Reach, usual_method: &'static str) -> Option<Http> {
    let has_token = settings.get("auth").is_some_and(auth::has_token);
    if let Some(node) = settings.get("renew_when").filter(|_| !has_token) {
        reader.wrong::<()>(node, "only an `auth` of `oauth2` or `login` has a token to renew");
    }
    let timeout = settings.get("timeout").and_then(|node| reader.parsed(node, parse_span));
    let timeout = timeout.unwrap_or(Duration::from_secs(60));
    let retry = settings.get("retry").and_then(|node| read_retry(reader, node)).unwrap_or_default();
    let rate_limit = settings.get("rate_limit").and_then(|node| reader.parsed(node, parse_rate_limit));
    let rules = reply::read_rules(reader, settings);
    let request = request::read(reader, settings, reach, has_token, usual_method);
    let auth = settings.get("auth").and_then(|node| auth::read(reader, node, timeout, retry));
    Some(Http { request: request?, auth, timeout, retry, rate_limit, rules })
}

fn read_retry(reader: &mut Reader<'_>, node: &Node) -> Option<Retry> {
    let (settings, usual) = (reader.settings(node, &["attempts", "delay"])?, Retry::default());
    Some(Retry {
        attempts: settings.get("attempts").and_then(|node| reader.count(node, 1)).unwrap_or(usual.attempts),
        delay: settings.get("delay").and_then(|node| reader.duration(node)).unwrap_or(usual.delay),
    })
}

fn parse_span(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?).filter(|span| !span.is_zero()).ok_or_else(|| "this must be longer than 0s".into())
}

fn parse_rate_limit(text: &str) -> Result<RateLimit, String> {
    let parse = |(requests, span): (&str, &str)| {
        let span =
            parse_span(&if span.contains(char::is_numeric) { span.trim().into() } else { format!("1{}", span.trim()) })
                .ok()?;
        Some(RateLimit { requests: requests.trim().parse().ok().filter(|requests| *requests > 0)?, span })
    };
    text.split_once('/')
        .and_then(parse)
        .ok_or_else(|| format!("expected a rate such as 10/s, 600/m or 100/10s, found `{text}`"))
}
