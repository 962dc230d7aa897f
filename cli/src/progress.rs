//! The progress bar. It is drawn only on a terminal.

use std::convert::Infallible;
use std::future::pending;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use weir_core::wording::{counted, grouped};
use weir_engine::{Job, Report};

use crate::terminal::BARS;

const STEPS: u64 = 1000;

const SPINNER: &str = "{spinner:.cyan} {elapsed} {wide_msg}";

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("━╸ ")
}

fn new_bar() -> ProgressBar {
    BARS.add(ProgressBar::new(STEPS).with_style(style(SPINNER)).with_finish(ProgressFinish::AndClear))
}

fn counts(read: u64, report: &Report) -> Vec<String> {
    let written = report.sinks.iter().map(|sink| sink.counts.written).max().filter(|written| *written > 0);
    let written = written.map(|written| format!("{} written", grouped(written)));
    [format!("{} read", counted(read, "row"))].into_iter().chain(written).collect()
}

/// For a run that is known only by its reports. Draws until it is dropped.
pub async fn show_asked(ask: impl AsyncFn() -> Option<Report>) -> Infallible {
    let bar = new_bar();
    while !bar.is_hidden() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        match ask().await {
            Some(report) if report.waiting => bar.set_message("waiting for its turn"),
            Some(report) => bar.set_message(counts(report.read, &report).join(" · ")),
            None => {}
        }
        bar.tick();
    }
    pending().await
}

/// Draws until it is dropped.
pub async fn show(job: Job) {
    let bar = new_bar();
    let (progress, began) = (job.progress(), Instant::now());
    let rows_before = progress.borrow().rows;
    while !bar.is_hidden() {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let (now, elapsed, report) = (*progress.borrow(), began.elapsed(), job.run().report);
        let rate = (now.rows - rows_before) as f64 / elapsed.as_secs_f64();
        let mut parts = counts(now.rows, &report);
        parts.push(format!("{}/s", grouped(rate as u64)));
        // An API does not say how many pages it has, so it gets no bar and no time left.
        match now.share.filter(|share| *share > 0.0 && rate > 0.0) {
            Some(share) => {
                let left =
                    Duration::try_from_secs_f64(now.rows as f64 * (1.0 - share) / share / rate).unwrap_or_default();
                parts.push(format!("{} left", HumanDuration(left)));
                bar.set_style(style("{spinner:.cyan} {bar:20.cyan} {wide_msg}"));
                bar.set_position((share * STEPS as f64) as u64);
            }
            None => bar.set_style(style(SPINNER)),
        }
        bar.set_message(parts.join(" · "));
        bar.tick();
    }
}
