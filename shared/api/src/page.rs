//! Lists, a page at a time.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weir_core::limits::{PAGE_ITEMS, REQUEST_BYTES};

use crate::Problem;
use crate::input::Query;

const DEFAULT_ITEMS: usize = 100;

/// Twice a dataset's longest key, in hex, and some more.
const CURSOR_BYTES: usize = 20_000;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `after` of the next page, or null on the last.
    pub next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    /// The most items to give. A page also ends at 1,000 items or 4 MB.
    #[param(minimum = 1, default = 100)]
    limit: Option<i64>,
}

impl<S: Send + Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match Query::<Self>::from_request_parts(parts, state).await?.0 {
            Self { limit: Some(..=0), .. } => Err(Problem::malformed("`limit` is at least 1")),
            Self { after: Some(after), .. } if after.len() > CURSOR_BYTES => Err(wrong_cursor()),
            paging => Ok(paging),
        }
    }
}

pub fn wrong_cursor() -> Problem {
    Problem::malformed("`after` is not the `next` of a page of this list")
}

impl Paging {
    pub fn after(&self) -> Option<&str> {
        self.after.as_deref().filter(|after| !after.is_empty())
    }

    /// A cursor that goes to the store as part of a key, of which DynamoDB takes 1,024 bytes.
    pub fn after_name(&self) -> Result<Option<&str>, Problem> {
        if self.after().is_some_and(|after| after.len() > 512) { Err(wrong_cursor()) } else { Ok(self.after()) }
    }

    /// How many items to fetch: one more than is given, to tell whether there is another page.
    pub fn wanted(&self) -> usize {
        self.limit.map_or(DEFAULT_ITEMS, |limit| limit.min(PAGE_ITEMS as i64) as usize) + 1
    }

    /// `fetched` has each item after its cursor.
    pub fn page<T: Serialize>(&self, fetched: impl IntoIterator<Item = (String, T)>) -> Json<Page<T>> {
        let (mut items, mut bytes, mut last) = (Vec::new(), 0, None);
        for (cursor, item) in fetched {
            bytes += serde_json::to_vec(&item).map_or(0, |json| json.len());
            if items.len() + 1 == self.wanted() || (bytes > REQUEST_BYTES && !items.is_empty()) {
                return Json(Page { items, next: last });
            }
            items.push(item);
            last = Some(cursor);
        }
        Json(Page { items, next: None })
    }

    /// For a list that is fetched whole, in the order of its names.
    pub fn of_all<T: Serialize>(&self, all: Vec<T>, name: fn(&T) -> &str) -> Json<Page<T>> {
        let later = all.into_iter().filter(|item| Some(name(item)) > self.after());
        self.page(later.map(|item| (name(&item).to_owned(), item)))
    }
}
