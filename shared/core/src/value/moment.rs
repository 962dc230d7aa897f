//! Reads the spellings of dates and times that have only one meaning.

use super::Zone;
use super::calendar::DAY;
use super::cursor::Cursor;

/// A date, and what was written after it.
pub struct Moment {
    pub date: i32,
    pub time: i64,
    pub offset: Option<i64>,
}

impl Moment {
    /// Reads `2024-03-09`, `2024/3/9`, `20240309` or `2024年3月9日`, then perhaps a time and an offset.
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = Cursor(text);
        let mut moment = Self { date: rest.date()?, time: 0, offset: None };
        if !rest.0.is_empty() {
            let _ = rest.eat("T") || rest.eat("t") || rest.eat(" ");
            moment.time = rest.time()?;
            rest.eat(" ");
        }
        if !rest.0.is_empty() {
            moment.offset = Some(rest.offset()?);
        }
        rest.0.is_empty().then_some(moment)
    }

    pub fn instant(&self, zone: &Zone) -> Option<i64> {
        let wall_clock = i64::from(self.date) * DAY + self.time;
        match self.offset {
            Some(offset) => zone.checked(wall_clock - offset),
            None => zone.instant(wall_clock),
        }
    }
}

/// Reads `8:05`, `08:05:00` or `08:05:00.25`.
pub fn parse_time(text: &str) -> Option<i64> {
    let mut rest = Cursor(text);
    rest.time().filter(|_| rest.0.is_empty())
}

/// Whether `text` starts like `03/04/2024`, where either number could be the month.
pub fn has_year_last(text: &str) -> bool {
    let mut rest = Cursor(text);
    let mut part = || rest.number(1, 2).is_some() && (rest.eat("/") || rest.eat(".") || rest.eat("-"));
    part() && part() && rest.number(2, 4).is_some()
}
