//! The one place that runs the git executable.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use gix::bstr::ByteSlice;

use super::{Error, Lock, Result};
use crate::Stop;
use crate::process::{Environment, Plain, ProcessError};

/// Long enough to check out a very large repository.
const TIME_LIMIT: Duration = Duration::from_secs(1800);
const MAX_MESSAGE_CHARS: usize = 4096;

/// No hooks, no daemons, no housekeeping and no prompts.
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "credential.interactive=false",
];

const VARIABLES: &[(&str, &str)] = &[
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_GLOB_PATHSPECS", "0"),
    ("GIT_NOGLOB_PATHSPECS", "0"),
    ("GIT_ICASE_PATHSPECS", "0"),
    ("GIT_LFS_SKIP_SMUDGE", "0"),
];

pub(super) static INHERITED: LazyLock<Environment> = LazyLock::new(|| Environment::inherit(&[]));

/// For a run with no settings of its own.
pub(super) const NO_SETTINGS: &[&str] = &[];

/// One run of git. It has no terminal, and neither Ctrl-C nor omac's death stops it half way.
pub(super) struct Git {
    child: Plain,
    name: &'static str,
}

/// What a successful run wrote.
pub(super) struct Output {
    pub(super) data: Vec<u8>,
    pub(super) warnings: String,
}

/// How a run ended, and what it wrote.
#[derive(Default)]
pub(super) struct Ran {
    pub(super) succeeded: bool,
    pub(super) timed_out: bool,
    status: String,
    pub(super) data: Vec<u8>,
    pub(super) said: String,
}

impl Git {
    /// `git <name>` in `folder`, with `settings` on top of the user's configuration.
    pub(super) fn new(folder: &Path, settings: &[impl AsRef<OsStr>], name: &'static str) -> Self {
        let mut child = Plain::new("git", &INHERITED).cwd(folder).limit(TIME_LIMIT);
        for (variable, value) in VARIABLES {
            child = child.env(variable, value);
        }
        for setting in SETTINGS.iter().map(OsStr::new).chain(settings.iter().map(AsRef::as_ref)) {
            child = child.arg("-c").arg(setting);
        }
        Self { child: child.arg(name), name }
    }

    pub(super) fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { child: self.child.args(args), ..self }
    }

    pub(super) fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Self { child: self.child.env(name, value), ..self }
    }

    pub(super) fn limit(self, limit: Duration) -> Self {
        Self { child: self.child.limit(limit), ..self }
    }

    /// Only for a command that may be ended half way.
    pub(super) fn until(self, stop: &Stop) -> Self {
        Self { child: self.child.until(stop), ..self }
    }

    pub(super) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { child: self.child.stdin(input), ..self }
    }

    /// Has git hold `lock` until it exits, whatever becomes of omac.
    pub(super) fn holding(self, lock: &Lock) -> Result<Self> {
        Ok(Self { child: self.child.holding(lock.file())?, ..self })
    }

    pub(super) fn run_holding(self, lock: &Lock) -> Result<Output> {
        self.holding(lock)?.run()
    }

    pub(super) fn run(self) -> Result<Output> {
        let command = self.name;
        match self.finish()? {
            Ran { succeeded: true, data, said, .. } => Ok(Output { data, warnings: said }),
            Ran { said, status, .. } if said.is_empty() => {
                Err(Error::Command { command, message: status })
            }
            Ran { said, .. } => Err(Error::Command { command, message: said }),
        }
    }

    /// Runs git. To fail or to run out of time is no error here.
    pub(super) fn finish(self) -> Result<Ran> {
        match self.child.run() {
            Ok(output) => match output.status.signal() {
                Some(signal) => Err(Error::Killed(self.name, signal)),
                None => Ok(Ran {
                    succeeded: output.status.success(),
                    timed_out: false,
                    status: output.status.to_string(),
                    said: output.stderr.trim().chars().take(MAX_MESSAGE_CHARS).collect(),
                    data: output.stdout,
                }),
            },
            Err(ProcessError::TimedOut { limit, .. }) => {
                let said = format!("it did not finish within {} seconds", limit.as_secs());
                Ok(Ran { timed_out: true, said, ..Ran::default() })
            }
            Err(error) => Err(error.into()),
        }
    }
}
