//! Explains why no signature of a function fits a call.

use super::Expr;
use super::functions::{Function, Param};
use super::overload::{Argument, Candidate};
use crate::mistake::{Mistake, Span};
use crate::value::{Type, Value, Zone, cast};
use crate::wording::counted;

const NOT_A_JOIN: &str = "`||` means `or`; text is joined with `+` or `concat`";

pub(super) fn mismatch(
    function: &Function,
    arguments: &[Argument<'_>],
    tried: &[Candidate<'_>],
    at: &Span,
    zone: &Zone,
) -> Mistake {
    let name = function.name;
    let refused = |candidate: &Candidate<'_>| candidate.conversions.iter().filter(|it| it.is_none()).count();
    let Some(nearest) = tried.iter().min_by_key(|candidate| refused(candidate)) else {
        let message = format!("`{name}` does not take {}", counted(arguments.len() as u64, "argument"));
        return Mistake::new(at, message).help(format!("it is written {}", function.usage()));
    };
    let index = nearest.conversions.iter().position(Option::is_none).unwrap_or(0);
    let (argument, param) = (&arguments[index], nearest.params[index]);
    let (found, wanted, span) = (argument.program.ty, nearest.type_of(param), &argument.expr.span);
    if let Some(text) = argument.text_literal() {
        return unreadable(function, text, wanted, arguments, zone, span);
    }
    let types: Vec<_> = arguments.iter().map(|argument| argument.program.ty.name()).collect();
    let message = match param {
        _ if name == "[]" && index == 0 => format!("only Json has parts, but this is {found}"),
        Param::Test => format!("a condition must be Bool, but this is {found}"),
        Param::CastsTo(_) => return Mistake::new(span, format!("{found} cannot be cast to {wanted}")),
        Param::Compared => format!("cannot compare {wanted} with {found}"),
        Param::Same => {
            format!("the values of `{name}` must be of one type, but this is {found} and another is {wanted}")
        }
        _ if tried.len() > 2 => format!("`{name}` does not take {}", types.join(" and ")),
        _ => format!("`{name}` expects {wanted} here, but this is {found}"),
    };
    let help = match (found, wanted) {
        (Type::Text, Type::Bool) if name == "or" => NOT_A_JOIN.to_owned(),
        (_, Type::Bool) if matches!(param, Param::Test | Param::Is(_)) => comparing(argument.expr),
        (_, Type::Text) if param == Param::Compared => {
            let text = arguments.iter().find(|other| other.program.ty == Type::Text).unwrap_or(argument);
            format!("cast the text, as in `{}:{}`", text.expr.short(), found.name())
        }
        // It may have a fraction.
        (Type::Text, Type::Int) if matches!(name, "-" | "*" | "/") => {
            format!("cast it, as in `{}:Numeric`", argument.expr.short())
        }
        _ if found.casts_to(wanted) => format!("cast it, as in `{}:{}`", argument.expr.short(), wanted.name()),
        _ => format!("it is written {}", function.usage()),
    };
    Mistake::new(span, message).help(help)
}

/// How to make a condition of a value.
pub(super) fn comparing(value: &Expr) -> String {
    format!("compare it with something, as in `{0} != NULL` or `{0} > 0`", value.short())
}

/// A text literal that does not read as the type beside it.
fn unreadable(
    function: &Function,
    text: Value<'_>,
    wanted: Type,
    arguments: &[Argument<'_>],
    zone: &Zone,
    span: &Span,
) -> Mistake {
    let other = arguments.iter().find(|other| other.program.ty != Type::Text);
    let Some(other) = other.filter(|_| function.name == "+") else {
        let help = match function.name {
            "or" => Some(NOT_A_JOIN.to_owned()),
            name => name.starts_with(char::is_alphabetic).then(|| format!("it is written {}", function.usage())),
        };
        return Mistake::new(span, cast(text, wanted, zone, &mut String::new()).err().unwrap_or_default()).help(help);
    };
    Mistake::new(span, format!("cannot add {} to {}", text.quoted(zone), other.program.ty))
        .help(format!("to join them as text, cast the other side, as in `{}:Text`", other.expr.short()))
}
