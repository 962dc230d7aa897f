//! Reads a file as pages of cells, in either format.

use std::io::BufRead;

use weir_core::csv::{CsvReader, CsvRow, CsvRows};
use weir_core::json::{self, Scanner, Tree};
use weir_core::limits::COLUMNS;
use weir_core::plan::{File, Format};
use weir_core::records::{Cells, Decoder, Form, JsonReader, Originals, Selection, Syntax};
use weir_core::rows::{Batch, Builder, Field};
use weir_core::value::{Type, Value};
use weir_core::wording::counted;
use weir_core::{Error, Result};

use super::header::{Header, cell_of, unnamed};
use super::json_lines::{LineReader, Lines};
use super::source::Input;
use crate::source::PAGE_BYTES;

pub enum Pages {
    Csv {
        reader: CsvReader<Input>,
        /// One for each of the header's cells.
        names: Vec<String>,
        /// The cell of each column.
        picks: Vec<usize>,
        /// As in [`Header`].
        rows_passed_over: usize,
    },
    JsonLines {
        reader: LineReader<Input>,
        records: JsonReader,
    },
}

impl Pages {
    pub fn open(
        file: &File,
        head: &[u8],
        input: Input,
        fields: Option<&[Selection]>,
        decoder: &mut Decoder,
    ) -> Result<Self> {
        if file.format == Format::JsonLines {
            return Ok(Self::JsonLines { reader: LineReader::new(input), records: JsonReader::new(fields, decoder) });
        }
        let header = Header::find(head, file, fields);
        let (mut reader, mut top) = (CsvReader::new(input, header.delimiter), CsvRows::default());
        while top.rows.len() < header.rows && reader.read(&mut top)? {}
        csv_text(&top)?;
        if header.names.iter().any(|name| name.contains('\0')) {
            return Err(not_utf8(1));
        }
        let picks = match fields {
            _ if header.names.is_empty() => Vec::new(),
            Some(fields) => fields.iter().map(|field| cell_of(&header.names, field)).collect::<Result<_>>()?,
            None => {
                for name in header.columns()?.iter().take(COLUMNS + 1).skip(decoder.names().count()) {
                    decoder.add(name);
                }
                (0..decoder.names().count()).collect()
            }
        };
        Ok(Self::Csv { reader, names: header.record_names(), picks, rows_passed_over: header.rows_passed_over })
    }

    pub fn is_at_end(&mut self) -> Result<bool> {
        let input = match self {
            Self::Csv { reader, .. } => reader.input(),
            Self::JsonLines { reader, .. } => reader.input(),
        };
        Ok(input.fill_buf().map_err(Error::fail)?.is_empty())
    }

    /// Gives the next rows to `take`, with a way to get their records. Returns its answer, and the line on which
    /// each row starts.
    pub fn next<T>(
        &mut self,
        most: usize,
        decoder: &mut Decoder,
        take: impl FnOnce(&mut Decoder, Cells<'_>, &dyn Fn(&Cells<'_>) -> Originals) -> Result<T>,
    ) -> Result<(T, Vec<u64>)> {
        match self {
            Self::Csv { reader, names, picks, .. } => {
                let mut page = CsvRows::default();
                while page.rows.len() < most && page.text.len() < PAGE_BYTES && reader.read(&mut page)? {
                    page.drop_if_blank(names.len());
                }
                let text = csv_text(&page)?;
                let originals = |cells: &Cells<'_>| csv_originals(&page, text, names, cells);
                let taken = take(decoder, csv_cells(&page, text, names.len(), picks), &originals)?;
                Ok((taken, page.rows.iter().map(|row| row.line).collect()))
            }
            Self::JsonLines { reader, records } => {
                let mut page = Lines::default();
                while page.lines.len() < most && page.text.len() < PAGE_BYTES && reader.read(&mut page)? {}
                let cells = json_cells(&page, records, decoder)?;
                Ok((
                    take(decoder, cells, &|cells| cells.originals())?,
                    page.lines.iter().map(|(line, _)| *line).collect(),
                ))
            }
        }
    }
}

fn not_utf8(line: u64) -> Error {
    Error::fail(format!("line {line}: this is not text in the UTF-8 encoding; save the file as UTF-8"))
}

fn csv_text(page: &CsvRows) -> Result<&str> {
    let line_at = |offset| page.rows.iter().find(|row| row.end > offset).map_or(1, |row| row.line);
    str::from_utf8(&page.text).map_err(|error| not_utf8(line_at(error.valid_up_to())))
}

fn csv_cells<'a>(page: &CsvRows, text: &'a str, width: usize, picks: &[usize]) -> Cells<'a> {
    let mut cells = Cells::new(Syntax::Text);
    for row in &page.rows {
        let found = page.cells(row);
        if row.has_stray_quote {
            cells.reject_row("text follows a closing quote; a quote inside quotes must be doubled".into());
        } else if found.iter().skip(width).flatten().any(|cell| !cell.is_empty()) {
            cells.reject_row(format!(
                "the row has {} cells, but the header has {}; a value with the delimiter in it needs quotes, \
                 and a title above the header needs `skip_rows`",
                found.len(),
                counted(width as u64, "cell")
            ));
        } else {
            for (column, pick) in picks.iter().enumerate() {
                if let Some(Some(cell)) = found.get(*pick) {
                    cells.set(column, &text[cell.clone()]);
                }
            }
            cells.end_row();
        }
    }
    cells
}

/// Every cell as text, under its name in the header.
fn csv_originals(page: &CsvRows, text: &str, names: &[String], cells: &Cells<'_>) -> Originals {
    let cell = |row: &CsvRow, at: usize| page.cells(row).get(at)?.clone().map(|cell| &text[cell]);
    let column = |at: usize| {
        let mut column = Builder::new(Type::Text, page.rows.len());
        page.rows.iter().for_each(|row| column.push(cell(row, at).map_or(Value::Null, Value::Text)));
        column.finish()
    };
    let fields = names.iter().map(|name| Field::new(name, Type::Text)).collect();
    let batch = Batch { fields, columns: (0..names.len()).map(column).collect(), len: page.rows.len() };
    let spell = |index: usize| {
        let row = &page.rows[index];
        let member = |at: usize| {
            let name = names.get(at).cloned().unwrap_or_else(|| unnamed(at));
            (name, Tree::Leaf(cell(row, at).map_or("null".into(), json::string)))
        };
        (index, Tree::Object((0..page.cells(row).len()).map(member).collect()).to_string())
    };
    Originals { form: Form::Csv, batch, spelled: cells.broken().map(spell).collect(), broken: cells.broken().collect() }
}

fn json_cells<'a>(page: &'a Lines, records: &mut JsonReader, decoder: &mut Decoder) -> Result<Cells<'a>> {
    let mut cells = Cells::new(Syntax::Json);
    for (line, bytes) in &page.lines {
        let text = str::from_utf8(&page.text[bytes.clone()]).map_err(|_| not_utf8(*line))?;
        let mut scanner = Scanner::new(text);
        match records.record(&mut scanner, decoder, &mut cells).and_then(|record| scanner.finish().map(|()| record)) {
            Ok(record) => cells.end_record(record),
            Err(invalid) => {
                let fault = format!("this is not one JSON record: {} at column {}", invalid.cause, invalid.column);
                cells.reject_record(text, fault);
            }
        }
    }
    Ok(cells)
}
