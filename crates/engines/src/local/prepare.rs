//! Making a checkout ready, in the same way for agents and for checks.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use omac_evidence::{Oid, report};
use omac_manifest::Config;

use super::pool::Slot;
use super::variables::{Variables, unlink_environments, variables};
use super::{LocalEngine, LocalError, Result};
use crate::Stop;
use crate::git::{AtPath, Head, Patterns, files};
use crate::process::{Command, Ending, Exit, Kind, Record};

/// A script this long goes to its shell on standard input: Linux allows an argument 128 KiB.
const ARGUMENT_BYTES: usize = 100_000;

/// The project's `checkout` settings.
#[derive(Debug)]
pub(super) struct Recipe {
    pub(super) setup: Vec<Arc<str>>,
    /// How long a setup command may run before an agent.
    pub(super) limit: Duration,
    copy: Vec<String>,
    pub(super) keep: Patterns,
    /// The `copy` and `keep` entries together.
    pub(super) excluded: Vec<String>,
}

impl Recipe {
    pub(super) fn new(config: &Config) -> Result<Self> {
        let (config, limit) = (&config.checkout, Duration::from_secs(config.limits.check_seconds));
        let excluded = [&config.copy[..], &config.keep[..]].concat();
        if let Some(entry) = excluded.iter().find(|entry| !is_inside(Path::new(entry))) {
            return Err(LocalError::Path(format!("{entry:?} cannot be used")));
        }
        patterns(&excluded)?;
        let setup = config.setup.clone().unwrap_or_default();
        Ok(Self {
            setup,
            limit,
            copy: config.copy.clone(),
            keep: patterns(&config.keep)?,
            excluded,
        })
    }
}

pub(super) fn patterns(entries: &[String]) -> Result<Patterns> {
    Patterns::new(entries).map_err(|error| LocalError::Path(error.to_string()))
}

fn is_inside(path: &Path) -> bool {
    let mut parts = path.components().filter(|part| *part != Component::CurDir).peekable();
    parts.peek().is_some()
        && parts.all(|part| matches!(part, Component::Normal(name) if name != ".git"))
}

/// One job's use of a checkout.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) slot: Arc<Slot>,
    pub(super) commit: Oid,
    /// The target's name and head.
    pub(super) target: Option<(String, Oid)>,
    /// The job's record folder.
    pub(super) record: PathBuf,
    /// What the names of its records there start with.
    pub(super) label: String,
    /// How long one command may run.
    pub(super) limit: Duration,
    pub(super) stop: Stop,
}

impl Site {
    /// The folder for the record of the command `name`.
    pub(super) fn record_of(&self, name: &str) -> PathBuf {
        self.record.join([&self.label, name].concat())
    }

    /// A shell command in the checkout.
    pub(super) fn command(
        &self,
        kind: Kind,
        script: &str,
        record: &Path,
        set: Variables,
    ) -> Command {
        let shell = |script| Command::shell(kind, script, self.slot.tree(), record);
        let command = match script.len() {
            ..ARGUMENT_BYTES => shell(script),
            _ => shell(r#"omac_script=$(cat) && eval "$omac_script""#).stdin(script),
        };
        let command = command.temp(self.slot.temp()).limit(self.limit);
        set.into_iter().fold(command, |command, (name, value)| command.env(name, value))
    }
}

/// A finished setup or check command.
pub(super) struct Step {
    pub(super) command: Arc<str>,
    pub(super) exit: Exit,
    /// The end of what it printed.
    pub(super) output: String,
    pub(super) log: Option<String>,
}

impl Step {
    fn stopped() -> Self {
        Self { command: Arc::default(), exit: Exit::NOT_RUN, output: String::new(), log: None }
    }

    /// Whether it failed by itself, and not at a limit or a stop, so that it is run once more.
    pub(super) fn deserves_another_try(&self) -> bool {
        matches!(self.exit.ending, Ending::Exited(1..) | Ending::Signalled(_))
    }

