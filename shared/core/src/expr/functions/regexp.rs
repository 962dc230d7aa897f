use std::rc::Rc;

use regex::{CaptureLocations, Regex};

use super::pattern::{self, Last};
use super::{BOOL, Function, INT, Signature, TEXT, takes, vet_text};
use crate::expr::call::{Call, check_size};
use crate::rows::Column;
use crate::value::{Fault, Value};
use crate::wording::excerpt;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "regexpMatch",
        aliases: &[],
        about: "The first match of a pattern, or the group of it with this number. NULL if there is none.",
        signatures: &[
            takes(&[TEXT, TEXT], TEXT, first_match).vetted(vet),
            takes(&[TEXT, TEXT, INT], TEXT, first_match).vetted(vet),
        ],
        examples: &[
            (r"regexpMatch('room 12b', '\d+')", r#""12""#),
            (r"regexpMatch('ada@example.com', '(.+)@(.+)', 2)", r#""example.com""#),
            (r"regexpMatch('none', '\d')", "null"),
            ("regexpMatch('a', '(a')", "mistake"),
        ],
    },
    Function {
        name: "regexpTest",
        aliases: &[],
        about: "Whether a pattern matches anywhere in the text.",
        signatures: TEST,
        examples: &[(r"regexpTest('SKU-12', '(?i)^sku-\d+$')", "true")],
    },
    Function {
        name: "regexpReplace",
        aliases: &[],
        about: "With every match replaced. In the replacement, `$1` is a group, `$0` the match and `$$` a dollar sign.",
        signatures: &[takes(&[TEXT, TEXT, TEXT], TEXT, replace).vetted(|known| {
            let Some(regex) = vet_text(known, 1, pattern::regex)? else { return Ok(()) };
            vet_text(known, 2, |replacement| expand(replacement, &regex, |_| "", &mut String::new())).map(drop)
        })],
        examples: &[
            (r"regexpReplace('a  b   c', '\s+', ' ')", r#""a b c""#),
            (r"regexpReplace('Lovelace, Ada', '(\w+), (\w+)', '$2_$1')", r#""Ada_Lovelace""#),
            ("regexpReplace('a', 'a', '$1')", "mistake"),
        ],
    },
];

pub const TEST: &[Signature] = &[takes(&[TEXT, TEXT], BOOL, |c| {
    let mut last = Last::new();
    c.map(|r| Ok(Value::Bool(last.get(r.text(1), pattern::regex)?.is_match(r.text(0)))))
})
.vetted(vet)];

fn vet(known: &[Value<'_>]) -> Result<(), (usize, Fault)> {
    match (vet_text(known, 1, pattern::regex)?, known.get(2)) {
        (Some(regex), Some(Value::Int(number))) => group(&regex, *number).map(drop).map_err(|fault| (2, fault)),
        _ => Ok(()),
    }
}

fn group(regex: &Regex, number: i64) -> Result<usize, Fault> {
    let group = usize::try_from(number).ok().filter(|group| *group < regex.captures_len());
    group.ok_or_else(|| format!("the regular expression has no group {number}"))
}

struct Matcher {
    regex: Rc<Regex>,
    groups: CaptureLocations,
}

impl Matcher {
    fn new(source: &str) -> Result<Self, Fault> {
        pattern::regex(source).map(|regex| Self { groups: regex.capture_locations(), regex })
    }

    /// Where the next match starts and ends. Finding its groups too is several times slower.
    #[inline]
    fn find(&mut self, text: &str, from: usize, with_groups: bool) -> Option<(usize, usize)> {
        let found = match with_groups {
            true => self.regex.captures_read_at(&mut self.groups, text, from),
            false => self.regex.find_at(text, from),
        };
        found.map(|found| (found.start(), found.end()))
    }
}

fn first_match(call: &mut Call<'_>) -> Column {
    let mut last = Last::new();
    call.map(|row| {
        let (text, matcher) = (row.text(0), last.get(row.text(1), Matcher::new)?);
        let found = match if row.arity() > 2 { group(&matcher.regex, row.int(2))? } else { 0 } {
            0 => matcher.find(text, 0, false),
            group => matcher.find(text, 0, true).and_then(|_| matcher.groups.get(group)),
        };
        Ok(found.map_or(Value::Null, |(start, end)| Value::Text(&text[start..end])))
    })
}

fn replace(call: &mut Call<'_>) -> Column {
    let mut last = Last::new();
    call.map_text(|row, out| {
        let (text, matcher, replacement) = (row.text(0), last.get(row.text(1), Matcher::new)?, row.text(2));
        let (mut copied, mut from, with_groups) = (0, 0, replacement.contains('$'));
        while from <= text.len()
            && let Some((start, end)) = matcher.find(text, from, with_groups)
        {
            out.push_str(&text[copied..start]);
            let group = |group| matcher.groups.get(group).map_or("", |(start, end)| &text[start..end]);
            expand(replacement, &matcher.regex, group, out)?;
            copied = end;
            from = if start < end { end } else { end + text[end..].chars().next().map_or(1, char::len_utf8) };
        }
        out.push_str(&text[copied..]);
        Ok(())
    })
}

/// `regex` has its own expansion, but it reads `$2_` as the name of a group, and puts nothing for a missing one.
fn expand<'t>(
    replacement: &str,
    regex: &Regex,
    group: impl Fn(usize) -> &'t str,
    out: &mut String,
) -> Result<(), Fault> {
    let mut rest = replacement;
    while let Some((plain, after)) = rest.split_once('$') {
        out.push_str(plain);
        let (inserted, length) = match after.as_bytes() {
            [b'0'..=b'9' | b'{', ..] => {
                let (number, length) = reference(after, regex).ok_or_else(|| {
                    let replacement = excerpt(replacement, 100);
                    format!("`{replacement}` names a group that the regular expression lacks; a dollar sign is `$$`")
                })?;
                (group(number), length)
            }
            after => ("$", usize::from(after.starts_with(b"$"))),
        };
        out.push_str(inserted);
        check_size(out.len())?;
        rest = &after[length..];
    }
    out.push_str(rest);
    check_size(out.len())
}

/// The group that `1`, `12`, `{1}` or `{name}` stands for, and the bytes that say so.
fn reference(text: &str, regex: &Regex) -> Option<(usize, usize)> {
    let numbered = |digits: &str| digits.parse().ok().filter(|number| *number < regex.captures_len());
    let Some(braced) = text.strip_prefix('{') else {
        return [2, 1].into_iter().find_map(|length| Some((numbered(text.get(..length)?)?, length)));
    };
    let name = braced.split_once('}')?.0;
    Some((numbered(name).or_else(|| regex.capture_names().position(|known| known == Some(name)))?, name.len() + 2))
}
