//! Puts a task's calls in the order of steps.
//!
//! A filter on any branch drops the whole row, a row that is dropped should not be rejected first, and a summary
//! changes no row. So no row is rejected until every filter and summary has seen it. What they need before that is
//! *tried*: a value keeps the reason for its failure in a column, and a filter drops only the rows that it has an answer
//! for. Such a call rejects its rows later, if an output or a filter depends on it.

use std::collections::{BTreeSet, HashSet};

use super::columns::Columns;
use super::graph::{Call, Graph, Value, Work};
use super::query::Query;
use crate::expr::Expr;
use crate::lookup::{FAULT, Lookup};
use crate::plan::TableName;
use crate::plan::yaml::Node;
use crate::step::{Action, Step};
use crate::summary::Summary;
use crate::wording::numbered;

/// What a reason calls a value that leads to no output.
const UNNAMED: &str = "value";

pub enum Arranged {
    Step(Step),
    /// Its connection is known only to a run.
    Lookup {
        label: String,
        text: String,
        lookup: Box<Lookup>,
        connection: Node,
        table: TableName,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Tried,
    Done,
}

/// What a call may bring, with the calls that it needs. The cheapest is the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    None,
    Failure,
    Lookup,
}

struct Arrangement<'g> {
    graph: &'g Graph,
    /// For each call, those that make the values that it reads.
    makers: Vec<BTreeSet<usize>>,
    risks: Vec<Risk>,
    states: Vec<State>,
    tried_filters: Vec<usize>,
    columns: Columns<'g>,
    labels: HashSet<String>,
    steps: Vec<Arranged>,
}

pub fn steps(graph: &Graph) -> Vec<Arranged> {
    let mut this = Arrangement::new(graph);
    let mut filters = Vec::new();
    for (index, call) in graph.calls.iter().enumerate() {
        match call.work {
            Work::Filter(_) => filters.push(index),
            // It counts the rows that the filters written before it keep.
            Work::Summary(_) => {
                filters.sort_by_key(|filter| this.risks[*filter]);
                filters.drain(..).chain([index]).for_each(|call| this.add(call, State::Tried));
            }
            _ => {}
        }
    }
    filters.sort_by_key(|filter| this.risks[*filter]);
    let last = filters.pop();
    filters.into_iter().for_each(|call| this.add(call, State::Tried));
    last.into_iter().chain(this.tried_filters.clone()).for_each(|call| this.add(call, State::Done));
    this.add_outputs();
    this.steps
}

impl<'g> Arrangement<'g> {
    fn new(graph: &'g Graph) -> Self {
        let maker = |value: usize| if let Value::Made(call) = graph.values[value] { Some(call) } else { None };
        let makers: Vec<BTreeSet<_>> =
            graph.calls.iter().map(|call| call.read().into_iter().filter_map(maker).collect()).collect();
        let mut risks = Vec::new();
        for (call, makers) in graph.calls.iter().zip(&makers) {
            let own = match &call.work {
                Work::Query(_) => Risk::Lookup,
                Work::Map(expr) | Work::Filter(expr) if expr.can_fail() => Risk::Failure,
                _ => Risk::None,
            };
            risks.push(makers.iter().map(|maker| risks[*maker]).fold(own, Risk::max));
        }
        let (states, columns) = (vec![State::Waiting; graph.calls.len()], Columns::new(graph));
        Self {
            graph,
            makers,
            risks,
            states,
            tried_filters: Vec::new(),
            columns,
            labels: HashSet::new(),
            steps: Vec::new(),
        }
    }

    /// Brings a call to this state, after those that it needs.
    fn add(&mut self, call: usize, state: State) {
        let (mut needed, mut unseen) = (BTreeSet::new(), vec![call]);
        while let Some(call) = unseen.pop() {
            if ![state, State::Done].contains(&self.states[call]) && needed.insert(call) {
                unseen.extend(&self.makers[call]);
            }
        }
        for call in needed {
            let state = if self.risks[call] == Risk::None { State::Done } else { state };
            self.add_alone(call, state == State::Tried);
            self.states[call] = state;
        }
    }

    fn add_alone(&mut self, index: usize, is_tried: bool) {
        let call = &self.graph.calls[index];
        match &call.work {
            Work::Map(_) | Work::Query(_) if self.states[index] == State::Tried => self.add_rejection(index),
            Work::Map(expr) => self.add_map(index, expr, is_tried),
            Work::Query(query) => self.add_query(index, query, is_tried),
            Work::Filter(test) if is_tried => {
                self.push(call, "filter, tried early", Action::Filter(self.bound(test, index).holds_or_fails()));
                self.tried_filters.push(index);
            }
            Work::Filter(test) => {
                self.push(call, "filter", Action::Filter(self.bound(test, index).holds()));
                self.columns.note_read(&call.read());
            }
            Work::Summary(summary) => {
                let value = self.bound(&summary.value, index).unless(self.filter_faults());
                self.push(call, "summary", Action::Summary(vec![Summary { value, ..summary.clone() }]));
                self.columns.note_read(&call.read());
            }
        }
    }

