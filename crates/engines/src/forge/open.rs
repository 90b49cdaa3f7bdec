//! Opening, updating and closing a task's pull request.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_core::{Request, RequestJob, Standing, build};
use omac_evidence::Oid;

use super::body::Text;
use super::look::{Life, Look, Seen, Subject};
use super::{Forge, ForgeError, Result};
use crate::git::{Pushed, Update, branch_ref};
use crate::local::names;
use crate::locked;

/// How often a branch may be taken by someone else just as omac pushes it.
const RACES: usize = 3;
const MOST_NAME_CHARS: usize = 60;

impl Forge {
    /// What the names of this delivery's branches start with.
    pub(super) fn branch_prefix(&self) -> String {
        format!("omac-pr/{}/", self.0.options.key)
    }

    pub(super) async fn open(&self, job: &RequestJob, commit: &Oid) -> Result<Standing> {
        // It is watched again, unless a person has waived its checks since.
        locked(&self.0.watched).remove(commit);
        let known = match &job.request {
            Some(request) => {
                Some((request, self.look_now(&Subject::new(request, &job.target)).await?))
            }
            None => None,
        };
        let known = known.filter(|(_, look)| look.base == job.target.branch);
        if let Some((_, look @ Look { life: Life::Merged(_), .. })) = &known {
            return self.merged(&job.target, look).await;
        }
        // A candidate is never signed, and the commit that the merge queue makes of it is.
        let is_candidate = job.evidence.candidate.as_ref().is_some_and(|it| it.commit == *commit);
        if is_candidate && self.0.options.repository.signs()? {
            return Ok(Standing::Stale);
        }
        let text = Text::of(job, commit, self.0.options.supervisor.environment());
        if let Some((request, look)) = known {
            if look.life == Life::Open && self.take_over(job, request, &look, commit).await? {
                if let Some(github) = &self.0.github {
                    github.update(&look, &text).await?;
                }
                return Ok(opened(job, request.url.clone(), look.branch, commit));
            }
            // An agent's request that omac never took over has only been offered.
            let is_ours =
                request.branch.starts_with(&self.branch_prefix()) || request.head == *commit;
            if is_ours && !job.may_replace {
                match self.branch_head(&look.branch).await?.filter(|_| look.life == Life::Open) {
                    None => return Ok(Standing::Closed),
                    Some(head) if head != request.head => return Ok(Standing::Moved(head)),
                    Some(_) => {}
                }
            }
        }
        self.open_anew(job, commit, &text).await
    }

    /// Puts an open request's branch at `commit`, unless it holds anything but the task's work.
    async fn take_over(
        &self,
        job: &RequestJob,
        request: &Request,
        look: &Look,
        commit: &Oid,
    ) -> Result<bool> {
        if !look.branch.starts_with(&self.branch_prefix()) {
            let is_plain =
                look.branch.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
            let default = self.0.options.repository.default_branch_of(self.0.remote.name());
            let is_kept =
                look.branch == job.target.branch || default.as_ref() == Some(&look.branch);
            if look.details.is_shared || is_kept || !is_plain {
                return Ok(false);
            }
            // The agent's own commits are about to leave the remote.
            let (name, head) =
                (names::work_ref(&self.0.options.key, &job.node.id, job.id), request.head.clone());
            self.git(move |repository, _| match repository.find_tree_of(&head) {
                Some(_) => repository.pin(&name, &head).map(drop),
                None => Ok(()),
            })
            .await?;
        }
        self.push(&look.branch, Some(&request.head), commit).await
    }

    async fn open_anew(&self, job: &RequestJob, commit: &Oid, text: &Text) -> Result<Standing> {
        self.create_target(job).await?;
        let stem = self.branch_prefix() + &plain_name(&job.node.id);
        for _ in 0..RACES {
            let pattern = branch_ref(&stem) + "*";
            let heads = self.git(move |_, remote| remote.list(&[&pattern])).await?;
            let branch = choose(&stem, &heads, commit, job.request.as_deref());
            // An omac that was killed may have opened it, and a person may even have merged it.
            let earlier = self.find(job, &branch, commit).await?;
            if let Some((_, look @ Look { life: Life::Merged(_), .. })) = &earlier {
                return self.merged(&job.target, look).await;
            }
            if !self.push(&branch, heads.get(&branch_ref(&branch)), commit).await? {
                continue;
            }
            let url = match (earlier, &self.0.github) {
                (Some((url, look)), Some(github)) => {
                    github.update(&look, text).await.map(|()| url)?
                }
                (_, None) => self.open_by_command(job, &branch, commit, text).await?,
                (None, Some(github)) => {
                    match github.create(&branch, &job.target.branch, text).await {
                        Ok(url) => url,
                        // It exists already, if the answer to an earlier try was lost.
                        Err(error) => self.find(job, &branch, commit).await?.ok_or(error)?.0,
                    }
                }
            };
            return Ok(opened(job, url, branch, commit));
        }
        let why = format!("others keep pushing to {stem}; see who does, then run again");
        Err(ForgeError::Refused(why))
    }

