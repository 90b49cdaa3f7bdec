//! Making a job ready for an agent on another machine, and the branches that carry its work.
//!
//! A task's branches are `omac-work/<delivery>/<node>/`, then `from-<commit>` for what omac pushes
//! and `<job>-<run key>` for what a worker does.

use std::collections::HashSet;

use omac_core::{AgentEnd, AgentJob, JobId, Role, build};
use omac_evidence::{Oid, integrity};

use super::agents::MAX_DIFF_BYTES;
use super::{LocalEngine, LocalError, Result, Shared, names};
use crate::agent::Place;
use crate::agent::parcel::{Parcel, Whereabouts};
use crate::git::{self, Pushed, Remote, Update};

const BRANCHES: &str = "omac-work/";
/// Where `multica repo checkout` starts a run's branch.
const MULTICAS: &str = "refs/heads/agent/*";

/// What the names of a task's branches start with.
fn prefix(key: &str, node: &str) -> String {
    let work = names::work_ref(key, node, JobId(0));
    work.replacen(names::REFS, BRANCHES, 1).trim_end_matches('0').into()
}

/// Deletes from `remote` the branches of these nodes of the delivery `key`.
pub fn tidy_branches<'a>(
    remote: &Remote,
    key: &str,
    nodes: impl IntoIterator<Item = &'a str>,
) -> Result<(), git::Error> {
    let finished = nodes.into_iter().map(|node| format!("refs/heads/{}", prefix(key, node)));
    let finished = HashSet::<_>::from_iter(finished);
    let all = remote.list(&[&format!("refs/heads/{BRANCHES}{key}/*")])?;
    let goes = |name: &&str| name.rfind('/').is_some_and(|at| finished.contains(&name[..=at]));
    let names = Vec::from_iter(all.keys().map(String::as_str).filter(goes));
    names.chunks(200).try_for_each(|names| remote.delete(names).map(drop))
}

impl LocalEngine {
    /// The remote that changes land on.
    pub(crate) fn remote(&self) -> Result<Remote> {
        self.0.remote()
    }

    /// Pushes what `job` starts from, and packs it for the issue and the repository of `at`. Gives
    /// the tree that it starts from too, and the target's head in that.
    pub(crate) async fn pack(&self, job: &AgentJob, at: Whereabouts) -> Result<(Parcel, Oid, Oid)> {
        let job = job.clone();
        self.work(move |shared| shared.pack(&job, at)).await
    }

    /// `text` without known secrets, or anything shaped like a credential.
    pub(crate) fn mask(&self, text: &str) -> String {
        self.0.runner.mask(&integrity::redact(text))
    }

    /// What an answer to `job` amounts to.
    pub(crate) fn judge(&self, job: &AgentJob, answer: &[u8]) -> AgentEnd {
        self.0.runner.judge(job, answer)
    }

    /// The branches that the runs with these keys have pushed for `job`, with their commits. The
    /// likeliest to have the latest work comes last.
    pub(crate) async fn pushed_by(
        &self,
        job: &AgentJob,
        runs: Vec<String>,
    ) -> Result<Vec<(String, Oid)>> {
        let ours = format!("refs/heads/{}{}-", prefix(&self.0.key, &job.node.id), job.id);
        self.work(move |shared| {
            let all = shared.remote()?.list(&[&format!("{ours}*"), MULTICAS])?;
            let of = |run| all.iter().filter(move |(name, _)| name.ends_with(run));
            let found = runs.iter().map(String::as_str).flat_map(of);
            Ok(found.map(|(name, id)| (name["refs/heads/".len()..].into(), id.clone())).collect())
        })
        .await
    }
}

impl Shared {
    fn remote(&self) -> Result<Remote> {
        Ok(self.repository.remote(self.repository.landing_remote().unwrap_or("origin"))?)
    }

    fn pack(&self, job: &AgentJob, mut at: Whereabouts) -> Result<(Parcel, Oid, Oid)> {
        let repository = &self.repository;
        if job.role != Role::Reviewer || job.candidate.is_none() {
            repository.refresh(&job.target)?;
        }
        let start = self.start(job, 0)?;
        // Another machine's omac may have had it.
        let is_here = |commit: &Oid| repository.tree_of(commit).is_ok();
        let interrupted =
            job.interrupted.clone().filter(|it| job.role == Role::Worker && is_here(it));
        at.branch = self.publish(job, &start.commit)?;
        at.interrupted = interrupted.as_ref().map(|it| self.publish(job, it)).transpose()?;
        at.push_prefix = format!("{}{}-", prefix(&self.key, &job.node.id), job.id);
        at.setup = self.recipe.setup.iter().map(ToString::to_string).collect();
        at.commit = start.commit.clone();

        let reviews = job.role == Role::Reviewer && job.candidate.is_some();
        let diff = reviews.then(|| repository.diff(&start.base, &start.commit, MAX_DIFF_BYTES));
        let place = Place {
            diff: diff.transpose()?,
            documents: self.documents_to_send()?,
            base: start.base.clone(),
            conflicts: start.conflicts,
            ..Place::default()
        };
        let parcel =
            self.runner.pack(&build!(AgentJob { interrupted, ..job.clone() }), place, &at)?;
        Ok((parcel, repository.tree_of(&start.commit)?, start.base))
    }

    /// A branch of the remote that has `commit`, which is pushed if no target is at it.
    fn publish(&self, job: &AgentJob, commit: &Oid) -> Result<String> {
        let source = job.target.cut_from.as_deref().and_then(|it| it.strip_prefix("refs/heads/"));
        for branch in [&*job.target.branch].into_iter().chain(source) {
            if self.repository.target_head(branch)?.as_ref() == Some(commit) {
                return Ok(branch.into());
            }
        }
        let branch = format!("{}from-{}", prefix(&self.key, &job.node.id), commit.short());
        let (remote, name) = (self.remote()?, format!("refs/heads/{branch}"));
        let push =
            |from: Option<&Oid>| remote.push(&[Update { name: &name, from, to: Some(commit) }]);
        let pushed = match push(None)? {
            Pushed::Moved(now) => push(now.as_ref())?,
            pushed => pushed,
        };
        let said = match pushed {
            Pushed::Done => return Ok(branch),
            Pushed::Moved(_) => "someone else keeps moving it".into(),
            Pushed::Refused(said) => said,
        };
        Err(LocalError::Unpublished { remote: remote.name().into(), branch, said })
    }
}