    fn add_map(&mut self, index: usize, expr: &Expr, is_tried: bool) {
        let (call, expr) = (&self.graph.calls[index], self.bound(expr, index));
        let fault = is_tried.then(|| self.columns.give_fault(index));
        self.columns.note_read(&call.read());
        let name = self.columns.give(&call.made, [UNNAMED]).remove(0);
        let entries = match fault {
            Some(fault) => vec![(name, expr.clone().tried()), (fault, expr.fault())],
            None => vec![(name, expr)],
        };
        self.push(call, &kind(call, is_tried), Action::Map(entries));
    }

    fn add_query(&mut self, index: usize, Query { lookup, connection, table }: &Query, is_tried: bool) {
        let (call, mut lookup) = (&self.graph.calls[index], Box::new(lookup.clone()));
        let values = lookup.comparisons.iter_mut().map(|it| &mut it.value);
        for expr in lookup.matches.iter_mut().map(|(_, expr)| expr).chain(values) {
            *expr = self.bound(expr, index);
        }
        let fault = is_tried.then(|| (self.columns.give_fault(index), FAULT.into()));
        self.columns.note_read(&call.read());
        let names = self.columns.give(&call.made, lookup.takes.iter().map(|(_, theirs)| theirs.as_str()));
        lookup.takes.iter_mut().zip(names).for_each(|(take, name)| take.0 = name);
        lookup.takes.extend(fault);
        // A run knows its dictionaries by their labels.
        let kind = kind(call, is_tried);
        let label = numbered(&kind).map(|kind| label(call, &kind)).find(|it| self.labels.insert(it.clone()));
        let (text, connection, table) = (call.text.clone(), connection.clone(), table.clone());
        self.steps.push(Arranged::Lookup { label: label.unwrap_or_default(), text, lookup, connection, table });
    }

    /// Rejects the rows that a call failed for when it was tried, in the words that it would have had.
    fn add_rejection(&mut self, index: usize) {
        let call = &self.graph.calls[index];
        let start = if let Work::Map(_) = call.work {
            format!("`{}`: ", self.columns.aim(call.made[0]).unwrap_or(UNNAMED))
        } else {
            String::new()
        };
        self.push(call, &kind(call, false), Action::Filter(self.columns.fault(index).raised(&start)));
        self.columns.drop_fault(index);
    }

    /// Why the filters that have been tried have no answer for a row.
    fn filter_faults(&self) -> Vec<Expr> {
        let fault = |index: &usize| match &self.graph.calls[*index].work {
            Work::Filter(test) => Some(self.bound(test, *index).holds().fault()),
            _ => None,
        };
        self.tried_filters.iter().filter_map(fault).collect()
    }

    fn add_outputs(&mut self) {
        let outputs = self.graph.outputs.iter();
        for output in outputs.clone() {
            if let Value::Made(call) = self.graph.values[output.value] {
                self.add(call, State::Done);
            }
        }
        let entries: Vec<_> =
            outputs.map(|it| (it.name.clone(), self.columns.reading(it.value, 0, &it.site.span))).collect();
        if !entries.is_empty() {
            let text = entries.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
            self.steps.push(Arranged::Step(Step {
                label: "the outputs".into(),
                text,
                action: Action::Select(entries),
            }));
        }
    }

    fn push(&mut self, call: &Call, kind: &str, action: Action) {
        self.steps.push(Arranged::Step(Step { label: label(call, kind), text: call.text.clone(), action }));
    }

    /// An expression of this call, reading columns. It fails where a call that it needs has failed.
    fn bound(&self, expr: &Expr, call: usize) -> Expr {
        let given = &self.graph.calls[call].given;
        let tried = self.makers[call].iter().filter(|maker| self.states[**maker] == State::Tried);
        let bound = expr.bound(&mut |position, span| self.columns.reading(given[position], position, span));
        bound.unless(tried.map(|maker| self.columns.fault(*maker)).collect())
    }
}

/// Of a call that makes values.
fn kind(call: &Call, is_tried: bool) -> String {
    let kind = match call.work {
        Work::Query(_) => "mapQuery",
        _ if call.given.is_empty() => "const",
        _ => "map",
    };
    format!("{kind}{}", if is_tried { ", tried early" } else { "" })
}

fn label(Call { site, .. }: &Call, kind: &str) -> String {
    let from = site.from.as_ref().map(|from| format!(", from {from}")).unwrap_or_default();
    format!("{} ({kind}{from})", site.place)
}
