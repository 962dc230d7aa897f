//! Gathers a statement's rows into pages of columns. A value that weir's types cannot hold rejects its row.

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use weir_core::expr::Constant;
use weir_core::json::{self, Path};
use weir_core::limits::{MB, RECORD_BYTES};
use weir_core::rows::{Batch, Builder, Faults, Field};
use weir_core::value::calendar::{self, checked_moment};
use weir_core::value::{Decimal, Fault, Type, Value, Zone, cast};
use weir_core::wording::excerpt;
use weir_core::{Error, Result};

use super::dialect::Dialect;
use super::fit::is_rounded;
use super::statement::Statement;
use crate::source::{PAGE_BYTES, PAGE_ROWS, Page};

/// One row, as a driver gives it.
pub trait Record {
    /// Json has not been validated yet.
    fn cell<'a>(&'a self, index: usize, scratch: &'a mut String) -> Cell<'a>;
}

pub type Cell<'a> = Result<Value<'a>, Box<Unfit>>;

/// A value that only Text can hold.
pub struct Unfit {
    /// `None` if Text cannot either.
    spelling: Option<String>,
    why: String,
}

pub fn unfit<'a>(spelling: impl ToString, why: &str) -> Cell<'a> {
    let spelling = spelling.to_string();
    let why = format!("{} {why}; `fields` can read it as Text", excerpt(&spelling, 200));
    Err(Unfit { spelling: Some(spelling), why }.into())
}

pub fn unreadable<'a>(why: impl ToString) -> Cell<'a> {
    Err(Unfit { spelling: None, why: why.to_string() }.into())
}

#[inline]
pub fn text(bytes: &[u8]) -> Cell<'_> {
    str::from_utf8(bytes)
        .map(Value::Text)
        .or_else(|_| unreadable(format_args!("{:?} is not UTF-8 text", excerpt(&String::from_utf8_lossy(bytes), 200))))
}

pub fn float<'a>(float: f64) -> Cell<'a> {
    match float {
        _ if float.is_finite() => Ok(Value::Float(float)),
        _ => unfit(float.to_string().replace("inf", "Infinity"), "is not a finite number"),
    }
}

pub fn decimal<'a>(spelling: &str) -> Cell<'a> {
    let too_long = || unfit(spelling, &format!("needs more than {} digits", weir_core::limits::NUMERIC_DIGITS));
    Decimal::parse(spelling).map_or_else(too_long, |number| Ok(Value::Numeric(number)))
}

/// A time without a zone. One that the pipeline's zone skips would be written back as another.
pub fn wall_time<'a>(micros: i64, zone: &Zone) -> Cell<'a> {
    match zone.instant(micros).filter(|instant| zone.wall_clock(*instant) == micros) {
        Some(instant) => Ok(Value::Timestamp(instant)),
        None => {
            let mut spelling = String::new();
            write_wall_time(checked_moment(micros).unwrap_or_default(), &mut spelling);
            unfit(spelling, &format!("is a time that clocks in {} skip", zone.name()))
        }
    }
}

pub fn write_wall_time(micros: i64, out: &mut String) {
    let (days, time) = calendar::split(micros);
    calendar::write_date(days, out);
    out.push(' ');
    calendar::write_time(time, out);
}

/// Where a column comes from.
#[derive(Clone, Debug)]
pub struct Pick {
    pub field: Field,
    pub cell: usize,
    /// Into the cell's JSON.
    pub path: Path,
    /// `fields` gave its type, so the value converts as a cast would. Otherwise it must not change.
    pub is_cast: bool,
}

/// One part of the key to continue from, just as the database gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyPart {
    Int(i64),
    FloatBits(u64),
    Numeric(String),
    Text(String),
    Blob(Vec<u8>),
    /// NULL, or a value that could not be read.
    Missing,
}

impl KeyPart {
    fn of(cell: Cell<'_>) -> Self {
        match cell {
            Ok(Value::Int(number)) => Self::Int(number),
            Ok(Value::Float(float)) => Self::FloatBits(float.to_bits()),
            Ok(number @ Value::Numeric(_)) => number.to_text(&Zone::UTC).map_or(Self::Missing, Self::Numeric),
            Ok(Value::Text(text)) => Self::Text(text.into()),
            Ok(Value::Blob(bytes)) => Self::Blob(bytes.into()),
            _ => Self::Missing,
        }
    }

