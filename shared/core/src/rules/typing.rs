//! Gives each variable one type, which all its values have or widen to.

use super::{Assignment, Package};
use crate::expr::{Checker, Schema};
use crate::records::{Kind, Syntax};
use crate::rows::Field;
use crate::value::Type;

/// What a rule can read: the package's variables, with the inputs first, and then the columns that they do not hide.
pub fn scope(package: &Package, inputs: &[Field], columns: &Schema, checker: &Checker<'_>) -> Schema {
    let assignments: Vec<_> = package.start.iter().chain(package.assignments()).collect();
    let (mut fields, input) = (inputs.to_vec(), |at: usize| inputs.get(at).map(|field| field.ty));
    let unset = assignments.iter().map(|it| Field::new(&it.variable, Type::Null));
    for field in unset.chain(columns.fields.iter().cloned()) {
        if fields.iter().all(|known| known.name != field.name) {
            fields.push(field);
        }
    }
    let values_of = |field: &Field| assignments.iter().copied().filter(|it| it.variable == field.name).collect();
    let variables: Vec<(usize, Vec<_>)> = fields.iter().map(values_of).enumerate().collect();
    let variables: Vec<_> = variables.into_iter().filter(|(_, values)| !values.is_empty()).collect();
    let mut scope = Schema { fields, is_open: columns.is_open };

    // A value's type may depend on any variable, its own too. Types only widen, so they soon stand still.
    let mut settle = |type_of: &dyn Fn(usize, &[&Assignment], &Schema) -> Type| {
        for _ in 0..=3 * variables.len() {
            let before = scope.fields.clone();
            variables.iter().for_each(|(at, values)| scope.fields[*at].ty = type_of(*at, values, &scope));
            if scope.fields == before {
                break;
            }
        }
    };
    settle(&|at, values, scope| match (input(at), of_values(values, scope, checker)) {
        (None | Some(Type::Null), ty) => ty,
        (Some(input), ty) => input.widest(ty).unwrap_or(input),
    });
    // Before any row is read, a variable with a value of unknown type has an unknown type too.
    settle(&|at, values, scope| {
        let is_open = checker.shared_type(values.iter().map(|it| &it.value), scope).1
            || (input(at) == Some(Type::Null) && !checker.has_rows());
        if is_open { Type::Null } else { scope.fields[at].ty }
    });
    scope
}

fn of_values(values: &[&Assignment], scope: &Schema, checker: &Checker<'_>) -> Type {
    let (written, _) = checker.shared_type(values.iter().filter(|it| it.plain.is_none()).map(|it| &it.value), scope);
    let kinds = values.iter().flat_map(|it| &it.plain).map(|cell| Kind::of(cell, Syntax::Text, &checker.context.zone));
    match (written, kinds.fold(Kind::Nothing, |all, kind| all.join(kind, Syntax::Text)).ty()) {
        (ty, Type::Null) | (Type::Null, ty) => ty,
        // No cell is rounded to another value's scale, and no exact value becomes a Float for a cell's sake.
        (Type::Numeric(_), _) => Type::NUMERIC,
        (written, plain) => written.widest(plain).unwrap_or(written),
    }
}
