//! `params`: declared in the file, given at the start of a run, and read by expressions from the context.

use super::reader::Reader;
use super::yaml::{Entry, Kind, Node};
use crate::expr::{self, Constant};
use crate::mistake::Mistake;
use crate::value::{Fault, Type, Value, Zone, cast};
use crate::wording::suggestion;

pub fn read(reader: &mut Reader<'_>, params: Option<&Node>, root: &Node) {
    let declared = params.and_then(|node| reader.entries(node)).unwrap_or_default();
    for entry in declared {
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

/// After a mistake the value is NULL, so that what reads it can still be checked.
fn read_one(reader: &mut Reader<'_>, Entry { key: name, key_span, value: node }: &Entry) -> Constant {
    let Some(settings) = reader.settings(node, &["type", "default", "label"], &[]) else {
        return Constant::null(Type::Null);
    };
    let ty = settings.get("type").map_or(Some(Type::Text), |node| reader.syntax(node, expr::parse_type));
    let ty = ty.unwrap_or(Type::Null);
    if let Some(label) = settings.get("label") {
        reader.scalar(label);
    }
    let given = reader.inputs.map(|inputs| inputs.params.get(name));
    let value = match (given, node.get("default")) {
        (Some(Some(given)), default) => {
            match convert(given.as_deref().map_or(Value::Null, Value::Text), ty, &reader.context.zone) {
                Ok(value) if value.value().is_null() && default.is_none() => reader.mistake(Mistake::new(
                    key_span,
                    format!("the parameter `{name}` is required, so it cannot be empty"),
                )),
                Ok(value) => Some(value),
                Err(fault) => reader.mistake(Mistake::new(key_span, format!("the parameter `{name}`: {fault}"))),
            }
        }
        (_, Some(default)) => read_default(reader, default, ty),
        (Some(None), None) => {
            let help = format!("give it with `-p {name}=…`, or add a `default`");
            reader.mistake(Mistake::new(key_span, format!("the parameter `{name}` has no value")).help(help))
        }
        (None, None) => None,
    };
    value.unwrap_or_else(|| {
        reader.lacks_values = true;
        Constant::null(ty)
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
