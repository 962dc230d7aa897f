//! What a task's nodes mean: values, and the calls that make and read them. A node that only picks or joins values is
//! gone from here.

use std::rc::Rc;

use super::nodes::TaskNode;
use super::query::{self, Query};
use super::reading::{Reading, Site};
use super::tree::{self, member};
use super::{names, summary};
use crate::expr::Expr;
use crate::limits::{COLUMNS, SUMMARIES};
use crate::mistake::Span;
use crate::plan::TableName;
use crate::plan::yaml::Node;
use crate::redact::mask_credentials;
use crate::summary::Summary;
use crate::wording::{counted, excerpt, numbered};

/// The values that a node carries, by their places in [`Graph::values`].
type Tuple = Rc<[usize]>;

#[derive(Default)]
pub struct Graph {
    /// Those of the source that it names.
    pub columns: Vec<(String, Span)>,
    pub values: Vec<Value>,
    /// Each comes after those whose values it reads.
    pub calls: Vec<Call>,
    pub outputs: Vec<Output>,
    /// Their names in the report.
    pub summaries: Vec<String>,
}

pub enum Value {
    Column(String),
    Literal(Expr),
    /// By this call.
    Made(usize),
}

pub struct Call {
    pub site: Site,
    /// For the run's log.
    pub text: String,
    pub given: Tuple,
    pub work: Work,
    pub made: Vec<usize>,
}

pub enum Work {
    Map(Expr),
    Filter(Expr),
    Query(Box<Query>),
    Summary(Summary),
}

pub struct Output {
    pub name: String,
    pub value: usize,
    pub site: Site,
}

impl Call {
    /// The values that it reads, each as often as it does.
    pub fn read(&self) -> Vec<usize> {
        let positions = match &self.work {
            Work::Map(expr) | Work::Filter(expr) | Work::Summary(Summary { value: expr, .. }) => expr.positions(),
            Work::Query(query) => query.lookup.expressions().flat_map(Expr::positions).collect(),
        };
        positions.into_iter().map(|position| self.given[position]).collect()
    }
}

