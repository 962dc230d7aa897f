//! The settings that turn the bytes of a file or a reply into records.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::format::{self, CSV, Compression, Format, GRIDS, Only, TEXT, XLSX, setting};
use crate::expr;
use crate::json::Path;
use crate::plan::reader::{Reader, Settings};
use crate::plan::yaml::{Kind, Node};
use crate::records::Notation;
use crate::value::{self, Type};

pub(in crate::plan) const READING_KEYS: [&str; 11] = [
    "format",
    "compression",
    "encoding",
    "delimiter",
    "decimal",
    "date_format",
    "null_values",
    "skip_rows",
    "header",
    "sheet",
    "records",
];

const JSON: Only = (&[Format::Json], "JSON");
const UNTYPED: Only =
    (&[Format::Csv, Format::Tsv, Format::Json, Format::JsonLines, Format::Xlsx], "CSV, JSON and xlsx");

#[derive(Debug)]
pub struct Reading {
    pub format: Format,
    /// Without it, each file's name decides.
    pub compression: Option<Compression>,
    /// Of text without a byte-order mark.
    pub encoding: &'static Encoding,
    /// Without it, the one that the header uses.
    pub delimiter: Option<u8>,
    pub skip_rows: usize,
    pub header: Header,
    pub sheet: Option<String>,
    /// Without it, the JSON is the array of records. An empty path, `$`, is all of it as one record.
    pub records: Option<Path>,
    pub notation: Arc<Notation>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Header {
    InFile,
    /// The file has none. Without names, the columns are numbered.
    Given(Vec<String>),
}

pub(super) fn read(reader: &mut Reader<'_>, settings: &Settings<'_>, format: Option<Format>) -> Option<Reading> {
    let given = (settings, format);
    let decimal =
        setting(reader, given, "decimal", UNTYPED).and_then(|it| reader.choice(it, &[(".", '.'), (",", ',')]));
    let [dates, nulls] =
        ["date_format", "null_values"].map(|key| setting(reader, given, key, UNTYPED).map_or(&[][..], Node::items));
    let dates = reader.each(dates, |reader, it| reader.parsed(it, |text| value::Format::for_reading(text, Type::Date)));
    // YAML takes a bare `NULL` for no value, and here it is the most likely one.
    let nulls = settings
        .written("null_values")
        .filter(|it| it.is_null() && !it.scalar().is_empty())
        .map_or(nulls, std::slice::from_ref);
    let nulls = reader.each(nulls, |reader, it| Some(reader.text(it)?.trim().to_owned()));
    let compression = setting(reader, given, "compression", TEXT);
    let compression = compression.and_then(|it| format::read_compression(reader, it, Some(Format::Csv)));
    let encoding = setting(reader, given, "encoding", TEXT).and_then(|it| reader.parsed(it, format::parse_encoding));
    let delimiter = setting(reader, given, "delimiter", CSV).and_then(|it| reader.parsed(it, format::parse_delimiter));
    let skip_rows = setting(reader, given, "skip_rows", GRIDS).and_then(|it| reader.count(it, 0));
    let header = setting(reader, given, "header", GRIDS).and_then(|it| read_header(reader, it));
    let sheet = setting(reader, given, "sheet", XLSX).and_then(|it| reader.text(it));
    let records = setting(reader, given, "records", JSON).and_then(|it| reader.syntax(it, expr::parse_path));
    Some(Reading {
        format: format?,
        compression,
        encoding: encoding.unwrap_or(UTF_8),
        delimiter: delimiter.or((format? == Format::Tsv).then_some(b'\t')),
        skip_rows: skip_rows.unwrap_or(0),
        header: header.unwrap_or(Header::InFile),
        sheet,
        records,
        notation: Notation { decimal, dates: dates?, nulls: nulls? }.into(),
    })
}

fn read_header(reader: &mut Reader<'_>, node: &Node) -> Option<Header> {
    match &node.kind {
        Kind::List(names) => reader.each(names, Reader::column).map(Header::Given),
        _ if node.scalar().parse::<u32>().is_ok() => {
            reader.wrong(node, "`header` is true, false or a list of names; `skip_rows` counts the rows above it")
        }
        _ => reader.flag(node).map(|is_in_file| if is_in_file { Header::InFile } else { Header::Given(Vec::new()) }),
    }
}

/// An `http` source's, which is JSON unless it says otherwise.
pub(in crate::plan) fn read_reply(reader: &mut Reader<'_>, settings: &Settings<'_>) -> Option<Reading> {
    let format = settings.get("format").map_or(Some(Format::Json), |_| format::read(reader, settings, None));
    let others = ["compression", "encoding", "decimal", "date_format", "null_values"].map(|key| settings.get(key));
    for node in others.into_iter().flatten().filter(|_| format == Some(Format::Json)) {
        reader.wrong::<()>(node, "this setting is only for a reply whose `format` is not json");
    }
    read(reader, settings, format)
}
