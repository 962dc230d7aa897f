use std::path::PathBuf;

use weir_core::plan::Pipeline;

use crate::exit::{self, Exit};
use crate::start::definition;
use crate::terminal::print;

#[derive(clap::Args)]
pub struct Args {
    /// The pipeline files
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

pub fn check(args: &Args) -> Result<(), Exit> {
    let mut all_right = true;
    for file in &args.files {
        match definition(file).and_then(|definition| Ok(Pipeline::parse(definition)?)) {
            Ok(_) => print(format_args!("{}: no mistakes\n", file.display()))?,
            Err(wrong) => {
                exit::show(&wrong);
                all_right = false;
            }
        }
    }
    if all_right { Ok(()) } else { Err(Exit::WrongAsShown) }
}
