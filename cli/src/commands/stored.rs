//! `weir var`, `weir secret` and `weir connection`.

use std::io::Read;

use weir_core::Error;
use weir_core::limits::VALUE_BYTES;
use weir_core::plan::Connection;
use weir_core::space;
use weir_engine::{Shelf, Vault};

use crate::exit::Exit;
use crate::start::Place;
use crate::table::Table;
use crate::terminal::{inert, print, print_aside, warn};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Store a value under a name, in place of any earlier one
    Set {
        name: String,
        /// `-` reads it from standard input, which keeps it out of the shell's history
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// List what is stored, without any secret or password
    List,
    /// Remove a name and its value
    Delete { name: String },
}

#[derive(clap::Subcommand)]
pub enum VariableAction {
    /// Print a variable's value
    Get { name: String },
    #[command(flatten)]
    Other(Action),
}

pub async fn variable(action: VariableAction, place: &Place) -> Result<(), Exit> {
    let store = place.home()?.engine.store;
    let shelf = Shelf::variables(&*store, &place.space);
    match action {
        VariableAction::Get { name } => match shelf.get(&name).await? {
            Some(value) => print(value + "\n"),
            None => Err(missing("variable", &name, place)),
        },
        VariableAction::Other(action) => act(action, &shelf, None, place).await,
    }
}

pub async fn vault(vault: Vault, action: Action, place: &Place) -> Result<(), Exit> {
    let store = place.home()?.engine.store;
    act(action, &Shelf::vault(&*store, &place.space, vault), Some(vault), place).await
}

async fn act(action: Action, shelf: &Shelf<'_>, vault: Option<Vault>, place: &Place) -> Result<(), Exit> {
    let noun = vault.map_or("variable", |vault| vault.name().trim_end_matches('s'));
    match action {
        Action::Set { name, value } => {
            let name = checked(&name)?;
            let value = if value == "-" { standard_input()? } else { value };
            if vault == Some(Vault::Connections) {
                Connection::shown(&value).map_err(Exit::Wrong)?;
            }
            shelf.set(&name, &value).await?;
            if let Some(variable) = vault.map(|vault| vault.variable(&name)).filter(|it| std::env::var_os(it).is_some())
            {
                warn(&format!("{variable} is set, and is used in its place"));
            }
            print_aside(format_args!("stored the {noun} `{name}` in the space {}\n", place.space))
        }
        Action::Delete { name } if shelf.delete(&checked(&name)?).await? => {
            print_aside(format_args!("deleted the {noun} `{name}`\n"))
        }
        Action::Delete { name } => Err(missing(noun, &name, place)),
        Action::List => match shelf.list().await? {
            all if all.is_empty() => print_aside(format_args!("no {noun}s in the space {}\n", place.space)),
            all => print(as_table(all, noun, vault).render("")),
        },
    }
}

fn as_table(all: Vec<(String, String)>, noun: &str, vault: Option<Vault>) -> Table {
    let mut table = Table::new([(noun, false), ("value", false)]);
    for (name, value) in all {
        let shown = match vault {
            None => crate::table::cell(&value),
            Some(Vault::Secrets) => "***".into(),
            Some(Vault::Connections) => match Connection::shown(&value) {
                Ok(url) => inert(&url).to_string(),
                Err(_) => "***".into(),
            },
        };
        table.push([name, shown]);
    }
    table
}

/// A wrong name is not quoted, since it may well be the value.
fn checked(name: &str) -> Result<String, Exit> {
    space::parse_name(name).map_err(Exit::Wrong)
}

fn missing(noun: &str, name: &str, place: &Place) -> Exit {
    Error::fail(format!("there is no {noun} `{name}` in the space {}", place.space)).into()
}

/// Without the line break that `echo` or an editor puts at the end.
fn standard_input() -> Result<String, Exit> {
    let mut text = String::new();
    let read = std::io::stdin().take(VALUE_BYTES as u64 + 8).read_to_string(&mut text);
    read.map_err(|error| Exit::Wrong(format!("cannot read standard input: {error}")))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).into())
}
