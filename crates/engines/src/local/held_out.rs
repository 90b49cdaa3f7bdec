//! Checks that live outside the repository, where the sandbox hides them.
//!
//! Each runs in a checkout that is hidden as well, and that is removed afterwards.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::{Check, CheckJob};
use omac_evidence::CheckResult;
use omac_evidence::report::Observation;
use omac_manifest::{Config, HeldOut, build};

use super::bench::{Halt, Manner, result};
use super::home::{self, Home};
use super::pool::{Pool, Slot};
use super::prepare::{Site, copy_in};
use super::{LocalEngine, LocalError, Result};
use crate::Stop;
use crate::git::{AtPath, Patterns, Repository, files};
use crate::process::{Ending, Environment, Kind, Record, Supervisor};

/// The script in a held-out check that is a folder.
const SCRIPT: &str = "run";
/// How many failures of one check keep their logs.
const KEPT_LOGS: usize = 50;
/// The variables of caches that would keep a check's code or output where agents can read it.
const COMPILER_CACHES: [&str; 4] = ["GOCACHE", "GOLANGCI_LINT_CACHE", "CCACHE_DIR", "SCCACHE_DIR"];

/// Why a held-out check cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HeldOutError {
    /// Its name could lead out of the project's folder.
    #[error(
        "{name:?} cannot name a held-out check; use letters, digits, dots, dashes and underscores, \
         and put the script in {folder}"
    )]
    Name {
        /// The name.
        name: String,
        /// The project's folder.
        folder: PathBuf,
    },
    /// There is no such script.
    #[error(
        "the held-out check {0} is missing; create it as a script, or as a folder with a script \
         named `run`"
    )]
    Missing(PathBuf),
    /// It is a link to a place that is not hidden.
    #[error("the held-out check {0} is a link to a place that agents can read; copy it there")]
    Link(PathBuf),
    /// No shell could run it.
    #[error(
        "the held-out check {0} has Windows line endings or a byte order mark; save it without"
    )]
    Encoding(PathBuf),
    /// Nothing would hide it.
    #[error(
        "held-out checks need the sandbox, which hides them from agents; set `sandbox.enabled: \
         true` or remove `held_out`"
    )]
    NoSandbox,
    /// They were put in place during the run, so their checkouts are not hidden from it.
    #[error("the held-out checks were created after this run began; run the command again")]
    Late,
    /// There is no folder for them.
    #[error("there is no folder for held-out checks; set HOME or XDG_CONFIG_HOME")]
    NoHome,
}

/// Where one project's held-out checks are.
#[derive(Clone, Debug)]
pub struct HeldOutChecks {
    folder: Option<PathBuf>,
    sandboxed: bool,
}

/// The folders that may hold any project's held-out checks, the one in use first. The variable
/// may be set in one shell and not in another.
pub(super) fn folders(environment: &Environment) -> Vec<PathBuf> {
    let folder = |name| environment.get(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let all =
        folder("XDG_CONFIG_HOME").into_iter().chain(folder("HOME").map(|it| it.join(".config")));
    all.map(|config| config.join("omac/held-out")).collect()
}

impl HeldOutChecks {
    /// Those of `repository`, for the user whose variables are `environment`.
    pub fn new(repository: &Repository, config: &Config, environment: &Environment) -> Self {
        let folder = folders(environment).first().map(|it| it.join(home::name(repository)));
        Self { folder, sandboxed: config.sandbox.enabled }
    }

    /// Fails unless each of `commands` that stands for a held-out check can be run.
    pub fn require<'a>(&self, commands: impl IntoIterator<Item = &'a Arc<str>>) -> Result<()> {
        let mut names = commands.into_iter().filter_map(|it| HeldOut::named_by(it));
        Ok(names.try_for_each(|name| self.find(name).map(drop))?)
    }

    /// The project's folder, and the path in it of the check's script.
    fn find(&self, name: &str) -> Result<(PathBuf, PathBuf), HeldOutError> {
        let folder = self.folder.clone().ok_or(HeldOutError::NoHome)?;
        let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
            return Err(HeldOutError::Name { name: name.into(), folder });
        }
        if !self.sandboxed {
            return Err(HeldOutError::NoSandbox);
        }
        let script =
            if folder.join(name).is_dir() { Path::new(name).join(SCRIPT) } else { name.into() };
        let path = folder.join(&script);
        let Ok(text) = fs::read(&path) else { return Err(HeldOutError::Missing(path)) };
        let hidden = folder.parent().and_then(|it| it.canonicalize().ok());
        if !path.canonicalize().ok().zip(hidden).is_some_and(|(it, hidden)| it.starts_with(hidden))
        {
            return Err(HeldOutError::Link(path));
        }
        let first = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
        if !first.contains(&0)
            && (first.ends_with(b"\r") || first.starts_with("\u{feff}".as_bytes()))
        {
            return Err(HeldOutError::Encoding(path));
        }
        Ok((folder, script))
    }

    /// The folder of the checkouts in which they run, if the project has any.
    pub(super) fn checkouts(&self, home: &Home) -> Option<PathBuf> {
        self.folder.as_ref().filter(|it| it.is_dir()).map(|_| Pool::HeldOut.path(home))
    }
}

