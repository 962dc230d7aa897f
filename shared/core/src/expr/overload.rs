//! Chooses among a function's signatures: the one that its arguments reach with the least conversion.

use super::Constant;
use super::ast::{Expr, Kind};
use super::eval::{Operation, Program};
use super::functions::{self, Function, Param, Signature};
use crate::mistake::{Mistake, Span};
use crate::value::{Type, Value, Zone, cast};
use crate::wording::counted;

pub(super) struct Argument<'a> {
    expr: &'a Expr,
    pub program: Program,
}

impl<'a> Argument<'a> {
    pub fn new(expr: &'a Expr, program: Program) -> Self {
        Self { expr, program }
    }

    fn text_literal(&self) -> Option<Value<'a>> {
        match &self.expr.kind {
            Kind::Literal(constant) if constant.ty == Type::Text => Some(constant.value()),
            _ => None,
        }
    }

    /// Its type is not known yet. That is not so for the literal `NULL`, which takes whatever type is asked.
    fn is_unknown(&self) -> bool {
        self.program.ty == Type::Null && !self.expr.is_literal(Type::Null)
    }
}

pub(super) enum Conversion {
    None,
    Widen(Type),
    Literal(Constant),
    FromJson(Type),
    IsNotNull,
}

impl Conversion {
    fn cost(&self) -> usize {
        match self {
            Self::None | Self::IsNotNull => 0,
            Self::Widen(Type::Float) => 3,
            Self::Widen(_) => 2,
            Self::Literal(_) => 5,
            // Json with nothing typed beside it is taken for the kind of number that loses nothing.
            Self::FromJson(Type::NUMERIC) => 6,
            Self::FromJson(_) => 7,
        }
    }

    pub fn apply(self, program: Program) -> Program {
        match self {
            Self::None => program,
            Self::Widen(ty) | Self::FromJson(ty) => Program { ty, operation: Operation::Cast(program.into()) },
            Self::Literal(constant) => constant.into(),
            Self::IsNotNull => {
                Program { ty: Type::Bool, operation: Operation::Call(functions::is_not_null, vec![program]) }
            }
        }
    }
}

/// How `argument` becomes `param`, where `shared` is the type that the generic parameters have in common.
pub(super) fn convert(argument: &Argument<'_>, param: Param, shared: Type, zone: &Zone) -> Option<Conversion> {
    let from = argument.program.ty;
    let to = match param {
        Param::Any => return Some(Conversion::None),
        Param::Test if from != Type::Bool && matches!(argument.expr.kind, Kind::Position(_)) => {
            return Some(Conversion::IsNotNull);
        }
        Param::Test => Type::Bool,
        Param::Is(ty) => ty,
        Param::Same | Param::Compared => shared,
    };
    match argument.text_literal() {
        _ if from == Type::Null || from.is_a(to) => Some(Conversion::None),
        _ if from.widens_to(to) => Some(Conversion::Widen(to)),
        _ if from == Type::Json => Some(Conversion::FromJson(to)),
        Some(text) => Some(Conversion::Literal(Constant::new(to, cast(text, to, zone, &mut String::new()).ok()?))),
        None => None,
    }
}

/// The type that the generic arguments share. Text literals and Json follow the others.
fn shared_type(arguments: &[Argument<'_>], params: &[Param]) -> Type {
    let generic = || arguments.iter().zip(params).filter(|(_, param)| matches!(param, Param::Same | Param::Compared));
    let has = |ty| generic().any(|(argument, _)| argument.program.ty == ty);
    let leading = generic()
        .filter(|(argument, _)| argument.text_literal().is_none())
        .map(|(argument, _)| argument.program.ty)
        .filter(|ty| !matches!(ty, Type::Null | Type::Json))
        .reduce(|shared, ty| shared.widest(ty).unwrap_or(shared));
    match leading {
        // `item.price > 10` must hold for 10.4, and no value may be rounded to another's scale.
        Some(Type::Int) if has(Type::Json) && params.contains(&Param::Compared) => Type::NUMERIC,
        Some(Type::Numeric(_)) if has(Type::Json) || has(Type::Text) => Type::NUMERIC,
        Some(ty) => ty,
        None => [Type::Text, Type::Json].into_iter().find(|ty| has(*ty)).unwrap_or(Type::Null),
    }
}

/// A signature laid over the arguments of one call.
struct Candidate<'a> {
    signature: &'a Signature,
    params: Vec<Param>,
    shared: Type,
    conversions: Vec<Option<Conversion>>,
}

