//! An object that appears whole: a multipart upload, or one request if it is no larger than a part and is a run's only file.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart};
use weir_connectors::{Chores, Draft};
use weir_core::Result;
use weir_core::limits::MB;
use weir_core::plan::ObjectName;

use crate::{SERVICE, classify};

/// A run that has failed or is stopped waits no longer for S3.
const ABORT_TIME: Duration = Duration::from_secs(10);

pub struct Upload {
    client: Client,
    name: ObjectName,
    chores: Chores,
    /// While the multipart upload is open.
    id: Option<String>,
    parts: Vec<CompletedPart>,
    unsent: Vec<u8>,
}

impl Upload {
    pub fn new(client: Client, name: ObjectName, chores: Chores) -> Self {
        Self { client, name, chores, id: None, parts: Vec::new(), unsent: Vec::new() }
    }

    /// S3 takes 10,000 parts, each but the last of at least 5 MB. Growing so, they hold 800 GB.
    fn part_bytes(&self) -> usize {
        8 * MB * (1 + self.parts.len() / 500)
    }

    async fn send_part(&mut self) -> Result<()> {
        let (ObjectName { bucket, key }, crc) = (&self.name, ChecksumAlgorithm::Crc32);
        if self.id.is_none() {
            let request = self.client.create_multipart_upload().bucket(bucket).key(key).checksum_algorithm(crc.clone());
            self.id = request.send().await.map_err(|error| classify(SERVICE, &error))?.upload_id;
        }
        let (number, body) = (self.parts.len() as i32 + 1, std::mem::take(&mut self.unsent));
        let request = self.client.upload_part().bucket(bucket).key(key).set_upload_id(self.id.clone());
        let sent = request.part_number(number).checksum_algorithm(crc).body(body.into()).send().await;
        let sent = sent.map_err(|error| classify(SERVICE, &error))?;
        let part = CompletedPart::builder().part_number(number).set_e_tag(sent.e_tag);
        self.parts.push(part.set_checksum_crc32(sent.checksum_crc32).build());
        Ok(())
    }
}

#[async_trait]
impl Draft for Upload {
    async fn write(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.unsent.extend(bytes);
        if self.unsent.len() >= self.part_bytes() { self.send_part().await } else { Ok(()) }
    }

    async fn seal(&mut self, is_alone: bool) -> Result<()> {
        let owes_part = if self.id.is_some() { !self.unsent.is_empty() } else { !is_alone };
        if owes_part { self.send_part().await } else { Ok(()) }
    }

    async fn publish(mut self: Box<Self>) -> Result<()> {
        let ObjectName { bucket, key } = self.name.clone();
        let Some(id) = self.id.clone() else {
            let request =
                self.client.put_object().bucket(bucket).key(key).body(std::mem::take(&mut self.unsent).into());
            return request.send().await.map(drop).map_err(|error| classify(SERVICE, &error));
        };
        let parts = CompletedMultipartUpload::builder().set_parts(Some(std::mem::take(&mut self.parts))).build();
        let request = self.client.complete_multipart_upload().bucket(bucket).key(key).upload_id(id);
        request.multipart_upload(parts).send().await.map_err(|error| classify(SERVICE, &error))?;
        self.id = None;
        Ok(())
    }
}

impl Drop for Upload {
    /// Parts that are left are unseen, but are billed.
    fn drop(&mut self) {
        let (Some(id), name) = (self.id.take(), self.name.clone()) else { return };
        let request = self.client.abort_multipart_upload().bucket(&name.bucket).key(&name.key).upload_id(id);
        self.chores.start(async move {
            match tokio::time::timeout(ABORT_TIME, request.send()).await {
                Ok(Ok(_)) => {}
                Ok(Err(error)) => tracing::warn!("cannot abort the upload of {name}: {}", classify(SERVICE, &error)),
                Err(_) => tracing::warn!("cannot abort the upload of {name}: {SERVICE} does not answer"),
            }
        });
    }
}
