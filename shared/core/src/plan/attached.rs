//! The files that a pipeline names for its rules. They are part of its definition, and follow it in its document.

use std::collections::BTreeMap;
use std::path::Path;

use super::yaml::{self, Kind, Node};
use crate::limits::{MB, RULES_BYTES};
use crate::mistake::{Document, Mistake, Span};
use crate::wording::not_available;

#[derive(Clone)]
pub struct Attachment {
    /// Its path from the pipeline's folder.
    pub label: String,
    pub span: Span,
    /// A rule package's YAML.
    pub root: Option<Node>,
}

/// Each by where it is named.
pub type Attachments = BTreeMap<usize, Result<Attachment, Mistake>>;

/// Gives the text of the file at a path from the pipeline's folder, or why it cannot.
pub type ReadFile<'a> = &'a mut dyn FnMut(&str) -> Result<String, String>;

pub fn load(root: &Node, document: &mut Document, read: ReadFile<'_>) -> Attachments {
    let list = |node: &'_ Node, key| node.get(key).map_or(Vec::new(), |list| list.items().to_vec());
    let sinks = [list(root, "sinks"), list(root, "callback")].concat();
    let steps: Vec<_> = [root].into_iter().chain(&sinks).flat_map(|node| list(node, "steps")).collect();
    let (mut loader, mut found) = (Loader { document, read, room: RULES_BYTES }, Attachments::new());
    for rules in steps.iter().filter_map(|step| step.get("rules")) {
        let name = rules.get("file").unwrap_or(rules);
        let package = loader.attach(name, &[Path::new("")]).and_then(|package| loader.parse(package));
        if let Ok(Attachment { label, root: Some(root), .. }) = &package {
            // A table is most often kept beside its package.
            let folders = [Path::new(label).parent().unwrap_or(Path::new("")), Path::new("")];
            for table in list(root, "rules").iter().filter_map(|group| group.get("table")) {
                let attached =
                    loader.attach(table, &folders).inspect(|it| loader.document.tables.push(it.span.clone()));
                found.insert(table.span.start, attached);
            }
        }
        found.insert(name.span.start, package);
    }
    found
}

struct Loader<'a> {
    document: &'a mut Document,
    read: ReadFile<'a>,
    room: usize,
}

impl Loader<'_> {
    /// From the first of `folders` that has it.
    fn attach(&mut self, name: &Node, folders: &[&Path]) -> Result<Attachment, Mistake> {
        let wrong = |message: String| Mistake::new(&name.span, message);
        let path = match &name.kind {
            Kind::Scalar(path, _) if path.contains("${") => {
                return Err(wrong(
                    "rules are checked before a run has any values, so this path takes no `${…}`".into(),
                ));
            }
            Kind::Scalar(path, _) if path.to_lowercase().ends_with(".xlsx") => {
                return Err(wrong(not_available("a .xlsx file")));
            }
            Kind::Scalar(path, _) => path,
            _ => return Err(wrong("expected the path of a file here".into())),
        };
        let mut first_failure = None;
        for label in folders.iter().map(|folder| folder.join(path).to_string_lossy().into_owned()) {
            match (self.read)(&label) {
                Ok(text) => return self.append(label, text.strip_prefix('\u{feff}').unwrap_or(&text)).map_err(wrong),
                Err(failure) => _ = first_failure.get_or_insert(failure),
            }
        }
        Err(wrong(first_failure.unwrap_or_default()))
    }

    fn append(&mut self, label: String, text: &str) -> Result<Attachment, String> {
        let too_large = || format!("a pipeline's rule packages and tables are at most {} MB in all", RULES_BYTES / MB);
        self.room = self.room.checked_sub(text.len()).ok_or_else(too_large)?;
        let start = self.document.append(&label, text);
        Ok(Attachment { label, span: start..start + text.len(), root: None })
    }

    fn parse(&self, package: Attachment) -> Result<Attachment, Mistake> {
        let root = yaml::parse(&self.document.text()[package.span.clone()], package.span.start)?;
        Ok(Attachment { root: Some(root), ..package })
    }
}
