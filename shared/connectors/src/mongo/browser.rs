//! The URL's database is the only schema, its collections are the tables, and their documents' fields the columns.

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use mongodb::Database;
use mongodb::bson::{RawDocumentBuf, doc};
use weir_core::Result;
use weir_core::plan::Server;

use super::connect::connect;
use super::detached;
use super::error::classed;
use super::reading::collections;
use crate::Browser;

/// A collection declares no fields, so they are those of its first documents.
const SAMPLED_DOCUMENTS: i64 = 100;

pub struct MongoBrowser(Database);

impl MongoBrowser {
    pub async fn open(server: &Server) -> Result<Self> {
        connect(server).await.map(Self)
    }
}

#[async_trait]
impl Browser for MongoBrowser {
    async fn schemas(&mut self) -> Result<Vec<String>> {
        Ok(vec![self.0.name().into()])
    }

    async fn tables(&mut self, _: &str) -> Result<Vec<String>> {
        let database = self.0.clone();
        let all = detached(async move { collections(&database).await }).await?;
        let names = all.iter().filter_map(|collection| collection.get_str("name").ok());
        Ok(names.filter(|name| !name.starts_with("system.")).map(Into::into).collect())
    }

    async fn columns(&mut self, _: &str, table: &str) -> Result<Vec<String>> {
        let collection = self.0.collection::<RawDocumentBuf>(table);
        detached(async move {
            let mut documents = collection.find(doc! {}).limit(SAMPLED_DOCUMENTS).await.map_err(classed)?;
            let (mut names, mut seen) = (Vec::new(), BTreeSet::new());
            while let Some(document) = documents.try_next().await.map_err(classed)? {
                let fields = document.iter_elements().map_while(Result::ok).map(|field| field.key().to_string());
                names.extend(fields.filter(|name| seen.insert(name.clone())));
            }
            Ok(names)
        })
        .await
    }
}
