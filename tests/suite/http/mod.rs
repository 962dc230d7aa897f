//! Web APIs as sources and sinks, against real servers.

mod auth;
mod batches;
mod columns;
mod for_each;
mod formats;
mod hostile;
mod pace;
mod paging;
mod requests;
mod rules;
mod signing;
mod sink;
mod tokens;
mod vars;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::{Api, Project, Ran, Reply, Request};

const CURSOR: &str = "paginate: {cursor: {param: after, next: next}}";
const QUICKLY: &str = "retry: {attempts: 3, delay: 1ms}";

/// Reads `$API/v1/items` with these settings, into `out.jsonl`.
fn reading(api: &Api, settings: &[&str]) -> Project {
    reading_at(api, "/v1/items", settings, "")
}

/// `rest` follows the settings: more keys of `source`, indented, or of the pipeline.
fn reading_at(api: &Api, path: &str, settings: &[&str], rest: &str) -> Project {
    let source = format!("source:\n  http:\n    url: ${{env.API}}{path}\n    {}\n", settings.join("\n    "));
    Project::of(&format!("{source}{rest}\nsinks: {{file: out.jsonl}}")).env("API", &api.url)
}

/// Sends the rows of `top`, which has a pipeline's source, to this path of `$API`.
fn sending(api: &Api, top: &str, path: &str, settings: &[&str]) -> Project {
    let sink = format!("sinks:\n  http:\n    url: ${{env.API}}{path}\n    {QUICKLY}\n    {}", settings.join("\n    "));
    Project::of(&format!("{top}\n{sink}")).env("API", &api.url)
}

/// Gives these replies in turn, and the last one from then on.
fn scripted(replies: &[(u16, &str)]) -> Api {
    let replies: Vec<_> = replies.iter().map(|(status, body)| (*status, body.to_string())).collect();
    Api::serve(move |request| {
        let (status, body) = &replies[request.index.min(replies.len() - 1)];
        Reply::text(*status, body)
    })
}

fn bodies(api: &Api) -> Vec<Value> {
    api.requests().iter().map(Request::json).collect()
}

/// This header of each request, or `-`.
fn headers(api: &Api, name: &str) -> Vec<String> {
    api.requests().iter().map(|request| request.header(name).unwrap_or("-").into()).collect()
}

/// None of `secrets` is in what a run printed, in its log or its rejected rows, or in weir's own folder.
#[track_caller]
fn assert_kept_secret(project: &Project, ran: &Ran, secrets: &[&str]) {
    let run = serde_json::from_str::<Value>(&ran.stdout).unwrap()["run"].take();
    let shown = project.shell(&format!("weir log {run}; weir rejects {run} --json")).stdout + &ran.stdout + &ran.stderr;
    for secret in secrets {
        assert!(!shown.contains(secret), "`{secret}` is in:\n{shown}");
        assert_eq!(project.shell(&format!("grep -rlF '{secret}' .home")).stdout, "", "{secret}");
    }
}

/// Counts the requests that a server has in hand.
#[derive(Clone, Default)]
struct Crowd(Arc<[AtomicUsize; 2]>);

impl Crowd {
    /// Holds a request until `wanted` have been there together, and a little longer, so that one too many would show.
    fn join(&self, wanted: usize) {
        let ([now, most], began) = (&*self.0, Instant::now());
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        while self.most() < wanted && began.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(5));
        }
        std::thread::sleep(Duration::from_millis(30));
        now.fetch_sub(1, SeqCst);
    }

    fn most(&self) -> usize {
        self.0[1].load(SeqCst)
    }
}
