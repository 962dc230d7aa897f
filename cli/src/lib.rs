//! Runs a weir pipeline from Rust, as `weir run` does: one call, a report back.
//!
//! ```no_run
//! #[tokio::main]
//! async fn main() -> Result<(), weir::Error> {
//!     let report = weir::run("orders.yaml").param("since", "2025-01-01").await?;
//!     println!("{} rows read, {} rejected", report.read, report.rejected_anywhere);
//!     Ok(())
//! }
//! ```
//!
//! It needs a Tokio runtime with its I/O and time drivers. Runs share their history, watermarks, secrets and
//! connections with the `weir` command.

#![warn(missing_docs)]
// The futures of whole runs nest deeply.
#![recursion_limit = "256"]

mod files;

/// These are types of its own, not the engine's, so that the engine can change while they do not.
mod library {
    pub mod error;
    pub mod report;
    pub mod run;
}

pub use library::error::{Error, ErrorKind};
pub use library::report::{Report, SinkReport};
pub use library::run::{Run, run};
