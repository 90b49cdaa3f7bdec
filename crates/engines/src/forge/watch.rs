//! Waiting for hosted CI, and for whatever else a forge wants before it merges.

use std::sync::Arc;
use std::time::Duration;

use omac_core::{Request, RequestJob, Standing};

use super::github::{Checks, GitHub};
use super::look::{Look, Seen, Subject};
use super::workflows::{self, Odds};
use super::{Forge, ForgeError, Result, spelled};
use crate::locked;

/// How long checks may take to appear, by how sure it is that they will.
const IMPATIENT: Duration = Duration::from_secs(10);
const HOPEFUL: Duration = Duration::from_secs(60);
const PATIENT: Duration = Duration::from_secs(300);

/// What the checks come to so far.
pub(super) enum Verdict {
    Passed,
    /// What is being waited for, and what to do if it does not come.
    Waiting(String, &'static str),
    Ended(Standing),
}

pub(super) const RAISE_LIMIT: &str = "run again to wait on, or raise `ci.timeout_minutes`";

impl Forge {
    pub(super) async fn watch(&self, job: &RequestJob, request: &Arc<Request>) -> Result<Standing> {
        let (subject, url) = (Subject::new(request, &job.target), &request.url);
        let (elapsed, limit) = (self.stopwatch(), Duration::from_millis(job.limit_ms));
        let (mut passes, mut told) = (0, None);
        locked(&self.0.watched).insert(request.head.clone());
        let odds = self.odds(&subject).await?;
        self.0.poller.hurry();
        loop {
            let look = match self.look_later(&subject).await {
                Err(ForgeError::Unreachable(_)) if elapsed() < limit => continue,
                look => look?,
            };
            let verdict = match self.judge(&subject, &look).await? {
                Seen::Ended(standing) => return Ok(standing),
                Seen::Lagging => Verdict::Waiting("the forge to notice a push".into(), RAISE_LIMIT),
                // No CI runs on a request that conflicts.
                Seen::AsLeft if look.details.is_stale => return Ok(Standing::Stale),
                Seen::AsLeft => match (&self.config().ci.check_command, &self.0.github) {
                    (Some(_), _) if passes > 0 => Verdict::Passed,
                    (Some(command), _) => {
                        self.check_by_command(
                            job,
                            &subject,
                            command,
                            limit.saturating_sub(elapsed()),
                        )
                        .await?
                    }
                    (None, Some(github)) => {
                        self.hosted(github, &subject, &look, odds, elapsed()).await
                    }
                    (None, None) => Verdict::Passed,
                },
            };
            let (what, remedy) = match verdict {
                Verdict::Ended(standing) => return Ok(standing),
                Verdict::Waiting(what, remedy) => {
                    passes = 0;
                    (what, remedy)
                }
                Verdict::Passed => {
                    passes += 1;
                    let is_hosted = self.config().ci.check_command.is_none();
                    match self.obstacle(&look) {
                        Some(what) => (what.into(), "see to that, then run again"),
                        // One quick check can pass before the others have appeared.
                        None if passes == 1
                            && is_hosted
                            && look.details.checks == Checks::Passed =>
                        {
                            self.0.poller.hurry();
                            continue;
                        }
                        None => return Ok(Standing::Passed),
                    }
                }
            };
            if elapsed() >= limit {
                let why =
                    format!("{url} still waits for {what} after {}; {remedy}", spelled(limit));
                return Ok(Standing::Stuck(why));
            }
            if passes > 1 && told.as_ref() != Some(&what) {
                (self.0.options.tell)(Some(&job.node.id), format!("{url} waits for {what}"));
                told = Some(what);
            }
        }
    }

    /// What GitHub wants before it merges, beyond checks. omac never uses a login's right to go round
    /// that, though `merge.command` may.
    pub(super) fn obstacle(&self, look: &Look) -> Option<&'static str> {
        look.details.obstacle.filter(|_| self.config().merge.command.is_none())
    }

    /// How likely the repository's workflows make it that the request gets checks.
    async fn odds(&self, subject: &Subject) -> Result<Odds> {
        if self.0.github.is_none() || self.config().ci.check_command.is_some() {
            return Ok(Odds::None);
        }
        let Subject { request, target } = subject.clone();
        self.git(move |repository, _| {
            // The target counts too, so that a change cannot get past CI by removing it.
            let [ours, theirs] =
                [request.head.clone(), repository.head_of(&target)?].map(|commit| {
                    workflows::odds(repository, &commit, &request.branch, &target.branch)
                });
            Ok(ours?.max(theirs?))
        })
        .await
    }

    /// What GitHub's own checks come to, when they have had `elapsed` to appear.
    async fn hosted(
        &self,
        github: &GitHub,
        subject: &Subject,
        look: &Look,
        odds: Odds,
        elapsed: Duration,
    ) -> Verdict {
        let (target, checks) = (&subject.target.branch, &look.details.checks);
        if *checks != Checks::None {
            locked(&self.0.has_checks).insert(target.clone(), true);
            return github.verdict(&subject.request.url, checks).await;
        }
        let seen_before = locked(&self.0.has_checks).get(target).copied();
        let usual = match (odds, seen_before) {
            (Odds::Certain, _) => PATIENT,
            (Odds::None, Some(false)) => return Verdict::Passed,
            (Odds::None, None) if !look.details.base_has_checks => IMPATIENT,
            _ => HOPEFUL,
        };
        let wait = self.config().ci.start_seconds.map_or(usual, Duration::from_secs_f64);
        if elapsed < wait {
            if wait - elapsed < IMPATIENT {
                self.0.poller.hurry();
            }
            return Verdict::Waiting("checks to appear".into(), RAISE_LIMIT);
        }
        if odds == Odds::Certain {
            return Verdict::Ended(Standing::Stuck(format!(
                "{} has no checks after {}, though a workflow in .github/workflows is for it; see \
                 that Actions are on and run again, or do without by setting `ci.check_command` to \
                 `exit 0`",
                subject.request.url,
                spelled(wait)
            )));
        }
        locked(&self.0.has_checks).entry(target.clone()).or_insert(false);
        Verdict::Passed
    }
}
