//! The callback is told however a run ends.

use std::sync::Mutex;
use std::sync::mpsc::channel;

use serde_json::Value;

use crate::harness::{Api, Database, Project, Ran, Reply, assert_has};

fn told(api: &Api) -> Vec<Value> {
    api.requests().iter().map(|request| serde_json::from_str(&request.body).unwrap()).collect()
}

/// It says when it is asked, and never answers in full.
fn stalling() -> (Api, impl Fn()) {
    let (asked, wait) = channel();
    let api = Api::serve(move |_| asked.send(()).map(|()| Reply::stalled("[")).unwrap());
    (api, move || wait.recv().unwrap())
}

#[test]
fn a_url_is_posted_the_report_with_retries() {
    let api = Api::serve(|request| Reply::text(if request.index == 0 { 503 } else { 200 }, ""));

    let report = Project::of(&format!("source: {{rows: [1]}}\ncallback: {}", api.url)).run().succeeded();

    assert_eq!(told(&api), [report.clone(), report]);
    assert_eq!(api.requests()[0].header("idempotency-key"), api.requests()[1].header("idempotency-key"));
}

#[test]
fn one_that_fails_is_a_warning_and_does_not_keep_the_news_from_the_others() {
    let (api, database) = (Api::serve(|_| Reply::text(403, "not you")), Database::postgres());
    let log = "{sql: {connection: db, table: endings}, when: status == 'failed', fields: [pipeline, error, read]}";
    let pipeline =
        |rows| format!("source: {{rows: {rows}}}\nsteps: [require: value > 0]\ncallback: [http: {}, {log}]", api.url);

    let report = database.project(&pipeline("[1]")).run().succeeded();
    database.project(&pipeline("[1, 0]")).run().failed_with(&["row 2"]);

    assert_has(&report["warnings"].to_string(), &["the callback failed", "403", "not you"]);
    assert_eq!(database.sql("SELECT pipeline, left(error, 18), read FROM endings"), ["p|row 2 was rejected|2"]);
}

#[test]
fn it_is_told_of_a_run_that_is_stopped_or_abandoned() {
    let ((source, wait), api) = (stalling(), Api::serve(|_| Reply::text(200, "")));
    let project = Project::of(&format!("source: {{http: {{url: {}}}}}\ncallback: {}", source.url, api.url));
    for signal in ["INT", "KILL"] {
        let run = project.spawn_run("");
        wait();
        project.shell(&format!("kill -{signal} {}", run.id()));
        Ran::wait_for(run);
    }

    project.write("p.yaml", &format!("source: {{rows: []}}\ncallback: {}", api.url));
    project.run().succeeded();

    assert_eq!(
        told(&api).iter().map(|report| &report["status"]).collect::<Vec<_>>(),
        ["stopped", "failed", "succeeded"]
    );
}

#[test]
fn what_a_killed_process_owed_is_sent_by_the_next_start() {
    let (asked, wait) = channel();
    let asked = Mutex::new(Some(asked));
    let api = Api::serve(move |_| match asked.lock().unwrap().take() {
        Some(asked) => asked.send(()).map(|()| Reply::stalled("")).unwrap(),
        None => Reply::text(200, ""),
    });
    let project = Project::of(&format!("source: {{rows: [1]}}\ncallback: {}", api.url));
    let mut run = project.spawn_run("");
    wait.recv().unwrap();
    run.kill().and_then(|()| run.wait()).unwrap();

    let report = project.run().succeeded();

    let [first, again, second] = &told(&api)[..] else { panic!("{:?}", told(&api)) };
    assert_eq!((first, second), (again, &report));
    assert_ne!(first["run"], second["run"]);
}
