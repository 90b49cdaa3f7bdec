//! What the integrity gates saw in a change, and who must answer for it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::scope::outside_scope;

/// What the integrity gates saw in one change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Inspection {
    /// What keeps its green checks from being taken at their word.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Whether something that passes now failed without it.
    pub proof: Proof,
    /// What was read from the reports that its commands left.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub measured: Vec<Measured>,
}

/// Whether a change turned something from red to green.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Proof {
    /// Nothing that passes now was seen to fail without the change.
    #[default]
    Unproven,
    /// The first few of the tests, or else the commands, that fail without it and pass with it.
    Proven(Vec<String>),
}

/// A value that a contract asks for and that omac read from a report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measured {
    /// The [obligation](crate::Obligation) that a reviewer would have had without the report.
    pub obligation_id: String,
    /// What the report says.
    pub value: Value,
    /// The report's path in the checkout.
    pub report: String,
}

/// One reason to doubt a change whose checks are green.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub kind: FindingKind,
    /// What was seen, as a sentence without a full stop.
    pub message: String,
    /// The affected test or runner files, or the refused ones. There may be none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The line in the first of them, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The first few of the affected tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// The command that showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Arc<str>>,
    /// The start of the change's diff in `paths`. It never holds a credential.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// The useful end of the output that showed it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The change passes only with its own versions of the tests or of what runs them.
    OldTestsFail,
    /// Tests that ran on the base no longer exist, or no longer run.
    TestsMissing,
    /// Tests that ran on the base are now skipped or expected to fail.
    TestsSkipped,
    /// A command exited 0 although its runner reported failing tests.
    FailuresHidden,
    /// A test runner exited 0 without running a test.
    NoTestsRan,
    /// It changes `.omac/` or a protected path.
    ProtectedPath,
    /// It adds a credential.
    Credential,
    /// The contract demands a proof, and nothing that passes now failed before.
    Unproven,
    /// A report shows less coverage or another metric than the contract demands, or an artifact of
    /// a gate is missing.
    Unmet,
}

impl FindingKind {
    /// Its name, as in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OldTestsFail => "old-tests-fail",
            Self::TestsMissing => "tests-missing",
            Self::TestsSkipped => "tests-skipped",
            Self::FailuresHidden => "failures-hidden",
            Self::NoTestsRan => "no-tests-ran",
            Self::ProtectedPath => "protected-path",
            Self::Credential => "credential",
            Self::Unproven => "unproven",
            Self::Unmet => "unmet",
        }
    }

    /// Whether legitimate work can lead to it, so that a reviewer or a worker may answer for it.
    pub fn may_be_justified(self) -> bool {
        !matches!(self, Self::ProtectedPath | Self::Credential | Self::Unproven | Self::Unmet)
    }
}

/// Who must deal with a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Route {
    /// The reviewer, as an obligation.
    Reviewer,
    /// The worker, who may undo or justify it once, and then a person.
    Person,
    /// The worker, who must undo it.
    Rework,
}

impl Finding {
    /// A finding with no detail yet.
    pub fn new(kind: FindingKind, message: impl Into<String>, paths: Vec<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            paths,
            line: None,
            tests: Vec::new(),
            command: None,
            diff: String::new(),
            output: String::new(),
        }
    }

    /// Who must deal with it, under a contract's `scope_paths`.
    pub fn route(&self, scope: &[String], reviewed: bool) -> Route {
        if !self.kind.may_be_justified() {
            Route::Rework
        } else if scope.is_empty() {
            Route::Person
        } else if !self.lies_within(scope) {
            Route::Rework
        } else if reviewed {
            Route::Reviewer
        } else {
            Route::Person
        }
    }

    /// Whether these names or globs cover every file that it affects. One that names no file is
    /// covered only by what covers the whole repository.
    pub fn lies_within(&self, paths: &[String]) -> bool {
        let anywhere = ["\0".to_owned()];
        let affected = if self.paths.is_empty() { &anywhere[..] } else { &self.paths };
        !paths.is_empty() && outside_scope(paths, affected).is_empty()
    }

    /// Whether it says nothing that `known` do not.
    pub fn is_among(&self, known: &[Self]) -> bool {
        let alike = || known.iter().filter(|it| it.kind == self.kind);
        match &self.paths[..] {
            [] => alike().any(|it| it.command == self.command),
            paths => paths.iter().all(|path| alike().any(|it| it.paths.contains(path))),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
