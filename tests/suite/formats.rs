//! What a release stored, every later one reads. `tests/formats/N` is a run in mid-flight, in format N.
//!
//! After raising the format, freeze a new sample: `tests/run cargo test --workspace freeze -- --ignored`.

use std::fs;
use std::path::Path;

use serde_json::json;
use weir_engine::{Stage, Status, Ticket};

use crate::harness::{Api, Cloud, Project, Reply, assert_has, files_in, in_repository, step};

const PIPELINE: &str = "
name: sample
error_limit: 2
source:
  http:
    url: ${env.API}
    records: data
    paginate: {cursor: {param: after, next: next}}
steps:
  - require: id != 2
  - map:
      price: id * 1.50
      day: \"'2024-03-09':Date + id\"
      at: day + 'PT8H':Interval
      time: at:Time
      age: at - '2024-01-01':Date
      bytes: name:Blob
sinks:
  - sql: {connection: 'sqlite:${env.FOLDER}/out.db', table: t}
  - {name: out, file: '${env.FOLDER}/out.jsonl'}
";

fn cloud(folder: &Path) -> Cloud {
    let api = Api::serve(|request| {
        let id = request.page() + 1;
        let record = json!({"id": id, "name": "é", "ok": true, "share": 0.5, "tags": ["a"], "none": null});
        Reply::json(json!({"data": [record], "next": (id < 5).then_some(id)}))
    });
    Cloud::new(folder, &[("API", &api.url), ("FOLDER", folder.to_str().unwrap())])
}

/// Two segments are loaded and held, one of them with a rejected row. One is transformed, one is extracted, and one page
/// is still to be read.
#[tokio::test]
#[ignore = "writes a new sample into the repository"]
async fn freeze() {
    let project = Project::new();
    let cloud = cloud(project.folder());
    let ticket = cloud.start(PIPELINE, false).await;
    for stage in [Stage::Load, Stage::Transform(vec![2, 3])] {
        cloud.advance_to(&ticket, &stage).await;
    }
    step(&cloud.job(&ticket).await).await.unwrap();
    drop(cloud);

    project.write("ticket.json", &serde_json::to_string(&ticket).unwrap());
    let sample = in_repository("tests/formats").join(ticket.format.to_string());
    fs::create_dir(&sample).expect("a frozen sample never changes");
    let copied = project.shell(&format!("cp -r ticket.json store.db out.db staged kept '{}'", sample.display()));
    assert_eq!(copied.stderr, "");
}

fn thaw(sample: &Path) -> (Project, Ticket) {
    let project = Project::new();
    assert_eq!(project.shell(&format!("cp -r '{}'/* .", sample.display())).stderr, "");
    let ticket = serde_json::from_str(&project.read("ticket.json")).unwrap();
    (project, ticket)
}

#[tokio::test]
async fn a_run_of_any_format_is_taken_to_its_end() {
    for sample in files_in("tests/formats") {
        let (project, ticket) = thaw(&sample);

        let report = cloud(project.folder()).run_to_the_end(&ticket).await;

        assert_eq!((report.status, report.read), (Status::Succeeded, 5), "{report:?}");
        let table = rusqlite::Connection::open(project.folder().join("out.db")).unwrap();
        let prices: String = table.query_row("SELECT group_concat(price) FROM t", [], |row| row.get(0)).unwrap();
        assert_eq!(prices, "1.5,4.5,6,7.5");
        let line = |id: u32| {
            let (cents, day, age) = (id * 150, 9 + id, 68 + id);
            format!(
                "{{\"id\":{id},\"name\":\"é\",\"none\":null,\"ok\":true,\"share\":0.5,\"tags\":[\"a\"],\
                 \"price\":{}.{:02},\"day\":\"2024-03-{day}\",\"at\":\"2024-03-{day}T08:00:00Z\",\
                 \"time\":\"08:00:00\",\"age\":\"P{age}DT8H\",\"bytes\":\"w6k=\"}}\n",
                cents / 100,
                cents % 100
            )
        };
        assert_eq!(project.read("out.jsonl"), [1, 3, 4, 5].map(line).concat());
        let [rejects, log] =
            ["rejects", "log"].map(|it| project.shell(&format!("WEIR_HOME=. weir {it} {}", report.run)));
        assert_has(&rejects.stdout, &[r#"{"position":2,"step":"step 1 (require)""#, r#""row":{"id":2,"name":"é""#]);
        assert_has(&log.stdout, &["5 rows in, 4 out, 1 rejected", "id != 2"]);
    }
}

#[tokio::test]
async fn the_current_format_has_a_sample() {
    let project = Project::new();
    let ticket = cloud(project.folder()).start(PIPELINE, false).await;
    assert!(in_repository("tests/formats").join(ticket.format.to_string()).exists());
}

#[test]
fn what_a_newer_weir_stored_is_refused() {
    let (project, _) = thaw(&in_repository("tests/formats/1"));
    let store = rusqlite::Connection::open(project.folder().join("store.db")).unwrap();
    store.execute(r#"UPDATE items SET body = replace(body, '"format":1', '"format":999')"#, []).unwrap();

    let listed = project.shell("WEIR_HOME=. weir runs");

    assert_eq!(listed.status, Some(1));
    assert_has(&listed.stderr, &["newer weir", "999"]);
}
