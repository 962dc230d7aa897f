//! Reads settings with `${…}`. What needs no row, request or reply is worked out here, once.

use granit_parser::ScalarKind;

use super::filled::Filled;
use super::late::{Insert, JsonTemplate, Reach, Setting};
use super::reader::Reader;
use super::yaml::{Kind, Node};
use crate::expr::{Checker, Constant, Expr, Namespace, Piece, Schema, Template};
use crate::json::{self, Tree};
use crate::mistake::Mistake;
use crate::value::{Type, Value};

/// Names that are not there everywhere, and where they are.
const ELSEWHERE: [(&str, &str); 3] = [
    ("parent", "`parent.NAME` is there in the request of a source with `for_each`, but for its `auth`"),
    ("auth", "`auth.token` is there in a request whose `auth` is `oauth2` or `login`"),
    (
        "request",
        "a request has `request.time` and `.nonce`; its `query` and `headers` also `.method`, `.path`, `.query` and `.body`",
    ),
];

type Make<T> = fn(&Filled) -> Result<T, Mistake>;

impl Reader<'_> {
    /// If it has no late `${…}`, it must be fit to `make` something of.
    pub fn setting<T>(&mut self, node: &Node, reach: &Reach, make: Make<T>) -> Option<(Setting, Option<T>)> {
        let Template(pieces) = self.syntax(node, Template::parse)?;
        let pieces = self.each(pieces, |reader, piece| match piece {
            Piece::Written(text) => Some(Piece::Written(text)),
            Piece::Inserted(expr) => reader.insert(expr, reach).map(Piece::Inserted),
        });
        let setting = Setting { pieces: pieces?, span: node.span.clone() };
        match setting.known(&self.context.zone).as_ref().map(make).transpose() {
            Ok(made) => Some((setting, made)),
            Err(mistake) => self.mistake(mistake),
        }
    }

    fn insert(&mut self, expr: Expr, reach: &Reach) -> Option<Insert> {
        let (expr, schema) = reach.resolve(expr);
        if !expr.reads_row() {
            return self.evaluate(&expr).map(Insert::Known);
        }
        let is_missing = |name: &str| !schema.is_open && schema.fields.iter().all(|field| field.name != name);
        if let Some((_, place)) = ELSEWHERE.iter().find(|(name, _)| expr.columns().contains(name) && is_missing(name)) {
            return self.mistake(Mistake::new(&expr.span, "this cannot be read here").help((*place).to_owned()));
        }
        self.note_needs(&expr);
        self.check(|checker| checker.value(&expr, &schema, &[])).map(|_| Insert::Late(expr))
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Option<Constant> {
        self.note_needs(expr);
        let has_values = !self.lacks_values;
        let program = self.check(|checker| {
            // What has no type now, such as a variable that is not set, is NULL for good, and `coalesce` passes over it.
            if has_values {
                *checker = Checker::with_rows(checker.context);
            }
            checker.value(expr, &Schema::default(), &[])
        })?;
        if self.lacks_values {
            return None;
        }
        let constant = program.constant(&self.context.zone);
        let constant = constant.map_or_else(|fault| self.mistake(Mistake::new(&expr.span, fault)), Some)?;
        // Text that is made from a secret is one too.
        if let Value::Text(text) = constant.value()
            && expr.globals().iter().any(|(namespace, _)| *namespace == Namespace::Secrets)
        {
            self.redactor.add("template", text);
        }
        Some(constant)
    }

    /// A setting that can read no row.
    pub fn made<T>(&mut self, node: &Node, make: Make<T>) -> Option<T> {
        self.setting(node, &Reach::default(), make)?.1
    }

    pub fn value(&mut self, node: &Node) -> Option<Constant> {
        if node.is_null() { Some(Constant::null(Type::Null)) } else { self.made(node, Filled::value) }
    }

    pub fn text(&mut self, node: &Node) -> Option<String> {
        self.made(node, Filled::text)
    }

    /// As JSON. It is part of `what`, which is needed before a run has any values.
    pub fn constant(&mut self, node: &Node, what: &str) -> Option<String> {
        if node.has_template() {
            return self.wrong(node, format!("{what} takes no `${{…}}` here; write `$${{` for the text `${{`"));
        }
        self.json(node).map(|tree| tree.to_string())
    }

    /// As [`Self::constant`], for one value.
    pub fn literal<T>(&mut self, node: &Node, what: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        self.constant(node, what)?;
        self.parsed(node, parse)
    }

    pub fn json(&mut self, node: &Node) -> Option<Tree> {
        self.json_template(node, &Reach::default())?.fill(&|_| Err(())).ok()
    }

    /// YAML as JSON. A plain scalar is a number only if JSON would write it so: `007` and `NO` are text.
    pub fn json_template(&mut self, node: &Node, reach: &Reach) -> Option<JsonTemplate> {
        Some(match &node.kind {
            Kind::List(items) => JsonTemplate::Array(self.each(items, |reader, it| reader.json_template(it, reach))?),
            Kind::Map(_) => {
                let entries = self.entries(node)?;
                JsonTemplate::Object(self.each(entries, |reader, entry| {
                    Some((entry.key.clone(), reader.json_template(&entry.value, reach)?))
                })?)
            }
            Kind::Scalar(..) if node.is_null() => JsonTemplate::Known("null".into()),
            Kind::Scalar(text, ScalarKind::Plain) if json::validate(text).is_ok() => JsonTemplate::Known(text.clone()),
            Kind::Scalar(text, ScalarKind::Plain) if matches!(&**text, "True" | "TRUE" | "False" | "FALSE") => {
                JsonTemplate::Known(text.to_lowercase())
            }
            Kind::Scalar(..) => {
                let (setting, known) = self.setting(node, reach, Filled::json)?;
                known.map_or(JsonTemplate::Late(setting), JsonTemplate::Known)
            }
        })
    }
}
