//! Segments: some megabytes of rows, the unit in which a run is stored, transformed and loaded.
//!
//! A blob is one line of JSON, with the format's version and all but the rows, then an Arrow IPC stream for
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
use serde::{Deserialize, Serialize};
use weir_core::rows::{Batch, Column, Field, Reject, Rows};
use weir_core::{Error, Result};

use crate::format::{self, damaged};

/// Consecutive source rows, ending where a chunk does.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Segment {
    /// How many source rows came before it.
    pub start: u64,
    /// The position of each chunk's last row.
    pub chunk_ends: Vec<u64>,
    /// The rows rejected before the sinks.
    pub rejects: Vec<Reject>,
    /// As extracted, the source's rows. Once transformed, those that reach the sinks, without their columns.
    #[serde(skip)]
    pub rows: Rows,
    /// Once transformed, one for each sink.
    pub outputs: Vec<Output>,
    /// The steps do not fit these rows' columns. The load meets that in its turn, after the earlier segments.
    pub failure: Option<Error>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    #[serde(skip)]
    pub rows: Rows,
    /// The rows that this sink's own steps rejected.
    pub rejects: Vec<Reject>,
}

impl Segment {
    /// The position of its last row.
    pub fn end(&self) -> u64 {
        self.chunk_ends.last().copied().unwrap_or(self.start)
    }

    pub fn encode(&self) -> Result<Bytes> {
        let sets: Vec<_> = [&self.rows].into_iter().chain(self.outputs.iter().map(|output| &output.rows)).collect();
        let fields: Vec<_> = sets.iter().map(|rows| &rows.batch.fields).collect();
        let mut bytes = (format::encode(&(self, fields)) + "\n").into_bytes();
        bytes.reserve(sets.iter().map(|rows| rows.batch.bytes() + rows.positions.inner().len()).sum());
        sets.iter().try_for_each(|rows| write_rows(rows, &mut bytes)).map_err(Error::fail)?;
        Ok(bytes.into())
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let line = bytes.iter().position(|byte| *byte == b'\n').ok_or_else(|| damaged("a segment has no header"))?;
        let (mut segment, fields): (Self, Vec<Vec<Field>>) = format::decode(&bytes[..line])?;
        let mut streams = Cursor::new(&bytes[line + 1..]);
        let sets = [&mut segment.rows].into_iter().chain(segment.outputs.iter_mut().map(|output| &mut output.rows));
        for (rows, fields) in sets.zip(fields) {
            *rows = read_rows(&mut streams, fields)
                .map_err(damaged)?
                .ok_or_else(|| damaged("a segment's columns are wrong"))?;
        }
        Ok(segment)
    }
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
