//! A pipeline, its rows, and which of them are bad. A row is its `id`, which is also its position.

use std::collections::BTreeSet;

/// A safeguard that is taken out, to show that the simulation would notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    /// The databases keep no ledger, so progress is noted only after each commit.
    NoLedger,
    /// The ledger does not tell its epoch.
    NoEpoch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// On the database of this number.
    Insert(usize),
    Replace(usize),
    Api,
    File,
}

#[derive(Debug)]
pub struct SinkSetting {
    pub kind: Kind,
    /// It drops the multiples of this.
    pub skips: u64,
    /// The rows that it cannot convert, that it refuses, and that it refuses only at the commit.
    pub unfit: BTreeSet<u64>,
    pub refused: BTreeSet<u64>,
    pub deferred: BTreeSet<u64>,
}

#[derive(Debug)]
pub struct Scenario {
    /// The last row of each page.
    pub pages: Vec<u64>,
    pub can_continue: bool,
    pub scope: &'static str,
    pub chunk_size: u64,
    pub error_limit: Option<u64>,
    /// The rows that a `require` rejects. The multiples of [`FILTERED`] never reach it.
    pub invalid: BTreeSet<u64>,
    pub sinks: Vec<SinkSetting>,
    pub has_callback: bool,
    pub sabotage: Option<Sabotage>,
}

pub const FILTERED: u64 = 7;

impl Scenario {
    pub fn draw(sabotage: Option<Sabotage>) -> Self {
        let mut rows = 0;
        let pages = (0..fastrand::usize(1..6)).map(|_| (rows += fastrand::u64(..7), rows).1).collect();
        let some = |is_possible: bool| {
            let count = if is_possible && rows > 0 { fastrand::usize(..5).saturating_sub(2) } else { 0 };
            (0..count).map(|_| fastrand::u64(1..=rows)).collect()
        };
        let kinds = [Kind::Insert(0), Kind::Insert(0), Kind::Insert(1), Kind::Replace(1), Kind::Api, Kind::File];
        let sink = |_| {
            let kind = fastrand::choice(kinds).unwrap();
            let is_database = matches!(kind, Kind::Insert(_) | Kind::Replace(_));
            let [unfit, refused, deferred] = [true, kind != Kind::File, is_database && fastrand::bool()].map(some);
            SinkSetting { kind, skips: fastrand::u64(3..30), unfit, refused, deferred }
        };
        Self {
            pages,
            can_continue: fastrand::u8(..5) > 0,
            scope: fastrand::choice(["row", "row", "chunk", "chunk", "run"]).unwrap(),
            chunk_size: fastrand::u64(1..5),
            error_limit: (fastrand::u8(..3) == 0).then(|| fastrand::u64(..6)),
            invalid: some(true),
            sinks: (0..fastrand::usize(1..4)).map(sink).collect(),
            has_callback: fastrand::u8(..4) == 0,
            sabotage,
        }
    }

    /// For pipelines that bring their own rows, and have one sink that takes them all.
    pub fn plain() -> Self {
        let (unfit, refused, deferred) = Default::default();
        let sinks = vec![SinkSetting { kind: Kind::Insert(0), skips: u64::MAX, unfit, refused, deferred }];
        Self { pages: Vec::new(), sinks, ..Self::draw(None) }
    }

    pub fn rows(&self) -> u64 {
        self.pages[self.pages.len() - 1]
    }

    /// The rows of the chunk that has this one.
    pub fn chunk_of(&self, id: u64) -> std::ops::RangeInclusive<u64> {
        let page = self.pages.partition_point(|end| *end < id);
        let start = page.checked_sub(1).map_or(0, |before| self.pages[before]);
        let first = start + (id - start - 1) / self.chunk_size * self.chunk_size + 1;
        first..=self.pages[page].min(first + self.chunk_size - 1)
    }

    pub fn is_for(&self, sink: usize, id: u64) -> bool {
        !id.is_multiple_of(FILTERED) && !id.is_multiple_of(self.sinks[sink].skips)
    }

    /// Once it `is_mended`, it lets the invalid rows through. Its source and sinks are replaced by simulated ones.
    pub fn pipeline(&self, is_mended: bool) -> String {
        let invalid: String = self.invalid.iter().filter(|_| !is_mended).map(|id| format!(", {id}")).collect();
        let ledger = self.sabotage != Some(Sabotage::NoLedger);
        let sink = |(index, SinkSetting { kind, skips, .. }): (usize, &SinkSetting)| {
            let sql = |database, mode| {
                format!("sql: {{connection: 'sqlite:{database}', table: t{index}, mode: {mode}, ledger: {ledger}}}")
            };
            let target = match kind {
                Kind::Insert(database) => sql(database, "insert"),
                Kind::Replace(database) => sql(database, "replace"),
                Kind::Api => "http: http://127.0.0.1".into(),
                Kind::File => format!("file: {index}.csv"),
            };
            format!("  - {{name: s{index}, when: id % {skips} != 0, {target}}}\n")
        };
        let Self { scope, chunk_size, .. } = self;
        let limit = self.error_limit.map_or("unlimited".into(), |limit| limit.to_string());
        let callback = if self.has_callback { "callback: [sql: {connection: 'sqlite:0', table: told}]\n" } else { "" };
        format!(
            "name: p\ntransaction: {scope}\nchunk_size: {chunk_size}\nerror_limit: {limit}\nparallel: 1\n{callback}\
             source: {{rows: [], fields: ['id:Int']}}\n\
             steps:\n  - filter: id % {FILTERED} != 0\n  - require: id not in (0{invalid})\nsinks:\n{}",
            self.sinks.iter().enumerate().map(sink).collect::<String>()
        )
    }
}