    /// The request from `branch` to the target that is open, or was merged at `commit`.
    async fn find(
        &self,
        job: &RequestJob,
        branch: &str,
        commit: &Oid,
    ) -> Result<Option<(String, Look)>> {
        let Some(github) = &self.0.github else { return Ok(None) };
        let found = github.find(branch, &job.target.branch).await?;
        Ok(found.into_iter().find(|(_, look)| match look.life {
            Life::Open => true,
            Life::Merged(_) => look.head == *commit,
            Life::Closed => false,
        }))
    }

    /// A request needs a branch to merge into, so a delivery branch cannot wait for its first landing.
    async fn create_target(&self, job: &RequestJob) -> Result<()> {
        let target = Arc::clone(&job.target);
        let start = self.git(move |repository, _| {
            if target.cut_from.is_none() {
                return Ok(None);
            }
            repository.refresh(&target)?;
            let is_missing = repository.target_head(&target.branch)?.is_none();
            is_missing.then(|| repository.head_of(&target)).transpose()
        });
        match start.await? {
            Some(start) => self.push(&job.target.branch, None, &start).await.map(drop),
            None => Ok(()),
        }
    }

    /// Moves a branch, and says whether it was still at `from`.
    async fn push(&self, branch: &str, from: Option<&Oid>, to: &Oid) -> Result<bool> {
        let (name, from, to) = (branch_ref(branch), from.cloned(), to.clone());
        let pushed = self.git(move |_, remote| {
            remote.push(&[Update { name: &name, from: from.as_ref(), to: Some(&to) }])
        });
        match pushed.await? {
            Pushed::Done => Ok(true),
            Pushed::Moved(_) => Ok(false),
            Pushed::Refused(said) => Err(ForgeError::Refused(format!(
                "`{}` refused a push to {branch}; allow that, then run again. It said:\n{said}",
                self.0.remote.name()
            ))),
        }
    }

    pub(super) async fn close(&self, job: &RequestJob, request: &Arc<Request>) -> Result<Standing> {
        let subject = Subject::new(request, &job.target);
        let look = self.look_now(&subject).await?;
        if let Seen::Ended(standing) = self.judge(&subject, &look).await? {
            return Ok(standing);
        }
        if let Some(github) = &self.0.github {
            github.close(&look).await?;
        }
        // Other forges close a request whose branch is gone, or at least cannot merge it.
        self.delete_branch(&look.branch, &request.head).await;
        Ok(Standing::Closed)
    }
}

fn opened(job: &RequestJob, url: String, branch: String, commit: &Oid) -> Standing {
    let change = job.evidence.candidate.as_ref().map_or(commit, |it| &it.commit).clone();
    Standing::Open(Arc::new(build!(Request { url, branch, head: commit.clone(), change })))
}

/// A node's id as the end of a branch's name, which is safe in a URL and in a shell.
fn plain_name(id: &str) -> String {
    let plain = id.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    plain.take(MOST_NAME_CHARS).collect()
}

/// The branch for a new request: one that holds only the task's work, or else a free one.
fn choose(
    stem: &str,
    heads: &BTreeMap<String, Oid>,
    commit: &Oid,
    last: Option<&Request>,
) -> String {
    let name = |number| if number == 1 { stem.to_owned() } else { format!("{stem}.{number}") };
    let names = (1..=heads.len() + 1).map(name);
    let rank = |name: &String| match heads.get(&branch_ref(name)) {
        Some(head) if head == commit => 0,
        Some(head) if last.is_some_and(|it| it.branch == *name && it.head == *head) => 1,
        None => 2,
        Some(_) => 3,
    };
    names.min_by_key(rank).unwrap_or_else(|| stem.into())
}
