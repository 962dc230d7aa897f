use std::cmp::Ordering;

use arrow_array::BooleanArray;

use super::Param::{Any, Compared, Same, Test};
use super::{BOOL, Function, takes, takes_many};
use crate::expr::call::Call;
use crate::expr::operand::Row;
use crate::rows::{Column, Mask};
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "multiIf",
        aliases: &[],
        about: "The value after the first test that is true, else the last value, else NULL. \
                Also written `case when … then … else … end`.",
        signatures: &[
            takes_many([&[], &[Test, Same], &[]], Same, multi_if),
            takes_many([&[], &[Test, Same], &[Same]], Same, multi_if),
        ],
        examples: &[
            ("multiIf(5 > 9, 'big', 5 > 1, 'medium', 'small')", r#""medium""#),
            ("multiIf(true, 1, 1 / 0)", "1"),
            ("case when false then 1 end", "null"),
        ],
    },
    Function {
        name: "coalesce",
        aliases: &["colease"],
        about: "The first value that is not NULL. Those after it cannot fail.",
        signatures: &[takes_many([&[], &[Same], &[]], Same, coalesce)],
        examples: &[("coalesce(NULL, 2, 1 / 0)", "2")],
    },
    Function {
        name: "nullIf",
        aliases: &[],
        about: "NULL if the two are equal, else the first.",
        signatures: &[takes(&[Same, Same], Same, |c| {
            c.map_nulls(|r, _| {
                Ok(if r.value(0).compare(r.value(1)) == Some(Ordering::Equal) { Value::Null } else { r.value(0) })
            })
        })],
        examples: &[("nullIf('n/a', 'n/a')", "null"), ("nullIf(1, NULL)", "1")],
    },
    Function {
        name: "try",
        aliases: &[],
        about: "NULL where the expression fails, so that the row is kept.",
        signatures: &[takes(&[Same], Same, attempt)],
        examples: &[("try('x':Int)", "null"), ("try('7':Int)", "7"), ("try(coalesce('x':Int, 1))", "null")],
    },
    Function {
        name: "isNull",
        aliases: &[],
        about: "Whether it is NULL. Also written `x is null`.",
        signatures: &[takes(&[Any], BOOL, |c| Column::Bool(BooleanArray::new(!&present(c), None)))],
        examples: &[("isNull('')", "false"), ("NULL is null", "true")],
    },
    Function {
        name: "isNotNull",
        aliases: &[],
        about: "Whether it has a value. Also written `x is not null`.",
        signatures: &[takes(&[Any], BOOL, is_not_null)],
        examples: &[("0 is not null", "true")],
    },
    Function {
        name: "isEmpty",
        aliases: &[],
        about: "Whether it is NULL or empty text.",
        signatures: &[takes(&[Any], BOOL, |c| c.map_nulls(|r, _| Ok(Value::Bool(is_empty(r)))))],
        examples: &[("isEmpty('')", "true"), ("isEmpty(' ')", "false")],
    },
    Function {
        name: "isNotEmpty",
        aliases: &[],
        about: "Whether it is neither NULL nor empty text.",
        signatures: &[takes(&[Any], BOOL, |c| c.map_nulls(|r, _| Ok(Value::Bool(!is_empty(r)))))],
        examples: &[("isNotEmpty(NULL)", "false")],
    },
    Function {
        name: "greatest",
        aliases: &[],
        about: "The largest of the values that are not NULL.",
        signatures: &[takes_many([&[], &[Same], &[]], Same, |c| c.map_nulls(|r, _| Ok(extreme(r, Ordering::Greater))))],
        examples: &[("greatest(1, NULL, 2.5)", "2.5")],
    },
    Function {
        name: "least",
        aliases: &[],
        about: "The smallest of the values that are not NULL.",
        signatures: &[takes_many([&[], &[Same], &[]], Same, |c| c.map_nulls(|r, _| Ok(extreme(r, Ordering::Less))))],
        examples: &[("least('b', 'a', NULL)", r#""a""#)],
    },
    Function {
        name: "between",
        aliases: &[],
        about: "Whether the first lies from the second to the third, with both ends.",
        signatures: &[takes(&[Compared, Compared, Compared], BOOL, |c| c.map_nulls(|r, _| Ok(between(r))))],
        examples: &[("between(5, 1, 5)", "true"), ("between(0, 1, NULL)", "false"), ("between(2, 1, NULL)", "null")],
    },
];

pub fn is_not_null(call: &mut Call<'_>) -> Column {
    Column::Bool(BooleanArray::new(present(call), None))
}

fn present(call: &mut Call<'_>) -> Mask {
    let active = call.active;
    call.operand(0, active).present(active.len())
}

fn multi_if(call: &mut Call<'_>) -> Column {
    let (mut rest, mut branches) = (call.active.clone(), Vec::new());
    for test in (0..call.arity() - 1).step_by(2) {
        let taken = &rest & &call.operand(test, &rest).equal_to(true, rest.len());
        rest = &rest ^ &taken;
        branches.push((taken.clone(), call.operand(test + 1, &taken)));
    }
    if call.arity() % 2 == 1 {
        branches.push((rest.clone(), call.operand(call.arity() - 1, &rest)));
    }
    call.merge(&branches)
}

fn coalesce(call: &mut Call<'_>) -> Column {
    let (mut rest, mut branches) = (call.active.clone(), Vec::new());
    for index in 0..call.arity() {
        let value = call.operand(index, &rest);
        let taken = &rest & &value.present(rest.len());
        rest = &rest ^ &taken;
        branches.push((taken, value));
    }
    call.merge(&branches)
}

fn attempt(call: &mut Call<'_>) -> Column {
    let (value, faults) = call.attempt(0);
    call.merge(&[(Mask::collect_bool(call.active.len(), |row| !faults.contains_key(&row)), value)])
}

fn is_empty(row: Row<'_>) -> bool {
    matches!(row.value(0), Value::Null | Value::Text("") | Value::Json("\"\"" | "null") | Value::Blob([]))
}

fn extreme(row: Row<'_>, direction: Ordering) -> Value<'_> {
    let is_better = |value: Value<'_>, best: Value<'_>| best.is_null() || value.compare(best) == Some(direction);
    row.values().fold(Value::Null, |best, value| if is_better(value, best) { value } else { best })
}

fn between(row: Row<'_>) -> Value<'static> {
    match (row.value(0).compare(row.value(1)), row.value(0).compare(row.value(2))) {
        (Some(Ordering::Less), _) | (_, Some(Ordering::Greater)) => Value::Bool(false),
        (Some(_), Some(_)) => Value::Bool(true),
        _ => Value::Null,
    }
}
