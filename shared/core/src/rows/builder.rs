use arrow_array::NullArray;
use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, Date32Builder, FixedSizeBinaryBuilder, Float64Builder, Int64Builder, StringBuilder,
    Time64MicrosecondBuilder, TimestampMicrosecondBuilder,
};

use super::Column;
use crate::value::{Decimal, Interval, Type, Value};

/// Makes a [`Column`], a value at a time.
pub enum Builder {
    Null(usize),
    Bool(BooleanBuilder),
    Int(Int64Builder),
    Numeric(FixedSizeBinaryBuilder),
    Float(Float64Builder),
    Text(StringBuilder),
    Blob(BinaryBuilder),
    Date(Date32Builder),
    Time(Time64MicrosecondBuilder),
    Timestamp(TimestampMicrosecondBuilder),
    Interval(FixedSizeBinaryBuilder),
    Json(StringBuilder),
}

impl Builder {
    pub fn new(ty: Type, rows: usize) -> Self {
        let bytes = rows * 16;
        match ty {
            Type::Null => Self::Null(0),
            Type::Bool => Self::Bool(BooleanBuilder::with_capacity(rows)),
            Type::Int => Self::Int(Int64Builder::with_capacity(rows)),
            Type::Numeric(_) => Self::Numeric(FixedSizeBinaryBuilder::with_capacity(rows, Decimal::BYTES as i32)),
            Type::Float => Self::Float(Float64Builder::with_capacity(rows)),
            Type::Text => Self::Text(StringBuilder::with_capacity(rows, bytes)),
            Type::Blob => Self::Blob(BinaryBuilder::with_capacity(rows, bytes)),
            Type::Date => Self::Date(Date32Builder::with_capacity(rows)),
            Type::Time => Self::Time(Time64MicrosecondBuilder::with_capacity(rows)),
            Type::Timestamp => Self::Timestamp(TimestampMicrosecondBuilder::with_capacity(rows)),
            Type::Interval => Self::Interval(FixedSizeBinaryBuilder::with_capacity(rows, Interval::BYTES as i32)),
            Type::Json => Self::Json(StringBuilder::with_capacity(rows, bytes)),
        }
    }

    /// For Text whose size is known.
    pub fn with_text_bytes(rows: usize, bytes: usize) -> Self {
        Self::Text(StringBuilder::with_capacity(rows, bytes))
    }

    /// Appends NULL, or a value of the builder's type. The type checker rules out any other.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        const SIZED: &str = "the builder was made for this size";
        match (self, value) {
            (this, Value::Null) => this.push_null(),
            (Self::Bool(to), Value::Bool(value)) => to.append_value(value),
            (Self::Int(to), Value::Int(value)) => to.append_value(value),
            (Self::Numeric(to), Value::Numeric(value)) => to.append_value(value.to_bytes()).expect(SIZED),
            (Self::Float(to), Value::Float(value)) => to.append_value(value),
            (Self::Text(to), Value::Text(value)) | (Self::Json(to), Value::Json(value)) => to.append_value(value),
            (Self::Blob(to), Value::Blob(value)) => to.append_value(value),
            (Self::Date(to), Value::Date(value)) => to.append_value(value),
            (Self::Time(to), Value::Time(value)) => to.append_value(value),
            (Self::Timestamp(to), Value::Timestamp(value)) => to.append_value(value),
            (Self::Interval(to), Value::Interval(value)) => to.append_value(value.to_bytes()).expect(SIZED),
            _ => unreachable!("a value was put in a column of another type"),
        }
    }

    fn push_null(&mut self) {
        match self {
            Self::Null(len) => *len += 1,
            Self::Bool(to) => to.append_null(),
            Self::Int(to) => to.append_null(),
            Self::Numeric(to) | Self::Interval(to) => to.append_null(),
            Self::Float(to) => to.append_null(),
            Self::Text(to) | Self::Json(to) => to.append_null(),
            Self::Blob(to) => to.append_null(),
            Self::Date(to) => to.append_null(),
            Self::Time(to) => to.append_null(),
            Self::Timestamp(to) => to.append_null(),
        }
    }

    /// The size so far of the values that have no fixed size.
    #[inline]
    pub fn text_bytes(&self) -> usize {
        match self {
            Self::Text(to) | Self::Json(to) => to.values_slice().len(),
            Self::Blob(to) => to.values_slice().len(),
            _ => 0,
        }
    }

    pub fn finish(self) -> Column {
        match self {
            Self::Null(len) => Column::Null(NullArray::new(len)),
            Self::Bool(mut to) => Column::Bool(to.finish()),
            Self::Int(mut to) => Column::Int(to.finish()),
            Self::Numeric(mut to) => Column::Numeric(to.finish()),
            Self::Float(mut to) => Column::Float(to.finish()),
            Self::Text(mut to) => Column::Text(to.finish()),
            Self::Blob(mut to) => Column::Blob(to.finish()),
            Self::Date(mut to) => Column::Date(to.finish()),
            Self::Time(mut to) => Column::Time(to.finish()),
            Self::Timestamp(mut to) => Column::Timestamp(to.finish()),
            Self::Interval(mut to) => Column::Interval(to.finish()),
            Self::Json(mut to) => Column::Json(to.finish()),
        }
    }
}
