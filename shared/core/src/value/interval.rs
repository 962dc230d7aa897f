use std::fmt::Write;

use super::Decimal;
use super::calendar::{self, DAY, HOUR, MINUTE, SECOND};

/// Months, days and time are kept apart, because neither a month nor a day has one length.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

const fn of(months: i32, days: i32, micros: i64) -> Interval {
    Interval { months, days, micros }
}

impl Interval {
    pub const BYTES: usize = 16;

    /// Elapsed time, with each 24 hours as a day.
    pub fn elapsed(micros: i64) -> Self {
        of(0, (micros / DAY) as i32, micros % DAY)
    }

    /// For comparing only: a month is 30 days and a day 24 hours, as in PostgreSQL.
    pub fn length(self) -> i128 {
        (i128::from(self.months) * 30 + i128::from(self.days)) * i128::from(DAY) + i128::from(self.micros)
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let (months, days) = (self.months.checked_add(other.months)?, self.days.checked_add(other.days)?);
        Some(of(months, days, self.micros.checked_add(other.micros)?))
    }

    pub fn negated(self) -> Option<Self> {
        Some(of(self.months.checked_neg()?, self.days.checked_neg()?, self.micros.checked_neg()?))
    }

    /// A fraction of a month spills into days, and a fraction of a day into time.
    pub fn scaled(self, times: Decimal, over: Decimal) -> Option<Self> {
        let scale = |part: i64| Decimal::from(part).times(times)?.over(over)?.rounded(15);
        let cut = |part: Decimal, smaller_units: i64| {
            let whole = i32::try_from(part.rounded(12)?.units() / 10_i128.pow(12)).ok()?;
            Some((whole, part.plus((-i64::from(whole)).into())?.times(smaller_units.into())?))
        };
        let (months, more_days) = cut(scale(self.months.into())?, 30)?;
        let (days, more_micros) = cut(scale(self.days.into())?.plus(more_days)?, DAY)?;
        Some(of(months, days, scale(self.micros)?.plus(more_micros)?.rounded(0)?.to_int()?))
    }

    /// Reads `P1M2DT3H`, `1 day 2 hours` or `1 day 02:00:00`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        if let Some(iso) = text.strip_prefix("-p") {
            return Self::parse_iso(iso)?.negated();
        }
        if let Some(words) = text.strip_suffix(" ago") {
            return Self::parse_words(words)?.negated();
        }
        text.strip_prefix('p').map_or_else(|| Self::parse_words(&text), Self::parse_iso)
    }

    fn parse_iso(text: &str) -> Option<Self> {
        let (date, time) = text.split_once('t').unwrap_or((text, ""));
        let mut sum = None;
        for (parts, letters, m) in [(date, "ymwd", "month"), (time, "hms", "minute")] {
            for part in parts.split_inclusive(|c: char| c.is_ascii_alphabetic()) {
                let (count, letter) = part.split_at_checked(part.len() - 1).filter(|(_, l)| letters.contains(l))?;
                let part = Self::counted(count, if letter == "m" { m } else { letter })?;
                sum = Some(part.plus(sum.unwrap_or_default())?);
            }
        }
        sum
    }

    fn parse_words(text: &str) -> Option<Self> {
        let (mut rest, mut sum) = (text, None);
        while !rest.is_empty() {
            let (count, after) =
                rest.split_at(rest.find(|c: char| c == ' ' || c.is_alphabetic()).unwrap_or(rest.len()));
            let after = after.trim_start();
            let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            let part = if unit.is_empty() { Self::parse_clock(count) } else { Self::counted(count, unit) };
            sum = Some(part?.plus(sum.unwrap_or_default())?);
            rest = after.trim_start_matches(',').trim_start();
        }
        sum
    }

    fn parse_clock(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let parts: Vec<_> = unsigned.split(':').collect();
        if !matches!(parts.len(), 2 | 3) || unsigned.contains(['-', '+']) {
            return None;
        }
        // `1:30.5` is minutes and seconds. Only the first part may run past 59, and only the last have a fraction.
        let units = if parts.len() == 2 && parts[1].contains('.') { &["m", "s"][..] } else { &["h", "m", "s"] };
        let is_sixty = |part: &&str| part.parse().is_ok_and(|count: f64| count >= 60.0);
        if parts[1..].iter().any(is_sixty) || parts[..parts.len() - 1].concat().contains('.') {
            return None;
        }
        let mut parts = parts.into_iter().zip(units);
        let sum = parts.try_fold(Self::default(), |sum, (count, unit)| sum.plus(Self::counted(count, unit)?))?;
        if text.starts_with('-') { sum.negated() } else { Some(sum) }
    }

    fn counted(count: &str, unit: &str) -> Option<Self> {
        let one = match unit {
            "y" | "yr" | "yrs" | "year" | "years" => {
                return Some(of(Decimal::parse(count)?.times(12.into())?.rounded(0)?.to_int()?.try_into().ok()?, 0, 0));
            }
            "mon" | "mons" | "month" | "months" => of(1, 0, 0),
            "w" | "week" | "weeks" => of(0, 7, 0),
            "d" | "day" | "days" => of(0, 1, 0),
            "h" | "hr" | "hrs" | "hour" | "hours" => of(0, 0, HOUR),
            "m" | "min" | "mins" | "minute" | "minutes" => of(0, 0, MINUTE),
            "s" | "sec" | "secs" | "second" | "seconds" => of(0, 0, SECOND),
            "ms" | "millisecond" | "milliseconds" => of(0, 0, 1000),
            "us" | "microsecond" | "microseconds" => of(0, 0, 1),
            _ => return None,
        };
        one.scaled(Decimal::parse(count)?, 1.into())
    }

    /// ISO 8601, where each part carries its own sign.
    pub fn write(self, out: &mut String) {
        let part = |out: &mut String, count: i64, letter: char| {
            if count != 0 {
                let _ = write!(out, "{count}{letter}");
            }
        };
        out.push('P');
        part(out, (self.months / 12).into(), 'Y');
        part(out, (self.months % 12).into(), 'M');
        part(out, self.days.into(), 'D');
        let is_zero = self.months == 0 && self.days == 0 && self.micros == 0;
        if self.micros != 0 || is_zero {
            out.push('T');
        }
        part(out, self.micros / HOUR, 'H');
        part(out, self.micros / MINUTE % 60, 'M');
        let micros = self.micros % MINUTE;
        if micros != 0 || is_zero {
            let _ = write!(out, "{}{}", if micros < 0 { "-" } else { "" }, micros.abs() / SECOND);
            calendar::write_fraction(micros.abs() % SECOND, out);
            out.push('S');
        }
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let dates = u128::from(self.months as u32) << 32 | u128::from(self.days as u32);
        (dates << 64 | u128::from(self.micros as u64)).to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        of((bits >> 96) as i32, (bits >> 64) as i32, bits as i64)
    }
}
