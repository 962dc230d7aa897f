//! Files appear whole or not at all: each is written beside its place, and renamed when all are complete.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use tempfile::NamedTempFile;
use weir_core::plan::{File, Format};
use weir_core::rows::{Batch, Column, Faults, Field, add_faults, write_csv, write_csv_header, write_json_lines};
use weir_core::value::{Type, Zone};
use weir_core::{Error, Result};

use crate::{Ledger, Notes, Parcel, Sink, reach};

pub struct FileSink {
    outputs: Vec<Output>,
    zone: Zone,
}

struct Output {
    file: File,
    /// Those of the run's last rows, which has all that earlier ones have.
    fields: Vec<Field>,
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
        let outputs: Vec<_> =
            files.map(|file| Output { file: file.clone(), fields: Vec::new(), writer: None }).collect();
        for Output { file, .. } in &outputs {
            if let Some(path) = destination(file).map_err(|error| unwritable(file, &error))?.filter(|it| !is_stream(it))
            {
                draft(&path, 0).map_err(|error| unwritable(file, &error))?;
            }
        }
        Ok(Self { outputs, zone: zone.clone() })
    }
}

fn unwritable(file: &File, error: &io::Error) -> Error {
    Error::fail(format!("cannot write {}: {error}", file.label))
}

/// `None` is standard output.
fn destination(file: &File) -> io::Result<Option<PathBuf>> {
    file.path.as_ref().map(reach).transpose()
}

fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// A draft takes the place of a link's target, not of the link, and keeps the old file's permissions.
fn draft(path: &Path, kept_bytes: u64) -> io::Result<Writer> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().filter(|_| !path.is_dir()).ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".weir-").make_in(folder, |name| fs::File::create_new(name))?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    if kept_bytes > 0 && io::copy(&mut fs::File::open(&path)?.take(kept_bytes), &mut draft)? < kept_bytes {
        return Err(io::Error::other("it has become shorter since the replay began"));
    }
    Ok(Writer::Draft(draft, path))
}

impl Output {
    fn delimiter(&self) -> char {
        self.file.delimiter.unwrap_or(b',').into()
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        let (writer, header) = match self.writer.take() {
            Some(writer) => (writer, String::new()),
            None => (self.open()?, self.header()?),
        };
        let out: &mut dyn Write = match self.writer.insert(writer) {
            Writer::Draft(draft, _) => draft,
            Writer::Stream(stream) => stream,
        };
        out.write_all(header.as_bytes()).and_then(|()| out.write_all(text.as_bytes())).and_then(|()| out.flush())
    }

    fn open(&self) -> io::Result<Writer> {
        Ok(match &destination(&self.file)? {
            None => Writer::Stream(Box::new(io::stdout())),
            Some(path) if is_stream(path) => Writer::Stream(Box::new(fs::File::create(path)?)),
            Some(path) => draft(path, self.file.kept_bytes)?,
        })
    }

    /// What goes before the rows. A file that is added to has that already, and it must be the same.
    fn header(&self) -> io::Result<String> {
        let (mut header, mut start) = (String::new(), Vec::new());
        if self.file.format == Format::Csv {
            write_csv_header(&self.fields, self.delimiter(), &mut header);
        }
        let Some(path) = destination(&self.file)?.filter(|_| self.file.kept_bytes > 0) else { return Ok(header) };
        fs::File::open(path)?.take(header.len() as u64).read_to_end(&mut start)?;
        let differs = || format!("a replay adds to it, but its header is not `{}`", header.trim_end());
        if start == header.as_bytes() { Ok(String::new()) } else { Err(io::Error::other(differs())) }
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
    async fn make_room(&mut self, output: usize, batch: &Batch, _: &mut Notes) -> Result<()> {
        self.outputs[output].fields = batch.fields.clone();
        Ok(())
    }

    fn fit(&mut self, output: usize, mut parcel: Parcel, _: &mut Notes) -> Result<(Parcel, Faults)> {
        let (Output { file, fields, .. }, mut faults) = (&self.outputs[output], Faults::new());
        parcel.rows.batch = parcel.rows.batch.within(fields).map_err(|why| Error::fail(why).at(&file.label))?;
        for (field, column) in fields.iter().zip(&parcel.rows.batch.columns) {
            if matches!(column, Column::Blob(_)) && file.format == Format::Csv {
                let (_, not_text) = column.cast(Type::Text, &self.zone, |_, _| Ok(()));
                add_faults(&mut faults, &field.name, not_text);
            }
        }
        Ok((parcel, faults))
    }

    async fn write(&mut self, output: usize, parcel: &Parcel) -> Result<u64> {
        let (output, batch, mut text) = (&mut self.outputs[output], &parcel.rows.batch, String::new());
        match output.file.format {
            Format::JsonLines => write_json_lines(batch, &self.zone, &mut text),
            Format::Csv => write_csv(batch, output.delimiter(), &self.zone, &mut text).map_err(Error::fail)?,
        }
        output.write(&text).map(|()| 0).map_err(|error| unwritable(&output.file, &error))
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
