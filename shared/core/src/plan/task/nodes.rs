//! The list of a task's nodes, with each after those that it reads.

use std::collections::{BTreeMap, BTreeSet};

use super::reading::{Reading, Site};
use super::tree::{self, member};
use crate::mistake::Span;
use crate::plan::yaml::{Kind, Node};

const KEYS: [&str; 12] = [
    "Index",
    "NodeType",
    "Pre",
    "NodeArgs",
    "HandlerType",
    "HandlerArgs",
    "Next",
    "Id",
    "Line",
    "Column",
    "Context",
    "From",
];

pub struct TaskNode<'n> {
    pub json: &'n Node,
    pub site: Site,
    /// The places of its parents in the list.
    pub parents: Vec<usize>,
}

impl TaskNode<'_> {
    /// What it does, without where.
    pub fn flattened(&self) -> String {
        let parts = ["NodeType", "NodeArgs", "HandlerType", "HandlerArgs"].map(|key| member(self.json, key));
        parts.into_iter().flatten().map(Node::flattened).chain([format!("{:?}", self.parents)]).collect()
    }
}

pub fn read<'n>(reading: &mut Reading<'_>, whole: &'n Node) -> Vec<TaskNode<'n>> {
    let all = listed(reading, whole);
    all.iter().for_each(|json| check_keys(reading, json));
    let (mut by_index, before) = (BTreeMap::new(), reading.mistakes.len());
    for json in all {
        let index = number(reading, member(json, "Index"), &json.span);
        let parents = member(json, "Pre").map_or(&[][..], Node::items);
        let parents = reading.each(parents, |reading, parent| number(reading, Some(parent), &json.span));
        if let (Some(index), Some(parents)) = (index, parents)
            && by_index.insert(index, (json, parents)).is_some()
        {
            reading.wrong::<()>(&json.span, format!("two nodes have the index {index}"));
        }
    }
    let is_complete = reading.mistakes.len() == before;
    for (index, (json, parents)) in by_index.iter().filter(|_| is_complete) {
        if let Some(parent) = parents.iter().find(|parent| !by_index.contains_key(parent)) {
            reading.wrong::<()>(&json.span, format!("node {index} reads node {parent}, and there is no such node"));
        }
    }
    let order = parents_first(&by_index);
    let places: BTreeMap<_, _> = order.iter().zip(0..).collect();
    if let Some((index, (json, _))) = by_index.iter().find(|(index, _)| !places.contains_key(index))
        && reading.mistakes.len() == before
    {
        reading.wrong::<()>(&json.span, format!("the graph has a cycle: node {index} is in it, or reads from it"));
    }
    let node = |index: &usize| {
        let (json, parents) = &by_index[index];
        TaskNode { json, site: site(reading, json, *index), parents: parents.iter().map(|it| places[it]).collect() }
    };
    order.iter().map(node).collect()
}

/// Also for those that only another type of node reads. A type that weir does not know is refused later.
fn check_keys(reading: &mut Reading<'_>, json: &Node) {
    reading.only_keys(json, &KEYS);
    let [kind, handler] = ["NodeType", "HandlerType"].map(|key| member(json, key).map_or("", Node::scalar));
    let unread: &[_] = match (kind, handler) {
        ("column", _) => &["Pre", "HandlerType", "HandlerArgs"],
        ("filter" | "field" | "output" | "summary", _) => &["HandlerType", "HandlerArgs"],
        ("map", "empty") => &["NodeArgs", "HandlerArgs"],
        ("map" | "const", _) => &["NodeArgs"],
        _ => &[],
    };
    for key in unread {
        if let Some(node) = member(json, key).filter(|node| tree::is_set(node)) {
            reading.refuse::<()>(&node.span, format_args!("`{key}` on this `{kind}` node"));
        }
    }
}

