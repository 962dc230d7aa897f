//! Mistakes in what a user wrote, and how they are shown.

use std::fmt::{self, Display};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::redact::mask_credentials;
use crate::wording::{counted, excerpt};

/// Byte offsets into a [`Document`].
pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl Mistake {
    pub fn new(span: &Span, message: impl Display) -> Self {
        Self { span: span.clone(), message: message.to_string(), help: None }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// The text that spans point into: a file, then any settings from the command line, as if they followed it.
#[derive(Clone, Debug, Default)]
pub struct Document {
    text: String,
    /// The label of each part, and where it starts.
    parts: Vec<(String, usize)>,
    hidden: Vec<Span>,
    /// The parts that are not YAML.
    pub tables: Vec<Span>,
}

impl Document {
    pub fn new(label: &str, text: &str) -> Self {
        let mut document = Self::default();
        document.append(label, text);
        document
    }

    /// Returns the offset at which `text` starts.
    pub fn append(&mut self, label: &str, text: &str) -> usize {
        let start = self.text.len();
        self.parts.push((label.into(), start));
        self.text.extend([text, "\n"]);
        start
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Keeps a credential out of every line that is shown.
    pub fn hide(&mut self, span: Span) {
        self.hidden.push(span);
    }

    pub fn is_hidden(&self, span: &Span) -> bool {
        self.hidden.iter().any(|hidden| hidden.start < span.end && span.start < hidden.end)
    }

    /// What is written there, without credentials, and without the indentation that its lines share.
    pub fn quote(&self, span: &Span) -> String {
        let mut text = self.text[span.clone()].to_owned();
        for hidden in self.hidden.iter().filter(|hidden| span.start <= hidden.start && hidden.end <= span.end) {
            text.replace_range(hidden.start - span.start..hidden.end - span.start, &"*".repeat(hidden.len()));
        }
        let indent = " ".repeat(span.start - self.line(span.start).start);
        let lines: Vec<_> = text.lines().map(|line| line.strip_prefix(&indent).unwrap_or(line.trim_start())).collect();
        mask_credentials(lines.join("\n").trim_end())
    }

    /// `FILE:LINE`.
    pub fn place(&self, offset: usize) -> String {
        let (label, start) = &self.parts[self.parts.partition_point(|(_, start)| *start <= offset) - 1];
        format!("{label}:{}", memchr::memchr_iter(b'\n', &self.text.as_bytes()[*start..offset]).count() + 1)
    }

    /// The line that holds `offset`, without its ending.
    pub fn line(&self, offset: usize) -> Span {
        let offset = self.text.floor_char_boundary(offset);
        let start = self.text[..offset].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        start..self.text[offset..].find(['\n', '\r']).map_or(self.text.len(), |at| offset + at)
    }

    pub fn mistakes(&self, mut list: Vec<Mistake>) -> Mistakes {
        list.sort_by_key(|mistake| mistake.span.start);
        list.dedup();
        let mut text = self.text.clone();
        for span in &self.hidden {
            text.replace_range(span.clone(), &"*".repeat(span.len()));
        }
        Mistakes { list, text: mask_credentials(&text), parts: self.parts.clone() }
    }
}

/// Every mistake of a document, in the order of its lines.
#[derive(Clone, Debug)]
pub struct Mistakes {
    pub list: Vec<Mistake>,
    text: String,
    parts: Vec<(String, usize)>,
}

impl Mistakes {
    /// Each mistake with `FILE:LINE:COLUMN` and its line, underlined.
    pub fn render(&self, in_colour: bool) -> String {
        const SHOWN: usize = 100;
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        let mut shown: Vec<_> = self.list.iter().take(SHOWN).map(|one| self.render_one(one, &renderer)).collect();
        if self.list.len() > SHOWN {
            shown.push(format!("and {}", counted((self.list.len() - SHOWN) as u64, "more mistake")));
        }
        shown.join("\n\n")
    }

    fn render_one(&self, mistake: &Mistake, renderer: &Renderer) -> String {
        let part = self.parts.partition_point(|(_, start)| *start <= mistake.span.start) - 1;
        let (label, start) = &self.parts[part];
        let text = &self.text[*start..self.parts.get(part + 1).map_or(self.text.len(), |(_, next)| *next) - 1];
        let within = |offset: usize| text.floor_char_boundary(offset.saturating_sub(*start));
        let from = within(mistake.span.start);
        let to =
            within(mistake.span.end).clamp(from, text[from..].find(['\r', '\n']).map_or(text.len(), |at| from + at));
        let snippet = Snippet::source(text).path(label).annotation(AnnotationKind::Primary.span(from..to));
        let [message, help] = [Some(&mistake.message), mistake.help.as_ref()]
            .map(|text| text.map(|text| mask_credentials(&excerpt(text, 1000))));
        let group = Level::ERROR.primary_title(message.unwrap_or_default()).element(snippet);
        renderer.render(&[group.elements(help.map(|help| Level::HELP.message(help)))])
    }
}

impl Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Mistakes {}
