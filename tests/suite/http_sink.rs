//! The `http` sink, against a real server.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::harness::{Api, Project, Reply, assert_has};

fn project(api: &Api, top: &str, sink: &str) -> Project {
    Project::of(&format!(
        "{top}\nsinks:\n  - {{http: {{url: '{}/in', retry: {{attempts: 2, delay: 1ms}}}}, {sink}}}",
        api.url
    ))
}

fn bodies(api: &Api) -> Vec<Value> {
    api.requests().iter().map(|request| serde_json::from_str(&request.body).unwrap()).collect()
}

fn keys(api: &Api) -> Vec<String> {
    api.requests().iter().map(|request| request.header("idempotency-key").unwrap().into()).collect()
}

#[test]
fn each_row_is_an_object_and_a_dotted_field_nests() {
    let api = Api::serve(|_| Reply::text(204, ""));
    let top = "source: {rows: [{id: 1, city: Oslo, tags: [x, x]}]}\nsteps: [explode: tags]";

    project(&api, top, "fields: {id: id, address.city: city, address.zip: NULL, tag: tags}").run().succeeded();

    let body = json!({"id": 1, "address": {"city": "Oslo", "zip": null}, "tag": "x"});
    assert_eq!(bodies(&api), [body.clone(), body]);
    assert_eq!((api.requests()[0].method.as_str(), keys(&api).iter().collect::<BTreeSet<_>>().len()), ("POST", 2));
    project(&api, top, "fields: {a: id, a.b: id}").run().failed_with(&["`a` cannot be both"]);
}

#[test]
fn a_refused_row_costs_only_itself() {
    let api = Api::serve(|request| Reply::text(if request.body.contains('2') { 422 } else { 200 }, "no twos"));
    for (limit, status, sent) in [(2, "succeeded", 3), (1, "failed", 2)] {
        let project = project(&api, &format!("source: {{rows: [1, 2, 3]}}\nerror_limit: {limit}"), "name: crm");

        let report = project.run().report(status);

        assert_eq!(
            report["sinks"][0],
            json!({"name": "crm", "read": sent, "filtered": 0, "rejected": 1, "written": sent - 1})
        );
        assert_has(&project.rejects(&report)[0].to_string(), &["the sink crm", "422", "no twos"]);
    }
}

#[test]
fn after_an_outage_it_goes_on_from_the_row_that_failed_under_the_same_key() {
    static IS_DOWN: AtomicBool = AtomicBool::new(true);
    let api = Api::serve(|it| {
        Reply::text(if it.body.contains('2') && IS_DOWN.load(Ordering::SeqCst) { 503 } else { 200 }, "")
    });
    let project = project(&api, "source: {rows: [1, 2, 3]}", "");

    let failed = project.run().failed_with(&["503"]);
    IS_DOWN.store(false, Ordering::SeqCst);
    let report = project.run().succeeded();

    assert_eq!([&failed["sinks"][0]["written"], &report["sinks"][0]["written"]], [1, 3]);
    assert_eq!(bodies(&api), [1, 2, 2, 2, 3].map(|value| json!({"value": value})));
    assert_eq!(keys(&api)[1..4].iter().collect::<BTreeSet<_>>().len(), 1);
}

#[test]
fn a_redirect_that_would_drop_the_body_fails_the_run() {
    for (status, requests, is_delivered) in [(302, 1, false), (303, 1, true), (307, 2, true), (207, 1, false)] {
        let api = Api::serve(move |it| {
            Reply::text(if it.target == "/in" { status } else { 200 }, "").header("location", "/new")
        });

        project(&api, "source: {rows: [1]}", "").run().report(if is_delivered { "succeeded" } else { "failed" });

        assert_eq!(bodies(&api), vec![json!({"value": 1}); requests], "{status}");
    }
}

#[test]
fn nothing_is_sent_for_no_rows_or_before_a_whole_run_has_been_read() {
    let api = Api::serve(|_| Reply::text(200, ""));

    project(&api, "source: {rows: []}", "").run().succeeded();
    let top = "source: {rows: [1, 2]}\ntransaction: run\nchunk_size: 1\nsteps: [require: value < 2]";
    project(&api, top, "").run().failed_with(&["row 2"]);

    assert_eq!(api.targets(), [""; 0]);
}
