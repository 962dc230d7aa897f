//! Chooses among a function's signatures: the one that its arguments reach with the least conversion.

use super::ast::{Expr, Kind};
use super::eval::{Operation, Program};
use super::functions::{self, Function, Param, Signature};
use super::mismatch::mismatch;
use super::{Constant, Context, Namespace};
use crate::json;
use crate::mistake::{Mistake, Span};
use crate::value::{Interval, Type, Value, Zone, cast};

pub(super) struct Argument<'a> {
    pub expr: &'a Expr,
    pub program: Program,
}

impl<'a> Argument<'a> {
    pub fn new(expr: &'a Expr, program: Program) -> Self {
        Self { expr, program }
    }

    pub fn text_literal(&self) -> Option<Value<'a>> {
        match &self.expr.kind {
            Kind::Literal(constant) if constant.ty == Type::Text => Some(constant.value()),
            _ => None,
        }
    }

    fn spells_json(&self) -> bool {
        matches!(self.text_literal(), Some(Value::Text(text)) if text.starts_with(['[', '{']) && json::validate(text).is_ok())
    }

    fn spells_interval(&self) -> bool {
        matches!(self.text_literal(), Some(Value::Text(text)) if text.ends_with(char::is_alphabetic) && Interval::parse(text).is_some())
    }

    /// Its value if it is a literal or a parameter, else NULL. A secret is left out, since a mistake may quote it.
    fn written(&self) -> Value<'_> {
        match (&self.expr.kind, &self.program.operation) {
            (Kind::Literal(_) | Kind::Global(Namespace::Params, _), Operation::Constant(column)) => column.get(0),
            _ => Value::Null,
        }
    }

    /// Its type is not known yet. That is not so for the literal `NULL`, which takes whatever type is asked.
    pub fn is_unknown(&self) -> bool {
        self.program.ty == Type::Null && !self.expr.is_literal(Type::Null)
    }
}

pub(super) enum Conversion {
    None,
    Widen(Type),
    Literal(Constant),
    /// A date read as a Timestamp, or a date and time as a Date: the other would suit it better.
    Strained(Constant),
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
            Self::Strained(_) => 6,
            // Json with nothing typed beside it is taken for the kind of number that loses nothing.
            Self::FromJson(Type::NUMERIC) => 6,
            Self::FromJson(_) => 7,
        }
    }

    pub fn apply(self, program: Program) -> Program {
        match self {
            Self::None => program,
            Self::Widen(ty) | Self::FromJson(ty) => Program { ty, operation: Operation::Cast(program.into()) },
            Self::Literal(constant) | Self::Strained(constant) => constant.into(),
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
        Param::CastsTo(to) => return from.casts_to(to).then_some(Conversion::None),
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
        Some(text) => {
            let constant = Constant::new(to, cast(text, to, zone, &mut String::new()).ok()?);
            let has_time = text.bytes().iter().any(|byte| b":T".contains(byte));
            let is_strained = to == if has_time { Type::Date } else { Type::Timestamp };
            Some(if is_strained { Conversion::Strained(constant) } else { Conversion::Literal(constant) })
        }
        None => None,
    }
}

/// The type that the generic arguments share. Text literals and Json follow the others.
pub(super) fn shared_type(arguments: &[Argument<'_>], params: &[Param]) -> Type {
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
        // As in `coalesce(order.items, '[]')`.
        None if has(Type::Json) && generic().all(|(it, _)| it.program.ty != Type::Text || it.spells_json()) => {
            Type::Json
        }
        None => [Type::Text, Type::Json].into_iter().find(|ty| has(*ty)).unwrap_or(Type::Null),
    }
}

/// A signature laid over the arguments of one call.
pub(super) struct Candidate<'a> {
    signature: &'a Signature,
    pub params: Vec<Param>,
    shared: Type,
    pub conversions: Vec<Option<Conversion>>,
}

impl Candidate<'_> {
    fn cost(&self) -> Option<usize> {
        self.conversions.iter().map(|conversion| conversion.as_ref().map(Conversion::cost)).sum()
    }

    pub fn type_of(&self, param: Param) -> Type {
        match param {
            Param::Is(ty) | Param::CastsTo(ty) => ty,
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
    context: &Context,
) -> Result<Program, Mistake> {
    let zone = &context.zone;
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
    // `order.placed + '1 day'` is not meant to join two texts.
    if let ("+", [moment, span]) = (function.name, &arguments[..])
        && moment.program.ty == Type::Json
        && span.spells_interval()
    {
        fitting.retain(|candidate| candidate.returns() == Type::Timestamp);
    }
    if fitting.is_empty() {
        return Err(mismatch(function, &arguments, &unfitting, at, zone));
    }
    let chosen = first_sound(&fitting, &arguments)?;
    let best = &fitting[chosen];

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
    let Candidate { signature, conversions, .. } = fitting.swap_remove(chosen);
    let args = conversions.into_iter().flatten().zip(arguments).map(|(conversion, arg)| conversion.apply(arg.program));
    let start = signature.reads_clock.then(|| context.started_at().into());
    Ok(Program { ty, operation: Operation::Call(signature.kernel, args.chain(start).collect()) })
}

/// The first of the cheapest candidates that accepts the literals. While the type of `x` is unknown, the second
/// argument of `toText(x, …)` may be a format or an encoding.
fn first_sound(fitting: &[Candidate<'_>], arguments: &[Argument<'_>]) -> Result<usize, Mistake> {
    let written: Vec<_> = arguments.iter().map(Argument::written).collect();
    let vet = |candidate: &Candidate<'_>| (candidate.signature.vet)(&written);
    let Err((index, fault)) = vet(&fitting[0]) else { return Ok(0) };
    let other = fitting.iter().position(|other| other.cost() == fitting[0].cost() && vet(other).is_ok());
    other.ok_or_else(|| Mistake::new(&arguments[index].expr.span, fault))
}
