//! How a command ends: 0 done, 1 the run failed or was refused, 2 something is wrong and nothing ran.

use std::process::ExitCode;

use console::style;
use weir_core::Error;
use weir_core::mistake::Mistakes;
use weir_engine::Refusal;

use crate::terminal::{inert, say};

pub enum Exit {
    Failed(Error),
    /// The output has said why.
    FailedAsShown,
    Mistakes(Mistakes),
    Wrong(String),
    WrongAsShown,
    /// Nobody reads the output any more, as after `| head`.
    OutputClosed,
}

pub fn show(exit: &Exit) {
    match exit {
        Exit::Failed(Error { message, .. }) | Exit::Wrong(message) => {
            say(format_args!("{} {}", style("error:").red().bold().for_stderr(), inert(message)));
        }
        Exit::Mistakes(mistakes) => say(format_args!("{}\n", mistakes.render(console::colors_enabled_stderr()))),
        Exit::FailedAsShown | Exit::WrongAsShown | Exit::OutputClosed => {}
    }
}

fn code(exit: &Exit) -> u8 {
    match exit {
        Exit::OutputClosed => 0,
        Exit::Failed(_) | Exit::FailedAsShown => 1,
        Exit::Mistakes(_) | Exit::Wrong(_) | Exit::WrongAsShown => 2,
    }
}

pub fn status(done: Result<(), Exit>) -> ExitCode {
    done.inspect_err(show).err().as_ref().map_or(0, code).into()
}

/// Shows the problems of several files, and ends as the worst of them does.
pub fn after_all(problems: &[Exit]) -> Result<(), Exit> {
    problems.iter().for_each(show);
    match problems {
        [] => Ok(()),
        _ if problems.iter().all(|problem| code(problem) < 2) => Err(Exit::FailedAsShown),
        _ => Err(Exit::WrongAsShown),
    }
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Mistakes> for Exit {
    fn from(mistakes: Mistakes) -> Self {
        Self::Mistakes(mistakes)
    }
}

impl From<Refusal> for Exit {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Mistakes(mistakes) => mistakes.into(),
            Refusal::Other(error) => error.into(),
        }
    }
}
