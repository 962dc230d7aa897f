use super::{Function, INT, JSON, TEXT, takes};
use crate::json::{self, Part};
use crate::value::Value;

pub const OPERATORS: &[Function] = &[Function {
    name: "[]",
    aliases: &["."],
    about: "A part of Json: `a.b` or `a['b']` by name, `a[0]` from the start, `a[-1]` from the end. A missing part is NULL.",
    signatures: &[
        takes(&[JSON, TEXT], JSON, |c| c.map(|r| Ok(found(Part::member(r.json(0), r.text(1)))))),
        takes(&[JSON, INT], JSON, |c| c.map(|r| Ok(found(Part::element(r.json(0), r.int(1)))))),
        takes(&[JSON, JSON], JSON, |c| {
            c.map(|r| {
                let by_name = || Part::member(r.json(0), &json::unquoted(r.json(1)));
                Ok(found(r.json(1).parse().ok().and_then(|index| Part::element(r.json(0), index)).or_else(by_name)))
            })
        }),
    ],
    examples: &[(r#"'{"a": [1, {"b": 2.50}]}':Json.a[-1].b"#, "2.50"), ("'[1]':Json[3]", "null")],
}];

fn found(part: Option<&str>) -> Value<'_> {
    part.filter(|part| *part != "null").map_or(Value::Null, Value::Json)
}
