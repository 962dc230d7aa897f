//! A `per: run` script as a source. It runs on a thread of its own, and is never more than a page ahead.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::mpsc;
use weir_connectors::{Access, Page, Source};
use weir_core::Result;
use weir_core::plan::Script;
use weir_core::records::Selection;
use weir_core::value::Zone;

use crate::call::{Order, Running};
use crate::input::feeds;
use crate::output::Outlet;
use crate::{Feed, Runner};

pub struct ScriptSource {
    pages: mpsc::Receiver<Page>,
    /// `None` once it has ended.
    running: Option<Running>,
    /// What it ended with, until the pages before that have been read.
    last: Option<Page>,
    fields: Option<Vec<Selection>>,
    zone: Zone,
}

impl ScriptSource {
    pub fn start(
        runner: &Runner,
        script: &Arc<Script>,
        rows: Option<Arc<dyn Feed>>,
        fields: Option<Vec<Selection>>,
        access: &Access,
    ) -> Result<Self> {
        let (sender, pages) = mpsc::channel(1);
        let feeds = [rows].into_iter().chain(feeds(&runner.0.plan, script, access).into_iter().map(Some)).collect();
        let running = Order { runner: runner.clone(), script: script.clone(), feeds, outlet: Outlet::Stream(sender) };
        Ok(Self {
            pages,
            running: Some(running.start()?),
            last: None,
            fields,
            zone: runner.0.plan.context.zone.clone(),
        })
    }

    fn selected(&self, page: Page) -> Result<Page> {
        match self.fields.as_ref().filter(|_| !page.batch.fields.is_empty()) {
            Some(fields) => page.select(fields, &self.zone).map_err(|error| error.at("the script's output")),
            None => Ok(page),
        }
    }
}

#[async_trait]
impl Source for ScriptSource {
    async fn read(&mut self) -> Result<Page> {
        if let Some(running) = &mut self.running {
            tokio::select! {
                Some(page) = self.pages.recv() => return self.selected(page),
                ended = running.end() => (self.last, self.running) = (Some(ended?.last), None),
            }
        }
        let page = self.pages.try_recv().ok().or_else(|| self.last.take());
        self.selected(page.unwrap_or_default())
    }

    fn is_done(&self) -> bool {
        self.running.is_none() && self.last.is_none()
    }

    fn can_continue(&self) -> bool {
        false
    }

    fn checkpoint(&self) -> String {
        String::new()
    }
}
