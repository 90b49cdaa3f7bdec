//! The tests that one command ran.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Reports;
use crate::{CheckResult, TestCounts};

/// The name of the test that stands for a file or package which could not be loaded.
pub const WHOLE_FILE: &str = "(the whole file)";

/// What omac saw of one command.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// How it ended.
    pub result: CheckResult,
    /// Its tests, if it is a test run.
    pub tests: Option<Arc<TestRun>>,
    /// What it left in the checkout.
    pub reports: Arc<Reports>,
    /// The tracked tests and fixtures that it wrote or removed, and whether each now differs.
    pub touched: Arc<BTreeMap<String, bool>>,
}

/// A test runner, or a format that many write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Runner {
    /// pytest.
    Pytest,
    /// Python's unittest.
    Unittest,
    /// `cargo test`.
    Cargo,
    /// `cargo nextest`.
    Nextest,
    /// `go test`.
    Go,
    /// Jest.
    Jest,
    /// Vitest.
    Vitest,
    /// Node's own runner.
    Node,
    /// Any that leaves JUnit XML.
    Junit,
    /// Any that prints TAP.
    Tap,
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pytest => "pytest",
            Self::Unittest => "unittest",
            Self::Cargo => "cargo test",
            Self::Nextest => "nextest",
            Self::Go => "go test",
            Self::Jest => "Jest",
            Self::Vitest => "Vitest",
            Self::Node => "node's test runner",
            Self::Junit => "a JUnit report",
            Self::Tap => "TAP output",
        })
    }
}

/// What became of a test. Of two outcomes of one test, the greater stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It did not run.
    Skipped,
    /// It failed, and is marked as expected to.
    ExpectedFailure,
    /// It passed.
    Passed,
    /// It failed, or could not be run.
    Failed,
}

/// Names a test in the same way in every checkout.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct TestId {
    /// Its file, from the top of the checkout, where that is known.
    pub file: Option<Arc<str>>,
    /// Its name, with those of the classes, modules or suites around it.
    pub name: String,
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(f, "{file}::"))?;
        f.write_str(&self.name)
    }
}

/// The tests that one command ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TestRun {
    /// The runners that were recognised.
    pub runners: BTreeSet<Runner>,
    /// Each test that is known by name.
    pub tests: BTreeMap<TestId, Outcome>,
    /// Whether `tests` has them all. If not, only `counts` can be compared.
    pub complete: bool,
    /// A runner began and never reached its end.
    pub unfinished: bool,
    /// The totals. Expected failures count as skipped.
    pub counts: TestCounts,
}
