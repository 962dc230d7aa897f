//! A blob of rows: one line of JSON, with the format's version and all but the rows, then an Arrow IPC stream for
//! each set of rows. A stream's first column is the rows' positions.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use weir_core::rows::{Batch, Column, Field, Rows};
use weir_core::{Error, Result};

use crate::format::{self, damaged};

pub fn pack(header: &impl Serialize, sets: &[&Rows]) -> Result<Bytes> {
    let fields: Vec<_> = sets.iter().map(|rows| &rows.batch.fields).collect();
    let mut bytes = (format::encode(&(header, fields)) + "\n").into_bytes();
    bytes.reserve(sets.iter().map(|rows| rows.batch.bytes() + rows.positions.inner().len() + 4096).sum());
    sets.iter().try_for_each(|rows| write_rows(rows, &mut bytes)).map_err(Error::fail)?;
    Ok(bytes.into())
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, Vec<Rows>)> {
    let line = bytes.iter().position(|byte| *byte == b'\n').ok_or_else(|| damaged("a blob of rows has no header"))?;
    let (header, fields): (T, Vec<Vec<Field>>) = format::decode(&bytes[..line])?;
    let mut streams = Cursor::new(&bytes[line + 1..]);
    let read =
        |fields| read_rows(&mut streams, fields).map_err(damaged)?.ok_or_else(|| damaged("a blob's columns are wrong"));
    Ok((header, fields.into_iter().map(read).collect::<Result<_>>()?))
}

fn write_rows(rows: &Rows, out: &mut Vec<u8>) -> Result<(), ArrowError> {
    let positions: ArrayRef = Arc::new(UInt64Array::new(rows.positions.clone(), None));
    let columns = rows
        .batch
        .fields
        .iter()
        .zip(&rows.batch.columns)
        .map(|(field, column)| (&*field.name, column.to_array(), true));
    let batch = RecordBatch::try_from_iter_with_nullable([("_position", positions, false)].into_iter().chain(columns))?;
    let mut writer = StreamWriter::try_new(out, batch.schema_ref())?;
    writer.write(&batch)?;
    writer.finish()
}

fn read_rows(streams: &mut Cursor<&[u8]>, fields: Vec<Field>) -> Result<Option<Rows>, ArrowError> {
    let batches: Vec<_> = StreamReader::try_new(streams, None)?.collect::<Result<_, _>>()?;
    Ok(batches.first().and_then(|batch| {
        let (positions, arrays) = batch.columns().split_first().filter(|(_, arrays)| arrays.len() == fields.len())?;
        let columns = fields
            .iter()
            .zip(arrays)
            .map(|(field, array)| Column::from_array(field.ty, array))
            .collect::<Option<_>>()?;
        let positions = positions.as_primitive_opt::<UInt64Type>()?.values().clone();
        Some(Rows { batch: Batch { fields, columns, len: positions.len() }, positions })
    }))
}
