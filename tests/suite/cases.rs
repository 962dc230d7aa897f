//! Each file in `tests/cases` is a terminal session, which is played again and must come out the same.
//!
//! A line `--- NAME` starts a file, `$ LINE` is a command with its output under it, and `# TEXT` is a comment.

use std::fs;
use std::path::Path;

use regex_lite::Regex;

use crate::harness::{Project, difference, files_in};

/// What differs from run to run, and what stands for it.
const VARYING: [(&str, &str); 4] = [
    (r"\b[0-7][0-9A-HJKMNP-TV-Z]{25}\b", "RUN"),
    (r#"_at":"[^"]+""#, r#"_at":"TIME""#),
    (r"\b\d+\.\d\d s\b", "0.00 s"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  +0.00 s", "TIME 0.00 s"),
];

fn play(case: &Path) -> String {
    let (project, script) = (Project::new(), fs::read_to_string(case).unwrap());
    let (mut played, mut lines) = (String::new(), script.split_inclusive('\n').peekable());
    while let Some(head) = lines.next() {
        let is_body = |line: &&str| !["--- ", "$ ", "# "].iter().any(|mark| line.starts_with(mark));
        let body: String = std::iter::from_fn(|| lines.next_if(is_body)).collect();
        let mut text = body.trim_end().to_owned();
        let gap = if body == "\n" || body.ends_with("\n\n") { "\n" } else { "" };
        match head.trim_end().split_once(' ') {
            Some(("---", name)) => project.write(name, &format!("{text}\n")),
            Some(("$", line)) => text = output(&project, line),
            _ => {}
        }
        played.extend([head, &text, if text.is_empty() { "" } else { "\n" }, gap]);
    }
    played
}

fn output(project: &Project, line: &str) -> String {
    let ran = project.shell(&format!("exec 2>&1; set -o pipefail; {line}"));
    let status = if ran.status == Some(0) { String::new() } else { format!("\n[status {}]", ran.status.unwrap()) };
    let text = ran.stdout.trim_end().replace(project.folder().canonicalize().unwrap().to_str().unwrap(), ".") + &status;
    let steady = |text: String, (varying, name)| Regex::new(varying).unwrap().replace_all(&text, name).into_owned();
    VARYING.into_iter().fold(text, steady).trim_start_matches('\n').to_owned()
}

fn play_all(folder: &str) {
    let differences: String = files_in(folder).iter().filter_map(|case| difference(case, &play(case))).collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn commands() {
    play_all("tests/cases/commands");
}

#[test]
fn datasets() {
    play_all("tests/cases/datasets");
}

#[test]
fn files() {
    play_all("tests/cases/files");
}

#[test]
fn incremental() {
    play_all("tests/cases/incremental");
}

#[test]
fn mistakes() {
    play_all("tests/cases/mistakes");
}

#[test]
fn scripts() {
    play_all("tests/cases/scripts");
}

#[test]
fn steps() {
    play_all("tests/cases/steps");
}

#[test]
fn tasks() {
    play_all("tests/cases/tasks");
}
