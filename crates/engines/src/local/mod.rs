//! The engine that works on this machine: agents and checks run in pooled private checkouts, and
//! changes land in the user's repository. It needs no server and no remote.

mod afar;
mod agents;
mod bench;
mod checks;
mod claim;
pub mod clean;
mod confine;
mod documents;
mod error;
mod held_out;
mod home;
mod inspect;
mod landing;
pub(crate) mod names;
mod observe;
mod passes;
mod pool;
mod prepare;
mod probe;
mod pushed;
mod records;
mod submodules;
mod variables;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use omac_manifest::{Config, Node};

pub use self::afar::tidy_branches;
pub use self::documents::Document;
pub use self::error::LocalError;
use self::error::Result;
pub use self::held_out::{HeldOutChecks, HeldOutError};
use self::home::Home;
pub use self::home::free_mib;
pub use self::observe::How;
use self::passes::Passes;
use self::pool::Pool;
pub use self::pool::relative_to_checkout;
use self::prepare::Recipe;
use self::records::Records;
use crate::Engine;
use crate::agent::{Progress, Runner};
use crate::git::{Lock, Repository, is_valid_branch_name};
use crate::process::Supervisor;
use crate::sandbox::{Enforced, Sandbox};

/// What a [`LocalEngine`] needs.
#[derive(Clone)]
#[non_exhaustive]
pub struct LocalOptions {
    /// The user's repository.
    pub repository: Repository,
    /// The project's agents, and how its checkouts are prepared.
    pub config: Arc<Config>,
    /// The delivery's own folder. Each job's records go in `jobs/<job id>/` there, and the `log`
    /// paths in outcomes are relative to it.
    pub state_dir: PathBuf,
    /// The delivery's name in refs: work is kept under `refs/omac/<key>/`.
    pub key: String,
    /// Where checkouts go, outside the repository. The default is `$XDG_STATE_HOME/omac`, or else
    /// `~/.local/state/omac`.
    pub checkouts: Option<PathBuf>,
    /// What runs agents, setup and checks. The engine adds the config's `sandbox` and `env` to it.
    pub supervisor: Supervisor,
    /// Folders that no command may read, such as that of the signing key.
    pub hidden: Vec<PathBuf>,
    /// Gets news of running agents. It must not block.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl LocalOptions {
    /// With checkouts in the default place, nothing hidden and no news.
    pub fn new(
        repository: Repository,
        config: Arc<Config>,
        state_dir: PathBuf,
        key: String,
        supervisor: Supervisor,
    ) -> Self {
        Self {
            repository,
            config,
            state_dir,
            key,
            checkouts: None,
            supervisor,
            hidden: Vec::new(),
            progress: None,
        }
    }
}

/// Performs one delivery's jobs on this machine. Clones share their state.
#[derive(Clone)]
pub struct LocalEngine(Arc<Shared>);

struct Shared {
    repository: Repository,
    key: String,
    home: Home,
    records: Records,
    recipe: Recipe,
    protected: Vec<String>,
    /// The project's checks.
    checks: Vec<Arc<str>>,
    supervisor: Supervisor,
    held_out: HeldOutChecks,
    /// Runs commands in the checkouts of held-out checks, if the project has any.
    insider: Option<Supervisor>,
    runner: Runner,
    passes: Mutex<Passes>,
    documents: Mutex<Arc<[Document]>>,
    /// These tell [`clean`] that the delivery's refs and scratch folders are in use.
    _in_use: [Lock; 2],
}

impl LocalEngine {
    /// Checks the repository, and settles what a killed omac left: it waits for that one's git
    /// commands, ends its processes and saves its workers' files under refs.
    pub async fn open(options: LocalOptions) -> Result<Self> {
        let engine = Self(Arc::new(blocking(move || Shared::new(options)).await?));
        Supervisor::sweep(&engine.0.records.jobs()).await?;
        for pool in Pool::ALL {
            for slot in engine.work(move |shared| pool.abandoned(&shared.home)).await? {
                // A checkout that cannot be saved now stays claimed, and its own job reports why.
                let _ = engine.settle(&Arc::new(slot)).await;
            }
        }
        Ok(engine)
    }

    /// What the sandbox enforces on this engine's commands.
    pub fn enforced(&self) -> Option<Enforced> {
        self.0.supervisor.sandbox().map(Sandbox::enforced)
    }

    /// Does blocking work.
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = Arc::clone(&self.0);
        // git has many ways of saying that a disk is full, and none says what to do.
        let explained = move || match work(&shared) {
            Err(error @ LocalError::Git(_)) => shared.check_room().and(Err(error)),
            other => other,
        };
        blocking(explained).await
    }
}

impl Shared {
    fn new(options: LocalOptions) -> Result<Self> {
        let LocalOptions { repository, config, state_dir, key, checkouts, progress, .. } = options;
        if !is_valid_branch_name(&format!("omac/{key}")) {
            return Err(LocalError::Key(key));
        }
        let recipe = Recipe::new(&config)?;
        let home = Home::find(&repository, checkouts)?;
        let environment = options.supervisor.environment();
        let held_out = HeldOutChecks::new(&repository, &config, environment);
        let hidden = [options.hidden, held_out::folders(environment)].concat();
        let mut guarded = confine::guarded(&repository, &home, &state_dir, hidden);
        let mut insider = None;
        if let Some(checkouts) = held_out.checkouts(&home) {
            insider = Some(confine::supervisor(options.supervisor.clone(), &config, &guarded)?);
            guarded.hidden.push(checkouts);
        }
        // Both wait for other programs.
        let supervisor = std::thread::scope(|scope| {
            let trial = scope.spawn(|| confine::supervisor(options.supervisor, &config, &guarded));
            repository.preflight()?;
            trial.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        home.create()?;
        drop(repository.writer()?);
        let records = Records::open(&state_dir)?;
        let locks = (home.refs_lock(&key), home.scratch_lock(&records.instance));
        Ok(Self {
            _in_use: [Lock::share(&locks.0)?, Lock::share(&locks.1)?],
            runner: Runner::new(&config, supervisor.clone(), repository.work_tree())?
                .with_progress(progress.unwrap_or_else(|| Arc::new(drop))),
            passes: Mutex::default(),
            documents: Mutex::default(),
            protected: config.protected_paths.clone(),
            checks: config.checks.clone(),
            repository,
            key,
            home,
            records,
            recipe,
            held_out,
            insider,
            supervisor,
        })
    }

    /// The message of a node's commit. On a remote, a forge reads it too.
    fn message(&self, node: &Node, summary: Option<&str>) -> String {
        let message = names::message(node, summary);
        if self.repository.landing_remote().is_some() { names::defused(&message) } else { message }
    }

    /// Fails if the disk of the checkouts or of the repository is nearly full.
    fn check_room(&self) -> Result<()> {
        [self.home.path(), self.repository.common_dir()].into_iter().try_for_each(home::check_room)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // It stays if a cut-off run's answer may be in it.
        let _ = std::fs::remove_dir(self.home.scratch().join(&self.records.instance));
    }
}

impl Engine for LocalEngine {}

impl std::fmt::Debug for LocalEngine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("LocalEngine").field(&self.0.repository).field(&self.0.key).finish()
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
