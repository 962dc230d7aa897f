use crate::exit::Exit;
use crate::terminal::print;

#[derive(clap::Args)]
pub struct Args {
    /// Those of scripts, as TypeScript
    #[arg(long, required = true)]
    typescript: bool,
}

pub fn schema(_: &Args) -> Result<(), Exit> {
    print(weir_script::DECLARATIONS)
}
