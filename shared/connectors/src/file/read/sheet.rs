//! Spells a sheet as CSV, so that its header and its rows are found just as in a file of text.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use calamine::{DataRef, ExcelDateTime};
use weir_core::csv::write_cell;
use weir_core::limits::{MB, RECORD_BYTES, RULES_BYTES, SHEET_ROWS};
use weir_core::records::sheet::{self, TEXT, UNCALCULATED, shown};
use weir_core::value::calendar::{self, DAY};
use weir_core::value::{EXACT_IN_FLOAT, Interval, Value, Zone};
use weir_core::wording::listed;
use weir_core::{Error, Result};

use super::grid;
use super::input::{Emit, Input, Position};
use super::object::Object;
use super::text::Text;
use super::workbook::{Workbook, damaged};

/// A row and a column, from 0.
type Place = (u32, u32);

const COLUMNS: u32 = 1 << 14;

pub fn cut(input: &Arc<Input>, from: Position, emit: Emit<'_>) -> Result<()> {
    let Workbook { mut book, sheet, others } = Workbook::open(&input.object, input.task.reading.sheet.as_deref())?;
    let doubt = format!("only the sheet `{sheet}` was read, not {}; `sheet` names one", listed(&others));
    let mut reader = book.worksheet_cells_reader(&sheet).map_err(damaged)?;
    let cells = std::iter::from_fn(|| reader.next_cell_with_formula_metadata().transpose()).map(|cell| {
        let cell = cell.map_err(io::Error::other)?;
        let is_uncalculated = cell.formula.is_some() && cell.value == DataRef::Empty;
        Ok((cell.pos, if is_uncalculated { UNCALCULATED.into() } else { spell(cell.value) }))
    });
    grid::cut(input, Text::of(Rows::new(cells)), from, (!others.is_empty()).then_some(doubt), emit)
}

/// The first sheet as CSV. A formula is its own text, since that is how a table writes an expression. A merged cell's
/// value is in every cell that it covers, since an empty condition would hold for any row.
pub fn decision_table(bytes: Bytes) -> Result<String> {
    let Workbook { mut book, sheet, .. } = Workbook::open(&Object::in_memory(bytes).into(), None)?;
    let merged = book.merge_cells_by_sheet_name(&sheet).map_err(damaged)?;
    let (mut reader, mut cells, mut size) = (book.worksheet_cells_reader(&sheet).map_err(damaged)?, BTreeMap::new(), 0);
    let mut keep = |cells: &mut BTreeMap<Place, String>, place, text: String| {
        size += text.len() + 1;
        cells.insert(place, text);
        if size > RULES_BYTES {
            Err(Error::fail(format!("the table is larger than {} MB", RULES_BYTES / MB)))
        } else {
            Ok(())
        }
    };
    while let Some(cell) = reader.next_cell_with_formula().map_err(damaged)? {
        let text = cell.formula.map_or_else(|| shown(&spell(cell.value)).into(), |formula| format!("={formula}"));
        if !text.is_empty() {
            keep(&mut cells, cell.pos, text)?;
        }
    }
    for area in merged {
        let Some(text) = cells.get(&area.start).cloned() else { continue };
        for row in area.start.0..=area.end.0 {
            (area.start.1..=area.end.1).try_for_each(|column| keep(&mut cells, (row, column), text.clone()))?;
        }
    }
    io::read_to_string(Rows::new(cells.into_iter().map(Ok)).take(RULES_BYTES as u64 + 8)).map_err(damaged)
}

/// As [`weir_core::records::sheet`] says. An empty cell has no text.
fn spell(value: DataRef<'_>) -> String {
    let text = |text: &str| if text.is_empty() { String::new() } else { format!("{TEXT}{text}") };
    let value = match value {
        DataRef::SharedString(string) => return text(string),
        DataRef::String(string) => return text(&string),
        DataRef::DateTimeIso(spelled) | DataRef::DurationIso(spelled) => return spelled,
        DataRef::DateTime(moment) => return spell_moment(moment).unwrap_or_else(|| "#DATE!".into()),
        DataRef::Error(error) => return format!("#{}", error.to_string().trim_start_matches('#')),
        DataRef::Empty => Value::Null,
        DataRef::Bool(value) => Value::Bool(value),
        DataRef::Int(number) => Value::Int(number),
        DataRef::Float(number) if !number.is_finite() => return "#NUM!".into(),
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() < EXACT_IN_FLOAT as f64 => {
            Value::Int(number as i64)
        }
        DataRef::Float(number) => Value::Float(number),
    };
    value.to_text(&Zone::UTC).unwrap_or_default()
}

/// A cell counts days in a float, which some programs save with 15 digits. That leaves it sure to the millisecond.
fn spell_moment(moment: ExcelDateTime) -> Option<String> {
    let micros = ((moment.as_f64() * (DAY / 1000) as f64).round() as i64).checked_mul(1000)?;
    let mut out = String::new();
    if moment.is_duration() {
        Interval { micros, ..Interval::default() }.write(&mut out);
        return Some(out);
    }
    let (days, time) = (Some(micros / DAY).filter(|days| micros >= 0 && *days < 3_000_000)?, micros % DAY);
    if days > 0 {
        // Only the workbook knows which day it counts from. Rounding may have carried the moment into the next.
        let (year, month, day, hour, ..) = moment.to_ymd_hms_milli();
        let is_behind = time < DAY / 24 && hour >= 23;
        let date = calendar::date(year.into(), month.into(), day.into())? + i32::from(is_behind);
        calendar::write_date(calendar::checked_date(date.into())?, &mut out);
    }
    if days == 0 || time > 0 {
        out.push_str(if days > 0 { " " } else { "" });
        calendar::write_time(time, &mut out);
    }
    Some(out)
}

/// Cells that come in order, as a line for each row. A row of nothing but spaces is empty.
struct Rows<I: Iterator> {
    cells: std::iter::Peekable<I>,
    /// The number of the next row, and what is left of the last.
    row: u32,
    line: io::Cursor<String>,
}

impl<I: Iterator<Item = io::Result<(Place, String)>>> Rows<I> {
    fn new(cells: I) -> Self {
        Self { cells: cells.peekable(), row: 0, line: io::Cursor::default() }
    }

    fn next_line(&mut self) -> io::Result<String> {
        let (mut line, mut next_column, mut is_blank) = (String::new(), 0, true);
        while let Some(cell) = self.cells.next_if(|cell| !cell.as_ref().is_ok_and(|((row, _), _)| *row > self.row)) {
            let ((row, column), text) = cell?;
            if row < self.row || column < next_column || column >= COLUMNS || row >= SHEET_ROWS {
                return Err(io::Error::other("its cells are out of order"));
            }
            if !text.is_empty() && line.len() <= RECORD_BYTES {
                line.extend(std::iter::repeat_n(',', (column + u32::from(next_column > 0) - next_column) as usize));
                write_cell(&text, b',', &mut line);
                (next_column, is_blank) = (column + 1, is_blank && sheet::is_blank(&text));
            }
        }
        self.row += 1;
        if self.row > SHEET_ROWS {
            return Err(io::Error::other("it has more rows than a sheet can"));
        }
        Ok(if is_blank { "\n".into() } else { line + "\n" })
    }
}

impl<I: Iterator<Item = io::Result<(Place, String)>>> Read for Rows<I> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64 && self.cells.peek().is_some() {
            self.line = io::Cursor::new(self.next_line()?);
        }
        self.line.read(out)
    }
}
