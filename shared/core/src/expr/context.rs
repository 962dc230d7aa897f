//! What an expression can read besides columns. All of it is fixed for the length of a run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Expr, Namespace};
use crate::incremental::Mark;
use crate::mistake::{Mistake, Span};
use crate::redact::Secret;
use crate::rows::{Batch, Column, Field};
use crate::value::{Type, Value, Zone};
use crate::wording::suggestion;

/// Whether `reader`, which is what a user wrote, may see an environment variable. Some may hold weir's own
/// credentials, and a stored pipeline has only those `allowed`.
pub fn may_read_variable(reader: &str, name: &str, allowed: Option<&BTreeSet<String>>) -> Result<(), String> {
    let upper = name.to_uppercase();
    if upper.starts_with("AWS_") || upper.starts_with("WEIR_") {
        return Err(format!("a {reader} may not read `{name}`, or any variable that begins AWS_ or WEIR_"));
    }
    if allowed.is_some_and(|allowed| !allowed.contains(name)) {
        return Err(format!("a stored {reader} may read `{name}` only if the operator lists it in WEIR_ALLOW_ENV"));
    }
    Ok(())
}

/// One value, owned.
#[derive(Clone, Debug)]
pub struct Constant {
    pub ty: Type,
    pub(super) column: Column,
}

impl Constant {
    pub fn new(ty: Type, value: Value<'_>) -> Self {
        Self { ty, column: Column::repeated(ty, value, 1) }
    }

    pub fn null(ty: Type) -> Self {
        Self::new(ty, Value::Null)
    }

    pub fn text(text: &str) -> Self {
        Self::new(Type::Text, Value::Text(text))
    }

    pub fn value(&self) -> Value<'_> {
        self.column.get(0)
    }

    /// Makes it a column of a batch of one row.
    pub fn bind(self, name: &str, row: &mut Batch) {
        row.set(Field::new(name, self.ty), self.column);
        row.len = 1;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Context {
    pub zone: Zone,
    pub params: BTreeMap<String, Constant>,
    /// `None` while a pipeline is only being checked: then names have types, but no values.
    pub surroundings: Option<Surroundings>,
    pub watermark: Watermark,
    /// The only environment variables that a stored pipeline may read.
    pub allowed_env: Option<BTreeSet<String>>,
}

/// What `run.watermark` is.
#[derive(Clone, Debug, Default)]
pub enum Watermark {
    /// The pipeline has no `incremental`.
    #[default]
    Absent,
    One(Constant),
    /// There is one for each `for_each` row, which that row's request can read.
    PerParent,
    PerRow,
}

/// What a run gives its pipeline.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub env: BTreeMap<String, String>,
    pub vars: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, Secret>,
    pub run_id: String,
    pub started_at: jiff::Timestamp,
    pub last_success: Option<jiff::Timestamp>,
    /// The stored one, if the whole run has one.
    pub watermark: Option<Mark>,
}

fn instant(at: Option<jiff::Timestamp>) -> Constant {
    Constant::new(Type::Timestamp, at.map_or(Value::Null, |at| Value::Timestamp(at.as_microsecond())))
}

impl Context {
    pub(super) fn global(&self, namespace: Namespace, name: &str, span: &Span) -> Result<Constant, Mistake> {
        let mistake = |message: String| Mistake::new(span, message);
        match (namespace, &self.surroundings) {
            (Namespace::Params, _) => self.params.get(name).cloned().ok_or_else(|| {
                let help = suggestion(name, self.params.keys().map(String::as_str));
                mistake(format!("there is no parameter `{name}`"))
                    .help(help.or(Some("declare it under `params`".into())))
            }),
            (Namespace::Vars, given) => {
                let value = given.as_ref().and_then(|given| given.vars.get(name));
                Ok(value.map_or(Constant::null(Type::Null), |text| Constant::text(text)))
            }
            (Namespace::Run, _) => self.run(name, span),
            (Namespace::Env, _) if let Err(why) = may_read_variable("pipeline", name, self.allowed_env.as_ref()) => {
                Err(mistake(why))
            }
            (Namespace::Env | Namespace::Secrets, None) => Ok(Constant::null(Type::Text)),
            (Namespace::Env, Some(given)) => (given.env.get(name).map(|text| Constant::text(text)))
                .ok_or_else(|| mistake(format!("the environment variable `{name}` is not set"))),
            (Namespace::Secrets, Some(given)) => {
                given.secrets.get(name).map(|secret| Constant::text(secret.expose())).ok_or_else(|| {
                    let upper = name.to_uppercase();
                    let help = format!(
                        "run `weir secret set {name} -`, set WEIR_SECRET_{upper} or, on AWS, use Secrets Manager"
                    );
                    mistake(format!("there is no secret `{name}`")).help(help)
                })
            }
        }
    }

    /// Each `params.NAME`, `vars.NAME` and so on that an expression reads.
    pub(crate) fn values(&self, expr: &Expr) -> impl Iterator<Item = (Namespace, Constant)> {
        expr.globals().into_iter().filter_map(|(from, name)| Some((from, self.global(from, &name, &expr.span).ok()?)))
    }

    pub(super) fn started_at(&self) -> Constant {
        instant(self.surroundings.as_ref().map(|given| given.started_at))
    }

    pub(crate) fn watermark(&self) -> Result<Constant, &'static str> {
        match &self.watermark {
            Watermark::One(start) => Ok(start.clone()),
            Watermark::Absent => Err("only a source with `incremental` has a watermark"),
            Watermark::PerParent => Err("each `for_each` row has its own watermark, which only its request can read"),
            Watermark::PerRow => Err("`per` reads columns, so there is no one watermark before the rows are read"),
        }
    }

    fn run(&self, name: &str, span: &Span) -> Result<Constant, Mistake> {
        let given = self.surroundings.as_ref();
        match name {
            "id" => Ok(given.map_or(Constant::null(Type::Text), |given| Constant::text(&given.run_id))),
            "started_at" => Ok(self.started_at()),
            "last_success" => Ok(instant(given.and_then(|given| given.last_success))),
            "watermark" => self.watermark().map_err(|why| Mistake::new(span, why)),
            _ => Err(Mistake::new(span, format!("there is no `run.{name}`"))
                .help(suggestion(name, ["id", "started_at", "last_success", "watermark"]))),
        }
    }
}
