use console::style;
use weir_core::expr::functions::{self, Function, GROUPS};

use crate::exit::Exit;
use crate::terminal::print;

#[derive(clap::Args)]
pub struct Args {
    /// A function or an operator, to show with its types and examples
    name: Option<String>,
}

pub fn functions(args: &Args) -> Result<(), Exit> {
    let Some(name) = &args.name else { return print(list()) };
    if let Some(function) = functions::only_in_tasks(name).filter(|_| functions::named(name).is_err()) {
        return print(entry(function) + "\nOnly the expressions of a task file have it; see docs/tasks.md.\n");
    }
    let function = functions::named(name)
        .map_err(|(message, help)| Exit::Wrong(message + &help.map(|help| format!("; {help}")).unwrap_or_default()))?;
    print(entry(function))
}

fn list() -> String {
    let width = functions::all().map(|function| function.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for (group, lists) in GROUPS {
        text += &format!("{}\n", style(group).bold());
        for Function { name, about, .. } in lists.iter().copied().flatten() {
            let first_sentence = about.split_inclusive(". ").next().unwrap_or(about).trim_end();
            text += &format!("  {name:width$}  {first_sentence}\n");
        }
        text.push('\n');
    }
    text + "`weir functions NAME` shows types and examples.\n"
}

fn entry(function: &Function) -> String {
    let names = [&[function.name], function.aliases].concat().join(", ");
    let forms: String = function.forms().map(|form| format!("  {form}\n")).collect();
    let examples: String =
        function.examples.iter().map(|(example, value)| format!("  {example}  →  {value}\n")).collect();
    format!("{}: {}\n\n{forms}\nExamples:\n{examples}", style(names).bold(), function.about)
}
