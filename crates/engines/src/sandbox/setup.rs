//! From the config and this machine to what each command is allowed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use omac_manifest::SandboxConfig;

use super::backend::Walls;
use super::places::Places;
use super::policy::{Access, Policy, resolve};
use super::ports::{Claim, PortPlan};
use super::{Confinement, Enforced, Gap, SandboxError, kernel};
use crate::process::{Command, Environment, Kind};

/// What commands must be kept from, wherever it lies.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Guarded {
    /// The user's repository, the journal, and the folder of all checkouts. A command can still
    /// write to its own folders inside these.
    pub read_only: Vec<PathBuf>,
    /// Folders that cannot be read either, such as that of the signing key. A missing one is
    /// created, so that what is put there later is hidden too.
    pub hidden: Vec<PathBuf>,
}

/// A sandbox that was tried on this machine and works, or one that is turned off.
#[derive(Debug)]
pub struct Sandbox {
    walls: Option<Walls>,
    policy: Policy,
    /// Writable for a command that has nothing guarded in them.
    shared_temp: Vec<PathBuf>,
    network: bool,
    /// Whether supervisors can see a command's system calls.
    watching: bool,
    /// By command: the ports that it had to wait for, which it takes up front the next time.
    contested: Mutex<BTreeMap<String, BTreeSet<u16>>>,
}

impl Sandbox {
    /// Finds a backend by trying each, which blocks for a few milliseconds. The variable
    /// `OMAC_SANDBOX` of `environment` forces one: `bubblewrap`, `landlock` or `seatbelt`.
    pub fn new(
        config: &SandboxConfig,
        guarded: &Guarded,
        environment: &Environment,
    ) -> Result<Self, SandboxError> {
        let mut sandbox = Self {
            walls: None,
            policy: Policy::default(),
            shared_temp: Vec::new(),
            network: config.network || !config.enabled,
            // Watching a command stops `sudo` from working in it, which only root can do without.
            watching: (config.enabled || rustix::process::geteuid().is_root())
                && kernel::can_watch(),
            contested: Mutex::default(),
        };
        if config.enabled {
            let walls = Walls::probe(environment, config.network)?;
            let places = Places::new(environment);
            sandbox.policy = common_policy(config, guarded, &places)?;
            if !matches!(walls, Walls::Bubblewrap(_)) {
                let mut precious = places.installed();
                precious.extend(places.home.as_deref().map(resolve));
                sandbox.shared_temp = places.shared_temp();
                sandbox.shared_temp.retain(|temp| !precious.iter().any(|it| it.starts_with(temp)));
            }
            sandbox.walls = Some(walls);
        }
        Ok(sandbox)
    }

    /// Describes what holds for every command.
    pub fn enforced(&self) -> Enforced {
        let policy = self.with_shared_temp(self.policy.clone());
        let paths = |access| policy.paths(access).map(|path| path.display().to_string()).collect();
        let mut gaps = Vec::new();
        if let Some(walls @ (Walls::Landlock | Walls::Seatbelt)) = &self.walls {
            let tmp = policy.access(&resolve(Path::new("/tmp")));
            gaps.extend((tmp != Access::Write).then_some(Gap::ReadOnlyTmp));
            gaps.extend((!self.network).then_some(Gap::NoLoopback));
            if matches!(walls, Walls::Landlock) {
                gaps.extend((!self.watching).then_some(Gap::FileModes));
                gaps.extend(kernel::landlock_gaps());
            }
        }
        gaps.extend((self.network && !self.watching).then_some(Gap::ChecksTakeTurns));
        Enforced {
            backend: self.walls.as_ref().map(Walls::backend),
            writable: paths(Access::Write),
            read_only: paths(Access::Read),
            hidden: paths(Access::Hidden),
            network: self.network,
            gaps,
        }
    }

    pub(crate) fn confine(&self, command: &Command) -> Confinement {
        let mut policy = self.policy.clone();
        let own = [&command.cwd].into_iter().chain(&command.temp).chain(&command.writable);
        for path in own.clone() {
            // An earlier command could have turned a folder inside another into a link to anywhere.
            let mut around = own.clone().filter(|outer| path.starts_with(outer));
            if around.all(|outer| resolve(path).starts_with(resolve(outer))) {
                policy.add(path, Access::Write);
            }
        }
        command.read_only.iter().for_each(|path| policy.add(path, Access::Read));
        let network = self.network || command.kind != Kind::Check;
        Confinement {
            walls: self.walls.clone(),
            policy: self.with_shared_temp(policy),
            network,
            watching: self.watching,
            // A link reads as well as a mount, but `cp -r` and `find` take it for a link.
            mounts_tmp: command.kind == Kind::Agent || command.text().contains("/tmp"),
            // Checks that have no network share no port with anything.
            ports: self.claim(command).filter(|_| self.network).map(PortPlan::new),
        }
    }

    pub(crate) fn remember(&self, command: String, ports: BTreeSet<u16>) {
        if !ports.is_empty() {
            self.contested().insert(command, ports);
        }
    }

    fn claim(&self, command: &Command) -> Option<Claim> {
        match (command.kind, self.watching) {
            (Kind::Check, false) => Some(Claim::Everything),
            (Kind::Check, true) if command.can_start_over() => {
                let known = self.contested().get(&command.text()).cloned();
                Some(Claim::UntilTheEnd(known.unwrap_or_default()))
            }
            (_, true) => Some(Claim::WhileListening),
            (_, false) => None,
        }
    }

    fn contested(&self) -> MutexGuard<'_, BTreeMap<String, BTreeSet<u16>>> {
        self.contested.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_shared_temp(&self, mut policy: Policy) -> Policy {
        for temp in &self.shared_temp {
            if !policy.restricts(temp, Access::Write) {
                policy.add(temp, Access::Write);
            }
        }
        policy
    }
}

fn common_policy(
    config: &SandboxConfig,
    guarded: &Guarded,
    places: &Places<'_>,
) -> Result<Policy, SandboxError> {
    let mut policy = Policy::default();
    for folder in &guarded.hidden {
        create(folder, 0o700)?;
        policy.add(folder, Access::Hidden);
    }
    guarded.read_only.iter().for_each(|path| policy.add(path, Access::Read));
    for entry in &config.writable {
        let path = writable_path(entry, guarded, places)?;
        create(&path, 0o777)?;
        policy.add(&path, Access::Write);
        let installed = places.installed().into_iter();
        let inside = installed.filter(|it| it.starts_with(&path) && *it != path);
        inside.for_each(|it| policy.add(&it, Access::Read));
    }
    places.caches().iter().for_each(|cache| policy.add(cache, Access::Write));
    Ok(policy)
}

fn writable_path(
    entry: &str,
    guarded: &Guarded,
    places: &Places<'_>,
) -> Result<PathBuf, SandboxError> {
    let path = match (Path::new(entry).strip_prefix("~"), &places.home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(entry),
    };
    if !path.is_absolute() {
        return Err(SandboxError::Relative(entry.to_owned()));
    }
    let path = resolve(&path);
    match guarded.read_only.iter().chain(&guarded.hidden).find(|it| path.starts_with(resolve(it))) {
        Some(guarded) => {
            Err(SandboxError::Guarded { entry: entry.into(), guarded: guarded.into() })
        }
        None => Ok(path),
    }
}

fn create(path: &Path, mode: u32) -> Result<(), SandboxError> {
    if path.exists() {
        return Ok(());
    }
    let created = DirBuilder::new().recursive(true).mode(mode).create(path);
    created.map_err(|source| SandboxError::Create { path: path.to_owned(), source })
}
