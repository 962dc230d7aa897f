use std::path::PathBuf;

use super::reader::Reader;
use super::yaml::Node;
use crate::mistake::Mistake;
use crate::redact::Secret;
use crate::wording::not_available;

const SCHEMES: &str = "postgresql:// or sqlite:";

/// A database. Sinks whose connections are equal commit together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Connection {
    Postgres(Secret),
    Sqlite(PathBuf),
}

/// No message quotes the text, which may hold a password.
pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Connection> {
    let text = reader.path_text(node)?;
    let is_name = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let url = if is_name { look_up(reader, node, text.clone())? } else { text.clone() };
    let parsed = match (url.split_once(':').unwrap_or_default(), &reader.definition.folder) {
        (("postgres" | "postgresql", _), _) => Ok(Connection::Postgres(Secret::new(&url))),
        (("sqlite", _), None) => Err("SQLite needs a local file, and there are none on AWS".into()),
        (("sqlite", "" | ":memory:"), _) => Err("`sqlite:` needs the path of a file".into()),
        (("sqlite", path), _) if path.contains('?') => Err("`sqlite:` takes a path, and no `?` with settings".into()),
        (("sqlite", path), Some(folder)) => Ok(Connection::Sqlite(folder.join(path))),
        ((scheme @ ("mysql" | "mongodb"), _), _) => Err(not_available(format_args!("`{scheme}://`"))),
        _ if is_name => Err(format!(
            "the URL in WEIR_CONNECTION_{} or Secrets Manager must start with {SCHEMES}",
            text.to_uppercase()
        )),
        _ => Err(format!("a connection is a name, or a URL that starts with {SCHEMES}")),
    };
    parsed.map_or_else(|message: String| reader.wrong(node, message), Some)
}

fn look_up(reader: &mut Reader<'_>, node: &Node, name: String) -> Option<String> {
    reader.needs.connections.insert(name.clone());
    reader.inputs?.connections.get(&name).map(|url| url.expose().to_owned()).or_else(|| {
        let help =
            format!("set WEIR_CONNECTION_{} to its URL or, on AWS, store that in Secrets Manager", name.to_uppercase());
        reader.mistake(Mistake::new(&node.span, format!("there is no connection `{name}`")).help(help))
    })
}
