//! Evaluation, a column at a time.
//!
//! Each operation gets a mask of the rows that need its value, so a branch that is not taken cannot fail.
//! A row that fails is noted in [`Faults`] and goes on as NULL. A column of one row stands for a constant.

use super::Constant;
use crate::limits::{COLUMN_BYTES, MB, RECORD_BYTES};
use crate::rows::{Builder, Column, Faults, Mask};
use crate::value::{Fault, Type, Value, Zone, cast};

/// A checked expression.
#[derive(Clone, Debug)]
pub struct Program {
    pub ty: Type,
    pub(super) operation: Operation,
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    Column(usize),
    Constant(Box<Column>),
    Cast(Box<Program>),
    Call(Kernel, Vec<Program>),
}

pub(super) type Kernel = fn(&mut Call<'_>) -> Column;

impl From<Constant> for Program {
    fn from(constant: Constant) -> Self {
        Self { ty: constant.ty, operation: Operation::Constant(constant.column.into()) }
    }
}

impl Program {
    pub(super) fn column(index: usize, ty: Type) -> Self {
        Self { ty, operation: Operation::Column(index) }
    }

    /// Its value in each of `len` rows.
    pub fn evaluate(&self, columns: &[Column], len: usize, zone: &Zone, faults: &mut Faults) -> Column {
        let column = self.run(Input { columns, zone }, &Mask::new_set(len), faults);
        match (column.len() == len, column) {
            (true, column) => column,
            (false, constant) => Column::repeated(self.ty, constant.get(0), len),
        }
    }

    /// The rows where this condition is true.
    pub fn holds(&self, columns: &[Column], len: usize, zone: &Zone, faults: &mut Faults) -> Mask {
        Operand::from(self.run(Input { columns, zone }, &Mask::new_set(len), faults)).equal_to(true, len)
    }

    /// The value of an expression that reads no column.
    pub fn constant(&self, zone: &Zone) -> Result<Constant, Fault> {
        let mut faults = Faults::new();
        let column = self.evaluate(&[], 1, zone, &mut faults);
        faults.remove(&0).map_or(Ok(Constant { ty: self.ty, column }), Err)
    }

    fn run(&self, input: Input<'_>, active: &Mask, faults: &mut Faults) -> Column {
        let (kernel, args): (Kernel, _) = match &self.operation {
            Operation::Column(index) => return input.columns[*index].clone(),
            Operation::Constant(column) => return (**column).clone(),
            Operation::Cast(value) => (cast_kernel, std::slice::from_ref(&**value)),
            Operation::Call(kernel, args) => (*kernel, args),
        };
        kernel(&mut Call { input, args, ty: self.ty, active, faults })
    }
}

fn cast_kernel(call: &mut Call<'_>) -> Column {
    let to = call.ty;
    call.map_with(|row, scratch| cast(row.value(0), to, row.zone, scratch))
}

#[derive(Clone, Copy)]
struct Input<'a> {
    columns: &'a [Column],
    zone: &'a Zone,
}

/// An evaluated argument: a column, or a constant that reads the same in every row.
pub(super) struct Operand {
    column: Column,
    /// Clears a constant's row number, which is cheaper than a branch.
    row_bits: usize,
}

impl From<Column> for Operand {
    fn from(column: Column) -> Self {
        Self { row_bits: if column.len() == 1 { 0 } else { usize::MAX }, column }
    }
}

impl Operand {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        self.column.get(row & self.row_bits)
    }

    fn is_constant(&self) -> bool {
        self.row_bits == 0
    }

    fn spread(&self, bits: Mask, len: usize) -> Mask {
        match self.is_constant() {
            false => bits,
            true if bits.value(0) => Mask::new_set(len),
            true => Mask::new_unset(len),
        }
    }

    /// The rows that are not NULL.
    pub fn present(&self, len: usize) -> Mask {
        self.spread(self.column.present(), len)
    }

    /// The rows that are this Bool.
    pub fn equal_to(&self, wanted: bool, len: usize) -> Mask {
        let Column::Bool(array) = &self.column else { return Mask::new_unset(len) };
        let bits = if wanted { array.values().clone() } else { !array.values() };
        self.spread(&bits & &self.column.present(), len)
    }
}

