use std::future::pending;
use std::path::PathBuf;
use std::pin::Pin;

use weir_core::plan::Params;
use weir_core::space::Space;
use weir_engine::{Start, Status};
use weir_local::Home;

use crate::{Error, Report, files};

/// Runs a pipeline file or a task file to its end, once it is awaited.
///
/// A run that does not succeed is an [`Error`], which has its report. To drop the future is to cut the run short,
/// and the same call continues it.
pub fn run(file: impl Into<PathBuf>) -> Run {
    Run { file: file.into(), params: Params::new(), space: None, home: None, event: None, fresh: false }
}

/// A run that has not started. [`run`] makes one.
#[derive(Clone, Debug)]
#[must_use = "a run starts when it is awaited"]
pub struct Run {
    file: PathBuf,
    params: Params,
    space: Option<String>,
    home: Option<PathBuf>,
    event: Option<String>,
    fresh: bool,
}

impl Run {
    /// Gives a parameter its value, which is converted from text to the declared type.
    pub fn param(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.params.insert(name.into(), Some(value.to_string()));
        self
    }

    /// The space to run in, such as `acme/crm/prod`. Without it, `WEIR_SPACE`, or else `default`.
    pub fn space(self, space: impl Into<String>) -> Self {
        Self { space: Some(space.into()), ..self }
    }

    /// The folder of weir's state. Without it, `WEIR_HOME`, or else the one that the command uses.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// The JSON that an `event` source reads.
    pub fn event(self, json: impl Into<String>) -> Self {
        Self { event: Some(json.into()), ..self }
    }

    /// Whether to start a new run even if the last one was cut short and could be continued.
    pub fn fresh(self, fresh: bool) -> Self {
        Self { fresh, ..self }
    }

    /// It blocks: a task's script may take seconds.
    fn prepare(self) -> Result<(Home, Start), Error> {
        let space = self.space.or_else(|| std::env::var("WEIR_SPACE").ok());
        let space = space.map_or(Ok(Space::default()), |name| name.parse()).map_err(Error::invalid)?;
        let mut pipeline = files::pipeline(&self.file, Vec::new()).map_err(Error::of_file)?;
        if let Some(event) = &self.event {
            files::give_event(&mut pipeline, Ok(event.as_bytes()), "the event").map_err(Error::invalid)?;
        }
        let folder = self.home.map_or_else(files::home_folder, Ok).map_err(Error::invalid)?;
        let home = Home::open(&folder).map_err(Error::not_started)?;
        Ok((home, Start { params: self.params, fresh: self.fresh, ..Start::new(pipeline, space) }))
    }

    async fn drive(self) -> Result<Report, Error> {
        let (home, start) = tokio::task::spawn_blocking(|| self.prepare()).await.map_err(Error::not_started)??;
        let turn = home.start(&start).await.map_err(Error::of_refusal)?;
        let ended = weir_local::drive(&home.engine, &turn.job, pending()).await;
        match ended.map_err(|error| Error::failed(error, None))? {
            report if report.status == Status::Succeeded => Ok(Report::of(report)),
            report => {
                let cause = report.error.clone().unwrap_or_else(|| "the run was stopped".into());
                Err(Error::failed(cause, Some(Report::of(report))))
            }
        }
    }
}

impl IntoFuture for Run {
    type Output = Result<Report, Error>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.drive())
    }
}
