//! The in-toto statement, and what it must say to verify.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::{Checks, Ran, Receipt, Refusal};
use crate::{CheckResult, CheckStatus, Oid};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
/// The type of a receipt's predicate. Fields may be added under one version.
pub const PREDICATE_TYPE: &str = "urn:omac:receipt:v1";

/// What is signed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statement<P = Receipt> {
    #[serde(rename = "_type")]
    kind: String,
    /// The last commit of each branch, and then the plan.
    pub subject: Vec<Subject>,
    predicate_type: String,
    /// What is said about them.
    pub predicate: P,
}

/// Something that a statement is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subject {
    /// A ref's full name, or `plan`.
    pub name: String,
    /// Its digests, by algorithm.
    pub digest: BTreeMap<String, String>,
}

/// A commit that must be in the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim<'a> {
    /// Where it landed.
    pub branch: &'a str,
    /// The commit.
    pub commit: &'a Oid,
    /// Its tree, if that is stated.
    pub tree: Option<&'a Oid>,
}

pub(super) fn malformed(why: impl Display) -> Refusal {
    // A parser's message may quote any amount of its input.
    Refusal::Malformed(why.to_string().chars().take(200).collect())
}

impl From<Receipt> for Statement {
    fn from(predicate: Receipt) -> Self {
        let subject = |name, algorithm: &str, digest: &str| Subject {
            name,
            digest: [(algorithm.into(), digest.into())].into(),
        };
        // A mock's commits are made up.
        let branches = predicate.branches.iter().filter(|_| !predicate.simulated);
        let commits =
            branches.map(|it| subject(format!("refs/heads/{}", it.name), "gitCommit", &it.commit));
        let plan = subject("plan".into(), "sha256", &predicate.plan.sha256);
        Self {
            kind: STATEMENT_TYPE.into(),
            subject: commits.chain([plan]).collect(),
            predicate_type: PREDICATE_TYPE.into(),
            predicate,
        }
    }
}

impl Statement {
    /// Reads an envelope's payload, from any bytes.
    pub fn parse(payload: &[u8]) -> Result<Self, Refusal> {
        let outer: Statement<serde::de::IgnoredAny> =
            serde_json::from_slice(payload).map_err(malformed)?;
        if outer.kind != STATEMENT_TYPE {
            return Err(Refusal::Foreign(outer.kind));
        }
        if outer.predicate_type != PREDICATE_TYPE {
            return Err(Refusal::Foreign(outer.predicate_type));
        }
        serde_json::from_slice(payload).map_err(malformed)
    }
}

impl Receipt {
    /// What ran on the final commits: the closing runs, and then the scripts of final acceptance.
    pub fn last_checks(&self) -> impl Iterator<Item = &Checks> {
        let closings = self.branches.iter().flat_map(|branch| &branch.closing);
        closings.chain(self.acceptance.iter().flat_map(|it| &it.scripts))
    }

    /// The commits that a repository must have for it to verify, unless it cannot verify anywhere.
    pub fn claims(&self) -> Result<Vec<Claim<'_>>, Refusal> {
        if self.simulated {
            return Err(Refusal::Simulated);
        }
        if !self.complete {
            return Err(Refusal::Unfinished(self.unfinished.join("; ")));
        }
        let closed = self.branches.iter().filter(|branch| branch.closing.is_some());
        let mut claims: Vec<_> = closed
            .map(|it| Claim { branch: &it.name, commit: &it.commit, tree: it.tree.as_ref() })
            .collect();
        if claims.is_empty() {
            return Err(Refusal::Empty);
        }
        for node in self.nodes.iter().filter(|node| node.status != "abandoned") {
            claims.extend(node.landings.iter().map(|it| Claim {
                branch: &node.branch,
                commit: &it.commit,
                tree: Some(&it.tree),
            }));
        }
        Ok(claims)
    }
}

impl Ran {
    /// Whether its excuse reaches no further than a coverage threshold.
    pub fn may_miss_threshold(&self) -> bool {
        self.excused.as_deref() == Some("coverage_threshold")
    }

    /// Whether running it again with this result bears the receipt out.
    pub fn is_borne_out_by(&self, again: &CheckResult) -> bool {
        again.passed()
            || match self.may_miss_threshold() {
                true => again.status == CheckStatus::BelowThreshold,
                false => self.excused.is_some(),
            }
    }
}
