//! Files that are read over many rounds, and runs that stage nothing.

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use weir_engine::{Stage, Status, next};

use crate::harness::{Cloud, Project, Ran, step};

const ROWS: RangeInclusive<u64> = 1..=13_000;

/// Every third text has line breaks and quotes, and the last id makes all of them Text.
fn sample() -> Vec<Value> {
    let id = |n: u64| if n == *ROWS.end() { "007".into() } else { n.to_string() };
    ROWS.map(|n| json!({"id": id(n), "text": if n % 3 == 0 { "张\n\"三\",\r\n" } else { "é" }})).collect()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn every_format_is_continued_from_round_to_round() {
    let project = Project::of(
        "source: {file: in.json}\nsinks: [file: a.csv, file: a.csv.gz, file: a.jsonl.zst, file: a.parquet, file: a.xlsx]",
    );
    project.write("in.json", &json!(sample()).to_string());
    project.run().succeeded();
    project.write("a.json", &format!("\u{feff}{:#}", json!({"before": [1], "data": sample(), "after": {}})));
    project.shell(
        "iconv -f UTF-8 -t UTF-16 a.csv > wide.csv; { printf '\\xef\\xbb\\xbfTitle\\n\\n'; cat a.csv; } > titled.csv",
    );
    let cloud = Cloud::new(&project.folder().join(""), &[("HERE", project.folder().to_str().unwrap())]);

    for file in ["a.csv.gz", "titled.csv", "wide.csv", "a.jsonl.zst", "a.json", "a.parquet", "a.xlsx"] {
        let records = if file == "a.json" { "records: data" } else { "" };
        let source = format!("{{file: {{path: '${{env.HERE}}/{file}', {records}}}}}");
        let ticket =
            cloud.start(&format!("name: p\nsource: {source}\nsinks: {{file: '${{env.HERE}}/out.jsonl'}}"), false).await;
        let mut rounds = 0;
        while let job = cloud.job(&ticket).await
            && next(&job.run()) != Stage::Finish
        {
            rounds += usize::from(next(&job.run()) == Stage::Extract);
            step(&job).await.unwrap();
        }

        let report = cloud.run_to_the_end(&ticket).await;
        assert_eq!((report.status, rounds), (Status::Succeeded, 4), "{file}: {report:?}");
        assert!(lines(&project.read("out.jsonl")) == sample(), "{file}");
    }
}

#[tokio::test]
async fn a_glob_keeps_to_the_files_that_it_began_with_and_notices_one_that_changes() {
    for (meanwhile, error) in
        [("echo n > in/999.csv", None), ("echo 1 >> in/299.csv", Some("299.csv: the file changed"))]
    {
        let project = Project::new();
        project.shell(
            "mkdir in; for n in {100..299}; do printf 'n\\n%s\\n' $n > in/$n.csv; done; printf 'n\\nx\\n' > in/300.csv",
        );
        let here = project.folder().display();
        let (cloud, sink) =
            (Cloud::new(project.folder(), &[]), format!("{{connection: 'sqlite:{here}/out.db', table: t}}"));
        let ticket =
            cloud.start(&format!("name: p\nsource: {{file: '{here}/in/*.csv'}}\nsinks: {{sql: {sink}}}"), false).await;
        cloud.advance_to(&ticket, &Stage::Load).await;

        project.shell(meanwhile);
        let report = cloud.run_to_the_end(&ticket).await;

        match error {
            Some(error) => assert!(report.error.as_ref().unwrap().contains(error), "{report:?}"),
            None => {
                let database = rusqlite::Connection::open(project.folder().join("out.db")).unwrap();
                let texts = "SELECT count(DISTINCT n) FROM t WHERE typeof(n) = 'text'";
                assert_eq!(
                    (report.read, database.query_row(texts, [], |row| row.get(0))),
                    (201, Ok(201)),
                    "{report:?}"
                );
            }
        }
    }
}

#[test]
fn a_run_that_staged_nothing_starts_over_under_its_own_id() {
    const LAST: u64 = 400_000;
    let project = Project::of(
        "error_limit: unlimited\nsource: {file: in.csv, fields: [n:Int]}\n\
         steps: [require: n % 100000 != 1, summary: {all: {sum: n}}]\nsinks: [file: out/a.csv, file: out/a.parquet]",
    );
    project.shell(&format!("{{ echo n; seq {LAST}; }} > in.csv"));
    let report = || project.shell("weir runs --json").stdout.parse::<Value>().ok();
    // Nothing can hold such a run, so on a busy machine the kill may come too late.
    let kill_midway = |_| {
        project.shell("rm -rf .home out; mkdir out; echo old > out/a.csv");
        let mut run = project.spawn_run("");
        while report().is_none_or(|report| report["rejected"] == 0) && run.try_wait().unwrap().is_none() {}
        run.kill().unwrap();
        Ran::wait_for(run);
        report().filter(|report| report["read"] != LAST)
    };
    let killed = (0..5).find_map(kill_midway).expect("each run had read all its rows before it could be killed");
    assert_eq!(
        (project.read("out/a.csv"), project.shell("find .home/staged -type f").stdout),
        ("old\n".into(), "".into())
    );

    let report = project.run().succeeded();

    assert_eq!((&report["run"], &report["read"], &report["rejected"]), (&killed["run"], &json!(LAST), &json!(4)));
    assert_eq!(report["sinks"][1]["written"], LAST - 4);
    assert_eq!(report["summaries"]["all"], (1..=LAST).filter(|n| n % 100_000 != 1).sum::<u64>());
    assert_eq!(project.rejected_positions(&report), [1, 100_001, 200_001, 300_001]);
    assert_eq!(
        project.shell("ls -A out; sort -u out/a.csv | wc -l; wc -l < out/a.csv").stdout,
        "a.csv\na.parquet\n399997\n399997\n"
    );
}
