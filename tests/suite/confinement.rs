//! A stored pipeline reaches only the folder and the variables that the operator gave it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;
use tempfile::TempDir;
use weir_core::plan::{Confinement, Definition};
use weir_core::space::Space;
use weir_engine::{Shelf, Start, Status, Vault};
use weir_local::Home;

use crate::harness::{Api, Cloud, Database, Reply, assert_has};

const OUTSIDE: &str = "outside the folder that the operator gave with `weir serve --files DIR`";

/// `files` is the operator's folder, and has weir's state in it. `outside` is beside it.
struct Server {
    root: TempDir,
    home: Home,
    has_files: bool,
}

/// Where a pipeline was stopped, and why.
#[derive(Debug, PartialEq)]
enum Outcome {
    NotStored(String),
    NotStarted(String),
    Failed(String),
    Succeeded,
}

macro_rules! assert_outcome {
    ($outcome:expr, $stage:ident, $($part:expr),+) => {
        match $outcome {
            Outcome::$stage(message) => assert_has(&message, &[$($part),+]),
            other => panic!("expected {}, found {other:?}", stringify!($stage)),
        }
    };
}

impl Server {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let this = Self { home: Home::open(&root.path().join("files/home")).unwrap(), root, has_files: true };
        fs::create_dir(this.path("outside")).unwrap();
        for folder in ["files", "outside"] {
            fs::write(this.path(folder).join("in.csv"), format!("n,v\n1,{folder}\n")).unwrap();
            let database = rusqlite::Connection::open(this.path(folder).join("in.db")).unwrap();
            database.execute_batch("CREATE TABLE t AS SELECT 1 AS n").unwrap();
        }
        for (link, target) in [("away", "outside"), ("away.csv", "outside/in.csv"), ("nowhere.csv", "outside/new.csv")]
        {
            symlink(this.path(target), this.path("files").join(link)).unwrap();
        }
        symlink("in.csv", this.path("files/near.csv")).unwrap();
        this
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn definition(&self, label: &str, text: &str) -> Definition {
        let env = ["CARGO_PKG_NAME".to_owned()].into();
        Definition {
            label: label.into(),
            text: text.into(),
            default_name: Some("p".into()),
            folder: self.has_files.then(|| self.path("files")),
            confinement: Some(Confinement { env, ..Confinement::default() }),
            ..Definition::default()
        }
    }

    async fn start(&self, definition: Definition, params: &[(&str, &str)]) -> Outcome {
        let pipeline = match weir_compile::open(definition, |path| Err(path.into())) {
            Ok(pipeline) => pipeline,
            Err(mistakes) => return Outcome::NotStored(mistakes.to_string()),
        };
        let params = params.iter().map(|(name, value)| ((*name).into(), Some((*value).into()))).collect();
        let turn = match self.home.start(&Start { params, ..Start::new(pipeline, Space::default()) }).await {
            Ok(turn) => turn,
            Err(refusal) => return Outcome::NotStarted(refusal.to_string()),
        };
        let report = weir_local::drive(&self.home.engine, &turn.job, std::future::pending()).await.unwrap();
        if report.status == Status::Succeeded { Outcome::Succeeded } else { Outcome::Failed(report.error.unwrap()) }
    }

    async fn run(&self, text: &str) -> Outcome {
        self.start(self.definition("p.yaml", text), &[]).await
    }

    async fn script(&self, statement: &str) -> Outcome {
        self.run(&script(statement)).await
    }

    #[track_caller]
    fn assert_nothing_was_made_outside(&self) {
        let count = |folder| fs::read_dir(self.path(folder)).unwrap().count();
        assert_eq!((count(""), count("outside")), (2, 2));
        assert_eq!(fs::read_to_string(self.path("outside/in.csv")).unwrap(), "n,v\n1,outside\n");
    }
}

