use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::operation::get_object::GetObjectError;
use bytes::Bytes;
use weir_core::error::root_cause;
use weir_core::{Error, Result};
use weir_engine::Blobs;

use crate::error::classify;

const SERVICE: &str = "S3";

pub struct S3Blobs {
    client: Client,
    bucket: String,
}

impl S3Blobs {
    pub fn new(config: &SdkConfig, bucket: &str) -> Self {
        Self { client: Client::new(config), bucket: bucket.into() }
    }
}

#[async_trait]
impl Blobs for S3Blobs {
    async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        let put = self.client.put_object().bucket(&self.bucket).key(key).body(bytes.into()).send().await;
        put.map(drop).map_err(|error| classify(SERVICE, &error))
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        match self.client.get_object().bucket(&self.bucket).key(key).send().await {
            Ok(object) => {
                let body = object.body.collect().await.map_err(|error| Error::retry(root_cause(&error)).at(SERVICE))?;
                Ok(Some(body.into_bytes()))
            }
            Err(error) if error.as_service_error().is_some_and(GetObjectError::is_no_such_key) => Ok(None),
            Err(error) => Err(classify(SERVICE, &error)),
        }
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let deleted = self.client.delete_object().bucket(&self.bucket).key(key).send().await;
        deleted.map(drop).map_err(|error| classify(SERVICE, &error))
    }

    async fn delete_all(&self, folder: &str) -> Result<()> {
        let mut pages =
            self.client.list_objects_v2().bucket(&self.bucket).prefix(format!("{folder}/")).into_paginator().send();
        while let Some(page) = pages.try_next().await.map_err(|error| classify(SERVICE, &error))? {
            for key in page.contents().iter().filter_map(|object| object.key()) {
                self.delete(key).await?;
            }
        }
        Ok(())
    }
}
