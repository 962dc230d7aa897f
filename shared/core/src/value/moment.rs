//! Reads the spellings of dates and times that have only one meaning.

use super::Zone;
use super::calendar::{self, DAY, HOUR, MINUTE, SECOND};

/// A date, and what was written after it.
pub struct Moment {
    pub date: i32,
    time: i64,
    offset: Option<i64>,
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

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    #[inline]
    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    #[inline]
    fn digits(&self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    #[inline]
    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let (digits, rest) = self.0.split_at(self.digits().min(most));
        self.0 = rest;
        (digits.len() >= least).then(|| digits.bytes().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
    }

    fn date(&mut self) -> Option<i32> {
        let year = self.number(4, 4)?;
        if self.digits() > 0 {
            return calendar::date(year, self.number(2, 2)?, self.number(2, 2)?);
        }
        let marks = [("-", "-", ""), ("/", "/", ""), (".", ".", ""), ("年", "月", "日")];
        let (_, after_month, after_day) = marks.into_iter().find(|(after_year, ..)| self.eat(after_year))?;
        let month = self.number(1, 2).filter(|_| self.eat(after_month))?;
        let day = self.number(1, 2).filter(|_| self.eat(after_day))?;
        calendar::date(year, month, day)
    }

    fn time(&mut self) -> Option<i64> {
        let is_basic = matches!(self.digits(), 4 | 6);
        let hour = self.number(1, 2).filter(|_| is_basic || self.eat(":"))?;
        let minute = self.number(2, 2)?;
        let has_seconds = if is_basic { self.digits() > 0 } else { self.eat(":") };
        let second = if has_seconds { self.number(2, 2)? } else { 0 };
        let fraction = if has_seconds && (self.eat(".") || self.eat(",")) { self.fraction()? } else { 0 };
        // As in ISO 8601, a minute may have a leap second, and a day may end at 24:00.
        let time = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
        (minute < 60 && second <= 60 && time <= DAY).then_some(time)
    }

    /// In microseconds, rounded.
    fn fraction(&mut self) -> Option<i64> {
        let length = self.digits().min(7);
        let tenths = self.number(1, length)? * 10_i64.pow(7 - length as u32);
        self.0 = &self.0[self.digits()..];
        Some((tenths + 5) / 10)
    }

    fn offset(&mut self) -> Option<i64> {
        if self.eat("Z") || self.eat("z") || self.eat("UTC") || self.eat("GMT") {
            return Some(0);
        }
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let mut offset = self.number(1, 2).filter(|hours| *hours < 24)? * HOUR;
        for unit in [MINUTE, SECOND] {
            if self.eat(":") || self.digits() > 0 {
                offset += self.number(2, 2).filter(|count| *count < 60)? * unit;
            }
        }
        Some(sign * offset)
    }
}
