//! The kinds of record.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// What a record says. The first nine are those of the `.agent-memory/` format.
///
/// The store keeps each kind's number, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Something that the docs say.
    DocFact,
    /// A choice, and why it was made.
    Decision,
    /// Something that must stay true.
    Invariant,
    /// A place that changes often.
    Hotspot,
    /// Something that the history shows, such as files that change together.
    GitPattern,
    /// How a change is checked.
    ValidationRule,
    /// A dead end: what was tried, and how it failed.
    FailedApproach,
    /// Two aims that pull against each other.
    DesignConflict,
    /// A trap.
    Gotcha,
    /// What mended a failure.
    Fix,
    /// Something that reviewers keep sending back.
    ReviewBlocker,
    /// A check that has failed and then passed on the same tree.
    FlakyCheck,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 12] = [
        Self::DocFact,
        Self::Decision,
        Self::Invariant,
        Self::Hotspot,
        Self::GitPattern,
        Self::ValidationRule,
        Self::FailedApproach,
        Self::DesignConflict,
        Self::Gotcha,
        Self::Fix,
        Self::ReviewBlocker,
        Self::FlakyCheck,
    ];

    /// Its name in JSON and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::DocFact => "doc_fact",
            Self::Decision => "decision",
            Self::Invariant => "invariant",
            Self::Hotspot => "hotspot",
            Self::GitPattern => "git_pattern",
            Self::ValidationRule => "validation_rule",
            Self::FailedApproach => "failed_approach",
            Self::DesignConflict => "design_conflict",
            Self::Gotcha => "gotcha",
            Self::Fix => "fix",
            Self::ReviewBlocker => "review_blocker",
            Self::FlakyCheck => "flaky_check",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = Error;

    /// Takes any letter case, `-` or a space for `_`, and `dead_end` for `failed_approach`.
    fn from_str(given: &str) -> Result<Self, Error> {
        let name = given.trim().to_lowercase().replace(['-', ' '], "_");
        let name = if name == "dead_end" { Self::FailedApproach.as_str() } else { &name };
        Self::ALL.into_iter().find(|kind| kind.as_str() == name).ok_or_else(|| {
            let kinds = Self::ALL.map(Self::as_str).join(", ");
            Error::Invalid(format!("`{given}` is no kind of record; the kinds are {kinds}"))
        })
    }
}
