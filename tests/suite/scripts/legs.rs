//! A `per: run` script's rows arrive once, and what came before it is read once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;
use weir_engine::{Stage, Status, next};

use crate::harness::{Api, Cloud, Database, Project, Reply, numbers, step};

/// Adds a running total to each row.
pub const TOTALS: &str = "function onProcessFields(context) { return [...context.getInput().getFields(), { name: 'total', dataType: 'I' }] }
    function onProcessData(context) {
        for (var input = context.getInput(), total = 0; input.hasNext(); ) {
            const row = input.nextRow();
            context.getOutput().writeRow([...row.slice(0, context.getOutput().getFields().length - 1), total += row[0]]);
        }
    }";

#[tokio::test]
async fn whichever_write_to_the_store_fails_each_row_arrives_once() {
    for (commits, is_written) in (0..).flat_map(|commits| [(commits, false), (commits, true)]) {
        let (database, project, api) = (Database::sqlite(), Project::new(), Api::serve(|request| numbers(request, 3)));
        let script = json!({"script": {"code": TOTALS}});
        let sinks = "[{sql: {connection: db, table: t}}, {file: '${env.FOLDER}/out.jsonl'}]";
        let steps = format!("[filter: id > 1, {script}, select: {{id: total}}, {script}]");
        let env = [("WEIR_CONNECTION_DB", &*database.url), ("FOLDER", project.folder().to_str().unwrap())];
        let cloud = Cloud::new(project.folder(), &env);
        let ticket = cloud.start(&format!("name: p\n{}steps: {steps}\nsinks: {sinks}", api.source()), false).await;
        cloud.fail_after(commits, is_written);

        let report = cloud.run_to_the_end(&ticket).await;

        assert_eq!((report.status, report.read, report.filtered), (Status::Succeeded, 30, 1), "{report:?}");
        assert_eq!(database.sql("SELECT count(*), max(id), max(total) FROM t"), ["29|464|4930"]);
        assert_eq!(project.read("out.jsonl").lines().count(), 29);
        assert_eq!(project.shell("find staged -type f").stdout, "");
        if !cloud.has_failed() {
            return;
        }
    }
}

#[tokio::test]
async fn a_stage_of_an_earlier_leg_that_comes_back_late_changes_nothing() {
    let (database, project, api) = (Database::sqlite(), Project::new(), Api::serve(|request| numbers(request, 3)));
    let (cloud, script) =
        (Cloud::new(project.folder(), &[("WEIR_CONNECTION_DB", &database.url)]), json!({"script": {"code": TOTALS}}));
    let pipeline = format!("name: p\n{}steps: [{script}]\nsinks: [sql: {{connection: db, table: t}}]", api.source());
    let (ticket, mut twins) = (cloud.start(&pipeline, false).await, Vec::new());
    while next(&cloud.job(&ticket).await.run()) != Stage::Finish {
        // Each is taken up now, and does its work some stages later.
        twins.push(cloud.job(&ticket).await);
        step(&cloud.job(&ticket).await).await.unwrap();
        if twins.len() > 2 {
            step(&twins.remove(0)).await.unwrap();
        }
    }
    assert_eq!(cloud.run_to_the_end(&ticket).await.status, Status::Succeeded);
    assert_eq!(database.sql("SELECT count(*), max(total) FROM t"), ["30|465"]);
}

#[test]
fn a_run_that_is_killed_in_its_script_asks_for_no_page_again_and_leaves_no_table() {
    let (database, source) = (Database::sqlite(), Api::serve(|request| numbers(request, 3)));
    let ((called, calls), is_first) = (mpsc::channel(), AtomicBool::new(true));
    let gate = Api::serve(move |_| {
        called.send(()).unwrap();
        if is_first.swap(false, Ordering::SeqCst) { Reply::stalled("") } else { Reply::text(200, "") }
    });
    let steps = "steps: [script: {file: s.js, allow: http, scratch: db}]";
    let project = database.project(&format!("{}{steps}\nsinks: [sql: {{connection: db, table: t}}]", source.source()));
    let wait = format!("context.getInput().getSql(); require('svr-api/http').get('{}'); for (var", gate.url);
    project.write("s.js", &TOTALS.replace("for (var", &wait));
    let mut first = project.spawn_run("");
    calls.recv_timeout(Duration::from_secs(60)).unwrap();
    first.kill().and_then(|()| first.wait()).unwrap();

    let report = project.run().succeeded();

    assert_eq!((report["read"].as_u64(), source.requests().len()), (Some(30), 3));
    assert_eq!(database.sql("SELECT count(*), max(total) FROM t"), ["30|465"]);
    assert_eq!(database.sql("SELECT name FROM sqlite_schema WHERE name LIKE '%scratch%'"), [""; 0]);
}

#[test]
fn a_script_knows_from_the_start_the_columns_that_only_later_pages_have() {
    let api = Api::paged(vec![r#"[{"id": 1, "x": 1}]"#, r#"[{"id": 2, "x": 1.5, "late": true}]"#]);
    let project = Project::of(&format!("{}steps: [script: s.js]\nsinks: [file: out.jsonl]", api.source()));
    project.write("s.js", TOTALS);
    project.run().succeeded();
    assert_eq!((project.column("x"), project.column("late")), (json!([1, 1.5]), json!([null, true])));
}

#[test]
fn an_input_that_widens_is_never_rounded_to_the_fields_that_it_gave() {
    let long = json!(vec![json!({"x": 1, "pad": "x".repeat(1 << 20)}); 5]).to_string().leak();
    let project = |first_page| {
        let api = Api::paged(vec![first_page, r#"[{"x": 1.5}]"#]);
        let input = api.source().replace("source:", "").trim().to_owned();
        let project =
            Project::of(&format!("source: {{script: {{file: s.js, inputs: [{input}]}}}}\nsinks: [file: out.jsonl]"));
        project.write("s.js", &TOTALS.replace("getInput()", "getInput(1)"));
        project
    };
    let short = project(r#"[{"x": 1}]"#);
    short.run().succeeded();
    assert_eq!(short.column("x"), json!([1, 1.5]));
    project(long).run().failed_with(&["input 1: `getFields` has given `", "under `fields`"]);
}

#[test]
fn the_watermark_moves_only_when_the_last_leg_has_succeeded() {
    let api = Api::serve(|request| numbers(request, 1));
    let project = Project::of(&format!(
        "{}  incremental: {{field: id}}\nsteps: [script: s.js]\nsinks: [file: out.jsonl]",
        api.source()
    ));
    project.write("s.js", "function onProcessData() { throw 'no' }");
    project.run().failed_with(&["s.js:1: no"]);
    project.write("s.js", TOTALS);
    let written = || project.run().succeeded()["sinks"][0]["written"].as_u64().unwrap();
    assert_eq!([written(), written()], [10, 0]);
}
