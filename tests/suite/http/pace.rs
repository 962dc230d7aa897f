//! `rate_limit`, and the pauses that a server asks for. Only the least time between requests is asserted.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;
use weir_engine::{Stage, Status, next};

use super::{CURSOR, QUICKLY, reading, reading_at, scripted, sending};
use crate::harness::{Api, Cloud, Ran, Reply, assert_has, numbers, step};

/// The request at each index came at least that many gaps after `began`, however late any other was.
#[track_caller]
fn assert_paced(api: &Api, began: Instant, requests: usize, gap_millis: u32) {
    assert_eq!(api.requests().len(), requests);
    for request in api.requests() {
        assert!(request.arrived - began >= Duration::from_millis(gap_millis.into()) * request.index as u32);
    }
}

#[test]
fn a_rate_has_no_opening_burst_and_counts_every_attempt_of_every_worker() {
    let (rows, answer) = ("{rows: [1, 2, 3, 4, 5]}", [(503, ""), (200, "[]")]);
    let (source, sink) = (scripted(&answer), scripted(&answer));
    let projects = [
        reading_at(&source, "/${parent.value}", &[&format!("for_each: {rows}"), QUICKLY, "rate_limit: 5/s"], ""),
        sending(&sink, &format!("source: {rows}"), "/${value}", &["rate_limit: 50/10s"]),
    ];
    for (api, project) in [source, sink].iter().zip(projects) {
        let began = Instant::now();
        project.run().succeeded();
        assert_paced(api, began, 6, 200);
    }
}

