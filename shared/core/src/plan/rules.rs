//! The settings of a `rules` step, and the package that it names.

use super::attached::Attachment;
use super::reader::{Reader, Settings};
use super::steps::read_entries;
use super::yaml::{Kind, Node};
use crate::expr::{self, Expr, Schema};
use crate::mistake::Mistake;
use crate::rules::{Assignment, Group, Hit, Package, Rule, read_table};
use crate::wording::suggestion;

const HITS: [(&str, Hit); 2] = [("first", Hit::First), ("all", Hit::All)];

pub fn read(reader: &mut Reader<'_>, node: &Node, schema: &Schema) -> Option<Package> {
    let (file, bind, explain) = match node.kind {
        Kind::Scalar(..) => (node, None, None),
        _ => {
            let settings = reader.settings(node, &["file", "bind", "explain"])?;
            (reader.required(&settings, "file")?, settings.get("bind"), settings.get("explain"))
        }
    };
    let explain = explain.and_then(|node| reader.column(node));
    let root = attachment(reader, file)?.root.as_ref()?;
    let settings = reader.settings(root, &["inputs", "start", "rules"])?;
    let mut package = Package {
        inputs: read_inputs(reader, settings.get("inputs"), bind, schema),
        takes_any_column: settings.get("inputs").is_none(),
        start: read_assignments(reader, settings.get("start")),
        groups: Vec::new(),
        explain,
        span: node.head(),
    };
    let mut is_whole = true;
    for node in reader.required(&settings, "rules")?.items() {
        let set = package.start.iter().chain(package.assignments()).map(|it| &it.variable);
        let known =
            package.inputs.iter().map(|(name, _)| name).chain(set).chain(schema.fields.iter().map(|it| &it.name));
        let group = read_group(reader, node, &known.map(String::as_str).collect::<Vec<_>>());
        is_whole &= group.is_some();
        package.groups.extend(group);
    }
    is_whole.then_some(package)
}

fn attachment<'a>(reader: &mut Reader<'a>, name: &Node) -> Option<&'a Attachment> {
    reader.attachments.get(&name.span.start)?.as_ref().map_or_else(|mistake| reader.mistake(mistake.clone()), Some)
}

/// Each is what `bind` gives it, or the column of its name, cast to its type.
fn read_inputs(
    reader: &mut Reader<'_>,
    inputs: Option<&Node>,
    bind: Option<&Node>,
    schema: &Schema,
) -> Vec<(String, Expr)> {
    let bound = bind.map(|node| read_entries(reader, node)).unwrap_or_default();
    let Some(declared) = inputs.and_then(|node| reader.entries(node)) else { return bound };
    let names = || declared.iter().map(|entry| entry.key.as_str());
    for entry in bind.iter().flat_map(|bind| bind.entries()).filter(|entry| names().all(|name| name != entry.key)) {
        let mistake = Mistake::new(&entry.key_span, format!("the package has no input `{}`", entry.key));
        reader.mistake::<()>(mistake.help(suggestion(&entry.key, names())));
    }
    let read_one = |entry: &super::yaml::Entry| {
        let (name, span) = (&entry.key, &entry.key_span);
        let value = match bound.iter().find(|(bound, _)| bound == name) {
            Some((_, value)) => value.clone(),
            None if schema.is_open || schema.fields.iter().any(|field| field.name == *name) => Expr::column(name, span),
            None => {
                let help = format!("give it a value in the step: `bind: {{{name}: …}}`");
                reader.mistake::<()>(
                    Mistake::new(span, format!("there is no column `{name}` for this input")).help(help),
                );
                Expr::null(span)
            }
        };
        let ty = reader.syntax(&entry.value, expr::parse_type);
        (name.clone(), ty.into_iter().fold(value, Expr::cast))
    };
    declared.iter().map(read_one).collect()
}

fn read_assignments(reader: &mut Reader<'_>, node: Option<&Node>) -> Vec<Assignment> {
    let entries = node.map(|node| read_entries(reader, node)).unwrap_or_default();
    entries.into_iter().map(|(variable, value)| Assignment { variable, value, plain: None }).collect()
}

fn read_group(reader: &mut Reader<'_>, node: &Node, known: &[&str]) -> Option<Group> {
    let settings = reader.settings(node, &["all", "first", "table", "hit"])?;
    let (hit, rules) = match (reader.one_of(&settings, &["all", "first", "table"])?, settings.get("hit")) {
        (("table", name), _) => return read_table_group(reader, name, &settings, known),
        (_, Some(hit)) => return reader.wrong(hit, "this setting is only for a `table`"),
        (("all", rules), None) => (Hit::All, rules),
        ((_, rules), None) => (Hit::First, rules),
    };
    Some(Group { hit, rules: reader.each(rules.items(), read_rule)?, table: None })
}

fn read_table_group(reader: &mut Reader<'_>, name: &Node, settings: &Settings<'_>, known: &[&str]) -> Option<Group> {
    let hit = settings.get("hit").and_then(|node| reader.choice(node, &HITS)).unwrap_or(Hit::First);
    let Attachment { label, span, .. } = attachment(reader, name)?;
    let table = read_table(label, &reader.document.text()[span.clone()], span.start, hit, known);
    let table = table.map_err(|mistakes| reader.each(mistakes, Reader::mistake::<()>)).ok()?;
    table.rules.iter().flat_map(|rule| &rule.then).for_each(|assignment| reader.note_needs(&assignment.value));
    Some(table)
}

fn read_rule(reader: &mut Reader<'_>, node: &Node) -> Option<Rule> {
    let settings = reader.settings(node, &["name", "when", "then"])?;
    let name = settings.get("name").and_then(|node| reader.scalar(node));
    let when = settings.get("when").and_then(|node| reader.expression(node));
    let then = reader.required(&settings, "then");
    let name = name.map_or_else(|| reader.document.place(node.head().start), Into::into);
    Some(Rule { name, when, then: read_assignments(reader, Some(then?)) })
}
