//! Functions that look for one text in another.

use super::{BOOL, Function, INT, JSON, TEXT, takes};
use crate::expr::call::check_size;
use crate::expr::operand::Row;
use crate::json;
use crate::value::{Fault, Value};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "replace",
        aliases: &[],
        about: "With each occurrence of the second text replaced by the third.",
        signatures: &[takes(&[TEXT, TEXT, TEXT], TEXT, |c| c.map_text(replace))],
        examples: &[("replace('1,234,567', ',', '')", r#""1234567""#), ("replace('ab', '', 'x')", r#""ab""#)],
    },
    Function {
        name: "position",
        aliases: &[],
        about: "Where the second text first occurs, or 0.",
        signatures: &[takes(&[TEXT, TEXT], INT, |c| {
            c.map(|r| {
                Ok(Value::Int(r.text(0).find(r.text(1)).map_or(0, |at| r.text(0)[..at].chars().count() as i64 + 1)))
            })
        })],
        examples: &[("position('汉字abc', 'b')", "4"), ("position('abc', 'x')", "0")],
    },
    Function {
        name: "splitPart",
        aliases: &[],
        about: "The part with this number, between separators. A negative number counts from the end.",
        signatures: &[takes(&[TEXT, TEXT, INT], TEXT, |c| c.map(split_part))],
        examples: &[
            ("splitPart('a,b,c', ',', 2)", r#""b""#),
            ("splitPart('a,b,c', ',', -1)", r#""c""#),
            ("splitPart('a,b,c', ',', 9)", r#""""#),
        ],
    },
    Function {
        name: "split",
        aliases: &[],
        about: "The parts between separators, as a Json array.",
        signatures: &[takes(&[TEXT, TEXT], JSON, |c| c.map_with(split))],
        examples: &[("split('a,,b', ',')", r#"["a","","b"]"#), ("split('', ',')", "[]")],
    },
    Function {
        name: "contains",
        aliases: &[],
        about: "Whether text has this part, a Json array this element, or a Json object this key.",
        signatures: &[
            takes(&[TEXT, TEXT], BOOL, |c| c.map(|r| Ok(Value::Bool(r.text(0).contains(r.text(1)))))),
            takes(&[JSON, super::Param::Any], BOOL, |c| c.map_json(json_contains)),
        ],
        examples: &[("'男性'|contains('男')", "true"), ("'ab,c'|split(',')|contains('a')", "false")],
    },
    Function {
        name: "startsWith",
        aliases: &[],
        about: "Whether it starts with the second text.",
        signatures: &[takes(&[TEXT, TEXT], BOOL, |c| c.map(|r| Ok(Value::Bool(r.text(0).starts_with(r.text(1))))))],
        examples: &[("'SKU-1'|startsWith('SKU')", "true")],
    },
    Function {
        name: "endsWith",
        aliases: &[],
        about: "Whether it ends with the second text.",
        signatures: &[takes(&[TEXT, TEXT], BOOL, |c| c.map(|r| Ok(Value::Bool(r.text(0).ends_with(r.text(1))))))],
        examples: &[("'a.csv'|endsWith('.CSV')", "false")],
    },
    Function {
        name: "like",
        aliases: &[],
        about: "Whether all of the text matches: `%` is any text, `_` one character, and a backslash makes the next \
                character plain. Also written `s like pattern` and `s not like pattern`.",
        signatures: &[takes(&[TEXT, TEXT], BOOL, |c| c.map(|r| like(r.text(0), r.text(1)).map(Value::Bool)))],
        examples: &[
            ("'hello' like 'h_l%'", "true"),
            ("like('hello', 'ell')", "false"),
            (r"'100%' not like '%\%'", "false"),
        ],
    },
];

/// An empty separator separates nothing.
fn parts(row: Row<'_>) -> impl Iterator<Item = &str> {
    row.text(0).splitn(if row.text(1).is_empty() { 1 } else { usize::MAX }, row.text(1))
}

fn replace(row: Row<'_>, out: &mut String) -> Result<(), Fault> {
    for (index, part) in parts(row).enumerate() {
        out.extend([if index > 0 { row.text(2) } else { "" }, part]);
        check_size(out.len())?;
    }
    Ok(())
}

fn split_part(row: Row<'_>) -> Result<Value<'_>, Fault> {
    let index = match row.int(2) {
        0 => return Err("splitPart counts parts from 1, so there is no part 0".into()),
        number @ 1.. => number - 1,
        number => number + parts(row).count() as i64,
    };
    Ok(Value::Text(usize::try_from(index).ok().and_then(|index| parts(row).nth(index)).unwrap_or("")))
}

fn split<'r>(row: Row<'r>, out: &'r mut String) -> Result<Value<'r>, Fault> {
    json::write_strings(parts(row).filter(|_| !row.text(0).is_empty()), out);
    Ok(Value::Json(out))
}

fn json_contains<'r>(row: Row<'r>, wanted: &'r mut String) -> Result<Value<'r>, Fault> {
    let whole = row.json(0);
    if whole.starts_with('[') {
        row.value(1).write_json(row.zone, wanted);
        return Ok(Value::Bool(json::elements(whole).iter().any(|element| json::compare(element, wanted).is_eq())));
    }
    row.value(1).write_text(row.zone, wanted)?;
    Ok(Value::Bool(match whole.starts_with('{') {
        true => json::Part::member(whole, wanted).is_some(),
        false => json::unquoted(whole).contains(wanted.as_str()),
    }))
}

/// Only the last `%` is ever gone back to, so the time is at most the product of the two lengths.
pub fn like(text: &str, pattern: &str) -> Result<bool, Fault> {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    let mut last_wildcard = None;
    loop {
        let matched = match pattern.next() {
            Some('%') => {
                last_wildcard = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') => Some(pattern.next().ok_or("a `like` pattern cannot end with a backslash")?) == text.next(),
            Some(plain) => Some(plain) == text.next(),
            None if text.as_str().is_empty() => return Ok(true),
            None => false,
        };
        if !matched {
            let Some((swallowing, after)) = &mut last_wildcard else { return Ok(false) };
            if swallowing.next().is_none() {
                return Ok(false);
            }
            (text, pattern) = (swallowing.clone(), after.clone());
        }
    }
}
