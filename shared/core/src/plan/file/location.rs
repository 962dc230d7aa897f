//! Where a file is, and whether a pipeline may go there.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use crate::plan::{Definition, Folder, LocalPath};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Local(LocalPath),
    S3(ObjectName),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectName {
    pub bucket: String,
    pub key: String,
}

#[derive(Clone, Debug)]
pub struct Glob {
    pub pattern: glob::Pattern,
    /// Its only wildcards are brackets, as in `report[1].csv`. A file of just that name comes first.
    pub may_be_a_name: bool,
}

/// The places that a pipeline's paths may lead to.
#[derive(Clone, Debug)]
pub struct Territory {
    pub folder: Folder,
    /// `None` is any.
    buckets: Option<BTreeSet<String>>,
}

impl Territory {
    pub(super) fn of(definition: &Definition) -> Self {
        let buckets = definition.confinement.as_ref().map(|confinement| confinement.buckets.clone());
        Self { folder: definition.local_folder(), buckets }
    }

    pub fn locate(&self, path: &str) -> Result<Location, String> {
        let (bucket, key) = match path.split_once("://") {
            None => return self.folder.locate(path).map(Location::Local),
            Some(("s3", object)) => object.split_once('/').unwrap_or((object, "")),
            Some(("http" | "https", _)) => return Err("a URL is read by the `http` source, with its `format`".into()),
            Some(_) => return Err("a path is on this machine, or starts with s3://".into()),
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        match &self.buckets {
            _ if bucket.is_empty() || key.is_empty() || !bucket.chars().all(is_name) => {
                Err("expected s3://BUCKET/KEY, with no wildcard in the bucket's name".into())
            }
            // Some servers and proxies would resolve it, and so come to another bucket.
            _ if key.split('/').any(|part| part == "..") => Err("a key in S3 cannot have the segment `..`".into()),
            Some(buckets) if !buckets.contains(bucket) => Err(format!(
                "a stored pipeline may not use the bucket `{bucket}`; the stack's parameter `Buckets` lists those that \
                 it may, or WEIR_BUCKETS for `weir serve`"
            )),
            _ => Ok(Location::S3(ObjectName { bucket: bucket.into(), key: key.into() })),
        }
    }
}

impl Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}
