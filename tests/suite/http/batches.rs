//! The `http` sink with `batch_size`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{bodies, headers, scripted, sending};
use crate::harness::{Api, Reply, Request, assert_has};

fn rows(count: usize, top: &str) -> String {
    format!("source: {{rows: {}}}\n{top}", json!(Vec::from_iter(1..=count)))
}

/// `[{"value": 1}, {"value": 2}]` as `12`.
fn digits(request: &Request) -> String {
    request.body.matches(char::is_numeric).collect()
}

fn batches(api: &Api) -> String {
    api.requests().iter().map(digits).collect::<Vec<_>>().join(" ")
}

fn counts(report: &Value) -> [u64; 2] {
    ["written", "rejected"].map(|count| report["sinks"][0][count].as_u64().unwrap())
}

#[test]
fn rows_go_in_arrays_whatever_the_chunks_and_the_scope() {
    for top in ["", "chunk_size: 2", "transaction: row", "transaction: run"] {
        let api = scripted(&[(200, "")]);
        assert_eq!(counts(&sending(&api, &rows(7, top), "", &["batch_size: 3"]).run().succeeded()), [7, 0]);
        assert_eq!((batches(&api), &bodies(&api)[2]), ("123 456 7".into(), &json!([{"value": 7}])), "{top}");
        assert_eq!(BTreeSet::from_iter(headers(&api, "idempotency-key")).len(), 3);
    }
}

#[test]
fn templates_read_the_rows() {
    let api = scripted(&[(200, "")]);
    let body = "body: {people: '${rows}', first: '${rows[0].value}'}";

    sending(&api, &rows(2, ""), "/${rows|length}", &["batch_size: 5", body]).run().succeeded();

    assert_eq!(bodies(&api), [json!({"people": [{"value": 1}, {"value": 2}], "first": 1})]);
    assert_eq!(api.targets(), ["/2"]);
}

#[test]
fn a_refused_batch_is_halved_until_its_refused_rows_stand_alone() {
    for (status, limit, sent, expected) in [
        (400, "9", "123456 123 1 23 2 3 456 78 7 8", [6, 2]),
        (409, "2", "123456 123 1 23 2 3 456 78 7", [5, 2]),
        (422, "1", "123456 123 1 23 2", [1, 1]),
    ] {
        let api = Api::serve(move |it| Reply::text(if it.body.contains(['2', '7']) { status } else { 200 }, "no"));
        let project = sending(&api, &rows(8, &format!("error_limit: {limit}")), "", &["batch_size: 6"]);

        let report = project.run().report(if limit == "9" { "succeeded" } else { "failed" });

        assert_eq!((batches(&api), counts(&report)), (sent.into(), expected));
        assert_eq!(project.rejected_positions(&report), [2, 7][..expected[1] as usize]);
        assert_eq!(BTreeSet::from_iter(headers(&api, "idempotency-key")).len(), api.requests().len());
    }
}

#[test]
fn a_part_that_is_refused_as_a_save_comes_due_is_not_sent_again() {
    let api = Api::serve(|it| {
        if digits(it) == "23" {
            std::thread::sleep(std::time::Duration::from_millis(2100));
        }
        Reply::text(if it.body.contains('2') { 422 } else { 200 }, "")
    });

    sending(&api, &rows(3, "error_limit: 9"), "", &["batch_size: 3"]).run().succeeded();

    assert_eq!(batches(&api), "123 1 23 2 3");
}

#[test]
fn a_batch_that_is_only_too_large_loses_no_row_and_a_404_is_no_refusal() {
    let api = Api::serve(|it| Reply::text(if digits(it).len() > 2 { 413 } else { 200 }, ""));
    assert_eq!(counts(&sending(&api, &rows(5, ""), "", &["batch_size: 5"]).run().succeeded()), [5, 0]);
    assert_eq!(batches(&api), "12345 12 345 3 45");

    let api = scripted(&[(404, "")]);
    let report = sending(&api, &rows(5, "error_limit: 9"), "", &["batch_size: 5"]).run().failed_with(&["404"]);
    assert_eq!((batches(&api), counts(&report)), ("12345".into(), [0, 0]));
}

