//! Exact decimals of up to 38 digits. A result that needs more is `None`, never rounded.

use std::cmp::Ordering;

use arrow_buffer::i256;

use super::Digits;
use super::numeral::Numeral;
use crate::limits::NUMERIC_DIGITS;

const MAX_SCALE: u32 = NUMERIC_DIGITS as u32;

/// The decimals of a quotient, where 38 digits allow.
pub(super) const QUOTIENT_SCALE: i32 = 16;

pub(super) const POWERS: [i128; MAX_SCALE as usize + 1] = {
    let mut powers = [1; MAX_SCALE as usize + 1];
    let mut n = 1;
    while n < powers.len() {
        powers[n] = powers[n - 1] * 10;
        n += 1;
    }
    powers
};

/// `units` × 10^-`scale`. Each value has its own scale, so `12.50` keeps its zero, and a row's result
/// never depends on the rows beside it.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    units: i128,
    scale: u8,
}

impl Decimal {
    pub const BYTES: usize = 17;

    pub fn new(units: i128, scale: u32) -> Option<Self> {
        let fits = units.unsigned_abs() < POWERS[MAX_SCALE as usize] as u128 && scale <= MAX_SCALE;
        fits.then_some(Self { units, scale: scale as u8 })
    }

    /// Gives up trailing zeros, and nothing else, to fit.
    pub(super) fn narrowed(mut units: i256, mut scale: u32) -> Option<Self> {
        let ten = i256::from_i128(10);
        loop {
            let fitted = units.to_i128().and_then(|units| Self::new(units, scale));
            if fitted.is_some() || scale == 0 || units % ten != i256::ZERO {
                return fitted;
            }
            (units, scale) = (units / ten, scale - 1);
        }
    }

    pub fn units(self) -> i128 {
        self.units
    }

    pub fn scale(self) -> u8 {
        self.scale
    }

    pub fn is_zero(self) -> bool {
        self.units == 0
    }

    /// Reads `-12.50` or `1.25e3`.
    pub fn parse(text: &str) -> Option<Self> {
        Numeral::parse(text)?.exact()
    }

    /// The shortest decimal that reads back as `value`.
    pub fn from_float(value: f64) -> Option<Self> {
        Self::parse(&format!("{value:e}"))
    }

    /// The nearest Float.
    pub fn to_float(self) -> f64 {
        if self.units.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && self.scale <= 22 {
            // Both operands are exact, so the one rounding is the right one.
            self.units as i64 as f64 / POWERS[usize::from(self.scale)] as f64
        } else {
            format!("{}e-{}", self.units, self.scale).parse().unwrap_or_default()
        }
    }

    /// The same number as an Int, if it is one.
    pub fn to_int(self) -> Option<i64> {
        self.rounded(0).filter(|whole| *whole == self)?.units.try_into().ok()
    }

    /// With exactly `scale` decimals, rounded half away from zero.
    #[inline]
    pub fn rounded(self, scale: u8) -> Option<Self> {
        let power = *POWERS.get(usize::from(scale.abs_diff(self.scale)))?;
        let units = match scale.cmp(&self.scale) {
            Ordering::Equal => return Some(self),
            Ordering::Greater => self.units.checked_mul(power)?,
            Ordering::Less => (self.units + self.units.signum() * (power / 2)) / power,
        };
        Self::new(units, scale.into())
    }

    /// As a `Numeric(precision, scale)`.
    #[inline]
    pub fn fitted(self, Digits { precision, scale }: Digits) -> Option<Self> {
        self.rounded(scale).filter(|value| value.units.abs() < POWERS[usize::from(precision)])
    }

    /// Without the zeros at the end of its fraction.
    pub fn trimmed(self) -> Self {
        (0..self.scale()).filter_map(|scale| self.rounded(scale)).find(|shorter| *shorter == self).unwrap_or(self)
    }

    pub fn negated(self) -> Self {
        Self { units: -self.units, ..self }
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other);
        Self::narrowed(a + b, scale)
    }

    pub fn times(self, other: Self) -> Option<Self> {
        Self::narrowed(self.shifted(0) * other.shifted(0), u32::from(self.scale + other.scale))
    }

    /// The remainder, with the sign of `self`. `other` is not zero.
    pub fn modulo(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other);
        Self::narrowed(a % b, scale)
    }

    /// The quotient without its fraction. `other` is not zero.
    pub fn whole_quotient(self, other: Self) -> Option<Self> {
        let (a, b, _) = self.aligned(other);
        Self::narrowed(a / b, 0)
    }

    /// The quotient, to at least 16 decimals and 16 digits where 38 allow. `other` is not zero.
    pub fn over(self, other: Self) -> Option<Self> {
        let (own_scale, other_scale, most) = (i32::from(self.scale), i32::from(other.scale), MAX_SCALE as i32);
        // The quotient has this many digits before the point, or one fewer.
        let whole = if self.is_zero() { 1 } else { self.magnitude() - other.magnitude() + 1 };
        let wanted = QUOTIENT_SCALE.max(QUOTIENT_SCALE + 1 - whole).max(own_scale).max(other_scale);
        let scale = wanted.min(most - whole).clamp(0, most);
        let shift = u32::try_from(scale + other_scale - own_scale).ok()?;
        let dividend = self.shifted(0).checked_mul(i256::from_i128(10).checked_pow(shift)?)?;
        let divisor = other.shifted(0);
        let half = divisor.wrapping_abs() / i256::from_i128(2) * dividend.signum();
        Self::narrowed(dividend.checked_add(half)? / divisor, scale as u32)
    }

    fn magnitude(self) -> i32 {
        self.units.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 - i32::from(self.scale)
    }

    fn shifted(self, places: u8) -> i256 {
        i256::from_i128(self.units).wrapping_mul(i256::from_i128(POWERS[usize::from(places)]))
    }

    fn aligned(self, other: Self) -> (i256, i256, u32) {
        let scale = self.scale.max(other.scale);
        (self.shifted(scale - self.scale), other.shifted(scale - other.scale), scale.into())
    }

    pub fn write(self, out: &mut String) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.units.unsigned_abs());
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(self.scale.into()));
        out.push_str(if self.units < 0 { "-" } else { "" });
        out.push_str(if whole.is_empty() { "0" } else { whole });
        if self.scale > 0 {
            out.push('.');
            out.extend(std::iter::repeat_n('0', usize::from(self.scale) - fraction.len()));
            out.push_str(fraction);
        }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [self.scale; Self::BYTES];
        bytes[1..].copy_from_slice(&self.units.to_le_bytes());
        bytes
    }

    #[inline]
    pub fn from_bytes([scale, units @ ..]: [u8; Self::BYTES]) -> Self {
        Self { units: i128::from_le_bytes(units), scale }
    }
}

impl From<i64> for Decimal {
    fn from(value: i64) -> Self {
        Self { units: value.into(), scale: 0 }
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.units.cmp(&other.units);
        }
        // Two factors of 64 bits cannot overflow.
        let crossed = |number: &Self, by: &Self| {
            Some(
                i128::from(i64::try_from(number.units).ok()?)
                    * i128::from(i64::try_from(POWERS[usize::from(by.scale)]).ok()?),
            )
        };
        if let Some((a, b)) = crossed(self, other).zip(crossed(other, self)) {
            return a.cmp(&b);
        }
        let (a, b, _) = self.aligned(*other);
        a.cmp(&b)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}
