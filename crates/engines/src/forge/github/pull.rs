//! What GitHub is asked about a pull request, and what its answer means.

use serde_json::Value;

use super::checks::Checks;
use crate::forge::look::{Life, Look};

pub(super) const SETTINGS: &str = "
fragment Settings on Repository {
  squashMergeAllowed rebaseMergeAllowed mergeCommitAllowed defaultBranchRef { name }
}";

pub(super) const PULL: &str = "
fragment Pull on PullRequest {
  id number state isDraft isCrossRepository headRefName headRefOid baseRefName
  mergeable mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
  mergeCommit { oid }
  baseRef { target { ... on Commit { statusCheckRollup { state } } } }
  commits(last: 1) { nodes { commit {
    oid
    checkSuites(first: 100) { nodes { status conclusion workflowRun { url workflow { name } } } }
    statusCheckRollup { state contexts(first: 100) { pageInfo { hasNextPage } nodes {
      ... on CheckRun {
        databaseId name status conclusion detailsUrl
        checkSuite { workflowRun { event workflow { name } } }
      }
      ... on StatusContext { context state description targetUrl }
    } } }
  } } }
}";

/// The ways of merging, best first, each with the setting that allows it.
const METHODS: [(&str, &str); 3] = [
    ("SQUASH", "squashMergeAllowed"),
    ("REBASE", "rebaseMergeAllowed"),
    ("MERGE", "mergeCommitAllowed"),
];

/// What only GitHub says about a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::forge) struct Details {
    pub(super) id: String,
    pub(super) number: u64,
    pub(super) methods: Vec<&'static str>,
    pub checks: Checks,
    /// Whether the target's own head has checks.
    pub base_has_checks: bool,
    /// It conflicts with the target, or must be up to date and is not.
    pub is_stale: bool,
    /// GitHub has not worked that out yet.
    pub is_unsure: bool,
    /// What it must have before it may be merged.
    pub obstacle: Option<&'static str>,
    /// Its branch is a fork's or the default one, so not for omac to move.
    pub is_shared: bool,
    pub has_queue: bool,
    pub is_queued: bool,
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub(super) fn nodes(connection: &Value) -> impl Iterator<Item = &Value> + Clone {
    connection["nodes"].as_array().into_iter().flatten()
}

/// `repository` has the fields of [`SETTINGS`], and `pull` those of [`PULL`] unless it is null.
pub(super) fn look(repository: &Value, pull: &Value) -> Look {
    let (status, has_queue) =
        (text(&pull["mergeStateStatus"]), pull["isMergeQueueEnabled"] == true);
    let obstacle = match pull["reviewDecision"].as_str() {
        _ if pull["isDraft"] == true => Some("someone to mark it as ready"),
        Some("REVIEW_REQUIRED") => Some("an approval"),
        Some("CHANGES_REQUESTED") => Some("a reviewer who has asked for changes"),
        _ if status == "BLOCKED" && !has_queue => Some("something that its branch's rules require"),
        _ => None,
    };
    let commit = &pull["commits"]["nodes"][0]["commit"];
    let details = Details {
        id: text(&pull["id"]),
        number: pull["number"].as_u64().unwrap_or_default(),
        methods: METHODS.iter().filter(|it| repository[it.1] == true).map(|it| it.0).collect(),
        checks: match commit["oid"] == pull["headRefOid"] {
            true => Checks::of(commit),
            false => Checks::Pending("the checks of its latest push".into()),
        },
        base_has_checks: pull["baseRef"]["target"]["statusCheckRollup"].is_object(),
        is_stale: pull["mergeable"] == "CONFLICTING"
            || status == "DIRTY"
            || (status == "BEHIND" && !has_queue),
        is_unsure: status == "UNKNOWN",
        obstacle,
        is_shared: pull["isCrossRepository"] == true
            || pull["headRefName"] == repository["defaultBranchRef"]["name"],
        has_queue,
        is_queued: pull["isInMergeQueue"] == true,
    };
    Look {
        life: match pull["state"].as_str() {
            Some("OPEN") => Life::Open,
            Some("MERGED") => Life::Merged(pull["mergeCommit"]["oid"].as_str().map(Into::into)),
            _ => Life::Closed,
        },
        branch: text(&pull["headRefName"]),
        base: text(&pull["baseRefName"]),
        head: text(&pull["headRefOid"]).into(),
        details,
    }
}
