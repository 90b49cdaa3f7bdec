//! What a runtime's program is started with.
//!
//! A run gets a state folder of its own, in which the user's settings are links that it cannot
//! write through. So no memory, session or shell snapshot passes from a worker to a reviewer, or
//! to the user's own use of the program.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use omac_core::{AgentJob, Role};
use omac_manifest::{AgentConfig, Runtime};

use super::{driver, host};
use crate::agent::{AgentError, Place, command};
use crate::git::files;
use crate::process::{Command, Environment, Kind};

/// One run of an agent that has a runtime.
pub struct Scene<'a> {
    pub runtime: Runtime,
    pub agent: &'a AgentConfig,
    pub job: &'a AgentJob,
    pub place: &'a Place,
    pub environment: &'a Environment,
    /// Whether omac's sandbox confines it.
    pub sandboxed: bool,
}

impl Scene<'_> {
    /// The run's own state folder.
    pub(super) fn state(&self) -> PathBuf {
        self.place.scratch.join("state")
    }

    /// Whether the checkout's agent configuration must be kept from it.
    pub fn starts_fresh(&self) -> bool {
        self.job.role != Role::Worker
    }

    pub(super) fn host(&self) -> &'static dyn super::Driver {
        driver(host(self.agent).unwrap_or(self.runtime))
    }

    /// What a person does to log in.
    pub fn how_to_log_in(&self) -> &'static str {
        self.host().how_to_log_in()
    }
}

/// The parts of a command.
#[derive(Default)]
pub struct Launch {
    argv: Vec<OsString>,
    vars: Vec<(&'static str, OsString)>,
    pub(super) secrets: Vec<String>,
    pub(super) writable: Vec<PathBuf>,
    pub(super) read_only: Vec<PathBuf>,
    /// For a program that tells of its retries only on standard error.
    pub(super) merge_stderr: bool,
}

impl Launch {
    /// Prepares the state folder, and gives the command without its input.
    pub fn command(scene: &Scene<'_>, project: &Path) -> Result<Command, AgentError> {
        let argv = program(&scene.job.agent, scene.agent, project, scene.environment)?;
        let mut launch = Self { argv, ..Self::default() };
        let state = scene.state();
        let fresh = files::fresh_folder(&state).map_err(io::Error::other);
        let furnished = fresh.and_then(|()| scene.host().furnish(scene, &mut launch));
        furnished
            .map_err(AgentError::file("link the program's settings and login into", &state))?;
        driver(scene.runtime).arguments(scene, &mut launch);
        launch.args(&scene.agent.args);
        if launch.merge_stderr {
            launch.argv.splice(..0, ["/bin/sh", "-c", r#"exec "$@" 2>&1"#, "sh"].map(Into::into));
        }
        let Place { checkout, record, .. } = scene.place;
        let command = Command::argv(Kind::Agent, launch.argv, checkout, record);
        let command = launch.vars.into_iter().fold(command, |it, (name, to)| it.env(name, to));
        let command = launch.secrets.into_iter().fold(command, Command::pass_env);
        let command = launch.writable.into_iter().fold(command, Command::writable);
        Ok(launch.read_only.into_iter().fold(command, Command::read_only))
    }

    pub(super) fn args(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.argv.extend(words.into_iter().map(Into::into));
    }

    /// Adds `--name=value`, a form in which no option takes the words after it for its own.
    pub(super) fn option(&mut self, name: &str, value: Option<impl Into<OsString>>) {
        if let Some(value) = value {
            self.argv.push([format!("--{name}=").into(), value.into()].into_iter().collect());
        }
    }

    pub(super) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.vars.push((name, value.into()));
    }

    /// Passes on these variables, though they look like secrets.
    pub(super) fn pass(&mut self, names: &[&str]) {
        self.secrets.extend(names.iter().map(|name| (*name).to_owned()));
    }

    /// Shows in `own` those of the named entries that the user's folder has, read-only.
    pub(super) fn link(&mut self, users: &Path, own: &Path, names: &str) -> io::Result<()> {
        fs::create_dir_all(own)?;
        for name in names.split_whitespace().filter(|name| users.join(name).exists()) {
            symlink(users.join(name), own.join(name))?;
            self.read_only.push(users.join(name));
        }
        Ok(())
    }
}

/// The installed program of `agent`, and the arguments that its `command` gives.
pub(super) fn program(
    name: &str,
    agent: &AgentConfig,
    project: &Path,
    environment: &Environment,
) -> Result<Vec<OsString>, AgentError> {
    let mut argv = match agent.runtime {
        Some(runtime) if agent.command.is_empty() && runtime != Runtime::Acp => {
            vec![driver(runtime).name().into()]
        }
        _ => command::argv(name, &agent.command, project)?,
    };
    if let Some(first) = argv.first_mut() {
        let missing = || AgentError::NotInstalled {
            agent: name.into(),
            program: first.display().to_string(),
        };
        *first = environment.find_program(&*first).ok_or_else(missing)?.into();
    }
    Ok(argv)
}
