//! The `http` source.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Api, Project, Reply, Request, assert_has, numbers};

/// Reads `$API` with these settings, into `out.jsonl`.
fn reading(api: &Api, settings: &[&str]) -> Project {
    let source = format!("source:\n  http:\n    url: ${{env.API}}/v1/items\n    {}\n", settings.join("\n    "));
    Project::of(&format!("{source}sinks: {{file: out.jsonl}}")).env("API", &api.url)
}

const CURSOR: &str = "paginate: {cursor: {param: after, next: next}}";
const QUICKLY: &str = "retry: {attempts: 3, delay: 1ms}";

#[test]
fn a_cursor_is_sent_as_it_came_and_an_empty_page_is_not_the_end() {
    let api = Api::serve(|request| {
        Reply::text(
            200,
            [
                r#"{"next": "a b&c=+", "data": [{"id": 1}]}"#,
                r#"{"data": [], "next": 12345678901234567890123}"#,
                r#"{"data": null, "next": "z"}"#,
                r#"{"data": [{"id": 2}], "next": ""}"#,
            ][request.index],
        )
    });
    let project = reading(&api, &["records: data", "query: {tag: [x, y], after: first}", CURSOR]);

    assert_eq!(project.run().succeeded()["read"], 2);

    let cursors = ["first", "a+b%26c%3D%2B", "12345678901234567890123", "z"];
    assert_eq!(api.targets(), cursors.map(|cursor| format!("/v1/items?tag=x&tag=y&after={cursor}")));
    assert_eq!(project.read("out.jsonl"), "{\"id\":1}\n{\"id\":2}\n");
}

#[test]
fn a_cursor_can_be_the_last_records_id_and_go_in_the_body() {
    let api = Api::serve(|request| Reply::json(json!({"data": [{"id": request.index}], "more": request.index < 1})));
    let cursor = r#"paginate: {cursor: {param: variables.after, in: body, next: "data[-1].id", more: more}}"#;

    reading(&api, &["method: POST", "body: {query: q, price: 1.50}", "records: data", cursor]).run().succeeded();

    let sent: Vec<_> = api.requests().iter().map(|request| format!("{} {}", request.method, request.body)).collect();
    assert_eq!(
        sent,
        [r#"POST {"query":"q","price":1.50}"#, r#"POST {"query":"q","price":1.50,"variables":{"after":0}}"#]
    );
}

#[test]
fn a_next_link_is_used_as_given_with_the_token() {
    let api = Api::serve(|request| match request.index {
        0 => Reply::json(json!([1])).header("x-next", "more?page=2"),
        _ => Reply::json(json!([2])),
    });
    let settings = ["query: {size: 1}", "auth: {bearer: t0ken}", "paginate:\n      next_url: reply.headers.`x-next`"];

    assert_eq!(reading(&api, &settings).run().succeeded()["read"], 2);

    assert_eq!(api.targets(), ["/v1/items?size=1", "/v1/more?page=2"]);
    assert!(api.requests().iter().all(|request| request.header("authorization") == Some("Bearer t0ken")));
}

#[test]
fn an_end_of_the_pages_that_may_be_a_mistake_gets_a_warning() {
    for (reply, warning) in [
        (json!({"data": [1], "nxt": 2}), Some("the reply has no `next`, so only one page was read")),
        (
            json!({"data": [1], "more": true}),
            Some("the last reply says that there is more, but has no cursor at `next`"),
        ),
        (json!({"data": [1], "more": false}), None),
        (json!({"data": [1], "next": null}), None),
        (json!({"data": [1], "next": false}), None),
    ] {
        let api = Api::serve(move |_| Reply::json(reply.clone()));
        let project = reading(&api, &["records: data", "paginate: {cursor: {param: after, next: next, more: more}}"]);
        assert_eq!(project.run().succeeded()["warnings"], json!(Vec::from_iter(warning)));
    }
}

#[test]
fn pages_that_go_round_are_an_error() {
    let api = Api::serve(|request| Reply::json(json!({"data": [1], "next": request.index % 3})));
    reading(&api, &["records: data", CURSOR]).run().failed_with(&["page 4", "never end"]);
}

#[test]
fn credentials_stay_at_their_origin() {
    let other = Api::serve(|_| Reply::json(json!({"data": [2]})));
    let (link, location) = (other.url.clone(), other.url.clone());
    let linking = Api::serve(move |_| Reply::json(json!({"data": [1], "next": link})));
    let redirecting = Api::serve(move |_| Reply::text(302, "").header("location", &location));
    let settings = ["records: data", "auth: {bearer: t0ken}", "headers: {x-key: k}", "paginate: {next_url: next}"];

    reading(&linking, &settings).run().failed_with(&["allow_origins"]);
    assert!(other.requests().is_empty());

    let allowed = format!("allow_origins: {}", other.url);
    reading(&linking, &[&settings[..], &[&allowed]].concat()).run().succeeded();
    reading(&redirecting, &settings).run().succeeded();
    let credentials = |request: &Request| ["authorization", "x-key"].map(|name| request.header(name).is_some());
    assert_eq!(other.requests().iter().map(credentials).collect::<Vec<_>>(), [[false; 2]; 2]);
}

#[test]
fn a_parameter_stays_one_value_in_the_url() {
    let api = Api::serve(|_| Reply::json(json!([])));
    let pipeline = "
params: {who: {}, since: {type: Date, default: null}}
source:
  http:
    url: ${env.API}/people/${params.who}
    query:
      name: ${params.who}
      since: ${params.since}";
    let project = Project::of(pipeline).env("API", &api.url);

    project.shell("weir run p.yaml --json -p 'who=a/b?c#d &é'").succeeded();
    let climbing = project.shell("weir run p.yaml -p who=..");

    assert_eq!(api.targets(), ["/people/a%2Fb%3Fc%23d%20%26%C3%A9?name=a%2Fb%3Fc%23d+%26%C3%A9"]);
    assert_eq!(climbing.status, Some(2));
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
    let project = reading(&api, &["records: data", "timeout: 2s", CURSOR, QUICKLY]);

    project.run().succeeded();

    assert_eq!(project.read("out.jsonl"), (1..=20).map(|id| format!("{{\"id\":{id}}}\n")).collect::<String>());
}

#[test]
fn the_pause_that_a_server_asks_for_is_kept() {
    let asking = |seconds: &'static str| {
        Api::serve(move |request| Reply::text([429, 200][request.index], "[]").header("retry-after", seconds))
    };
    let began = Instant::now();
    reading(&asking("1"), &[QUICKLY]).run().succeeded();
    assert!(began.elapsed() >= Duration::from_secs(1));

    let report = reading(&asking("86400"), &[QUICKLY]).run().failed_with(&["429", "86400 s"]);
    assert_eq!(report["can_continue"], true);
}

