//! Users' files in S3, for a laptop and for Lambda alike.

mod error;
mod upload;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use aws_config::timeout::TimeoutConfig;
use aws_config::{Region, SdkConfig};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::Builder;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::primitives::DateTime;
use bytes::Bytes;
pub use error::classify;
use tokio::sync::OnceCell;
use upload::Upload;
use weir_connectors::{Buckets, Chores, Draft, Listed};
use weir_core::error::root_cause;
use weir_core::plan::ObjectName;
use weir_core::{Error, Result};

const SERVICE: &str = "S3";

/// Time for a part of a large upload over a slow line.
const ATTEMPT_TIME: Duration = Duration::from_secs(300);

/// By default it finds its credentials as the AWS command line does, when it first needs them.
#[derive(Default)]
pub struct S3Buckets {
    config: OnceCell<SdkConfig>,
    /// Each in its bucket's region.
    clients: Mutex<HashMap<String, Client>>,
}

impl S3Buckets {
    pub fn new(config: &SdkConfig) -> Self {
        Self { config: config.clone().into(), clients: Mutex::default() }
    }

    /// S3 tells a bucket's region also to someone who may not list it.
    async fn client(&self, bucket: &str) -> Result<Client> {
        let clients = || self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients().get(bucket) {
            return Ok(client.clone());
        }
        let config = self.config.get_or_init(aws_config::load_from_env).await;
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIME).build();
        // Servers such as MinIO have no name for each bucket.
        let settings = Builder::from(config).timeout_config(timeouts).force_path_style(config.endpoint_url().is_some());
        let client_in = |region: Region| Client::from_conf(settings.clone().region(region).build());
        let home = client_in(config.region().cloned().unwrap_or(Region::from_static("us-east-1")));
        let region = match home.head_bucket().bucket(bucket).send().await {
            Ok(found) => found.bucket_region,
            Err(error) if status(&error) == Some(404) => {
                return Err(Error::fail(format!("there is no bucket `{bucket}`")));
            }
            Err(error) => match error.raw_response().filter(|response| !response.status().is_server_error()) {
                Some(response) => response.headers().get("x-amz-bucket-region").map(Into::into),
                None => return Err(classify(SERVICE, &error)),
            },
        };
        let client = region.filter(|region| !region.is_empty()).map_or(home, |region| client_in(Region::new(region)));
        Ok(clients().entry(bucket.into()).or_insert(client).clone())
    }
}

fn status<E: ProvideErrorMetadata>(error: &SdkError<E>) -> Option<u16> {
    error.raw_response().map(|response| response.status().as_u16())
}

fn listed(key: String, size: Option<i64>, modified: Option<DateTime>, etag: Option<String>) -> Listed {
    // A listing may have milliseconds, which the object's own header lacks.
    let modified = modified.and_then(|time| jiff::Timestamp::from_second(time.secs()).ok()).unwrap_or_default();
    Listed { key, size: size.unwrap_or(0) as u64, modified, etag: etag.unwrap_or_default() }
}

#[async_trait]
impl Buckets for S3Buckets {
    async fn find(&self, ObjectName { bucket, key }: &ObjectName) -> Result<Option<Listed>> {
        match self.client(bucket).await?.head_object().bucket(bucket).key(key).send().await {
            Ok(found) => Ok(Some(listed(key.clone(), found.content_length, found.last_modified, found.e_tag))),
            Err(error) if status(&error) == Some(404) => Ok(None),
            // The answer to a HEAD has no body that could say why.
            Err(error) if status(&error) == Some(403) => {
                Err(Error::fail("S3: access is denied, or the credentials are wrong"))
            }
            Err(error) => Err(classify(SERVICE, &error)),
        }
    }

    async fn list(&self, prefix: &ObjectName, token: Option<String>) -> Result<(Vec<Listed>, Option<String>)> {
        let request = self.client(&prefix.bucket).await?.list_objects_v2().bucket(&prefix.bucket).prefix(&prefix.key);
        let page = request.set_continuation_token(token).send().await.map_err(|error| classify(SERVICE, &error))?;
        let objects = page.contents.into_iter().flatten();
        let objects = objects.filter_map(|it| Some(listed(it.key?, it.size, it.last_modified, it.e_tag)));
        Ok((objects.collect(), page.next_continuation_token))
    }

    async fn read(
        &self,
        ObjectName { bucket, key }: &ObjectName,
        etag: &str,
        range: Range<u64>,
    ) -> Result<Option<Bytes>> {
        let request = self.client(bucket).await?.get_object().bucket(bucket).key(key).if_match(etag);
        let body = match request.range(format!("bytes={}-{}", range.start, range.end - 1)).send().await {
            Ok(object) => object.body.collect().await.map_err(|error| Error::retry(root_cause(&error)).at(SERVICE))?,
            Err(error) if matches!(status(&error), Some(404 | 412 | 416)) => return Ok(None),
            Err(error) => return Err(classify(SERVICE, &error)),
        };
        let bytes = Some(body.into_bytes()).filter(|bytes| bytes.len() as u64 == range.end - range.start);
        bytes.map(Some).ok_or_else(|| Error::retry("the reply is not the range that was asked for").at(SERVICE))
    }

    async fn draft(&self, name: &ObjectName, chores: &Chores) -> Result<Box<dyn Draft>> {
        Ok(Box::new(Upload::new(self.client(&name.bucket).await?, name.clone(), chores.clone())))
    }
}
