//! How a pull request stands, on any forge, and what follows from that at every step.

use std::sync::Arc;
use std::time::Duration;

use omac_core::{Request, Standing, Target};
use omac_evidence::Oid;

use super::github::Details;
use super::{Forge, ForgeError, Result};
use crate::git::{Update, branch_ref};
use crate::locked;

/// How often the target is fetched for a merge that the forge has reported.
const FETCHES: u32 = 6;

/// A request to look at.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub request: Arc<Request>,
    pub target: Arc<Target>,
}

/// What was seen of a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Look {
    pub life: Life,
    pub branch: String,
    /// The branch that it asks to be merged into.
    pub base: String,
    pub head: Oid,
    /// Off GitHub these are the defaults, which stand in nothing's way.
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Life {
    Open,
    /// It is closed, or gone.
    #[default]
    Closed,
    /// The commit that the target moved to, if that is known.
    Merged(Option<Oid>),
}

/// What a look comes to.
pub(super) enum Seen {
    /// It is open, at the recorded head.
    AsLeft,
    /// The forge has not noticed the latest push yet.
    Lagging,
    Ended(Standing),
}

impl Subject {
    pub fn new(request: &Arc<Request>, target: &Arc<Target>) -> Self {
        Self { request: Arc::clone(request), target: Arc::clone(target) }
    }
}

impl Forge {
    /// Looks at all of these together, and answers in their order.
    pub(super) async fn look_at(&self, subjects: &[Subject]) -> Result<Vec<Look>> {
        match &self.0.github {
            Some(github) => github.look(subjects).await,
            None => self.look_through_git(subjects.to_vec()).await,
        }
    }

    pub(super) async fn look_now(&self, subject: &Subject) -> Result<Look> {
        Ok(self.look_at(std::slice::from_ref(subject)).await?.pop().unwrap_or_default())
    }

    /// To git, a request is merged once the target has its change, and closed if its branch is gone.
    async fn look_through_git(&self, subjects: Vec<Subject>) -> Result<Vec<Look>> {
        let forge = self.clone();
        self.git(move |repository, remote| {
            // Branches come first, since a forge merges before it deletes one.
            let names = Vec::from_iter(subjects.iter().map(|it| branch_ref(&it.request.branch)));
            let heads = remote.list(&Vec::from_iter(names.iter().map(String::as_str)))?;
            let mut targets = Vec::from_iter(subjects.iter().map(|it| &*it.target.branch));
            targets.sort_unstable();
            targets.dedup();
            repository.refresh_branches(&targets)?;
            let look = |(Subject { request, target }, name): (&Subject, &String)| {
                let (tip, head) = (repository.head_of(target)?, heads.get(name));
                let since = locked(&forge.0.unmerged).get(&request.head).cloned();
                let life = match repository.find_merge(&request.head, since.as_ref(), &tip)? {
                    Some(commit) => Life::Merged(Some(commit)),
                    None => {
                        locked(&forge.0.unmerged).insert(request.head.clone(), tip);
                        head.map_or(Life::Closed, |_| Life::Open)
                    }
                };
                let (branch, base) = (request.branch.clone(), target.branch.clone());
                let head = head.unwrap_or(&request.head).clone();
                Ok(Look { life, branch, base, head, details: Details::default() })
            };
            subjects.iter().zip(&names).map(look).collect()
        })
        .await
    }

    /// What the remote's branch is at.
    pub(super) async fn branch_head(&self, branch: &str) -> Result<Option<Oid>> {
        let name = branch_ref(branch);
        self.git(move |_, remote| remote.head(&name)).await
    }

    /// Whether anyone has merged, closed or changed the request.
    pub(super) async fn judge(&self, subject: &Subject, look: &Look) -> Result<Seen> {
        let Subject { request, target } = subject;
        Ok(Seen::Ended(match look.life {
            Life::Closed => Standing::Closed,
            _ if look.base != target.branch => Standing::Stuck(format!(
                "{} was changed to merge into {}, and the node lands on {}; change it back, or run \
                 again to open another",
                request.url, look.base, target.branch
            )),
            Life::Merged(_) => self.merged(target, look).await?,
            Life::Open if look.head == request.head => return Ok(Seen::AsLeft),
            Life::Open => match self.branch_head(&look.branch).await? {
                Some(head) if head == request.head => return Ok(Seen::Lagging),
                Some(head) => Standing::Moved(head),
                None => Standing::Closed,
            },
        }))
    }

    /// Fetches what a merged request made of the target, and deletes omac's branch.
    pub(super) async fn merged(&self, target: &Arc<Target>, look: &Look) -> Result<Standing> {
        for fetch in 0..FETCHES {
            tokio::time::sleep(Duration::saturating_mul(self.0.poller.quickest / 3, fetch)).await;
            let (target, Look { life, head, .. }) = (Arc::clone(target), look.clone());
            let found = self.git(move |repository, _| {
                repository.refresh(&target)?;
                let tip = repository.head_of(&target)?;
                let commit = match life {
                    Life::Merged(Some(commit)) => {
                        repository.is_ancestor(&commit, &tip)?.then_some(commit)
                    }
                    _ => repository.find_merge(&head, None, &tip)?,
                };
                let Some(commit) = commit else { return Ok(None) };
                let (tree, onto) = (repository.tree_of(&commit)?, repository.parent_of(&commit)?);
                let later = repository.line_to(&tip, [&commit])?;
                Ok(Some(Standing::Merged { commit, tree, onto, head, later }))
            });
            if let Some(standing) = found.await? {
                self.delete_branch(&look.branch, &look.head).await;
                return Ok(standing);
            }
        }
        Err(ForgeError::Refused(format!(
            "its pull request is merged, but the merge is not on {}; put it back there, then run \
             again",
            self.0.options.repository.target_name(&target.branch)
        )))
    }

    /// Deletes a branch, if it is omac's own and still at `head`. One that stays does no harm.
    pub(super) async fn delete_branch(&self, branch: &str, head: &Oid) {
        if branch.starts_with(&self.branch_prefix()) {
            let (name, head) = (branch_ref(branch), head.clone());
            let _ = self
                .git(move |_, remote| {
                    remote.push(&[Update { name: &name, from: Some(&head), to: None }])
                })
                .await;
        }
    }
}
