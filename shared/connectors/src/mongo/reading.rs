//! One query, from its connection to its last document.

use futures_util::TryStreamExt;
use mongodb::bson::{Bson, Document, RawDocumentBuf, doc};
use mongodb::raw_batch_cursor::RawBatchCursor;
use mongodb::{Collection, Database};
use tokio::sync::mpsc;
use weir_core::plan::MongoSource;
use weir_core::wording::or_else;
use weir_core::{Error, Result};

use super::connect::connect;
use super::error::classed;
use super::mismatch::mismatches;
use super::pager::{Documents, Pager};
use super::query::{self, ID};

/// Enough that the way to the server costs little, and few enough that the first page comes soon.
const BATCH_DOCUMENTS: u32 = 5000;

/// What is learned before the first document.
#[derive(Default)]
pub struct Survey {
    /// In the order of their `_id`, if the documents are read in that.
    pub direction: Option<i32>,
    /// The least and the greatest `_id`. Types are ordered, so these differ in type if the collection mixes them.
    pub ends: Documents,
    pub total: Option<u64>,
    /// What to say if no document comes.
    pub mismatches: Vec<String>,
}

pub struct Reading {
    settings: MongoSource,
    database: Database,
}

pub enum Delivery {
    More(Documents),
    Last(Documents),
}

impl Reading {
    pub async fn connect(settings: MongoSource) -> Result<Self> {
        Ok(Self { database: connect(&settings.server).await?, settings })
    }

    fn collection(&self) -> Collection<RawDocumentBuf> {
        self.database.collection(&self.settings.collection)
    }

    /// Whether it is a plain collection. In a view or a time series, `_id` need not be there, or be unique.
    ///
    /// To a query, a collection that does not exist is empty, and a `replace` would then empty its table.
    pub async fn is_plain(&self) -> Result<bool> {
        let all = collections(&self.database).await?;
        let (wanted, names) = (&self.settings.collection, all.iter().map(|it| it.get_str("name").unwrap_or_default()));
        let Some(found) = names.clone().position(|name| name == wanted) else {
            let hint = if all.is_empty() { ", nor any other".into() } else { or_else(wanted, names) };
            let database = self.database.name();
            return Err(Error::fail(format!(
                "the database `{database}` has no such collection that the user may read{hint}"
            )));
        };
        Ok(all[found].get_str("type").is_ok_and(|kind| kind == "collection"))
    }

    pub async fn survey(&self) -> Result<Survey> {
        let mut survey = Survey { total: self.settings.limit, ..Survey::default() };
        if !self.is_plain().await? {
            return Ok(survey);
        }
        survey.direction = query::direction(&self.settings);
        let collection = self.collection();
        for direction in [1, -1] {
            let end = collection.find_one(doc! {}).sort(doc! {ID: direction}).projection(doc! {ID: 1});
            end.await.map_err(classed)?.iter().for_each(|document| survey.ends.push(document));
        }
        if self.settings.filter.is_empty() {
            let count = collection.estimated_document_count().await.map_err(classed)?;
            survey.total = Some(count.min(self.settings.limit.unwrap_or(count)));
        } else if let Some(sample) = collection.find_one(doc! {}).await.map_err(classed)? {
            survey.mismatches = mismatches(&self.settings.filter, &sample);
        }
        Ok(survey)
    }

    /// The documents that follow the first `read`, of which `last` was the last `_id`.
    pub async fn find(&self, direction: Option<i32>, last: Option<Bson>, read: u64) -> Result<RawBatchCursor> {
        let (mut filter, collection) = (query::filter(&self.settings)?, self.collection());
        if let Some((last, direction)) = last.zip(direction) {
            filter = query::after(filter, last, direction);
        }
        let sort = direction.map_or_else(|| query::sort(&self.settings), |direction| doc! {ID: direction});
        let mut find = collection.find(filter).sort(sort).allow_disk_use(true).batch_size(BATCH_DOCUMENTS);
        // This is never 0, which would mean no limit: a page that is not the last has a document after it.
        if let Some(limit) = self.settings.limit {
            find = find.limit((limit - read) as i64);
        }
        find.batch().await.map_err(classed)
    }
}

/// The `name` and the `type` of each. Whoever may read a collection may ask this much.
pub async fn collections(database: &Database) -> Result<Vec<Document>> {
    let command = doc! {"listCollections": 1, "nameOnly": true, "authorizedCollections": true};
    let mut listing = database.run_cursor_command(command);
    if let Some(preference) = database.selection_criteria() {
        listing = listing.selection_criteria(preference.clone());
    }
    listing.await.map_err(classed)?.try_collect().await.map_err(classed)
}

/// Ends with the last document, with an error, or once nobody listens.
pub fn deliver(cursor: RawBatchCursor, pager: Pager) -> mpsc::Receiver<Result<Delivery>> {
    let (sender, receiver) = mpsc::channel(2);
    tokio::spawn(async move {
        let rest = send_full(cursor, pager, &sender).await;
        let _ = sender.send(rest.map(Delivery::Last)).await;
    });
    receiver
}

async fn send_full(
    mut cursor: RawBatchCursor,
    mut pager: Pager,
    to: &mpsc::Sender<Result<Delivery>>,
) -> Result<Documents> {
    while !to.is_closed()
        && let Some(batch) = cursor.try_next().await.map_err(classed)?
    {
        for document in batch.doc_slices().map_err(classed)? {
            let document = document.ok().and_then(|it| it.as_document());
            if let Some(full) = pager.add(document.ok_or_else(|| Error::fail("the server's reply is damaged"))?)? {
                let _ = to.send(Ok(Delivery::More(full))).await;
            }
        }
    }
    Ok(pager.rest())
}
