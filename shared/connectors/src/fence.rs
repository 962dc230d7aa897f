//! Keeps a stored pipeline's files in its folder, wherever their symbolic links lead.

use std::io;
use std::path::{Path, PathBuf};

use weir_core::plan::LocalPath;

/// The path to open, whether or not the file is there yet. A pipeline cannot make a link, so what is found here
/// still holds when it is opened.
pub fn reach(local: &LocalPath) -> io::Result<PathBuf> {
    let LocalPath { path, fence: Some(fence) } = local else { return Ok(local.path.clone()) };
    let refused = || io::Error::new(io::ErrorKind::PermissionDenied, format!("a symbolic link {}", LocalPath::OUTSIDE));
    let fence = fence.canonicalize()?;
    let found = path.ancestors().find(|part| part.symlink_metadata().is_ok()).ok_or(io::ErrorKind::NotFound)?;
    // A link to nothing is refused alike, so that no message tells what is there outside.
    let mut real = found.canonicalize().ok().filter(|real| real.starts_with(&fence)).ok_or_else(refused)?;
    if real.ancestors().any(is_state) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the path leads into weir's own state"));
    }
    real.extend(path.components().skip(found.components().count()));
    Ok(real)
}

/// The operator's folder may hold WEIR_HOME, which has every space's secrets.
fn is_state(folder: &Path) -> bool {
    folder.join("store.db").is_file() && folder.join("locks").is_dir()
}
