//! Running a delivery's commands on code that no agent has touched.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use omac_core::evidence::{CheckResult, CheckStatus, Oid};
use omac_core::{
    AgentEnd, AgentJob, Check, CheckJob, Checked, Job, JobId, Millis, ObserveJob, Outcome,
};
use omac_engines::{Engine, EngineError, Stop};
use tokio::sync::mpsc::UnboundedSender;

use crate::driver::Clock;
use crate::{Error, Progress, Result};

/// The core counts its jobs from 1.
pub(crate) const OUTSIDE_THE_CORE: JobId = JobId(0);

/// How long a finished agent's work waits for the first look.
const PATIENCE: Duration = Duration::from_secs(600);

/// What some commands do on a commit.
pub(crate) enum Baseline {
    Green,
    /// This is the first that fails.
    Red(Box<CheckResult>),
    /// They were stopped, or the engine runs no commands.
    Unknown,
}

pub(crate) fn fault(error: EngineError) -> Error {
    Error::Engine(error.to_string())
}

/// Runs each of `commands` at most once, up to the first failure.
pub(crate) async fn probe(
    engine: &dyn Engine,
    commit: Oid,
    commands: impl Iterator<Item = &Arc<str>>,
    limit_ms: Millis,
    stop: &Stop,
) -> Result<Baseline> {
    let checks = commands.map(|it| Check::new(it.clone())).collect();
    let job = CheckJob::new(OUTSIDE_THE_CORE, commit, checks, limit_ms);
    let Checked::Results(results) = engine.try_checks(&job, stop).await.map_err(fault)? else {
        return Ok(Baseline::Unknown);
    };
    let failure = results.iter().find(|result| !result.passed());
    Ok(failure.map_or(Baseline::Green, |it| Baseline::Red(Box::new(it.clone()))))
}

/// The look that is taken beside a delivery's first agent. Nothing depends on what it finds, so the
/// agent need not wait for a slow suite.
pub(crate) struct FirstLook {
    pub limit_ms: Millis,
    pub clock: Clock,
    pub tell: UnboundedSender<Progress>,
}

impl FirstLook {
    /// Performs `job`, and meanwhile says how its node's commands fare on the target. If the agent
    /// answers, that waits for the look, so that the machine gate gets the same warm checkout.
    pub async fn beside(self, engine: &dyn Engine, job: &Job, stop: &Stop) -> Outcome {
        let Job::Agent(agent) = job else { return engine.perform(job, stop).await };
        let enough = stop.child_token();
        let mut look = pin!(self.take(engine, agent, &enough));
        let mut work = pin!(engine.perform(job, stop));
        let outcome = tokio::select! {
            outcome = &mut work => outcome,
            () = &mut look => return work.await,
        };
        let answered = matches!(&outcome, Outcome::Ran(run)
            if matches!(run.end, AgentEnd::Delivered { .. } | AgentEnd::Planned(_)));
        if !answered || tokio::time::timeout(PATIENCE, &mut look).await.is_err() {
            enough.cancel();
            look.await;
        }
        outcome
    }

    /// A fault is left unsaid, since the delivery's own jobs will meet it.
    async fn take(&self, engine: &dyn Engine, job: &AgentJob, stop: &Stop) {
        let look = ObserveJob::new(OUTSIDE_THE_CORE, job.target.clone(), vec![]);
        let Ok(seen) = engine.observe(&look).await else { return };
        let found =
            probe(engine, seen.head, job.node.contract.commands(), self.limit_ms, stop).await;
        let passes = "the checks pass already, so they cannot show that the goal is met; going on, \
                      since it may be new behaviour (Ctrl-C stops)";
        let said = match found {
            Ok(Baseline::Green) => {
                Progress::warning("baseline_passes", self.clock.now(), passes.into())
            }
            Ok(Baseline::Red(failure)) => red(&failure, self.clock.now()),
            Ok(Baseline::Unknown) | Err(_) => return,
        };
        let _ = self.tell.send(said);
    }
}

pub(crate) fn red(failure: &CheckResult, now: Millis) -> Progress {
    let (command, lines) = (failure.command.trim(), || failure.tail.trim().lines());
    let cause = match (failure.status, failure.exit_code) {
        (CheckStatus::TimedOut, _) => Some("it reached `limits.check_seconds`"),
        // The shell could not find or start the program.
        (_, Some(126 | 127)) => lines().last(),
        // Setup failed, which the first line says.
        (_, None) => lines().next().map(|line| line.trim_end_matches(':')),
        _ => None,
    };
    match cause {
        Some(cause) => {
            Progress::warning("baseline_fails", now, format!("`{command}` cannot run: {cause}"))
        }
        None => Progress::info("baseline_fails", now, format!("`{command}` fails before any work")),
    }
}
