//! What omac saw when it ran a command.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How a command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckStatus {
    /// It exited 0.
    Passed,
    /// It exited otherwise, or its checkout could not be set up.
    #[default]
    Failed,
    /// It was stopped at its time limit.
    TimedOut,
    /// A coverage threshold was its sole failure: it passed with the threshold lifted.
    BelowThreshold,
}

/// One command, run on one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckResult {
    /// The command, as the contract or config has it.
    pub command: Arc<str>,
    /// How it ended.
    pub status: CheckStatus,
    /// Its exit code, if it exited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub millis: u64,
    /// The useful end of its output.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tail: String,
    /// The file with its whole output, relative to the delivery's state folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// It failed first and passed when run once more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    /// This is an earlier pass on the same tree.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// What the test runner reported, where its report was recognised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
}

impl CheckResult {
    /// Whether the command passed as it is written.
    pub fn passed(&self) -> bool {
        self.status == CheckStatus::Passed
    }
}

/// A test runner's totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TestCounts {
    /// Tests that passed.
    pub passed: u64,
    /// Tests that failed or could not be run.
    pub failed: u64,
    /// Tests that were skipped.
    pub skipped: u64,
}
