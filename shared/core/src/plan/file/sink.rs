//! The settings of a `file` sink.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::format::{self, CSV, Compression, Format, GRIDS, Only, XLSX, setting};
use super::{Location, Territory, path_and_settings, read_path};
use crate::plan::reader::Reader;
use crate::plan::yaml::Node;

const COMPRESSIBLE: Only =
    (&[Format::Csv, Format::Tsv, Format::Json, Format::JsonLines, Format::Parquet], "CSV, JSON and Parquet");

#[derive(Clone, Debug)]
pub struct FileSink {
    /// Its path as the user wrote it.
    pub label: String,
    /// `None` is standard output.
    pub location: Option<Location>,
    pub format: Format,
    pub compression: Compression,
    pub encoding: &'static Encoding,
    pub delimiter: u8,
    pub has_header: bool,
    pub is_for_spreadsheet: bool,
    pub sheet: Option<String>,
    /// It keeps so many bytes of the old file, and writes after them. Only a replay does.
    pub kept_bytes: u64,
}

impl FileSink {
    /// Whether more rows are just more bytes at its end.
    pub fn can_be_added_to(&self) -> bool {
        let is_lines = matches!(self.format, Format::Csv | Format::Tsv | Format::JsonLines);
        is_lines && self.compression == Compression::None
    }
}

pub(in crate::plan) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<FileSink> {
    let keys = ["path", "format", "compression", "encoding", "delimiter", "header", "spreadsheet", "sheet"];
    let (settings, path) = path_and_settings(reader, node, &keys)?;
    let label = read_path(reader, path);
    let format = format::read(reader, &settings, path.zip(label.as_deref()));
    let given = (&settings, format);
    let compression = setting(reader, given, "compression", COMPRESSIBLE);
    let compression = compression.and_then(|it| format::read_compression(reader, it, format));
    let encoding = setting(reader, given, "encoding", CSV).and_then(|it| reader.parsed(it, parse_encoding));
    let delimiter = setting(reader, given, "delimiter", CSV).and_then(|it| reader.parsed(it, format::parse_delimiter));
    let has_header = setting(reader, given, "header", GRIDS).and_then(|it| reader.flag(it));
    let is_for_spreadsheet = setting(reader, given, "spreadsheet", GRIDS).and_then(|it| reader.flag(it));
    let sheet = setting(reader, given, "sheet", XLSX).and_then(|it| reader.parsed(it, parse_sheet));
    let (path, label, format, territory) = (path?, label?, format?, Territory::of(reader.definition));
    let location = match territory.locate(&label) {
        _ if label == "-" && territory.folder.is_confined => {
            return reader.wrong(path, "a stored pipeline has no standard input or output; name a file");
        }
        Ok(location) => (label != "-").then_some(location),
        Err(message) => return reader.wrong(path, message),
    };
    let usual_compression = if format == Format::Parquet { Compression::Snappy } else { Compression::of(&label) };
    Some(FileSink {
        label,
        location,
        format,
        compression: compression.unwrap_or(usual_compression),
        encoding: encoding.unwrap_or(UTF_8),
        delimiter: delimiter.unwrap_or(if format == Format::Tsv { b'\t' } else { b',' }),
        has_header: has_header != Some(false),
        is_for_spreadsheet: is_for_spreadsheet == Some(true),
        sheet,
        kept_bytes: 0,
    })
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, String> {
    let encoding = format::parse_encoding(label)?;
    // Browsers take ascii and latin1 for windows-1252, which has more characters than either.
    if encoding == WINDOWS_1252 && !label.contains("1252") {
        return Err(format!("weir does not write `{label}`; windows-1252 and utf-8 have all its characters"));
    }
    let cannot =
        || format!("weir does not write {}; `spreadsheet: true` makes a file that Excel opens", encoding.name());
    (encoding.output_encoding() == encoding).then_some(encoding).ok_or_else(cannot)
}

fn parse_sheet(name: &str) -> Result<String, String> {
    let is_name = (1..=31).contains(&name.encode_utf16().count())
        && !name.contains(['[', ']', ':', '*', '?', '/', '\\'])
        && name.trim_matches('\'') == name;
    is_name
        .then(|| name.into())
        .ok_or_else(|| "a sheet's name has 1 to 31 characters, and none of [ ] : * ? / \\".into())
}
