//! What a server learns of a pipeline without running it, and the `event` source under its stages.

use serde_json::{Value, json};
use weir_core::plan::{Definition, On, Parameter, Params, Pipeline, Schedule, Urule};
use weir_core::space::Space;
use weir_core::value::Type;
use weir_engine::{Start, Status};

use crate::harness::{Cloud, Project, assert_has};

fn definition(text: &str) -> Definition {
    Definition { label: "p.yaml".into(), text: text.into(), default_name: Some("p".into()), ..Definition::default() }
}

fn parse(text: &str) -> Pipeline {
    Pipeline::parse(definition(text)).unwrap()
}

fn params(given: &[(&str, &str)]) -> Params {
    given.iter().map(|(name, value)| ((*name).into(), Some((*value).into()))).collect()
}

#[test]
fn triggers_are_read_and_leave_the_fingerprint_alone() {
    let plain = "timezone: asia/shanghai\nparams: {n: {type: Int, default: 1}}\nsource: {rows: [1]}\n";
    let pipeline = parse(&format!(
        "{plain}urule: {{}}
triggers:
  - {{schedule: '0  2 * * *', params: {{n: 4}}}}
  - s3: {{bucket: inbox, suffix: .csv}}
  - eventbridge: {{source: shop, detail: {{total: [numeric: ['>', 0]]}}}}
  - dataset: customers
  - after: p"
    ));

    let expected = [
        On::Schedule(Schedule { expression: "0 2 * * *".into(), zone: "Asia/Shanghai".into() }),
        On::S3 { bucket: "inbox".into(), prefix: String::new(), suffix: ".csv".into() },
        On::EventBridge(r#"{"source":["shop"],"detail":{"total":[{"numeric":[">",0]}]}}"#.into()),
        On::Dataset("customers".into()),
        On::After("p".into()),
    ];
    assert_eq!(pipeline.triggers.iter().map(|it| it.on.clone()).collect::<Vec<_>>(), expected);
    assert_eq!(pipeline.triggers[0].params, params(&[("n", "4")]));
    // The start of the SHA-256 of `"after""p"`.
    assert_eq!(pipeline.triggers[4].key(), "3a49035c113690b1");
    assert_eq!(pipeline.fingerprint(), parse(plain).fingerprint());
    assert!(pipeline.check_params(&params(&[("object", "s3://inbox/a.csv")])).is_ok());
    assert!(parse(plain).check_params(&params(&[("object", "s3://inbox/a.csv")])).is_err());
}

#[test]
fn parameters_are_listed_and_checked_without_any_secret() {
    let pipeline = parse(
        "params:
  since: {type: Date, label: From}
  key: {default: '${secrets.key}'}
  ids: {type: Json, default: [1, a]}
  note: {default: null}
source: {rows: ['${secrets.other}']}",
    );

    let optional = |name: &str, ty, default: Option<&str>| Parameter {
        name: name.into(),
        label: None,
        ty,
        default: default.map(Into::into),
        is_required: false,
    };
    let expected = [
        Parameter { label: Some("From".into()), is_required: true, ..optional("since", Type::Date, None) },
        optional("key", Type::Text, Some("${secrets.key}")),
        optional("ids", Type::Json, Some(r#"[1,"a"]"#)),
        optional("note", Type::Text, None),
    ];
    assert_eq!(pipeline.params(), expected);
    assert!(pipeline.check_params(&params(&[("since", "2024-03-09")])).is_ok());
    let refusal = |given| pipeline.check_params(&params(given)).unwrap_err().to_string();
    assert_has(&refusal(&[("sinse", "1")]), &["`since` has no value", "no such parameter"]);
    assert_has(&refusal(&[("since", "soon")]), &["the parameter `since`", "soon"]);
}

#[tokio::test]
async fn the_batch_password_is_resolved_alone_and_is_never_empty() {
    let folder = tempfile::tempdir().unwrap();
    let cloud = Cloud::new(folder.path(), &[("WEIR_SECRET_SET", "s3cret"), ("WEIR_SECRET_EMPTY", ""), ("PW", "own")]);
    let text =
        |password| format!("name: p\nurule: {{id: 7, username: crm, password: '{password}'}}\nsource: {{rows: [1]}}");
    let password = async |text: String| {
        let pipeline = parse(&format!("{text}\nparams: {{needed: {{}}}}\ncallback: ${{secrets.unset}}"));
        cloud.engine.batch_password(&Space::default(), &pipeline).await.map(|it| it.map(|it| it.expose().to_owned()))
    };

    for (written, expected) in [("plain", "plain"), ("${secrets.set}", "s3cret"), ("${env.PW}", "own")] {
        assert_eq!(password(text(written)).await.unwrap().unwrap(), expected);
    }
    assert_has(&password(text("${secrets.empty}")).await.unwrap_err().message, &["cannot be empty"]);
    assert_has(&password(text("${secrets.unset}")).await.unwrap_err().message, &["no secret `unset`"]);
    assert_eq!(password("source: {rows: [1]}".into()).await.unwrap(), None);
    let urule = Urule { id: Some(7), sync: false, public: false, username: Some("crm".into()) };
    assert_eq!(parse(&text("a")).urule, Some(urule));
    let ticket = cloud.start(&text("${secrets.unset}"), false).await;
    assert_eq!(cloud.run_to_the_end(&ticket).await.status, Status::Succeeded);
}

#[test]
fn masked_text_has_no_password_and_is_still_a_pipeline() {
    let text = "# was mysql://old:<one>@db/x
urule: {username: crm, password: <'two'>}
params: {api_token: {default: <eleven>}, author: {default: me}}
source:
  http:
    url: https://me:<three>@shop.example/orders
    headers: {X-Api-Key: <four>, Authorization: 'Bearer ${secrets.t}', Accept: text/json, X-Auth: <twelve>}
    auth:
      basic:
        username: ${secrets.user}
        password: <five
          continued>
steps: [map: {password: md5(password)}]
sinks:
  - sql: {connection: 'postgresql://me:<s ix>@db/x', table: a}
  - sql: {connection: 'postgresql://me:${secrets.pw}@db/x', table: b}
  - sql: {connection: 'postgresql://db/x?password=<seven>&user=me', table: c}
  - http:
      url: https://crm.example/?page=1&access_token=<nine>&key=<thirteen>&sort_key=n
      auth:
        bearer: <eight${secrets.rest}>
  - name: other
    http: {url: 'https://crm.example', auth: {bearer: <ten>}}
";

    let masked = parse(&text.replace(['<', '>'], "")).masked_text();

    let stars = regex_lite::Regex::new("<[^>]*>").unwrap().replace_all(text, "***");
    assert_eq!(masked, stars.replace(": ***", ": \"***\""));
    parse(&masked);

    let task =
        "const ctx = new (require('expr_builder').Context)().dataSource('mysql://me:PW@db/x').sourceTable('', 't');
        ctx.column('n').output('n'); module.exports = ctx";
    let pipeline = weir_compile::open(Definition { label: "t.js".into(), ..definition(task) }, |path| Err(path.into()));
    assert_eq!(pipeline.unwrap().masked_text(), task.replace("PW", "***"));
}

#[tokio::test]
async fn an_event_is_read_once_whichever_commit_is_lost() {
    let mut rows: Vec<_> = (1..=4500).map(|n| json!({"n": n})).collect();
    (rows[4100], rows[4200]) = (json!({"n": -1}), json!({"n": 4201, "late": true}));
    let text = "error_limit: 5\nsource: {event: {records: a.b}}\nsteps: [require: n > 0]\nsinks: [file: out.jsonl]";
    for commits in 0.. {
        let project = Project::new();
        project.write(".home/.keep", "");
        let cloud = Cloud::new(&project.folder().join(".home"), &[]);
        let mut pipeline =
            Pipeline::parse(Definition { folder: Some(project.folder().into()), ..definition(text) }).unwrap();
        let without = pipeline.fingerprint();
        pipeline.definition.event = Some(json!({"a": {"b": rows}}).to_string());
        assert_eq!((pipeline.takes_event(), pipeline.event_records().as_deref()), (true, Some("a.b")));
        assert_ne!(pipeline.fingerprint(), without);
        let start = Start::new(pipeline, Space::default());
        let job = cloud.engine.schedule(&start).await.unwrap();
        job.share(&start.pipeline.definition).await.unwrap();

        cloud.fail_after(commits, commits % 2 == 0);
        let report = cloud.run_to_the_end(&job.ticket).await;

        assert_eq!(project.column("n"), (1..=4500).filter(|n| *n != 4101).collect::<Value>());
        assert_eq!(project.rejected_positions(&json!(report)), [4101]);
        if !cloud.has_failed() {
            assert!(commits > 6, "the event was one segment");
            break;
        }
    }
}