    pub fn constant(&self) -> Option<Constant> {
        Some(match self {
            Self::Int(number) => Constant::new(Type::Int, Value::Int(*number)),
            Self::FloatBits(bits) => Constant::new(Type::Float, Value::Float(f64::from_bits(*bits))),
            Self::Numeric(text) => Constant::new(Type::NUMERIC, Value::Numeric(Decimal::parse(text)?)),
            Self::Text(text) => Constant::text(text),
            Self::Blob(bytes) => Constant::new(Type::Blob, Value::Blob(bytes)),
            Self::Missing => return None,
        })
    }
}

/// What to make of a statement's cells.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub picks: Vec<Pick>,
    /// The cells of the key to continue from.
    pub key: Vec<usize>,
    pub zone: Zone,
}

impl Layout {
    pub fn fields(&self) -> Vec<Field> {
        self.picks.iter().map(|pick| pick.field.clone()).collect()
    }

    /// Runs `statement`, and gives each page to `take`.
    pub async fn read(
        &self,
        dialect: &mut dyn Dialect,
        statement: &Statement,
        mut take: impl FnMut(Page),
    ) -> Result<()> {
        let (pages, mut gathered) = mpsc::channel(1);
        let take_all = async {
            while let Some(Gathered { page, .. }) = gathered.recv().await {
                take(page);
            }
        };
        let (last, ()) = tokio::join!(dialect.read(statement, Gatherer::new(self, PAGE_ROWS), pages), take_all);
        last.map(take)
    }
}

/// How many rows `statement` gives. It should have a `LIMIT`.
pub async fn count_rows(dialect: &mut dyn Dialect, statement: &Statement) -> Result<usize> {
    let mut rows = 0;
    Layout::default().read(dialect, statement, |page| rows += page.batch.len).await.map(|()| rows)
}

/// A page that others follow, and the key of its last row.
pub struct Gathered {
    pub page: Page,
    pub key: Vec<KeyPart>,
}

pub type Pages = mpsc::Sender<Gathered>;

pub fn abandoned<T>(_: T) -> Error {
    Error::fail("nobody reads these rows any more")
}

pub struct Gatherer {
    layout: Layout,
    chunk_size: usize,
    columns: Vec<Builder>,
    faults: Faults,
    rows: usize,
    bytes: usize,
    scratch: [String; 2],
}

impl Gatherer {
    pub fn new(layout: &Layout, chunk_size: usize) -> Self {
        let (columns, layout) =
            (layout.picks.iter().map(|pick| Builder::new(pick.field.ty, 0)).collect(), layout.clone());
        Self { layout, chunk_size, columns, faults: Faults::new(), rows: 0, bytes: 0, scratch: Default::default() }
    }

    /// Gives the page once it is full.
    #[inline]
    pub fn add(&mut self, record: &impl Record) -> Option<Gathered> {
        let ([for_cell, for_cast], mut bytes) = (&mut self.scratch, 0);
        for (pick, column) in self.layout.picks.iter().zip(&mut self.columns) {
            let value = match record.cell(pick.cell, for_cell) {
                Ok(value) => convert(value, pick, &self.layout.zone, for_cast),
                Err(unfit) => spelled(*unfit, pick, for_cast),
            };
            bytes += match value {
                Ok(Value::Text(text) | Value::Json(text)) => text.len(),
                Ok(Value::Blob(blob)) => blob.len(),
                _ => size_of::<u64>(),
            };
            let too_large = || format!("the record is larger than {} MB", RECORD_BYTES / MB);
            match value.and_then(|value| if bytes > RECORD_BYTES { Err(too_large()) } else { Ok(value) }) {
                Ok(value) => column.push(value),
                Err(fault) => {
                    column.push(Value::Null);
                    self.faults.entry(self.rows).or_insert_with(|| format!("`{}`: {fault}", pick.field.name));
                }
            }
        }
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + bytes.min(RECORD_BYTES));
        let is_enough = self.rows >= PAGE_ROWS || self.bytes >= MB;
        (self.bytes >= PAGE_BYTES || (is_enough && self.rows.is_multiple_of(self.chunk_size))).then(|| {
            let key = self.layout.key.iter().map(|cell| KeyPart::of(record.cell(*cell, &mut String::new()))).collect();
            Gathered { key, page: self.page() }
        })
    }

    /// The rows since the last page.
    pub fn page(&mut self) -> Page {
        let len = std::mem::take(&mut self.rows);
        let next = |(column, pick): (&mut Builder, &Pick)| std::mem::replace(column, Builder::new(pick.field.ty, len));
        let columns = self.columns.iter_mut().zip(&self.layout.picks).map(next).map(Builder::finish).collect();
        self.bytes = 0;
        Page { batch: Batch { fields: self.layout.fields(), columns, len }, faults: std::mem::take(&mut self.faults) }
    }
}

