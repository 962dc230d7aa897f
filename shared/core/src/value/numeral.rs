//! A decimal number as it is written, with any number of digits.

use super::Decimal;
use super::decimal::POWERS;
use crate::limits::NUMERIC_DIGITS;

const DIGITS: i64 = NUMERIC_DIGITS as i64;

pub(super) struct Numeral<'a> {
    is_negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

impl<'a> Numeral<'a> {
    /// Reads `-12.50` or `1.25e3`.
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
        let exponent = if rest.is_empty() { 0 } else { rest.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into() };
        let (whole, fraction) = (whole.as_bytes(), fraction.as_bytes());
        (whole.len() + fraction.len() > 0).then_some(Self {
            is_negative: text.starts_with('-'),
            whole,
            fraction,
            exponent,
        })
    }

    /// With the decimals that were written or, if they are too many, without the zeros at their end.
    #[inline]
    pub fn exact(&self) -> Option<Decimal> {
        let written = self.fraction.len() as i64 - self.exponent;
        let as_written = (written <= DIGITS).then(|| self.rounded(written.max(0) as u8)).flatten();
        as_written.or_else(|| {
            let needed = match self.digits().rev().position(|digit| digit != 0) {
                Some(zeros) => written - zeros as i64,
                None => 0,
            };
            self.rounded(needed.max(0).try_into().ok()?)
        })
    }

    /// With exactly `scale` decimals, rounded half away from zero.
    #[inline]
    pub fn rounded(&self, scale: u8) -> Option<Decimal> {
        let kept = self.whole.len() as i64 + self.exponent + i64::from(scale);
        let written = (self.whole.len() + self.fraction.len()) as i64;
        // Most numbers need no rounding, and fit 64 bits.
        if (written..=18).contains(&kept) {
            let units = self.digits().fold(0, |sum, digit| sum * 10 + i64::from(digit))
                * POWERS[(kept - written) as usize] as i64;
            return Decimal::new(if self.is_negative { -units } else { units }.into(), scale.into());
        }
        let (mut digits, mut units) = (self.digits(), 0_i128);
        for _ in 0..kept {
            if units >= POWERS[DIGITS as usize - 1] {
                return None;
            }
            units = units * 10 + i128::from(digits.next().unwrap_or(0));
        }
        units += i128::from(kept >= 0 && digits.next() >= Some(5));
        Decimal::new(if self.is_negative { -units } else { units }, scale.into())
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.iter().chain(self.fraction).map(|digit| digit - b'0')
    }
}