#[test]
fn a_request_for_a_token_does_not_count() {
    let api = scripted(&[(200, r#"{"t": "t0ken"}"#), (200, "[]")]);
    reading(&api, &["rate_limit: 1/d", "auth: {login: {url: '${env.API}', token: t}}"]).run().succeeded();
}

#[test]
fn requests_that_wait_for_their_rate_do_not_hold_up_a_sink() {
    static HAS_ALL: AtomicBool = AtomicBool::new(false);
    let sink = Api::serve(|it| {
        HAS_ALL.store(it.index == 19, SeqCst);
        Reply::text(200, "")
    });
    // A page with a new column closes a segment. The source ends when the sink has that segment's rows.
    let source = Api::serve(|it| match it.index {
        0 => Reply::json(json!(vec![json!({"a": 1}); 19])),
        1 => Reply::json(json!([{"b": 1}])),
        _ if HAS_ALL.load(SeqCst) => Reply::text(410, "the sink has all"),
        index => Reply::text(if index < 20 { 200 } else { 404 }, "[]"),
    });
    let rows = json!(Vec::from_iter(0..40));
    let top = format!(
        "parallel: 2\nsource: {{http: {{url: '{}', for_each: {{rows: {rows}}}, rate_limit: 2/s}}}}",
        source.url
    );

    sending(&sink, &top, "", &[]).run().failed_with(&["the sink has all"]);
}

#[test]
fn the_delay_doubles() {
    let api = scripted(&[(503, "")]);
    reading(&api, &["retry: {attempts: 4, delay: 100ms}"]).run().failed_with(&["4 attempts"]);
    for (pair, least) in api.requests().windows(2).zip([75, 150, 300]) {
        assert!(pair[1].arrived - pair[0].arrived >= Duration::from_millis(least));
    }
}

#[test]
fn a_pause_that_a_server_asks_for_holds_all_requests() {
    for (status, name) in [(429, "retry-after"), (403, "retry-after"), (503, "x-ratelimit-reset")] {
        let api = Api::serve(move |it| Reply::text(if it.index == 0 { status } else { 200 }, "[]").header(name, "1"));

        reading_at(&api, "/${parent.value}", &["for_each: {rows: [a, b]}", QUICKLY], "parallel: 1").run().succeeded();

        let requests = api.requests();
        assert_eq!(requests.len(), 3);
        assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(1), "{status}");
    }
}

#[test]
fn a_pause_holds_a_request_that_was_waiting_for_its_token() {
    let (both_are_sent, is_renewing, paused_at) = (Barrier::new(2), Barrier::new(2), OnceLock::new());
    static HAS_HEARD: OnceLock<()> = OnceLock::new();
    let api = Api::serve(move |it| match (it.path(), it.index) {
        ("/login", 0) => Reply::json(json!({"t": "first"})),
        ("/login", _) => {
            is_renewing.wait();
            // The warning is written just before the pause begins.
            HAS_HEARD.wait();
            std::thread::sleep(Duration::from_millis(500));
            Reply::json(json!({"t": "second"}))
        }
        ("/a", 1 | 2) => {
            both_are_sent.wait();
            Reply::text(401, "")
        }
        ("/b", 1 | 2) => {
            both_are_sent.wait();
            is_renewing.wait();
            paused_at.get_or_init(Instant::now);
            Reply::text(429, "").header("retry-after", "2")
        }
        _ if it.arrived - *paused_at.wait() < Duration::from_secs(2) => Reply::text(400, "sent during the pause"),
        _ => Reply::text(200, "[]"),
    });
    let settings = ["for_each: {rows: [a, b]}", "auth: {login: {url: '${env.API}/login', token: t}}", QUICKLY];

    let project = reading_at(&api, "/${parent.value}", &settings, "parallel: 2");

    let mut run = project.spawn_run("");
    let mut warning = String::new();
    BufReader::new(run.stderr.as_mut().unwrap()).read_line(&mut warning).unwrap();
    assert_has(&warning, &["trying again in 2.0s"]);
    HAS_HEARD.get_or_init(|| ());

    Ran::wait_for(run).succeeded();
    assert_eq!(api.requests().len(), 6);
}

#[test]
fn a_pause_that_is_too_long_cuts_the_run_short() {
    let api = Api::serve(|_| Reply::text(429, "").header("retry-after", "86400"));
    assert_eq!(reading(&api, &[QUICKLY]).run().failed_with(&["429", "86400 s"])["can_continue"], true);
}

/// Does the stages as the state machine does. Gives how the run ended, and the stages that left a wait to it.
async fn drive(pipeline: &str) -> (Status, Vec<Stage>) {
    let folder = tempfile::tempdir().unwrap();
    let cloud = Cloud::new(folder.path(), &[]);
    let (ticket, mut waits) = (cloud.start(&format!("name: p\n{pipeline}"), false).await, Vec::new());
    // Whether a stage has left a wait must not depend on how long its commit took.
    let mut stage_began = Timestamp::now();
    while let job = cloud.job(&ticket).await
        && next(&job.run()) != Stage::Finish
    {
        waits.extend(job.run().wait(stage_began).map(|_| next(&job.run())));
        tokio::time::sleep(job.run().wait(Timestamp::now()).unwrap_or_default()).await;
        stage_began = Timestamp::now();
        step(&job).await.unwrap();
    }
    (cloud.run_to_the_end(&ticket).await.status, waits)
}

#[tokio::test]
async fn a_stage_leaves_a_long_pause_to_its_driver() {
    let pausing = |at| {
        Api::serve(
            move |it| if it.index == at { Reply::text(429, "").header("retry-after", "3") } else { numbers(it, 2) },
        )
    };
    let (source, sink) = (pausing(0), pausing(3));

    let driven = drive(&format!("{}sinks: {{http: '{}'}}", source.source(), sink.url)).await;

    assert_eq!(driven, (Status::Succeeded, vec![Stage::Extract, Stage::Load]));
    assert_eq!(source.targets(), ["/", "/", "/?after=1"]);
    let ids: Vec<_> = sink.requests().iter().map(|it| it.json()["id"].as_u64().unwrap()).collect();
    assert_eq!(ids, Vec::from_iter((1..=4).chain(4..=20)));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn no_request_leaves_while_the_reply_that_asks_for_a_pause_is_judged() {
    // The second request comes due while a rule is at work on the long reply to the first.
    let long = format!(r#"{{"detail": [{}0]}}"#, "0,".repeat(1_000_000));
    let api = Api::serve(move |it| match it.index {
        0 => Reply::text(429, &long).header("retry-after", "1"),
        _ => Reply::text(200, "[]"),
    });
    let settings = "for_each: {rows: [a, b]}, fail_when: code == 7, rate_limit: 10/s";
    // A runtime whose other threads sleep would not notice that.
    for _ in 0..3 {
        tokio::spawn(async {
            loop {
                std::thread::sleep(Duration::from_millis(1));
                tokio::task::yield_now().await;
            }
        });
    }

    let (status, _) = drive(&format!("parallel: 1\nsource: {{http: {{url: '{}', {settings}}}}}", api.url)).await;

    let requests = api.requests();
    assert_eq!(status, Status::Succeeded);
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(1));
}

#[tokio::test]
async fn attempts_and_the_rate_are_counted_across_stages() {
    let api = Api::serve(|_| Reply::text(429, "").header("retry-after", "1"));
    assert_eq!((drive(&api.source()).await.0, api.requests().len()), (Status::Failed, 2));

    let (api, began) = (Api::serve(|it| numbers(it, 3)), Instant::now());
    let source = format!("source: {{http: {{url: '{}', records: data, {CURSOR}, rate_limit: 1/s}}}}", api.url);
    assert_eq!(drive(&source).await.0, Status::Succeeded);
    assert_paced(&api, began, 3, 1000);
}
