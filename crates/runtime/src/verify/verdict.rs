//! What came of verifying a change.

use std::path::{Component, Path};

use omac_core::evidence::{CheckResult, Finding, Inspection, Oid, Proof};
use serde::Serialize;

use super::{Base, Rules};
use crate::{Error, Result};

/// The version of [`Verdict`] as JSON.
const VERSION: u32 = 1;

/// What came of verifying a change.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The version of this format.
    pub version: u32,
    /// Every check passed, and no finding stands.
    pub passed: bool,
    /// The verdict in one line, which holds no text from the repository.
    pub summary: String,
    /// What the change was compared with.
    pub base: Base,
    /// The commit that is checked out.
    pub head: Oid,
    /// The commit that was judged: `head`, or a child of it that holds the working tree.
    pub commit: Oid,
    /// Whether the working tree differs from `head`.
    pub uncommitted: bool,
    /// The paths that differ from the base.
    pub paths: Vec<String>,
    /// What the change was held to.
    pub rules: Rules,
    /// How each command ended. A `log` is a path from the current folder, until the next run.
    pub checks: Vec<CheckResult>,
    /// The findings that stand.
    pub findings: Vec<Finding>,
    /// The findings that `allowed` covers.
    pub waived: Vec<Finding>,
    /// The paths in which a person waived findings.
    pub allowed: Vec<String>,
    /// Whether something that passes now failed on the base. `None` if a check failed.
    pub proof: Option<Proof>,
    /// What the sandbox enforced on the commands.
    pub sandbox: Option<serde_json::Value>,
}

impl Verdict {
    /// The checks that did not pass.
    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed())
    }

    pub(super) fn judged(mut self, inspection: Inspection) -> Self {
        (self.waived, self.findings) =
            inspection.findings.into_iter().partition(|it| it.lies_within(&self.allowed));
        let failed = self.failures().count();
        self.version = VERSION;
        self.passed = failed == 0 && self.findings.is_empty();
        self.proof = (failed == 0).then_some(inspection.proof);

        let count = |number: usize, thing: &str, state: &str| {
            let plural = if number == 1 { "" } else { "s" };
            (number > 0).then(|| format!("{number} {thing}{plural}{state}"))
        };
        let parts = [
            count(failed, "check", " failed"),
            count(self.checks.len() - failed, "check", " passed"),
            count(self.findings.len(), "finding", ""),
            count(self.waived.len(), "finding", " waived"),
        ];
        let verdict = match (self.passed, &self.proof) {
            (false, _) => "Not verified",
            _ if self.paths.is_empty() => "Verified, with no change to judge",
            (_, Some(Proof::Unproven)) => "Verified, but unproven",
            _ => "Verified",
        };
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        self.summary = format!("{verdict}: {}", parts.join(", "));
        self
    }
}

/// The waived `paths`, each from the repository's `top`.
pub(super) fn allowed(paths: &[String], top: &Path) -> Result<Vec<String>> {
    let from_top = |text: &String| {
        let path = Path::new(text).strip_prefix(top).unwrap_or(text.as_ref());
        let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        // An unset variable in a script must not waive everything.
        if text.trim().is_empty() || !path.components().all(is_inside) {
            return Err(Error::Request(format!(
                "--allow `{text}` is not a path in this repository; give it from the top folder"
            )));
        }
        Ok(path.to_str().filter(|it| !it.is_empty()).unwrap_or(".").to_owned())
    };
    paths.iter().map(from_top).collect()
}
