use console::style;
use weir_core::json;
use weir_core::redact::star_marks;
use weir_core::wording::excerpt;
use weir_engine::RejectedRow;

use crate::exit::Exit;
use crate::start::Place;
use crate::terminal::{inert, print, say};

#[derive(clap::Args)]
pub struct Args {
    /// The run's id
    run: String,
    /// Print JSON lines of `position`, `step`, `reason` and `row`, as is done for a pipe
    #[arg(long)]
    json: bool,
}

pub async fn rejects(args: &Args, place: &Place) -> Result<(), Exit> {
    let (mut rejects, mut is_empty) = (place.home()?.engine.rejects(&place.space, &args.run).await?, true);
    let render = if args.json || !console::user_attended() { json_line } else { readable };
    while let Some(rows) = rejects.next().await? {
        is_empty = false;
        print(rows.iter().map(render).collect::<String>())?;
    }
    if is_empty {
        say("no rejected rows");
    }
    Ok(())
}

/// A secret may have stood where no text can, as for a number.
fn record(row: &RejectedRow) -> String {
    let record = star_marks(&row.record);
    if json::validate(&record).is_ok() { record } else { json::string(&record) }
}

/// `also` has the causes after the first, if there are any.
fn json_line(row: &RejectedRow) -> String {
    let (first, others) = (&row.causes[0], &row.causes[1..]);
    let (position, step, reason) = (row.position, json::string(&first.step), json::string(&first.reason));
    let also = serde_json::to_string(others).ok().filter(|_| !others.is_empty());
    let also = also.map_or_else(String::new, |also| format!(r#","also":{also}"#));
    format!(r#"{{"position":{position},"step":{step},"reason":{reason},"row":{}{also}}}"#, record(row)) + "\n"
}

fn readable(row: &RejectedRow) -> String {
    let causes: String = row.causes.iter().map(|cause| format!("  {}: {}\n", cause.step, cause.reason)).collect();
    let position = style(format!("row {}", row.position)).bold();
    format!("{position} {}\n{}", style(inert(&excerpt(&record(row), 500))).dim(), inert(&causes))
}
