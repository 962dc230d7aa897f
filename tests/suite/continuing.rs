//! Runs of the `weir` binary that are cut short, and what the next start does.

use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use crate::harness::{Api, Database, Project, Ran, Reply, assert_has, numbers};

const IDS: &str = "SELECT count(*), count(DISTINCT id) FROM t";

fn loading(api: &Api, database: &Database) -> Project {
    let pipeline =
        format!("params: {{n: {{default: a}}}}\n{}sinks: {{sql: {{connection: db, table: t}}}}", api.source());
    Project::of(&pipeline).env("WEIR_CONNECTION_DB", &database.url)
}

/// Calls `meanwhile` once the run has loaded 20 of its 40 rows, and holds the rest back until that returns.
fn in_mid_run(database: &Database, meanwhile: impl FnOnce(&Project, &mut Child)) -> (Project, Ran) {
    let gate = Arc::new(RwLock::new(()));
    let (closed, waiting) = (gate.write().unwrap(), gate.clone());
    let api = Api::serve(move |request| {
        match (request.index, request.page()) {
            // A page that is this late closes its segment.
            (1, _) => std::thread::sleep(Duration::from_millis(2100)),
            (_, 2) => drop(waiting.read()),
            _ => {}
        }
        numbers(request, 4)
    });
    let project = loading(&api, database);
    let mut run = project.spawn_run("");
    database.wait_for(IDS, "20|20");
    meanwhile(&project, &mut run);
    drop(closed);
    (project, Ran::wait_for(run))
}

#[test]
fn a_killed_run_is_continued_under_its_id() {
    let database = Database::postgres();
    let (project, _) = in_mid_run(&database, |_, run| run.kill().unwrap());

    let continued = project.run();

    let report = continued.succeeded();
    assert_has(&continued.stderr, &["continuing", report["run"].as_str().unwrap()]);
    assert_eq!((&report["read"], &report["sinks"][0]["written"]), (&40.into(), &40.into()));
    assert_eq!(database.sql(IDS), ["40|40"]);
    assert_eq!(project.shell("weir runs --json | wc -l; find .home/staged -type f").stdout, "1\n");
}

#[test]
fn ctrl_c_stops_a_run_for_good_and_the_report_says_what_is_there() {
    let database = Database::sqlite();
    let (project, stopped) = in_mid_run(&database, |project, run| {
        project.shell(&format!("kill -INT {}", run.id()));
        run.wait().unwrap();
    });

    let stopped = stopped.report("stopped");
    assert_eq!(stopped["sinks"][0]["written"], 20);
    assert_ne!(project.run().succeeded()["run"], stopped["run"]);
}

#[test]
fn a_dropped_connection_is_opened_again() {
    let database = Database::postgres();
    let drop_it = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity \
                   WHERE datname = current_database() AND application_name = 'weir'";

    let (_, ran) = in_mid_run(&database, |_, _| assert_eq!(database.sql(drop_it), ["1"]));

    ran.succeeded();
    assert_eq!(database.sql(IDS), ["40|40"]);
}

#[test]
fn the_same_start_is_refused_and_another_waits_its_turn() {
    let (database, mut other) = (Database::sqlite(), None);
    let (project, first) = in_mid_run(&database, |project, _| {
        other = Some(project.spawn_run("-p n=b"));
        let same = project.run();
        assert_eq!(same.status, Some(1));
        assert_has(&same.stderr, &["already running"]);
    });

    first.succeeded();
    Ran::wait_for(other.unwrap()).succeeded();
    assert_eq!(database.sql(IDS), ["80|40"]);
    assert_eq!(project.shell("weir runs --json | wc -l").stdout, "2\n");
}

#[test]
fn after_an_outage_no_page_is_read_again_unless_the_start_is_fresh_or_differs() {
    for (flags, first_page, rows) in [("", 2, "40|40"), ("--fresh", 0, "60|40"), ("-p n=b", 0, "60|40")] {
        let (database, is_down) = (Database::sqlite(), Arc::new(AtomicBool::new(true)));
        let outage = is_down.clone();
        let api = Api::serve(move |request| match request.page() {
            2 if outage.load(Ordering::SeqCst) => Reply::text(503, "down"),
            _ => numbers(request, 4),
        });
        let project = loading(&api, &database);
        let cut_short = project.run().failed_with(&["503"]);
        assert_eq!((&cut_short["can_continue"], &cut_short["sinks"][0]["written"]), (&true.into(), &20.into()));

        is_down.store(false, Ordering::SeqCst);
        let asked = api.requests().len();
        let report = Ran::wait_for(project.spawn_run(flags)).succeeded();

        assert_eq!((api.requests()[asked].page(), report["run"] == cut_short["run"]), (first_page, flags.is_empty()));
        assert_eq!(database.sql(IDS), [rows]);
        assert_eq!(project.shell("find .home/staged -type f").stdout, "");
    }
}

#[test]
fn a_file_is_continued_in_its_middle_unless_it_has_changed() {
    let database = Database::postgres();
    let project = Project::of("source: {file: in.csv}\nsinks: {sql: {connection: db, table: t}}");

    project.shell("{ echo id; seq 900000; } > in.csv; touch -d 2024-03-09 in.csv");
    // Nothing answers on this port, so the run ends with its first segments published and none loaded.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run_against = |url: &str| project.shell(&format!("WEIR_CONNECTION_DB={url} weir run p.yaml --json"));
    let cut_short = run_against(&format!("postgresql://nobody@{closed}/db")).failed_with(&["cannot connect"]);
    assert!((1..900_000).contains(&cut_short["read"].as_u64().unwrap()), "{cut_short}");

    project.shell("touch in.csv");
    assert_has(&run_against(&database.url).stderr, &["has changed", "--fresh"]);

    project.shell("touch -d 2024-03-09 in.csv");
    assert_eq!(run_against(&database.url).succeeded()["run"], cut_short["run"]);
    assert_eq!(database.sql(IDS), ["900000|900000"]);
}
