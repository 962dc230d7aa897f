//! Finds the `:name` parameters in SQL text. It knows just enough of each database's syntax to pass over
//! strings, quoted names and comments.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Postgres,
    MySql,
    Sqlite,
}

/// One statement.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Scanned {
    /// The place of each `:name`, with its colon.
    pub parameters: Vec<Range<usize>>,
    /// The place of each `?`.
    pub marks: Vec<usize>,
    /// Where it ends, which is before any closing `;`.
    pub end: usize,
    /// Where another statement starts, if one does.
    pub second: Option<usize>,
}

impl Flavor {
    pub const ALL: [Self; 3] = [Self::Postgres, Self::MySql, Self::Sqlite];

    pub fn quote(self, name: &str) -> String {
        match self {
            Self::Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
            // SQLite would take a name in double quotes for a string if there is no such column.
            Self::MySql | Self::Sqlite => format!("`{}`", name.replace('`', "``")),
        }
    }

    pub fn scan(self, text: &str) -> Scanned {
        let (mut scanned, mut at) = (Scanned { end: text.len(), ..Scanned::default() }, 0);
        while let Some(first) = text[at..].chars().next() {
            let rest = &text[at..];
            if let Some(length) = self.comment(rest).or(first.is_whitespace().then_some(first.len_utf8())) {
                at += length;
                continue;
            }
            if first == ';' {
                scanned.end = scanned.end.min(at);
            } else if scanned.end < at {
                scanned.second = Some(at);
                break;
            }
            // After a word, a colon is part of a slice such as `a[from:to]`, or ends a label.
            let is_parameter = !text[..at].ends_with(is_in_word)
                && rest.strip_prefix(':').is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'));
            let length = if is_parameter { 1 + word(&rest[1..]) } else { self.token(rest, first) };
            scanned.parameters.extend(is_parameter.then_some(at..at + length));
            scanned.marks.extend((first == '?').then_some(at));
            at += length;
        }
        scanned
    }

    /// The length of the comment at the start of `text`.
    fn comment(self, text: &str) -> Option<usize> {
        let is_line = match (self, text.strip_prefix("--")) {
            (Self::MySql, Some(after)) => after.is_empty() || after.starts_with(char::is_whitespace),
            (Self::MySql, None) => text.starts_with('#'),
            (_, after) => after.is_some(),
        };
        if is_line {
            return Some(text.find('\n').unwrap_or(text.len()));
        }
        let (mut depth, mut at) = (1, text.starts_with("/*").then_some(2)?);
        while depth > 0 && at < text.len() {
            match &text.as_bytes()[at..] {
                [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
                [b'/', b'*', ..] if self == Self::Postgres => (depth, at) = (depth + 1, at + 2),
                _ => at += 1,
            }
        }
        Some(at)
    }

    /// The length of the word, string, quoted name or sign at the start of `text`.
    fn token(self, text: &str, first: char) -> usize {
        match (self, first) {
            (Self::MySql, '\'' | '"') => quoted(text, first, true),
            (_, '\'' | '"') | (Self::MySql | Self::Sqlite, '`') => quoted(text, first, false),
            (Self::Sqlite, '[') => quoted(text, ']', false),
            (Self::Postgres, 'e' | 'E') if text[1..].starts_with('\'') => 1 + quoted(&text[1..], '\'', true),
            (Self::Postgres, '$')
                if let Some(tag) = text.get(..word(&text[1..]) + 2).filter(|tag| tag.ends_with('$')) =>
            {
                text[tag.len()..].find(tag).map_or(text.len(), |at| at + 2 * tag.len())
            }
            (_, ':') if text.starts_with("::") => 2,
            _ if is_in_word(first) => text.find(|c| !is_in_word(c) && c != '$').unwrap_or(text.len()),
            _ => first.len_utf8(),
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word(text: &str) -> usize {
    text.find(|c| !is_in_word(c)).unwrap_or(text.len())
}

fn quoted(text: &str, close: char, has_escapes: bool) -> usize {
    let mut chars = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = chars.next() {
        if c == '\\' && has_escapes {
            chars.next();
        } else if c == close && (close == ']' || chars.next_if(|(_, next)| *next == close).is_none()) {
            return at + 1;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::Flavor::{self, MySql, Postgres, Sqlite};

    fn names(flavor: Flavor, text: &str) -> String {
        flavor.scan(text).parameters.into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn strings_names_comments_and_casts_are_left_alone() {
        for flavor in Flavor::ALL {
            let text = "select ':x''s :x', \":x\", a::text, :a::int, b[c:d] /* :x */ -- :x\n where (:b,:名_1)=:a";
            assert_eq!(names(flavor, text), ":a:b:名_1:a", "{flavor:?}");
        }
    }

    #[test]
    fn each_database_has_its_own_quotes_and_comments() {
        assert_eq!(names(Postgres, r"'\' :a e'\' :x' $$ :x $$ $t$ $$ :x $t$ /* /* */ :x */ a$b$ # :b"), ":a:b");
        assert_eq!(names(MySql, "'\\' :x' `:x` /* /* */ :a 1--:b # :x"), ":a:b");
        assert_eq!(names(Sqlite, r"'\' :a [:x] `:x` --:x"), ":a");
    }

    #[test]
    fn a_statement_ends_at_its_semicolon() {
        let ends = |text| (Postgres.scan(text).end, Postgres.scan(text).second);
        assert_eq!([ends("a ';'"), ends("a ;; -- b"), ends("a; b")], [(5, None), (2, None), (1, Some(3))]);
    }

    #[test]
    fn no_text_makes_it_panic() {
        let pieces = ["'", "\"", "`", "[", "]", "\\", "$", "e", ":", ";", "-", "/", "*", "#", " ", "\n", "名"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(Flavor::ALL.iter().all(|flavor| text.is_char_boundary(flavor.scan(&text).end)), "{text}");
        }
    }
}
