use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::json;

use super::{values, with_source};
use crate::harness::{Api, Project, Reply};

fn echo() -> Api {
    Api::serve(|it| {
        Reply::text(
            200,
            &format!("{} {} {} {}", it.method, it.target, it.header("content-type").unwrap_or("-"), it.body),
        )
    })
}

#[test]
fn data_is_a_query_a_form_json_or_text() {
    let first = format!("const url = '{}'", echo().url.replace("http://", ""));
    let sent = values(
        Project::new(),
        "http",
        &first,
        "http.request({ url: url + '/a?x=1', data: { q: 'a&b 名', n: [1, 2], no: null } }).responseText,
         http.post(url, { a: 1 }), http.post(url, 'a=1'),
         http.request({ url, method: 'put', headers: { 'Content-Type': 'application/x-www-form-urlencoded' }, data: { a: '1&2' } }).responseText",
    );
    let expected = [
        "GET /a?x=1&q=a%26b+%E5%90%8D&n=1&n=2 - ",
        "POST / application/json {\"a\":1}",
        "POST / text/plain; charset=utf-8 a=1",
        "PUT / application/x-www-form-urlencoded a=1%262",
    ];
    assert_eq!(sent, json!(expected));
}

#[test]
fn a_reply_is_decoded_whatever_its_status() {
    const HELLO_DEFLATED: [u8; 13] = [120, 156, 203, 72, 205, 201, 201, 7, 0, 6, 44, 2, 21];
    let api = Api::serve(|request| match request.path() {
        "/gbk" => Reply::bytes(404, vec![0xc3, 0xfb]).header("content-type", "text/html; charset=GBK"),
        _ => Reply::bytes(200, HELLO_DEFLATED.into()).header("content-encoding", "deflate"),
    });
    let first = format!("const url = '{}', gbk = http.request({{ url: url + '/gbk' }})", api.url);
    let got = values(
        Project::new(),
        "http",
        &first,
        "gbk.httpCode, gbk.responseText, gbk.headers['Content-Type'], http.get(url)",
    );
    assert_eq!(got, json!([404, "名", "text/html; charset=GBK", "hello"]));
}

#[test]
fn no_header_follows_a_redirect_to_another_origin() {
    let other = Api::serve(|request| Reply::text(200, request.header("x-key").unwrap_or("none")));
    let away = other.url.clone();
    let api = Api::serve(move |request| match request.path() {
        "/key" => Reply::text(200, request.header("x-key").unwrap_or("none")),
        path => Reply::text(302, "").header("location", if path == "/away" { &away } else { "/key" }),
    });
    let first = format!(
        "const ask = path => http.request({{ url: '{}' + path, headers: {{ 'X-Key': 'k' }} }}).responseText",
        api.url
    );
    assert_eq!(values(Project::new(), "http", &first, "ask('/near'), ask('/away')"), json!(["k", "none"]));
}

#[test]
fn a_request_that_hangs_meets_its_own_timeout_or_the_scripts() {
    let api = Api::serve(|_| Reply::stalled("{"));
    let project =
        with_source(Project::new(), "http", &format!("http.request({{ url: '{}/a?key=k3y', timeout: 50 }})", api.url));
    let report =
        project.run().failed_with(&["s.ts:1: GET http://127.0.0.1", "/a: no reply within the `timeout` of 50ms"]);
    assert!(!report.to_string().contains("k3y"));

    let project =
        with_source(Project::new(), "", &format!("try {{ http.get('{}') }} catch {{}} return [[1]]", api.url));
    project.write("p.yaml", "source: {script: {file: s.ts, allow: http, timeout: 500ms}}");
    project.run().failed_with(&["longer than its `timeout` of 500ms"]);
}

#[test]
fn chunks_are_called_as_many_at_once_as_parallel_says_and_keep_their_order() {
    let (arrived, (under_way, most)) =
        ((Mutex::new(0), Condvar::new()), (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0))));
    let seen = most.clone();
    let api = Api::serve(move |request| {
        seen.fetch_max(under_way.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        let mut count = arrived.0.lock().unwrap();
        *count += 1;
        arrived.1.notify_all();
        drop(arrived.1.wait_timeout_while(count, Duration::from_secs(30), |count| *count < 3).unwrap());
        under_way.fetch_sub(1, Ordering::SeqCst);
        Reply::text(200, request.path())
    });
    let project = Project::of(
        "{parallel: 3, chunk_size: 1, source: {rows: [1, 2, 3, 4, 5, 6, 7]}, sinks: [file: out.jsonl],
          steps: [script: {file: s.js, per: chunk, allow: http}]}",
    );
    let data = format!("return [[require('svr-api/http').get('{}/' + context.getInput().nextRow())]]", api.url);
    project.write(
        "s.js",
        &format!(
            "function onProcessFields() {{ return [{{ name: 'v' }}] }} function onProcessData(context) {{ {data} }}"
        ),
    );

    project.run().succeeded();

    assert_eq!(
        (project.column("v"), most.load(Ordering::SeqCst)),
        (json!(["/1", "/2", "/3", "/4", "/5", "/6", "/7"]), 3)
    );
}
