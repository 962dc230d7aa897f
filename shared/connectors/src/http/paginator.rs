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
    /// Why the last page may not have been the last.
    #[serde(skip)]
    pub doubt: Option<String>,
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
        let mut request = Request { method: http.method, url: http.url.clone(), body: http.body.clone(), key: None };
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
        let (what, path, more, next) = match &http.paginate {
            None => ("page", None, Some(false), None),
            Some(Paginate::NextUrl(path)) => ("link", Some(path), None, next_link(reply, path, http)?),
            Some(Paginate::Cursor { next, more, .. }) => {
                let more = more.as_ref().map_or(Ok(None), |path| has_more(reply, path))?;
                ("cursor", Some(next), more, pointer(reply, next).filter(|_| more != Some(false)))
            }
        };
        self.doubt = path.filter(|_| next.is_none()).and_then(|path| match more {
            Some(true) => Some(format!("the last reply says that there is more, but has no {what} at `{path}`")),
            None if self.pages == 0 && records > 0 && reply.get(path).is_none() => {
                Some(format!("the reply has no `{path}`, so only one page was read"))
            }
            _ => None,
        });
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

/// The cursor or link at `path`, unless the reply says in one of the usual ways that there is none.
fn pointer(reply: &Envelope<'_>, path: &ReplyPath) -> Option<String> {
    reply.get(path).filter(|json| !matches!(json.as_str(), "null" | "false" | "\"\""))
}

fn has_more(reply: &Envelope<'_>, path: &ReplyPath) -> Result<Option<bool>> {
    let Some(more) = reply.get(path) else { return Ok(None) };
    match cast(Value::Json(&more), Type::Bool, &Zone::UTC, &mut String::new()) {
        Ok(Value::Bool(more)) => Ok(Some(more)),
        Ok(_) => Ok(None),
        Err(fault) => Err(Error::fail(fault).at("the cursor's `more`")),
    }
}

fn next_link(reply: &Envelope<'_>, path: &ReplyPath, http: &Http) -> Result<Option<String>> {
    let Some(link) = pointer(reply, path) else { return Ok(None) };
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
