//! How a task keeps a failure for later. No expression can spell these names.

use super::Param::{Any, Same};
use super::{Function, TEXT, takes};
use crate::expr::call::Call;
use crate::rows::{Builder, Column, Faults, Mask};
use crate::value::{Type, Value};

pub const FAULT: &str = "(fault)";
pub const UNLESS: &str = "(unless)";

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: FAULT,
        aliases: &[],
        about: "Why the expression fails, or NULL.",
        signatures: &[takes(&[Any], TEXT, |call| fault_column(&call.attempt(0).1, call.active.len()))],
        examples: &[],
    },
    Function {
        name: UNLESS,
        aliases: &[],
        about: "The value, unless there is a reason, with which it then fails.",
        signatures: &[takes(&[Same, TEXT], Same, unless)],
        examples: &[],
    },
];

/// Each row's reason, or NULL.
pub fn fault_column(faults: &Faults, len: usize) -> Column {
    let mut column = Builder::new(Type::Text, len);
    (0..len).for_each(|row| column.push(faults.get(&row).map_or(Value::Null, |fault| Value::Text(fault))));
    column.finish()
}

fn unless(call: &mut Call<'_>) -> Column {
    let active = call.active;
    let reasons = call.operand(1, active);
    for row in active.set_indices() {
        if let Value::Text(reason) = reasons.get(row) {
            call.faults.entry(row).or_insert_with(|| reason.into());
        }
    }
    let sound = Mask::collect_bool(active.len(), |row| active.value(row) && reasons.get(row).is_null());
    let value = call.operand(0, &sound);
    call.merge(&[(sound, value)])
}
