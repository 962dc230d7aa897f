//! Which column holds each value of a task. A column is used again once nothing reads its value any more, so a long
//! task does not make wide rows.

use std::collections::HashMap;

use super::graph::{Graph, Value};
use crate::expr::Expr;
use crate::mistake::Span;
use crate::wording::numbered;

pub struct Columns<'g> {
    graph: &'g Graph,
    /// The graph's values, and then for each call the reason why it failed.
    slots: Vec<Slot<'g>>,
    /// The slot in each column.
    holders: HashMap<String, usize>,
}

#[derive(Clone, Default)]
struct Slot<'g> {
    /// How often it is yet to be read.
    uses: usize,
    /// The output that it leads to.
    aim: Option<&'g str>,
    column: Option<String>,
}

impl<'g> Columns<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut slots = vec![Slot::default(); graph.values.len() + graph.calls.len()];
        for output in graph.outputs.iter().rev() {
            slots[output.value] = Slot { uses: 1, aim: Some(&output.name), column: None };
        }
        for call in graph.calls.iter().rev() {
            if call.made.is_empty() || call.made.iter().any(|value| slots[*value].uses > 0) {
                let aim = call.made.iter().find_map(|value| slots[*value].aim);
                for value in call.read() {
                    slots[value].uses += 1;
                    slots[value].aim = slots[value].aim.or(aim);
                }
            }
        }
        let column = |(value, slot): (&Value, _)| {
            if let Value::Column(name) = value { Some((name.clone(), slot)) } else { None }
        };
        Self { graph, slots, holders: graph.values.iter().zip(0..).filter_map(column).collect() }
    }

    /// These values have been read once more.
    pub fn note_read(&mut self, values: &[usize]) {
        values.iter().for_each(|value| self.slots[*value].uses -= 1);
    }

    /// Columns for values that are made at once, so none takes that of another, even if that one is never read. Each
    /// is named for the output that it leads to, as that is what a rejected row's reason will say.
    pub fn give<'a>(&mut self, values: &[usize], otherwise: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        values.iter().for_each(|value| self.slots[*value].uses += 1);
        let names = values.iter().zip(otherwise).map(|(value, name)| self.place(*value, name)).collect();
        self.note_read(values);
        names
    }

    /// A column for why `call` failed, which is kept until [`Self::drop_fault`].
    pub fn give_fault(&mut self, call: usize) -> String {
        let slot = self.graph.values.len() + call;
        self.slots[slot].uses = 1;
        self.place(slot, "failure")
    }

    pub fn drop_fault(&mut self, call: usize) {
        self.slots[self.graph.values.len() + call].uses = 0;
    }

    pub fn fault(&self, call: usize) -> Expr {
        Expr::column(self.name(self.graph.values.len() + call), &self.graph.calls[call].site.span)
    }

    /// The output that a value leads to.
    pub fn aim(&self, value: usize) -> Option<&str> {
        self.slots[value].aim
    }

    fn name(&self, slot: usize) -> &str {
        self.slots[slot].column.as_deref().expect("a call has its turn before those that read it")
    }

    /// `position` is the one that its reader knows it by.
    pub fn reading(&self, value: usize, position: usize, span: &Span) -> Expr {
        match &self.graph.values[value] {
            Value::Column(name) => Expr::held(position, name, span),
            Value::Literal(literal) => literal.clone(),
            Value::Made(_) => Expr::held(position, self.name(value), span),
        }
    }

    fn place(&mut self, slot: usize, otherwise: &str) -> String {
        let is_free = |name: &String| self.holders.get(name).is_none_or(|holder| self.slots[*holder].uses == 0);
        let name = numbered(self.slots[slot].aim.unwrap_or(otherwise)).find(is_free).unwrap_or_default();
        self.holders.insert(name.clone(), slot);
        self.slots[slot].column.insert(name).clone()
    }
}
