//! `tests`: rows for a pipeline, and the rows that its steps must make of them.

use super::reader::Reader;
use super::yaml::{Entry, Kind, Node};
use super::{Params, Pipeline, params};

const WHAT: &str = "a test";

#[derive(Clone)]
pub struct Test {
    pub name: String,
    pub params: Params,
    input: Node,
    /// Each row as a JSON object.
    pub expect: Vec<String>,
}

impl Test {
    /// `pipeline` with this test's rows for its source, and without what only a real run needs.
    pub fn stand_in(&self, pipeline: &Pipeline) -> Pipeline {
        let (mut pipeline, mut source) = (pipeline.clone().without_sinks(), self.input.clone());
        (source.kind, pipeline.is_test, pipeline.event_place) = (Kind::Map(Vec::new()), true, None);
        source.set("rows", self.input.clone());
        if let Some(fields) = pipeline.root.get("source").and_then(|source| source.get("fields")) {
            source.set("fields", fields.clone());
        }
        pipeline.root.set("source", source);
        let Some(mut params) = pipeline.root.get("params").cloned() else { return pipeline };
        let rules = pipeline.attachments.values().flatten().map(|file| &pipeline.document.text()[file.span.clone()]);
        let rest = rules.fold(pipeline.root.flattened(), |rest, rules| rest + rules).replace('`', "");
        // A script may read any, by a name that it makes up.
        let has_script = pipeline.attachments.values().flatten().any(|file| file.program.is_some());
        let is_needed = |Entry { key, value, .. }: &&Entry| {
            let is_read = rest.contains(&format!("params.{key}")) || (has_script && value.get("default").is_some());
            is_read || self.params.contains_key(key)
        };
        params.kind = Kind::Map(params.entries().iter().filter(is_needed).cloned().collect());
        pipeline.root.set("params", params);
        pipeline
    }
}

pub(super) fn read(reader: &mut Reader<'_>, list: Option<&Node>) -> Option<Vec<Test>> {
    reader.each((1..).zip(list.map_or(&[][..], Node::items)), |reader, (number, node)| read_one(reader, node, number))
}

fn read_one(reader: &mut Reader<'_>, node: &Node, number: usize) -> Option<Test> {
    let settings = reader.settings(node, &["name", "params", "input", "expect"])?;
    let name = settings.get("name").and_then(|node| reader.scalar(node));
    let params = settings.get("params").and_then(|node| reader.entries(node)).unwrap_or_default();
    let params =
        reader.each(params, |reader, it| Some((it.key.clone(), params::read_written(reader, &it.value, WHAT)?)));
    let input = reader.required(&settings, "input").inspect(|node| _ = reader.json(node));
    let expect = reader.required(&settings, "expect").and_then(|node| reader.each(node.items(), read_row));
    let name = name.map_or_else(|| format!("test {number}"), Into::into);
    Some(Test { name, params: params?.into_iter().collect(), input: input?.clone(), expect: expect? })
}

/// As in a source, an item that is not an object is the column `value`.
fn read_row(reader: &mut Reader<'_>, node: &Node) -> Option<String> {
    reader.constant(node, WHAT).map(|row| if row.starts_with('{') { row } else { format!("{{\"value\":{row}}}") })
}
