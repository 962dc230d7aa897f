//! Random expressions, made from the declared signatures, so a new function is tried without a word here.

use fastrand::Rng;

use super::pick;
use super::values::TEXTS;
use crate::expr::functions::{self, Param};
use crate::json;
use crate::value::Type;

pub fn any(rng: &mut Rng) -> String {
    let depth = rng.u8(..3);
    call(rng, None, depth)
}

fn of_type(rng: &mut Rng, ty: Type, depth: u8) -> String {
    match rng.u8(..20) {
        0 => pick(rng, &["NULL", "`Null`", "`Json`"]).into(),
        1 => format!("`{}`:{ty}", pick(rng, &[Type::Text, Type::Json])),
        2..6 if ty == Type::Text => json::string(pick(rng, &TEXTS)),
        6..16 if depth > 0 => call(rng, Some(ty), depth - 1),
        _ => format!("`{ty}`"),
    }
}

fn call(rng: &mut Rng, wanted: Option<Type>, depth: u8) -> String {
    let gives = |returns| wanted.is_none_or(|ty| [Param::Is(ty), Param::Same].contains(&returns));
    let all = functions::all().flat_map(|function| function.signatures.iter().map(|one| (function.name, one)));
    let (name, signature) = pick(rng, &all.filter(|(_, one)| gives(one.returns)).collect::<Vec<_>>());
    let params = rng.choice((0..6).filter_map(|count| signature.params(count)).collect::<Vec<_>>()).unwrap();
    let shared = wanted.filter(|_| signature.returns == Param::Same).unwrap_or(pick(rng, &Type::ALL));
    let argument = |param| {
        let ty = match param {
            Param::Is(ty) => ty,
            Param::Test => Type::Bool,
            Param::Same | Param::Compared => shared,
            Param::CastsTo(_) | Param::Any => pick(rng, &Type::ALL),
        };
        of_type(rng, ty, depth)
    };
    let arguments: Vec<_> = params.into_iter().map(argument).collect();
    format!("({})", functions::named(name).unwrap().written(&arguments))
}
