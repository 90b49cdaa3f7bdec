//! Running a delivery.

use std::path::Path;
use std::time::Duration;

use omac_core::{Admit, ENGINE_FAULT, LOGIN_FAILED, Policy, Role, Task};
use omac_engines::Stop;
use omac_manifest::{Diagnostic, Diagnostics};

use crate::driver::Driver;
use crate::notify::Notifier;
use crate::session::{self, Session};
use crate::steering::Steering;
use crate::view::Snapshot;
use crate::{Progress, Project, Result, Watcher};

/// Bounds on one run, and what it does beyond the project's config.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// How many rounds to run. A round starts the agents that are ready, and sees them and the
    /// checks and landings that follow through.
    pub max_rounds: Option<u32>,
    /// How long to run. What is running then is stopped, at no cost to any budget.
    pub max_time: Option<Duration>,
    /// The agent that writes a plan for each node before its worker starts.
    pub planner: Option<String>,
    /// How often in all a node's worker may fail. It replaces the `retry` budgets.
    pub max_iterations: Option<u32>,
    /// Whether to say, while the first agent works, if its node's commands pass already.
    pub baseline: bool,
    /// Whether to stay up when a person is needed, and go on once they have acted.
    pub wait_decisions: bool,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// Every node is done or abandoned, and every done node's checks pass on the final commit.
    Converged,
    /// Nothing more can move without a person.
    NeedsDecision,
    /// An agent's login was refused.
    LoginFailed,
    /// It reached one of its bounds with work left.
    Bounded,
    /// Its caller stopped it with work left.
    Interrupted,
}

/// A run that has ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// How it ended.
    pub conclusion: Conclusion,
    /// The delivery as it left it.
    pub snapshot: Snapshot,
    /// The nodes whose workers it started, or its last round did.
    pub dispatched: Vec<String>,
    /// How many records the journal had at its end.
    pub(crate) records: u64,
}

