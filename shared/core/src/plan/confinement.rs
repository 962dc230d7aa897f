//! What a stored pipeline may reach. Whoever submits one is not who owns the machine.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// With it, the definition's folder is the only place for local files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Confinement {
    /// The environment variables that it may read.
    pub env: BTreeSet<String>,
    /// The S3 buckets that it may read and write.
    pub buckets: BTreeSet<String>,
}
