//! Makes a row's value of a result that may be out of range.

use crate::expr::operand::Row;
use crate::value::{Decimal, Fault, Value};
use crate::wording::excerpt;

pub type Outcome = Result<Value<'static>, Fault>;

#[inline]
pub fn in_range(row: Row<'_>, result: Option<Value<'static>>) -> Outcome {
    result.ok_or_else(|| format!("overflow: the result for {} is out of range", operands(row)))
}

#[cold]
pub fn operands(row: Row<'_>) -> String {
    let operands: Vec<_> = row.values().map(|value| value.quoted(row.zone)).collect();
    excerpt(&operands.join(" and "), 200).into_owned()
}

#[inline]
pub fn divided(by_zero: bool, quotient: impl FnOnce() -> Outcome) -> Outcome {
    if by_zero { Err("division by zero".into()) } else { quotient() }
}

pub fn int(row: Row<'_>, result: Option<i64>) -> Outcome {
    in_range(row, result.map(Value::Int))
}

pub fn numeric(row: Row<'_>, result: Option<Decimal>) -> Outcome {
    in_range(row, result.map(Value::Numeric))
}

pub fn float(row: Row<'_>, result: f64) -> Outcome {
    in_range(row, result.is_finite().then_some(Value::Float(result)))
}

/// As [`float`], for a result that is zero only if `may_be_zero`.
pub fn product(row: Row<'_>, result: f64, may_be_zero: bool) -> Outcome {
    if result == 0.0 && !may_be_zero {
        return Err(format!("underflow: the result for {} is too small for a Float", operands(row)));
    }
    float(row, result)
}
