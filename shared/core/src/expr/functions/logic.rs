use std::cmp::Ordering;

use arrow_array::BooleanArray;

use super::Param::Compared;
use super::{BOOL, Function, Signature, takes, takes_many};
use crate::expr::call::{Call, Kernel};
use crate::expr::operand::Row;
use crate::rows::{Column, Mask};
use crate::value::Value;

pub const OPERATORS: &[Function] = &[
    Function {
        name: "==",
        aliases: &["="],
        about: "Equal. Beside the literal `NULL`, it tests for NULL.",
        signatures: &[comparison(|c| c.compare(Ordering::is_eq))],
        examples: &[("1 == 1.0", "true"), ("'a' = NULL", "false")],
    },
    Function {
        name: "!=",
        aliases: &["<>"],
        about: "Not equal. Beside the literal `NULL`, it tests for a value.",
        signatures: &[comparison(|c| c.compare(Ordering::is_ne))],
        examples: &[("'a' != 'A'", "true"), ("1 <> NULL", "true")],
    },
    Function {
        name: "<",
        aliases: &[],
        about: "Less. Text compares by code point.",
        signatures: &[comparison(|c| c.compare(Ordering::is_lt))],
        examples: &[("'10' < '9'", "true"), ("10 < 9", "false")],
    },
    Function {
        name: "<=",
        aliases: &[],
        about: "Less or equal.",
        signatures: &[comparison(|c| c.compare(Ordering::is_le))],
        examples: &[("2 <= 2", "true")],
    },
    Function {
        name: ">",
        aliases: &[],
        about: "Greater.",
        signatures: &[comparison(|c| c.compare(Ordering::is_gt))],
        examples: &[("'2024-03-09':Date > '2020-01-01'", "true")],
    },
    Function {
        name: ">=",
        aliases: &[],
        about: "Greater or equal.",
        signatures: &[comparison(|c| c.compare(Ordering::is_ge))],
        examples: &[("1.5 >= 2", "false")],
    },
    Function {
        name: "in",
        aliases: &[],
        about: "Whether the value is in the list. Also `not in`.",
        signatures: &[takes_many([&[Compared], &[Compared], &[]], BOOL, |c| c.map_nulls(|r, _| Ok(is_in(r))))],
        examples: &[("2 in (1, 2)", "true"), ("3 not in (1, 2)", "true"), ("3 in (1, NULL)", "null")],
    },
    Function {
        name: "and",
        aliases: &["&&"],
        about: "True if all are. The right side cannot fail where the left is false.",
        signatures: &[takes_many([&[BOOL], &[BOOL], &[]], BOOL, |c| connect(c, false))],
        examples: &[("NULL and false", "false"), ("NULL and true", "null"), ("false and 1 / 0 > 1", "false")],
    },
    Function {
        name: "or",
        aliases: &["||"],
        about: "True if any is. The right side cannot fail where the left is true.",
        signatures: &[takes_many([&[BOOL], &[BOOL], &[]], BOOL, |c| connect(c, true))],
        examples: &[("NULL or true", "true"), ("false or false", "false")],
    },
    Function {
        name: "not",
        aliases: &["!"],
        about: "The opposite.",
        signatures: &[takes(&[BOOL], BOOL, |c| c.map(|r| Ok(Value::Bool(!r.bool(0)))))],
        examples: &[("not 1 > 2", "true"), ("not NULL", "null")],
    },
];

const fn comparison(kernel: Kernel) -> Signature {
    takes(&[Compared, Compared], BOOL, kernel)
}

fn is_in(row: Row<'_>) -> Value<'static> {
    let mut answer = Value::Bool(false);
    for item in row.values().skip(1) {
        match row.value(0).compare(item) {
            Some(Ordering::Equal) => return Value::Bool(true),
            Some(_) => {}
            None => answer = Value::Null,
        }
    }
    answer
}

/// `and` is decided by a false side, and `or` by a true one. Later sides see only the undecided rows.
fn connect(call: &mut Call<'_>, decisive: bool) -> Column {
    let len = call.active.len();
    let (mut undecided, mut all_known) = (call.active.clone(), Mask::new_set(len));
    for index in 0..call.arity() {
        let side = call.operand(index, &undecided);
        undecided = &undecided & &!&side.equal_to(decisive, len);
        all_known = &all_known & &side.present(len);
    }
    let decided = !&undecided;
    let known = &decided | &all_known;
    Column::Bool(BooleanArray::new(if decisive { decided } else { undecided }, Some(known.into())))
}
