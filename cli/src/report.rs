//! A run's report, for people and for programs.

use console::{StyledObject, style};
use weir_core::wording::{counted, grouped};
use weir_engine::{Report, Status};

use crate::table::{Table, cell};
use crate::terminal::inert;

pub fn json_line(report: &Report) -> String {
    serde_json::to_string(report).expect("a report is plain data") + "\n"
}

pub fn status(report: &Report) -> StyledObject<&'static str> {
    match report.status {
        Status::Running => style("running").cyan(),
        Status::Succeeded => style("succeeded").green(),
        Status::Failed => style("failed").red(),
        Status::Stopped => style("stopped").yellow(),
    }
}

/// Empty until the run has ended.
pub fn duration(report: &Report) -> String {
    match report.ended_at.map(|end| end.duration_since(report.started_at).as_secs_f64()) {
        None => String::new(),
        Some(seconds @ ..60.0) => format!("{seconds:.2} s"),
        Some(seconds @ ..3600.0) => format!("{} min {} s", seconds as u64 / 60, seconds as u64 % 60),
        Some(seconds) => format!("{} h {} min", seconds as u64 / 3600, seconds as u64 / 60 % 60),
    }
}

pub fn readable(report: &Report) -> String {
    let (name, id) = (style(inert(&report.pipeline)).bold(), style(format!("(run {})", report.run)).dim());
    let mut text = format!("{name} {} after {} {id}\n", status(report).bold(), duration(report));
    text += &format!(
        "  {} read, {} filtered, {} rejected\n",
        counted(report.read, "row"),
        grouped(report.filtered),
        grouped(report.rejected)
    );
    if !report.sinks.is_empty() {
        let mut table =
            Table::new([("sink", false), ("read", true), ("filtered", true), ("rejected", true), ("written", true)]);
        for sink in &report.sinks {
            let counts = [sink.counts.read, sink.counts.filtered, sink.counts.rejected, sink.counts.written];
            table.push([cell(&sink.name)].into_iter().chain(counts.map(grouped)));
        }
        text += &format!("\n{}", table.render("  "));
    }
    let advice = report
        .can_continue
        .then(|| "the same command continues this run; with `--fresh` it starts a new one".to_owned());
    let remarks = [
        (style("note:").cyan(), &report.notes[..]),
        (style("warning:").yellow(), &report.warnings),
        (style("error:").red(), report.error.as_slice()),
        (style("help:").cyan(), advice.as_slice()),
    ];
    let lines = remarks
        .iter()
        .flat_map(|(label, lines)| lines.iter().map(|line| format!("{} {}\n", label.clone().bold(), inert(line))));
    match lines.collect::<String>() {
        lines if lines.is_empty() => text,
        lines => format!("{text}\n{lines}"),
    }
}
