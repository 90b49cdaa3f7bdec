//! The mechanisms that can enforce a policy, and which of them works here.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::{SandboxError, bubblewrap, kernel, seatbelt};
use crate::process::{Environment, Plain};

/// A mechanism that confines commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Backend {
    /// Linux namespaces, through the `bwrap` program.
    Bubblewrap,
    /// Linux's Landlock with seccomp, which needs no namespaces.
    Landlock,
    /// macOS's sandbox, through `sandbox-exec`.
    Seatbelt,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
        })
    }
}

/// What a sandbox enforces, for the journal and for `omac doctor`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Enforced {
    /// `None` when the sandbox is turned off, and no path or network rule applies.
    pub backend: Option<Backend>,
    /// What every command may write besides its own folders.
    pub writable: Vec<String>,
    /// What stays read-only even inside those.
    pub read_only: Vec<String>,
    /// What no command can read.
    pub hidden: Vec<String>,
    /// Whether checks can use the network.
    pub network: bool,
    /// Where this machine falls short of the best sandbox.
    pub gaps: Vec<Gap>,
}

/// One way in which a sandbox falls short. Its `Display` is a sentence for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Gap {
    /// `/tmp` holds something guarded and cannot be made private.
    ReadOnlyTmp,
    /// Cutting off the network cuts off loopback too.
    NoLoopback,
    /// Commands can signal the user's other processes.
    Signals,
    /// Commands can change the mode and owner of read-only files.
    FileModes,
    /// Commands can empty read-only files.
    Truncation,
    /// omac cannot see which ports a check uses.
    ChecksTakeTurns,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ReadOnlyTmp => "/tmp is read-only, so programs must use $TMPDIR",
            Self::NoLoopback => "checks cannot use loopback either",
            Self::Signals => "commands can signal your other processes",
            Self::FileModes => "commands can change the mode and owner of read-only files",
            Self::Truncation => "commands can empty read-only files; Linux 6.2 prevents it",
            Self::ChecksTakeTurns => "checks run one at a time, as their ports cannot be watched",
        })
    }
}

/// A backend that was tried and works.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Walls {
    /// Holds the path of `bwrap`.
    Bubblewrap(OsString),
    Landlock,
    Seatbelt,
}

impl Walls {
    /// The best backend that works, or the one that `OMAC_SANDBOX` names.
    pub fn probe(environment: &Environment, network: bool) -> Result<Self, SandboxError> {
        let all = [Backend::Bubblewrap, Backend::Landlock, Backend::Seatbelt];
        let candidates = match environment.get("OMAC_SANDBOX").filter(|name| !name.is_empty()) {
            Some(name) => {
                let named = all.into_iter().find(|it| name.eq_ignore_ascii_case(it.to_string()));
                vec![
                    named
                        .ok_or_else(|| SandboxError::UnknownBackend(name.display().to_string()))?,
                ]
            }
            None if cfg!(target_os = "macos") => vec![Backend::Seatbelt],
            None => vec![Backend::Bubblewrap, Backend::Landlock],
        };
        let mut failures = Vec::new();
        for backend in candidates {
            match Self::attempt(backend, environment, network) {
                Ok(walls) => return Ok(walls),
                Err(reason) => failures.push(format!("{backend}: {reason}")),
            }
        }
        Err(SandboxError::Unavailable(failures))
    }

    fn attempt(backend: Backend, environment: &Environment, network: bool) -> Result<Self, String> {
        match backend {
            Backend::Bubblewrap => {
                let bwrap = environment.find_program("bwrap");
                let bwrap = bwrap.unwrap_or_else(|| PathBuf::from("/usr/bin/bwrap")).into();
                try_wrapper(bubblewrap::base(&bwrap, network), environment)?;
                Ok(Self::Bubblewrap(bwrap))
            }
            Backend::Landlock => kernel::try_landlock(network).map(|()| Self::Landlock),
            Backend::Seatbelt => {
                try_wrapper(seatbelt::wrapper(&Policy::default(), network), environment)?;
                Ok(Self::Seatbelt)
            }
        }
    }

    pub fn backend(&self) -> Backend {
        match self {
            Self::Bubblewrap(_) => Backend::Bubblewrap,
            Self::Landlock => Backend::Landlock,
            Self::Seatbelt => Backend::Seatbelt,
        }
    }
}

fn try_wrapper(wrapper: Vec<OsString>, environment: &Environment) -> Result<(), String> {
    let mut words = wrapper.into_iter();
    let trial = Plain::new(words.next().unwrap_or_default(), environment).args(words);
    let trial = trial.args(["/bin/sh", "-c", ":"]).cwd("/").limit(Duration::from_secs(20));
    match trial.run() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        Err(crate::process::ProcessError::Spawn { source, .. }) => Err(source.to_string()),
        Err(error) => Err(error.to_string()),
    }
}
