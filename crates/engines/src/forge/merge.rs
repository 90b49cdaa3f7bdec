//! Merging a pull request, and seeing that it was merged.

use std::sync::Arc;
use std::time::Duration;

use omac_core::{AdvanceJob, Advanced, Request, Standing};

use super::github::Checks;
use super::look::{Look, Seen, Subject};
use super::watch::Verdict;
use super::{Forge, ForgeError, Result, limits, spelled};
use crate::locked;

/// After a push or a merge, GitHub works out what can be merged. It gets this many looks for that.
const DOUBTS: u32 = 4;

/// How far a merge has come.
enum Stage {
    Unasked,
    /// The forge has taken it on.
    Asked,
    /// The forge said this. It may be merged all the same.
    Refused(String),
}

impl Forge {
    pub(super) async fn merge(&self, job: &AdvanceJob, request: &Arc<Request>) -> Result<Advanced> {
        let (subject, url) = (Subject::new(request, &job.target), &request.url);
        let (elapsed, limit) =
            (self.stopwatch(), Duration::from_millis(limits(self.config()).merge_ms));
        let stands = |standing| Ok(Advanced::Request(standing));
        let (mut stage, mut doubts, mut is_urgent) = (Stage::Unasked, 0, true);
        loop {
            let look = match std::mem::take(&mut is_urgent) {
                true => self.look_now(&subject).await,
                false => self.look_later(&subject).await,
            };
            let look = match look {
                Err(ForgeError::Unreachable(_)) if elapsed() < limit => continue,
                look => look?,
            };
            let is_lagging = match self.judge(&subject, &look).await? {
                Seen::Ended(standing) => return stands(standing),
                seen => matches!(seen, Seen::Lagging),
            };
            match &stage {
                _ if is_lagging => {}
                _ if look.details.is_queued => (stage, doubts) = (Stage::Asked, 0),
                Stage::Unasked => {
                    if let Some(standing) = self.second_thoughts(url, &look, doubts).await {
                        return stands(standing);
                    }
                    let is_unsure = look.details.is_unsure && doubts < DOUBTS;
                    if is_unsure || self.obstacle(&look).is_some() || self.checks_run(&look) {
                        doubts += 1;
                    } else if self.has_moved(job).await? {
                        return Ok(Advanced::Moved);
                    } else {
                        stage = match self
                            .ask(job, &subject, &look, limit.saturating_sub(elapsed()))
                            .await
                        {
                            Ok(()) => Stage::Asked,
                            Err(ForgeError::Refused(said)) => Stage::Refused(said),
                            Err(error) => return Err(error),
                        };
                        (doubts, is_urgent) = (0, true);
                        self.0.poller.hurry();
                        continue;
                    }
                }
                Stage::Asked if look.details.has_queue && doubts >= DOUBTS => {
                    return stands(Standing::Stuck(format!(
                        "{url} left GitHub's merge queue without being merged; its page says why. \
                         Run again to queue it once more"
                    )));
                }
                Stage::Asked if look.details.is_stale => return stands(Standing::Stale),
                Stage::Asked => doubts += 1,
                Stage::Refused(said) => return self.refused(job, request, &look, said).await,
            }
            if elapsed() >= limit {
                return stands(Standing::Stuck(format!(
                    "{url} is not merged into {} after {}; run again to wait on, or raise \
                     `merge.timeout_minutes`",
                    job.target.branch,
                    spelled(limit)
                )));
            }
            if (1..=DOUBTS).contains(&doubts) {
                self.0.poller.hurry();
            }
        }
    }

    /// What has come in a merge's way since the request passed.
    async fn second_thoughts(&self, url: &str, look: &Look, doubts: u32) -> Option<Standing> {
        if look.details.is_stale {
            return Some(Standing::Stale);
        }
        if let Some(github) = self.0.github.as_ref().filter(|_| self.heeds_checks(look))
            && let Verdict::Ended(standing) = github.verdict(url, &look.details.checks).await
        {
            return Some(standing);
        }
        let what = self.obstacle(look).filter(|_| doubts >= DOUBTS && !self.checks_run(look))?;
        Some(Standing::Stuck(format!("{url} waits for {what}; see to that, then run again")))
    }

    fn heeds_checks(&self, look: &Look) -> bool {
        self.config().ci.check_command.is_none() && locked(&self.0.watched).contains(&look.head)
    }

    fn checks_run(&self, look: &Look) -> bool {
        self.heeds_checks(look) && matches!(look.details.checks, Checks::Pending(_))
    }

    /// Whether the target has left the commit that the change was checked on.
    async fn has_moved(&self, job: &AdvanceJob) -> Result<bool> {
        let (target, onto) = (Arc::clone(&job.target), job.onto.clone());
        self.git(move |repository, _| {
            repository.refresh(&target)?;
            Ok(repository.head_of(&target)? != onto)
        })
        .await
    }

    async fn ask(
        &self,
        job: &AdvanceJob,
        subject: &Subject,
        look: &Look,
        limit: Duration,
    ) -> Result<()> {
        match (&self.config().merge.command, &self.0.github) {
            (Some(command), _) => self.merge_by_command(job, subject, command, limit).await,
            (None, Some(github)) => {
                let commit = job.commit.clone();
                let message = self.git(move |repository, _| repository.message_of(&commit)).await?;
                github.merge(look, &message).await
            }
            (None, None) => Err(ForgeError::NoMergeCommand),
        }
    }

    /// What follows from a refusal, with the request still open and as it was.
    async fn refused(
        &self,
        job: &AdvanceJob,
        request: &Request,
        look: &Look,
        said: &str,
    ) -> Result<Advanced> {
        // The forge's own view of the request may not show a push yet.
        if let Some(head) = self.branch_head(&look.branch).await?.filter(|it| *it != request.head) {
            return Ok(Advanced::Request(Standing::Moved(head)));
        }
        // GitHub says the second also when it has not caught up with the merge before this one.
        if self.has_moved(job).await? || said.contains("Base branch was modified") {
            return Ok(Advanced::Moved);
        }
        // Other forges do not say whether they take only requests that are up to date.
        let head = request.head.clone();
        let parent = self.git(move |repository, _| repository.parent_of(&head)).await?;
        let is_stale = look.details.is_stale || (self.0.github.is_none() && parent != job.onto);
        Ok(Advanced::Request(match is_stale {
            true => Standing::Stale,
            false => Standing::Stuck(format!(
                "{} could not be merged; see to that and run again, or merge it yourself. {said}",
                request.url
            )),
        }))
    }
}
