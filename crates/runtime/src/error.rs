//! What can go wrong, and whose to mend it is.

use std::io;
use std::path::{Path, PathBuf};

use omac_core::{AdoptError, CommandError};
use omac_engines::forge::ForgeError;
use omac_engines::git;
use omac_engines::http::HttpError;
use omac_engines::local::LocalError;
use omac_engines::mock::MockSettingError;
use omac_engines::multica::MulticaError;
use omac_engines::process::ProcessError;
use omac_manifest::Diagnostics;

use crate::{JournalError, TravelError};

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the runtime could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that people write is not valid.
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
    /// The repository cannot be used.
    #[error(transparent)]
    Repository(#[from] git::Error),
    /// The local engine cannot start.
    #[error(transparent)]
    Local(#[from] LocalError),
    /// Pull requests cannot be opened.
    #[error(transparent)]
    Forge(#[from] ForgeError),
    /// The mock engine cannot start.
    #[error(transparent)]
    Mock(#[from] MockSettingError),
    /// Multica cannot be used.
    #[error(transparent)]
    Multica(#[from] MulticaError),
    /// The journal cannot be read or written.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// Memory cannot be read or written, or refuses what it was given.
    #[error(transparent)]
    Memory(#[from] omac_memory::Error),
    /// The journal cannot be taken from the remote, or kept there.
    #[error(transparent)]
    Travel(#[from] TravelError),
    /// A trace could not be sent.
    #[error("cannot send the trace: {0}; check the endpoint and OTEL_EXPORTER_OTLP_HEADERS")]
    Collector(HttpError),
    /// A receipt does not verify.
    #[error("the receipt does not verify: {0}")]
    Unverified(#[from] omac_evidence::receipt::Refusal),
    /// Another process has the delivery.
    #[error("another omac is running {}; wait for it, or stop it first", .0.display())]
    Busy(PathBuf),
    /// The manifest cannot be taken up.
    #[error(transparent)]
    Adopt(#[from] AdoptError),
    /// The manifest has no such node.
    #[error("{} has no node `{key}`; `omac dag status` lists its nodes", manifest.display())]
    UnknownNode {
        /// The manifest.
        manifest: PathBuf,
        /// What was asked for.
        key: String,
    },
    /// A command does not apply to a node as it stands.
    #[error("node {key}: {source}")]
    Refused {
        /// The node.
        key: String,
        /// Why not.
        source: CommandError,
    },
    /// Planning would have to replace these files, and nobody has said that it may.
    #[error(
        "planning would replace {}; pass --overwrite to allow that, or another --name",
        .0.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
    )]
    InTheWay(Vec<PathBuf>),
    /// What was asked for cannot be done as it was asked.
    #[error("{0}")]
    Request(String),
    /// An engine could not do a job outside a delivery.
    #[error("{0}")]
    Engine(String),
    /// A file of omac's own cannot be used.
    #[error("cannot use {}: {source}; check its permissions and the free space", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

impl Error {
    /// Whether the cause is in what the user wrote, typed or pointed omac at, and not in omac's own
    /// machinery.
    pub fn is_validation(&self) -> bool {
        match self {
            _ if self.remote().is_some() => !matches!(
                self.remote(),
                Some(git::RemoteError::Denied { .. } | git::RemoteError::Unreachable { .. })
            ),
            Self::Forge(error) => {
                matches!(
                    error,
                    ForgeError::Unknown(_) | ForgeError::NoMergeCommand | ForgeError::NoGh
                )
            }
            Self::Repository(error) | Self::Local(LocalError::Git(error)) => !matches!(
                error,
                git::Error::Io { .. } | git::Error::Busy(_) | git::Error::Command { .. }
            ),
            Self::Local(LocalError::Process(error)) => {
                !matches!(error, ProcessError::Record { .. })
            }
            Self::Local(LocalError::DiskFull { .. }) => false,
            Self::Multica(error) => matches!(error, MulticaError::Setup(_)),
            Self::Collector(error) => matches!(error, HttpError::Invalid(_)),
            Self::Memory(error) => error.is_validation(),
            _ => !matches!(self, Self::Journal(_) | Self::File { .. } | Self::Engine(_)),
        }
    }

    /// Whether a login is missing or was refused.
    pub fn is_login(&self) -> bool {
        matches!(self, Self::Collector(HttpError::Status(401 | 403)))
            || matches!(
                self,
                Self::Multica(MulticaError::Login(_)) | Self::Forge(ForgeError::Denied(_))
            )
            || matches!(self.remote(), Some(git::RemoteError::Denied { .. }))
    }

    /// Whether the cause is a server that omac depends on.
    pub fn is_platform(&self) -> bool {
        let is_theirs = matches!(
            self,
            Self::Multica(_) | Self::Collector(_) | Self::Forge(ForgeError::Unreachable(_))
        );
        (is_theirs || self.remote().is_some()) && !self.is_login() && !self.is_validation()
    }

    /// What went wrong with a git remote, if that is the cause.
    fn remote(&self) -> Option<&git::RemoteError> {
        match self {
            Self::Repository(git::Error::Remote(error))
            | Self::Local(LocalError::Git(git::Error::Remote(error)))
            | Self::Multica(MulticaError::Remote(error)) => Some(error),
            _ => None,
        }
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.to_owned(), source }
    }
}
