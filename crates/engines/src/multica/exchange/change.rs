//! Finding out, on a worker's machine, which commit it hands in and whether omac can fetch that.

use std::path::PathBuf;

use omac_evidence::Oid;
use serde::Deserialize;

use super::RemoteWorkError;
use super::wire::Change;
use crate::agent::work::WorkError;
use crate::git::{Theirs, pull_ref};

const LISTED: usize = 10;

/// What a worker says about its change.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Offer {
    /// The commit, in any spelling. Default: the pull request's head, or else `HEAD`.
    pub commit: Option<String>,
    /// A pull request that it has opened.
    pub pr_url: Option<String>,
    /// Files that it hands in, which need not be committed.
    pub files: Vec<PathBuf>,
}

/// What is read back from `context.repository`.
#[derive(Deserialize)]
pub(super) struct Repository {
    url: String,
    location: Option<(String, String)>,
    commit: Oid,
    push: String,
    push_branch: String,
}

pub(super) fn foreign(url: &str) -> String {
    format!("{url:?} is not a pull request of this task's repository: leave --pr-url out")
}

fn refuse<T>(why: String) -> Result<T, RemoteWorkError> {
    Err(WorkError::Invalid(vec![why]).into())
}

impl Offer {
    pub(super) fn resolve(&self, repository: &Repository) -> Result<Change, RemoteWorkError> {
        let (here, push) = (Theirs(".".as_ref()), &repository.push);
        let head = here.commit("HEAD")?;
        let named = self.commit.as_deref().map(|it| commit_named(&here, it)).transpose()?;
        let request = self.pr_url.as_deref().map(|it| request_head(&here, repository, it));
        let request = request.transpose()?;
        let Some(commit) = named.clone().or(request.clone()).or(head.clone()) else {
            return refuse("this folder is no checkout: run it in yours, or give --commit".into());
        };
        let uncommitted = match head.as_ref() == Some(&commit) {
            true => here.uncommitted(&self.files)?,
            false => Vec::new(),
        };
        if !uncommitted.is_empty() {
            let more = if uncommitted.len() > LISTED { " and more" } else { "" };
            return refuse(format!(
                "these are not committed: {:?}{more}. Commit or remove them, then run `{push}`",
                &uncommitted[..uncommitted.len().min(LISTED)],
            ));
        }
        if let Some(request) = request {
            let is_behind = match head.filter(|head| named.is_none() && *head != request) {
                Some(head) => here.is_ancestor(&request, &head)?,
                None => commit != request,
            };
            if is_behind {
                let at = request.short();
                return refuse(format!(
                    "the pull request is at {at}: push your commit to its branch"
                ));
            }
        } else if commit == repository.commit {
            return Ok(Change { commit, ..Change::default() });
        }
        let branches = here.refs_at(&repository.url, None)?.into_iter().filter(|it| it.1 == commit);
        let branches = branches.filter_map(|it| Some(it.0.strip_prefix("refs/heads/")?.to_owned()));
        // A worker that has pushed to a second branch has opened its pull request from that.
        let branch = branches.min_by_key(|it| *it == repository.push_branch);
        if branch.is_none() && self.pr_url.is_none() {
            let source = if named.is_some() { &commit } else { "HEAD" };
            let push = push.replace("HEAD:", &format!("{source}:"));
            return refuse(format!(
                "no branch of the remote is at {}: run `{push}`",
                commit.short()
            ));
        }
        Ok(Change { commit, branch, pr_url: self.pr_url.clone() })
    }
}

fn commit_named(here: &Theirs<'_>, revision: &str) -> Result<Oid, RemoteWorkError> {
    match here.commit(revision)? {
        Some(commit) => Ok(commit),
        None if gix::ObjectId::from_hex(revision.as_bytes()).is_ok() => {
            Ok(revision.to_ascii_lowercase().into())
        }
        None => refuse(format!("{revision:?} is no commit here: give --commit its full id")),
    }
}

fn request_head(
    here: &Theirs<'_>,
    repository: &Repository,
    url: &str,
) -> Result<Oid, RemoteWorkError> {
    let Some(name) = pull_ref(repository.location.as_ref(), url) else {
        return refuse(foreign(url));
    };
    match here.refs_at(&repository.url, Some(&name))?.pop() {
        Some((_, commit)) => Ok(commit),
        None => refuse(format!("the remote has no {name}: check the URL, or leave --pr-url out")),
    }
}
