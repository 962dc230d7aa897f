//! Scripts against servers. What needs none is in `tests/cases/scripts`.

mod databases;
mod examples;
mod geocoding;
mod http;
mod legs;

use crate::harness::Project;

/// A source whose `onProcessData` is `body`, and which has the one field `v`, of Json.
fn with_source(project: Project, allow: &str, body: &str) -> Project {
    project.write("p.yaml", &format!("source: {{script: {{file: s.ts, allow: [{allow}]}}}}\nsinks: [file: out.jsonl]"));
    let imports = ["http", "db", "etl"].map(|name| format!("import {name} from 'svr-api/{name}';")).concat();
    let fields = "function onProcessFields() { return [{ name: 'v', type: 'Json' }] }";
    project.write("s.ts", &format!("{imports} {fields} function onProcessData(context) {{ {body} }}"));
    project
}

/// The value of each expression, in such a source.
#[track_caller]
fn values(project: Project, allow: &str, first: &str, expressions: &str) -> serde_json::Value {
    let project = with_source(project, allow, &format!("{first};\nreturn [{expressions}].map(v => [v])"));
    project.run().succeeded();
    project.column("v")
}