impl LocalEngine {
    /// The supervisor whose sandbox lets a command into `slot`.
    pub(super) fn supervisor_for(&self, slot: &Slot) -> Result<&Supervisor> {
        if !slot.folder.starts_with(Pool::HeldOut.path(&self.0.home)) {
            return Ok(&self.0.supervisor);
        }
        Ok(self.0.insider.as_ref().ok_or(HeldOutError::Late)?)
    }

    /// Runs the held-out check `name`, and again if it fails and the manner is thorough.
    pub(super) async fn run_held_out(
        &self,
        job: &CheckJob,
        (check, name): (&Check, &str),
        manner: Manner,
        label: &str,
        stop: &Stop,
    ) -> Result<Observation, Halt> {
        let (mut result, mut tag) = (CheckResult::default(), "");
        for again in [false, true] {
            let found = self.0.held_out.find(name).map_err(LocalError::from)?;
            let slot = self.lease(Pool::HeldOut, job.id).await?;
            let site = self.site(job, &slot, format!("{label}held-out-{name}{tag}-"), stop);
            let ran = self.run_hidden(&site, name, found).await;
            self.settle(&slot).await?;
            self.work(move |_| Ok(files::remove(&slot.folder)?)).await?;
            let (ran, may_recover) = ran?;
            let (command, flaky) = (Arc::clone(&check.command), again && ran.passed());
            result = build!(CheckResult { command, flaky, ..ran });
            if manner != Manner::Thorough || !may_recover {
                break;
            }
            tag = "-again";
        }
        Ok(build!(Observation { result }))
    }

    /// Also says whether it deserves another try.
    async fn run_hidden(
        &self,
        site: &Site,
        name: &str,
        (folder, script): (PathBuf, PathBuf),
    ) -> Result<(CheckResult, bool), Halt> {
        let copy = site.slot.folder.join("check");
        let logs = folder.join(".logs").join(name);
        let (to, path) = (copy.clone(), PathBuf::from(name));
        // An omac that was killed may have left one, which setup must not see.
        files::remove(&copy).map_err(LocalError::from)?;
        Halt::unless_prepared(self.prepare(site, &Patterns::default()).await?)?;
        let (program, old) = (copy.join(&script), logs.clone());
        let own = program.parent().unwrap_or(&copy).to_owned();
        let run = program.clone();
        self.work(move |_| {
            copy_in(&folder, &to, &path)?;
            fs::set_permissions(&run, Permissions::from_mode(0o700)).at(&run)?;
            prune(&old)
        })
        .await?;
        let job = site.record.file_name().unwrap_or_default().to_string_lossy();
        let record = logs.join(format!("{}-{job}-{}log", self.0.records.instance, site.label));
        let command =
            site.command(Kind::Check, r#""$OMAC_CHECK""#, &record, self.variables(site, &[]));
        let command = command.env("OMAC_CHECK", &program).env("OMAC_HELD_OUT", own).writable(&copy);
        let command = (COMPILER_CACHES.iter())
            .fold(command, |command, it| command.env(it, site.slot.temp().join(it)));
        let step = self.step(site, command, name).await?;
        if step.exit.ending == Ending::Stopped {
            return Err(Halt::Stopped);
        }
        let CheckResult { status, millis, .. } = result(&step);
        let mut result = build!(CheckResult { status, millis });
        if result.passed() {
            files::remove(&record).map_err(LocalError::from)?;
        } else {
            result.tail = "This check is held out, and its output is not shown.".into();
            result.log = self.point_to(site, &record)?;
        }
        Ok((result, step.deserves_another_try()))
    }

    /// Leaves a log that agents may read, which says where the real one is.
    fn point_to(&self, site: &Site, hidden: &Path) -> Result<Option<String>> {
        let record = site.record_of("check");
        files::private_folder(&record)?;
        let text = format!("The output is held out, in {}\n", Record::new(hidden).log().display());
        fs::write(Record::new(&record).log(), text).at(&record)?;
        Ok(self.0.records.log(&record))
    }
}

/// Removes all but the latest records in `logs`.
fn prune(logs: &Path) -> Result<()> {
    let mut records = files::list(logs)?;
    records.sort_by_cached_key(|it| it.metadata().and_then(|it| it.modified()).ok());
    Ok(records.iter().rev().skip(KEPT_LOGS).try_for_each(|it| files::remove(it))?)
}
