//! Finds the files that a path names.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};
use weir_core::limits::FILES;
use weir_core::plan::{FileSource, LocalPath, Location, ObjectName, Retry};
use weir_core::wording::grouped;
use weir_core::{Error, Result};

use crate::file::{Buckets, Listed};
use crate::source::save;
use crate::{Access, Backoff, reach};

/// As in a shell.
const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// A file as it was when the run began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Its path, as the user would write it.
    pub name: String,
    pub size: u64,
    pub modified: jiff::Timestamp,
    /// Differs once it has been written again.
    pub version: String,
}

/// In the order of their names. Only a glob can match none.
pub async fn list(settings: &FileSource, access: &Access) -> Result<Vec<Entry>> {
    let FileSource { label, glob, territory, .. } = settings;
    let location = territory.locate(label).map_err(Error::fail)?;
    let pattern = match glob {
        Some(glob) if !glob.may_be_a_name => &glob.pattern,
        _ => match (find(label, &location, access).await, glob) {
            (Ok(entry), _) => return Ok(vec![entry]),
            (Err(_), Some(glob)) => &glob.pattern,
            (Err(error), None) => return Err(error),
        },
    };
    let mut entries = match &location {
        Location::Local(_) => in_folder(settings, pattern)?,
        Location::S3(name) => in_bucket(&*access.storage.buckets()?, &name.bucket, pattern).await?,
    };
    if entries.len() > FILES {
        return Err(Error::fail(format!("more than {} files match", grouped(FILES as u64))));
    }
    entries.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(entries)
}

/// Tries `call` again as a database's work would be.
pub async fn persistently<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    let mut backoff = Backoff::new(Retry::default());
    loop {
        match call().await {
            Err(error) => backoff.after(error).await?,
            done => return done,
        }
    }
}

async fn find(label: &str, location: &Location, access: &Access) -> Result<Entry> {
    match location {
        // A pipe could be read neither twice, for its types, nor again after a crash.
        Location::Local(local) => local_entry(label, local)
            .map_err(|error| Error::fail(format!("cannot read {}: {error}", local.path.display())))?
            .ok_or_else(|| Error::fail("this is not a plain file")),
        Location::S3(name) => {
            let buckets = access.storage.buckets()?;
            let found = persistently(|| buckets.find(name)).await?;
            found.map(|it| s3_entry(&name.bucket, it)).ok_or_else(|| Error::fail("there is no such object"))
        }
    }
}

pub fn local_version(about: &Metadata) -> String {
    save(&(about.len(), about.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok())))
}

fn local_entry(name: &str, local: &LocalPath) -> io::Result<Option<Entry>> {
    let about = fs::metadata(reach(local)?)?;
    let modified = about.modified()?.try_into().map_err(io::Error::other)?;
    Ok(about.is_file().then(|| Entry {
        name: name.into(),
        size: about.len(),
        modified,
        version: local_version(&about),
    }))
}

fn s3_entry(bucket: &str, Listed { key, size, modified, etag }: Listed) -> Entry {
    Entry { name: ObjectName { bucket: bucket.into(), key }.to_string(), size, modified, version: etag }
}

fn in_folder(FileSource { territory, .. }: &FileSource, pattern: &Pattern) -> Result<Vec<Entry>> {
    let (folder, mut entries) = (territory.folder.path.clone().unwrap_or_default(), Vec::new());
    let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern.as_str());
    // No message may tell a stored pipeline of what a symbolic link leads to.
    let unreadable = |name: &Path, error: &dyn std::fmt::Display| match territory.folder.is_confined {
        true => Error::fail(format!("cannot read all that matches: {error}")),
        false => Error::fail(format!("cannot read {}: {error}", name.display())),
    };
    let walk = MatchOptions { require_literal_leading_dot: false, ..MATCHING };
    let visible =
        Pattern::new(&whole.components().collect::<std::path::PathBuf>().to_string_lossy()).map_err(Error::fail)?;
    for path in glob::glob_with(&whole.to_string_lossy(), walk).map_err(Error::fail)? {
        let path = path.map_err(|error| unreadable(error.path(), error.error()))?;
        let path: std::path::PathBuf = path.components().collect();
        let name =
            path.strip_prefix(&folder).ok().filter(|_| Path::new(pattern.as_str()).is_relative()).unwrap_or(&path);
        let text = name.to_str().ok_or_else(|| unreadable(name, &"its name is not UTF-8"))?;
        if visible.matches_path_with(&path, MATCHING) && !is_lock(text) {
            let local = territory.folder.locate(text).map_err(Error::fail)?;
            entries.extend(local_entry(text, &local).map_err(|error| unreadable(name, &error))?);
        }
        if entries.len() > FILES {
            break;
        }
    }
    Ok(entries)
}

async fn in_bucket(buckets: &dyn Buckets, bucket: &str, pattern: &Pattern) -> Result<Vec<Entry>> {
    let keys = &pattern.as_str()[format!("s3://{bucket}/").len()..];
    let prefix =
        ObjectName { bucket: bucket.into(), key: keys.split(['*', '?', '[']).next().unwrap_or_default().into() };
    let (mut entries, mut token) = (Vec::new(), None);
    loop {
        let (page, next) = persistently(|| buckets.list(&prefix, token.clone())).await?;
        // Consoles make a folder as an empty object whose key ends in a slash.
        let page = page.into_iter().map(|listed| s3_entry(bucket, listed)).filter(|it| !it.name.ends_with('/'));
        entries.extend(page.filter(|entry| pattern.matches_with(&entry.name, MATCHING) && !is_lock(&entry.name)));
        if next.is_none() || entries.len() > FILES {
            return Ok(entries);
        }
        token = next;
    }
}

/// Excel keeps `~$NAME` beside a workbook that is open.
fn is_lock(name: &str) -> bool {
    name.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with("~$"))
}