fn script(statement: &str) -> String {
    let code = format!(
        "import * as db from 'svr-api/db'; import * as fs from 'svr-api/fs'; import os from 'svr-api/os';
         export const onProcessFields = () => [{{ name: 'v' }}];
         export function onProcessData() {{ {statement}; return [] }}"
    );
    json!({"source": {"script": {"code": code, "allow": ["db", "files", "exec"]}}}).to_string()
}

/// A pipeline for each place that takes the path of a CSV file, or of a database in place of one.
fn uses_of(path: &str) -> Vec<String> {
    let (rows, url) = (json!({"rows": [{"n": 1}]}), format!("sqlite:{path}"));
    let pipelines = [
        json!({"source": {"file": path}}),
        json!({"source": rows, "sinks": [{"file": path}]}),
        json!({"source": rows, "steps": [{"lookup": {"file": path, "match": {"n": "n"}, "take": ["v"]}}]}),
        json!({"source": {"sql": {"connection": url, "table": "t"}}}),
        json!({"source": rows, "sinks": [{"sql": {"connection": url, "table": "t"}}]}),
    ];
    pipelines.map(|pipeline| pipeline.to_string()).into()
}

#[tokio::test]
async fn files_in_the_folder_are_read_and_written() {
    let server = Server::new();
    let absolute = server.path("files/in.csv");
    for source in ["in.csv", "near.csv", "away/../in.csv", absolute.to_str().unwrap()] {
        let sinks = "[file: new/out.csv, sql: {connection: 'sqlite:new/out.db', table: t}]";
        assert_eq!(server.run(&format!("source: {{file: {source}}}\nsinks: {sinks}")).await, Outcome::Succeeded);
        assert_eq!(fs::read_to_string(server.path("files/new/out.csv")).unwrap(), "n,v\n1,files\n");
    }
    let own = "fs.readText('near.csv'); db.getDataSource('sqlite:in.db').executeUpdate('VACUUM')";
    assert_eq!(server.script(own).await, Outcome::Succeeded);
}

#[tokio::test]
async fn a_path_that_is_written_to_lead_outside_is_not_stored() {
    let server = Server::new();
    for path in ["../outside/in.csv", "a/../../outside/in.csv", server.path("outside/in.csv").to_str().unwrap()] {
        for pipeline in uses_of(path) {
            assert_outcome!(server.run(&pipeline).await, NotStored, OUTSIDE, "p.yaml:1");
        }
    }
    assert_outcome!(server.run("source: {rows: [1]}\nsinks: [file: '-']").await, NotStored, "no standard input or");
    let journal = "source: {rows: [1]}\nsinks: [file: {path: in.db-journal, format: csv}]";
    assert_outcome!(server.run(journal).await, NotStored, "ends in `-journal`");
    let uri = "source: {sql: {connection: 'sqlite:file:in.db', table: t}}";
    assert_outcome!(server.run(uri).await, NotStored, "no `file:` URI");
}

#[tokio::test]
async fn a_parameter_or_a_stored_connection_that_leads_outside_starts_nothing() {
    let server = Server::new();
    for pipeline in ["source: {file: '${params.p}.csv'}", "source: {sql: {connection: '${params.p}', table: t}}"] {
        let definition = server.definition("p.yaml", &format!("params: {{p: {{}}}}\n{pipeline}"));
        let value = if pipeline.contains("sql") { "sqlite:../outside/in.db" } else { "../outside/in" };
        assert_outcome!(server.start(definition, &[("p", value)]).await, NotStarted, OUTSIDE);
    }
    let (store, space) = (&*server.home.engine.store, Space::default());
    Shelf::vault(store, &space, Vault::Connections).set("far", "sqlite:../outside/in.db").await.unwrap();
    assert_outcome!(server.run("source: {sql: {connection: far, table: t}}").await, NotStarted, "`far`", OUTSIDE);
    assert_outcome!(server.script("db.getDataSource('far')").await, Failed, "`far`", OUTSIDE);
}