impl Graph {
    pub fn read(reading: &mut Reading<'_>, nodes: &[TaskNode<'_>], table: &Option<(TableName, Span)>) -> Self {
        let (mut this, mut tuples) = (Self::default(), Vec::<Option<Tuple>>::new());
        for node in nodes {
            // After a mistake, nobody knows how many values a node has. Then it has enough for any that is read.
            let given: Option<Vec<_>> = node.parents.iter().map(|parent| tuples[*parent].as_deref()).collect();
            let given = given.and_then(|given| match given.iter().map(|tuple| tuple.len()).sum() {
                0..=COLUMNS => Some(given.concat().into()),
                _ => reading.wrong(&node.site.span, format!("a node carries at most {COLUMNS} values")),
            });
            tuples.push(this.add(reading, node, given, table.as_ref().map(|(table, _)| table)));
        }
        this
    }

    /// Gives the node's values.
    fn add(
        &mut self,
        reading: &mut Reading<'_>,
        node: &TaskNode<'_>,
        given: Option<Tuple>,
        table: Option<&TableName>,
    ) -> Option<Tuple> {
        let (site, width) = (&node.site, given.as_ref().map_or(COLUMNS, |given| given.len()));
        let kind = reading.name(member(node.json, "NodeType"), &node.json.span, "a `NodeType`")?;
        let (args, handler) = (member(node.json, "NodeArgs"), member(node.json, "HandlerType").map(Node::scalar));
        let decoded = |reading: &mut Reading<'_>, key| {
            let args =
                member(node.json, key).or_else(|| reading.wrong(&site.span, format!("this node has no `{key}`")))?;
            tree::decoded(args, &site.span).map_or_else(|mistake| reading.mistake(mistake), Some)
        };
        match (kind, handler) {
            ("aggr", _) => reading.refuse(&site.span, "`aggr`"),
            ("column", _) => match args.filter(|args| !args.scalar().starts_with("[\"")) {
                Some(names) => self.add_columns(reading, names, site, table),
                None => decoded(reading, "NodeArgs").and_then(|names| self.add_columns(reading, &names, site, table)),
            },
            ("map" | "filter" | "field" | "output" | "summary", _) if node.parents.is_empty() => {
                reading.wrong(&site.span, "this call is given no node to read")
            }
            ("map", Some("empty")) => given,
            ("map" | "const", Some("expr")) => {
                let texts = decoded(reading, "HandlerArgs")?;
                self.add_map(reading, &texts, site, given)
            }
            ("map" | "const", Some("query")) => {
                let args = decoded(reading, "HandlerArgs")?;
                let query = query::read(reading, &args, site, width)?;
                let text = mask_credentials(member(node.json, "HandlerArgs")?.scalar());
                Some(self.call(site, text, given?, query.lookup.takes.len(), Work::Query(query.into())).into())
            }
            ("map" | "const", _) => {
                reading.refuse(&site.span, format_args!("the `HandlerType` `{}`", handler.unwrap_or("null")))
            }
            ("filter", _) => {
                if let (Some(test), Some(given)) = (reading.expression(args, site, width), &given) {
                    self.call(site, args?.scalar().into(), given.clone(), 0, Work::Filter(test));
                }
                given
            }
            ("field", _) => {
                let places = decoded(reading, "NodeArgs")?;
                pick(reading, &places, site, &given?)
            }
            ("output", _) => {
                self.add_output(reading, args, site, given.as_deref());
                given
            }
            ("summary", _) => {
                decoded(reading, "NodeArgs").and_then(|args| self.add_summary(reading, &args, site, given.as_ref()));
                given
            }
            (other, _) => reading.refuse(&site.span, format_args!("the `NodeType` `{other}`")),
        }
    }

    fn value(&mut self, value: Value) -> usize {
        self.values.push(value);
        self.values.len() - 1
    }

    /// Gives the `count` values that it makes.
    fn call(&mut self, site: &Site, text: String, given: Tuple, count: usize, work: Work) -> Vec<usize> {
        let made: Vec<_> = (0..count).map(|_| self.value(Value::Made(self.calls.len()))).collect();
        self.calls.push(Call { site: site.clone(), text, given, work, made: made.clone() });
        made
    }

    fn add_columns(
        &mut self,
        reading: &mut Reading<'_>,
        names: &Node,
        site: &Site,
        table: Option<&TableName>,
    ) -> Option<Tuple> {
        let names =
            reading.each(names.items(), |reading, name| names::source_column(reading, name, &site.span, table))?;
        let mut find = |name: String| {
            let known = self.values.iter().position(|value| matches!(value, Value::Column(known) if *known == name));
            known.unwrap_or_else(|| {
                self.columns.push((name.clone(), site.span.clone()));
                self.value(Value::Column(name))
            })
        };
        let tuple: Tuple = names.into_iter().map(&mut find).collect();
        if tuple.is_empty() { reading.wrong(&site.span, "expected the name of a column, as text") } else { Some(tuple) }
    }

    fn add_map(&mut self, reading: &mut Reading<'_>, texts: &Node, site: &Site, given: Option<Tuple>) -> Option<Tuple> {
        let width = given.as_ref().map_or(COLUMNS, |given| given.len());
        let all = reading
            .each(texts.items(), |reading, text| Some((text.scalar(), reading.expressions(text, site, width)?)))?;
        if all.is_empty() {
            return reading.wrong(&site.span, "expected at least one expression");
        }
        let (given, mut tuple) = (given?, Vec::new());
        for (text, expr) in all.into_iter().flat_map(|(text, all)| all.into_iter().map(move |expr| (text, expr))) {
            tuple.push(match expr.as_position() {
                Some(position) => given[position],
                None if expr.is_any_literal() => self.value(Value::Literal(expr)),
                None => self.call(site, text.into(), given.clone(), 1, Work::Map(expr))[0],
            });
        }
        Some(tuple.into())
    }

    /// A task gives them no names, so each is called by its type and the column that it stems from: `sum(amount)`.
    fn add_summary(
        &mut self,
        reading: &mut Reading<'_>,
        args: &Node,
        site: &Site,
        given: Option<&Tuple>,
    ) -> Option<()> {
        let (kind, measure, values) = summary::read(reading, args, site, given.map_or(COLUMNS, |given| given.len()))?;
        let given = given?;
        for value in values {
            if self.summaries.len() == SUMMARIES {
                return reading.wrong(&site.span, format!("a task has at most {SUMMARIES} summaries"));
            }
            let text = reading.document.text();
            let origin = value.positions().first().map(|position| self.origin(given[*position], text));
            let name = format!("{kind}({})", excerpt(origin.unwrap_or(&text[value.span.clone()]), 40));
            let name = numbered(&name).find(|name| !self.summaries.contains(name))?;
            self.summaries.push(name.clone());
            let summary = Summary { name: name.clone(), measure: measure.clone(), value };
            self.call(site, name, given.clone(), 0, Work::Summary(summary));
        }
        Some(())
    }

    /// The source's column or the constant that is reached by going back through the first value that each call reads.
    fn origin<'a>(&'a self, mut value: usize, text: &'a str) -> &'a str {
        loop {
            let call = match &self.values[value] {
                Value::Column(name) => return name,
                Value::Literal(literal) => return &text[literal.span.clone()],
                Value::Made(call) => &self.calls[*call],
            };
            match (call.read().first(), &call.work) {
                (Some(first), _) => value = *first,
                (None, Work::Query(query)) => return &query.table.name,
                (None, _) => return &call.text,
            }
        }
    }

    fn add_output(
        &mut self,
        reading: &mut Reading<'_>,
        name: Option<&Node>,
        site: &Site,
        given: Option<&[usize]>,
    ) -> Option<()> {
        let name = name.and_then(tree::text).filter(|name| !name.is_empty());
        let name = name.or_else(|| reading.wrong(&site.span, "expected the name of the output, as text"))?;
        if let Some(other) = self.outputs.iter().find(|other| other.name == name) {
            return reading.wrong(&site.span, format!("there is already an output `{name}`, at {}", other.site.place));
        }
        let [value, rest @ ..] = given? else { return reading.wrong(&site.span, "this output is given no value") };
        if !rest.is_empty() {
            let (place, count) = (&site.place, rest.len() + 1);
            reading.cautions.push(format!(
                "the output `{name}` at {place} takes the first of {count} values; `select` can say which is meant"
            ));
        }
        self.outputs.push(Output { name: name.into(), value: *value, site: site.clone() });
        Some(())
    }
}

fn pick(reading: &mut Reading<'_>, places: &Node, site: &Site, given: &[usize]) -> Option<Tuple> {
    let picked = places.items().iter().map(|place| given.get(place.scalar().parse::<usize>().ok()?).copied());
    picked.collect::<Option<Tuple>>().filter(|picked| !picked.is_empty()).or_else(|| {
        let count = counted(given.len() as u64, "value");
        reading.wrong(&site.span, format!("`select` is given {count} here, and counts them from 1"))
    })
}
