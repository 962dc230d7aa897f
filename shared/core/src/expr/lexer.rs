use super::Constant;
use crate::mistake::{Mistake, Span};
use crate::value::{Decimal, Type, Value, parse_float};

/// Text to parse, and where each of its bytes stands in the document.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub text: &'a str,
    /// One for each byte and one for the end, or none if the text is the whole document.
    pub offsets: &'a [usize],
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, offsets: &[] }
    }
}

impl Text<'_> {
    pub fn span(&self, start: usize, end: usize) -> Span {
        let locate = |at| self.offsets.get(at).copied().unwrap_or(at);
        locate(start)..locate(end)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Token<'a> {
    Literal(Box<Constant>),
    /// A name or a keyword.
    Word(&'a str),
    /// A name in backticks.
    Quoted(String),
    Position(usize),
    Symbol(&'static str),
    End,
}

const SYMBOLS: [&str; 26] = [
    "==", "!=", "<>", "<=", ">=", "&&", "||", "$*", "=", "<", ">", "!", "+", "-", "*", "/", "%", "|", ":", ".", ",",
    "(", ")", "[", "]", "}",
];

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `name` can be written without backticks.
pub fn is_bare_name(name: &str) -> bool {
    name.starts_with(starts_name) && name.chars().all(continues_name)
}

pub(super) struct Lexer<'a> {
    source: Text<'a>,
    /// The byte after the last token.
    pub at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: Text<'a>, at: usize) -> Self {
        Self { source, at }
    }

    pub fn token(&mut self) -> Result<(Token<'a>, Span), Mistake> {
        self.take_while(char::is_whitespace);
        let start = self.at;
        let token = self.read();
        let span = self.source.span(start, self.at);
        token.map(|token| (token, span.clone())).map_err(|message| Mistake::new(&span, message))
    }

    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn take_while(&mut self, holds: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !holds(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.rest().starts_with(wanted);
        self.at += if found { wanted.len_utf8() } else { 0 };
        found
    }

    fn bump(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    fn read(&mut self) -> Result<Token<'a>, String> {
        let rest = self.rest();
        match rest.as_bytes() {
            [] => Ok(Token::End),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number().map(|number| Token::Literal(number.into())),
            [quote @ (b'\'' | b'"'), ..] => {
                Ok(Token::Literal(Constant::text(&self.quoted(char::from(*quote))?).into()))
            }
            [b'`', ..] => self.quoted('`').map(Token::Quoted),
            [b'$', b'0'..=b'9', ..] => {
                self.bump();
                Ok(Token::Position(self.take_while(|c| c.is_ascii_digit()).parse().unwrap_or(usize::MAX)))
            }
            [b'$', b'{', ..] => {
                self.at += 2;
                Err("this is already an expression: write the name without `${…}`".into())
            }
            _ if rest.starts_with(starts_name) => Ok(Token::Word(self.take_while(continues_name))),
            _ => match SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
                Some(symbol) => {
                    self.at += symbol.len();
                    Ok(Token::Symbol(symbol))
                }
                None => Err(format!(
                    "unexpected `{}`; text goes in straight quotes, and a name with such a character in backticks",
                    self.bump().unwrap_or_default()
                )),
            },
        }
    }

    fn number(&mut self) -> Result<Constant, String> {
        let start = self.at;
        let is_digit = |c: char| c.is_ascii_digit();
        self.take_while(is_digit);
        if self.eat('.') {
            self.take_while(is_digit);
        }
        let is_float = matches!(
            self.rest().as_bytes(),
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]
        );
        self.at += if is_float { 2 } else { 0 };
        self.take_while(continues_name);
        let text = &self.source.text[start..self.at];
        if text.parse::<f64>().is_err() {
            return Err(format!("`{text}` is not a number; a name that starts with a digit goes in backticks"));
        }
        let number = match text.parse() {
            Ok(int) => Some(Constant::new(Type::Int, Value::Int(int))),
            _ if is_float => parse_float(text).map(|float| Constant::new(Type::Float, Value::Float(float))),
            _ => Decimal::parse(text).map(|decimal| Constant::new(Type::NUMERIC, Value::Numeric(decimal))),
        };
        number
            .ok_or_else(|| "this number is too long: a Numeric has 38 digits, and a Float spans 1e-323 to 1e308".into())
    }

    fn quoted(&mut self, quote: char) -> Result<String, String> {
        self.bump();
        let mut text = String::new();
        loop {
            match self.bump().ok_or_else(|| format!("this {quote} is never closed"))? {
                c if c == quote && !self.eat(quote) => return Ok(text),
                '\\' if quote != '`' => text.push(self.escape()?),
                c => text.push(c),
            }
        }
    }

    /// Any other backslash stays, so that `'\d+'` is a regular expression.
    fn escape(&mut self) -> Result<char, String> {
        let escapes = [('\\', '\\'), ('\'', '\''), ('"', '"'), ('n', '\n'), ('t', '\t'), ('r', '\r')];
        if let Some((_, meaning)) = escapes.into_iter().find(|(letter, _)| self.eat(*letter)) {
            return Ok(meaning);
        }
        let Some(first) = self.code_unit("u") else { return Ok('\\') };
        let second = (0xD800..0xDC00).contains(&first).then(|| self.code_unit("\\u")).flatten();
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next().and_then(Result::ok);
        decoded.ok_or_else(|| format!("\\u{first:04x} is only half of a character"))
    }

    fn code_unit(&mut self, prefix: &str) -> Option<u16> {
        let hex = self.rest().strip_prefix(prefix)?.get(..4).filter(|hex| !hex.starts_with('+'))?;
        u16::from_str_radix(hex, 16).ok().inspect(|_| self.at += prefix.len() + 4)
    }
}
