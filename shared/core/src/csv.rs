//! Splits CSV into rows and cells. The `csv` crate cannot tell `""` from an empty cell, and weir must.

use std::io::BufRead;
use std::ops::Range;

use crate::limits::{MB, RECORD_BYTES};
use crate::{Error, Result};

/// Those that are tried when none is given.
pub const DELIMITERS: [u8; 4] = *b",;\t|";

pub struct CsvReader<R> {
    input: R,
    delimiter: u8,
    /// The line that the next byte is on.
    line: u64,
    /// So that CRLF is one line break, also across two reads.
    last: u8,
}

/// Rows with their quoting undone. Cells lie in one buffer, a byte apart.
#[derive(Default)]
pub struct CsvRows {
    pub text: Vec<u8>,
    cells: Vec<Option<Range<usize>>>,
    pub rows: Vec<CsvRow>,
}

pub struct CsvRow {
    pub line: u64,
    /// Where it ends in the buffer.
    pub end: usize,
    cells: Range<usize>,
    /// Something other than a delimiter follows a closing quote.
    pub has_stray_quote: bool,
}

impl CsvRows {
    /// `None` is an empty cell, which is not the same as `""`.
    pub fn cells(&self, row: &CsvRow) -> &[Option<Range<usize>>] {
        &self.cells[row.cells.clone()]
    }

    /// Takes back the last row if it has nothing in it. A row of spaces has something only if it could be one value.
    pub fn drop_if_blank(&mut self, width: usize) {
        let is_blank = |cell: &Option<Range<usize>>| match cell {
            Some(cell) => width > 1 && !cell.is_empty() && self.text[cell.clone()].trim_ascii().is_empty(),
            None => true,
        };
        if let Some(row) = self.rows.pop_if(|row| self.cells[row.cells.clone()].iter().all(is_blank)) {
            self.cells.truncate(row.cells.start);
            self.text.truncate(self.rows.last().map_or(0, |row| row.end));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Start,
    Bare,
    Quoted,
    /// After a quote inside quotes: either the end, or the first of two.
    Closed,
    /// In spaces after the end.
    Padded,
}

impl<R: BufRead> CsvReader<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        Self { input, delimiter, line: 1, last: 0 }
    }

    pub fn input(&mut self) -> &mut R {
        &mut self.input
    }

    /// Adds one row to `rows`. False at the end of the input.
    pub fn read(&mut self, rows: &mut CsvRows) -> Result<bool> {
        let (row_start, first_cell) = (rows.text.len(), rows.cells.len());
        let mut row = CsvRow { line: self.line, end: 0, cells: first_cell..first_cell, has_stray_quote: false };
        let (mut state, mut cell_start, mut is_whole) = (State::Start, row_start, false);
        while !is_whole {
            let bytes = self.input.fill_buf().map_err(Error::fail)?;
            let bytes = match (bytes, state) {
                ([], State::Quoted) => return Err(Error::fail(format!("line {}: a quote is never closed", row.line))),
                ([], State::Start) if rows.text.len() == row_start => return Ok(false),
                ([], _) => None,
                _ => Some(bytes),
            };
            let mut used = 0;
            for &byte in bytes.unwrap_or(b"\n") {
                used += 1;
                let ends_crlf = byte == b'\n' && self.last == b'\r';
                self.line += u64::from(matches!(byte, b'\n' | b'\r') && !ends_crlf);
                self.last = byte;
                state = match (state, byte) {
                    (State::Start, b'"') => State::Quoted,
                    (State::Quoted, b'"') => State::Closed,
                    (State::Quoted, _) | (State::Closed, b'"') => {
                        rows.text.push(byte);
                        State::Quoted
                    }
                    _ if ends_crlf => state,
                    _ if byte == self.delimiter || matches!(byte, b'\n' | b'\r') => {
                        rows.cells.push((state != State::Start).then_some(cell_start..rows.text.len()));
                        rows.text.push(byte);
                        cell_start = rows.text.len();
                        is_whole = byte != self.delimiter;
                        State::Start
                    }
                    (State::Closed | State::Padded, b' ') => State::Padded,
                    _ => {
                        row.has_stray_quote |= matches!(state, State::Closed | State::Padded);
                        rows.text.push(byte);
                        State::Bare
                    }
                };
                if is_whole {
                    break;
                }
            }
            let used = bytes.map_or(0, |_| used);
            self.input.consume(used);
            if rows.text.len() - row_start > RECORD_BYTES {
                let cause = if state == State::Quoted { "; is a quote never closed?" } else { "" };
                return Err(Error::fail(format!(
                    "line {}: the row is larger than {} MB{cause}",
                    row.line,
                    RECORD_BYTES / MB
                )));
            }
        }
        (row.end, row.cells.end) = (rows.text.len(), rows.cells.len());
        rows.rows.push(row);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    #[test]
    fn rows_do_not_depend_on_where_reads_end() {
        let input = "a,\"\",\r\n\"x \"\"y\"\"\r\nz\" ,5\"\r\r\nlast";
        for capacity in 1..=input.len() {
            let (mut reader, mut rows) =
                (CsvReader::new(BufReader::with_capacity(capacity, input.as_bytes()), b','), CsvRows::default());
            while reader.read(&mut rows).unwrap() {}
            let text = str::from_utf8(&rows.text).unwrap();
            let cells = |row| rows.cells(row).iter().map(|cell| cell.clone().map(|cell| &text[cell])).collect();
            let found: Vec<(u64, Vec<_>)> = rows.rows.iter().map(|row| (row.line, cells(row))).collect();
            assert_eq!(
                found,
                [
                    (1, vec![Some("a"), Some(""), None]),
                    (2, vec![Some("x \"y\"\r\nz"), Some("5\"")]),
                    (4, vec![None]),
                    (5, vec![Some("last")]),
                ]
            );
        }
    }
}
