//! A space is a tenant, project and environment. Everything that weir stores belongs to one.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Space(String);

impl Default for Space {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for Space {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if name.len() <= limits::NAME_BYTES && name.split('/').all(is_part) {
            Ok(Self(name.into()))
        } else {
            Err(format!(
                "a space is up to {} letters, digits, `-`, `_` and `.`, in parts joined by `/`, like acme/crm/prod",
                limits::NAME_BYTES
            ))
        }
    }
}

/// The name of a variable, a secret or a connection.
pub fn parse_name(name: &str) -> Result<String, String> {
    if (1..=limits::NAME_BYTES).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
        return Ok(name.into());
    }
    Err(format!("a name is up to {} bytes of letters, digits, `_` and `-`", limits::NAME_BYTES))
}

impl TryFrom<String> for Space {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
