use crate::expr::call::Kernel;
use crate::value::{Fault, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Param {
    Is(Type),
    /// Of one type with the other `Same` parameters, and with a `Same` result.
    Same,
    /// Of one type with the other `Compared` parameters.
    Compared,
    /// A condition.
    Test,
    /// Of any type that has a cast to this one. The kernel does the cast.
    CastsTo(Type),
    Any,
}

pub struct Signature {
    first: &'static [Param],
    /// Comes once or more, unless it is empty.
    repeated: &'static [Param],
    last: &'static [Param],
    pub returns: Param,
    pub kernel: Kernel,
    pub vet: Vet,
    /// The kernel gets the start of the run as a last argument.
    pub reads_clock: bool,
}

/// Looks at the arguments that are known before a run, with NULL for the others, and says which one is wrong.
pub type Vet = fn(&[Value<'_>]) -> Result<(), (usize, Fault)>;

/// What `read` makes of the argument at `index`, if that is known text.
pub fn vet_text<T>(
    known: &[Value<'_>],
    index: usize,
    read: impl FnOnce(&str) -> Result<T, Fault>,
) -> Result<Option<T>, (usize, Fault)> {
    let Some(Value::Text(text)) = known.get(index) else { return Ok(None) };
    read(text).map(Some).map_err(|fault| (index, fault))
}

pub const BOOL: Param = Param::Is(Type::Bool);
pub const INT: Param = Param::Is(Type::Int);
pub const NUMERIC: Param = Param::Is(Type::NUMERIC);
pub const FLOAT: Param = Param::Is(Type::Float);
pub const TEXT: Param = Param::Is(Type::Text);
pub const BLOB: Param = Param::Is(Type::Blob);
pub const DATE: Param = Param::Is(Type::Date);
pub const TIME: Param = Param::Is(Type::Time);
pub const TIMESTAMP: Param = Param::Is(Type::Timestamp);
pub const INTERVAL: Param = Param::Is(Type::Interval);
pub const JSON: Param = Param::Is(Type::Json);

pub const fn takes(params: &'static [Param], returns: Param, kernel: Kernel) -> Signature {
    takes_many([params, &[], &[]], returns, kernel)
}

pub const fn takes_many([first, repeated, last]: [&'static [Param]; 3], returns: Param, kernel: Kernel) -> Signature {
    Signature { first, repeated, last, returns, kernel, vet: |_| Ok(()), reads_clock: false }
}

impl Signature {
    pub const fn vetted(self, vet: Vet) -> Self {
        Self { vet, ..self }
    }

    pub const fn with_clock(self) -> Self {
        Self { reads_clock: true, ..self }
    }

    /// The parameter for each of `count` arguments, if it takes so many.
    pub fn params(&self, count: usize) -> Option<Vec<Param>> {
        let spare = count.checked_sub(self.first.len() + self.last.len())?;
        let times = spare.checked_div(self.repeated.len()).unwrap_or(0).max(1);
        Some([self.first, &self.repeated.repeat(times), self.last].concat()).filter(|params| params.len() == count)
    }

    /// The type of each parameter, with an ellipsis after those that repeat.
    pub fn param_names(&self) -> Vec<&'static str> {
        let more = (!self.repeated.is_empty()).then_some("…");
        let names = |params: &'static [Param]| params.iter().map(|param| param.name());
        names(self.first).chain(names(self.repeated)).chain(more).chain(names(self.last)).collect()
    }
}

impl Param {
    pub fn name(self) -> &'static str {
        match self {
            Self::Is(ty) => ty.name(),
            Self::Same | Self::Compared => "T",
            Self::Test => "Bool",
            Self::CastsTo(_) | Self::Any => "any",
        }
    }
}
