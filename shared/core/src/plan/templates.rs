//! Settings with `${…}`. Values stay values: how one is inserted depends on what it is inserted into.

use std::ops::Range;

use granit_parser::ScalarKind;
use percent_encoding::utf8_percent_encode;

use super::reader::Reader;
use super::yaml::{Kind, Node};
use crate::expr::{Constant, Expr, Namespace, Piece, Schema, Template, URL_VALUE};
use crate::json::{self, Tree};
use crate::mistake::Mistake;
use crate::value::Value;

type Pieces = Vec<Piece<Constant>>;

impl Reader<'_> {
    fn pieces(&mut self, node: &Node) -> Option<Pieces> {
        let Template(pieces) = self.syntax(node, Template::parse)?;
        self.each(pieces, |reader, piece| match piece {
            Piece::Written(text) => Some(Piece::Written(text)),
            Piece::Inserted(expr) => reader.evaluate(&expr).map(Piece::Inserted),
        })
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Option<Constant> {
        self.note_needs(expr);
        let program = self.check(|checker| checker.value(expr, &Schema::default(), &[]))?;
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

    /// Joins the pieces, and gives the places of the values that are not at the very start.
    fn join(
        &mut self,
        node: &Node,
        pieces: &Pieces,
        encode: fn(&str) -> String,
    ) -> Option<(String, Vec<Range<usize>>)> {
        let (mut text, mut later) = (String::new(), Vec::new());
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Written(written) => text.push_str(written),
                Piece::Inserted(constant) if index == 0 => text = self.as_text(node, constant.value())?,
                Piece::Inserted(constant) => {
                    let start = text.len();
                    text.push_str(&encode(&self.as_text(node, constant.value())?));
                    later.push(start..text.len());
                }
            }
        }
        Some((text, later))
    }

    fn as_text(&mut self, node: &Node, value: Value<'_>) -> Option<String> {
        if value.is_null() {
            let help = "give the parameter a value, or use `coalesce`".to_owned();
            return self.mistake(Mistake::new(&node.span, "a `${…}` here is NULL, so it has no text").help(help));
        }
        value.to_text(&self.context.zone).map_or_else(|fault| self.wrong(node, fault), Some)
    }

    /// A setting that is exactly one `${…}` keeps that value's type.
    pub fn value(&mut self, node: &Node) -> Option<Constant> {
        match self.pieces(node)? {
            _ if node.is_null() => Some(Constant::null(crate::value::Type::Null)),
            pieces => match &pieces[..] {
                [Piece::Inserted(constant)] => Some(constant.clone()),
                _ => self.join(node, &pieces, str::to_owned).map(|(text, _)| Constant::text(&text)),
            },
        }
    }

    pub fn text(&mut self, node: &Node) -> Option<String> {
        let pieces = self.pieces(node)?;
        self.join(node, &pieces, str::to_owned).map(|(text, _)| text)
    }

    /// No text for NULL, and one for each item of a list.
    pub fn texts(&mut self, node: &Node) -> Option<Vec<String>> {
        let texts = self.each(node.items(), |reader, item| match reader.value(item)?.value() {
            Value::Null => Some(Vec::new()),
            Value::Json(list) if list.starts_with('[') => {
                let items = json::elements(list).into_iter().filter(|item| *item != "null");
                Some(items.map(|item| json::unquoted(item).into()).collect())
            }
            value => Some(vec![reader.as_text(item, value)?]),
        });
        Some(texts?.concat())
    }

    pub fn url_text(&mut self, node: &Node) -> Option<String> {
        let pieces = self.pieces(node)?;
        let (url, values) = self.join(node, &pieces, |value| utf8_percent_encode(value, URL_VALUE).to_string())?;
        let path = &url[..url.find(['?', '#']).unwrap_or(url.len())];
        self.refuse_segments(node, path, &values, &[".", ".."])?;
        Some(url)
    }

    pub fn path_text(&mut self, node: &Node) -> Option<String> {
        let pieces = self.pieces(node)?;
        let (path, values) = self.join(node, &pieces, str::to_owned)?;
        self.refuse_segments(node, &path, &values, &[".."])?;
        Some(path)
    }

    /// Whether what the user wrote, apart from the values of templates, has one of `chars`.
    pub fn has_written(&self, node: &Node, chars: &[char]) -> bool {
        let Kind::Scalar(text, _) = &node.kind else { return false };
        let pieces = Template::parse(text.as_str().into()).map_or(Vec::new(), |template| template.0);
        pieces.iter().any(|piece| matches!(piece, Piece::Written(text) if text.contains(chars)))
    }

    fn refuse_segments(&mut self, node: &Node, path: &str, values: &[Range<usize>], refused: &[&str]) -> Option<()> {
        let mut start = 0;
        for segment in path.split(['/', '\\']) {
            let end = start + segment.len();
            if refused.contains(&segment) && values.iter().any(|value| value.start <= end && start <= value.end) {
                return self
                    .wrong(node, format!("a `${{…}}` here makes the path segment `{segment}`, which is refused"));
            }
            start = end + 1;
        }
        Some(())
    }

    /// YAML as JSON. A plain scalar is a number only if JSON would write it so: `007` and `NO` are text.
    pub fn json(&mut self, node: &Node) -> Option<Tree> {
        match &node.kind {
            Kind::List(items) => self.each(items, Self::json).map(Tree::Array),
            Kind::Map(_) => {
                let entries = self.entries(node)?;
                self.each(entries, |reader, entry| Some((entry.key.clone(), reader.json(&entry.value)?)))
                    .map(Tree::Object)
            }
            Kind::Scalar(text, ScalarKind::Plain) if json::validate(text).is_ok() => Some(Tree::Leaf(text.clone())),
            Kind::Scalar(text, ScalarKind::Plain) if matches!(&**text, "True" | "TRUE" | "False" | "FALSE") => {
                Some(Tree::Leaf(text.to_lowercase()))
            }
            Kind::Scalar(..) => {
                let mut text = String::new();
                self.value(node)?.value().write_json(&self.context.zone, &mut text);
                Some(Tree::Leaf(text))
            }
        }
    }
}
