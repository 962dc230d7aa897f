//! A workbook of one sheet. What a cell's number cannot hold exactly is written as text.

use async_trait::async_trait;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};
use weir_core::limits::{CELL_CHARS, CELL_DIGITS, SHEET_ROWS};
use weir_core::plan::FileSink;
use weir_core::rows::{Batch, Column, Faults, Field};
use weir_core::value::calendar::DAY;
use weir_core::value::{Type, Value, Zone};
use weir_core::wording::grouped;
use weir_core::{Error, Result};

use super::{Draft, Encoder};

/// Excel's number for 1970-01-01, and for 1900-03-01. It takes 1900 for a leap year, and has no earlier dates.
const EPOCH: i64 = 25_569;
const FIRST_DAY: i64 = 61;

pub struct Xlsx {
    book: Workbook,
    next_row: u32,
    cells: Cells,
}

struct Cells {
    zone: Zone,
    date: Format,
    time: Format,
    timestamp: Format,
    /// By their decimals. Without a format, Excel shows 12 digits as 1.2E+11.
    numbers: Vec<Format>,
}

/// The values that no cell can hold.
pub fn unfit(column: &Column, zone: &Zone) -> Faults {
    let check = |_: Value<'_>, text: Value<'_>| match text {
        Value::Text(text) if text.len() > CELL_CHARS && text.encode_utf16().count() > CELL_CHARS => {
            Err(format!("a cell holds at most {} characters", grouped(CELL_CHARS as u64)))
        }
        _ => Ok(()),
    };
    match column {
        Column::Text(_) | Column::Json(_) | Column::Blob(_) => column.cast(Type::Text, zone, check).1,
        _ => Faults::new(),
    }
}

impl Xlsx {
    pub fn new(file: &FileSink, fields: &[Field], zone: &Zone) -> Result<Self> {
        let format = |text: &str| Format::new().set_num_format(text);
        let numbers =
            (0..=CELL_DIGITS).map(|decimals| format(format!("0.{}", "0".repeat(decimals)).trim_end_matches('.')));
        let [date, time, timestamp] = ["yyyy-mm-dd", "hh:mm:ss", "yyyy-mm-dd hh:mm:ss"].map(format);
        let cells = Cells { zone: zone.clone(), date, time, timestamp, numbers: numbers.collect() };
        let mut book = Workbook::new();
        start(&mut book, file, fields).map_err(Error::fail)?;
        Ok(Self { book, next_row: file.has_header.into(), cells })
    }
}

fn start(book: &mut Workbook, file: &FileSink, fields: &[Field]) -> Result<(), XlsxError> {
    let sheet = book.add_worksheet_with_constant_memory()?;
    file.sheet.iter().try_for_each(|name| sheet.set_name(name).map(drop))?;
    for (column, field) in (0..).zip(fields) {
        // A date or a number that is wider than its column is shown as ####.
        let least =
            if matches!(field.ty, Type::Timestamp | Type::Text | Type::Numeric(_) | Type::Int) { 19 } else { 12 };
        sheet.set_column_width(column, (field.name.chars().count() as u32 + 2).clamp(least, 60))?;
        if file.has_header {
            sheet.write_string_with_format(0, column, &field.name, &Format::new().set_bold())?;
        }
    }
    sheet.set_freeze_panes(file.has_header.into(), 0).map(drop)
}

impl Cells {
    /// The number that stands for a value, if one does.
    fn number(&self, value: Value<'_>) -> Option<(f64, Option<&Format>)> {
        let is_short = |units: u128| units < 10_u128.pow(CELL_DIGITS as u32);
        // A cell's time is sure only to the millisecond.
        let days = |micros: i64| (micros % 1000 == 0).then(|| micros as f64 / DAY as f64);
        let since_1900 =
            |micros: i64| Some(micros + EPOCH * DAY).filter(|micros| *micros >= FIRST_DAY * DAY).and_then(days);
        Some(match value {
            Value::Int(number) if is_short(number.unsigned_abs().into()) => (number as f64, self.numbers.first()),
            Value::Numeric(number) if is_short(number.trimmed().units().unsigned_abs()) => {
                (number.to_float(), self.numbers.get(usize::from(number.scale())))
            }
            Value::Float(number) if format!("{number:.*e}", CELL_DIGITS - 1).parse() == Ok(number) => (number, None),
            Value::Date(day) => (since_1900(i64::from(day) * DAY)?, Some(&self.date)),
            Value::Time(micros) if micros < DAY => (days(micros)?, Some(&self.time)),
            Value::Timestamp(instant) => {
                let shown = self.zone.wall_clock(instant);
                // In the hour that clocks repeat, only an offset tells the first time from the second.
                (since_1900(shown).filter(|_| self.zone.instant(shown) == Some(instant))?, Some(&self.timestamp))
            }
            _ => return None,
        })
    }

    fn write(&self, sheet: &mut Worksheet, (row, column): (u32, u16), value: Value<'_>) -> Result<(), XlsxError> {
        let written = match (value, self.number(value)) {
            (Value::Null, _) => return Ok(()),
            (Value::Bool(value), _) => sheet.write_boolean(row, column, value),
            (_, Some((number, Some(format)))) => sheet.write_number_with_format(row, column, number, format),
            (_, Some((number, None))) => sheet.write_number(row, column, number),
            _ => sheet.write_string(row, column, value.to_text(&self.zone).map_err(XlsxError::CustomError)?),
        };
        written.map(drop)
    }
}

#[async_trait]
impl Encoder for Xlsx {
    async fn write(&mut self, batch: &Batch, _: &mut dyn Draft) -> Result<()> {
        if self.next_row as usize + batch.len > SHEET_ROWS as usize {
            let limit = grouped(SHEET_ROWS.into());
            return Err(Error::fail(format!("a sheet holds at most {limit} rows; write CSV or Parquet")));
        }
        let sheet = self.book.worksheet_from_index(0).map_err(Error::fail)?;
        for row in 0..batch.len {
            for (at, column) in (0..).zip(&batch.columns) {
                self.cells.write(sheet, (self.next_row, at), column.get(row)).map_err(Error::fail)?;
            }
            self.next_row += 1;
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>, out: &mut dyn Draft) -> Result<()> {
        let bytes = tokio::task::spawn_blocking(move || self.book.save_to_buffer()).await.map_err(Error::fail)?;
        out.write(bytes.map_err(Error::fail)?).await
    }
}
