//! Paging as a state machine: a reply in, the next request out. It does no I/O, and can be saved.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;
use weir_core::json::{self, Tree};
use weir_core::limits::REMEMBERED_PAGES;
use weir_core::plan::{Body, CursorParam, Http, Paginate, ReplyPath};
use weir_core::value::{Type, Value, Zone, cast};
use weir_core::wording::excerpt;
use weir_core::{Error, Result};

use super::client::Request;
use super::reply::Envelope;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Paginator {
    pages: u64,
    /// The cursor of the next page, as JSON, or its link. `None` before the first page and after the last.
    next: Option<String>,
    /// Digests of the latest cursors or links.
    seen: VecDeque<u64>,
}

impl Paginator {
    pub fn pages(&self) -> u64 {
        self.pages
    }

    pub fn is_done(&self) -> bool {
        self.pages > 0 && self.next.is_none()
    }

    pub fn with_next(self, change: impl FnOnce(&str) -> String) -> Self {
        Self { next: self.next.as_deref().map(change), ..self }
    }

    pub fn request(&self, http: &Http) -> Result<Request> {
        let mut request = Request { method: http.method, url: http.url.clone(), body: http.body.clone() };
        let Some((next, paginate)) = self.next.as_ref().zip(http.paginate.as_ref()) else { return Ok(request) };
        match paginate {
            Paginate::NextUrl(_) => request.url = Url::parse(next).map_err(Error::fail)?,
            Paginate::Cursor { param: CursorParam::Query(name), .. } => {
                set_query(&mut request.url, name, &json::unquoted(next))
            }
            Paginate::Cursor { param: CursorParam::Body(path), .. } => {
                let mut body = if let Some(Body::Json(body)) = request.body { body } else { Tree::Object(Vec::new()) };
                if !body.set(&path.0, Tree::Leaf(next.clone())) {
                    return Err(Error::fail(format!(
                        "the cursor cannot be put at `{path}`: `body` has something else there"
                    )));
                }
                request.body = Some(Body::Json(body));
            }
        }
        Ok(request)
    }

    /// Moves past a reply that held so many records. After an error it has not moved.
    pub fn advance(&mut self, http: &Http, reply: &Envelope<'_>, records: usize) -> Result<()> {
        let (what, next) = match &http.paginate {
            None => ("page", None),
            Some(Paginate::Cursor { next, more, .. }) => ("cursor", next_cursor(reply, next, more.as_ref())?),
            Some(Paginate::NextUrl(path)) => ("link", next_link(reply, path, http)?),
        };
        // Some services end a listing with an empty page that points to itself.
        let next = next.filter(|next| records > 0 || self.next.as_ref() != Some(next));
        if let Some(next) = &next {
            let digest = u64::from_le_bytes(Sha256::digest(next).as_chunks().0[0]);
            if self.seen.contains(&digest) {
                return Err(Error::fail(format!(
                    "the reply gives a {what} that an earlier page gave, so the pages would never end; check `paginate`"
                )));
            }
            self.seen.drain(..(self.seen.len() + 1).saturating_sub(REMEMBERED_PAGES));
            self.seen.push_back(digest);
        }
        (self.pages, self.next) = (self.pages + 1, next);
        Ok(())
    }
}

/// Replaces one parameter, and leaves the others as they were written.
fn set_query(url: &mut Url, name: &str, value: &str) {
    let is_other = |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key != name);
    let others = url.query().unwrap_or_default().split('&').filter(is_other).collect::<Vec<_>>().join("&");
    url.set_query(Some(&others));
    url.query_pairs_mut().append_pair(name, value);
}

fn next_cursor(reply: &Envelope<'_>, next: &ReplyPath, more: Option<&ReplyPath>) -> Result<Option<String>> {
    if let Some(more) = more.and_then(|path| reply.get(path)) {
        let mut scratch = String::new();
        let more = cast(Value::Json(&more), Type::Bool, &Zone::UTC, &mut scratch);
        if let Value::Bool(false) = more.map_err(|fault| Error::fail(fault).at("the cursor's `more`"))? {
            return Ok(None);
        }
    }
    Ok(reply.get(next).filter(|cursor| cursor != "\"\""))
}

fn next_link(reply: &Envelope<'_>, path: &ReplyPath, http: &Http) -> Result<Option<String>> {
    let Some(link) = reply.get(path).filter(|link| link != "\"\"") else { return Ok(None) };
    if !link.starts_with('"') {
        return Err(Error::fail(format!(
            "`next_url` must lead to text, but the reply has {} there",
            excerpt(&link, 20)
        )));
    }
    let url = reply.reply.url.join(&json::unquoted(&link));
    let url = url.map_err(|error| Error::fail(format!("the next link is not a URL: {error}")))?;
    let origin = url.origin();
    if origin != http.url.origin() && !http.allow_origins.contains(&origin) {
        return Err(Error::fail(format!(
            "the next link leads to another origin, {}; if you trust it, list it under `allow_origins`",
            origin.ascii_serialization()
        )));
    }
    Ok(Some(url.into()))
}
