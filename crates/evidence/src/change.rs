//! A change, as git objects.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The name of a commit or tree. It is opaque here: only engines look inside.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Oid(Arc<str>);

impl Oid {
    /// The first characters, for people to read.
    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

impl<T: Into<Arc<str>>> From<T> for Oid {
    fn from(name: T) -> Self {
        Self(name.into())
    }
}

impl Deref for Oid {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// All of a node's work so far, as one commit that omac made on top of `base`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The commit. The engine keeps it under a ref.
    pub commit: Oid,
    /// Its tree.
    pub tree: Oid,
    /// The target's head when the run that made it began.
    pub base: Oid,
    /// The paths that differ from `base`. None means that there is no change.
    pub paths: Vec<String>,
    /// Paths that still hold the conflict markers that omac put there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unresolved: Vec<String>,
}
