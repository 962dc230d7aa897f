//! Rule packages. Groups of rules set variables, and every variable that a rule sets becomes a column.
//!
//! A rule's expressions are evaluated a column at a time, over only the rows that reach it.

mod cell;
mod matcher;
mod run;
mod table;
mod typing;
mod variables;

pub use run::Rules;
pub use table::read_table;

use crate::expr::{Expr, Schema};
use crate::mistake::Span;

#[derive(Debug)]
pub struct Package {
    /// The variables that come from outside. These expressions read the step's columns.
    pub inputs: Vec<(String, Expr)>,
    /// Without `inputs` in the package, any column is one.
    pub takes_any_column: bool,
    pub start: Vec<Assignment>,
    pub groups: Vec<Group>,
    /// The column that lists the rules that fired.
    pub explain: Option<String>,
    /// Where the step is.
    pub span: Span,
}

#[derive(Debug)]
pub struct Group {
    pub hit: Hit,
    pub rules: Vec<Rule>,
    /// A decision table has its conditions here, and not in its rules.
    pub table: Option<Vec<ConditionColumn>>,
}

/// Which of the rules that hold fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    First,
    All,
}

#[derive(Debug)]
pub struct Rule {
    /// Its `name`, or else its file and line.
    pub name: String,
    pub when: Option<Expr>,
    pub then: Vec<Assignment>,
}

#[derive(Debug)]
pub struct Assignment {
    pub variable: String,
    pub value: Expr,
    /// The text of a table's cell that is a plain value. Its type comes from the variable's other values, or else
    /// as in any CSV column.
    pub plain: Option<String>,
}

#[derive(Debug)]
pub struct ConditionColumn {
    pub variable: String,
    pub span: Span,
    /// One for each rule. `None` holds for any value.
    cells: Vec<Option<(cell::Test<String>, Span)>>,
}

impl Package {
    /// Its inputs, and the columns that its rules change.
    fn inputs(&self, columns: &Schema) -> Vec<(String, Expr)> {
        let mut inputs = self.inputs.clone();
        for name in self.assignments().map(|it| &it.variable).filter(|_| self.takes_any_column) {
            let is_column = columns.is_open || columns.fields.iter().any(|field| field.name == *name);
            let has_value = inputs.iter().any(|(it, _)| it == name) || self.start.iter().any(|it| it.variable == *name);
            inputs.extend((is_column && !has_value).then(|| (name.clone(), Expr::column(name, &self.span))));
        }
        inputs
    }

    /// Those of its rules, in order.
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.groups.iter().flat_map(|group| &group.rules).flat_map(|rule| &rule.then)
    }
}
