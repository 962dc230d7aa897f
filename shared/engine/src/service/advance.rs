//! Turns a pipeline's inbox into runs, one at a time. It keeps nothing between calls, so it also mends what a dead
//! process left: each entry names its run, and the state of that run says what to do.

use jiff::Timestamp;
use weir_core::plan::{Definition, Pipeline};
use weir_core::space::Space;
use weir_core::wording::excerpt;
use weir_core::{Class, Error, Result, limits};

use super::booking::Booking;
use super::entry::{Entry, Lane};
use super::need::{Need, backoff, need};
use super::{Service, Stored};
use crate::history::Versioned;
use crate::{Ending, Job, Refusal, Report, Run, Start, Status, Ticket, Write, keys};

pub enum Advance {
    /// The caller drives it, and calls again when it has ended.
    Started(Job, Definition),
    /// Something is driving a run of the pipeline.
    Busy,
    /// Nothing is due before then.
    Until(Timestamp),
    Idle,
}

impl Service<'_> {
    /// On one machine, only the holder of the pipeline's lock may call it.
    pub async fn advance(self, id: u64) -> Result<Advance> {
        loop {
            let Some(Versioned { value: stored, .. }) = self.record(id).await? else {
                return self.clear_inbox(id).await.map(|()| Advance::Idle);
            };
            if let Some(advance) = self.try_to_advance(&stored).await? {
                return Ok(advance);
            }
        }
    }

    /// The space and name of a pipeline, also of one that is being deleted.
    pub async fn address(self, id: u64) -> Result<Option<(Space, String)>> {
        Ok(self.record(id).await?.map(|record| (record.value.space, record.value.name)))
    }

    /// `None` if there is more to look at.
    async fn try_to_advance(self, stored: &Stored) -> Result<Option<Advance>> {
        let engine = self.engine();
        let last = engine.latest(&stored.space, &stored.name).await?.1.map(|last| last.value);
        if let Some(last) = last.as_ref().filter(|last| last.report.status == Status::Running)
            && engine.host.is_driving(last).await?
        {
            return Ok(Some(Advance::Busy));
        }
        let Some(entry) = self.next_entry(stored, last.as_ref()).await? else { return Ok(Some(Advance::Idle)) };
        if entry.value.lane == Lane::Farewell {
            return self.bid_farewell(stored, &entry).await.map(|()| Some(Advance::Idle));
        }
        let run = match &entry.value.run {
            Some(id) => Some(engine.run_named(&stored.space, id).await?),
            None => None,
        };
        match (need(&entry.value, run.as_ref().map(|run| &run.value), stored, engine.host.now()), run) {
            (Need::Operator, _) => Ok(Some(Advance::Idle)),
            (Need::Pause(until), _) => Ok(Some(Advance::Until(until))),
            (Need::Remove, _) => self.remove(stored, &entry).await.map(|_| None),
            (Need::Resume, Some(run)) => {
                let version = run.value.report.version.unwrap_or(stored.version);
                self.begin(stored, Booking { entry, version, run: Some(run) }).await
            }
            (Need::GiveUp, Some(run)) => {
                let error = Error::retry(format!("whatever ran it has died {} times", entry.value.tries));
                engine.finish(&Ticket::of(&stored.space, &run.value), None, Ending::Caught(error)).await?;
                match entry.value.by.is_kept() {
                    true => {
                        self.set_aside(&entry, &self.run(&stored.space, &run.value.report.run).await?.value, true)
                            .await?
                    }
                    false => drop(self.remove(stored, &entry).await?),
                }
                Ok(None)
            }
            (need @ (Need::StepAside | Need::Hold), Some(run)) => {
                self.set_aside(&entry, &run.value, need == Need::Hold).await.map(|()| None)
            }
            (_, run) => self.begin(stored, Booking { entry, version: stored.version, run }).await,
        }
    }

    /// The entry of a run that was cut short keeps its turn, except that a request need not sit out its pause.
    async fn next_entry(self, stored: &Stored, last: Option<&Run>) -> Result<Option<Versioned<Entry>>> {
        let first = self.entries(stored.id, None, 1).await?.pop();
        let is_request = first.as_ref().is_some_and(|first| first.value.lane == Lane::Requests);
        let keeps_turn =
            |last: &&Run| last.report.status == Status::Running || (last.report.can_continue && !is_request);
        let own = match last.filter(keeps_turn).and_then(|last| last.served.as_ref()) {
            Some(served) => self.engine().read::<Entry>(&keys::entry(served.entry.clone())).await?,
            None => None,
        };
        Ok(own.filter(|own| own.value.pipeline == stored.id).or(first))
    }

    async fn begin(self, stored: &Stored, booking: Booking) -> Result<Option<Advance>> {
        let started = async {
            let start = self.start_of(stored, &booking).await?;
            let job = self.engine().try_to_start(&start, Some(&booking)).await?;
            Ok(job.map(|job| Advance::Started(job, start.pipeline.definition)))
        };
        match started.await {
            Ok(advance) => Ok(advance),
            Err(Refusal::Other(error)) if error.class == Class::Retry => Err(error),
            Err(refusal) => self.refuse(stored, booking, refusal.into()).await.map(|()| None),
        }
    }

    async fn start_of(self, stored: &Stored, booking: &Booking) -> Result<Start, Refusal> {
        let Entry { params, fresh, replay, links, .. } = booking.entry.value.clone();
        if links > limits::TRIGGER_LINKS {
            return Err(Refusal::Other(Error::fail(format!(
                "a chain of triggers ends after {} links, and this run would be the next; `dataset` and `after` \
                 triggers may lead in a circle",
                limits::TRIGGER_LINKS
            ))));
        }
        let definition = self.version(stored, booking.version).await.map_err(Error::from)?.definition;
        let mut pipeline = Pipeline::parse(definition)?;
        if pipeline.takes_event() {
            pipeline.definition.event = self.body(&booking.entry.value).await?;
        }
        Ok(Start { pipeline, space: stored.space.clone(), params, fresh, replay })
    }

    /// Nobody is there to be told that the entry cannot be run, so a failed run says it.
    async fn refuse(self, stored: &Stored, Booking { entry, run, .. }: Booking, error: Error) -> Result<()> {
        let (engine, space, now) = (self.engine(), &stored.space, self.engine().now());
        let (mut tried, mut writes) = (entry.value.clone(), Vec::new());
        writes.extend(tried.unmark());
        tried.tries += 1;
        let mut run = match run {
            Some(run) if run.value.has_begun() && run.value.report.status == Status::Running => {
                // Only if nothing else has taken the entry on meanwhile.
                if engine.store.commit([writes, entry.becomes(&tried)].concat()).await? {
                    engine.finish(&Ticket::of(space, &run.value), None, Ending::Caught(error)).await?;
                }
                return Ok(());
            }
            Some(run) => run,
            None => {
                let report = Report {
                    run: keys::new_id(now),
                    pipeline: stored.name.clone(),
                    started_at: now,
                    ..Report::default()
                };
                let run = Run::promised(report, stored, &tried);
                writes.push(run.index(space));
                Versioned { version: 0, value: run }
            }
        };
        let report = &mut run.value.report;
        (report.status, report.waiting, report.ended_at) = (Status::Failed, false, Some(now));
        (report.error, tried.run) =
            (Some(excerpt(&error.message, limits::MESSAGE_CHARS).into()), Some(report.run.clone()));
        writes.extend(entry.becomes(&tried).into_iter().chain([run.put(keys::run(space, &run.value.report.run))]));
        if engine.store.commit(writes).await? {
            engine.host.ended(space, &run.value.report);
        }
        Ok(())
    }

    async fn set_aside(self, entry: &Versioned<Entry>, run: &Run, is_held: bool) -> Result<()> {
        let (failures, now) = (entry.value.failures + 1, self.engine().host.now());
        let (lane, due) = match is_held {
            true => (Lane::Held, now),
            false => (Lane::Triggers, now + backoff(failures, limits::EVENT_PAUSE)),
        };
        let earlier = run.has_begun().then(|| run.report.run.clone()).or(entry.value.earlier.clone());
        let error = Some(run.report.error.clone().unwrap_or_else(|| "its run was stopped".into()));
        let aside = Entry { lane, due, failures, earlier, error, run: None, tries: 0, ..entry.value.clone() };
        self.engine().store.commit(entry.becomes(&aside)).await.map(drop)
    }

    async fn bid_farewell(self, stored: &Stored, entry: &Versioned<Entry>) -> Result<()> {
        self.forget_versions(stored.id).await?;
        self.engine().blobs.delete_all(&keys::events(stored.id)).await?;
        self.engine().store.commit(vec![entry.take(), Write::Delete(keys::stored(stored.id))]).await.map(drop)
    }
}
