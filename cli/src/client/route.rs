//! The path and query of a request.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::exit::Exit;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub struct Route {
    segments: Vec<String>,
    query: Vec<String>,
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Route {
    /// Under `/v1`.
    pub fn to<'a>(segments: impl IntoIterator<Item = &'a str>) -> Self {
        Self { segments: segments.into_iter().map(encoded).collect(), query: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.query.push(format!("{name}={}", encoded(&value.to_string())));
        self
    }

    pub fn with_any(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |route, value| route.with(name, value))
    }

    pub(super) fn target(&self) -> Result<String, Exit> {
        // However these are encoded, they lead to another route.
        if self.segments.iter().any(|segment| ["", ".", ".."].contains(&segment.as_str())) {
            return Err(Exit::Wrong("a name cannot be empty, `.` or `..`".into()));
        }
        let mark = if self.query.is_empty() { "" } else { "?" };
        Ok(format!("/v1/{}{mark}{}", self.segments.join("/"), self.query.join("&")))
    }
}
