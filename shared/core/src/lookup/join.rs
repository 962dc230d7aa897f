use super::Lookup;
use super::index::Index;
use crate::expr::{Checker, Expr, Program, Schema};
use crate::limits;
use crate::mistake::Mistake;
use crate::rows::{Batch, Builder, Column, Faults, Field, Reject, Rows, add_faults, write_key};
use crate::value::{Type, Value, Zone, cast};

/// A lookup that has been checked against the rows' columns and the dictionary's.
pub struct Join {
    label: String,
    /// Their column, and the value that it must have.
    matches: Vec<(Field, Program)>,
    takes: Vec<Field>,
}

/// What each row looks for, in the dictionary's types. A key that can have no match is NULL.
pub struct Keys {
    pub batch: Batch,
    faults: Faults,
}

impl Join {
    /// `theirs` are the columns of [`Lookup::selections`], once the dictionary has been opened. A file's types are only
    /// inferred, so text can match any of them as it is spelled.
    pub(crate) fn compile(
        label: String,
        lookup: &Lookup,
        theirs: Option<&[Field]>,
        is_file: bool,
        schema: &mut Schema,
        checker: &mut Checker<'_>,
    ) -> Self {
        let their_type = |index: usize| theirs.map_or(Type::Null, |fields| fields[index].ty);
        let mut matches = Vec::new();
        for (index, (name, expr)) in lookup.matches.iter().enumerate() {
            let ours = checker.value(expr, schema, &[]);
            let theirs =
                Field::new(name, if is_file && ours.ty == Type::Text { Type::Text } else { their_type(index) });
            checker.mistakes.extend(mismatch(&theirs, ours.ty, expr));
            matches.push((theirs, ours));
        }
        let takes =
            lookup.takes.iter().zip(lookup.taken()).map(|((name, _), index)| Field::new(name, their_type(index)));
        let takes: Vec<_> = takes.collect();
        for field in &takes {
            place(&mut schema.fields, field);
        }
        if let Some((_, expr)) = lookup.matches.first().filter(|_| schema.fields.len() > limits::COLUMNS) {
            checker.mistakes.push(Mistake::new(&expr.span, format!("more than {} columns", limits::COLUMNS)));
        }
        Self { label, matches, takes }
    }

    pub fn keys(&self, Batch { columns, len, .. }: &Batch, zone: &Zone) -> Keys {
        let mut keys = Keys { batch: Batch { len: *len, ..Batch::default() }, faults: Faults::new() };
        for (theirs, program) in &self.matches {
            let mut faults = Faults::new();
            let ours = program.evaluate(columns, *len, zone, &mut faults);
            let to = if let Type::Numeric(_) = theirs.ty { Type::NUMERIC } else { theirs.ty };
            keys.batch.columns.push(match program.ty {
                from if from.is_a(to) => ours,
                _ if to == Type::Null => Column::repeated(to, Value::Null, *len),
                Type::Json => {
                    let (column, unreadable) = ours.cast(to, zone, |_, _| Ok(()));
                    faults.extend(unreadable);
                    column
                }
                from => ours.cast(to, zone, |before, after| if_reversible(before, after, from, zone)).0,
            });
            keys.batch.fields.push(Field::new(&theirs.name, to));
            add_faults(&mut keys.faults, &theirs.name, faults);
        }
        keys
    }

    /// `index` has every match of `keys`. Rows that fail are moved to `rejects`.
    pub fn apply(&self, mut rows: Rows, keys: Keys, index: &Index, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows {
        let (Keys { batch: keys, mut faults }, mut key) = (keys, Vec::new());
        let mut builders: Vec<_> = self.takes.iter().map(|field| Builder::new(field.ty, keys.len)).collect();
        for row in 0..keys.len {
            let found = write_key(&keys.columns, row, &mut key).and_then(|()| index.get(&key));
            if let Some(fault) = found.and_then(|found| found.fault.as_ref()) {
                faults.entry(row).or_insert_with(|| format!("{}: {fault}", spelled(&keys, row, zone)));
            }
            for (builder, column) in builders.iter_mut().zip(self.matches.len()..) {
                if builder.text_bytes() > limits::COLUMN_BYTES {
                    let limit = limits::COLUMN_BYTES / limits::MB;
                    faults
                        .entry(row)
                        .or_insert_with(|| format!("the matches of one segment are larger than {limit} MB"));
                    builder.push(Value::Null);
                } else {
                    builder.push(found.map_or(Value::Null, |found| found.page.columns[column].get(found.row)));
                }
            }
        }
        let Batch { fields, columns, .. } = &mut rows.batch;
        for (field, builder) in self.takes.iter().zip(builders) {
            match place(fields, field) {
                Some(replaced) => columns[replaced] = builder.finish(),
                None => columns.push(builder.finish()),
            }
        }
        rows.sift(None, faults, &self.label, rejects)
    }
}

/// Adds a column, or puts it in the place of the one with its name, and then gives that place.
fn place(fields: &mut Vec<Field>, new: &Field) -> Option<usize> {
    let replaced = fields.iter().position(|field| field.name == new.name);
    match replaced {
        Some(index) => fields[index] = new.clone(),
        None => fields.push(new.clone()),
    }
    replaced
}

/// Types mix as they do beside `==`.
fn mismatch(Field { name, ty: theirs }: &Field, ours: Type, expr: &Expr) -> Option<Mistake> {
    if matches!(ours, Type::Null | Type::Json) || *theirs == Type::Null || ours.widest(*theirs).is_some() {
        return None;
    }
    let help = ours.casts_to(*theirs).then(|| format!("cast it with `:{}`", theirs.name()));
    Some(Mistake::new(&expr.span, format!("this is {ours}, but the dictionary's `{name}` is {theirs}")).help(help))
}

/// A key that their type would round, or spell another way, is not among theirs.
fn if_reversible(before: Value<'_>, after: Value<'_>, from: Type, zone: &Zone) -> Result<(), String> {
    let is_same = cast(after, from, zone, &mut String::new())?.compare(before).is_some_and(|order| order.is_eq());
    if is_same { Ok(()) } else { Err(String::new()) }
}

fn spelled(keys: &Batch, row: usize, zone: &Zone) -> String {
    let part = |(field, column): (&Field, &Column)| format!("`{}` is {}", field.name, column.get(row).quoted(zone));
    keys.fields.iter().zip(&keys.columns).map(part).collect::<Vec<_>>().join(" and ")
}
