use weir_core::wording::grouped;
use weir_engine::Report;

use crate::exit::Exit;
use crate::report;
use crate::start::Place;
use crate::table::{Table, cell};
use crate::terminal::{print, print_aside};

const READ_AT_ONCE: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// Only the runs of the pipeline with this name
    pipeline: Option<String>,
    /// Print one report a line, as JSON
    #[arg(long)]
    json: bool,
}

pub async fn runs(args: &Args, place: &Place) -> Result<(), Exit> {
    let engine = place.home()?.engine;
    let (mut reports, mut before) = (Vec::new(), None);
    while let page = engine.reports(&place.space, before.as_deref(), READ_AT_ONCE).await?
        && let Some(last) = page.last()
    {
        before = Some(last.run.clone());
        reports.extend(
            page.into_iter().filter(|report| args.pipeline.as_ref().is_none_or(|name| *name == report.pipeline)),
        );
    }
    match &reports[..] {
        _ if args.json => reports.iter().try_for_each(|report| print(report::json_line(report))),
        [] => print_aside(format_args!("no runs in the space {}\n", place.space)),
        _ => print(as_table(&reports).render("")),
    }
}

fn as_table(reports: &[Report]) -> Table {
    let texts = ["run", "pipeline", "status", "started (UTC)"].map(|name| (name, false));
    let numbers = ["took", "read", "written"].map(|name| (name, true));
    let mut table = Table::new(texts.into_iter().chain(numbers).chain([("error", false)]));
    for report in reports {
        table.push([
            report.run.clone(),
            cell(&report.pipeline) + report.replay_of.as_ref().map_or("", |_| " (replay)"),
            report::status(report).to_string(),
            report.started_at.strftime("%F %T").to_string(),
            report::duration(report),
            grouped(report.read),
            grouped(report.sinks.iter().map(|sink| sink.counts.written).sum()),
            cell(report.error.as_deref().unwrap_or_default()),
        ]);
    }
    table
}
