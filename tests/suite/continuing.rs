//! Runs of the `weir` binary that are cut short, and what the next start does.

use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use serde_json::{Value, json};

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

/// Makes the table `t`, whose inserts wait until a row is put in the table `go`.
const HELD_TABLE: &str = "
    CREATE TABLE t (id bigint);
    CREATE TABLE go ();
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL; END';
    CREATE TRIGGER hold BEFORE INSERT ON t EXECUTE FUNCTION hold()";
const HELD_INSERTS: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%'";

#[test]
fn ctrl_c_does_not_wait_for_a_statement_that_is_held_up() {
    let database = Database::postgres();
    database.sql(HELD_TABLE);
    let project = loading(&Api::serve(|request| numbers(request, 1)), &database);
    let run = project.spawn_run("");
    database.wait_for(HELD_INSERTS, "1");

    project.shell(&format!("kill -INT {}", run.id()));

    assert_eq!(Ran::wait_for(run).report("stopped")["warnings"], json!([]));
    assert_eq!(database.sql(IDS), ["0|0"]);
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

/// A run that this status cut short after 20 of its 40 rows. The API is well again.
fn cut_short_by(status: u16, database: &Database) -> (Api, Project, Value) {
    let is_down = Arc::new(AtomicBool::new(true));
    let outage = is_down.clone();
    let api = Api::serve(move |request| match request.page() {
        2 if outage.load(Ordering::SeqCst) => Reply::text(status, "not now"),
        _ => numbers(request, 4),
    });
    let project = loading(&api, database);
    let report = project.run().failed_with(&[&status.to_string()]);
    assert_eq!((&report["can_continue"], &report["sinks"][0]["written"]), (&true.into(), &20.into()));
    is_down.store(false, Ordering::SeqCst);
    (api, project, report)
}

#[test]
fn after_an_outage_or_an_expired_token_no_page_is_read_again() {
    for status in [503, 401] {
        let database = Database::sqlite();
        let (api, project, cut_short) = cut_short_by(status, &database);
        let asked = api.requests().len();
        project.write("p.yaml", &format!("# A comment changes nothing.\n{}", project.read("p.yaml")));

        assert_eq!(project.run().succeeded()["run"], cut_short["run"]);

        assert_eq!(api.targets()[asked..], ["/?after=2", "/?after=3"]);
        assert_eq!(database.sql(IDS), ["40|40"]);
    }
}

#[test]
fn a_fresh_start_abandons_the_run_and_a_different_one_says_so() {
    for (flags, warns) in [("--fresh", false), ("-p n=b", true)] {
        let database = Database::sqlite();
        let (_, project, cut_short) = cut_short_by(503, &database);

        let report = Ran::wait_for(project.spawn_run(flags)).succeeded();

        assert_eq!(report["warnings"].to_string().contains(cut_short["run"].as_str().unwrap()), warns);
        assert_eq!(database.sql(IDS), ["60|40"]);
        assert_eq!(project.shell("find .home/staged -type f").stdout, "");
    }
}

#[test]
fn a_continuation_that_meets_the_wrong_database_can_be_tried_again() {
    let database = Database::sqlite();
    let (_, project, cut_short) = cut_short_by(503, &database);

    project.shell("WEIR_CONNECTION_DB=sqlite:other.db weir run p.yaml --json").failed_with(&["another one"]);

    assert_eq!(project.run().succeeded()["run"], cut_short["run"]);
    assert_eq!(database.sql(IDS), ["40|40"]);
}

#[test]
fn a_table_that_was_dropped_is_not_made_again_with_only_the_later_rows() {
    let database = Database::postgres();
    let (_, project, _) = cut_short_by(503, &database);
    database.sql("DROP TABLE t");

    for _ in 0..2 {
        project.run().failed_with(&["table t", "20 rows", "--fresh"]);
    }

    Ran::wait_for(project.spawn_run("--fresh")).succeeded();
    assert_eq!(database.sql(IDS), ["40|40"]);
}

#[test]
fn state_that_was_restored_from_a_backup_still_runs() {
    let project = Project::of("source: {rows: [1]}\nsinks: {sql: {connection: 'sqlite:out.db', table: t}}");
    project.shell("weir run p.yaml; cp -r .home backup; weir run p.yaml; weir run p.yaml");
    project.shell("WEIR_HOME=backup weir run p.yaml --json").succeeded();
}

#[test]
fn a_file_that_is_rewritten_while_it_is_read_fails_the_run() {
    let database = Database::postgres();
    let project = Project::of("source: {file: in.csv, fields: [id:Int]}\nsinks: {sql: {connection: db, table: t}}");
    project.shell("{ echo id; seq 9000000; } > in.csv");
    // The load waits in its first insert until the file has changed, and the extract cannot get far ahead of it.
    database.sql(HELD_TABLE);
    let project = project.env("WEIR_CONNECTION_DB", &database.url);
    let run = project.spawn_run("");
    database.wait_for(HELD_INSERTS, "1");

    project.write("in.csv", "id\n1\n");
    database.sql("INSERT INTO go DEFAULT VALUES");

    Ran::wait_for(run).failed_with(&["in.csv", "changed while"]);
}

#[test]
fn a_file_is_continued_in_its_middle_unless_it_has_changed() {
    let database = Database::postgres();
    let project = Project::of("source: {file: in.csv, fields: [id:Int]}\nsinks: {sql: {connection: db, table: t}}");

    // More segments than the extract can be ahead of the load.
    project.shell("{ echo id; seq 2000000; } > in.csv; touch -d 2024-03-09 in.csv");
    // Nothing answers on this port, so the run ends with its first segments published and none loaded.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run_against = |url: &str| project.shell(&format!("WEIR_CONNECTION_DB={url} weir run p.yaml --json"));
    let cut_short = run_against(&format!("postgresql://nobody@{closed}/db")).failed_with(&["cannot connect"]);
    assert!((1..2_000_000).contains(&cut_short["read"].as_u64().unwrap()), "{cut_short}");

    project.shell("touch in.csv");
    assert_has(&run_against(&database.url).stderr, &["has changed", "--fresh"]);

    project.shell("touch -d 2024-03-09 in.csv");
    assert_eq!(run_against(&database.url).succeeded()["run"], cut_short["run"]);
    assert_eq!(database.sql(IDS), ["2000000|2000000"]);
}
