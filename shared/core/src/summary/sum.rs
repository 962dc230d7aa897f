//! A sum that never rounds or overflows on the way, so neither the order of rows nor their segments matter.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::value::{Value, Zone};

/// A term is cut into parts of so many digits, and 128 bits hold the sum of 2^64 of those.
const PART_DIGITS: i16 = 18;
const PART: i128 = 10_i128.pow(PART_DIGITS as u32);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sum {
    /// How many of each power of ten.
    powers: BTreeMap<i16, i128>,
    has_float: bool,
}

impl Sum {
    /// A Float counts as the decimal that it is written as, so 0.1 and 0.2 make 0.3.
    pub fn of<'a>(numbers: impl Iterator<Item = Value<'a>>) -> Self {
        let (mut sum, mut text) = (Self::default(), String::new());
        for number in numbers {
            match number {
                Value::Int(number) => sum.add_term(number.into(), 0),
                Value::Numeric(number) => sum.add_term(number.units(), -i16::from(number.scale())),
                Value::Float(number) => {
                    let (units, power) = shortest(number, &mut text);
                    sum.add_term(units, power);
                    sum.has_float = true;
                }
                _ => {}
            }
        }
        sum
    }

    fn add_term(&mut self, mut units: i128, mut power: i16) {
        while units.abs() >= PART {
            *self.powers.entry(power).or_default() += units % PART;
            (units, power) = (units / PART, power + PART_DIGITS);
        }
        *self.powers.entry(power).or_default() += units;
    }

    pub fn add(&mut self, other: &Self) {
        other.powers.iter().for_each(|(power, units)| *self.powers.entry(*power).or_default() += units);
        self.has_float |= other.has_float;
    }

    /// Every digit, with the most decimals that a term had. With a Float among the terms, the nearest Float.
    pub fn write_json(&self, out: &mut String) {
        let exact =
            self.digits(1).or_else(|| Some(format!("-{}", self.digits(-1)?))).expect("one sign is the right one");
        match exact.parse().ok().filter(|nearest: &f64| self.has_float && nearest.is_finite()) {
            Some(nearest) => Value::Float(nearest).write_json(&Zone::default(), out),
            None => out.push_str(&exact),
        }
    }

    /// Of the sum times `sign`, unless that is negative.
    fn digits(&self, sign: i128) -> Option<String> {
        let (lowest, highest) =
            self.powers.keys().fold((0, 0), |(low, high), power| (*power.min(&low), *power.max(&high)));
        let (mut reversed, mut carry, mut power) = (String::new(), 0, lowest);
        while power <= highest || !matches!(carry, 0 | -1) {
            carry += sign * self.powers.get(&power).unwrap_or(&0);
            reversed.push(char::from(b'0' + carry.rem_euclid(10) as u8));
            (carry, power) = (carry.div_euclid(10), power + 1);
        }
        let digits: String = reversed.chars().rev().collect();
        let (whole, fraction) = digits.split_at(digits.len() - usize::from(lowest.unsigned_abs()));
        let point = if fraction.is_empty() { "" } else { "." };
        (carry == 0).then(|| format!("{:0>1}{point}{fraction}", whole.trim_start_matches('0')))
    }
}

/// The fewest digits that read back as a finite `number`, and the power of ten of the last.
fn shortest(number: f64, text: &mut String) -> (i128, i16) {
    text.clear();
    let _ = write!(text, "{:e}", number.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    let digits = mantissa.bytes().filter(u8::is_ascii_digit);
    let (units, count) =
        digits.fold((0, 0), |(units, count), digit| (units * 10 + i128::from(digit - b'0'), count + 1));
    (if number < 0.0 { -units } else { units }, exponent.parse::<i16>().unwrap_or_default() + 1 - count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Decimal;

    /// Each term in a sum of its own, as if it had a segment to itself.
    fn total<'a>(terms: impl IntoIterator<Item = Value<'a>>) -> String {
        let (mut sum, mut text) = (Sum::default(), String::new());
        terms.into_iter().for_each(|term| sum.add(&Sum::of([term].into_iter())));
        sum.write_json(&mut text);
        text
    }

    fn of_decimals(terms: &str) -> String {
        total(terms.split(' ').map(|term| Value::Numeric(Decimal::parse(term).unwrap())))
    }

    #[test]
    fn no_digit_is_lost() {
        let nines = "9".repeat(38);
        assert_eq!(total([]), "0");
        assert_eq!(total([i64::MIN, i64::MIN].map(Value::Int)), "-18446744073709551616");
        assert_eq!(of_decimals("12.50 -12.5"), "0.00");
        assert_eq!(of_decimals("0.001 -1"), "-0.999");
        assert_eq!(of_decimals(&format!("{nines} 1 1e-38")), format!("1{}.{}1", "0".repeat(38), "0".repeat(37)));
    }

    #[test]
    fn floats_are_rounded_once() {
        assert_eq!(total([0.1, 0.2].map(Value::Float)), "0.3");
        assert_eq!(total([1e300, 5e-324, -1e300].map(Value::Float)), "5e-324");
        assert_eq!(total([Value::Int(3), Value::Float(-0.5)]), "2.5");
        assert_eq!(total([1e308, 1e308].map(Value::Float)), format!("2{}", "0".repeat(308)));
    }

    #[test]
    fn it_agrees_with_the_addition_of_decimals() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut term = |_| {
                let most = 10_i128.pow(random.u32(..28));
                Decimal::new(random.i128(-most..=most), random.u32(..8)).unwrap()
            };
            let (terms, mut expected) = ([(); 5].map(&mut term), String::new());
            terms.into_iter().reduce(|sum, term| sum.plus(term).unwrap()).unwrap().write(&mut expected);
            assert_eq!(total(terms.map(Value::Numeric)), expected, "{terms:?}");
        }
    }
}
