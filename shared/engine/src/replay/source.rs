use std::collections::VecDeque;

use async_trait::async_trait;
use weir_connectors::{Page, Rereader, Source};
use weir_core::Result;

use super::{Debts, Replay};
use crate::Job;

pub struct ReplaySource {
    debts: Debts,
    reader: Rereader,
    /// Never empty, until the last has been read.
    pages: VecDeque<Page>,
}

impl ReplaySource {
    /// Which rows it gives is noted first, for later replays.
    pub(crate) async fn open(job: &Job, replay: &Replay) -> Result<Self> {
        let debts = || Debts::open(&job.engine, &job.ticket.space, replay, &job.plan);
        let key = job.keep("positions", &debts().await?.count().await?.1).await?;
        let noted = job.update(|run| {
            run.replay.as_mut().filter(|_| run.segments == 0)?.positions = Some(key.clone());
            Some(Vec::new())
        });
        noted.await?;
        let mut this = Self { debts: debts().await?, reader: Rereader::new(&job.plan), pages: VecDeque::new() };
        this.look_ahead().await.map(|()| this)
    }

    async fn look_ahead(&mut self) -> Result<()> {
        while self.pages.is_empty()
            && let Some((provenance, debts)) = self.debts.next().await?
        {
            let (records, mut debts): (Vec<_>, _) = (debts.iter().map(|debt| &*debt.record).collect(), debts.iter());
            for mut page in self.reader.read(&provenance, &records)? {
                for (row, debt) in debts.by_ref().take(page.batch.len).enumerate() {
                    page.delivered.extend(debt.had.iter().map(|sink| (row, *sink)));
                }
                self.pages.push_back(page);
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Source for ReplaySource {
    async fn read(&mut self) -> Result<Page> {
        let page = self.pages.pop_front().unwrap_or_default();
        self.look_ahead().await.map(|()| page)
    }

    fn is_done(&self) -> bool {
        self.pages.is_empty()
    }

    /// Reading it again costs little.
    fn can_continue(&self) -> bool {
        false
    }

    fn checkpoint(&self) -> String {
        String::new()
    }

    fn warnings(&self) -> Vec<String> {
        self.debts.owed.remarks()
    }
}