#[test]
fn a_bad_reply_is_named_and_leaves_the_old_file() {
    let deep = format!(r#"{{"data": {}}}"#, "[".repeat(100_000));
    let replies: [(u16, &str, usize, &[&str]); 10] = [
        (401, "bad token", 1, &["/v1/items", "401", "bad token"]),
        (500, "oops", 3, &["500", "oops", "3 attempts"]),
        (200, "<html>Sign in</html>", 1, &["not JSON", "Sign in"]),
        (200, "", 1, &["not JSON", "empty body"]),
        (200, r#"{"data": [{"id": 1}]} x"#, 1, &["not JSON", "column 23"]),
        (200, r#"{"result": {"items": []}}"#, 1, &["`data`", "`result.items`"]),
        (200, r#"{"data": {"id": 1}}"#, 1, &["`data`", "not an array"]),
        (200, r#"{"data": [{"id": 1}], "data": [{"id": 2}]}"#, 1, &["`data` twice"]),
        (200, r#"{"data": {}, "data": [{"id": 2}]}"#, 1, &["`data` twice"]),
        (200, &deep, 1, &["128 levels"]),
    ];
    for (status, body, requests, parts) in replies {
        let body = body.to_owned();
        let api = Api::serve(move |_| Reply::text(status, &body));
        let project = reading(&api, &["records: data", QUICKLY]);
        project.write("out.jsonl", "old");

        project.run().failed_with(parts);

        assert_eq!((api.requests().len(), project.read("out.jsonl").as_str()), (requests, "old"));
    }
}

#[test]
fn a_server_that_is_down_is_named() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let project = Project::of(&format!("source: {{http: {{url: 'http://{closed}/a?key=hidden', {QUICKLY}}}}}"));
    let ran = project.run();
    ran.failed_with(&[&format!("GET http://{closed}/a: cannot connect"), "3 attempts"]);
    assert!(!ran.stdout.contains("hidden") && !ran.stderr.contains("hidden"));
}

#[test]
fn a_secret_is_neither_shown_nor_stored_even_if_the_server_echoes_it() {
    let api = Api::serve(|request| match request.index {
        0 => Reply::json(json!({"data": [1], "next": format!("?page=2&key={}", request.query["key"])})),
        1 => Reply::text(503, &format!("no service for {}", request.target)),
        _ => Reply::json(json!({"data": [2]})),
    });
    let settings =
        ["query: {key: '${secrets.key}'}", "records: data", "paginate: {next_url: next}", "retry: {attempts: 1}"];
    let project = reading(&api, &settings).env("WEIR_SECRET_KEY", "s3cr3t");

    let ran = project.run();

    ran.failed_with(&["key=***"]);
    assert!(!ran.stderr.contains("s3cr3t"));
    assert_eq!(project.shell("grep -rl s3cr3t .home; find .home -name '*.checkpoint' | wc -l").stdout, "1\n");
    assert_eq!(project.run().succeeded()["read"], 2);
    assert_eq!(api.targets()[2], "/v1/items?page=2&key=s3cr3t");
}

#[test]
fn a_later_page_can_add_and_widen_columns_but_not_change_them() {
    let pages = vec![r#"[{"a": 1, "b": null}]"#, r#"[{"a": 1.5, "b": "x", "c": [1]}]"#, r#"[{"a": "two"}]"#];
    let project = |pages: &[_]| Project::of(&format!("{}sinks: {{file: out.csv}}", Api::paged(pages.into()).source()));

    let widening = project(&pages[..2]);
    widening.run().succeeded();
    assert_eq!(widening.read("out.csv"), "a,b,c\n1,,\n1.5,x,[1]\n");

    project(&pages).run().failed_with(&["row 3", "page 3", "`a`", "\"two\"", "Float"]);
}

#[test]
fn a_preview_reads_no_more_pages_than_it_shows() {
    let api = Api::serve(|request| numbers(request, 100));
    let project = reading(&api, &["records: data", CURSOR]);

    let shown = project.shell("weir preview p.yaml --limit 12 --json | tail -n 1; ls");

    assert_eq!((shown.stdout.as_str(), api.requests().len()), ("{\"id\":12}\np.yaml\n", 2));
    assert_has(&project.shell("weir runs").stderr, &["no runs"]);
}
