//! JSON lines, and the array of records in a JSON file.

mod walk;

use std::sync::Arc;

use arrow_array::StringArray;
use weir_core::json::{self, Path, Scanner};
use weir_core::plan::Format;
use weir_core::records::{Cells, Decoder, JsonReader, Syntax};
use weir_core::{Error, Result};

use super::input::{Emit, Input, Position};
use super::splitter::Splitter;
use super::text::{Text, not_text};

pub fn cut_lines(input: &Arc<Input>, from: Position, emit: Emit<'_>) -> Result<()> {
    let mut splitter = Splitter::new(input, Text::open(input)?, None, from, emit)?;
    loop {
        let (text, window) = (&splitter.text, splitter.text.window());
        let next = match memchr::memchr(b'\n', window) {
            Some(end) => end + 1,
            None if text.is_all && window.is_empty() => return splitter.finish(),
            None if text.is_all => window.len(),
            None => {
                splitter.text.fill_record("")?;
                continue;
            }
        };
        match window[..next].trim_ascii_end().len() {
            0 => splitter.text.pass_blank(next, 1)?,
            len => text.check_record(len).and_then(|()| splitter.take(len, next, 1))?,
        }
    }
}

pub fn cut_array(input: &Arc<Input>, from: Position, emit: Emit<'_>) -> Result<()> {
    let records = input.task.reading.records.as_ref();
    let (path, is_one) = (records.cloned().unwrap_or_default(), records.is_some_and(|path| path.0.is_empty()));
    let mut splitter = Splitter::new(input, Text::open(input)?, None, from, emit)?;
    // A saved position is after a record.
    let (mut is_first, mut is_array) = (from.offset == 0, !is_one);
    if is_first {
        match walk::descend(&mut splitter.text, &path)? {
            Some(b'n') => (_, is_array) = (walk::skip(&mut splitter.text, None, 0)?, false),
            Some(_) if is_one => take(&mut splitter)?,
            Some(b'[') => splitter.text.advance(1, 0),
            _ => return Err(no_records(input, records)),
        }
    }
    while is_array && walk::has_element(&mut splitter.text, std::mem::take(&mut is_first))? {
        take(&mut splitter)?;
    }
    walk::ascend(&mut splitter.text, &path)?;
    splitter.finish()
}

fn take(splitter: &mut Splitter<'_, '_>) -> Result<()> {
    let (len, breaks) = walk::measure(&mut splitter.text)?;
    splitter.take(len, len, breaks)
}

fn no_records(input: &Input, records: Option<&Path>) -> Error {
    let mut arrays = walk::Arrays::default();
    let walked = Text::open(input).and_then(|mut text| {
        walk::skip(&mut text, Some(&mut arrays), 0)?;
        if arrays.is_enough(&text) { Ok(()) } else { walk::ascend(&mut text, &Path::default()) }
    });
    let problem = match records {
        _ if let Err(error) = walked => return error,
        None => "the file is not an array, and `records` is not set".into(),
        Some(path) => format!("`records` is `{path}`, which is not an array in the file"),
    };
    Error::fail(format!("{problem}; {}", Path::advice(&arrays.found)))
}

/// Each record with the member that it is given. One that is not JSON stays as it is, to be refused for that.
pub fn with_given(input: &Input, records: &StringArray, lines: &[u64]) -> StringArray {
    let given = |(text, line): (&str, &u64)| match json::validate(text) {
        Ok(record) => json::with_member(record, &input.given_member(*line, Some(record))),
        Err(_) => text.into(),
    };
    StringArray::from_iter_values(records.iter().map(Option::unwrap_or_default).zip(lines).map(given))
}

/// A line that is not JSON costs only itself. In an array it leaves the bounds of every later record in doubt.
pub fn cells<'a>(input: &Input, records: &'a StringArray, lines: &[u64], decoder: &mut Decoder) -> Result<Cells<'a>> {
    let (mut reader, mut cells) = (JsonReader::new(input.task.fields.as_deref(), decoder), Cells::new(Syntax::Json));
    for (text, line) in records.iter().flatten().zip(lines) {
        let mut scanner = Scanner::new(text);
        match reader.record(&mut scanner, decoder, &mut cells).and_then(|record| scanner.finish().map(|()| record)) {
            Ok(record) => cells.end_record(record),
            Err(_) if *line == 1 && text.contains('\0') => return Err(not_text(1)),
            Err(invalid) if input.task.reading.format == Format::Json => {
                let line = line + invalid.line as u64 - 1;
                return Err(Error::fail(format!(
                    "line {line}: this is not JSON that weir can read: {}",
                    invalid.cause
                )));
            }
            Err(invalid) => {
                let fault = format!("this is not one JSON record: {} at column {}", invalid.cause, invalid.column);
                cells.reject_record(text, fault + advice(text, *line));
            }
        }
    }
    Ok(cells)
}

/// For a line that is not JSON because its file is not JSON lines.
fn advice(text: &str, line: u64) -> &'static str {
    match text.trim_start() {
        _ if text.contains('\r') => "; it has a CR in it, and lines must end with LF or CRLF",
        text if line == 1 && (text.starts_with('[') || text == "{") => {
            "; if the whole file is one JSON value, set `format: json`"
        }
        _ => "",
    }
}
