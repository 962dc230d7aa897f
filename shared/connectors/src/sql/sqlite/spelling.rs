//! SQLite keeps a Timestamp as text, and compares it as text. So one is spelled as its neighbours are.

use rusqlite::{Connection, Result};
use weir_core::sql::Flavor;
use weir_core::value::calendar::SECOND;
use weir_core::value::{Type, Value, Zone};

use super::describe;
use crate::sql::statement::Statement;

/// The default is that of SQLite's own `datetime()`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Spelling {
    has_t: bool,
    ending: Ending,
    /// The decimals of a second that is not whole. With 0, as few as it needs.
    decimals: usize,
    /// A whole second has them too.
    is_padded: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Ending {
    /// It is a time in the pipeline's zone.
    #[default]
    Nothing,
    Utc(&'static str),
    Offset,
}

impl Spelling {
    /// ISO 8601, as everywhere else in weir.
    const OURS: Self = Self { has_t: true, ending: Ending::Offset, decimals: 0, is_padded: false };

    /// By the column's first rows.
    pub fn of_column(db: &Connection, table: &str, column: &str, is_ours: bool) -> Result<Self> {
        if is_ours {
            return Ok(Self::OURS);
        }
        let [table, column] = [table, column].map(|name| Flavor::Sqlite.quote(name));
        let mut query = db.prepare(&format!("SELECT {column} FROM {table} LIMIT 100"))?;
        let mut this = Self { decimals: 6, ..Self::default() };
        for text in query.query_map([], |row| row.get::<_, String>(0))?.flatten() {
            let Some(after) = text.get("2024-03-09 08:05:00".len()..) else { continue };
            let ending = after.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
            let utc = ["Z", "+00:00"].into_iter().find(|utc| *utc == ending).map(Ending::Utc);
            this.ending = utc.unwrap_or(if ending.is_empty() { Ending::Nothing } else { Ending::Offset });
            this.has_t = text.contains('T');
            if let Some(fraction) = after[..after.len() - ending.len()].strip_prefix('.') {
                this.decimals = fraction.len();
                this.is_padded |= fraction.bytes().all(|digit| digit == b'0');
            }
        }
        Ok(this)
    }

    /// For a statement's Timestamps: that of the first such column in a table that it names.
    pub fn of_statement(db: &Connection, statement: &Statement) -> Result<Self> {
        if statement.values.iter().all(|constant| constant.ty != Type::Timestamp) {
            return Ok(Self::default());
        }
        let mut named = db.prepare(
            "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND instr(lower(?1), lower(name)) \
             AND lower(?1) || ' ' GLOB '*[^a-z0-9_]' || lower(name) || '[^a-z0-9_]*' ORDER BY instr(lower(?1), lower(name))",
        )?;
        for name in named.query_map([&statement.text], |row| row.get::<_, String>(0))? {
            let name = name?;
            let table = describe(db, &name)?.unwrap_or_default();
            if let Some(column) = table.columns.iter().find(|column| column.ty == Some(Type::Timestamp)) {
                return Self::of_column(db, &name, &column.name, table.is_ours);
            }
        }
        Ok(Self::default())
    }

    pub fn has_zone(self) -> bool {
        self.ending != Ending::Nothing
    }

    pub fn write(self, instant: i64, zone: &Zone, out: &mut String) {
        let zone = if let Ending::Utc(_) = self.ending { &Zone::UTC } else { zone };
        let iso = Value::Timestamp(instant).to_text(zone).unwrap_or_default();
        let (date, time) = iso.split_once('T').unwrap_or_default();
        let (time, offset) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
        let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
        out.extend([date, if self.has_t { "T" } else { " " }, time]);
        if self.is_padded || instant % SECOND != 0 {
            out.push_str(&format!(".{fraction:0<width$}", width = self.decimals));
        }
        out.push_str(match self.ending {
            Ending::Nothing => "",
            Ending::Utc(ending) => ending,
            Ending::Offset => offset,
        });
    }
}
