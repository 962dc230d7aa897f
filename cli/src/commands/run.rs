use weir_engine::{Report, Start, Status};

use crate::client::has_remote;
use crate::exit::Exit;
use crate::start::{EventArgs, Place, StartArgs};
use crate::terminal::{print, print_aside, say, warn};
use crate::{progress, report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    start: StartArgs,
    #[command(flatten)]
    event: EventArgs,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
    /// Start a new run, even if the last one was cut short and could be continued
    #[arg(long)]
    fresh: bool,
}

pub async fn run(args: Args, place: &Place) -> Result<(), Exit> {
    let start = Start { fresh: args.fresh, ..args.event.give_to(args.start.start(place)?)? };
    if has_remote() {
        warn("WEIR_URL is set, but `weir run` runs on this machine; `weir submit` and `weir start` use the server");
    }
    to_the_end(&start, place, report::renderer(args.json)).await
}

/// Runs a pipeline and prints its report.
pub async fn to_the_end(start: &Start, place: &Place, render: fn(&Report) -> String) -> Result<(), Exit> {
    let home = place.home()?;
    let turn = home.start(start).await?;
    let has_stdout = !turn.job.plan().writes_to_stdout();
    let bar = tokio::spawn(progress::show(turn.job.clone()));
    let report = weir_local::drive(&home.engine, &turn.job, interrupted()).await;
    bar.abort();
    let (_, report) = (bar.await, report?);
    let shown = if has_stdout { print(render(&report)) } else { print_aside(render(&report)) };
    if report.status == Status::Succeeded { shown } else { Err(Exit::FailedAsShown) }
}

/// The first Ctrl-C stops the run cleanly. A second one does not wait for that.
pub async fn interrupted() {
    if tokio::signal::ctrl_c().await.is_err() {
        return std::future::pending().await;
    }
    say("stopping; press Ctrl-C again to leave at once");
    tokio::spawn(async { tokio::signal::ctrl_c().await.map(|()| std::process::exit(1)) });
}
