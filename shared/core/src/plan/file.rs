//! The settings of a `file` source or sink.

use std::path::Path;

use super::LocalPath;
use super::filled::Filled;
use super::reader::{Reader, Settings};
use super::yaml::{Kind, Node};

#[derive(Clone, Debug)]
pub struct File {
    /// As the user wrote it, for messages.
    pub label: String,
    /// `None` is standard output.
    pub path: Option<LocalPath>,
    pub format: Format,
    /// Without it, a source takes the one that its header uses, and a sink a comma.
    pub delimiter: Option<u8>,
    pub skip_rows: usize,
    /// A sink keeps so many bytes of the old file, and writes after them. Only a replay does.
    pub kept_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    JsonLines,
}

const FORMATS: [(&str, (Format, Option<u8>)); 4] = [
    ("csv", (Format::Csv, None)),
    ("tsv", (Format::Csv, Some(b'\t'))),
    ("jsonl", (Format::JsonLines, None)),
    ("ndjson", (Format::JsonLines, None)),
];
const LATER_FORMATS: [&str; 3] = ["json", "parquet", "xlsx"];

pub(super) fn read_source(reader: &mut Reader<'_>, node: &Node) -> Option<File> {
    let later =
        ["encoding", "decimal", "date_format", "null_values", "header", "sheet", "records", "changed", "compression"];
    let file = read(reader, node, &["path", "format", "delimiter", "skip_rows"], &later);
    let path = node.get("path").unwrap_or(node);
    match file {
        _ if reader.has_written(path, &['*', '?']) => reader.not_yet(path, "a glob"),
        Some(File { path: None, .. }) => reader.wrong(path, "a source cannot read standard input"),
        file => file,
    }
}

pub(super) fn read_sink(reader: &mut Reader<'_>, node: &Node) -> Option<File> {
    read(reader, node, &["path", "format", "delimiter"], &["compression", "spreadsheet", "encoding", "header", "sheet"])
}

fn read(reader: &mut Reader<'_>, node: &Node, keys: &[&str], later: &[&str]) -> Option<File> {
    let settings = if matches!(node.kind, Kind::Map(_)) { reader.settings(node, keys, later) } else { None };
    let setting = |key| settings.as_ref().and_then(|settings: &Settings<'_>| settings.get(key));
    let format = setting("format").map(|node| reader.choice(node, &FORMATS, &LATER_FORMATS));
    let delimiter = setting("delimiter").and_then(|node| reader.parsed(node, parse_delimiter));
    let skip_rows = setting("skip_rows").and_then(|node| reader.count(node, 0)).unwrap_or(0);
    let node = settings.as_ref().map_or(Some(node), |settings| reader.required(settings, "path"))?;
    let label = reader.made(node, Filled::path)?;
    let extension = Path::new(&label).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (format, usual_delimiter) = match (format, FORMATS.iter().find(|(name, _)| *name == extension)) {
        _ if label.contains("://") => return reader.not_yet(node, "a path that is not on this machine"),
        _ if matches!(&*extension, "gz" | "zst") => return reader.not_yet(node, "a compressed file"),
        (Some(format), _) => format?,
        (None, Some((_, format))) => *format,
        (None, None) if label == "-" => (Format::JsonLines, None),
        (None, None) if LATER_FORMATS.contains(&&*extension) => {
            return reader.not_yet(node, format_args!("a .{extension} file"));
        }
        (None, None) => {
            return reader.wrong(node, "the extension does not tell the format; set `format` to csv, tsv or jsonl");
        }
    };
    if let Some(node) = setting("delimiter").or(setting("skip_rows")).filter(|_| format != Format::Csv) {
        return reader.wrong(node, "this setting is only for CSV");
    }
    let folder = reader.definition.local_folder();
    if label == "-" && folder.is_confined {
        return reader.wrong(node, "a stored pipeline has no standard input or output; name a file");
    }
    let path = folder.locate(&label).map_or_else(|message| reader.wrong(node, message), Some)?;
    let path = (label != "-").then_some(path);
    Some(File { label, path, format, delimiter: delimiter.or(usual_delimiter), skip_rows, kept_bytes: 0 })
}

fn parse_delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("a delimiter is `tab`, or one ASCII character that is not a quote or a line break".into()),
    }
}
