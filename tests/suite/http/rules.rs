//! `renew_when`, `retry_when`, `skip_when` and `fail_when`, and the statuses that are tried again without them.

use serde_json::json;

use super::{CURSOR, QUICKLY, headers, reading, scripted};
use crate::harness::{Api, Project, Reply, numbers};

#[test]
fn the_first_rule_that_holds_decides() {
    // Written in the wrong order, which must not matter.
    let rules = ["fail_when: code >= 1", "skip_when: code >= 2", "retry_when: code >= 3", "renew_when: code >= 4"];
    for (code, tokens, read) in
        [(0, "0", Some(1)), (1, "0", None), (2, "0", Some(0)), (3, "0 0", Some(2)), (4, "0 1", Some(2))]
    {
        let issuer = Api::serve(|it| Reply::json(json!({"t": it.index})));
        let auth = format!("auth: {{login: {{url: '{}', token: t}}}}", issuer.url);
        let api = scripted(&[(200, &format!(r#"{{"code": {code}, "data": [1]}}"#)), (200, r#"{"data": [1, 2]}"#)]);

        let ran = reading(&api, &[&rules[..], &["records: data", QUICKLY, &auth]].concat()).run();

        match read {
            Some(read) => assert_eq!(ran.succeeded()["read"], read),
            None => drop(ran.failed_with(&["`fail_when`", "200", r#""code": 1"#])),
        }
        assert_eq!(headers(&api, "authorization").join(" ").replace("Bearer ", ""), tokens);
    }
}

#[test]
fn a_rule_comes_before_the_status_and_reads_any_body() {
    let cases: [(&str, u16, &str, usize, &[&str]); 10] = [
        ("skip_when: reply.status == 503", 503, "<html>", 1, &[]),
        ("skip_when: error.kind == 'gone' and code == NULL", 404, r#"{"error": {"kind": "gone"}}"#, 1, &[]),
        ("skip_when: code == NULL", 200, "not JSON", 1, &[]),
        ("skip_when: reply.headers.`X-State` == 'busy' and reply.headers.other == NULL", 200, "", 1, &[]),
        ("fail_when: reply.status == 503", 503, "for ever", 1, &["`fail_when`", "for ever"]),
        ("fail_when: errors|length > 0", 200, r#"{"errors": ["no field x"]}"#, 1, &["no field x"]),
        ("retry_when: reply.status == 404", 404, "not yet", 3, &["`retry_when`", "not yet", "3 attempts"]),
        ("retry_when: state == 'pending'", 200, r#"{"state": "pending"}"#, 3, &["pending", "3 attempts"]),
        ("fail_when: code > 0", 200, r#"{"code": "x"}"#, 1, &["`fail_when`", r#"{"code": "x"}"#]),
        ("fail_when: code > 0", 502, r#"{"code": "x"}"#, 3, &["502", "3 attempts"]),
    ];
    for (rule, status, body, requests, error) in cases {
        let api = Api::serve(move |_| Reply::text(status, body).header("x-state", "busy"));
        let ran = reading(&api, &[rule, QUICKLY]).run();
        let report = if error.is_empty() { ran.succeeded() } else { ran.failed_with(error) };
        assert_eq!((api.requests().len(), &report["can_continue"]), (requests, &json!(requests > 1)), "{rule}");
    }
}

#[test]
fn a_skipped_page_is_the_last() {
    let api = Api::serve(|it| numbers(it, 9));
    assert_eq!(reading(&api, &["records: data", CURSOR, "skip_when: next == 3"]).run().succeeded()["read"], 20);
    assert_eq!(api.requests().len(), 3);
}

#[test]
fn a_token_is_renewed_only_once_for_a_request() {
    let api = scripted(&[(200, r#"{"t": "t0ken", "code": 4}"#)]);
    let auth = "auth: {login: {url: '${env.API}/login', token: t}}";
    reading(&api, &["renew_when: code == 4", auth]).run().failed_with(&["`renew_when`"]);
    assert_eq!(api.targets(), ["/login", "/v1/items", "/login", "/v1/items"]);
}

#[test]
fn only_the_statuses_that_may_pass_are_tried_again() {
    for (statuses, requests) in [([408, 429, 500, 502, 503, 504], 3), ([304, 400, 403, 404, 422, 501], 1)] {
        for status in statuses {
            let api = scripted(&[(status, "")]);
            reading(&api, &[QUICKLY]).run().failed_with(&[&status.to_string()]);
            assert_eq!(api.requests().len(), requests, "{status}");
        }
    }
    let api = scripted(&[(500, "")]);
    reading(&api, &["retry: {delay: 1ms}"]).run().failed_with(&["5 attempts"]);
}

#[test]
fn passing_faults_are_retried_and_double_no_row() {
    let api = Api::serve(|request| match request.index {
        0 => Reply::text(503, "busy"),
        1 => Reply::cut_off(r#"{"data": [{"id": 1},"#),
        3 => Reply::stalled(r#"{"data": ["#),
        4 => Reply::text(403, "").header("x-ratelimit-remaining", "0"),
        _ => numbers(request, 2),
    });
    let project = reading(&api, &["records: data", "timeout: 2s", CURSOR, "retry: {attempts: 9, delay: 1ms}"]);

    project.run().succeeded();

    assert_eq!(project.read("out.jsonl"), (1..=20).map(|id| format!("{{\"id\":{id}}}\n")).collect::<String>());
}

#[test]
fn a_server_that_is_down_is_named() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let project = Project::of(&format!("source: {{http: {{url: 'http://{closed}/a?key=hidden', {QUICKLY}}}}}"));
    let ran = project.run();
    ran.failed_with(&[&format!("GET http://{closed}/a: cannot connect"), "3 attempts"]);
    assert!(!ran.stdout.contains("hidden") && !ran.stderr.contains("hidden"));
}
