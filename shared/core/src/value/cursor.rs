use super::calendar::{self, DAY, HOUR, MINUTE, SECOND};

/// The text that is still to be read.
pub(super) struct Cursor<'a>(pub &'a str);

impl Cursor<'_> {
    #[inline]
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    /// As [`Self::eat`], in either letter case.
    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let parts = self.0.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        parts.map(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline]
    pub fn digits(&self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    #[inline]
    pub fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let (mut number, mut len) = (0, 0);
        while len < most
            && let Some(digit @ b'0'..=b'9') = self.0.as_bytes().get(len)
        {
            (number, len) = (number * 10 + i64::from(digit - b'0'), len + 1);
        }
        self.0 = &self.0[len..];
        (len >= least).then_some(number)
    }

    pub fn date(&mut self) -> Option<i32> {
        let year = self.number(4, 4)?;
        if self.digits() > 0 {
            return calendar::date(year, self.number(2, 2)?, self.number(2, 2)?);
        }
        let (after_year, month, after_month) = (self.mark()?, self.number(1, 2)?, self.mark()?);
        let day = self.number(1, 2)?;
        match after_year {
            '-' | '/' | '.' if after_month == after_year => calendar::date(year, month, day),
            '年' if after_month == '月' && self.eat("日") => calendar::date(year, month, day),
            _ => None,
        }
    }

    #[inline]
    fn mark(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        chars.next().inspect(|_| self.0 = chars.as_str())
    }

    pub fn time(&mut self) -> Option<i64> {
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
    pub fn fraction(&mut self) -> Option<i64> {
        let length = self.digits().min(7);
        let tenths = self.number(1, length)? * 10_i64.pow(7 - length as u32);
        self.0 = &self.0[self.digits()..];
        Some((tenths + 5) / 10)
    }

    pub fn offset(&mut self) -> Option<i64> {
        if self.eat_word("Z") || self.eat_word("UTC") || self.eat_word("GMT") {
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
