//! The `file` source. Unless `fields` gives every type, it surveys all its files before it reads any.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_core::limits::REMARKS;
use weir_core::plan::{self, Plan};
use weir_core::records::{Cells, Decoder, Selection, Shape};
use weir_core::redact::Redactor;
use weir_core::{Error, Result};

use super::changed::Seen;
use super::input::{Position, Task};
use super::listing::{Entry, list};
use super::pass::{Files, Pass};
use crate::Access;
use crate::source::{Harvest, Page, Source, save, unseen_fields};

/// After so many blocks a survey gives a page with neither rows nor columns, so that its progress can be saved.
const SURVEY_STRETCH: usize = 64;

pub struct FileSource {
    files: Arc<Files>,
    state: State,
    decoder: Decoder,
    /// Under way from where `state` is.
    pass: Option<Pass>,
    bytes_read: u64,
    is_done: bool,
    redactor: Redactor,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    is_surveying: bool,
    file: usize,
    #[serde(flatten)]
    position: Position,
    /// What `changed` will remember.
    seen: Seen,
    warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// Those that come later are left to the next run.
    entries: Option<Vec<Entry>>,
    #[serde(flatten)]
    state: State,
    shape: Shape,
}

impl FileSource {
    pub async fn open(
        settings: &plan::FileSource,
        fields: Option<Vec<Selection>>,
        plan: &Plan,
        access: &Access,
        saved: Option<Checkpoint>,
    ) -> Result<Self> {
        let task = Task::new(&settings.reading, fields, plan);
        let (entries, mut state, shape) = match saved {
            Some(Checkpoint { entries, state, shape }) => (entries, state, Some(shape)),
            None => (None, State { is_surveying: !task.is_typed(), ..State::default() }, None),
        };
        let entries = match entries {
            Some(entries) => {
                entries.into_iter().map(|it| Entry { name: plan.redactor.reveal(&it.name), ..it }).collect()
            }
            None => wanted(settings, access, &mut state.seen).await.map_err(|error| error.at(&settings.label))?,
        };
        let lanes = plan.parallel.min(std::thread::available_parallelism().map_or(1, usize::from));
        let (decoder, territory, access) = (task.decoder(shape), settings.territory.clone(), access.clone());
        let (files, redactor) = (Arc::new(Files { task, entries, territory, access, lanes }), plan.redactor.clone());
        Ok(Self { files, state, decoder, pass: None, bytes_read: 0, is_done: false, redactor })
    }

    /// The name of a file that has no bytes at all.
    pub fn empty_file(&self) -> Option<&str> {
        self.files.entries.iter().find(|entry| entry.size == 0).map(|entry| &*entry.name)
    }

    /// The fields that no record has had. A header has them all.
    pub fn unseen(&self) -> Vec<&Selection> {
        let Task { reading, fields, .. } = &*self.files.task;
        self.decoder.unseen().filter(|_| reading.format.is_json()).filter_map(|at| fields.as_ref()?.get(at)).collect()
    }

    fn is_through(&self) -> bool {
        self.state.file >= self.files.entries.len()
    }

    /// Of the next block. After an error, the next call starts a new pass.
    async fn page(&mut self) -> Result<Page> {
        let State { file, position, is_surveying, warnings, .. } = &mut self.state;
        let pass = match &mut self.pass {
            Some(pass) => pass,
            none => none.insert(Pass::start(&self.files, (*file, *position), &self.decoder, *is_surveying)?),
        };
        let piece = pass.next().await.inspect_err(|_| self.pass = None)?;
        let merged = self.decoder.merge(&piece.decoder, self.files.task.syntax());
        merged.map_err(|error| error.at(&self.files.entries[*file].name))?;
        ((*file, *position), self.bytes_read) = (piece.next, piece.bytes_read);
        for warning in piece.warnings.iter().map(|warning| self.redactor.redact(warning)) {
            warnings.extend((warnings.len() < REMARKS && !warnings.contains(&warning)).then_some(warning));
        }
        Ok(piece.page)
    }
}

async fn wanted(settings: &plan::FileSource, access: &Access, seen: &mut Seen) -> Result<Vec<Entry>> {
    let entries = list(settings, access).await?;
    if !settings.is_changed {
        return if entries.is_empty() { Err(Error::fail("no file matches")) } else { Ok(entries) };
    }
    let (mut before, territory) = (access.storage.remembered().await?.files, settings.territory.clone());
    let sift = move || before.sift(entries, &territory).map(|changed| (changed, before));
    let (changed, now) = tokio::task::spawn_blocking(sift).await.map_err(Error::fail)??;
    *seen = now;
    Ok(changed)
}

#[async_trait]
impl Source for FileSource {
    async fn read(&mut self) -> Result<Page> {
        let mut surveyed = 0;
        while self.state.is_surveying {
            if self.is_through() {
                (self.state.is_surveying, self.state.file, self.pass) = (false, 0, None);
            } else if surveyed == SURVEY_STRETCH {
                return Ok(Page::default());
            } else {
                (_, surveyed) = (self.page().await?, surveyed + 1);
            }
        }
        let page = match self.is_through() {
            true => Page::new(self.decoder.decode(Cells::new(self.files.task.syntax()))?, Default::default()),
            false => self.page().await?,
        };
        self.is_done = self.is_through();
        Ok(page)
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn checkpoint(&self) -> String {
        let concealed = |entry: &Entry| Entry { name: self.redactor.conceal(&entry.name), ..entry.clone() };
        let entries = Some(self.files.entries.iter().map(concealed).collect());
        save(&Checkpoint { entries, state: self.state.clone(), shape: self.decoder.shape().clone() })
    }

    fn warnings(&self) -> Vec<String> {
        let Task { reading, fields, .. } = &*self.files.task;
        let unseen = unseen_fields(fields.as_deref().filter(|_| reading.format.is_json()), &self.decoder);
        self.state.warnings.iter().cloned().chain(unseen).collect()
    }

    fn harvest(&self) -> Harvest {
        Harvest { files: self.state.seen.clone(), ..Harvest::default() }
    }

    fn share_read(&self) -> Option<f64> {
        let size = |entries: &[Entry]| entries.iter().map(|entry| entry.size).sum::<u64>();
        let read = size(&self.files.entries[..self.state.file]) + self.bytes_read;
        (!self.state.is_surveying).then(|| read as f64 / size(&self.files.entries).max(1) as f64)
    }
}
