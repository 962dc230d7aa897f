//! The commands with `WEIR_URL` set, against a real `weir serve` whose folder and state are not the client's.

mod frozen;
mod refusals;
mod runs;
mod state;

use std::process::Child;
use std::time::{Duration, Instant};

use crate::harness::{Project, Ran, assert_has};

const ADMIN: &str = "the-admin-token";

struct Server {
    home: Project,
    url: String,
    process: Child,
}

impl Server {
    fn start() -> Self {
        Self::on(Project::new())
    }

    fn on(home: Project) -> Self {
        let home = home.env("WEIR_ADMIN_TOKEN", ADMIN);
        let (process, url) = Self::listen(&home, "127.0.0.1:0");
        Self { home, url, process }
    }

    fn listen(home: &Project, address: &str) -> (Child, String) {
        home.write("log", "");
        let process = home.spawn(&format!("exec weir serve --listen {address} --files . 2>log"));
        (process, until(|| Some(home.read("log").split_once("listening on ")?.1.split_once('\n')?.0.to_owned())))
    }

    fn kill(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }

    fn start_again(&mut self) {
        self.process = Self::listen(&self.home, self.url.trim_start_matches("http://")).0;
    }

    fn client(&self) -> Project {
        Project::new().env("WEIR_URL", &self.url).env("WEIR_TOKEN", ADMIN)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

#[track_caller]
fn until<T>(found: impl Fn() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "it did not happen in time");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The standard output of a line that must succeed.
#[track_caller]
fn done(project: &Project, line: &str) -> String {
    let ran = project.shell(&format!("set -e -o pipefail; {line}"));
    assert_eq!(ran.status, Some(0), "{line}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

#[track_caller]
fn refused(project: &Project, line: &str, status: i32, parts: &[&str]) {
    let Ran { status: found, stdout, stderr } = project.shell(line);
    assert_eq!((found, stdout.as_str()), (Some(status), ""), "{line}\n{stderr}");
    assert_has(&stderr, parts);
    assert!(!stderr.contains(ADMIN), "{stderr}");
}
