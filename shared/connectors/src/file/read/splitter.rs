//! Gathers the records of a text into blocks, without looking into them.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{BinaryArray, StringArray};
use weir_core::Result;

use super::block::{Block, Content};
use super::grid::Grid;
use super::input::{Emit, Input, Position};
use super::text::{Text, not_text};
use crate::Page;

/// Each with the line on which it starts.
pub struct Records {
    bytes: BinaryArray,
    pub lines: Vec<u64>,
    /// The file ends with the last of them, and not with a line break.
    pub is_unended: bool,
}

impl Records {
    pub fn texts(&self) -> Result<StringArray> {
        let bytes = &self.bytes;
        StringArray::try_from_binary(bytes.clone()).map_err(|_| {
            let line = |(record, line): (Option<&[u8]>, &u64)| {
                let valid = &record?[..str::from_utf8(record?).err()?.valid_up_to()];
                Some(line + memchr::memchr_iter(b'\n', valid).count() as u64)
            };
            not_text(bytes.iter().zip(&self.lines).find_map(line).unwrap_or_default())
        })
    }
}

pub struct Splitter<'a, 'e> {
    pub text: Text<'a>,
    input: Arc<Input>,
    /// `None` for JSON.
    grid: Option<Arc<Grid>>,
    /// Of the block under way.
    bytes: BinaryBuilder,
    lines: Vec<u64>,
    is_unended: bool,
    rows_read: u64,
    to_skip: u64,
    /// They go with the next block.
    pub warnings: Vec<String>,
    emit: Emit<'e>,
}

impl<'a, 'e> Splitter<'a, 'e> {
    /// Moves `text` on to `from`.
    pub fn new(
        input: &Arc<Input>,
        mut text: Text<'a>,
        grid: Option<Grid>,
        from: Position,
        emit: Emit<'e>,
    ) -> Result<Self> {
        text.go_to(from)?;
        Ok(Self {
            text,
            input: input.clone(),
            grid: grid.map(Arc::new),
            bytes: BinaryBuilder::new(),
            lines: Vec::new(),
            is_unended: false,
            rows_read: from.rows_read,
            to_skip: if from.offset == 0 { from.rows_read } else { 0 },
            warnings: Vec::new(),
            emit,
        })
    }

    /// Takes the first `len` bytes of the window as a record, and moves on by `next` bytes.
    #[inline]
    pub fn take(&mut self, len: usize, next: usize, breaks: u64) -> Result<()> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            self.text.advance(next, breaks);
            return Ok(());
        }
        self.bytes.append_value(&self.text.window()[..len]);
        self.lines.push(self.text.line);
        self.is_unended = len == next;
        self.text.advance(next, breaks);
        let (rows, bytes) = (self.lines.len(), self.bytes.values_slice().len());
        if Page::is_full(rows, bytes, self.input.task.chunk_size) { self.flush(false) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush(true)
    }

    fn flush(&mut self, is_last: bool) -> Result<()> {
        let (rows, bytes) = (self.lines.len(), self.bytes.values_slice().len());
        let records = Records {
            bytes: std::mem::replace(&mut self.bytes, BinaryBuilder::with_capacity(rows, bytes + bytes / 32)).finish(),
            lines: std::mem::replace(&mut self.lines, Vec::with_capacity(rows)),
            is_unended: self.is_unended,
        };
        self.rows_read += rows as u64;
        (self.emit)(Block {
            input: self.input.clone(),
            content: Content::Text(records, self.grid.clone()),
            bytes,
            is_last,
            after: Position { rows_read: self.rows_read, offset: self.text.offset, line: self.text.line },
            warnings: std::mem::take(&mut self.warnings),
        })
    }
}
