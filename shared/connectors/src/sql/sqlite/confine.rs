//! Keeps a stored pipeline's SQL to the one file that it has opened.

use std::io;
use std::path::PathBuf;

use rusqlite::ffi::SQLITE_ATTACH;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use weir_core::plan::{LocalPath, SQLITE_COMPANIONS};

use crate::fence;

pub const REFUSAL: &str = "a stored pipeline's SQL keeps to its own database, so it has no ATTACH of a file, no VACUUM \
                           INTO, and no PRAGMA or function that reaches past it";

/// These set something for the whole process.
const PRAGMAS: [&str; 4] = ["temp_store_directory", "data_store_directory", "soft_heap_limit", "hard_heap_limit"];
const FUNCTIONS: [&str; 2] = ["load_extension", "fts3_tokenizer"];

/// As [`fence::reach`], also for the files that SQLite keeps beside it.
pub fn reach(local: &LocalPath) -> io::Result<PathBuf> {
    let path = fence::reach(local)?;
    for ending in SQLITE_COMPANIONS {
        let mut companion = path.clone().into_os_string();
        companion.push(ending);
        fence::reach(&LocalPath { path: companion.into(), ..local.clone() })?;
    }
    Ok(path)
}

pub fn authorize(context: AuthContext<'_>) -> Authorization {
    let is_among = |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_refused = match context.action {
        // VACUUM attaches a temporary database, which has no name, and VACUUM INTO its file.
        AuthAction::Attach { filename } => !matches!(filename, "" | ":memory:"),
        // A name that is worked out, and so is not known yet.
        AuthAction::Unknown { code, .. } => code == SQLITE_ATTACH,
        AuthAction::Pragma { pragma_name, .. } => is_among(&PRAGMAS, pragma_name),
        AuthAction::Function { function_name } => is_among(&FUNCTIONS, function_name),
        _ => false,
    };
    if is_refused { Authorization::Deny } else { Authorization::Allow }
}