    pub(super) fn tail(&self) -> String {
        report::tail(self.output.as_bytes())
    }
}

impl LocalEngine {
    /// Resets the checkout, sparing `keep`, copies files in and runs setup. Returns the setup
    /// command that did not succeed, if there is one.
    pub(super) async fn prepare(&self, site: &Site, keep: &Patterns) -> Result<Option<Step>> {
        match self.prepare_once(site, keep, "").await? {
            Some(step) if step.deserves_another_try() => {
                self.prepare_once(site, keep, "-again").await
            }
            other => Ok(other),
        }
    }

    async fn prepare_once(&self, site: &Site, keep: &Patterns, tag: &str) -> Result<Option<Step>> {
        let (Site { slot, commit, target, stop, .. }, keep) = (site.clone(), keep.clone());
        let filled = self
            .work(move |shared| {
                let target = target.as_ref().map(|(name, head)| (name.as_str(), head));
                slot.checkout(&shared.repository).reset(
                    &Head { commit: &commit, target },
                    &keep,
                    &stop,
                )?;
                let (from, to) = (shared.repository.work_tree(), slot.tree());
                unlink_environments(from, &to)?;
                shared.recipe.copy.iter().try_for_each(|path| copy_in(from, &to, Path::new(path)))
            })
            .await;
        if site.stop.is_cancelled() {
            return Ok(Some(Step::stopped()));
        }
        filled?;
        for (number, command) in (1..).zip(&self.0.recipe.setup) {
            let record = site.record_of(&format!("setup-{number}{tag}"));
            let setup = site.command(Kind::Setup, command, &record, self.variables(site, &[]));
            let setup = setup.env("OMAC_REPOSITORY", self.0.repository.work_tree());
            let step = self.step(site, setup, command).await?;
            if !step.exit.success() {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    /// The variables for a command in the checkout. Each of `options` is added to what the variable
    /// of that name holds.
    pub(super) fn variables(&self, site: &Site, options: &[(String, String)]) -> Variables {
        let environment = self.0.supervisor.environment();
        let mut set = variables(environment, self.0.repository.work_tree(), &site.slot.tree());
        for (name, more) in options {
            let parts = environment.get(name).into_iter().chain([more.as_ref()]);
            set.insert(name.into(), parts.collect::<Vec<_>>().join(" ".as_ref()));
        }
        set
    }

    /// Runs `command`, which is the script `text` at `site`.
    pub(super) async fn step(&self, site: &Site, command: Command, text: &str) -> Result<Step> {
        let record = command.record.clone();
        let exit = self.supervisor_for(&site.slot)?.run(command, &site.stop).await?;
        if !exit.success() && exit.ending != Ending::Stopped {
            // On a full disk a failure says nothing about the change.
            self.0.check_room()?;
        }
        let output = Record::new(&record).tail(report::WINDOW_BYTES as u64)?;
        Ok(Step { command: text.into(), exit, output, log: self.0.records.log(&record) })
    }
}

/// Copies the user's file or folder at `path`, if they have it. What the commit has there stays,
/// and nothing is written through a link.
pub(super) fn copy_in(theirs: &Path, checkout: &Path, path: &Path) -> Result<()> {
    let source = theirs.join(path);
    let Some(source) = files::if_present(source.canonicalize()).at(&source)? else { return Ok(()) };
    Ok(files::walk(&source, |from, metadata| {
        let inner = from.strip_prefix(&source).unwrap_or(from);
        let path: PathBuf = path.iter().chain(inner).collect();
        let to = checkout.join(&path);
        if !files::has_no_link_above(checkout, &path)? {
            return Ok(false);
        }
        if let Some(present) = files::inspect(&to)? {
            return Ok(present.is_dir());
        }
        to.parent().map_or(Ok(()), fs::create_dir_all).at(&to)?;
        if metadata.is_symlink() {
            fs::read_link(from).and_then(|link| std::os::unix::fs::symlink(link, &to)).at(from)?;
        } else if metadata.is_file() {
            fs::copy(from, &to).at(from)?;
        } else if metadata.is_dir() {
            fs::create_dir(&to).at(&to)?;
        }
        Ok(true)
    })?)
}
