//! The settings of a `file` source or sink.

mod format;
mod location;
mod reading;
mod sink;

use std::sync::Arc;

pub use format::{Compression, Format};
pub use location::{Glob, Location, ObjectName, Territory};
pub use reading::{Header, Reading};
pub(super) use reading::{READING_KEYS, read_reply};
pub use sink::FileSink;
pub(super) use sink::read as read_sink;

use super::filled::Filled;
use super::reader::{Reader, Settings};
use super::yaml::{Kind, Node};

#[derive(Clone, Debug)]
pub struct FileSource {
    /// Its path as the user wrote it.
    pub label: String,
    pub glob: Option<Glob>,
    pub territory: Territory,
    pub reading: Arc<Reading>,
    /// Only the files that are new or different since the last success are read.
    pub is_changed: bool,
}

pub(super) fn read_source(reader: &mut Reader<'_>, node: &Node) -> Option<FileSource> {
    let (settings, path) = path_and_settings(reader, node, &[&["path", "changed"][..], &READING_KEYS].concat())?;
    let is_changed = settings.get("changed").and_then(|node| reader.flag(node));
    reader.needs.reads_changes |= settings.get("changed").is_some() && is_changed != Some(false);
    let written = path.and_then(|path| reader.made(path, |filled| Ok((filled.path()?, filled.glob()?))));
    let format = format::read(reader, &settings, path.zip(written.as_ref().map(|(label, _)| &**label)));
    let reading = reading::read(reader, &settings, format);
    let (path, (label, glob), territory) = (path?, written?, Territory::of(reader.definition));
    match territory.locate(&label) {
        _ if label == "-" => reader.wrong(path, "a source cannot read standard input"),
        Ok(_) => {
            Some(FileSource { label, glob, territory, reading: reading?.into(), is_changed: is_changed == Some(true) })
        }
        Err(message) => reader.wrong(path, message),
    }
}

/// `file: PATH` has no settings.
fn path_and_settings<'n>(
    reader: &mut Reader<'_>,
    node: &'n Node,
    keys: &[&str],
) -> Option<(Settings<'n>, Option<&'n Node>)> {
    if !matches!(node.kind, Kind::Map(_)) {
        return Some((Settings::none(node), Some(node)));
    }
    let settings = reader.settings(node, keys)?;
    let path = reader.required(&settings, "path");
    Some((settings, path))
}

fn read_path(reader: &mut Reader<'_>, path: Option<&Node>) -> Option<String> {
    reader.made(path?, Filled::path)
}
