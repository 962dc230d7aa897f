use std::cmp::Ordering;

use arrow_array::{Array, StringArray};
use arrow_buffer::OffsetBuffer;

use crate::limits::RECORD_BYTES;
use crate::rows::{Column, Mask};
use crate::value::{Decimal, Value, Zone};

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

    pub fn is_constant(&self) -> bool {
        self.row_bits == 0
    }

    /// Changes all the rows of a Text in one sweep. `None` unless they are ASCII, and none can be past the limit.
    #[inline]
    pub fn map_ascii(&self, change: fn(&mut str)) -> Option<Column> {
        let Column::Text(texts) = &self.column else { return None };
        let (offsets, start) = (texts.offsets(), texts.offsets()[0]);
        let bytes = &texts.value_data()[start as usize..offsets[texts.len()] as usize];
        let mut all =
            String::from_utf8((bytes.len() <= RECORD_BYTES && bytes.is_ascii()).then(|| bytes.to_vec())?).ok()?;
        change(&mut all);
        let offsets = OffsetBuffer::new(offsets.iter().map(|offset| offset - start).collect());
        Some(Column::Text(StringArray::new(offsets, all.into_bytes().into(), texts.nulls().cloned())))
    }

    /// Those of the `wanted` rows whose order `holds`. The most common types get loops of their own.
    #[inline]
    pub fn compare(&self, other: &Self, wanted: &Mask, holds: impl Fn(Ordering) -> bool) -> Mask {
        macro_rules! by {
            ($a:expr, $b:expr) => {
                Mask::collect_bool(wanted.len(), |row| {
                    wanted.value(row) && holds($a(row & self.row_bits).cmp(&$b(row & other.row_bits)))
                })
            };
        }
        match (&self.column, &other.column) {
            (Column::Int(a), Column::Int(b)) => by!(|row| a.value(row), |row| b.value(row)),
            (Column::Text(a), Column::Text(b)) => by!(|row| a.value(row), |row| b.value(row)),
            (Column::Numeric(a), Column::Numeric(b)) => {
                let [a, b] = [a, b].map(|numbers| numbers.value_data().as_chunks().0);
                by!(|row: usize| Decimal::from_bytes(a[row]), |row: usize| Decimal::from_bytes(b[row]))
            }
            _ => Mask::collect_bool(wanted.len(), |row| {
                wanted.value(row) && self.get(row).compare(other.get(row)).is_some_and(&holds)
            }),
        }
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

/// The arguments of a call in one row.
#[derive(Clone, Copy)]
pub(super) struct Row<'r> {
    pub operands: &'r [Operand],
    pub index: usize,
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