#[cold]
fn spelled<'a>(unfit: Unfit, pick: &Pick, scratch: &'a mut String) -> Result<Value<'a>, Fault> {
    *scratch = unfit.spelling.filter(|_| pick.is_cast && pick.field.ty == Type::Text).ok_or(unfit.why)?;
    Ok(Value::Text(scratch))
}

#[inline(always)]
fn convert<'a>(value: Value<'a>, pick: &Pick, zone: &Zone, scratch: &'a mut String) -> Result<Value<'a>, Fault> {
    match (value, pick.field.ty) {
        (Value::Null, _) => Ok(value),
        (Value::Text(text) | Value::Json(text), _) if !pick.path.0.is_empty() => {
            cast(pick.path.get(valid_json(text)?).map_or(Value::Null, Value::Json), pick.field.ty, zone, scratch)
        }
        (Value::Bool(_), Type::Bool)
        | (Value::Int(_), Type::Int)
        | (Value::Float(_), Type::Float)
        | (Value::Numeric(_), Type::Numeric(None))
        | (Value::Text(_), Type::Text)
        | (Value::Blob(_), Type::Blob)
        | (Value::Date(_), Type::Date)
        | (Value::Time(_), Type::Time)
        | (Value::Timestamp(_), Type::Timestamp)
        | (Value::Interval(_), Type::Interval) => Ok(value),
        (Value::Numeric(number), Type::Numeric(Some(digits))) if number.fitted(digits) == Some(number) => {
            Ok(number.fitted(digits).map_or(value, Value::Numeric))
        }
        // A cast would take JSON's `null` for NULL, and a table can tell them apart.
        (Value::Text(text) | Value::Json(text), Type::Json) => valid_json(text).map(Value::Json),
        (Value::Json(text), ty) => cast(Value::Json(valid_json(text)?), ty, zone, scratch),
        (_, ty) if pick.is_cast => cast(value, ty, zone, scratch),
        (_, ty) => cast(value, ty, zone, scratch).ok().filter(|after| is_same(value, *after, zone)).ok_or_else(|| {
            format!("{} is not a value of its column's type, {ty}; `fields` can give another", value.quoted(zone))
        }),
    }
}

fn valid_json(text: &str) -> Result<&str, Fault> {
    json::validate(text).map_err(|invalid| format!("{:?} is not JSON: {invalid}", excerpt(text, 200)))
}

/// SQLite's columns hold any value, and MySQL's TIME holds more than a day.
fn is_same(before: Value<'_>, after: Value<'_>, zone: &Zone) -> bool {
    match (before, after) {
        (_, Value::Null) | (Value::Interval(_), Value::Time(_)) => false,
        (Value::Int(number), Value::Bool(_)) => matches!(number, 0 | 1),
        // SQLite keeps decimals as floats, so its own sums leave noise past the 15 digits that it shows.
        (Value::Float(float), Value::Numeric(number)) => {
            number.to_float() == float || Decimal::parse(&format!("{float:.14e}")) == Some(number)
        }
        _ => !is_rounded(before, after, zone),
    }
}
