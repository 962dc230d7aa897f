//! `urule`: the pipeline's batch endpoint, and who may call it.

use serde::{Deserialize, Serialize};

use super::reader::{Reader, Settings};
use super::yaml::Node;
use super::{Inputs, Needs, Pipeline};
use crate::expr::{Namespace, Piece, Template};
use crate::mistake::Mistakes;
use crate::redact::Secret;

const WHAT: &str = "`urule`";

/// The password is not here: see [`Pipeline::batch_password`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Urule {
    /// Without it, the pipeline's number.
    pub id: Option<u64>,
    pub sync: bool,
    pub public: bool,
    pub username: Option<String>,
}

impl Pipeline {
    /// What [`Self::batch_password`] reads. A run needs none of it.
    pub fn batch_password_needs(&self) -> Needs {
        let mut reader = Reader::new(self, None);
        self.password_node().and_then(|node| read_password(&mut reader, node));
        reader.needs
    }

    /// `None` if the file has none. It is never empty.
    pub fn batch_password(&self, inputs: &Inputs) -> Result<Option<Secret>, Mistakes> {
        let Some(node) = self.password_node() else { return Ok(None) };
        let mut reader = Reader::new(self, Some(inputs));
        let password = read_password(&mut reader, node);
        reader.finish(password).map(Some)
    }

    fn password_node(&self) -> Option<&Node> {
        self.root.get("urule")?.get("password")
    }
}

pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Urule> {
    let settings = reader.settings(node, &["id", "sync", "public", "username", "password"])?;
    let id = settings.get("id").and_then(|node| reader.literal(node, WHAT, parse_id));
    let [sync, public] = ["sync", "public"].map(|key| read_flag(reader, &settings, key));
    let mut username = None;
    // A key without a value counts too: one that was forgotten must not open the endpoint.
    if let Some(login) = node.get("username").or(node.get("password")) {
        if public {
            return reader.wrong(login, "anyone may call a `public` endpoint, so it takes no `username` or `password`");
        }
        reader.required(&settings, "password").and_then(|node| read_password(reader, node));
        username = reader.required(&settings, "username").and_then(|node| reader.literal(node, WHAT, parse_username));
    }
    Some(Urule { id, sync, public, username })
}

fn read_flag(reader: &mut Reader<'_>, settings: &Settings<'_>, key: &str) -> bool {
    settings.get(key).and_then(|node| reader.constant(node, WHAT).and_then(|_| reader.flag(node))).unwrap_or(false)
}

/// URule's clients hold it in a signed 64-bit integer.
fn parse_id(text: &str) -> Result<u64, String> {
    let id = text.parse().ok().filter(|id| (1..=i64::MAX as u64).contains(id));
    id.ok_or_else(|| format!("expected a whole number from 1, found `{text}`"))
}

fn parse_username(text: &str) -> Result<String, String> {
    fits_header(text).then(|| text.into()).ok_or_else(|| unfit("username"))
}

fn read_password(reader: &mut Reader<'_>, node: &Node) -> Option<Secret> {
    let Template(pieces) = reader.syntax(node, Template::parse)?;
    let is_foreign = |(namespace, _): &(Namespace, String)| !matches!(namespace, Namespace::Secrets | Namespace::Env);
    if pieces.iter().any(|piece| matches!(piece, Piece::Inserted(expr) if expr.globals().iter().any(is_foreign))) {
        return reader
            .wrong(node, "the `password` is checked before there is a run, so it reads only `secrets` and `env`");
    }
    reader.parsed(node, |text| fits_header(text).then(|| Secret::new(text)).ok_or_else(|| unfit("password")))
}

fn fits_header(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains(char::is_control)
}

fn unfit(key: &str) -> String {
    format!("the `{key}` is sent in a header, so it cannot be empty, hold a line break, or have spaces at its ends")
}
