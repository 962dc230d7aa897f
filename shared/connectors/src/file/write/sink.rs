//! All the file sinks of a run. They are published one straight after another, once all are complete.

use async_trait::async_trait;
use weir_core::plan::{self, Format, Location};
use weir_core::rows::{Batch, Faults, Field, add_faults};
use weir_core::value::{Type, Zone};
use weir_core::{Error, Result};

use super::draft::{self, Draft};
use super::{Encoder, parquet, spool, text, xlsx};
use crate::{Access, Ledger, Notes, Parcel, Sink};

pub struct FileSink {
    outputs: Vec<Output>,
    access: Access,
    zone: Zone,
}

struct Output {
    file: plan::FileSink,
    /// Those of the run's last rows, which has all that earlier ones have.
    fields: Vec<Field>,
    writer: Option<(Box<dyn Encoder>, Box<dyn Draft>)>,
}

impl FileSink {
    /// Fails at once for a local path that cannot be written, or a bucket that is not there, before any other sink takes a row.
    pub async fn open(files: Vec<plan::FileSink>, access: &Access, zone: &Zone) -> Result<Self> {
        for file in &files {
            let anew = plan::FileSink { kept_bytes: 0, ..file.clone() };
            draft::open(&anew, &[], access).await.map_err(|error| unwritable(file, error))?;
        }
        let outputs = files.into_iter().map(|file| Output { file, fields: Vec::new(), writer: None }).collect();
        Ok(Self { outputs, access: access.clone(), zone: zone.clone() })
    }
}

fn unwritable(file: &plan::FileSink, error: Error) -> Error {
    error.at(format_args!("cannot write {}", file.label))
}

impl Output {
    async fn take_writer(&mut self, access: &Access, zone: &Zone) -> Result<(Box<dyn Encoder>, Box<dyn Draft>)> {
        if let Some(writer) = self.writer.take() {
            return Ok(writer);
        }
        let (file, fields) = (&self.file, &self.fields);
        let header = if file.format.is_text() { text::header(file, fields)? } else { Vec::new() };
        let draft = draft::open(file, &header, access).await?;
        let encoder: Box<dyn Encoder> = match file.format {
            Format::Xlsx => Box::new(xlsx::Xlsx::new(file, fields, zone)?),
            Format::Parquet if fields.iter().any(|it| it.ty == Type::NUMERIC) => {
                Box::new(spool::Spool::new(file, fields, access.cores.clone())?)
            }
            Format::Parquet => Box::new(parquet::Parquet::new(file.compression, fields.clone(), access.cores.clone())),
            _ => Box::new(text::Text::new(file, &header, zone)?),
        };
        Ok((encoder, draft))
    }
}

#[async_trait]
impl Sink for FileSink {
    async fn make_room(&mut self, output: usize, batch: &Batch, _: &mut Notes) -> Result<()> {
        self.outputs[output].fields = batch.fields.clone();
        Ok(())
    }

    fn fit(&mut self, output: usize, mut parcel: Parcel, _: &mut Notes) -> Result<(Parcel, Faults)> {
        let (Output { file, fields, .. }, batch, mut faults) =
            (&self.outputs[output], &parcel.rows.batch, Faults::new());
        let fitted = if file.format == Format::Parquet { batch.widened(fields) } else { batch.within(fields) };
        parcel.rows.batch = fitted.map_err(|why| Error::fail(why).at(&file.label))?;
        for (field, column) in fields.iter().zip(&parcel.rows.batch.columns) {
            let unfit = match file.format {
                Format::Csv | Format::Tsv => text::unfit(file, column, &self.zone),
                Format::Xlsx => xlsx::unfit(column, &self.zone),
                _ => continue,
            };
            add_faults(&mut faults, &field.name, unfit);
        }
        Ok((parcel, faults))
    }

    async fn write(&mut self, output: usize, parcel: &Parcel) -> Result<u64> {
        let (output, batch) = (&mut self.outputs[output], &parcel.rows.batch);
        // Until there are rows, there may be no columns either.
        if batch.len == 0 {
            return Ok(0);
        }
        let write = async {
            let writer = output.take_writer(&self.access, &self.zone).await?;
            let (encoder, draft) = output.writer.insert(writer);
            encoder.write(batch, &mut **draft).await
        };
        let written = write.await;
        written.map(|()| 0).map_err(|error| unwritable(&output.file, error))
    }

    async fn commit(&mut self, _: &Ledger) -> Result<()> {
        let (mut drafts, is_alone) = (Vec::new(), self.outputs.len() == 1);
        for output in &mut self.outputs {
            let complete = async {
                let (encoder, mut draft) = output.take_writer(&self.access, &self.zone).await?;
                encoder.finish(&mut *draft).await?;
                draft.seal(is_alone).await.map(|()| draft)
            };
            let draft = complete.await;
            drafts.push((draft.map_err(|error| unwritable(&output.file, error))?, &output.file));
        }
        // A request is more likely to fail, or to be interrupted, than a rename.
        drafts.sort_by_key(|(_, file)| !matches!(file.location, Some(Location::S3(_))));
        for (draft, file) in drafts {
            draft.publish().await.map_err(|error| unwritable(file, error))?;
        }
        Ok(())
    }

    async fn undo(&mut self) -> Result<()> {
        self.outputs.iter_mut().for_each(|output| output.writer = None);
        Ok(())
    }
}
