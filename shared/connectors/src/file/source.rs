use std::fs;
use std::io::{BufRead, BufReader, Read, Seek};
use std::sync::Arc;

use async_trait::async_trait;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::{Deserialize, Serialize};
use weir_core::limits::MB;
use weir_core::plan::File;
use weir_core::records::{Decoder, Selection, Shape};
use weir_core::value::Zone;
use weir_core::{Error, Result};

use super::pages::Pages;
use crate::reach;
use crate::source::{PAGE_ROWS, Page, Source, save, unseen_fields};

pub type Input = BufReader<DecodeReaderBytes<Arc<fs::File>, Vec<u8>>>;

pub struct FileSource {
    label: String,
    handle: Arc<fs::File>,
    /// As it was when it was opened.
    about: fs::Metadata,
    fields: Option<Vec<Selection>>,
    page_rows: usize,
    decoder: Decoder,
    pages: Pages,
    rows_read: u64,
    is_done: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    rows_read: u64,
    shape: Shape,
}

impl FileSource {
    pub async fn open(
        file: &File,
        fields: Option<Vec<Selection>>,
        chunk_size: usize,
        zone: &Zone,
        saved: Option<Checkpoint>,
    ) -> Result<Self> {
        Self::start(file, fields, chunk_size * (PAGE_ROWS / chunk_size).max(1), zone, saved)
            .await
            .map_err(|error| error.at(&file.label))
    }

    async fn start(
        file: &File,
        fields: Option<Vec<Selection>>,
        page_rows: usize,
        zone: &Zone,
        saved: Option<Checkpoint>,
    ) -> Result<Self> {
        let (handle, about) = open_file(file)?;
        let (rows_read, shape) = saved.map(|saved| (saved.rows_read, saved.shape)).unzip();
        let is_typed =
            shape.is_some() || fields.as_ref().is_some_and(|fields| fields.iter().all(|field| field.ty.is_some()));
        let mut decoder = Decoder::new(fields.as_deref(), shape, zone);
        let from_the_top =
            |decoder: &mut Decoder| Pages::open(file, &head(&handle)?, text(&handle)?, fields.as_deref(), decoder);

        let mut pages = from_the_top(&mut decoder)?;
        if !is_typed {
            while !pages.is_at_end()? {
                pages.next(page_rows, &mut decoder, |decoder, cells, _| decoder.survey(&cells))?;
                tokio::task::yield_now().await;
            }
            pages = from_the_top(&mut decoder)?;
        }
        let rows_read = rows_read.unwrap_or(0);
        let mut to_skip = rows_read as usize;
        while to_skip > 0 && !pages.is_at_end()? {
            to_skip -= pages.next(page_rows.min(to_skip), &mut decoder, |_, cells, _| Ok(cells.rows()))?.0;
            tokio::task::yield_now().await;
        }
        Ok(Self {
            label: file.label.clone(),
            handle,
            about,
            fields,
            page_rows,
            decoder,
            pages,
            rows_read,
            is_done: false,
        })
    }

    /// The fields that no record has had. A CSV header has them all.
    pub fn unseen(&self) -> Vec<&Selection> {
        let unseen = self.decoder.unseen().filter(|_| matches!(self.pages, Pages::JsonLines { .. }));
        unseen.filter_map(|index| self.fields.as_ref()?.get(index)).collect()
    }

    fn page(&mut self) -> Result<Page> {
        let (mut page, lines) = self.pages.next(self.page_rows, &mut self.decoder, |decoder, cells, originals| {
            let originals = originals(&cells);
            Ok(Page::new(decoder.decode(cells)?, originals))
        })?;
        page.faults
            .iter_mut()
            .for_each(|(row, fault)| *fault = format!("{}, line {}: {fault}", self.label, lines[*row]));
        self.is_done = self.pages.is_at_end()?;
        let now = self.handle.metadata().map_err(Error::fail)?;
        if (now.len(), now.modified().ok()) != (self.about.len(), self.about.modified().ok()) {
            return Err(Error::fail("the file changed while it was being read"));
        }
        self.rows_read += page.batch.len as u64;
        Ok(page)
    }
}

fn open_file(file: &File) -> Result<(Arc<fs::File>, fs::Metadata)> {
    let local = file.path.as_ref().ok_or_else(|| Error::fail("a source cannot read standard input"))?;
    let unreadable = |error| Error::fail(format!("cannot read {}: {error}", local.path.display()));
    let path = reach(local).map_err(unreadable)?;
    // A pipe could be read neither twice, for its types, nor again after a crash.
    let about = fs::metadata(&path).map_err(unreadable)?;
    if !about.is_file() {
        return Err(Error::fail("this is not a plain file"));
    }
    Ok((fs::File::open(&path).map_err(unreadable)?.into(), about))
}

/// The file from its start, as UTF-8. A byte-order mark decides; other bytes pass as they are, to be checked.
fn text(handle: &Arc<fs::File>) -> Result<Input> {
    let mut handle = handle.clone();
    handle.rewind().map_err(Error::fail)?;
    Ok(BufReader::with_capacity(
        64 * 1024,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(handle),
    ))
}

/// The whole lines at the file's start, in which to look for its header.
fn head(handle: &Arc<fs::File>) -> Result<Vec<u8>> {
    let (mut input, mut head) = (text(handle)?, Vec::new());
    input.by_ref().take(MB as u64).read_to_end(&mut head).map_err(Error::fail)?;
    if !input.fill_buf().map_err(Error::fail)?.is_empty() {
        head.truncate(head.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(0));
    }
    Ok(head)
}

#[async_trait]
impl Source for FileSource {
    async fn read(&mut self) -> Result<Page> {
        // Reading a file never waits, so nothing else would give a stop its chance.
        tokio::task::yield_now().await;
        self.page().map_err(|error| error.at(&self.label))
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn checkpoint(&self) -> String {
        save(&Checkpoint { rows_read: self.rows_read, shape: self.decoder.shape().clone() })
    }

    fn warnings(&self) -> Vec<String> {
        match self.pages {
            Pages::JsonLines { .. } => unseen_fields(self.fields.as_deref(), &self.decoder),
            Pages::Csv { rows_passed_over: ..2, .. } => Vec::new(),
            Pages::Csv { rows_passed_over: rows, .. } => {
                vec![format!("{}: {rows} rows of several cells are above the header, and were not read", self.label)]
            }
        }
    }

    fn share_read(&self) -> Option<f64> {
        Some(self.handle.as_ref().stream_position().ok()? as f64 / self.about.len().max(1) as f64)
    }
}
