//! Where changes land, and how.

use serde::{Deserialize, Serialize};

/// Where changes land, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Landing {
    /// The way. The local engine's default is `local`.
    pub via: Option<Via>,
    /// The name of the git remote.
    pub remote: String,
    /// Off GitHub: a shell command that opens a pull request, or finds the open one, and prints its
    /// URL. `{branch}`, `{base}` and `{body_file}` are replaced, and the title is in `$OMAC_PR_TITLE`.
    pub open_command: Option<String>,
    /// With the Multica engine: how long omac may be silent on the remote before another machine
    /// can take the delivery over.
    pub lease_seconds: u64,
}

impl Default for Landing {
    fn default() -> Self {
        Self { via: None, remote: "origin".into(), open_command: None, lease_seconds: 45 }
    }
}

/// A way in which changes land.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Via {
    /// On a branch of this repository. Nothing is pushed or fetched.
    Local,
    /// By a push to a branch of the remote.
    Push,
    /// Through a pull request on the remote's forge.
    PullRequest,
}

/// How omac waits for a pull request's checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Ci {
    /// A shell command that exits 0 if they pass, in which `{pr_url}` is replaced.
    pub check_command: Option<String>,
    /// The longest wait. The default is 30.
    pub timeout_minutes: Option<f64>,
    /// On GitHub: how long checks may take to appear. The default depends on the workflows.
    pub start_seconds: Option<f64>,
    /// The command's exit code for "still running".
    pub pending_exit_code: Option<u32>,
}

/// How omac merges a pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Merge {
    /// A shell command, in which `{pr_url}` and `{commit}` are replaced.
    pub command: Option<String>,
    /// The longest wait. The default is 30.
    pub timeout_minutes: Option<f64>,
}
