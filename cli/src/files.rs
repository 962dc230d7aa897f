//! The files that a start reads, and the folder of weir's state. The command and the library both have this module.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use weir_core::json;
use weir_core::limits::{EVENT_FILE_BYTES, MB, PIPELINE_BYTES, RULES_BYTES};
use weir_core::mistake::Mistakes;
use weir_core::plan::{Definition, Format, Pipeline};
use weir_core::redact::mask_credentials;

/// Why there is no pipeline.
pub enum Unusable {
    File(String),
    Mistakes(Mistakes),
}

pub fn home_folder() -> Result<PathBuf, String> {
    let given = std::env::var_os("WEIR_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = given.or_else(|| Some(dirs::data_local_dir()?.join("weir")));
    folder.ok_or_else(|| "set WEIR_HOME to a folder for weir's state".into())
}

/// With the scripts, rule packages and tables that it names.
pub fn pipeline(file: &Path, overrides: Vec<(String, String)>) -> Result<Pipeline, Unusable> {
    let label = file.display().to_string();
    let text = read_text(File::open(file), &label, PIPELINE_BYTES).map_err(Unusable::File)?;
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = folder.canonicalize().map_err(|error| Unusable::File(unreadable(&label, &error)))?;
    let default_name = file.file_stem().map(|stem| stem.to_string_lossy().into());
    let definition =
        Definition { label, text, default_name, folder: Some(folder.clone()), overrides, ..Definition::default() };
    let read_file = |path: &str| match Format::of(path) {
        Some(Format::Xlsx) => read_table(File::open(folder.join(path)), path),
        _ => read_text(File::open(folder.join(path)), path, RULES_BYTES),
    };
    weir_compile::open(definition, read_file).map_err(Unusable::Mistakes)
}

/// `label` is how messages name the event.
pub fn give_event(pipeline: &mut Pipeline, event: io::Result<impl Read>, label: &str) -> Result<(), String> {
    if !pipeline.takes_event() {
        return Err(format!("an event was given, but the pipeline `{}` has no `event` source", pipeline.name));
    }
    let text = read_text(event, label, EVENT_FILE_BYTES)?;
    if text.len() > EVENT_FILE_BYTES {
        return Err(format!("{label} is larger than {} MB; the `file` source reads any size", EVENT_FILE_BYTES / MB));
    }
    let text = json::validate(text.trim_start_matches('\u{feff}'));
    pipeline.definition.event = Some(text.map_err(|invalid| format!("{label} is not JSON: {invalid}"))?.into());
    Ok(())
}

fn unreadable(label: &str, error: &io::Error) -> String {
    format!("cannot read {}: {error}", mask_credentials(label))
}

/// A definition holds only text, so it holds a workbook's table as CSV.
fn read_table(file: io::Result<File>, label: &str) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = file.and_then(|file| file.take(RULES_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(label, &error))? > RULES_BYTES {
        return Err(format!("{label} is larger than {} MB", RULES_BYTES / MB));
    }
    weir_connectors::decision_table(bytes.into()).map_err(|error| format!("{label}: {error}"))
}

/// Enough more than the `limit` to be refused for it, wherever a character is cut.
fn read_text(file: io::Result<impl Read>, label: &str, limit: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    let decoded = file.map(|file| DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file));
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