impl Project {
    /// Lints a manifest and delivers it, from wherever earlier runs left it.
    pub async fn run(
        &self,
        manifest: &Path,
        options: &RunOptions,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Run> {
        let mut notifier = Notifier::new(self, manifest, watcher);
        let run = match options.wait_decisions {
            true => self.run_through_decisions(manifest, options, stop, &mut notifier).await,
            false => self.run_once(manifest, options, stop, &mut notifier).await,
        };
        notifier.end(match &run {
            // Whoever asks for a round at a time is there to see it end.
            Ok(run) if run.conclusion == Conclusion::Bounded && options.max_rounds.is_some() => {
                None
            }
            Ok(run) => Some((run.state(), run.snapshot.summary())),
            Err(error) => Some(("error", error.to_string())),
        });
        run
    }

    pub(crate) async fn run_once(
        &self,
        manifest: &Path,
        options: &RunOptions,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Run> {
        let manifest = self.lint(manifest)?;
        if manifest.plan.nodes().is_empty() {
            let empty =
                Diagnostic::error(&manifest.path, "has no nodes, so there is nothing to run");
            return Err(Diagnostics::from(empty.with_help("list tasks under `nodes:`")).into());
        }
        let policy = self.with_goal_options(options).applied_to(self.policy(&manifest));
        let claim = self.claim_when_free(&manifest.path, true, stop, watcher).await?;
        let (mut session, state) = Session::of(self, claim, manifest)?;
        let agents = self.may_run(&session.manifest, &policy, &state);
        self.check_caps(&agents)?;
        let (inbox, folder) = (session.inbox.clone(), session.folder.clone());
        let (mut driver, manifest, target) = session.driver(state.into(), stop, watcher).await?;
        let started = driver.clock.now();
        for notice in manifest.notices.iter() {
            driver.tell(Progress::warning("notice", started, notice.one_line()));
        }

        let limit = options.max_time.map(|time| time.as_millis().try_into().unwrap_or(u64::MAX));
        driver.until = limit.map(|limit: u64| started.saturating_add(limit));

        self.announce(&mut driver, &agents)?;
        let paid = |task: &Task| task.runs(Role::Worker) + task.runs(Role::Planner) > 0;
        if options.baseline && !driver.delivery.state().tasks().any(|(_, task)| paid(task)) {
            driver.look_first(policy.check_ms);
        }
        session::begin(&mut driver, policy, Admit::Everything).await?;
        session::adopt(&mut driver.delivery, started, manifest, target)?;
        // Order matters only where nodes must wait for a slot.
        let state = driver.delivery.state();
        let open = state.tasks().filter(|(_, task)| !task.stage.is_final()).count();
        if !state.policy().simulated && open > state.policy().max_parallel as usize {
            driver.delivery.weigh(started, &self.history());
        }
        driver.steering =
            inbox.map(|it| Steering::new(it, self, manifest.path.clone(), target.clone()));
        let more = match options.max_rounds {
            Some(rounds) => run_rounds(&mut driver, rounds).await?,
            None => driver.drive(|_| {}).await.map(|()| false)?,
        };

        let state = std::mem::take(&mut driver.delivery).into_state();
        let mut seen = std::collections::HashSet::new();
        let dispatched = driver.dispatched.iter().filter(|&&task| seen.insert(task));
        let dispatched = dispatched.map(|&task| state[task].key().to_owned()).collect();
        let snapshot = Snapshot::new(self, manifest, state)?;
        let attention = &snapshot.overview.attention;
        let conclusion = if attention.iter().any(|it| it.reason_code == LOGIN_FAILED) {
            Conclusion::LoginFailed
        } else if driver.was_stopped() && stop.is_cancelled() {
            Conclusion::Interrupted
        } else if driver.was_stopped() || more {
            Conclusion::Bounded
        } else if snapshot.overview.converged {
            Conclusion::Converged
        } else {
            Conclusion::NeedsDecision
        };
        if conclusion == Conclusion::NeedsDecision
            && attention.iter().any(|it| it.reason_code == ENGINE_FAULT)
        {
            self.check_remote(&folder, stop).await?;
        }
        let now = driver.clock.now();
        match conclusion {
            Conclusion::Converged => {
                driver.tell(Progress::info("converged", now, snapshot.summary()))
            }
            Conclusion::NeedsDecision => {
                let waiting = snapshot.report().map(|it| it.blocked_downstream).unwrap_or_default();
                Progress::cascade(now, &waiting).into_iter().for_each(|it| driver.tell(it));
                driver.tell(Progress::warning("needs_decision", now, snapshot.summary()));
            }
            _ => {}
        }
        driver.commit()?;
        Ok(Run { conclusion, snapshot, dispatched, records: driver.records() })
    }
}

impl RunOptions {
    pub(crate) fn applied_to(&self, mut policy: Policy) -> Policy {
        policy.planner = self.planner.as_deref().map(Into::into);
        policy.max_iterations = self.max_iterations;
        if let Some(reworks) = self.max_iterations.map(|runs| runs.saturating_sub(1)) {
            let retries = &mut policy.retries;
            [retries.worker, retries.ci, retries.review, retries.merge] = [reworks; 4];
        }
        policy
    }
}

/// Runs at most `rounds` rounds, and returns whether another would find work to do.
async fn run_rounds(driver: &mut Driver<'_>, rounds: u32) -> Result<bool> {
    driver.delivery.admit(Admit::NoNewAgents);
    driver.drive(|_| {}).await?;
    for _ in 0..rounds {
        if driver.was_stopped() || !driver.delivery.wants_agents() {
            return Ok(false);
        }
        driver.dispatched.clear();
        driver.delivery.admit(Admit::Everything);
        driver.drive(|delivery| delivery.admit(Admit::NoNewAgents)).await?;
    }
    Ok(driver.delivery.wants_agents())
}
