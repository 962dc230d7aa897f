//! How a file spells numbers, dates and NULL, where that is not how weir does.

use super::{Kind, Syntax};
use crate::value::{Fault, Format, Type, Value, Zone, cast, has_year_last};

/// With the month's name, a date has only one meaning.
const NAMED_MONTHS: [&str; 5] = ["d-MMM-yyyy", "d MMM yyyy", "d MMMM yyyy", "MMM d, yyyy", "MMMM d, yyyy"];

/// What exports commonly write for NULL.
const PLACEHOLDERS: [&str; 9] = ["null", "na", "n/a", "#n/a", "nan", "none", "nil", "-", "\\n"];

/// What groups digits, besides whichever of `.` and `,` is not the decimal mark.
const GROUPERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Debug, Default)]
pub struct Notation {
    pub decimal: Option<char>,
    pub dates: Vec<Format>,
    pub nulls: Vec<String>,
}

impl Notation {
    #[inline]
    pub(super) fn is_null(&self, text: &str) -> bool {
        self.nulls.iter().any(|null| null == text.trim())
    }

    /// Whether a text that casts to `ty` means just that.
    pub(super) fn is_plain(&self, ty: Type) -> bool {
        self.nulls.is_empty()
            && match ty {
                Type::Date | Type::Timestamp => self.dates.is_empty(),
                _ => !ty.is_number() || self.decimal.is_none(),
            }
    }

    /// Of a CSV cell.
    pub(super) fn kind(&self, text: &str, zone: &Zone) -> Kind {
        let (plain, mut number) = (Kind::of(text, Syntax::Text, zone), String::new());
        match self.decimal {
            _ if self.is_null(text) => Kind::Nothing,
            // Digits with spaces between them are more often a phone number.
            Some(mark) if !text.contains(GROUPERS) && respell(text, mark, &mut number) => {
                let kind = Kind::of(&number, Syntax::Text, zone);
                if kind.ty().is_number() { kind } else { self.kind_of_date(text, plain, zone) }
            }
            Some(_) if plain.ty().is_number() => Kind::Text,
            _ => self.kind_of_date(text, plain, zone),
        }
    }

    fn kind_of_date(&self, text: &str, plain: Kind, zone: &Zone) -> Kind {
        let reads = |format: &&Format| plain == Kind::Text && format.read(text, Type::Timestamp, zone).is_ok();
        match self.dates.iter().filter(|_| !text.trim().is_empty()).find(reads) {
            Some(format) if format.has_time() => Kind::Timestamp,
            Some(_) => Kind::Date,
            None => plain,
        }
    }

    /// As a cast, but that its messages name the settings that would help.
    #[inline]
    pub(super) fn read<'a>(
        &self,
        text: &'a str,
        ty: Type,
        zone: &Zone,
        [spelling, scratch]: &'a mut [String; 2],
    ) -> Result<Value<'a>, Fault> {
        let plain = match (ty, self.decimal) {
            _ if self.is_null(text) => return Ok(Value::Null),
            (Type::Text, _) => return Ok(Value::Text(text)),
            (Type::Date | Type::Timestamp, _) if let Some(read) = read_date(&self.dates, text, ty, zone) => {
                return read;
            }
            (_, Some(mark)) if ty.is_number() => match respell(text, mark, spelling) {
                true => spelling,
                false => {
                    return Err(refusal(text, ty, zone, &format!("it is not a number whose `decimal` is \"{mark}\"")));
                }
            },
            _ => text,
        };
        cast(Value::Text(plain), ty, zone, scratch).or_else(|fault| self.read_otherwise(text, ty, zone, fault))
    }

    #[cold]
    fn read_otherwise(&self, text: &str, ty: Type, zone: &Zone, fault: Fault) -> Result<Value<'static>, Fault> {
        static NAMED: std::sync::LazyLock<Vec<Format>> = std::sync::LazyLock::new(|| {
            NAMED_MONTHS.iter().flat_map(|format| Format::for_reading(format, Type::Date)).collect()
        });
        let is_date = matches!(ty, Type::Date | Type::Timestamp);
        let is_spelled_with = |mark| respell(text, mark, &mut String::new());
        let is_numeral = text.trim().chars().all(|c| c.is_ascii_digit() || "+-.,".contains(c) || GROUPERS.contains(&c));
        let why = match (is_spelled_with('.'), is_spelled_with(',')) {
            _ if is_date && let Some(read) = read_date(&NAMED, text, ty, zone) => return read,
            _ if PLACEHOLDERS.contains(&&*text.trim().to_lowercase()) => "if it means NULL, list it in `null_values`",
            _ if is_date && !self.dates.is_empty() => "it is not written as `date_format` says",
            _ if is_date && has_year_last(text.trim()) => {
                "the day or the month may come first; say which with `date_format`, such as dd/MM/yyyy or MM/dd/yyyy"
            }
            _ if is_date => return Err(format!("{fault}; `date_format` reads other spellings")),
            _ if !ty.is_number() || self.decimal.is_some() || !is_numeral => return Err(fault),
            _ if text.trim().parse::<f64>().is_ok() && !is_spelled_with(',') => return Err(fault),
            _ if text.trim().parse::<i128>().is_ok() => return Err(fault),
            (true, false) => "its digits are grouped; set `decimal: \".\"`",
            (false, true) => "it has a decimal comma; set `decimal: \",\"`",
            _ => "its marks may be decimal or may group digits; set `decimal` to \".\" or \",\"",
        };
        Err(refusal(text, ty, zone, why))
    }
}

