//! `svr-api/http`.

use std::collections::BTreeMap;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use rquickjs::Object;
use rquickjs::convert::List;
use url::{Url, form_urlencoded};
use weir_connectors::Fetch;
use weir_core::plan::Ability;
use weir_core::{Error, Result};

use super::{Failure, Host};
use crate::call::Call;

pub const TIMEOUT: Duration = Duration::from_secs(60);

pub fn furnish<'js>(host: &Host<'js>) -> rquickjs::Result<()> {
    host.add("request", |call, _, (request,): (Object<'js>,)| {
        call.require(Ability::Http, "a request")?;
        let fetch = fetch(&request)?;
        let fetched = call.wait(call.shared().fetcher()?.fetch(fetch))?;
        let text = call.decode(&fetched.body, charset(&fetched.headers), "a reply");
        Ok(List((fetched.status, text, fetched.headers)))
    })
}

/// One without a scheme is `http://`.
pub fn address(text: &str) -> Result<Url> {
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', ':']));
    let url = Url::parse(&format!("{}{}", if has_scheme { "" } else { "http://" }, text.trim()));
    let url = url.map_err(|error| Error::fail(format!("the address is not a URL: {error}")))?;
    let is_web = matches!(url.scheme(), "http" | "https");
    is_web.then_some(url).ok_or_else(|| Error::fail("an address starts with http:// or https://"))
}

pub fn milliseconds(options: &Object<'_>) -> rquickjs::Result<Option<Duration>> {
    let millis = options.get::<_, Option<f64>>("timeout")?.filter(|millis| *millis > 0.0);
    Ok(millis.map(|millis| Duration::from_millis(millis.min(u32::MAX.into()) as u64)))
}

fn fetch(request: &Object<'_>) -> Result<Fetch, Failure> {
    let pairs = |key| {
        let pairs = request.get::<_, Option<Vec<List<(String, String)>>>>(key)?;
        rquickjs::Result::Ok(pairs.map(|pairs| pairs.into_iter().map(|List(pair)| pair).collect::<Vec<_>>()))
    };
    let mut url = address(&request.get::<_, String>("url")?)?;
    if let Some(query) = pairs("query")?.filter(|query| !query.is_empty()) {
        url.query_pairs_mut().extend_pairs(query);
    }
    let form = pairs("form")?.map(|form| form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish());
    let bodies = [
        ("application/x-www-form-urlencoded", form),
        ("application/json", request.get("json")?),
        ("text/plain; charset=utf-8", request.get("text")?),
    ];
    Ok(Fetch {
        method: request.get("method")?,
        url,
        headers: pairs("headers")?.unwrap_or_default(),
        body: bodies.into_iter().find_map(|(content_type, text)| Some((content_type, text?))),
        timeout: milliseconds(request)?.unwrap_or(TIMEOUT),
    })
}

fn charset(headers: &BTreeMap<String, String>) -> &'static Encoding {
    let content_type = headers.get("content-type").map(|it| it.to_lowercase()).unwrap_or_default();
    let label = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes())).unwrap_or(UTF_8)
}

impl Call {
    /// A stray byte on a page is no reason to stop a crawl, but it is not passed over in silence.
    pub(super) fn decode(&self, bytes: &[u8], encoding: &'static Encoding, what: &str) -> String {
        let (text, encoding, has_errors) = encoding.decode(bytes);
        if has_errors {
            self.warn(format_args!("{what} had bytes that are not {}, and those became \u{fffd}", encoding.name()));
        }
        text.into()
    }
}
