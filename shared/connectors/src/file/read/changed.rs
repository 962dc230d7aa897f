//! Which files are new or different since the pipeline last succeeded.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use weir_core::limits::{FILES, MB};
use weir_core::plan::{Location, Territory};
use weir_core::{Error, Result, digest};

use super::listing::{Entry, local_version};
use crate::reach;

/// The files that successful runs have read, by the digests of their paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen(BTreeMap<String, Sighting>);

/// What one run changes in that. It is saved with each of its positions, so it leaves out what stays the same.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Amendments(BTreeMap<String, Option<Sighting>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sighting {
    /// While this is the same, so are the contents, and they need not be read.
    stamp: String,
    /// A digest. A file that is only touched, or copied in again, is not different.
    contents: String,
    modified: jiff::Timestamp,
}

impl Seen {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of `entries` that are new or different, and what there is to note of them all. A file that is gone is
    /// remembered for as long as there is room, since it may only be that its disk is not mounted.
    pub(super) fn sift(self, entries: Vec<Entry>, territory: &Territory) -> Result<(Vec<Entry>, Amendments)> {
        let (mut gone, mut changed, mut amendments, room) =
            (self.0, Vec::new(), BTreeMap::new(), FILES - entries.len());
        for entry in entries {
            let key = digest(&entry.name, 16);
            let before = gone.remove(&key);
            let now = look(&entry, &territory.locate(&entry.name).map_err(Error::fail)?, before.as_ref());
            let now = now.map_err(|error| Error::fail(format!("cannot read {}: {error}", entry.name)))?;
            changed.extend(before.as_ref().is_none_or(|before| before.contents != now.contents).then_some(entry));
            amendments.extend((before.as_ref() != Some(&now)).then_some((key, Some(now))));
        }
        let mut gone: Vec<_> = gone.into_iter().collect();
        gone.sort_by_key(|(_, sighting)| std::cmp::Reverse(sighting.modified));
        amendments.extend(gone.into_iter().skip(room).map(|(key, _)| (key, None)));
        Ok((changed, Amendments(amendments)))
    }

    pub(super) fn amended(mut self, amendments: &Amendments) -> Self {
        for (key, sighting) in amendments.0.clone() {
            match sighting {
                Some(sighting) => self.0.insert(key, sighting),
                None => self.0.remove(&key),
            };
        }
        self
    }
}

fn look(entry: &Entry, location: &Location, before: Option<&Sighting>) -> io::Result<Sighting> {
    let Location::Local(local) = location else {
        return Ok(Sighting { stamp: String::new(), contents: entry.version.clone(), modified: entry.modified });
    };
    let file = fs::File::open(reach(local)?)?;
    let about = file.metadata()?;
    if local_version(&about) != entry.version {
        return Err(io::Error::other("it is still being written"));
    }
    let stamp = stamp(&about);
    if let Some(before) = before.filter(|before| before.stamp == stamp) {
        return Ok(before.clone());
    }
    let (mut file, mut hasher) = (BufReader::with_capacity(MB, file), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let len = bytes.len();
        file.consume(len);
    }
    Ok(Sighting { stamp, contents: hex::encode(&hasher.finalize()[..16]), modified: entry.modified })
}

/// A copy can keep a file's size and time, but not the time at which its inode changed.
fn stamp(about: &fs::Metadata) -> String {
    #[cfg(unix)]
    let changed =
        [std::os::unix::fs::MetadataExt::ctime, std::os::unix::fs::MetadataExt::ctime_nsec].map(|it| it(about));
    #[cfg(not(unix))]
    let changed = about.created().ok();
    digest(format!("{} {changed:?}", local_version(about)), 8)
}
