//! Steps: what happens to rows between the source and a sink.

mod condition;
mod explode;
mod projection;

use std::sync::Arc;

use condition::{Filter, Require};
use explode::Explode;
use projection::Projection;

use crate::expr::{Checker, Expr, Schema};
use crate::lookup::{Dictionary, Join, Lookup};
use crate::mistake::Span;
use crate::plan::Script;
use crate::rows::{Field, Reject, Rows};
use crate::rules::{Package, Rules};
use crate::summary::{Counter, Summary};
use crate::value::Zone;

/// A step as it was written.
#[derive(Clone, Debug)]
pub struct Step {
    /// How messages name it, such as `step 2 (map)`.
    pub label: String,
    /// Its settings as they stand in the file, without credentials.
    pub text: String,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Filter(Expr),
    Require(Expr),
    /// Adds or replaces columns.
    Map(Vec<(String, Expr)>),
    /// Keeps only these columns.
    Select(Vec<(String, Expr)>),
    Explode(String, Span),
    Lookup(Box<Lookup>, Dictionary),
    Summary(Vec<Summary>),
    Rules(Arc<Package>),
    Script(Arc<Script>),
}

/// A step that has been checked against the columns that it will get.
pub enum Compiled {
    Operator(Box<dyn Operator>),
    /// It needs its dictionary's rows, which the caller fetches.
    Lookup(Join),
    /// It changes no row, and the caller keeps its tallies.
    Summary(Vec<Counter>),
    /// Only running it tells its columns, so the steps after it are checked then.
    Script(Arc<Script>),
}

/// A step that needs nothing but its rows.
pub trait Operator: Send {
    /// Rows that fail are moved to `rejects`. The rest keep their order.
    fn apply(&self, rows: Rows, zone: &Zone, rejects: &mut Vec<Reject>) -> Rows;
}

impl Step {
    pub fn summaries(&self) -> &[Summary] {
        if let Action::Summary(summaries) = &self.action { summaries } else { &[] }
    }

    /// Checks the step against its input, and leaves `schema` as its output. `theirs` are a dictionary's columns.
    pub fn compile(&self, theirs: Option<&[Field]>, schema: &mut Schema, checker: &mut Checker<'_>) -> Compiled {
        let label = self.label.clone();
        Compiled::Operator(match &self.action {
            Action::Filter(test) => Box::new(Filter { label, test: checker.condition(test, schema) }),
            Action::Require(test) => {
                Box::new(Require { label, text: self.text.clone(), test: checker.condition(test, schema) })
            }
            Action::Explode(name, span) => Box::new(Explode::compile(label, name, span, schema, checker)),
            Action::Rules(package) => Box::new(Rules::compile(label, package, schema, checker)),
            Action::Map(entries) => Box::new(Projection::compile(label, entries, true, schema, checker)),
            Action::Select(entries) => Box::new(Projection::compile(label, entries, false, schema, checker)),
            Action::Script(script) => return Compiled::Script(script.clone()),
            Action::Summary(all) => {
                return Compiled::Summary(all.iter().map(|it| it.compile(schema, checker)).collect());
            }
            Action::Lookup(lookup, dictionary) => {
                let is_file = matches!(dictionary, Dictionary::File(_));
                return Compiled::Lookup(Join::compile(label, lookup, theirs, is_file, schema, checker));
            }
        })
    }
}
