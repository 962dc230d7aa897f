//! Where a lookup's rows come from.

use std::sync::Arc;

use tokio::sync::Mutex;
use weir_core::lookup::{self, Cache, Index, Lookup};
use weir_core::plan::{self, Format, Plan};
use weir_core::records::Selection;
use weir_core::rows::{Batch, Faults, Field};
use weir_core::value::{Type, Zone};
use weir_core::{Error, Result};

use crate::dataset::DatasetDictionary;
use crate::file::read::FileSource;
use crate::sql::TableDictionary;
use crate::{Access, Source};

/// Shared by all the transforms in a process.
pub struct Dictionary {
    /// Those of [`Lookup::selections`].
    pub fields: Vec<Field>,
    contents: Contents,
}

enum Contents {
    Whole(Arc<Index>),
    /// A file's types are only inferred, so which of its keys are the same depends on the types of ours.
    File {
        lookup: Lookup,
        /// They end with the columns of `match` once more, as text.
        pages: Vec<Batch>,
        zone: Zone,
        index: Mutex<Option<(Vec<Field>, Arc<Index>)>>,
    },
    Cached(Lookup, Box<Mutex<(Searchable, Cache)>>),
}

/// A dictionary that can be asked for some keys.
enum Searchable {
    Table(Box<TableDictionary>),
    Dataset(DatasetDictionary),
}

impl Dictionary {
    pub async fn open(lookup: &Lookup, dictionary: &lookup::Dictionary, plan: &Plan, access: &Access) -> Result<Self> {
        let context = &plan.context;
        let mut searchable = match dictionary {
            lookup::Dictionary::File(file) => return Self::of_file(lookup, file, plan, access).await,
            lookup::Dictionary::Table(connection, name) => {
                Searchable::Table(TableDictionary::open(lookup, connection, name, context).await?.into())
            }
            lookup::Dictionary::Dataset(name) => Searchable::Dataset(DatasetDictionary::new(
                access.storage.dataset(name).await?,
                name,
                lookup,
                &context.zone,
            )?),
        };
        let fields = match &searchable {
            Searchable::Table(table) => table.fields(),
            Searchable::Dataset(dataset) => dataset.fields.clone(),
        };
        let contents = match &mut searchable {
            Searchable::Table(table) if table.is_whole => Contents::Whole(table.all(lookup).await?.into()),
            Searchable::Dataset(it) if it.is_read_whole(lookup) => Contents::Whole(it.all(lookup).await?.into()),
            _ => Contents::Cached(lookup.clone(), Box::new((searchable, Cache::new(lookup.cache_size)).into())),
        };
        Ok(Self { fields, contents })
    }

    /// A row that cannot be read might be anyone's match, so it is an error.
    async fn of_file(lookup: &Lookup, file: &plan::FileSource, plan: &Plan, access: &Access) -> Result<Self> {
        let mut selections = lookup.selections();
        let as_text = |(name, _): &(String, _)| Selection { ty: Some(Type::Text), ..Selection::column(name) };
        selections.extend(lookup.matches.iter().map(as_text));
        let mut source = FileSource::open(file, Some(selections), plan, access, None).await?;
        // As a failed export leaves it. It would make every match NULL.
        if let Some(name) = source.empty_file().filter(|_| file.reading.format != Format::JsonLines) {
            return Err(Error::fail(format!("{name}: it is empty, without even a header")));
        }
        let (mut pages, mut fields) = (Vec::new(), Vec::new());
        while !source.is_done() {
            let page = source.read().await?;
            if let Some(fault) = page.faults.values().next() {
                return Err(Error::fail(fault));
            }
            if page.batch.fields.is_empty() {
                continue;
            }
            fields = page.batch.fields[..page.batch.fields.len() - lookup.matches.len()].to_vec();
            pages.push(page.batch);
        }
        let (lookup, zone) = (lookup.clone(), plan.context.zone.clone());
        match source.unseen().first() {
            Some(field) => Err(Error::fail(format!("{}: no record has `{}`", file.label, field.name))),
            None => Ok(Self { fields, contents: Contents::File { lookup, pages, zone, index: Mutex::default() } }),
        }
    }

    /// Has every match of `keys`.
    pub async fn matches(&self, keys: &Batch) -> Result<Arc<Index>> {
        let (lookup, large) = match &self.contents {
            Contents::Whole(index) => return Ok(index.clone()),
            Contents::File { lookup, pages, zone, index } => {
                let mut index = index.lock().await;
                index.take_if(|(fields, _)| *fields != keys.fields);
                let make = || (keys.fields.clone(), as_spelled(lookup, pages, &keys.fields, zone).into());
                return Ok(index.get_or_insert_with(make).1.clone());
            }
            Contents::Cached(lookup, large) => (lookup, large),
        };
        let (large, cache) = &mut *large.lock().await;
        let (mut index, unknown) = cache.recall(keys);
        match large {
            Searchable::Table(table) => {
                for rows in unknown.chunks(table.batch_size()) {
                    cache.learn(keys, rows, table.find(lookup, keys, rows).await?, &mut index);
                }
            }
            Searchable::Dataset(dataset) => {
                cache.learn(keys, &unknown, dataset.find(lookup, keys, &unknown).await?, &mut index)
            }
        }
        Ok(index.into())
    }
}

/// Where our key is text, theirs is too: the code `1.10` is not `1.1`.
fn as_spelled(lookup: &Lookup, pages: &[Batch], keys: &[Field], zone: &Zone) -> Index {
    let mut index = Index::default();
    for mut page in pages.iter().cloned() {
        page.fields.truncate(page.fields.len() - keys.len());
        let texts = page.columns.split_off(page.fields.len());
        for (part, text) in texts.into_iter().enumerate().filter(|(part, _)| keys[*part].ty == Type::Text) {
            page.columns[part] = text;
        }
        index.add(lookup, page, Faults::new(), zone);
    }
    index
}
