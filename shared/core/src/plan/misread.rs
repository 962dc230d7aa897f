//! When YAML reads a line otherwise than it was meant, the mistakes that follow make no sense. They are
//! replaced by the cause: a value with characters that YAML wants for itself, or a space that is not one.

use crate::json;
use crate::mistake::{Document, Mistake, Mistakes};

/// One false space can break the syntax anywhere near it.
pub fn explain_syntax(document: &Document, mistake: Mistake) -> Mistakes {
    explain(document, Vec::from_iter(false_spaces(document.text()).is_empty().then_some(mistake)))
}

pub fn explain(document: &Document, mut mistakes: Vec<Mistake>) -> Mistakes {
    const LONGEST_LINE: usize = 500;
    let is_yaml = |mistake: &Mistake| !document.tables.iter().any(|table| table.contains(&mistake.span.start));
    let false_spaces: Vec<_> = false_spaces(document.text()).into_iter().filter(is_yaml).collect();
    let is_explained = |line| false_spaces.iter().any(|space| document.line(space.span.start) == line);
    mistakes.retain(|mistake| !is_explained(document.line(mistake.span.start)));
    for mistake in mistakes.iter_mut().filter(|mistake| is_yaml(mistake)) {
        let line = document.line(mistake.span.start);
        if line.len() > LONGEST_LINE || document.is_hidden(&line) {
            continue;
        }
        let written = document.text()[line.clone()].trim();
        if let Some(quoted) = requote(written).filter(|quoted| quoted != written && !written.contains("auth")) {
            let start = line.end - document.text()[line.clone()].trim_start().len();
            let message = "this line is not valid YAML, or not the YAML that was meant: a value needs quotes";
            *mistake = Mistake::new(&(start..line.end), message).help(format!("write it as: {quoted}"));
        }
    }
    mistakes.extend(false_spaces);
    document.mistakes(mistakes)
}

/// Text copied from a web page or a chat has these in its indentation, or after a dash or a key.
fn false_spaces(text: &str) -> Vec<Mistake> {
    let (mut mistakes, mut end, mut block) = (Vec::new(), 0, None);
    for line in text.split_inclusive(['\n', '\r']) {
        end += line.len();
        // The lines under a `|` or a `>` are text, such as SQL, in which any character is at home.
        let indent = line.len() - line.trim_start_matches(' ').len();
        if line.trim_ascii().is_empty() || block.is_some_and(|outer| indent > outer) {
            continue;
        }
        block = line.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']).then_some(indent);
        let rest = line.trim_start_matches([' ', '-']);
        let rest = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').strip_prefix(':').unwrap_or(rest);
        if let Some(space) = rest.chars().next().filter(|c| c.is_whitespace() && !c.is_ascii()) {
            let (at, code) = (end - rest.len(), u32::from(space));
            let message = format!("this is the character U+{code:04X}, which YAML does not take for a space");
            mistakes.push(Mistake::new(&(at..at + space.len_utf8()), message).help("type a plain space".to_owned()));
        }
    }
    mistakes
}

fn requote(line: &str) -> Option<String> {
    let (dash, rest) = line.strip_prefix("- ").map_or(("", line), |rest| ("- ", rest));
    let (rest, comment) = rest.split_at(find_outside(rest, " #").unwrap_or(rest.len()));
    Some(format!("{dash}{}{comment}", member(rest, false)?))
}

/// `key: value`, or a value alone.
fn member(text: &str, in_flow: bool) -> Option<String> {
    match find_outside(text, ": ") {
        Some(colon) => Some(format!("{}: {}", &text[..colon], value(&text[colon + 2..], in_flow)?)),
        None => value(text, in_flow),
    }
}

/// Keeps the spacing, so a line that needs no quotes comes back as it was.
fn value(text: &str, in_flow: bool) -> Option<String> {
    let bare = text.trim();
    let quoted = if bare.starts_with(['{', '[']) {
        let mut rest = bare[1..].strip_suffix(['}', ']'])?;
        let mut members = Vec::new();
        while let Some(comma) = find_outside(rest, ",") {
            members.push(member(&rest[..comma], true)?);
            rest = &rest[comma + 1..];
        }
        members.push(member(rest, true)?);
        format!("{}{}{}", &bare[..1], members.join(","), &bare[bare.len() - 1..])
    } else if needs_quotes(bare, in_flow) {
        json::string(bare)
    } else {
        return Some(text.into());
    };
    Some(text.replacen(bare, &quoted, 1))
}

fn needs_quotes(text: &str, in_flow: bool) -> bool {
    match text.chars().next() {
        Some(quote @ ('\'' | '"')) => {
            let inner = if quote == '"' {
                text[1..].replace("\\\\", "").replace("\\\"", "")
            } else {
                text[1..].replace("''", "")
            };
            inner.find(quote).is_some_and(|end| end + 1 < inner.len() && !inner[end + 1..].starts_with([':', ',']))
        }
        Some('`' | '!' | '@' | '%') => true,
        _ if in_flow => text.contains([',', '[', '{']),
        // Only a quote or a bracket tells a colon in an expression from a second key on the line.
        _ => (text.contains(": ") && find_outside(text, ": ").is_none()) || text.contains(" #"),
    }
}

/// The first `wanted` that is in no quotes or brackets.
fn find_outside(text: &str, wanted: &str) -> Option<usize> {
    let (mut depth, mut quote) = (0, None);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) if c == open && !text[..at].ends_with('\\') => quote = None,
            (Some(_), _) => {}
            (None, _) if depth == 0 && text[at..].starts_with(wanted) => return Some(at),
            (None, '\'' | '"' | '`') if !text[..at].ends_with(char::is_alphanumeric) => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::requote;

    #[test]
    fn quotes_what_yaml_would_misread() {
        for (line, quoted) in [
            ("- map: {a: left(b, 2), c: d}", r#"- map: {a: "left(b, 2)", c: d}"#),
            ("auth: {bearer: ${secrets.t}} # why", r#"auth: {bearer: "${secrets.t}"} # why"#),
            ("- filter: 'a' == b", r#"- filter: "'a' == b""#),
            ("name: `First Name`", r#"name: "`First Name`""#),
            ("a: concat('x: ', b)", r#"a: "concat('x: ', b)""#),
        ] {
            assert_eq!(requote(line).unwrap(), quoted);
        }
    }

    #[test]
    fn leaves_good_lines_alone() {
        for line in
            ["a: left(b, 2)", r#"- sql: {key: [a, b], url: "x:${y}"}"#, r#""a": "b \" c","#, "a: 'it''s'", "a: b's # c"]
        {
            assert_eq!(requote(line).unwrap(), line);
        }
    }
}
