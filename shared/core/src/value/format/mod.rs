//! Formats for dates and times, in Java's letters: `dd/MM/yyyy HH:mm`.

mod read;
mod write;

use super::{Fault, Type};
use crate::limits::PATTERN_BYTES;
use crate::wording::excerpt;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const HALVES: [&str; 2] = ["AM", "PM"];

#[derive(Debug)]
pub struct Format {
    source: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Field {
    Year,
    ShortYear,
    Month,
    Day,
    Weekday,
    Hour,
    /// From 1 to 12.
    ClockHour,
    /// 1 before noon, and 2 after.
    Half,
    Minute,
    Second,
    Fraction,
    Offset,
}

#[derive(Debug)]
enum Piece {
    Plain(char),
    /// With so many letters.
    Number(Field, usize),
    /// The name of a value that counts from 1, cut to so many letters.
    Name(Field, &'static [&'static str], usize),
    /// With this between its hours and minutes.
    Offset(&'static str),
}

impl Format {
    /// A format that writes a `ty`.
    pub fn for_writing(source: &str, ty: Type) -> Result<Self, Fault> {
        let format = Self::parse(source)?;
        let beyond_time = [Field::Year, Field::ShortYear, Field::Month, Field::Day, Field::Weekday, Field::Offset];
        if ty == Type::Time && format.has(&beyond_time) {
            return Err(refusal(source, "a Time has no date and no offset; `MM` is the month and `mm` the minute"));
        }
        Ok(format)
    }

    fn parse(source: &str) -> Result<Self, Fault> {
        if source.len() > PATTERN_BYTES {
            return Err(refusal(source, &format!("it is longer than {} KB", PATTERN_BYTES / 1024)));
        }
        let (mut pieces, mut chars, mut is_quoted) = (Vec::new(), source.chars().peekable(), false);
        while let Some(c) = chars.next() {
            if c == '\'' && chars.next_if_eq(&c).is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !c.is_ascii_alphabetic() {
                pieces.push(Piece::Plain(c));
            } else {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
                pieces.push(Piece::of(c, count).ok_or_else(|| refusal(source, &unknown(c, count)))?);
            }
        }
        if is_quoted {
            Err(refusal(source, "a quote is never closed"))
        } else {
            Ok(Self { source: source.into(), pieces })
        }
    }

    pub fn has_time(&self) -> bool {
        self.has(&[Field::Hour, Field::ClockHour])
    }

    fn has(&self, fields: &[Field]) -> bool {
        self.pieces.iter().any(|piece| match piece {
            Piece::Plain(_) => false,
            Piece::Number(field, _) | Piece::Name(field, ..) => fields.contains(field),
            Piece::Offset(_) => fields.contains(&Field::Offset),
        })
    }
}

impl Piece {
    fn of(letter: char, count: usize) -> Option<Self> {
        let number = |field| Self::Number(field, count);
        let name = |field, names| Self::Name(field, names, if count == 3 { 3 } else { usize::MAX });
        Some(match (letter, count) {
            ('y', 4) => number(Field::Year),
            ('y', 2) => number(Field::ShortYear),
            ('M', 1..=2) => number(Field::Month),
            ('M', 3..=4) => name(Field::Month, &MONTHS),
            ('d', 1..=2) => number(Field::Day),
            ('E', 3..=4) => name(Field::Weekday, &WEEKDAYS),
            ('H', 1..=2) => number(Field::Hour),
            ('h', 1..=2) => number(Field::ClockHour),
            ('a', 1) => name(Field::Half, &HALVES),
            ('m', 1..=2) => number(Field::Minute),
            ('s', 1..=2) => number(Field::Second),
            ('S', 1..=9) => number(Field::Fraction),
            ('X', 2) => Self::Offset(""),
            ('X', 3) => Self::Offset(":"),
            _ => return None,
        })
    }
}

fn unknown(letter: char, count: usize) -> String {
    let advice = match letter {
        'Y' | 'y' | 'u' => "the year is `yyyy` or `yy`",
        'D' | 'd' => "the day is `dd` or `d`",
        'Z' | 'z' | 'X' | 'x' => "the offset is `XXX` or `XX`, and a plain letter goes in single quotes",
        _ => {
            "the letters are yyyy yy MM M MMM MMMM dd d EEE EEEE HH H hh h a mm ss SSS XXX, and others go in single quotes"
        }
    };
    format!("`{}` means nothing; {advice}", excerpt(&letter.to_string().repeat(count), 20))
}

fn refusal(source: &str, why: &str) -> Fault {
    format!("cannot use the format `{}`: {why}", excerpt(source, 100))
}
