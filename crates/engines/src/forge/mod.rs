//! Landing through pull requests: on GitHub with `gh`, and elsewhere with the project's commands.
//!
//! Nothing here is remembered across runs. Each step begins by looking at the forge and the remote,
//! so it can be cut off anywhere and asked for again.

mod body;
mod commands;
mod error;
mod github;
mod look;
mod merge;
mod open;
mod poll;
mod watch;
mod workflows;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use omac_core::{Advanced, Job, Outcome, RequestJob, RequestStep, Requests, Standing};
use omac_evidence::Oid;
use omac_manifest::{Config, build};

pub use self::error::ForgeError;
use self::error::Result;
use self::github::GitHub;
use self::poll::Poller;
use crate::Stop;
use crate::git::{self, Remote, Repository};
use crate::process::Supervisor;

/// The shortest pause between two polls, unless `defaults.poll_interval` is shorter.
const QUICKEST: Duration = Duration::from_secs(3);

/// Takes news of a wait: the node that it is about, if any, and the words. It must not block.
pub type Tell = Arc<dyn Fn(Option<&str>, String) + Send + Sync>;

/// What a [`Forge`] needs.
#[derive(Clone)]
#[non_exhaustive]
pub struct ForgeOptions {
    /// The user's repository.
    pub repository: Repository,
    /// The project's `landing`, `ci` and `merge`.
    pub config: Arc<Config>,
    /// The delivery's own folder. Commands' records go in `jobs/<job id>/` there.
    pub state_dir: PathBuf,
    /// The delivery's name in refs.
    pub key: String,
    /// What runs the project's commands. They get all of its variables, and no sandbox.
    pub supervisor: Supervisor,
    /// Gets news of waits.
    pub tell: Tell,
    /// Ends the `git` and `gh` commands that are running.
    pub stop: Stop,
}

impl ForgeOptions {
    /// With a `stop` of its own.
    pub fn new(
        repository: Repository,
        config: Arc<Config>,
        state_dir: PathBuf,
        key: String,
        supervisor: Supervisor,
        tell: Tell,
    ) -> Self {
        Self { repository, config, state_dir, key, supervisor, tell, stop: Stop::new() }
    }
}

/// Performs one delivery's jobs on pull requests. Clones share their state.
#[derive(Clone)]
pub struct Forge(Arc<Shared>);

struct Shared {
    options: ForgeOptions,
    remote: Remote,
    github: Option<GitHub>,
    poller: Poller,
    /// The milliseconds that have been spent on waiting out rate limits.
    excused: Arc<AtomicU64>,
    /// For each target, whether checks have been seen on a request to it, once that is known.
    has_checks: Mutex<HashMap<String, bool>>,
    /// The heads whose checks were waited for. A person has waived those of any other.
    watched: Mutex<HashSet<Oid>>,
    /// For each request's head, the target's commit up to which it is known not to be merged.
    unmerged: Mutex<HashMap<Oid, Oid>>,
}

/// How long the config allows for hosted CI and for a merge.
pub fn limits(config: &Config) -> Requests {
    let millis = |minutes: Option<f64>| match minutes.unwrap_or(30.0) {
        0.0 => 60_000,
        minutes => (minutes * 60_000.0) as u64,
    };
    build!(Requests {
        ci_ms: millis(config.ci.timeout_minutes),
        merge_ms: millis(config.merge.timeout_minutes)
    })
}

impl Forge {
    /// Finds out which forge the remote is on, and makes sure that requests can be opened there.
    pub async fn connect(mut options: ForgeOptions) -> Result<Self> {
        let ForgeOptions { repository, config, supervisor, stop, .. } = options.clone();
        let remote = repository.remote(&config.landing.remote)?.until(&stop);
        options.repository = repository.landing_on(remote.name()).until(&stop);
        let environment = supervisor.environment().passing_all();
        options.supervisor = supervisor.with_environment(environment);

        let slowest = Duration::from_secs_f64(config.defaults.poll_interval.max(0.01));
        let (poller, excused) = (Poller::new(slowest.min(QUICKEST), slowest), Arc::default());
        let github = match (&config.landing.open_command, &config.merge.command) {
            (Some(_), Some(_)) => None,
            (Some(_), None) => return Err(ForgeError::NoMergeCommand),
            (None, _) => Some(GitHub::connect(&remote, &options, poller.quickest, &excused).await?),
        };
        let (has_checks, watched, unmerged) = Default::default();
        Ok(Self(Arc::new(Shared {
            options,
            remote,
            github,
            poller,
            excused,
            has_checks,
            watched,
            unmerged,
        })))
    }

    /// Where and how requests are opened, in a few words.
    pub fn describe(&self) -> String {
        match &self.0.github {
            Some(github) => format!("on {}, with gh", github.describe()),
            None => format!("on {}, with the project's commands", self.0.remote.url()),
        }
    }

    /// Performs `job`, if it is about a pull request. The only error is a refused login, after which
    /// no job can succeed.
    pub async fn perform(&self, job: &Job, stop: &Stop) -> Option<Result<Outcome>> {
        let outcome = match job {
            Job::Request(job) => {
                let standing = stop.run_until_cancelled(Box::pin(self.step(job))).await;
                standing.unwrap_or(Ok(Standing::Interrupted)).map(Outcome::Request)
            }
            Job::Advance(job) => {
                let merge = Box::pin(self.merge(job, job.request.as_ref()?));
                let stopped = Ok(Advanced::Request(Standing::Interrupted));
                stop.run_until_cancelled(merge).await.unwrap_or(stopped).map(Outcome::Advanced)
            }
            _ => return None,
        };
        Some(outcome.or_else(|error| {
            let standing = match error {
                _ if self.0.options.stop.is_cancelled() => Standing::Interrupted,
                ForgeError::Refused(_) => Standing::Stuck(error.to_string()),
                ForgeError::Denied(_) => return Err(error),
                _ => return Ok(Outcome::Fault(error.to_string())),
            };
            Ok(match job {
                Job::Advance(_) => Outcome::Advanced(Advanced::Request(standing)),
                _ => Outcome::Request(standing),
            })
        }))
    }

    async fn step(&self, job: &RequestJob) -> Result<Standing> {
        match (&job.step, &job.request) {
            (RequestStep::Open(commit), _) => self.open(job, commit).await,
            (RequestStep::Watch, Some(request)) => self.watch(job, request).await,
            (RequestStep::Close, Some(request)) => self.close(job, request).await,
            (_, None) => Ok(Standing::Closed),
            _ => Ok(Standing::Stuck("this step is unknown here; upgrade omac-engines".into())),
        }
    }

    fn config(&self) -> &Config {
        &self.0.options.config
    }

    /// Does blocking work with git.
    async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository, &Remote) -> git::Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = Arc::clone(&self.0);
        let work = move || work(&shared.options.repository, &shared.remote);
        Ok(tokio::task::spawn_blocking(work).await??)
    }

    /// A clock that starts now, and stands still while a rate limit is waited out.
    fn stopwatch(&self) -> impl Fn() -> Duration + Send + Sync {
        let excused = || Duration::from_millis(self.0.excused.load(Ordering::Relaxed));
        let (start, before) = (Instant::now(), excused());
        move || start.elapsed().saturating_sub(excused() - before)
    }
}

impl std::fmt::Debug for Forge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Forge").field(&self.describe()).finish()
    }
}

/// A length of time, for a message.
fn spelled(time: Duration) -> String {
    match time.as_secs_f64().ceil() as u64 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} minutes", seconds / 60),
    }
}