#[tokio::test]
async fn a_symbolic_link_that_leads_outside_fails_the_run() {
    let server = Server::new();
    for path in ["away.csv", "away/in.csv", "away/new/deep.csv", "nowhere.csv"] {
        for pipeline in uses_of(path) {
            assert_outcome!(server.run(&pipeline).await, Failed, "a symbolic link", OUTSIDE);
        }
    }
    symlink(server.path("outside/journal"), server.path("files/in.db-journal")).unwrap();
    assert_outcome!(server.run(&uses_of("in.db")[4]).await, Failed, "a symbolic link", OUTSIDE);
    server.assert_nothing_was_made_outside();
}

#[tokio::test]
async fn a_glob_tells_nothing_of_what_is_outside() {
    let server = Server::new();
    assert_eq!(server.run("source: {file: 'i*.csv'}").await, Outcome::Succeeded);
    assert_outcome!(server.run("source: {file: '*/../../outside/*.csv'}").await, NotStored, OUTSIDE);
    for glob in ["away/*.csv", "aw*/i*.csv", "away/none*.csv"] {
        let outcome = format!("{:?}", server.run(&format!("source: {{file: '{glob}'}}")).await);
        assert!(outcome.starts_with("Failed") && !outcome.contains("in.csv"), "{outcome}");
    }
    assert_outcome!(server.run("source: {file: 's3://any/in.csv'}").await, NotStored, "WEIR_BUCKETS");
}

#[tokio::test]
async fn weirs_own_state_is_out_of_reach_even_in_the_folder() {
    let server = Server::new();
    for pipeline in uses_of("home/locks/a.csv").iter().chain(&uses_of("home/store.db")[3..]) {
        assert_outcome!(server.run(pipeline).await, Failed, "weir's own state");
    }
    assert_outcome!(server.script("fs.readBytes('home/store.db')").await, Failed, "weir's own state");
}

#[tokio::test]
async fn without_a_folder_there_are_no_local_files() {
    let server = Server { has_files: false, ..Server::new() };
    for pipeline in uses_of("in.csv") {
        assert_outcome!(server.run(&pipeline).await, NotStored, "started with `weir serve --files DIR`");
    }
    assert_outcome!(server.script("fs.readText('in.csv')").await, Failed, "started with `weir serve --files DIR`");
}

#[tokio::test]
async fn sql_keeps_to_its_own_database() {
    let server = Server::new();
    let outside = server.path("outside").display().to_string();
    for sql in [
        format!("ATTACH '{outside}/in.db' AS other"),
        format!("ATTACH '{outside}' || '/new.db' AS other"),
        format!("ATTACH 'file:{outside}/new.db' AS other"),
        format!("VACUUM INTO '{outside}/copy.db'"),
        format!("PRAGMA temp_store_directory = '{outside}'"),
    ] {
        let statement = format!("db.getDataSource('sqlite:in.db').executeUpdate({})", json!(sql));
        assert_outcome!(server.script(&statement).await, Failed, "keeps to its own database");
        let source = json!({"source": {"sql": {"connection": "sqlite:in.db", "query": sql}}});
        assert_ne!(server.run(&source.to_string()).await, Outcome::Succeeded);
    }
    server.assert_nothing_was_made_outside();
}

#[tokio::test]
async fn mysql_is_sent_no_local_file() {
    let (server, database) = (Server::new(), Database::mysql());
    database.sql("CREATE TABLE t (line text)");
    let sql = format!("LOAD DATA LOCAL INFILE '{}' INTO TABLE t", server.path("outside/in.csv").display());

    let outcome = server.script(&format!("db.getDataSource('{}').executeUpdate({})", database.url, json!(sql))).await;

    assert_outcome!(outcome, Failed, "LOCAL INFILE");
    assert_eq!(database.sql("SELECT count(*) FROM t"), ["0"]);
}

