//! The files on this machine that a glob matches.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use glob::Pattern;
use weir_core::plan::{Folder, LocalPath};
use weir_core::{Error, Result};

use super::listing::{Entry, MATCHING, check_count, is_lock, local_entry};
use crate::reach;

struct Walk<'a> {
    folder: &'a Folder,
    names: Vec<PathBuf>,
}

/// Each file once, under the first of its names, unless it is one of `outputs`.
pub fn matches<'a>(
    folder: &Folder,
    pattern: &Pattern,
    outputs: impl Iterator<Item = &'a LocalPath>,
) -> Result<Vec<Entry>> {
    let parts: Vec<_> = Path::new(pattern.as_str()).components().filter(|part| *part != Component::CurDir).collect();
    let (mut walk, mut entries) = (Walk { folder, names: Vec::new() }, Vec::new());
    walk.down(PathBuf::new(), &parts)?;
    walk.names.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    let mut met: HashSet<_> = outputs.filter_map(|output| output.path.canonicalize().ok()).collect();
    for name in &walk.names {
        let text = name.to_str().ok_or_else(|| Error::fail(format!("the name of {} is not UTF-8", name.display())))?;
        let local = folder.locate(text).map_err(Error::fail)?;
        let entry = local_entry(text, &local).map_err(|error| unreadable(name, &error))?;
        entries.extend(entry.filter(|_| met.insert(local.path.canonicalize().unwrap_or(local.path))));
    }
    Ok(entries)
}

fn unreadable(name: &Path, error: &io::Error) -> Error {
    Error::fail(format!("cannot read {}: {error}", name.display()))
}

impl Walk<'_> {
    /// `**` follows no symbolic link, since those can form a circle.
    fn down(&mut self, name: PathBuf, parts: &[Component<'_>]) -> Result<()> {
        let Some((part, rest)) = parts.split_first() else {
            self.names.push(name);
            return check_count(self.names.len());
        };
        let text = part.as_os_str().to_string_lossy();
        if !rest.is_empty() && !text.contains(['*', '?', '[']) {
            return self.down(name.join(part), rest);
        }
        let pattern = Pattern::new(if text == "**" { "*" } else { &text }).map_err(Error::fail)?;
        if text == "**" && !rest.is_empty() {
            self.down(name.clone(), rest)?;
        }
        for child in self.children(&name).map_err(|error| unreadable(&name, &error))? {
            let own = child.file_name();
            if !pattern.matches_with(&own.to_string_lossy(), MATCHING) || is_lock(&own.to_string_lossy()) {
                continue;
            }
            match text == "**" {
                true if child.file_type().is_ok_and(|kind| kind.is_dir()) => self.down(name.join(own), parts)?,
                true if !rest.is_empty() => {}
                _ => self.down(name.join(own), rest)?,
            }
        }
        Ok(())
    }

    /// What is not there, or is no folder, has none.
    fn children(&self, name: &Path) -> io::Result<Vec<fs::DirEntry>> {
        let top = self.folder.path.clone().unwrap_or_default();
        let local = LocalPath { path: top.join(name), fence: self.folder.is_confined.then_some(top) };
        match reach(&local).and_then(fs::read_dir) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
            children => children?.collect(),
        }
    }
}
