//! Puts a task's calls in the order of steps, and its values in columns.
//!
//! A filter on any branch drops the whole row, and a row that is dropped should not be rejected first. So filters go
//! before all that they do not read, starting with those that cannot fail. One that has to wait for something that can
//! fail is *tried* ahead of that: it drops the rows that it has an answer for, and leaves the others for its real turn.
//!
//! A summary counts the rows that the filters written before it keep.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::{Call, Graph, Value, Work, numbered};
use super::query::Query;
use crate::expr::Expr;
use crate::limits::EXPRESSION_DEPTH;
use crate::lookup::Lookup;
use crate::mistake::Span;
use crate::plan::TableName;
use crate::plan::yaml::Node;
use crate::step::{Action, Step};
use crate::summary::Summary;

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

/// What a call needs, with the calls before it that have not had their turn.
#[derive(Clone, Copy, Default)]
struct Outlook {
    can_fail: bool,
    /// The first lookup among them.
    lookup: Option<usize>,
    /// Of all their expressions written as one.
    size: usize,
}

struct Arrangement<'g> {
    graph: &'g Graph,
    /// For each call, the values that it reads.
    reads: Vec<Vec<usize>>,
    is_done: Vec<bool>,
    /// For each value, how often it is yet to be read, the output that it leads to, and its column once it has one.
    uses: Vec<usize>,
    aims: Vec<Option<&'g str>>,
    columns: Vec<Option<String>>,
    /// The value in each column.
    holders: HashMap<String, usize>,
    labels: HashSet<String>,
    steps: Vec<Arranged>,
}

pub fn steps(graph: &Graph) -> Vec<Arranged> {
    let mut this = Arrangement::new(graph);
    let mut filters = Vec::new();
    for (index, call) in graph.calls.iter().enumerate() {
        match call.work {
            Work::Filter(_) => filters.push(index),
            Work::Summary(_) => {
                this.add_filters(std::mem::take(&mut filters));
                this.add_summary(index);
            }
            _ => {}
        }
    }
    this.add_filters(filters);
    this.add_outputs();
    this.steps
}

impl<'g> Arrangement<'g> {
    fn new(graph: &'g Graph) -> Self {
        let reads: Vec<_> = graph.calls.iter().map(Call::read).collect();
        let (mut uses, mut aims) = (vec![0; graph.values.len()], vec![None; graph.values.len()]);
        for output in graph.outputs.iter().rev() {
            (uses[output.value], aims[output.value]) = (1, Some(output.name.as_str()));
        }
        for (call, read) in graph.calls.iter().zip(&reads).rev() {
            if call.made.is_empty() || call.made.iter().any(|value| uses[*value] > 0) {
                let aim = call.made.iter().find_map(|value| aims[*value]);
                read.iter().for_each(|value| (uses[*value], aims[*value]) = (uses[*value] + 1, aims[*value].or(aim)));
            }
        }
        let column = |value: &Value| if let Value::Column(name) = value { Some(name.clone()) } else { None };
        let columns: Vec<_> = graph.values.iter().map(column).collect();
        let holders = columns.iter().zip(0..).filter_map(|(name, value)| Some((name.clone()?, value))).collect();
        let is_done = vec![false; graph.calls.len()];
        Self { graph, reads, is_done, uses, aims, columns, holders, labels: HashSet::new(), steps: Vec::new() }
    }

    fn add_filters(&mut self, mut waiting: Vec<usize>) {
        let mut tried = Vec::new();
        while !waiting.is_empty() {
            let outlooks = self.outlooks();
            let (ready, blocked): (Vec<usize>, Vec<usize>) =
                waiting.iter().partition(|call| outlooks[**call].lookup.is_none());
            let (mut fallible, sure): (Vec<usize>, Vec<usize>) =
                ready.iter().partition(|call| outlooks[**call].can_fail);
            sure.into_iter().for_each(|call| self.add(call));
            let next = (blocked.is_empty() && !fallible.is_empty()).then(|| fallible.remove(0));
            for call in fallible.iter().copied().filter(|call| outlooks[*call].size <= EXPRESSION_DEPTH) {
                self.add_tried(call);
            }
            tried.extend(fallible);
            let lookup = blocked.first().and_then(|call| outlooks[*call].lookup);
            next.into_iter().chain(lookup).for_each(|call| self.add(call));
            waiting = blocked;
        }
        tried.into_iter().for_each(|call| self.add(call));
    }

    /// It works out its own values where it can, so that it rejects no row.
    fn add_summary(&mut self, call: usize) {
        while let Some(lookup) = self.outlooks()[call].lookup {
            self.add(lookup);
        }
        if self.outlooks()[call].size <= EXPRESSION_DEPTH { self.add_alone(call) } else { self.add(call) }
    }

    fn outlooks(&self) -> Vec<Outlook> {
        let mut all = Vec::<Outlook>::new();
        for (index, call) in self.graph.calls.iter().enumerate() {
            let own = match &call.work {
                Work::Map(expr) | Work::Filter(expr) | Work::Summary(Summary { value: expr, .. }) => {
                    Outlook { can_fail: expr.can_fail(), lookup: None, size: expr.size() }
                }
                Work::Query(_) => Outlook { can_fail: true, lookup: Some(index), size: 0 },
            };
            all.push(self.makers(index).map(|maker| all[maker]).fold(own, |own, before| Outlook {
                can_fail: own.can_fail || before.can_fail,
                lookup: before.lookup.or(own.lookup),
                size: own.size.saturating_add(before.size),
            }));
        }
        all
    }

