//! Reads the spellings of dates and times that have only one meaning.

use super::Zone;
use super::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use super::cursor::Cursor;

/// A date, and what was written after it.
#[derive(Debug, PartialEq)]
pub struct Moment {
    pub date: i32,
    pub time: i64,
    pub offset: Option<i64>,
}

impl Moment {
    /// Reads `2024-03-09`, `2024/3/9`, `20240309` or `2024年3月9日`, then perhaps a time and an offset.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_usual(text).or_else(|| Self::parse_any(text))
    }

    /// `2024-03-09 08:05:00`, perhaps with `T` and `Z`. Its digits have fixed places, so it is read much faster.
    #[inline]
    fn parse_usual(text: &str) -> Option<Self> {
        let (head, rest @ ([] | [b'Z'])) = text.as_bytes().split_first_chunk()? else { return None };
        let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, b':', _, _] = head else { return None };
        let pair = |at: usize, limit: i64| {
            let [tens, ones] = [head[at], head[at + 1]].map(|digit| i64::from(digit.wrapping_sub(b'0')));
            Some(tens * 10 + ones).filter(|number| ones < 10 && *number < limit)
        };
        Some(Self {
            date: calendar::date(pair(0, 100)? * 100 + pair(2, 100)?, pair(5, 13)?, pair(8, 32)?)?,
            time: pair(11, 24)? * HOUR + pair(14, 60)? * MINUTE + pair(17, 60)? * SECOND,
            offset: rest.first().map(|_| 0),
        })
    }

    fn parse_any(text: &str) -> Option<Self> {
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

    #[inline]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_changes_no_result() {
        for usual in ["2024-02-29T23:59:50Z", "0001-10-31 20:00:00"] {
            assert!(Moment::parse_usual(usual).is_some());
            for (at, character) in (0..usual.len()).flat_map(|at| (' '..='~').chain(['é']).map(move |it| (at, it))) {
                let text = format!("{}{character}{}", &usual[..at], &usual[at + 1..]);
                assert_eq!(Moment::parse(&text), Moment::parse_any(&text), "{text}");
            }
        }
    }
}
