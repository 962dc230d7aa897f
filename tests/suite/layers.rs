//! What each crate must not know.

use std::process::Command;

fn assert_lacks(package: &str, unwanted: &[&str]) {
    let arguments = ["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package", package];
    let tree = String::from_utf8(Command::new(env!("CARGO")).args(arguments).output().unwrap().stdout).unwrap();
    assert!(tree.starts_with(package), "cargo tree gave: {tree}");
    let found: Vec<_> = tree.lines().filter(|line| unwanted.iter().any(|name| line.starts_with(name))).collect();
    assert!(found.is_empty(), "{package} depends on {found:?}");
}

#[test]
fn the_core_does_no_io() {
    assert_lacks("weir-core", &["tokio", "mio", "socket2", "hyper", "reqwest", "rusqlite", "tempfile", "aws-"]);
}

#[test]
fn the_engine_does_not_know_where_it_runs() {
    assert_lacks("weir-engine", &["aws-sdk", "aws-config", "lambda_runtime", "weir-local", "weir-aws"]);
}

#[test]
fn only_the_functions_that_start_a_run_read_typescript_or_serve_http() {
    ["weir-extract", "weir-transform", "weir-load", "weir-finish"]
        .iter()
        .for_each(|name| assert_lacks(name, &["oxc", "axum"]));
}
