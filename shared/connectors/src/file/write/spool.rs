//! Parquet for rows with a Numeric that has no stated digits. A Parquet column has one scale, which must be the
//! greatest that any value has, so the rows wait in a temporary file until the last has been seen.

use std::fs::File;
use std::io::Seek;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use async_trait::async_trait;
use weir_core::limits::NUMERIC_DIGITS;
use weir_core::plan::{Compression, FileSink};
use weir_core::rows::{Batch, Column, Field};
use weir_core::value::{Digits, Type, Value};
use weir_core::{Error, Result};

use super::parquet::Parquet;
use super::{Draft, Encoder};
use crate::Cores;

pub struct Spool {
    compression: Compression,
    fields: Vec<Field>,
    cores: Cores,
    /// For each column, the greatest so far.
    scales: Vec<u8>,
    rows: StreamWriter<zstd::Encoder<'static, File>>,
}

fn unspooled(error: impl std::fmt::Display) -> Error {
    Error::fail(format!(
        "its rows cannot wait in a temporary file ({error}); with digits, as in Numeric(18,2), they need not"
    ))
}

fn record_batch(batch: &Batch) -> Result<RecordBatch, ArrowError> {
    let columns = batch.fields.iter().zip(&batch.columns).map(|(field, column)| (&field.name, column.to_array(), true));
    RecordBatch::try_from_iter_with_nullable(columns)
}

impl Spool {
    pub fn new(file: &FileSink, fields: &[Field], cores: Cores) -> Result<Self> {
        let packed = tempfile::tempfile().and_then(|file| zstd::Encoder::new(file, 1)).map_err(unspooled)?;
        let rows = record_batch(&Batch::default().arranged(fields))
            .and_then(|it| StreamWriter::try_new(packed, it.schema_ref()));
        let (fields, scales) = (fields.to_vec(), vec![0; fields.len()]);
        Ok(Self { compression: file.compression, fields, cores, scales, rows: rows.map_err(unspooled)? })
    }
}

#[async_trait]
impl Encoder for Spool {
    async fn write(&mut self, batch: &Batch, _: &mut dyn Draft) -> Result<()> {
        for (scale, column) in
            self.scales.iter_mut().zip(&batch.columns).filter(|(_, it)| matches!(it, Column::Numeric(_)))
        {
            let own = |value| if let Value::Numeric(number) = value { number.scale() } else { 0 };
            *scale = column.values().map(own).fold(*scale, u8::max);
        }
        record_batch(batch).and_then(|batch| self.rows.write(&batch)).map_err(unspooled)
    }

    async fn finish(self: Box<Self>, out: &mut dyn Draft) -> Result<()> {
        let Self { compression, mut fields, cores, scales, rows } = *self;
        for (field, scale) in fields.iter_mut().zip(scales).filter(|(field, _)| field.ty == Type::NUMERIC) {
            field.ty = Type::Numeric(Some(Digits { precision: NUMERIC_DIGITS, scale }));
        }
        let mut file = rows.into_inner().map_err(unspooled)?.finish().map_err(unspooled)?;
        let unpacked = file.rewind().and_then(|()| zstd::Decoder::new(file)).map_err(unspooled)?;
        let mut parquet = Box::new(Parquet::new(compression, fields.clone(), cores));
        for batch in StreamReader::try_new(unpacked, None).map_err(unspooled)? {
            let batch = batch.map_err(unspooled)?;
            let columns =
                fields.iter().zip(batch.columns()).filter_map(|(field, array)| Column::from_array(field.ty, array));
            let batch = Batch { fields: fields.clone(), columns: columns.collect(), len: batch.num_rows() };
            parquet.write(&batch, out).await?;
        }
        parquet.finish(out).await
    }
}
