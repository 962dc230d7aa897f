//! What a kernel works with: its arguments, the rows that need a value, and ways to make its column.

use std::cmp::Ordering;

use arrow_array::BooleanArray;

use super::Program;
use super::eval::Input;
use super::operand::{Operand, Row};
use crate::limits::{COLUMN_BYTES, MB, RECORD_BYTES};
use crate::rows::{Builder, Column, Faults, Mask};
use crate::value::{Fault, Type, Value, cast};

pub(super) type Kernel = fn(&mut Call<'_>) -> Column;

/// One call of a function over a batch.
pub(super) struct Call<'a> {
    pub input: Input<'a>,
    pub args: &'a [Program],
    pub ty: Type,
    pub active: &'a Mask,
    pub faults: &'a mut Faults,
}

struct Arguments {
    operands: Vec<Operand>,
    /// The rows to work out. Of constants, there is only one.
    wanted: Mask,
    is_constant: bool,
}

impl Call<'_> {
    pub fn arity(&self) -> usize {
        self.args.len()
    }

    /// Evaluates one argument, for these rows only.
    pub fn operand(&mut self, index: usize, rows: &Mask) -> Operand {
        self.args[index].run(self.input, rows, self.faults).into()
    }

    /// Evaluates one argument, and gives its faults back in place of counting them.
    pub fn attempt(&self, index: usize) -> (Operand, Faults) {
        let mut faults = Faults::new();
        (self.args[index].run(self.input, self.active, &mut faults).into(), faults)
    }

    /// Each row from the operand whose mask has it, or NULL. No two masks share a row.
    pub fn merge(&mut self, branches: &[(Mask, Operand)]) -> Column {
        let mut chosen = vec![u32::MAX; self.active.len()];
        for (branch, (rows, _)) in branches.iter().enumerate() {
            rows.set_indices().for_each(|row| chosen[row] = branch as u32);
        }
        let mut column = Builder::new(self.ty, chosen.len());
        for (row, branch) in chosen.into_iter().enumerate() {
            column.push(match branches.get(branch as usize) {
                None => Value::Null,
                Some(_) if column.text_bytes() > COLUMN_BYTES => {
                    self.note(column_too_large(), Some(row));
                    Value::Null
                }
                Some((_, operand)) => operand.get(row),
            });
        }
        column.finish()
    }

    /// Casts the first argument to the call's type.
    pub fn cast(&mut self) -> Column {
        let to = self.ty;
        self.map_with(|row, scratch| cast(row.value(0), to, row.zone, scratch))
    }

    /// Applies `f` to each row. A row with a NULL argument is NULL.
    #[inline]
    pub fn map(&mut self, mut f: impl for<'r> FnMut(Row<'r>) -> Result<Value<'r>, Fault>) -> Column {
        self.rows(true, |()| (), |row, ()| f(row))
    }

    /// As [`Self::map_with`], for a function of Json, to which a Json `null` is NULL.
    #[inline]
    pub fn map_json(&mut self, f: impl for<'r> Fn(Row<'r>, &'r mut String) -> Result<Value<'r>, Fault>) -> Column {
        self.map_with(|row, scratch| if row.json(0) == "null" { Ok(Value::Null) } else { f(row, scratch) })
    }

    /// As [`Self::map`], where `f` writes the row's text.
    #[inline]
    pub fn map_text(&mut self, mut f: impl FnMut(Row<'_>, &mut String) -> Result<(), Fault>) -> Column {
        self.rows(true, String::clear, |row, text| f(row, text).map(|()| Value::Text(text)))
    }

    /// As [`Self::map_text`], where `f` cannot fail.
    #[inline]
    pub fn map_written(&mut self, f: impl Fn(Row<'_>, &mut String)) -> Column {
        self.map_with(|row, text| {
            f(row, text);
            Ok(Value::Text(text))
        })
    }

    /// As [`Self::map`], where `f` writes the row's bytes.
    pub fn map_blob(&mut self, mut f: impl FnMut(Row<'_>, &mut Vec<u8>) -> Result<(), Fault>) -> Column {
        self.rows(true, Vec::clear, |row, bytes| f(row, bytes).map(|()| Value::Blob(bytes)))
    }

    /// As [`Self::map`], where `f` has an empty string to build its result in.
    #[inline]
    pub fn map_with(&mut self, f: impl for<'r> Fn(Row<'r>, &'r mut String) -> Result<Value<'r>, Fault>) -> Column {
        self.rows(true, String::clear, f)
    }

    /// As [`Self::map_with`], where `f` sees the NULLs too.
    #[inline]
    pub fn map_nulls(&mut self, f: impl for<'r> Fn(Row<'r>, &'r mut String) -> Result<Value<'r>, Fault>) -> Column {
        self.rows(false, String::clear, f)
    }

    /// Applies `f` to each character of a Text. `ascii` does the same, faster, to text that has only ASCII.
    #[inline]
    pub fn map_chars(&mut self, ascii: fn(&mut str), f: impl Fn(char) -> char) -> Column {
        let arguments = self.arguments(true);
        arguments.operands[0].map_ascii(ascii).unwrap_or_else(|| {
            self.rows_of(arguments, String::clear, |row, out| {
                match row.text(0) {
                    text if text.is_ascii() => {
                        out.push_str(text);
                        ascii(out);
                    }
                    text => out.extend(text.chars().map(&f)),
                }
                Ok(Value::Text(out))
            })
        })
    }

    /// Whether the order of the two arguments is one that `holds`, or NULL if either is.
    #[inline]
    pub fn compare(&mut self, holds: impl Fn(Ordering) -> bool) -> Column {
        let Arguments { operands, wanted, .. } = self.arguments(true);
        Column::Bool(BooleanArray::new(operands[0].compare(&operands[1], &wanted, holds), Some(wanted.into())))
    }

    fn arguments(&mut self, null_spreads: bool) -> Arguments {
        let active = self.active;
        let operands: Vec<_> = (0..self.arity()).map(|index| self.operand(index, active)).collect();
        let is_constant = operands.iter().all(Operand::is_constant);
        let mut wanted =
            if is_constant { Mask::from_iter([active.set_indices().next().is_some()]) } else { active.clone() };
        for operand in operands.iter().filter(|_| null_spreads) {
            wanted = &wanted & &operand.present(wanted.len());
        }
        Arguments { operands, wanted, is_constant }
    }

    #[inline]
    fn rows<Scratch: Default>(
        &mut self,
        null_spreads: bool,
        clear: impl Fn(&mut Scratch),
        f: impl for<'r> FnMut(Row<'r>, &'r mut Scratch) -> Result<Value<'r>, Fault>,
    ) -> Column {
        let arguments = self.arguments(null_spreads);
        self.rows_of(arguments, clear, f)
    }

    #[inline]
    fn rows_of<Scratch: Default>(
        &mut self,
        Arguments { operands, wanted, is_constant }: Arguments,
        clear: impl Fn(&mut Scratch),
        mut f: impl for<'r> FnMut(Row<'r>, &'r mut Scratch) -> Result<Value<'r>, Fault>,
    ) -> Column {
        let (mut column, mut scratch) = (Builder::new(self.ty, wanted.len()), Scratch::default());
        for (index, is_wanted) in wanted.iter().enumerate() {
            clear(&mut scratch);
            let row = Row { operands: &operands, index, zone: self.input.zone };
            let value = match is_wanted {
                false => Ok(Value::Null),
                true if column.text_bytes() > COLUMN_BYTES => Err(column_too_large()),
                true => f(row, &mut scratch).and_then(|value| check_size(value.bytes().len()).map(|()| value)),
            };
            column.push(value.unwrap_or_else(|fault| {
                self.note(fault, (!is_constant).then_some(index));
                Value::Null
            }));
        }
        column.finish()
    }

    /// A constant's fault, which has no `row`, is that of every row that needs the constant.
    #[cold]
    fn note(&mut self, fault: Fault, row: Option<usize>) {
        for row in row.map_or_else(|| self.active.set_indices().collect(), |row| vec![row]) {
            self.faults.entry(row).or_insert_with(|| fault.clone());
        }
    }
}

#[cold]
pub(super) fn column_too_large() -> Fault {
    format!("the expression makes more than {} MB of text for one segment of rows", COLUMN_BYTES / MB)
}

/// Refuses to make a value of this size. Every result is checked; a kernel that can grow without bound also
/// checks as it goes.
#[inline]
pub(super) fn check_size(bytes: usize) -> Result<(), Fault> {
    if bytes > RECORD_BYTES { Err(format!("the result would be larger than {} MB", RECORD_BYTES / MB)) } else { Ok(()) }
}