/// One call of a function over a batch: what its kernel works with.
pub(super) struct Call<'a> {
    input: Input<'a>,
    args: &'a [Program],
    ty: Type,
    pub active: &'a Mask,
    faults: &'a mut Faults,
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
    pub fn merge(&self, branches: &[(Mask, Operand)]) -> Column {
        let mut chosen = vec![u32::MAX; self.active.len()];
        for (branch, (rows, _)) in branches.iter().enumerate() {
            rows.set_indices().for_each(|row| chosen[row] = branch as u32);
        }
        let mut column = Builder::new(self.ty, chosen.len());
        for (row, branch) in chosen.into_iter().enumerate() {
            column.push(branches.get(branch as usize).map_or(Value::Null, |(_, operand)| operand.get(row)));
        }
        column.finish()
    }

    /// Applies `f` to each row. A row with a NULL argument is NULL.
    #[inline]
    pub fn map(&mut self, f: impl for<'r> Fn(Row<'r>) -> Result<Value<'r>, Fault>) -> Column {
        self.rows(true, |row, _| f(row))
    }

    /// As [`Self::map`], where `f` writes the row's text.
    #[inline]
    pub fn map_text(&mut self, f: impl Fn(Row<'_>, &mut String) -> Result<(), Fault>) -> Column {
        self.rows(true, |row, text| f(row, text).map(|()| Value::Text(text)))
    }

    /// As [`Self::map`], where `f` has an empty string to build its result in.
    #[inline]
    pub fn map_with(&mut self, f: impl for<'r> Fn(Row<'r>, &'r mut String) -> Result<Value<'r>, Fault>) -> Column {
        self.rows(true, f)
    }

    /// As [`Self::map_with`], where `f` sees the NULLs too.
    #[inline]
    pub fn map_nulls(&mut self, f: impl for<'r> Fn(Row<'r>, &'r mut String) -> Result<Value<'r>, Fault>) -> Column {
        self.rows(false, f)
    }

    #[inline]
    fn rows(
        &mut self,
        null_spreads: bool,
        f: impl for<'r> Fn(Row<'r>, &'r mut String) -> Result<Value<'r>, Fault>,
    ) -> Column {
        let active = self.active;
        let operands: Vec<_> = (0..self.arity()).map(|index| self.operand(index, active)).collect();
        let is_constant = operands.iter().all(Operand::is_constant);
        let mut wanted = if is_constant { Mask::new_set(1) } else { active.clone() };
        for operand in operands.iter().filter(|_| null_spreads) {
            wanted = &wanted & &operand.present(wanted.len());
        }
        let (mut column, mut scratch) = (Builder::new(self.ty, wanted.len()), String::new());
        for (index, is_wanted) in wanted.iter().enumerate() {
            scratch.clear();
            let row = Row { operands: &operands, index, zone: self.input.zone };
            let value = match is_wanted {
                false => Ok(Value::Null),
                true if column.text_bytes() > COLUMN_BYTES => Err(column_too_large()),
                true => f(row, &mut scratch),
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
fn column_too_large() -> Fault {
    format!("the expression makes more than {} MB of text for one segment of rows", COLUMN_BYTES / MB)
}

/// Refuses to make a value of this size.
pub(super) fn check_size(bytes: usize) -> Result<(), Fault> {
    if bytes > RECORD_BYTES { Err(format!("the result would be larger than {} MB", RECORD_BYTES / MB)) } else { Ok(()) }
}

/// The arguments of a call in one row.
#[derive(Clone, Copy)]
pub(super) struct Row<'r> {
    operands: &'r [Operand],
    index: usize,
    pub zone: &'r Zone,
}

macro_rules! typed_arguments {
    ($($name:ident: $variant:ident($ty:ty)),*) => {$(
        #[inline(always)]
        pub fn $name(self, argument: usize) -> $ty {
            match self.value(argument) {
                Value::$variant(value) => value,
                _ => unreachable!("a kernel disagrees with its signature"),
            }
        }
    )*};
}

impl<'r> Row<'r> {
    #[inline(always)]
    pub fn value(self, argument: usize) -> Value<'r> {
        self.operands[argument].get(self.index)
    }

    pub fn values(self) -> impl Iterator<Item = Value<'r>> {
        self.operands.iter().map(move |operand| operand.get(self.index))
    }

    pub fn arity(self) -> usize {
        self.operands.len()
    }

    typed_arguments!(
        bool: Bool(bool), int: Int(i64), numeric: Numeric(crate::value::Decimal), float: Float(f64),
        text: Text(&'r str), blob: Blob(&'r [u8]), date: Date(i32), time: Time(i64), timestamp: Timestamp(i64),
        interval: Interval(crate::value::Interval), json: Json(&'r str)
    );
}
