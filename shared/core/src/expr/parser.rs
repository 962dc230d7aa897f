//! The grammar, by precedence climbing.

use super::ast::{Dialect, Expr, Kind, Namespace};
use super::lexer::{Lexer, Text, Token};
use super::{Constant, functions};
use crate::json::{Part, Path};
use crate::limits::{EXPRESSION_DEPTH, NESTING_DEPTH, NUMERIC_DIGITS};
use crate::mistake::{Mistake, Span};
use crate::value::{Digits, Type, Value};
use crate::wording::suggestion;

type Parsed<T> = Result<T, Mistake>;

/// From loosest to tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Whole,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Negation,
}

/// The spellings of each infix operator, starting with its name.
const INFIX: [(&[&str], Level); 17] = [
    (&["or", "||"], Level::Or),
    (&["and", "&&"], Level::And),
    (&["==", "="], Level::Comparison),
    (&["!=", "<>"], Level::Comparison),
    (&["<"], Level::Comparison),
    (&["<="], Level::Comparison),
    (&[">"], Level::Comparison),
    (&[">="], Level::Comparison),
    (&["in"], Level::Comparison),
    (&["like"], Level::Comparison),
    (&["is"], Level::Comparison),
    (&["not"], Level::Comparison),
    (&["+"], Level::Sum),
    (&["-"], Level::Sum),
    (&["*"], Level::Product),
    (&["/"], Level::Product),
    (&["%"], Level::Product),
];

const RESERVED: [&str; 8] = ["and", "or", "in", "is", "when", "then", "else", "end"];

pub fn parse(text: Text<'_>) -> Parsed<Expr> {
    Parser::whole(text, |parser| parser.expression(Level::Whole))
}

/// The same grammar, with the advice that holds in a task.
pub fn parse_in_task(text: Text<'_>) -> Parsed<Expr> {
    Parser::whole(text, |parser| {
        parser.dialect = Dialect::Task;
        parser.expression(Level::Whole)
    })
}

/// `customer.name` or `items[0].qty:Int`
pub fn parse_field(text: Text<'_>) -> Parsed<(Path, Option<Type>)> {
    Parser::whole(text, |parser| Ok((parser.path()?, parser.eat(":")?.then(|| parser.type_name()).transpose()?)))
}

/// `meta.next`, or `$` for the whole value.
pub fn parse_path(text: Text<'_>) -> Parsed<Path> {
    if text.text == "$" { Ok(Path::default()) } else { Parser::whole(text, Parser::path) }
}

pub fn parse_type(text: Text<'_>) -> Parsed<Type> {
    Parser::whole(text, Parser::type_name)
}

/// The expression of a `${…}` that starts at byte `at`, and the byte after its `}`.
pub(super) fn parse_embedded(text: Text<'_>, at: usize) -> Parsed<(Expr, usize)> {
    let mut parser = Parser::new(text, at)?;
    let expr = parser.expression(Level::Whole)?;
    if parser.is("}") { Ok((expr, parser.lexer.at)) } else { Err(parser.expected("`}`")) }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Span,
    /// Where the token before this one ended.
    end: usize,
    nesting: usize,
    dialect: Dialect,
}

impl<'a> Parser<'a> {
    fn new(text: Text<'a>, at: usize) -> Parsed<Self> {
        let mut lexer = Lexer::new(text, at);
        let (token, span) = lexer.token()?;
        Ok(Self { lexer, token, end: span.start, span, nesting: 0, dialect: Dialect::Pipeline })
    }

    fn whole<T>(text: Text<'a>, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut parser = Self::new(text, 0)?;
        let parsed = rule(&mut parser)?;
        match parser.token {
            Token::End => Ok(parsed),
            Token::Word(word) if parser.dialect == Dialect::Task => {
                let function = functions::of_task(word).ok().map(|function| function.name);
                let help = function.map(|name| format!("`{name}` is a function, as in `$1|{name}(…)`"));
                Err(parser.expected("the end").help(help))
            }
            Token::Word(_) => Err(parser
                .expected("the end")
                .help("a name with spaces goes in backticks, and text in quotes".to_owned())),
            _ => Err(parser.expected("the end")),
        }
    }

