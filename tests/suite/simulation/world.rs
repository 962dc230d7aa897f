//! All that outlives a process, and what a process sees of it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use tokio::time::Instant;
use weir_connectors::{Access, Destination, LedgerId, Page, Sink, Source, open_source, read_json};
use weir_core::Result;
use weir_core::plan::{self, Plan};
use weir_core::records::Selection;
use weir_core::redact::Secret;
use weir_core::space::Space;
use weir_core::value::Zone;
use weir_engine::{Engine, Host, Item, Run, Vault};

use super::faults::Process;
use super::scenario::Scenario;
use super::sinks::{Connection, Targets};

pub struct World {
    pub scenario: Scenario,
    state: Mutex<State>,
    began: Instant,
}

#[derive(Default)]
pub struct State {
    pub items: BTreeMap<(String, String), Item>,
    pub blobs: BTreeMap<String, Bytes>,
    pub targets: Targets,
    /// The sinks no longer refuse any row.
    pub is_mended: bool,
    /// The version for which each stored pipeline has its rules.
    pub arranged: BTreeMap<u64, Option<u64>>,
    /// The runs whose drivers have said that they are at work, each with its epoch.
    driven: Vec<(String, u64)>,
    /// One chance in so many is a fault, until none are left.
    odds: u32,
    faults_left: u32,
    processes: u32,
    events: Vec<String>,
}

impl World {
    pub fn new(scenario: Scenario) -> Arc<Self> {
        let events = vec![format!("{scenario:?}"), scenario.pipeline(false)];
        Arc::new(Self { scenario, state: State { events, ..State::default() }.into(), began: Instant::now() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn allow_faults(&self, count: u32) {
        let state = &mut *self.state();
        (state.faults_left, state.odds) = (count, fastrand::choice([30, 100, 200, 400]).unwrap());
    }

    pub fn takes_a_fault(&self) -> bool {
        self.takes_one_in(None)
    }

    /// `odds` are those of something that has few chances to happen.
    pub fn takes_one_in(&self, odds: Option<u32>) -> bool {
        let mut state = self.state();
        let strikes = state.faults_left > 0 && fastrand::u32(..odds.unwrap_or(state.odds)) == 0;
        state.faults_left -= u32::from(strikes);
        strikes
    }

    /// Holds a run's lease until it is dropped.
    pub fn drive(self: &Arc<Self>, run: &Run) -> Driving {
        let lease = (run.report.run.clone(), run.epoch);
        self.state().driven.push(lease.clone());
        Driving(self.clone(), lease)
    }

    pub fn process_name(&self, name: &str) -> String {
        let mut state = self.state();
        state.processes += 1;
        format!("{name}#{}", state.processes)
    }

    pub fn note(&self, event: String) {
        self.state().events.push(format!("{:9.3} {event}", self.began.elapsed().as_secs_f64()));
    }

    /// Without the ids of runs and blobs, which no seed decides.
    pub fn events(&self) -> Vec<String> {
        let ids = regex_lite::Regex::new(r"\b([0-9A-Z]{26}|[0-9a-f]{16})\b").unwrap();
        self.state().events.iter().map(|event| ids.replace_all(event, "…").into()).collect()
    }
}

pub struct Driving(Arc<World>, (String, u64));

impl Drop for Driving {
    fn drop(&mut self) {
        self.0.state().driven.retain(|lease| *lease != self.1);
    }
}

impl Process {
    pub fn engine(&self) -> Engine {
        let this = Arc::new(self.clone());
        Engine { store: this.clone(), blobs: this.clone(), host: this }
    }
}

#[async_trait]
impl Host for Process {
    fn now(&self) -> Timestamp {
        Timestamp::constant(1_700_000_000, 0) + self.world.began.elapsed()
    }

    async fn stored(&self, _: &Space, _: Vault, _: &str) -> Result<Option<Secret>> {
        Ok(None)
    }

    /// Only the service's drivers hold a lease, and even that can look free.
    async fn is_driving(&self, run: &Run) -> Result<bool> {
        let is_held = self.world.state().driven.contains(&(run.report.run.clone(), run.epoch));
        Ok(is_held && !self.world.takes_one_in(Some(10)))
    }

    async fn source(&self, plan: &Plan, access: &Access, checkpoint: Option<&str>) -> Result<Box<dyn Source>> {
        // A dataset is nothing but items and blobs, which fail here already.
        if !plan.datasets.is_empty() || self.world.scenario.pages.is_empty() {
            return open_source(plan, access, checkpoint).await;
        }
        let (page, fields) = (checkpoint.map_or(0, |page| page.parse().unwrap()), plan.source.fields.clone().unwrap());
        self.call("Source::open", || Ok(Box::new(Pages { process: self.clone(), page, fields }) as _)).await
    }

    async fn sink(
        &self,
        to: &Destination,
        sinks: &[plan::Sink],
        plan: &Plan,
        access: &Access,
        id: LedgerId,
    ) -> Result<Box<dyn Sink>> {
        if !plan.datasets.is_empty() {
            return to.open(sinks, plan, access, id).await;
        }
        self.call("Sink::open", || Ok(Box::new(Connection::new(self, to, sinks, id)) as _)).await
    }
}

struct Pages {
    process: Process,
    page: usize,
    fields: Vec<Selection>,
}

#[async_trait]
impl Source for Pages {
    async fn read(&mut self) -> Result<Page> {
        // On one machine, a segment is cut by the time that it has taken.
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..4000))).await;
        let ends = &self.process.world.scenario.pages;
        let ids = self.page.checked_sub(1).map_or(0, |before| ends[before]) + 1..=ends[self.page];
        let records: Vec<_> = ids.map(|id| format!(r#"{{"id":{id},"unread":true}}"#)).collect();
        let read = || read_json(&format!("[{}]", records.join(",")), &self.fields, &Zone::UTC);
        self.process.call("Source::read", read).await.inspect(|_| self.page += 1)
    }

    fn is_done(&self) -> bool {
        self.page == self.process.world.scenario.pages.len()
    }

    fn can_continue(&self) -> bool {
        self.process.world.scenario.can_continue
    }

    fn checkpoint(&self) -> String {
        self.page.to_string()
    }
}
