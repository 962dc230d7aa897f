//! The `file` source. Unless `fields` gives every type, it surveys all its files before it reads any.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_core::json::Part;
use weir_core::limits::REMARKS;
use weir_core::plan::{self, Plan};
use weir_core::records::{Cells, Decoder, Selection, Shape, Syntax};
use weir_core::redact::Redactor;
use weir_core::{Error, Result};

use super::changed::{Amendments, Seen};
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
    /// By earlier runs, if `changed` is set.
    seen: Option<Seen>,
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
    amendments: Amendments,
    /// The columns, such as `file.path`, that some JSON record has a member for.
    own_facts: Vec<Part>,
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
            None => (None, State { is_surveying: task.needs_survey(), ..State::default() }, None),
        };
        let seen = if settings.is_changed { Some(access.storage.remembered().await?.files) } else { None };
        let entries = match entries {
            Some(entries) => {
                entries.into_iter().map(|it| Entry { name: plan.redactor.reveal(&it.name), ..it }).collect()
            }
            None => {
                let wanted = wanted(settings, plan, access, seen.clone()).await.map_err(|it| it.at(&settings.label))?;
                state.amendments = wanted.1;
                wanted.0
            }
        };
        let lanes = plan.parallel.min(access.cores.count());
        let (decoder, territory, access) = (task.decoder(shape), settings.territory.clone(), access.clone());
        let (files, redactor) = (Arc::new(Files { task, entries, territory, access, lanes }), plan.redactor.clone());
        Ok(Self { files, state, seen, decoder, pass: None, bytes_read: 0, is_done: false, redactor })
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

    fn end_survey(&mut self) {
        let (task, unseen) = (&self.files.task, self.decoder.unseen().collect::<Vec<_>>());
        for (column, field) in task.fields.iter().flatten().enumerate().filter(|_| task.reading.format.is_json()) {
            match field.file_fact() {
                Some(ty) if unseen.contains(&column) || !self.decoder.has_rows() => {
                    self.decoder.recall(column, ty, Syntax::Json)
                }
                Some(_) => self.state.own_facts.extend(field.path.0.last().cloned()),
                None => {}
            }
        }
        (self.state.is_surveying, self.state.file, self.pass) = (false, 0, None);
    }

    /// Of the next block. After an error, the next call starts a new pass.
    async fn page(&mut self) -> Result<Page> {
        let State { file, position, is_surveying, own_facts, warnings, .. } = &mut self.state;
        let pass = match &mut self.pass {
            Some(pass) => pass,
            none => none.insert(Pass::start(
                &self.files,
                (*file, *position),
                &self.decoder,
                (!*is_surveying).then_some(&own_facts[..]),
            )?),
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

/// `seen` is there if only changed files are wanted.
async fn wanted(
    settings: &plan::FileSource,
    plan: &Plan,
    access: &Access,
    seen: Option<Seen>,
) -> Result<(Vec<Entry>, Amendments)> {
    let (entries, territory) = (list(settings, plan, access).await?, settings.territory.clone());
    match seen {
        Some(seen) => tokio::task::spawn_blocking(move || seen.sift(entries, &territory)).await.map_err(Error::fail)?,
        None if entries.is_empty() => Err(Error::fail("no file matches")),
        None => Ok((entries, Amendments::default())),
    }
}

#[async_trait]
impl Source for FileSource {
    async fn read(&mut self) -> Result<Page> {
        let mut surveyed = 0;
        while self.state.is_surveying {
            if self.is_through() {
                self.end_survey();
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
        Harvest { files: self.seen.clone().unwrap_or_default().amended(&self.state.amendments), ..Harvest::default() }
    }

    fn share_read(&self) -> Option<f64> {
        let size = |entries: &[Entry]| entries.iter().map(|entry| entry.size).sum::<u64>();
        let read = size(&self.files.entries[..self.state.file]) + self.bytes_read;
        (!self.state.is_surveying).then(|| read as f64 / size(&self.files.entries).max(1) as f64)
    }
}
