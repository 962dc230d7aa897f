//! From the command line to a pipeline, its parameters, and the place where weir keeps its state.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use weir_core::limits::{PIPELINE_BYTES, RULES_BYTES};
use weir_core::plan::{Definition, Pipeline};
use weir_core::redact::mask_credentials;
use weir_core::space::Space;
use weir_engine::Start;
use weir_local::Home;

use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Place {
    /// The tenant, project and environment that pipelines and runs belong to
    #[arg(long, global = true, env = "WEIR_SPACE", default_value = "default", display_order = 100)]
    pub space: Space,
}

impl Place {
    pub fn home(&self) -> Result<Home, Exit> {
        let given = std::env::var_os("WEIR_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = given.or_else(|| Some(dirs::data_local_dir()?.join("weir")));
        Ok(Home::open(&folder.ok_or_else(|| Exit::Wrong("set WEIR_HOME to a folder for weir's state".into()))?)?)
    }
}

#[derive(clap::Args)]
pub struct StartArgs {
    /// The pipeline file
    pub file: PathBuf,
    /// Give a parameter its value
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    pub params: Vec<(String, String)>,
    /// Replace a top-level key of the file, such as chunk_size
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

impl StartArgs {
    pub fn start(self, place: &Place) -> Result<Start, Exit> {
        let pipeline = pipeline(&self.file, self.set)?;
        let params = self.params.into_iter().map(|(name, value)| (name, Some(value))).collect();
        Ok(Start { params, ..Start::new(pipeline, place.space.clone()) })
    }
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or_else(|| "expected a name, `=` and a value".into())
}

/// With the rule packages and tables that it names.
pub fn pipeline(file: &Path, overrides: Vec<(String, String)>) -> Result<Pipeline, Exit> {
    let label = file.display().to_string();
    let text = read_text(file, &label, PIPELINE_BYTES).map_err(Exit::Wrong)?;
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = folder.canonicalize().map_err(|error| Exit::Wrong(unreadable(&label, &error)))?;
    let default_name = file.file_stem().map(|stem| stem.to_string_lossy().into());
    let definition =
        Definition { label, text, default_name, folder: Some(folder.clone()), overrides, ..Definition::default() };
    Ok(weir_compile::open(definition, |path| read_text(&folder.join(path), path, RULES_BYTES))?)
}

fn unreadable(label: &str, error: &std::io::Error) -> String {
    format!("cannot read {}: {error}", mask_credentials(label))
}

/// Enough more than the `limit` to be refused for it, wherever a character is cut.
fn read_text(file: &Path, label: &str, limit: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    let decoded = File::open(file).map(|file| DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file));
    let read = decoded.and_then(|decoded| decoded.take(limit as u64 + 8).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(label, &error))?;
    match str::from_utf8(&bytes) {
        Err(error) if error.valid_up_to() <= limit + 3 => {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Err(format!("{label}:{line}: this is not UTF-8 text; save the file as UTF-8"))
        }
        _ => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}