#[tokio::test]
async fn a_url_names_no_socket_and_no_certificate_outside() {
    let server = Server::new();
    let source = |url: &str| match url.starts_with("mongodb") {
        true => json!({"source": {"mongodb": {"connection": url, "collection": "c"}}}).to_string(),
        false => json!({"source": {"sql": {"connection": url, "table": "t"}}}).to_string(),
    };
    let socket = server.path("outside/db.sock").display().to_string();
    let encoded = socket.replace('/', "%2F");
    for url in [
        format!("postgresql:///db?host={socket}"),
        format!("postgresql:///db?%68ost={socket}"),
        format!("postgresql://{encoded}/db"),
        format!("mysql://localhost/db?socket={socket}"),
        format!("mongodb://{encoded}/db"),
    ] {
        assert_outcome!(server.run(&source(&url)).await, NotStored, "not by a Unix socket");
    }
    let (postgres, mysql) = (Database::postgres(), Database::mysql());
    // The certificate is read first, so any port of the test's own stands for MongoDB.
    let port = Api::serve(|_| Reply::text(400, ""));
    let mongodb = port.url.replace("http", "mongodb");
    for start in [format!("{}?sslrootcert", postgres.url), format!("{}?ssl-ca", mysql.url), mongodb + "/db?tlsCAFile"] {
        assert_outcome!(server.run(&source(&format!("{start}=../outside/in.csv"))).await, NotStored, OUTSIDE);
        assert_outcome!(server.run(&source(&format!("{start}=away.csv"))).await, Failed, "a symbolic link", OUTSIDE);
    }
}

#[tokio::test]
async fn a_script_reads_and_opens_nothing_outside() {
    let server = Server::new();
    for statement in [
        "fs.readText('../outside/in.csv')",
        "fs.readBytes('away.csv')",
        "db.getDataSource('sqlite:../outside/in.db')",
        "db.getDataSource('sqlite:away/in.db').executeQuery('SELECT 1')",
    ] {
        assert_outcome!(server.script(statement).await, Failed, OUTSIDE);
    }
}

#[tokio::test]
async fn a_program_runs_only_if_the_operator_allows_it_and_sees_only_the_listed_variables() {
    let mut server = Server::new();
    let statement = "os.exec('sh', ['-c', 'echo $CARGO_PKG_NAME,$CARGO_PKG_VERSION >seen'])";
    assert_outcome!(server.script(statement).await, Failed, "WEIR_ALLOW_EXEC");

    server.home.engine.host = Cloud::new(&server.path("files/home"), &[("WEIR_ALLOW_EXEC", "1")]).engine.host;

    assert_eq!(server.script(statement).await, Outcome::Succeeded);
    assert_eq!(fs::read_to_string(server.path("files/seen")).unwrap(), "weir-tests,\n");
}

#[tokio::test]
async fn only_the_listed_variables_are_read() {
    let server = Server::new();
    let in_template = |name| format!("source: {{rows: ['${{env.{name}}}']}}\nsinks: [file: out.csv]");
    let in_step = |name| format!("source: {{rows: [1]}}\nsteps: [map: {{value: env.{name}}}]\nsinks: [file: out.csv]");
    for pipeline in [in_template, in_step] {
        assert_outcome!(server.run(&pipeline("PATH")).await, NotStored, "`PATH`", "WEIR_ALLOW_ENV");
        assert_eq!(server.run(&pipeline("CARGO_PKG_NAME")).await, Outcome::Succeeded);
        assert_eq!(fs::read_to_string(server.path("files/out.csv")).unwrap(), "value\nweir-tests\n");
    }
    let password = "source: {rows: [1]}\nurule: {username: u, password: '${env.PATH}'}";
    assert_outcome!(server.run(password).await, NotStored, "WEIR_ALLOW_ENV");

    let task = |name| {
        let text = format!(
            "const ctx = new (require('expr_builder').Context)().dataSource('sqlite:in.db').sourceTable('', 't');
             ctx.column('n').output(process.env.{name}); module.exports = ctx"
        );
        server.definition("task.js", &text)
    };
    assert_outcome!(server.start(task("PATH"), &[]).await, NotStored, "`PATH`", "WEIR_ALLOW_ENV");
    assert_eq!(server.start(task("CARGO_PKG_NAME"), &[]).await, Outcome::Succeeded);
}
