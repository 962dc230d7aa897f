//! Formats, and the settings that sources and sinks share.

use encoding_rs::Encoding;

use crate::plan::reader::{Reader, Settings};
use crate::plan::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Parquet,
    Xlsx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    /// This and the next two are only within Parquet.
    Snappy,
    Lz4,
    Brotli,
}

const FORMATS: [(&str, Format); 7] = [
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("json", Format::Json),
    ("jsonl", Format::JsonLines),
    ("ndjson", Format::JsonLines),
    ("parquet", Format::Parquet),
    ("xlsx", Format::Xlsx),
];

const COMPRESSIONS: [(&str, Compression); 6] = [
    ("none", Compression::None),
    ("gzip", Compression::Gzip),
    ("zstd", Compression::Zstd),
    ("snappy", Compression::Snappy),
    ("lz4", Compression::Lz4),
    ("brotli", Compression::Brotli),
];

/// The formats that a setting is for, and how a message names them.
pub(super) type Only = (&'static [Format], &'static str);
pub(super) const CSV: Only = (&[Format::Csv, Format::Tsv], "CSV");
pub(super) const GRIDS: Only = (&[Format::Csv, Format::Tsv, Format::Xlsx], "CSV and xlsx");
pub(super) const XLSX: Only = (&[Format::Xlsx], "xlsx");
pub(super) const TEXT: Only = (&[Format::Csv, Format::Tsv, Format::Json, Format::JsonLines], "CSV and JSON");

fn extension(path: &str) -> Option<(&str, String)> {
    path.rsplit_once('.').map(|(stem, extension)| (stem, extension.to_lowercase()))
}

impl Format {
    /// By the extension, which may be before that of a compression.
    pub fn of(path: &str) -> Option<Self> {
        let path = if Compression::of(path) == Compression::None { path } else { extension(path)?.0 };
        match &*extension(path)?.1 {
            "xlsm" => Some(Self::Xlsx),
            extension => FORMATS.iter().find(|(name, _)| *name == extension).map(|(_, format)| *format),
        }
    }

    pub fn name(self) -> &'static str {
        FORMATS.iter().find(|(_, format)| *format == self).map_or("", |(name, _)| name)
    }

    pub fn is_text(self) -> bool {
        TEXT.0.contains(&self)
    }

    pub fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonLines)
    }
}

impl Compression {
    /// By the extension.
    pub fn of(path: &str) -> Self {
        match extension(path).as_ref().map(|(_, extension)| &**extension) {
            Some("gz" | "gzip") => Self::Gzip,
            Some("zst" | "zstd") => Self::Zstd,
            _ => Self::None,
        }
    }
}

/// By `format`, or else by the `path`, if that has its value yet.
pub(super) fn read(reader: &mut Reader<'_>, settings: &Settings<'_>, path: Option<(&Node, &str)>) -> Option<Format> {
    let format = match (settings.get("format"), path) {
        (Some(node), _) => reader.choice(node, &FORMATS)?,
        (None, Some((_, "-"))) => Format::JsonLines,
        (None, Some((_, path))) if let Some(format) = Format::of(path) => format,
        (None, Some((node, path))) if path.to_lowercase().ends_with(".xls") => {
            return reader.wrong(node, "weir does not read or write Excel 97's .xls; save it as .xlsx");
        }
        (None, path) => {
            let why = "the extension does not tell the format; set `format` to csv, tsv, json, jsonl, parquet or xlsx";
            return reader.wrong(path?.0, why);
        }
    };
    match path.filter(|(_, path)| !format.is_text() && Compression::of(path) != Compression::None) {
        Some((node, _)) => reader.wrong(node, "Parquet and xlsx are compressed within, so they take no .gz or .zst"),
        None => Some(format),
    }
}

/// A setting that is only for some formats, of which `format` must be one if it is known.
pub(super) fn setting<'n>(
    reader: &mut Reader<'_>,
    (settings, format): (&Settings<'n>, Option<Format>),
    key: &str,
    (formats, names): Only,
) -> Option<&'n Node> {
    let node = settings.get(key)?;
    let is_for_it = format.is_none_or(|format| formats.contains(&format));
    if is_for_it { Some(node) } else { reader.wrong(node, format!("this setting is only for {names}")) }
}

pub(super) fn read_compression(reader: &mut Reader<'_>, node: &Node, format: Option<Format>) -> Option<Compression> {
    reader.choice(node, &COMPRESSIONS[..if format.is_some_and(Format::is_text) { 3 } else { COMPRESSIONS.len() }])
}

pub(super) fn parse_delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("a delimiter is `tab`, or one ASCII character that is not a quote or a line break".into()),
    }
}

pub(super) fn parse_encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        format!("`{label}` is not an encoding; write one like utf-8, gb18030, windows-1252 or shift_jis")
    })
}