#[test]
fn an_outage_while_halving_repeats_only_the_part_that_failed_under_its_key() {
    let api =
        Api::with_outage(|it| digits(it) == "34", |it| Reply::text(if it.body.contains('2') { 422 } else { 200 }, ""));
    let project = sending(&api, &rows(6, "error_limit: 9"), "", &["batch_size: 4"]);
    assert_eq!(counts(&project.run().failed_with(&["503"])), [1, 1]);
    let key = headers(&api, "idempotency-key").pop().unwrap();
    api.end_outage();

    let report = project.run().succeeded();

    assert_eq!((batches(&api), &headers(&api, "idempotency-key")[0]), ("34 56".into(), &key));
    assert_eq!((counts(&report), project.rejected_positions(&report)), ([5, 1], vec![2]));
}

#[test]
fn row_errors_finds_the_refused_rows_in_a_reply() {
    let cases: [(&str, u16, &str, &[u64], &str); 8] = [
        (
            "records: r, when: not ok, reason: why",
            207,
            r#"{"r": [{"ok": true}, {"ok": false, "why": "taken"}, {"ok": true}]}"#,
            &[2],
            "taken",
        ),
        ("when: value != 'ok'", 200, r#"["full", "ok", "full"]"#, &[1, 3], "full"),
        (
            "records: e, match: {value: row.id}",
            200,
            r#"{"e": [{"row": {"id": "3"}}, {"row": {"id": 1}}]}"#,
            &[1, 3],
            "row",
        ),
        (
            "records: e, match: {value: id}, when: bad",
            200,
            r#"{"e": [{"id": 9}, {"id": 2, "bad": true}]}"#,
            &[2],
            "bad",
        ),
        ("records: e, match: {value: ids}", 207, r#"{"e": [{"ids": ["3", 1]}]}"#, &[1, 3], "ids"),
        ("records: e, match: {value: id}", 200, r#"{"e": []}"#, &[], ""),
        ("records: e, match: {value: id}", 200, r#"{"ok": true}"#, &[], ""),
        ("records: e, match: {value: id}", 204, "", &[], ""),
    ];
    for (settings, status, body, positions, reason) in cases {
        let api = scripted(&[(status, body)]);
        let project =
            sending(&api, &rows(3, "error_limit: 9"), "", &["batch_size: 3", &format!("row_errors: {{{settings}}}")]);

        let report = project.run().succeeded();

        assert_eq!((project.rejected_positions(&report), api.requests().len()), (positions.into(), 1), "{body}");
        assert_eq!(counts(&report), [3 - positions.len() as u64, positions.len() as u64]);
        project.rejects(&report).iter().for_each(|row| assert_has(row["reason"].as_str().unwrap(), &[reason]));
    }
}

#[test]
fn a_reply_that_leaves_in_doubt_which_rows_were_taken_fails_the_run() {
    for (settings, status, body, error) in [
        ("", 207, "[]", "`row_errors` says how"),
        ("row_errors: {when: not ok}", 200, r#"[{"ok": false}]"#, "1 record for 3 rows"),
        ("row_errors: {records: r, when: not ok}", 200, "{}", "no array at `r`"),
        ("row_errors: {records: r, match: {value: id}}", 207, "{}", "no array at `r`"),
        ("row_errors: {match: {value: id}}", 200, r#"[{"id": 9}]"#, "matches no row"),
        ("row_errors: {match: {valeu: id}}", 200, r#"[{"id": 1}]"#, "no field `valeu`"),
        ("row_errors: {match: {value: id}}", 200, "<html>", "not JSON"),
    ] {
        let project =
            sending(&scripted(&[(status, body)]), &rows(3, "error_limit: 9"), "", &["batch_size: 3", settings]);
        project.run().failed_with(&[error, body]);
    }
}

#[test]
fn the_rows_that_went_with_the_one_that_reached_the_limit_count_as_written() {
    let api = scripted(&[(200, "[1, 0, 1]")]);
    let report = sending(&api, &rows(6, ""), "", &["batch_size: 3", "row_errors: {when: value == 0}"])
        .run()
        .failed_with(&["row 2"]);
    assert_eq!((batches(&api), counts(&report)), ("123".into(), [2, 1]));
}