    /// The calls that have yet to make the values that this one reads.
    fn makers(&self, call: usize) -> impl Iterator<Item = usize> {
        self.reads[call].iter().filter_map(|value| match self.graph.values[*value] {
            Value::Made(maker) if !self.is_done[maker] => Some(maker),
            _ => None,
        })
    }

    /// Adds a call, after those that it needs.
    fn add(&mut self, call: usize) {
        let (mut needed, mut unseen) = (BTreeSet::new(), Vec::from_iter((!self.is_done[call]).then_some(call)));
        while let Some(call) = unseen.pop() {
            if needed.insert(call) {
                unseen.extend(self.makers(call));
            }
        }
        needed.into_iter().for_each(|call| self.add_alone(call));
    }

    fn add_alone(&mut self, index: usize) {
        let call = &self.graph.calls[index];
        self.reads[index].iter().for_each(|value| self.uses[*value] -= 1);
        match &call.work {
            Work::Filter(test) => self.push(call, "filter", Action::Filter(self.bound(test, call).holds())),
            Work::Map(expr) => {
                let (expr, kind) = (self.bound(expr, call), if call.given.is_empty() { "const" } else { "map" });
                let name = self.give_column(call.made[0], "value");
                self.push(call, kind, Action::Map(vec![(name, expr)]));
            }
            Work::Query(query) => self.add_query(call, query),
            Work::Summary(summary) => {
                let summary = Summary { value: self.bound(&summary.value, call), ..summary.clone() };
                self.push(call, "summary", Action::Summary(vec![summary]));
            }
        }
        self.is_done[index] = true;
    }

    fn add_tried(&mut self, call: usize) {
        let call = &self.graph.calls[call];
        if let Work::Filter(test) = &call.work {
            self.push(call, "filter, tried early", Action::Filter(self.bound(test, call).holds_or_fails()));
        }
    }

    fn add_query(&mut self, call: &Call, Query { lookup, connection, table }: &Query) {
        let mut lookup = Box::new(lookup.clone());
        let values = lookup.comparisons.iter_mut().map(|it| &mut it.value);
        for expr in lookup.matches.iter_mut().map(|(_, expr)| expr).chain(values) {
            *expr = self.bound(expr, call);
        }
        // All of them are made at once, so none may take the column of another that is never read.
        call.made.iter().for_each(|value| self.uses[*value] += 1);
        for ((name, theirs), value) in lookup.takes.iter_mut().zip(&call.made) {
            *name = self.give_column(*value, theirs);
        }
        call.made.iter().for_each(|value| self.uses[*value] -= 1);
        // A run knows its dictionaries by their labels.
        let kinds = numbered("mapQuery").map(|kind| label(call, &kind));
        let label = kinds.into_iter().find(|label| self.labels.insert(label.clone())).unwrap_or_default();
        let (text, connection, table) = (call.text.clone(), connection.clone(), table.clone());
        self.steps.push(Arranged::Lookup { label, text, lookup, connection, table });
    }

    fn add_outputs(&mut self) {
        let outputs = self.graph.outputs.iter();
        for output in outputs.clone() {
            if let Value::Made(call) = self.graph.values[output.value] {
                self.add(call);
            }
        }
        let entries: Vec<_> = outputs.map(|it| (it.name.clone(), self.reading(it.value, 0, &it.site.span))).collect();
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

    /// It is named for the output that it leads to, as that is what a rejected row's reason will say. It may take
    /// the place of a value that nothing reads any more.
    fn give_column(&mut self, value: usize, otherwise: &str) -> String {
        let is_free = |name: &String| self.holders.get(name).is_none_or(|holder| self.uses[*holder] == 0);
        let name = numbered(self.aims[value].unwrap_or(otherwise)).find(is_free).unwrap_or_default();
        self.holders.insert(name.clone(), value);
        self.columns[value].insert(name).clone()
    }

    fn bound(&self, expr: &Expr, call: &Call) -> Expr {
        expr.bound(&mut |position, span| self.reading(call.given[position], position, span))
    }

    /// A value that has no column yet is worked out on the spot.
    fn reading(&self, value: usize, position: usize, span: &Span) -> Expr {
        match (&self.columns[value], &self.graph.values[value]) {
            (Some(name), _) | (_, Value::Column(name)) => Expr::held(position, name, span),
            (_, Value::Literal(literal)) => literal.clone(),
            (_, Value::Made(call)) => match &self.graph.calls[*call] {
                call @ Call { work: Work::Map(expr), .. } => self.bound(expr, call),
                _ => unreachable!("a lookup has its turn before any call that reads it is tried"),
            },
        }
    }
}

fn label(Call { site, .. }: &Call, kind: &str) -> String {
    let from = site.from.as_ref().map(|from| format!(", from {from}")).unwrap_or_default();
    format!("{} ({kind}{from})", site.place)
}