/// Those of `Graph`, or of the layer that is one.
fn listed<'n>(reading: &mut Reading<'_>, whole: &'n Node) -> &'n [Node] {
    let mut graphs = Vec::from_iter(member(whole, "Graph"));
    for layer in member(whole, "Layers").map_or(&[][..], Node::items) {
        match reading.name(member(layer, "Type"), &layer.span, "the `Type` of a layer") {
            Some("Graph") => {
                reading.only_keys(layer, &["Type", "Graph"]);
                graphs.extend(member(layer, "Graph"));
            }
            Some("ColumnToRow") => _ = reading.refuse::<()>(&layer.span, "`columnToRow` (the layer `ColumnToRow`)"),
            Some("RowToColumn") => _ = reading.refuse::<()>(&layer.span, "`rowToColumn` (the layer `RowToColumn`)"),
            Some(other) => _ = reading.refuse::<()>(&layer.span, format_args!("the layer `{other}`")),
            None => {}
        }
    }
    let nodes = match graphs[..] {
        [Node { kind: Kind::List(nodes), .. }] => Some(&nodes[..]),
        [] => reading.wrong(&whole.span, "the task has no `Graph`"),
        [other] => reading.wrong(&other.span, "expected a list of nodes here"),
        [_, second, ..] => reading.refuse(&second.span, "a second `Graph`"),
    };
    nodes.unwrap_or_default()
}

fn number(reading: &mut Reading<'_>, node: Option<&Node>, within: &Span) -> Option<usize> {
    let span = node.map_or(within, |node| &node.span);
    let number = node.and_then(|node| node.scalar().parse().ok());
    number.or_else(|| reading.wrong(span, "expected the `Index` of a node here: a whole number from 0"))
}

/// By their indexes where that can be. Nodes that are in a cycle, or read a missing node, are left out.
fn parents_first(nodes: &BTreeMap<usize, (&Node, Vec<usize>)>) -> Vec<usize> {
    let (mut children, mut waiting) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for (index, (_, parents)) in nodes {
        parents.iter().for_each(|parent| children.entry(*parent).or_default().push(*index));
        waiting.insert(*index, parents.len());
    }
    let mut ready: BTreeSet<_> = waiting.iter().filter(|(_, count)| **count == 0).map(|(index, _)| *index).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop_first() {
        order.push(index);
        for child in children.remove(&index).unwrap_or_default() {
            let count = waiting.entry(child).and_modify(|count| *count -= 1).or_default();
            ready.extend((*count == 0).then_some(child));
        }
    }
    order
}

/// In a JSON file, a node has the line of the script that made it, which is what its author knows it by.
fn site(reading: &mut Reading<'_>, json: &Node, index: usize) -> Site {
    if reading.definition.task.is_some() {
        let short = |span: &Span| reading.document.place(span.start).rsplit(['/', '\\']).next().map(str::to_owned);
        let from = member(json, "From").and_then(|from| short(&from.span));
        return Site { span: json.span.clone(), place: short(&json.span).unwrap_or_default(), from };
    }
    let number = |key| Some(member(json, key)?.scalar().parse::<u32>().ok().filter(|it| *it > 0)? as usize);
    let Some(line) = number("Line") else {
        return Site { span: json.span.clone(), place: format!("node {index}"), from: None };
    };
    let code = member(json, "Context").and_then(tree::text).and_then(|code| code.lines().next());
    let kind = format!("{}(…)", member(json, "NodeType").map_or("", Node::scalar));
    let at = code.and_then(|code| Some(code.char_indices().nth(number("Column")? - 1)?.0)).unwrap_or(0);
    let code = code.unwrap_or(&kind);
    let word = code[at..].find(|c: char| !c.is_alphanumeric()).unwrap_or(code.len() - at);
    let note = format!("this is node {index}, at its line in the script that the JSON was built from");
    let start = at + reading.document.append_line(&reading.definition.label, line, code, &note);
    reading.document.tables.push(start - at..start - at + code.len());
    Site { span: start..start + word, place: format!("line {line}"), from: None }
}