impl Candidate<'_> {
    fn cost(&self) -> Option<usize> {
        self.conversions.iter().map(|conversion| conversion.as_ref().map(Conversion::cost)).sum()
    }

    fn type_of(&self, param: Param) -> Type {
        match param {
            Param::Is(ty) => ty,
            Param::Test => Type::Bool,
            _ => self.shared,
        }
    }

    fn returns(&self) -> Type {
        self.type_of(self.signature.returns)
    }
}

/// While `is_tentative`, an argument of unknown type may turn out to be anything, and so may a result that depends on it.
pub(super) fn resolve(
    function: &Function,
    arguments: Vec<Argument<'_>>,
    at: &Span,
    is_tentative: bool,
    zone: &Zone,
) -> Result<Program, Mistake> {
    let lay_over = |signature| {
        let params = Signature::params(signature, arguments.len())?;
        let shared = shared_type(&arguments, &params);
        let conversions =
            arguments.iter().zip(&params).map(|(argument, param)| convert(argument, *param, shared, zone));
        Some(Candidate { signature, conversions: conversions.collect(), params, shared })
    };
    let (mut fitting, unfitting): (Vec<_>, Vec<_>) =
        function.signatures.iter().filter_map(lay_over).partition(|candidate| candidate.cost().is_some());
    fitting.sort_by_key(Candidate::cost);
    let Some(best) = fitting.first() else { return Err(mismatch(function, &arguments, &unfitting, at, zone)) };

    let is_unknown_for =
        |wanted: fn(&Param) -> bool| arguments.iter().zip(&best.params).any(|(a, p)| a.is_unknown() && wanted(p));
    let is_ambiguous = is_unknown_for(|_| true) && fitting.iter().any(|other| other.returns() != best.returns());
    if is_tentative
        && (is_ambiguous || (best.signature.returns == Param::Same && is_unknown_for(|p| *p == Param::Same)))
    {
        return Ok(Constant::null(Type::Null).into());
    }
    // A column without values spreads its NULL, so the result is all NULL too, and keeps its type open.
    let ty = if is_ambiguous { Type::Null } else { best.returns() };
    let Candidate { signature, conversions, .. } = fitting.swap_remove(0);
    let args = conversions.into_iter().flatten().zip(arguments).map(|(conversion, arg)| conversion.apply(arg.program));
    Ok(Program { ty, operation: Operation::Call(signature.kernel, args.collect()) })
}

fn mismatch(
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
    if let Some(text) = argument.text_literal().filter(|_| name != "+") {
        return Mistake::new(span, cast(text, wanted, zone, &mut String::new()).err().unwrap_or_default());
    }
    let types: Vec<_> = arguments.iter().map(|argument| argument.program.ty.name()).collect();
    let message = match param {
        _ if name == "[]" && index == 0 => format!("only Json has parts, but this is {found}"),
        Param::Test => format!("a condition must be Bool, but this is {found}"),
        Param::Compared => format!("cannot compare {wanted} with {found}"),
        Param::Same => {
            format!("the values of `{name}` must be of one type, but this is {found} and another is {wanted}")
        }
        _ if tried.len() > 2 => format!("`{name}` does not take {}", types.join(" and ")),
        _ => format!("`{name}` expects {wanted} here, but this is {found}"),
    };
    let help = match (found, wanted) {
        (_, Type::Bool) => "compare it with something, as in `x != NULL` or `x > 0`".to_owned(),
        (_, Type::Text) if param == Param::Compared => format!("cast the text, as in `x:{}`", found.name()),
        _ if found.casts_to(wanted) => format!("cast it, as in `x:{}`", wanted.name()),
        _ => format!("it is written {}", function.usage()),
    };
    Mistake::new(span, message).help(help)
}
