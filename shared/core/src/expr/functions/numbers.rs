use super::outcome::{Outcome, divided, float, in_range, int, numeric, operands, product};
use super::{FLOAT, Function, INT, NUMERIC, Signature, takes};
use crate::expr::call::Kernel;
use crate::expr::operand::Row;
use crate::value::{Decimal, Rounding, Value};

pub const WHOLE_QUOTIENT: super::Signature =
    takes(&[INT, INT], INT, |c| c.map(|r| divided(r.int(1) == 0, || int(r, r.int(0).checked_div(r.int(1))))));

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "abs",
        aliases: &[],
        about: "The number without its sign.",
        signatures: &[
            takes(&[NUMERIC], NUMERIC, |c| c.map(|r| Ok(Value::Numeric(r.numeric(0).max(r.numeric(0).negated()))))),
            takes(&[INT], INT, |c| c.map(|r| int(r, r.int(0).checked_abs()))),
            takes(&[FLOAT], FLOAT, |c| c.map(|r| Ok(Value::Float(r.float(0).abs())))),
        ],
        examples: &[("abs(-2.50)", "2.50"), ("abs(-9223372036854775808)", "error")],
    },
    Function {
        name: "sign",
        aliases: &[],
        about: "-1, 0 or 1.",
        signatures: &[
            takes(&[NUMERIC], NUMERIC, |c| {
                c.map(|r| Ok(Value::Numeric((r.numeric(0).units().signum() as i64).into())))
            }),
            takes(&[INT], INT, |c| c.map(|r| Ok(Value::Int(r.int(0).signum())))),
            takes(&[FLOAT], FLOAT, |c| c.map(|r| float(r, if r.float(0) == 0.0 { 0.0 } else { r.float(0).signum() }))),
        ],
        examples: &[("sign(-0.2)", "-1"), ("sign(0e0)", "0")],
    },
    Function {
        name: "round",
        aliases: &[],
        about: "Rounded half away from zero, to a whole number or to so many decimals. Negative decimals give tens, hundreds and so on.",
        signatures: &with_decimals(|c| c.map(|r| rounded(r, Rounding::Nearest))),
        examples: &[("round(-2.5)", "-3"), ("round(2 / 3, 2)", "0.67"), ("round(1250, -2)", "1300")],
    },
    Function {
        name: "trunc",
        aliases: &[],
        about: "As `round`, but toward zero.",
        signatures: &with_decimals(|c| c.map(|r| rounded(r, Rounding::TowardZero))),
        examples: &[("trunc(-2.9)", "-2"), ("trunc(1.999, 2)", "1.99")],
    },
    Function {
        name: "floor",
        aliases: &[],
        about: "The nearest whole number that is not greater.",
        signatures: &of_a_number(|c| c.map(|r| rounded(r, Rounding::Down))),
        examples: &[("floor(-2.1)", "-3")],
    },
    Function {
        name: "ceil",
        aliases: &[],
        about: "The nearest whole number that is not less.",
        signatures: &of_a_number(|c| c.map(|r| rounded(r, Rounding::Up))),
        examples: &[("ceil(2.1)", "3")],
    },
    Function {
        name: "div",
        aliases: &[],
        about: "The quotient without its fraction.",
        signatures: &[
            takes(&[NUMERIC, NUMERIC], NUMERIC, |c| {
                c.map(|r| divided(r.numeric(1).is_zero(), || numeric(r, r.numeric(0).whole_quotient(r.numeric(1)))))
            }),
            WHOLE_QUOTIENT,
        ],
        examples: &[("div(-7, 2)", "-3"), ("div(1, 0.3)", "3"), ("div(1, 0)", "error")],
    },
    Function {
        name: "pow",
        aliases: &[],
        about: "The first to the power of the second. A Numeric to a positive Int is exact where 38 digits allow, \
                and otherwise rounded as a quotient is.",
        signatures: &[
            takes(&[FLOAT, FLOAT], FLOAT, |c| c.map(|r| power(r, r.float(0), r.float(1)))),
            takes(&[INT, INT], FLOAT, |c| c.map(|r| power(r, r.int(0) as f64, r.int(1) as f64))),
            takes(&[NUMERIC, INT], NUMERIC, |c| {
                c.map(|r| divided(r.numeric(0).is_zero() && r.int(1) < 0, || numeric(r, r.numeric(0).power(r.int(1)))))
            }),
        ],
        examples: &[("pow(2, 10)", "1024"), ("pow(1.1, 2)", "1.21"), ("pow(9, 0.5)", "3"), ("pow(-8, 0.5)", "error")],
    },
    Function {
        name: "sqrt",
        aliases: &[],
        about: "The square root.",
        signatures: &[takes(&[FLOAT], FLOAT, |c| c.map(|r| defined(r, "sqrt", r.float(0) >= 0.0, r.float(0).sqrt())))],
        examples: &[("sqrt(2.25)", "1.5"), ("sqrt(-1)", "error")],
    },
    Function {
        name: "ln",
        aliases: &[],
        about: "The natural logarithm.",
        signatures: &[takes(&[FLOAT], FLOAT, |c| c.map(|r| defined(r, "ln", r.float(0) > 0.0, r.float(0).ln())))],
        examples: &[("ln(1)", "0"), ("ln(0)", "error")],
    },
    Function {
        name: "exp",
        aliases: &[],
        about: "e to this power.",
        signatures: &[takes(&[FLOAT], FLOAT, |c| c.map(|r| product(r, r.float(0).exp(), false)))],
        examples: &[("exp(1)|round(3)", "2.718"), ("exp(1000)", "error")],
    },
];

const fn of_a_number(kernel: Kernel) -> [Signature; 3] {
    [takes(&[NUMERIC], NUMERIC, kernel), takes(&[INT], INT, kernel), takes(&[FLOAT], FLOAT, kernel)]
}

const fn with_decimals(kernel: Kernel) -> [Signature; 6] {
    let [numeric, int, float] = of_a_number(kernel);
    [
        numeric,
        int,
        float,
        takes(&[NUMERIC, INT], NUMERIC, kernel),
        takes(&[INT, INT], INT, kernel),
        takes(&[FLOAT, INT], FLOAT, kernel),
    ]
}

fn rounded(row: Row<'_>, rounding: Rounding) -> Outcome {
    let decimals = if row.arity() > 1 { row.int(1) } else { 0 };
    match row.value(0) {
        Value::Int(value) => int(row, rounding.decimal(value.into(), decimals.min(0)).and_then(Decimal::to_int)),
        Value::Float(value) => in_range(row, rounding.float(value, decimals).map(Value::Float)),
        _ => numeric(row, rounding.decimal(row.numeric(0), decimals)),
    }
}

fn power(row: Row<'_>, base: f64, exponent: f64) -> Outcome {
    let result = base.powf(exponent);
    defined(row, "pow", !result.is_nan(), 0.0)?;
    divided(base == 0.0 && exponent < 0.0, || product(row, result, base == 0.0))
}

fn defined(row: Row<'_>, name: &str, is_defined: bool, result: f64) -> Outcome {
    if is_defined { float(row, result) } else { Err(format!("`{name}` is not defined for {}", operands(row))) }
}
