//! Putting a branch or working tree through the checks and the integrity gates, with no agent.
//!
//! ```no_run
//! use omac_runtime::verify::VerifyRequest;
//! use omac_runtime::{Progress, Project, Stop};
//!
//! # async fn gate() -> Result<(), omac_runtime::Error> {
//! let project = Project::unconfigured(".".as_ref())?;
//! let request = omac_core::build!(VerifyRequest { base: Some("main".into()) });
//! let verdict = project.verify(&request, &Stop::new(), &mut |_: &[Progress]| {}).await?;
//! assert!(verdict.passed, "{}", verdict.summary);
//! # Ok(())
//! # }
//! ```

mod base;
mod desk;
mod rules;
mod verdict;

use std::sync::Arc;

use omac_core::evidence::{CheckResult, Inspection, Oid};
use omac_core::{Check, CheckJob, Checked, Commands, InspectJob, Inspected, JobId, build};
use omac_engines::{Engine, Stop};

pub use self::base::Base;
pub(crate) use self::desk::Desk;
pub(crate) use self::rules::Terms;
pub use self::rules::{RuleSource, Rules};
pub use self::verdict::Verdict;
use crate::baseline::fault;
use crate::driver::Clock;
use crate::project::CONFIG;
use crate::{Error, Progress, Project, Result, Watcher};

/// The engine's name for these runs. Every delivery's name ends in a digest, so none has this one.
const KEY: &str = "verify";

/// What to verify the working tree against.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyRequest {
    /// The revision that the change is meant for. The default is the repository's main branch.
    pub base: Option<String>,
    /// Shell commands that must pass beside the config's, and in place of a detected one.
    pub verify: Vec<Arc<str>>,
    /// Paths or globs, from the repository's top, in which a person waives the findings.
    pub allow: Vec<String>,
}

impl Project {
    /// Judges what is checked out, uncommitted and untracked files included, against its base.
    ///
    /// The rules are the base's, so [`config`](Self::config) plays no part and
    /// [`Project::unconfigured`] will do. No file, index, ref or stash of the user's is changed.
    pub async fn verify(
        &self,
        request: &VerifyRequest,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Verdict> {
        let repository = self.repository()?;
        let allowed = verdict::allowed(&request.allow, repository.work_tree())?;
        let head = repository.head()?;
        let base = Base::find(repository, &head, request.base.as_deref())?;
        let terms = self.terms(base, head, &request.verify, None)?;
        if terms.rules.commands.is_empty() {
            return Err(Error::Request(format!(
                "there is nothing to run: {} sets no `checks` in {CONFIG}, and omac found no test \
                 command there; pass --verify \"<command>\", or commit `checks` to it",
                terms.base.name
            )));
        }
        let verdict = terms.verify(allowed, stop, watcher).await?;
        self.doubt_known_failures(&verdict);
        Ok(verdict)
    }
}

impl Terms {
    /// Judges the working tree on these terms.
    pub async fn verify(
        self,
        allowed: Vec<String>,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Verdict> {
        let Self { project, base, head, rules } = self;
        let repository = project.repository()?;
        let now = || Clock::after(0).now();
        for notice in project.notices.iter() {
            watcher.progress(&[Progress::warning("notice", now(), notice.one_line())]);
        }

        let desk = Desk::take(repository)?;
        let started = project.engine(KEY, desk.path.clone(), &Default::default()).await?;
        // Only now has the engine ended whatever a killed run left there.
        desk.clear()?;
        let checkout = &project.config.checkout;
        let excluded = [&checkout.copy[..], &checkout.keep[..]].concat();
        let commit = repository.snapshot(&head, &excluded, &desk.path)?;
        let trial = Trial {
            engine: &*started.engine,
            base: &base.commit,
            commit: &commit,
            limit_ms: project.config.limits.check_seconds.saturating_mul(1000),
            stop,
        };

        let commands: Vec<_> = rules.commands.iter().map(|it| format!("`{}`", it.trim())).collect();
        let said = format!("running {}", commands.join(", "));
        watcher.progress(&[Progress::info("check", now(), said)]);
        let mut checks = trial.check(&rules.commands).await?;
        let said = format!("comparing with {} at {}", base.name, base.commit.short());
        watcher.progress(&[Progress::info("inspect", now(), said)]);
        let inspection = trial.inspect(&checks).await?;

        for log in checks.iter_mut().filter_map(|check| check.log.as_mut()) {
            *log = crate::project::shown(&desk.path.join(&*log)).display().to_string();
        }
        let changed = repository.diffstat(&base.commit, &commit)?;
        let verdict = Verdict {
            paths: changed.into_iter().map(|file| file.path).collect(),
            uncommitted: commit != head,
            sandbox: started.sandbox,
            base,
            head,
            commit,
            rules,
            checks,
            allowed,
            ..Verdict::default()
        };
        Ok(verdict.judged(Arc::unwrap_or_clone(inspection)))
    }
}

/// One change, and the engine that tries it.
struct Trial<'a> {
    engine: &'a dyn Engine,
    base: &'a Oid,
    commit: &'a Oid,
    limit_ms: u64,
    stop: &'a Stop,
}

impl Trial<'_> {
    async fn check(&self, commands: &[Arc<str>]) -> Result<Vec<CheckResult>> {
        let checks = commands.iter().map(|it| Check::new(it.clone()));
        let job = CheckJob::new(job_id(0), self.commit.clone(), checks.collect(), self.limit_ms);
        match self.engine.run_checks(&job, self.stop).await.map_err(fault)? {
            Checked::Results(results) => Ok(results.to_vec()),
            _ => Err(stopped()),
        }
    }

    /// Red checks prove nothing either way, so after one only the gates that run nothing are used.
    async fn inspect(&self, checks: &[CheckResult]) -> Result<Arc<Inspection>> {
        let job = build!(InspectJob {
            checked: if checks.iter().all(CheckResult::passed) { checks.into() } else { [].into() },
            others: Commands::default(),
            ..InspectJob::new(job_id(1), self.base.clone(), self.commit.clone(), self.limit_ms)
        });
        match self.engine.inspect(&job, self.stop).await.map_err(fault)? {
            Inspected::Seen(inspection) => Ok(inspection),
            Inspected::Interrupted => Err(stopped()),
        }
    }
}

/// Another omac may still be settling the jobs of a run that was killed at the same desk, so the
/// numbers differ from one process to the next.
fn job_id(step: u64) -> JobId {
    JobId(u64::from(std::process::id()) * 10 + step)
}

fn stopped() -> Error {
    Error::Engine("stopped before there was a verdict; run it again".into())
}
