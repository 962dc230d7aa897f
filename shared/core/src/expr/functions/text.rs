//! Functions that measure, cut and build text. Lengths and positions count characters, from 1.

mod codes;

use super::Param::Any;
use super::{BLOB, Function, INT, JSON, Signature, TEXT, takes, takes_many, vet_text};
use crate::expr::call::{Kernel, check_size};
use crate::expr::operand::Row;
use crate::json;
use crate::value::{Fault, Value};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "length",
        aliases: &[],
        about: "The characters of text, the bytes of a Blob, or the parts of a Json array or object.",
        signatures: &[
            takes(&[TEXT], INT, |c| c.map(|r| Ok(Value::Int(r.text(0).chars().count() as i64)))),
            takes(&[BLOB], INT, |c| c.map(|r| Ok(Value::Int(r.blob(0).len() as i64)))),
            takes(&[JSON], INT, |c| c.map_json(|r, _| Ok(Value::Int(json_length(r.json(0)) as i64)))),
        ],
        examples: &[("'😀汉a'|length", "3"), ("'[1, [2, 3]]':Json|length", "2")],
    },
    Function {
        name: "toUpper",
        aliases: &[],
        about: "In upper case, a character for a character.",
        signatures: &[takes(&[TEXT], TEXT, |c| c.map_chars(str::make_ascii_uppercase, upper))],
        examples: &[("'Zoë'|toUpper", r#""ZOË""#), ("'straße'|toUpper", r#""STRAßE""#)],
    },
    Function {
        name: "toLower",
        aliases: &[],
        about: "In lower case, a character for a character.",
        signatures: &[takes(&[TEXT], TEXT, |c| c.map_chars(str::make_ascii_lowercase, lower))],
        examples: &[("'ÉCOLE'|toLower", r#""école""#)],
    },
    Function {
        name: "toHalfWidth",
        aliases: &[],
        about: "With full-width letters, digits, signs and spaces as their ASCII twins.",
        signatures: &[takes(&[TEXT], TEXT, |c| c.map_written(|r, out| out.extend(r.text(0).chars().map(half_width))))],
        examples: &[(r"'（Ｎｏ．７）\u3000号。'|toHalfWidth", r#""(No.7) 号。""#)],
    },
    Function {
        name: "toPYCode",
        aliases: &[],
        about: "The first letter of each Chinese character's pinyin, as it is read in its word. Letters and digits are \
                kept as ASCII, and all else is dropped. With `'name'`, the text starts with a surname.",
        signatures: &[
            takes(&[TEXT], TEXT, |c| c.map_written(|r, out| codes::pinyin(r.text(0), out))),
            takes(&[TEXT, TEXT], TEXT, |c| {
                c.map_text(|r, out| codes::check_kind(r.text(1)).map(|()| codes::pinyin_of_name(r.text(0), out)))
            })
            .vetted(|known| vet_text(known, 1, codes::check_kind).map(drop)),
        ],
        examples: &[
            ("'重庆银行'|toPYCode", r#""cqyh""#),
            ("'维Ｂ12(片)'|toPYCode", r#""wB12p""#),
            ("toPYCode('曾经')", r#""cj""#),
            ("toPYCode('曾国藩', 'name')", r#""zgf""#),
            ("toPYCode('尉迟恭', 'name')", r#""ycg""#),
            ("toPYCode('重庆', 'city')", "mistake"),
        ],
    },
    Function {
        name: "toWBCode",
        aliases: &[],
        about: "The first key of each Chinese character's full code in Wubi 86. Letters and digits are kept as ASCII, \
                and all else is dropped.",
        signatures: &[takes(&[TEXT], TEXT, |c| c.map_written(|r, out| codes::wubi(r.text(0), out)))],
        examples: &[("'发热'|toWBCode", r#""nr""#), ("'维Ｂ12(片)'|toWBCode", r#""xB12t""#)],
    },
    Function {
        name: "trim",
        aliases: &[],
        about: "Without white space, or without the given characters, at both ends.",
        signatures: &optional(&[TEXT, TEXT], |c| c.map(|r| Ok(Value::Text(r.text(0).trim_matches(trimmed(r)))))),
        examples: &[(r"trim('\u3000 a b\t')", r#""a b""#), ("trim('xyaxy', 'yx')", r#""a""#)],
    },
    Function {
        name: "trimLeft",
        aliases: &[],
        about: "As `trim`, at the start only.",
        signatures: &optional(&[TEXT, TEXT], |c| c.map(|r| Ok(Value::Text(r.text(0).trim_start_matches(trimmed(r)))))),
        examples: &[("trimLeft('0070', '0')", r#""70""#)],
    },
    Function {
        name: "trimRight",
        aliases: &[],
        about: "As `trim`, at the end only.",
        signatures: &optional(&[TEXT, TEXT], |c| c.map(|r| Ok(Value::Text(r.text(0).trim_end_matches(trimmed(r)))))),
        examples: &[("trimRight(' a ')", r#"" a""#)],
    },
    Function {
        name: "concat",
        aliases: &[],
        about: "The values as text, joined. NULLs are skipped.",
        signatures: &[takes_many([&[], &[Any], &[]], TEXT, |c| c.map_nulls(|r, out| join(r, 0, "", out)))],
        examples: &[("concat('a', NULL, 1.50)", r#""a1.50""#)],
    },
    Function {
        name: "concatWs",
        aliases: &[],
        about: "As `concat`, with the first argument between the others.",
        signatures: &[takes_many([&[TEXT], &[Any], &[]], TEXT, |c| {
            c.map_nulls(|r, out| if r.value(0).is_null() { Ok(Value::Null) } else { join(r, 1, r.text(0), out) })
        })],
        examples: &[("concatWs('-', 'a', NULL, '', 2)", r#""a--2""#), ("concatWs(NULL, 'a')", "null")],
    },
    Function {
        name: "substring",
        aliases: &[],
        about: "From a position, to the end or for so many characters.",
        signatures: &optional(&[TEXT, INT, INT], |c| c.map(substring)),
        examples: &[
            ("substring('hello', 2, 3)", r#""ell""#),
            ("substring('hello', 0, 2)", r#""h""#),
            ("substring('hello', 2, -1)", "error"),
        ],
    },
    Function {
        name: "left",
        aliases: &[],
        about: "The first characters or, for a negative count, all but the last.",
        signatures: &[takes(&[TEXT, INT], TEXT, |c| {
            c.map(|r| {
                Ok(Value::Text(if r.int(1) < 0 { cut_end(r).0 } else { cut(r.text(0), r.int(1).unsigned_abs()).0 }))
            })
        })],
        examples: &[("left('汉字abc', 2)", r#""汉字""#), ("left('hello', -1)", r#""hell""#)],
    },
    Function {
        name: "right",
        aliases: &[],
        about: "The last characters or, for a negative count, all but the first.",
        signatures: &[takes(&[TEXT, INT], TEXT, |c| {
            c.map(|r| {
                Ok(Value::Text(if r.int(1) < 0 { cut(r.text(0), r.int(1).unsigned_abs()).1 } else { cut_end(r).1 }))
            })
        })],
        examples: &[
            ("right('hello', 2)", r#""lo""#),
            ("right('hello', -1)", r#""ello""#),
            ("right('hello', 0)", r#""""#),
        ],
    },
    Function {
        name: "padLeft",
        aliases: &[],
        about: "Filled at the start to a length, with spaces or the given text. Longer text is cut to that length.",
        signatures: &optional(&[TEXT, INT, TEXT], |c| {
            c.map_text(|r, out| padding(r, out).map(|text| out.push_str(text)))
        }),
        examples: &[("padLeft('7', 3, '0')", r#""007""#), ("padLeft('hello', 2)", r#""he""#)],
    },
    Function {
        name: "padRight",
        aliases: &[],
        about: "As `padLeft`, filled at the end.",
        signatures: &optional(&[TEXT, INT, TEXT], |c| {
            c.map_text(|r, out| padding(r, out).map(|text| out.insert_str(0, text)))
        }),
        examples: &[("padRight('a', 4, 'xy')", r#""axyx""#)],
    },
    Function {
        name: "reverse",
        aliases: &[],
        about: "The characters in the opposite order.",
        signatures: &[takes(&[TEXT], TEXT, |c| c.map_written(|r, out| out.extend(r.text(0).chars().rev())))],
        examples: &[("reverse('a汉b')", r#""b汉a""#)],
    },
    Function {
        name: "repeat",
        aliases: &[],
        about: "The text so many times over.",
        signatures: &[takes(&[TEXT, INT], TEXT, |c| {
            c.map_text(|r, out| {
                let times = r.int(1).max(0) as usize;
                check_size(r.text(0).len().saturating_mul(times)).map(|()| *out = r.text(0).repeat(times))
            })
        })],
        examples: &[("repeat('ab', 2)", r#""abab""#), ("repeat('a', 1000000000)", "error")],
    },
];

/// The signatures of a function to Text whose last parameter may be left out.
const fn optional(params: &'static [super::Param], kernel: Kernel) -> [Signature; 2] {
    [takes(params.split_at(params.len() - 1).0, TEXT, kernel), takes(params, TEXT, kernel)]
}

fn json_length(text: &str) -> usize {
    match text.as_bytes().first() {
        Some(b'[') => json::elements(text).len(),
        Some(b'{') => json::members(text).len(),
        _ => json::unquoted(text).chars().count(),
    }
}

fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn half_width(c: char) -> char {
    match c {
        '\u{3000}' => ' ',
        '！'..='～' => char::from((c as u32 - '！' as u32) as u8 + b'!'),
        _ => c,
    }
}

fn trimmed(row: Row<'_>) -> impl Fn(char) -> bool {
    let given = (row.arity() > 1).then(|| row.text(1));
    move |c| given.map_or(c.is_whitespace(), |given| given.contains(c))
}

fn join<'r>(row: Row<'r>, first: usize, separator: &str, out: &'r mut String) -> Result<Value<'r>, Fault> {
    let values = row.values().skip(first).filter(|value| !matches!(value, Value::Null | Value::Json("null")));
    for (index, value) in values.enumerate() {
        out.push_str(if index > 0 { separator } else { "" });
        value.write_text(row.zone, out)?;
        check_size(out.len())?;
    }
    Ok(Value::Text(out))
}

/// The first `count` characters, and the rest.
fn cut(text: &str, count: u64) -> (&str, &str) {
    text.split_at(text.char_indices().nth(count as usize).map_or(text.len(), |(at, _)| at))
}

/// All but the last characters, and those.
fn cut_end(row: Row<'_>) -> (&str, &str) {
    cut(row.text(0), (row.text(0).chars().count() as u64).saturating_sub(row.int(1).unsigned_abs()))
}

fn substring(row: Row<'_>) -> Result<Value<'_>, Fault> {
    let (from, count) = (row.int(1), (row.arity() > 2).then(|| row.int(2)));
    if let Some(count @ ..0) = count {
        return Err(format!("substring cannot take {count} characters"));
    }
    let before = |position: i64| position.max(1) as u64 - 1;
    let to_end = cut(row.text(0), before(count.map_or(i64::MAX, |count| from.saturating_add(count)))).0;
    Ok(Value::Text(cut(to_end, before(from)).1))
}

/// Writes the filling, and gives the part of the text that is kept.
fn padding<'r>(row: Row<'r>, out: &mut String) -> Result<&'r str, Fault> {
    let (length, filling) = (row.int(1).max(0) as u64, if row.arity() > 2 { row.text(2) } else { " " });
    let kept = cut(row.text(0), length).0;
    check_size(length as usize)?;
    out.extend(filling.chars().cycle().take(length as usize - kept.chars().count()));
    Ok(kept)
}
