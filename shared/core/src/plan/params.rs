//! `params`: declared in the file, given at the start of a run, and read by expressions from the context.

use std::collections::BTreeMap;

use granit_parser::ScalarKind;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::reader::Reader;
use super::trigger::OBJECT;
use super::yaml::{Entry, Kind, Node};
use super::{Inputs, Params, Pipeline};
use crate::expr::{self, Constant};
use crate::json;
use crate::mistake::{Mistake, Mistakes};
use crate::value::{Fault, Type, Value, Zone, cast};
use crate::wording::suggestion;

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub label: Option<String>,
    pub ty: Type,
    /// As it is written, so it may be a template. `None` if there is none, or it is NULL.
    pub default: Option<String>,
    pub is_required: bool,
}

/// Parameters as a JSON object gives them. They stay text, so that no number passes through a float.
#[derive(Default, Deserialize)]
pub struct JsonParams(BTreeMap<String, Box<RawValue>>);

impl From<JsonParams> for Params {
    fn from(given: JsonParams) -> Self {
        given.0.into_iter().map(|(name, value)| (name, json::text_or_null(value.get()))).collect()
    }
}

impl Parameter {
    pub(super) fn accept(&self, given: Option<&str>, zone: &Zone) -> Result<Constant, String> {
        let name = &self.name;
        match convert(given.map_or(Value::Null, Value::Text), self.ty, zone) {
            Ok(value) if value.value().is_null() && self.is_required => {
                Err(format!("the parameter `{name}` is required, so it cannot be empty"))
            }
            value => value.map_err(|fault| format!("the parameter `{name}`: {fault}")),
        }
    }
}

impl Pipeline {
    /// In the file's order. The `object` of an `s3` trigger comes last, if it is not declared.
    pub fn params(&self) -> Vec<Parameter> {
        let mut reader = Reader::new(self, None);
        declared(&self.root).iter().map(|entry| read_declaration(&mut reader, entry)).collect()
    }

    pub fn has_param(&self, name: &str) -> bool {
        declared(&self.root).iter().any(|entry| entry.key == name)
    }

    /// Finds the unknown, missing and ill-typed. No `default` is worked out, so no secret is needed.
    pub fn check_params(&self, params: &Params) -> Result<(), Mistakes> {
        let inputs = Inputs { params: params.clone(), ..Inputs::default() };
        let mut reader = Reader::new(self, None);
        (reader.inputs, reader.context.zone) = (Some(&inputs), self.zone());
        read(&mut reader, &self.root);
        reader.finish(Some(()))
    }
}

/// An `s3` trigger declares its `object`, as optional: the pipeline can be started in other ways too.
fn declared(root: &Node) -> Vec<Entry> {
    let mut entries = root.get("params").map_or(&[][..], Node::entries).to_vec();
    let s3 = root.get("triggers").and_then(|list| list.items().iter().find(|trigger| trigger.get("s3").is_some()));
    if let Some(trigger) = s3.filter(|_| entries.iter().all(|entry| entry.key != OBJECT)) {
        let mut value = Node { span: trigger.head(), kind: Kind::Scalar(String::new(), ScalarKind::Plain) };
        value.set("default", value.clone());
        entries.push(Entry { key: OBJECT.into(), key_span: trigger.head(), value });
    }
    entries
}

pub fn read(reader: &mut Reader<'_>, root: &Node) {
    let params = root.get("params").filter(|node| !node.is_null()).inspect(|node| _ = reader.entries(node));
    let declared = declared(root);
    for entry in &declared {
        let value = read_one(reader, entry);
        reader.context.params.insert(entry.key.clone(), value);
    }
    let given = reader.inputs.iter().flat_map(|inputs| inputs.params.keys());
    for name in given.filter(|name| declared.iter().all(|entry| entry.key != **name)).collect::<Vec<_>>() {
        let help = suggestion(name, declared.iter().map(|entry| entry.key.as_str()));
        let message = format!("a value was given for `{name}`, but the pipeline has no such parameter");
        reader.mistake::<()>(Mistake::new(&params.unwrap_or(root).head(), message).help(help));
    }
}

/// A value that the file gives to a parameter, as a start would give it.
pub fn read_written(reader: &mut Reader<'_>, node: &Node, what: &str) -> Option<Option<String>> {
    let text = reader.constant(node, what)?;
    Some((!node.is_null()).then(|| json::unquoted(&text).into()))
}

/// After a mistake its type is NULL.
fn read_declaration(reader: &mut Reader<'_>, Entry { key: name, value: node, .. }: &Entry) -> Parameter {
    let settings = reader.settings(node, &["type", "default", "label"]);
    let ty = settings.as_ref().and_then(|settings| {
        settings.get("type").map_or(Some(Type::Text), |node| reader.syntax(node, expr::parse_type))
    });
    let setting = |key| settings.as_ref().and_then(|settings| settings.get(key));
    let label = setting("label").and_then(|node| reader.scalar(node)).map(Into::into);
    let default = setting("default").map(|node| match &node.kind {
        Kind::Scalar(text, _) => text.clone(),
        _ => node.as_json(),
    });
    let is_required = node.get("default").is_none();
    Parameter { name: name.clone(), label, ty: ty.unwrap_or(Type::Null), default, is_required }
}

/// After a mistake the value is NULL, so that what reads it can still be checked.
fn read_one(reader: &mut Reader<'_>, entry: &Entry) -> Constant {
    let (parameter, Entry { key: name, key_span, value: node }) = (read_declaration(reader, entry), entry);
    let given = reader.inputs.map(|inputs| inputs.params.get(name));
    let value = match (given, node.get("default")) {
        (Some(Some(given)), _) => {
            let value = parameter.accept(given.as_deref(), &reader.context.zone);
            value.map_or_else(|message| reader.mistake(Mistake::new(key_span, message)), Some)
        }
        (_, Some(default)) => read_default(reader, default, parameter.ty),
        (Some(None), None) => {
            let help = format!("give it with `-p {name}=…`, or add a `default`");
            reader.mistake(Mistake::new(key_span, format!("the parameter `{name}` has no value")).help(help))
        }
        (None, None) => None,
    };
    value.unwrap_or_else(|| {
        reader.lacks_values = true;
        Constant::null(parameter.ty)
    })
}

fn read_default(reader: &mut Reader<'_>, node: &Node, ty: Type) -> Option<Constant> {
    let value = match (&node.kind, ty) {
        (_, Type::Null) => return None,
        (_, Type::Json) => Constant::text(&reader.json(node)?.to_string()),
        (Kind::List(_), _) => return reader.wrong(node, "a parameter that holds a list needs `type: Json`"),
        _ => reader.value(node)?,
    };
    convert(value.value(), ty, &reader.context.zone).map_or_else(|fault| reader.wrong(node, fault), Some)
}

fn convert(value: Value<'_>, ty: Type, zone: &Zone) -> Result<Constant, Fault> {
    cast(value, ty, zone, &mut String::new()).map(|value| Constant::new(ty, value))
}