fn refusal(text: &str, ty: Type, zone: &Zone, why: &str) -> Fault {
    format!("cannot convert {} to {ty}: {why}", Value::Text(text).quoted(zone))
}

/// `None` if it is written in none of `formats`. After a format of only a date, a time may follow as weir writes it.
fn read_date(formats: &[Format], text: &str, ty: Type, zone: &Zone) -> Option<Result<Value<'static>, Fault>> {
    formats.iter().find_map(|format| {
        if format.fits(text) {
            return Some(format.read(text, ty, zone));
        }
        let (date, time) = text.trim().rsplit_once(' ').filter(|(date, _)| !format.has_time() && format.fits(date))?;
        let day = match format.read(date, Type::Date, zone).and_then(|day| day.to_text(zone)) {
            Ok(day) => day,
            Err(fault) => return Some(Err(fault)),
        };
        match cast(Value::Text(&format!("{day} {time}")), ty, zone, &mut String::new()).ok()? {
            Value::Date(days) => Some(Ok(Value::Date(days))),
            Value::Timestamp(instant) => Some(Ok(Value::Timestamp(instant))),
            _ => None,
        }
    })
}

/// Writes a number whose decimal mark is `mark` with a point, and without its groups. False if the other mark is
/// anywhere but between proper groups: with a decimal comma, `1.5` is not 15.
fn respell(text: &str, mark: char, out: &mut String) -> bool {
    let (text, other) = (text.trim(), if mark == ',' { '.' } else { ',' });
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let digits = whole.trim_start_matches(['-', '+']);
    out.clear();
    out.push_str(&whole[..whole.len() - digits.len()]);
    match digits.chars().find(|c| *c == other || GROUPERS.contains(c)) {
        None => out.push_str(digits),
        Some(grouper) => {
            let groups: Vec<_> = digits.split(grouper).collect();
            let [first, middle @ .., last] = &groups[..] else { return false };
            // India writes 12,34,567.
            let is_even = [3, 2].iter().any(|size| first.len() <= *size && middle.iter().all(|it| it.len() == *size));
            out.extend(groups.iter().copied());
            let has_only_digits = groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
            if !(is_even && has_only_digits && last.len() == 3 && !first.is_empty() && !first.starts_with('0')) {
                return false;
            }
        }
    }
    out.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    fraction.is_none_or(|fraction| !fraction.contains(['.', ',']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(notation: &Notation, text: &str, ty: Type) -> String {
        let read = notation.read(text, ty, &Zone::UTC, &mut Default::default()).and_then(|it| it.to_text(&Zone::UTC));
        read.unwrap_or_else(|fault| fault)
    }

    #[test]
    fn only_proper_groups_are_dropped() {
        let german = Notation { decimal: Some(','), ..Notation::default() };
        for (text, number) in [("1234,5", "1234.5"), ("-1.234.567,80", "-1234567.80"), ("1 234", "1234"), (",5", "0.5")]
        {
            assert_eq!(read(&german, text, Type::NUMERIC), number);
        }
        for text in ["1.5", "1.2345", "0.123", "1234.567", "1,234.50", "1,2,3", "1.234 567", "09.03.2024"] {
            assert!(read(&german, text, Type::NUMERIC).contains("`decimal`"), "{text}");
            assert_eq!(german.kind(text, &Zone::UTC), Kind::Text, "{text}");
        }
        assert_eq!(read(&Notation { decimal: Some('.'), ..german }, "12,34,567.5", Type::Float), "1234567.5");
    }

    #[test]
    fn a_date_is_read_by_its_format_or_not_at_all() {
        let dates = vec![Format::for_reading("yyyy/dd/MM", Type::Date).unwrap()];
        let notation = Notation { dates, ..Notation::default() };
        assert_eq!(read(&notation, "2024/03/04", Type::Date), "2024-04-03");
        assert_eq!(read(&notation, "2024/03/04 8:05", Type::Timestamp), "2024-04-03T08:05:00Z");
        assert_eq!(read(&notation, "2024-03-04", Type::Date), "2024-03-04");
        assert_eq!(read(&notation, "Mar 4, 2024", Type::Date), "2024-03-04");
        for text in ["2024/03/13", "2024/03/13 8:05"] {
            assert!(read(&notation, text, Type::Timestamp).ends_with("there is no such day or time"), "{text}");
        }
    }
}
