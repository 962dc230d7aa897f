//! The `weir` library, beside the command.

use serde_json::{Value, json};
use weir::ErrorKind;

use crate::harness::{Project, assert_has};

const NUMBERS: &str = "
params: {least: {type: Int}}
source: {event: {records: rows}}
steps: [filter: n >= params.least, require: n < 100]
sinks: [file: out.jsonl]";

fn run(project: &Project, rows: &[u32]) -> weir::Run {
    let rows: Value = rows.iter().map(|n| json!({"n": n})).collect();
    let run = weir::run(project.folder().join("p.yaml")).home(project.folder().join(".home"));
    run.space("acme").event(json!({"rows": rows}).to_string())
}

#[tokio::test(flavor = "multi_thread")]
async fn one_call_gives_the_report_that_the_command_lists() {
    let project = Project::of(NUMBERS);

    let report = tokio::spawn(run(&project, &[1, 2, 3]).param("least", 2).into_future()).await.unwrap().unwrap();

    assert_eq!((report.read, report.filtered, report.sinks[0].written), (3, 1, 2));
    assert_eq!(project.column("n"), json!([2, 3]));
    assert_eq!(project.shell("weir runs --space acme --json").stdout.trim(), report.json());
}

#[tokio::test]
async fn an_error_says_how_far_the_run_came() {
    let project = Project::of(NUMBERS);
    for (wrong, cause) in [
        (run(&project, &[1]).param("least", "many"), "the parameter `least`"),
        (run(&project, &[1]).event("{"), "the event is not JSON"),
        (run(&project, &[1]).space("no space"), "a space is"),
        (weir::run(project.folder().join("none.yaml")), "cannot read"),
    ] {
        let error = wrong.await.unwrap_err();
        assert_eq!((error.kind(), error.report().is_none()), (ErrorKind::Invalid, true));
        assert_has(&error.to_string(), &[cause]);
    }

    let error = run(&project, &[1, 200]).param("least", 0).fresh(true).await.unwrap_err();

    assert_eq!((error.kind(), error.report().unwrap().rejected), (ErrorKind::Failed, 1));
    assert_has(&error.to_string(), &["row 2", "n < 100"]);
}

#[tokio::test]
async fn events_wait_their_turn() {
    let project = Project::of(&NUMBERS.replace("file: out.jsonl", "dataset: {name: d, key: n}"));

    let runs = (1..=4).map(|n| run(&project, &[n]).param("least", 0).into_future());
    futures_util::future::try_join_all(runs).await.unwrap();

    project.write("p.yaml", "source: {dataset: d}\nsinks: [file: out.jsonl]");
    project.shell("weir run p.yaml --space acme --json").succeeded();
    assert_eq!(project.column("n"), json!([1, 2, 3, 4]));
}
