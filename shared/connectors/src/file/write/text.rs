//! CSV, JSON and JSON lines, compressed or not.

use std::io::{self, Write};

use async_trait::async_trait;
use encoding_rs::UTF_8;
use flate2::write::GzEncoder;
use weir_core::csv::write_cell;
use weir_core::plan::{Compression, FileSink, Format};
use weir_core::rows::{Batch, Column, Faults, Field, write_json_lines};
use weir_core::value::{Fault, Type, Value, Zone};
use weir_core::{Error, Result};

use super::{Draft, Encoder};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct Text {
    file: FileSink,
    zone: Zone,
    packer: Packer,
    has_rows: bool,
}

enum Packer {
    Plain(Vec<u8>),
    Gzip(GzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

/// What goes before the rows.
pub fn header(file: &FileSink, fields: &[Field]) -> Result<Vec<u8>> {
    let mut text = String::from(if file.is_for_spreadsheet && file.encoding == UTF_8 { "\u{feff}" } else { "" });
    match file.format {
        Format::Json => text.push('['),
        Format::Csv | Format::Tsv if file.has_header => {
            let names = fields.iter().map(|field| Value::Text(&field.name));
            write_row(file, names, &Zone::UTC, &mut String::new(), &mut text).map_err(Error::fail)?;
        }
        _ => {}
    }
    encode(file, text).map_err(Error::fail)
}

/// The values that CSV in this encoding cannot hold.
pub fn unfit(file: &FileSink, column: &Column, zone: &Zone) -> Faults {
    let check = |_: Value<'_>, text: Value<'_>| {
        // Some encodings write a character that they lack as a like one, such as `¥` as a backslash.
        let (text, encoding) = (text.to_text(zone)?, file.encoding);
        match encoding.decode_without_bom_handling(&encode(file, text.clone())?).0 == text {
            true => Ok(()),
            false => Err(lacking(file, &text)),
        }
    };
    match column {
        Column::Blob(_) => column.cast(Type::Text, zone, check).1,
        Column::Text(_) | Column::Json(_) if file.encoding != UTF_8 => column.cast(Type::Text, zone, check).1,
        _ => Faults::new(),
    }
}

fn lacking(file: &FileSink, text: &str) -> Fault {
    format!("{} has a character that {} lacks", Value::Text(text).quoted(&Zone::UTC), file.encoding.name())
}

fn encode(file: &FileSink, text: String) -> Result<Vec<u8>, Fault> {
    match file.encoding.encode(&text) {
        _ if file.encoding == UTF_8 => Ok(text.into()),
        (bytes, _, false) => Ok(bytes.into()),
        _ => Err(lacking(file, &text)),
    }
}

/// NULL is an empty cell, and empty text is `""`.
fn write_row<'a>(
    file: &FileSink,
    values: impl ExactSizeIterator<Item = Value<'a>>,
    zone: &Zone,
    text: &mut String,
    out: &mut String,
) -> Result<(), Fault> {
    let width = values.len();
    for (index, value) in values.enumerate() {
        if !value.is_null() {
            text.clear();
            value.write_text(zone, text)?;
            let is_text = matches!(value, Value::Text(_) | Value::Blob(_)) || value.bytes().starts_with(b"\"");
            if file.is_for_spreadsheet && is_text && text.starts_with(FORMULA_STARTS) {
                text.insert(0, '\'');
            }
            // Where Excel splits at the other of the two, what follows it would be a cell of its own.
            match file.is_for_spreadsheet && text.contains([',', ';']) {
                true => out.extend(["\"", &text.replace('"', "\"\""), "\""]),
                false => write_cell(text, file.delimiter, out),
            }
        }
        out.push(if index + 1 < width { file.delimiter.into() } else { '\n' });
    }
    Ok(())
}

impl Text {
    /// A file that is added to has its `header` already.
    pub fn new(file: &FileSink, header: &[u8], zone: &Zone) -> Result<Self> {
        let mut packer = Packer::new(file.compression).map_err(Error::fail)?;
        packer.out().write_all(if file.kept_bytes == 0 { header } else { &[] }).map_err(Error::fail)?;
        Ok(Self { file: file.clone(), zone: zone.clone(), packer, has_rows: false })
    }

    fn spell(&mut self, batch: &Batch) -> Result<Vec<u8>, Fault> {
        let (mut out, mut text) = (String::new(), String::new());
        match self.file.format {
            Format::JsonLines => write_json_lines(batch, &self.zone, &mut out),
            Format::Json => {
                write_json_lines(batch, &self.zone, &mut text);
                for line in text.lines() {
                    out.extend([if std::mem::replace(&mut self.has_rows, true) { ",\n" } else { "\n" }, line]);
                }
            }
            _ => (0..batch.len).try_for_each(|row| {
                write_row(
                    &self.file,
                    batch.columns.iter().map(|column| column.get(row)),
                    &self.zone,
                    &mut text,
                    &mut out,
                )
            })?,
        }
        encode(&self.file, out)
    }
}

#[async_trait]
impl Encoder for Text {
    async fn write(&mut self, batch: &Batch, out: &mut dyn Draft) -> Result<()> {
        let bytes = self.spell(batch).map_err(Error::fail)?;
        self.packer.out().write_all(&bytes).map_err(Error::fail)?;
        out.write(std::mem::take(self.packer.packed())).await
    }

    async fn finish(mut self: Box<Self>, out: &mut dyn Draft) -> Result<()> {
        let end = match self.file.format {
            Format::Json if self.has_rows => "\n]\n",
            Format::Json => "]\n",
            _ => "",
        };
        let rest = self.packer.out().write_all(end.as_bytes()).and_then(|()| self.packer.finish());
        out.write(rest.map_err(Error::fail)?).await
    }
}

impl Packer {
    fn new(compression: Compression) -> io::Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(GzEncoder::new(Vec::new(), flate2::Compression::default())),
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true).map(|()| Self::Zstd(encoder))?
            }
            _ => Self::Plain(Vec::new()),
        })
    }

    fn out(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(out) => out,
            Self::Gzip(out) => out,
            Self::Zstd(out) => out,
        }
    }

    fn packed(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Gzip(encoder) => encoder.get_mut(),
            Self::Zstd(encoder) => encoder.get_mut(),
        }
    }

    fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Plain(bytes) => Ok(bytes),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}
