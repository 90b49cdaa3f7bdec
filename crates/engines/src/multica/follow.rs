//! Seeing a job's run through to its end, or to a limit.

use std::time::Duration;

use omac_core::AgentEnd;
use tokio::time::{Instant, timeout_at};

use super::attempt::{Attempt, Sent};
use super::chain::{Chain, bears};
use super::dispatch::GRACE;
use super::watch::News;
use super::{Result, Run, RunStatus};

/// How long a job may wait in Multica's queues, which drop a run after two hours.
const QUEUED: Duration = Duration::from_secs(130 * 60);
/// How many runs a job can have: its own, and the server's retries.
const MOST_RUNS: u32 = 3;
/// How long a job waits for a runtime that is offline, before that is an outage.
const OFFLINE: Duration = Duration::from_secs(300);
/// How often an assignment may start nothing, before that is an outage.
const MOST_DISPATCHES: u32 = 3;

/// The longest that a job takes, when one run of its agent may take `limit`.
pub fn longest_job(limit: Duration) -> Duration {
    limit.saturating_mul(MOST_RUNS).saturating_add(QUEUED)
}

/// Where following ends.
pub(super) enum Followed {
    Ended(Chain),
    /// The run must be cancelled, and then counts as this.
    Cut(AgentEnd),
}

/// The unfinished run that a job waits for.
struct Awaited {
    id: String,
    runtime: String,
    /// When its time is up, once its agent has started.
    until: Option<Instant>,
}

fn outage(reason: String) -> Followed {
    Followed::Cut(AgentEnd::Outage { reason, retry_after_ms: None })
}

impl Attempt<'_> {
    /// Starts the job's run if it has none, and waits for its end.
    pub(super) async fn follow(&mut self) -> Result<Followed> {
        let give_up = Instant::now() + longest_job(self.limit());
        let (mut awaited, mut dispatches) = (None, 0);
        loop {
            let found = if self.sent == Sent::No { None } else { self.read_settled().await? };
            awaited = match found {
                Some(chain) if chain.last().status.has_ended() => {
                    return Ok(Followed::Ended(chain));
                }
                Some(chain) => Some(self.awaiting(chain.last(), awaited)),
                None => {
                    let agent = self.shared.agent(&self.job.agent).await?;
                    // An agent has one waiting run on an issue, and someone else's takes that place.
                    let waits =
                        |it: &&Run| it.agent_id == agent.id && it.status == RunStatus::Waiting;
                    let mut next = self.runs.iter().find(waits).map(|it| it.id.clone());
                    if let Some(cut) = self.await_runtime(&agent.runtime_id).await? {
                        return Ok(cut);
                    } else if next.is_some() && Instant::now() < give_up {
                        self.news.recv().await;
                        continue;
                    } else if dispatches == MOST_DISPATCHES {
                        return Ok(outage(format!("Multica starts no run of {}", agent.name)));
                    }
                    dispatches += 1;
                    if self.dispatch(&agent.id).await? {
                        next = self.await_queued(&agent.id).await;
                    }
                    next.map(|id| Awaited { id, runtime: agent.runtime_id, until: None })
                }
            };
            if let Some(awaited) = &mut awaited
                && let Some(cut) = self.await_change(awaited, give_up).await?
            {
                return Ok(cut);
            }
        }
    }

    fn limit(&self) -> Duration {
        Duration::from_millis(self.job.limit_ms.min(u64::from(u32::MAX) * 1000))
    }

    fn awaiting(&self, run: &Run, before: Option<Awaited>) -> Awaited {
        let started = run.started_at.as_ref().map(|at| match self.is_reissued {
            // The server's clock is asked only about the time in which omac was not there.
            true => at.parse().map(|at| jiff::Timestamp::now().duration_since(at)).ok(),
            false => None,
        });
        let used = started.map(|used| used.and_then(|it| it.try_into().ok()).unwrap_or_default());
        let until = used.map(|used| Instant::now() + self.limit().saturating_sub(used));
        let known = before.filter(|it| it.id == run.id).and_then(|it| it.until);
        Awaited { id: run.id.clone(), runtime: run.runtime_id.clone(), until: known.or(until) }
    }

    /// The run that the socket says was queued. It is not known to be the job's until it is read.
    async fn await_queued(&mut self, ours: &str) -> Option<String> {
        let until = Instant::now() + GRACE;
        loop {
            match timeout_at(until, self.news.recv()).await.ok()?? {
                News::Queued { run, agent } if agent == ours => return Some(run),
                News::Stale | News::Polled(_) => return None,
                _ => {}
            }
        }
    }

    /// Waits until the runs are worth reading again, or a limit is reached.
    async fn await_change(
        &mut self,
        run: &mut Awaited,
        give_up: Instant,
    ) -> Result<Option<Followed>> {
        loop {
            let offline = self.offline(&run.runtime);
            let limit = run.until.unwrap_or(give_up).min(give_up);
            let until = offline.as_ref().map_or(limit, |it| it.1.min(limit));
            let is_running = match timeout_at(until, self.news.recv()).await {
                Ok(Some(News::Running { run: id })) => id == run.id,
                Ok(Some(News::Said { run, message })) => {
                    self.heard(&run, &message);
                    false
                }
                Ok(Some(News::Polled(runs))) => {
                    let is_ours = |it: &&Run| it.parent_task_id.is_some() || bears(it, &self.mark);
                    match runs.iter().filter(is_ours).find(|it| it.id == run.id) {
                        Some(found) => found.status == RunStatus::Running,
                        None => return Ok(None),
                    }
                }
                Ok(Some(News::Queued { .. } | News::Roster)) => false,
                Ok(Some(News::Stale) | None) => return Ok(None),
                Err(_) => {
                    self.shared.watch.refresh().await?;
                    let seconds = self.limit().as_secs_f64();
                    return Ok(match self.offline(&run.runtime) {
                        Some((why, _)) => Some(outage(why)),
                        None if until < limit => None,
                        None if limit == give_up => {
                            Some(outage(format!("{} waited too long for its turn", self.job.agent)))
                        }
                        None => Some(Followed::Cut(AgentEnd::Failed {
                            reason: format!("ran out of time after {seconds} s"),
                            tail: String::new(),
                        })),
                    });
                }
            };
            if is_running {
                run.until.get_or_insert(Instant::now() + self.limit());
            }
        }
    }

    /// Waits for an offline runtime, since a run that is queued there could only wait too.
    async fn await_runtime(&mut self, runtime: &str) -> Result<Option<Followed>> {
        while let Some((_, until)) = self.offline(runtime) {
            if timeout_at(until, self.news.recv()).await.is_err() {
                self.shared.watch.refresh().await?;
                return Ok(self.offline(runtime).map(|(why, _)| outage(why)));
            }
        }
        Ok(None)
    }

    /// If the runtime is offline: that in words, and until when the job waits for it.
    fn offline(&mut self, runtime: &str) -> Option<(String, Instant)> {
        let Some(why) = self.shared.offline(runtime) else {
            self.offline_since = None;
            return None;
        };
        let config = &self.shared.config;
        let agent = config.agents.get(&*self.job.agent);
        let most = Duration::try_from_secs_f64(config.retry.capacity_wait_hours * 3600.0);
        let wait = match agent.is_some_and(|it| it.fallback.is_some()) && self.sent != Sent::Yes {
            true => Duration::ZERO,
            false => most.map_or(OFFLINE, |most| most.min(OFFLINE)),
        };
        Some((why, *self.offline_since.get_or_insert_with(Instant::now) + wait))
    }
}
