use super::run::to_the_end;
use crate::exit::Exit;
use crate::report;
use crate::start::{Place, StartArgs};
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// The id of the run that rejected the rows
    run: String,
    #[command(flatten)]
    start: StartArgs,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

pub async fn replay(args: Args, place: &Place) -> Result<(), Exit> {
    let (start, owed) = place.home()?.engine.as_replay(args.start.start(place)?, &args.run).await?;
    if owed.to_send == 0 {
        say("nothing to replay");
        owed.remarks().iter().for_each(say);
        return Ok(());
    }
    to_the_end(&start, place, if args.json { report::json_line } else { report::readable }).await
}
