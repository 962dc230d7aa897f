//! Every operator and function. Each is declared once: its signatures with their kernels, a sentence, and
//! examples. The examples are its tests, and with the sentence they are its entry in `docs/functions.md`.

mod arithmetic;
mod choice;
mod logic;
mod parts;
mod search;
mod text;

pub(super) use choice::is_not_null;

use super::eval::Kernel;
use crate::value::Type;

const OPERATORS: &str = "Operators";

pub const GROUPS: [(&str, &[&[Function]]); 3] = [
    (OPERATORS, &[arithmetic::OPERATORS, logic::OPERATORS, parts::OPERATORS]),
    ("Choice", &[choice::FUNCTIONS]),
    ("Text", &[text::FUNCTIONS, search::FUNCTIONS]),
];

pub struct Function {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub about: &'static str,
    pub(super) signatures: &'static [Signature],
    /// An expression, and its value as JSON or `error`.
    pub examples: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Param {
    Is(Type),
    /// Of one type with the other `Same` parameters, and with a `Same` result.
    Same,
    /// Of one type with the other `Compared` parameters.
    Compared,
    /// A condition.
    Test,
    Any,
}

pub(super) struct Signature {
    first: &'static [Param],
    /// Comes once or more, unless it is empty.
    repeated: &'static [Param],
    last: &'static [Param],
    pub returns: Param,
    pub kernel: Kernel,
}

const BOOL: Param = Param::Is(Type::Bool);
const INT: Param = Param::Is(Type::Int);
const NUMERIC: Param = Param::Is(Type::NUMERIC);
const FLOAT: Param = Param::Is(Type::Float);
const TEXT: Param = Param::Is(Type::Text);
const BLOB: Param = Param::Is(Type::Blob);
const DATE: Param = Param::Is(Type::Date);
const TIME: Param = Param::Is(Type::Time);
const TIMESTAMP: Param = Param::Is(Type::Timestamp);
const INTERVAL: Param = Param::Is(Type::Interval);
const JSON: Param = Param::Is(Type::Json);

const fn takes(params: &'static [Param], returns: Param, kernel: Kernel) -> Signature {
    takes_many([params, &[], &[]], returns, kernel)
}

const fn takes_many([first, repeated, last]: [&'static [Param]; 3], returns: Param, kernel: Kernel) -> Signature {
    Signature { first, repeated, last, returns, kernel }
}

fn in_groups(wanted: fn(&str) -> bool) -> impl Iterator<Item = &'static Function> {
    GROUPS.into_iter().filter(move |(name, _)| wanted(name)).flat_map(|(_, lists)| lists.iter().copied().flatten())
}

pub(super) fn named(name: &str) -> Option<&'static Function> {
    let is_it = |known: &&str| known.eq_ignore_ascii_case(name);
    in_groups(|_| true).find(|function| is_it(&function.name) || function.aliases.iter().any(is_it))
}

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    in_groups(|group| group != OPERATORS).map(|function| function.name)
}

impl Function {
    /// Each way to call it, with types.
    pub fn usage(&self) -> String {
        let is_operator = !names().any(|name| name == self.name);
        let forms = self.signatures.iter().map(|signature| signature.usage(self.name, is_operator));
        forms.map(|form| format!("`{form}`")).collect::<Vec<_>>().join(", ")
    }
}

impl Signature {
    /// The parameter for each of `count` arguments, if it takes so many.
    pub fn params(&self, count: usize) -> Option<Vec<Param>> {
        let spare = count.checked_sub(self.first.len() + self.last.len())?;
        let times = spare.checked_div(self.repeated.len()).unwrap_or(0).max(1);
        Some([self.first, &self.repeated.repeat(times), self.last].concat()).filter(|params| params.len() == count)
    }

    fn usage(&self, name: &str, is_operator: bool) -> String {
        let more = (!self.repeated.is_empty()).then_some("…");
        let names = |params: &'static [Param]| params.iter().map(|param| param.name());
        let params: Vec<_> =
            names(self.first).chain(names(self.repeated)).chain(more).chain(names(self.last)).collect();
        let call = match (name, params.as_slice()) {
            _ if !is_operator => format!("{name}({})", params.join(", ")),
            ("[]", [json, part]) => format!("{json}[{part}]"),
            ("in", [value, list @ ..]) => format!("{value} in ({})", list.join(", ")),
            (_, [operand]) => format!("{name} {operand}"),
            _ => params.join(&format!(" {name} ")),
        };
        format!("{call} → {}", self.returns.name())
    }
}

impl Param {
    fn name(self) -> &'static str {
        match self {
            Self::Is(ty) => ty.name(),
            Self::Same | Self::Compared => "T",
            Self::Test => "Bool",
            Self::Any => "any",
        }
    }
}
