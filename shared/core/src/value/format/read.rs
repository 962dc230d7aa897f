//! Reading is strict: all of the text must fit, the day must exist, and what is said twice must agree.

use super::Field::{
    self, ClockHour, Day, Fraction, Half, Hour, Minute, Month, Offset, Second, ShortYear, Weekday, Year,
};
use super::{Format, Piece, refusal};
use crate::value::calendar::{self, HOUR, MINUTE, SECOND};
use crate::value::cursor::Cursor;
use crate::value::moment::Moment;
use crate::value::{Fault, Type, Value, Zone};
use crate::wording::excerpt;

/// The value of each [`Field`] that the text gave.
#[derive(Default)]
struct Found([Option<i64>; Offset as usize + 1]);

impl Format {
    /// A format that says enough to read a `ty` without a guess.
    pub fn for_reading(source: &str, ty: Type) -> Result<Self, Fault> {
        let format = Self::parse(source)?;
        let has = |fields: &[Field]| format.has(fields);
        let is_short = |piece: &&Piece| matches!(piece, Piece::Number(field, 1) if *field != Fraction);
        let mut runs = format.pieces.split(|piece| !matches!(piece, Piece::Number(..)));
        let why = match ty {
            Type::Time if !has(&[Hour, ClockHour, Minute, Second]) => "it has no time of day",
            Type::Date | Type::Timestamp if !has(&[Year, ShortYear]) => "it has no year",
            Type::Date | Type::Timestamp if !has(&[Month]) && has(&[Day, Minute]) => {
                "it has no month; `MM` is the month and `mm` the minute"
            }
            _ if has(&[Hour, ClockHour]) && has(&[Second]) && !has(&[Minute]) => {
                "it has no minute; `MM` is the month and `mm` the minute"
            }
            _ if has(&[ClockHour]) && !has(&[Half, Hour]) => "`hh` counts to 12 and needs `a`; `HH` counts to 23",
            _ if runs.any(|run| run.iter().filter(is_short).count() > 1) => {
                "two numbers of one or two digits have nothing between them"
            }
            _ => return Ok(format),
        };
        Err(refusal(source, why))
    }

    /// As in a cast, outer spaces are ignored and empty text is NULL.
    pub fn read(&self, text: &str, ty: Type, zone: &Zone) -> Result<Value<'static>, Fault> {
        if text.trim().is_empty() {
            return Ok(Value::Null);
        }
        let value = |found: Found| {
            let moment = Moment { date: found.date()?, time: found.time()?, offset: found.get(Offset) };
            match ty {
                Type::Date => Some(Value::Date(moment.date)),
                Type::Time => Some(Value::Time(moment.time)),
                _ => moment.instant(zone).map(Value::Timestamp),
            }
        };
        let why = match self.scan(text.trim()).or_else(|| self.scan(text)).map(value) {
            Some(Some(value)) => return Ok(value),
            Some(None) => ": there is no such day or time",
            None => "",
        };
        let (text, format) = (Value::Text(text).quoted(zone), excerpt(&self.source, 100));
        Err(format!("cannot convert {text} to {ty} with the format `{format}`{why}"))
    }

    /// Whether `text` is written in it, be there such a day or not.
    pub fn fits(&self, text: &str) -> bool {
        self.scan(text.trim()).is_some()
    }

    fn scan(&self, text: &str) -> Option<Found> {
        let (mut rest, mut found) = (Cursor(text), Found::default());
        for (index, piece) in self.pieces.iter().enumerate() {
            let (field, value) = match *piece {
                Piece::Plain(c) => {
                    rest.0 = rest.0.strip_prefix(c)?;
                    continue;
                }
                Piece::Number(field, width) => (field, self.number(&mut rest, index, field, width)?),
                Piece::Name(field, names, length) => {
                    (field, names.iter().position(|name| rest.eat_word(name.get(..length).unwrap_or(name)))? as i64 + 1)
                }
                Piece::Offset(_) => (Offset, rest.offset()?),
            };
            if *found.0[field as usize].get_or_insert(value) != value {
                return None;
            }
        }
        rest.0.is_empty().then_some(found)
    }

    fn number(&self, rest: &mut Cursor<'_>, index: usize, field: Field, width: usize) -> Option<i64> {
        let width_of = |piece: &Piece| if let Piece::Number(_, width) = piece { Some(*width) } else { None };
        let mut following = self.pieces[index + 1..].iter().map_while(width_of).peekable();
        let is_alone = following.peek().is_none() && self.pieces[..index].last().and_then(width_of).is_none();
        let length = match (field, width) {
            (Fraction, _) if is_alone => rest.digits().clamp(1, width),
            (Fraction, _) => width,
            // It leaves their digits to the numbers that follow, so `Hmm` reads both 805 and 1805.
            (_, 1) => rest.digits().saturating_sub(following.sum()).clamp(1, 2),
            (Month | Day | Hour | ClockHour, _) if is_alone => rest.digits().clamp(1, 2),
            _ => width,
        };
        let number = rest.number(length, length)?;
        let unit = 10_i64.pow(length as u32);
        Some(if field == Fraction { (number * SECOND + unit / 2) / unit } else { number })
    }
}

impl Found {
    fn get(&self, field: Field) -> Option<i64> {
        self.0[field as usize]
    }

    fn agrees(&self, field: Field, value: i64) -> bool {
        self.get(field).is_none_or(|found| found == value)
    }

    fn date(&self) -> Option<i32> {
        let from_short = self.get(ShortYear).map(|year| year + if year < 70 { 2000 } else { 1900 });
        // Only a Time is read without a year, and then the date is not used.
        let Some(year) = self.get(Year).or(from_short) else { return Some(0) };
        let days = calendar::date(year, self.get(Month).unwrap_or(1), self.get(Day).unwrap_or(1))?;
        (self.agrees(ShortYear, year % 100) && self.agrees(Weekday, calendar::weekday(days))).then_some(days)
    }

    fn time(&self) -> Option<i64> {
        let on_clock = self.get(ClockHour).unwrap_or(0) % 12 + 12 * (self.get(Half).unwrap_or(1) - 1);
        let hour = self.get(Hour).unwrap_or(on_clock);
        let [minute, second, fraction] = [Minute, Second, Fraction].map(|field| self.get(field).unwrap_or(0));
        let agrees = self.agrees(ClockHour, (hour + 11) % 12 + 1) && self.agrees(Half, hour / 12 + 1);
        (agrees && hour < 24 && minute < 60 && second < 60)
            .then_some(hour * HOUR + minute * MINUTE + second * SECOND + fraction)
    }
}
