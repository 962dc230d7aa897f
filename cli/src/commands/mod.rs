pub mod check;
pub mod eval;
pub mod functions;
pub mod preview;
pub mod run;
pub mod runs;
pub mod stored;
