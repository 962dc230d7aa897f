//! Files appear whole or not at all: each is written beside its place, and renamed when all are complete.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use tempfile::NamedTempFile;
use weir_core::plan::{File, Format};
use weir_core::rows::{Batch, Column, Faults, add_faults, write_csv, write_csv_header, write_json_lines};
use weir_core::value::{Type, Zone};
use weir_core::{Error, Result};

use crate::{Ledger, Notes, Sink};

pub struct FileSink {
    outputs: Vec<Output>,
    zone: Zone,
}

struct Output {
    file: File,
    writer: Option<Writer>,
}

enum Writer {
    Draft(NamedTempFile, PathBuf),
    /// Standard output, a pipe or a device, none of which can be replaced.
    Stream(Box<dyn Write + Send>),
}

impl FileSink {
    /// Fails at once for a path that cannot be written, before any other sink takes a row.
    pub fn open<'a>(files: impl Iterator<Item = &'a File>, zone: &Zone) -> Result<Self> {
        let outputs: Vec<_> = files.map(|file| Output { file: file.clone(), writer: None }).collect();
        for Output { file, .. } in &outputs {
            if let Some(path) = file.path.as_deref().filter(|path| !is_stream(path)) {
                draft(path).map_err(|error| unwritable(file, &error))?;
            }
        }
        Ok(Self { outputs, zone: zone.clone() })
    }
}

fn unwritable(file: &File, error: &io::Error) -> Error {
    Error::fail(format!("cannot write {}: {error}", file.label))
}

fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// A draft takes the place of a link's target, not of the link, and keeps the old file's permissions.
fn draft(path: &Path) -> io::Result<Writer> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().filter(|_| !path.is_dir()).ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().prefix(".weir-").make_in(folder, |name| fs::File::create_new(name))?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    Ok(Writer::Draft(draft, path))
}

impl Output {
    fn write(&mut self, text: &str) -> io::Result<()> {
        let writer = match (self.writer.take(), &self.file.path) {
            (Some(writer), _) => writer,
            (None, None) => Writer::Stream(Box::new(io::stdout())),
            (None, Some(path)) if is_stream(path) => Writer::Stream(Box::new(fs::File::create(path)?)),
            (None, Some(path)) => draft(path)?,
        };
        match self.writer.insert(writer) {
            Writer::Draft(draft, _) => draft.write_all(text.as_bytes()),
            Writer::Stream(stream) => stream.write_all(text.as_bytes()).and_then(|()| stream.flush()),
        }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.write("")?;
        if let Some(Writer::Draft(draft, _)) = &self.writer { draft.as_file().sync_all() } else { Ok(()) }
    }

    fn publish(&mut self) -> io::Result<()> {
        if let Some(Writer::Draft(draft, path)) = self.writer.take() {
            draft.persist(path)?;
        }
        Ok(())
    }
}

#[async_trait]
impl Sink for FileSink {
    async fn prepare(&mut self, output: usize, batch: &Batch, _: &mut Notes) -> Result<(Batch, Faults)> {
        let mut faults = Faults::new();
        for (field, column) in batch.fields.iter().zip(&batch.columns) {
            if matches!(column, Column::Blob(_)) && self.outputs[output].file.format == Format::Csv {
                let (_, not_text) = column.cast(Type::Text, &self.zone, |_, _| Ok(()));
                add_faults(&mut faults, &field.name, not_text);
            }
        }
        Ok((batch.clone(), faults))
    }

    async fn begin(&mut self) -> Result<Ledger> {
        Ok(Ledger::default())
    }

    async fn write(&mut self, output: usize, batch: &Batch) -> Result<()> {
        let (output, mut text) = (&mut self.outputs[output], String::new());
        let delimiter = char::from(output.file.delimiter.unwrap_or(b','));
        match output.file.format {
            Format::JsonLines => write_json_lines(batch, &self.zone, &mut text),
            Format::Csv => {
                if output.writer.is_none() {
                    write_csv_header(&batch.fields, delimiter, &mut text);
                }
                write_csv(batch, delimiter, &self.zone, &mut text).map_err(Error::reject)?;
            }
        }
        output.write(&text).map_err(|error| unwritable(&output.file, &error))
    }

    async fn commit(&mut self, _: &Ledger) -> Result<()> {
        for step in [Output::sync, Output::publish] {
            for output in &mut self.outputs {
                step(output).map_err(|error| unwritable(&output.file, &error))?;
            }
        }
        Ok(())
    }

    async fn undo(&mut self) -> Result<()> {
        self.outputs.iter_mut().for_each(|output| output.writer = None);
        Ok(())
    }
}
