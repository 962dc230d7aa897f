//! Walks sorted records, forwards only, and fetches a block only when something in it is asked for.

use std::collections::VecDeque;
use std::sync::Arc;

use weir_core::rows::Field;
use weir_core::{Error, Result};

use super::layer::{Block, Entry};
use crate::Blobs;

pub struct Cursor {
    blobs: Arc<dyn Blobs>,
    /// What its records are read as.
    fields: Vec<Field>,
    /// The block that it is in, and those after it.
    entries: VecDeque<Entry>,
    block: Option<Block>,
    row: usize,
}

impl Cursor {
    pub fn new(blobs: &Arc<dyn Blobs>, entries: impl IntoIterator<Item = Entry>, fields: &[Field]) -> Self {
        let entries = entries.into_iter().collect();
        Self { blobs: blobs.clone(), fields: fields.to_vec(), entries, block: None, row: 0 }
    }

    /// Over one block that is not stored.
    pub fn of(blobs: &Arc<dyn Blobs>, block: &Block, fields: &[Field]) -> Self {
        Self { block: Some(block.widened(fields)), ..Self::new(blobs, [block.entry(String::new())], fields) }
    }

    /// `None` at its end.
    pub fn key(&self) -> Option<&[u8]> {
        let first = self.entries.front().map(|entry| &entry.first[..]);
        self.block.as_ref().map_or(first, |block| Some(block.key(self.row)))
    }

    /// The record that it is at, once that has been loaded.
    pub fn record(&self) -> (&Block, usize) {
        (self.block.as_ref().expect("the block has been loaded"), self.row)
    }

    pub async fn load(&mut self) -> Result<()> {
        if let (None, Some(Entry { blob, .. })) = (&self.block, self.entries.front()) {
            let bytes = self.blobs.get(blob).await?.ok_or_else(|| gone(blob))?;
            self.block = Some(Block::decode(&bytes)?.widened(&self.fields));
        }
        Ok(())
    }

    /// Moves to the first key that is not less than `key`, or that is greater if it must go `past` it.
    pub async fn seek(&mut self, key: &[u8], past: bool) -> Result<()> {
        let is_behind = |own: &[u8]| if past { own <= key } else { own < key };
        if !self.key().is_some_and(is_behind) {
            return Ok(());
        }
        while self.entries.pop_front_if(|entry| is_behind(&entry.last)).is_some() {
            (self.block, self.row) = (None, 0);
        }
        // Whoever fetches a block has paid more than a walk through it costs.
        while self.key().is_some_and(is_behind) {
            self.load().await?;
            self.row += 1;
        }
        Ok(())
    }
}

pub fn gone(blob: &str) -> Error {
    Error::of_state(format!("{blob} is missing: the dataset has been rewritten while it was read, or is damaged"))
}

/// Several cursors, oldest first, that move together.
#[derive(Default)]
pub struct Cursors(pub Vec<Cursor>);

impl Cursors {
    /// Puts the least of their keys in `key`. False at their end.
    pub fn least(&self, key: &mut Vec<u8>) -> bool {
        self.0.iter().filter_map(Cursor::key).min().map(|least| least.clone_into(key)).is_some()
    }

    pub async fn seek(&mut self, key: &[u8], past: bool) -> Result<()> {
        for cursor in &mut self.0 {
            cursor.seek(key, past).await?;
        }
        Ok(())
    }

    /// The record with this key, unless it has been deleted.
    pub async fn find(&mut self, key: &[u8]) -> Result<Option<(&Block, usize)>> {
        Ok(self.newest(key).await?.filter(|(block, row)| !block.is_deleted(*row)))
    }

    /// The newest record with this key, which may be the mark of a deleted one.
    pub async fn newest(&mut self, key: &[u8]) -> Result<Option<(&Block, usize)>> {
        for cursor in self.0.iter_mut().rev() {
            cursor.seek(key, false).await?;
            if cursor.key() == Some(key) {
                cursor.load().await?;
                return Ok(Some(cursor.record()));
            }
        }
        Ok(None)
    }
}