    fn advance(&mut self) -> Parsed<Token<'a>> {
        self.end = self.span.end;
        let (token, span) = self.lexer.token()?;
        self.span = span;
        Ok(std::mem::replace(&mut self.token, token))
    }

    /// Whether the token is this symbol or keyword.
    fn is(&self, wanted: &str) -> bool {
        matches!(self.token, Token::Symbol(text) | Token::Word(text) if text.eq_ignore_ascii_case(wanted))
    }

    fn eat(&mut self, wanted: &str) -> Parsed<bool> {
        if self.is(wanted) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.eat(wanted)? { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expected(&self, wanted: &str) -> Mistake {
        let found = match &self.token {
            Token::End => "the end".into(),
            Token::Symbol(text) | Token::Word(text) => format!("`{text}`"),
            Token::Quoted(_) | Token::Position(_) => "a column".into(),
            Token::Literal(constant) => if constant.ty == Type::Text { "text" } else { "a number" }.into(),
        };
        Mistake::new(&self.span, format!("expected {wanted}, found {found}"))
    }

    fn too_deep(&self) -> Mistake {
        Mistake::new(&self.span, format!("the expression is more than {EXPRESSION_DEPTH} levels deep"))
    }

    /// The node that began at `start` and ends with the last token taken.
    fn node(&self, kind: Kind, start: usize) -> Parsed<Expr> {
        let depth = 1 + match &kind {
            Kind::Call { args, .. } => args.iter().map(|arg| arg.depth).max().unwrap_or(0),
            Kind::Cast(value, _) => value.depth,
            _ => 0,
        };
        if depth > EXPRESSION_DEPTH + 1 {
            Err(self.too_deep())
        } else {
            Ok(Expr { kind, span: start..self.end, depth })
        }
    }

    fn call(&self, name: &str, name_span: &Span, args: Vec<Expr>) -> Parsed<Expr> {
        let start = args.first().map_or(name_span.start, |first| first.span.start.min(name_span.start));
        self.node(
            Kind::Call { name: name.into(), name_span: name_span.clone(), args, dialect: Dialect::Pipeline },
            start,
        )
    }

    /// An operand, and the operators after it that bind tighter than `floor`.
    fn expression(&mut self, floor: Level) -> Parsed<Expr> {
        if self.nesting > EXPRESSION_DEPTH {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let mut left = self.operand()?;
        while let Some(&(spellings, level)) = INFIX.iter().find(|(spellings, _)| spellings.iter().any(|s| self.is(s)))
            && level > floor
        {
            left = self.infix(left, spellings, level)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn infix(&mut self, left: Expr, spellings: &[&str], level: Level) -> Parsed<Expr> {
        let (name, at) = (spellings[0], self.span.clone());
        self.advance()?;
        let mut args = vec![left];
        match name {
            "is" => {
                let name = if self.eat("not")? { "isNotNull" } else { "isNull" };
                self.expect("null")?;
                return self.call(name, &at, args);
            }
            "not" => {
                let name = ["in", "like"].into_iter().find(|name| self.is(name));
                let name = name.ok_or_else(|| self.expected("`in` or `like`"))?;
                let test = self.infix(args.remove(0), &[name], level)?;
                return self.call("not", &at, vec![test]);
            }
            "in" => {
                self.expect("(")?;
                self.arguments(&mut args)?;
            }
            _ => args.push(self.expression(level)?),
        }
        // A chain of `and` or `or` is one call, so a long one is not a deep one.
        while level <= Level::And && spellings.iter().any(|spelling| self.is(spelling)) {
            self.advance()?;
            args.push(self.expression(level)?);
        }
        match (name, args.iter().rposition(|arg| arg.is_literal(Type::Null))) {
            ("==" | "!=", Some(null)) => {
                args.remove(null);
                self.call(if name == "==" { "isNull" } else { "isNotNull" }, &at, args)
            }
            _ => self.call(name, &at, args),
        }
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let at = self.span.clone();
        if self.eat("not")? || self.eat("!")? {
            let test = self.expression(Level::Not)?;
            return self.call("not", &at, vec![test]);
        }
        if self.eat("-")? {
            let value = self.expression(Level::Negation)?;
            return self.negation(value, &at);
        }
        let value = self.primary()?;
        self.suffixes(value)
    }

    fn negation(&self, value: Expr, at: &Span) -> Parsed<Expr> {
        // The least Int has no positive twin, so its digits alone were read as a Numeric.
        if let Kind::Literal(constant) = &value.kind
            && matches!(constant.value(), Value::Numeric(n) if n.scale() == 0 && n.negated().to_int() == Some(i64::MIN))
        {
            return self.node(Kind::Literal(Constant::new(Type::Int, Value::Int(i64::MIN)).into()), at.start);
        }
        self.call("-", at, vec![value])
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let at = self.span.clone();
        if self.eat("(")? {
            let inner = self.expression(Level::Whole)?;
            self.expect(")")?;
            return Ok(Expr { span: at.start..self.end, ..inner });
        }
        if self.eat("case")? {
            return self.case(&at);
        }
        if RESERVED.iter().any(|word| self.is(word)) {
            let help = "a column with a keyword for its name goes in backticks";
            return Err(self.expected("a value").help((self.dialect == Dialect::Pipeline).then(|| help.to_owned())));
        }
        let missing = self.expected("a value");
        let kind = match self.advance()? {
            Token::Literal(constant) => Kind::Literal(constant),
            Token::Quoted(name) => Kind::Column(name, true),
            Token::Position(number) => Kind::Position(number),
            Token::Symbol("$*") => Kind::AllColumns,
            Token::Word(word) => return self.word(word, &at),
            Token::Symbol(_) | Token::End => return Err(missing),
        };
        self.node(kind, at.start)
    }

    fn word(&mut self, word: &str, at: &Span) -> Parsed<Expr> {
        let kind = match (word.to_ascii_lowercase().as_str(), Namespace::named(word)) {
            ("null", _) => Kind::Literal(Constant::null(Type::Null).into()),
            (truth @ ("true" | "false"), _) => {
                Kind::Literal(Constant::new(Type::Bool, Value::Bool(truth == "true")).into())
            }
            (_, Some(namespace)) if self.eat(".")? => Kind::Global(namespace, self.name()?),
            _ if self.eat("(")? => {
                let mut args = Vec::new();
                self.arguments(&mut args)?;
                return self.call(word, at, args);
            }
            _ => Kind::Column(word.into(), false),
        };
        self.node(kind, at.start)
    }

    fn case(&mut self, at: &Span) -> Parsed<Expr> {
        let mut args = Vec::new();
        while args.is_empty() || self.is("when") {
            for keyword in ["when", "then"] {
                self.expect(keyword)?;
                args.push(self.expression(Level::Whole)?);
            }
        }
        if self.eat("else")? {
            args.push(self.expression(Level::Whole)?);
        }
        self.expect("end")?;
        self.call("multiIf", at, args)
    }

    /// `.name`, `[index]`, `|function` and `:Type`, from left to right.
    fn suffixes(&mut self, mut value: Expr) -> Parsed<Expr> {
        loop {
            let (start, at) = (value.span.start, self.span.clone());
            value = if self.eat(".")? {
                let name = Constant::text(&self.name()?);
                self.call("[]", &at, vec![value, self.node(Kind::Literal(name.into()), at.end)?])?
            } else if self.eat("[")? {
                let index = self.expression(Level::Whole)?;
                self.expect("]")?;
                self.call("[]", &at, vec![value, index])?
            } else if self.eat("|")? {
                self.piped(value)?
            } else if self.eat(":")? {
                let ty = self.type_name()?;
                self.node(Kind::Cast(value.into(), ty), start)?
            } else {
                return Ok(value);
            };
        }
    }

    fn piped(&mut self, value: Expr) -> Parsed<Expr> {
        let (Token::Word(name), at) = (&self.token, self.span.clone()) else {
            return Err(self.expected("the name of a function"));
        };
        let (name, mut args) = (*name, vec![value]);
        self.advance()?;
        if self.eat("(")? {
            self.arguments(&mut args)?;
        }
        self.call(name, &at, args)
    }

    /// What follows a `(`, with its `)`.
    fn arguments(&mut self, args: &mut Vec<Expr>) -> Parsed<()> {
        let mut more = !self.is(")");
        while more {
            args.push(self.expression(Level::Whole)?);
            more = self.eat(",")?;
        }
        if self.eat(")")? { Ok(()) } else { Err(self.expected("`,` or `)`")) }
    }

    fn name(&mut self) -> Parsed<String> {
        let name = match &self.token {
            Token::Word(name) => (*name).to_owned(),
            Token::Quoted(name) => name.clone(),
            _ => return Err(self.expected("a name")),
        };
        self.advance().map(|_| name)
    }

    fn whole_number(&mut self) -> Parsed<i64> {
        let sign = if self.eat("-")? { -1 } else { 1 };
        match if let Token::Literal(constant) = &self.token { constant.value() } else { Value::Null } {
            Value::Int(number) => self.advance().map(|_| sign * number),
            _ => Err(self.expected("a whole number")),
        }
    }

    fn path(&mut self) -> Parsed<Path> {
        let mut parts = if self.is("[") { Vec::new() } else { vec![Part::Key(self.name()?)] };
        while parts.len() <= NESTING_DEPTH {
            if self.eat(".")? {
                parts.push(Part::Key(self.name()?));
            } else if self.eat("[")? {
                parts.push(self.subscript()?);
                self.expect("]")?;
            } else if matches!(self.token, Token::Symbol(symbol) if symbol != ":") {
                let help = "a name with such a character goes in backticks, and calculations go in a `map` step";
                return Err(self.expected("a path such as `items[0].sku`").help(help.to_owned()));
            } else {
                return Ok(Path(parts));
            }
        }
        Err(Mistake::new(&self.span, format!("the path is more than {NESTING_DEPTH} levels deep")))
    }

    fn subscript(&mut self) -> Parsed<Part> {
        if let Token::Literal(constant) = &self.token
            && let Value::Text(key) = constant.value()
        {
            let key = Part::Key(key.into());
            return self.advance().map(|_| key);
        }
        self.whole_number().map(Part::Index)
    }

    fn type_name(&mut self) -> Parsed<Type> {
        let (Token::Word(name), at) = (&self.token, self.span.clone()) else { return Err(self.expected("a type")) };
        let Some(ty) = Type::ALL.into_iter().find(|ty| ty.name().eq_ignore_ascii_case(name)) else {
            let help = suggestion(name, Type::ALL.map(Type::name));
            return Err(Mistake::new(&at, format!("there is no type `{name}`")).help(help));
        };
        self.advance()?;
        if ty != Type::NUMERIC || !self.eat("(")? {
            return Ok(ty);
        }
        let precision = self.whole_number()?;
        let scale = if self.eat(",")? { self.whole_number()? } else { 0 };
        self.expect(")")?;
        if !(1..=NUMERIC_DIGITS.into()).contains(&precision) || !(0..=precision).contains(&scale) {
            let message = format!("a Numeric has 1 to {NUMERIC_DIGITS} digits, and no more decimals than digits");
            return Err(Mistake::new(&(at.start..self.end), message));
        }
        Ok(Type::Numeric(Some(Digits { precision: precision as u8, scale: scale as u8 })))
    }
}
