pub mod check;
pub mod eval;
pub mod preview;
pub mod run;
pub mod runs;
pub mod stored;
