//! The text of a first pipeline.

use std::fmt::{self, Display};

use weir_core::json;
use weir_core::plan::Format;

#[derive(Clone, Default)]
pub struct Starter {
    pub name: String,
    /// A URL or a path. It is empty if the pipeline has rows of its own.
    pub address: String,
    pub settings: Vec<(String, String)>,
    /// Each column, and its path and type.
    pub fields: Vec<(String, String)>,
    pub may_have_pages: bool,
}

impl Starter {
    pub fn new(address: Option<&str>, settings: Vec<(String, String)>) -> Self {
        let address = address.unwrap_or_default();
        let path = url::Url::parse(address)
            .map(|url| percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into());
        let path: String = path.unwrap_or(address.into());
        let stems =
            path.rsplit(['/', '\\']).map(|part| super::fields::plain_name(part.split('.').next().unwrap_or_default()));
        let name = stems.into_iter().find(|name| name.contains(char::is_alphabetic) && name.len() <= 60);
        Self { name: name.unwrap_or("pipeline".into()), address: address.into(), settings, ..Self::default() }
    }

    pub fn is_url(&self) -> bool {
        ["http://", "https://"].iter().any(|scheme| self.address.starts_with(scheme))
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    pub fn format(&self) -> Option<Format> {
        match self.setting("format") {
            Some(name) => Format::of(&format!(".{name}")),
            None if self.is_url() => Some(Format::Json),
            None => Format::of(&self.address),
        }
    }
}

/// In quotes, unless YAML is sure to read it as it is.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || "_$/".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || "_-./:(),=?&%*$".contains(c))
        && !text.ends_with(':')
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.into() } else { json::string(text) }
}

impl Display for Starter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, address) = (scalar(&self.name), scalar(&self.address.replace("${", "$${")));
        writeln!(f, "name: {name}\nsource:")?;
        match &*self.address {
            "" => writeln!(f, "  rows:\n    - {{id: 1, name: Ada}}\n    - {{id: 2, name: Grace}}")?,
            _ if self.is_url() => writeln!(f, "  http:\n    url: {address}")?,
            _ => writeln!(f, "  file:\n    path: {address}")?,
        }
        self.settings.iter().try_for_each(|(key, value)| writeln!(f, "    {}: {}", scalar(key), scalar(value)))?;
        if self.may_have_pages {
            writeln!(f, "    # paginate:\n    #   cursor: {{param: cursor, next: meta.next}}")?;
        }
        if !self.fields.is_empty() {
            writeln!(f, "  fields:")?;
        }
        self.fields.iter().try_for_each(|(column, path)| writeln!(f, "    {}: {}", scalar(column), scalar(path)))?;
        writeln!(f, "# steps:\n#   - filter: amount > 0\nsinks:")?;
        writeln!(
            f,
            "  # `replace` is safe to run twice. `mode: upsert` with a `key` also keeps the rows of earlier runs."
        )?;
        writeln!(f, "  - sql:\n      connection: {}", scalar(&format!("sqlite:{}.db", self.name)))?;
        writeln!(f, "      table: {name}\n      mode: replace")
    }
}
