//! What can go wrong between omac and Multica.

use serde_json::Value;

use crate::EngineError;
use crate::git::RemoteError;

/// The result of a call to Multica.
pub type Result<T, E = MulticaError> = std::result::Result<T, E>;

/// Why Multica did not do what was asked. No message holds a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MulticaError {
    /// There is no login, or the server refuses it.
    #[error("{0}; run `multica login`, or set MULTICA_SERVER_URL and MULTICA_TOKEN")]
    Login(String),
    /// The server gave no usable answer for as long as omac waits.
    #[error("cannot reach Multica at {server}: {why}; when it is back, run the same command again")]
    Unreachable {
        /// Its address.
        server: String,
        /// The last failure.
        why: String,
    },
    /// A request that is not safe to repeat may or may not have been carried out.
    #[error("Multica's answer was lost ({0}); run the same command again")]
    InDoubt(String),
    /// The server understood the request and said no.
    #[error("Multica refused {request} with status {status}: {said}")]
    Refused {
        /// The method and path.
        request: String,
        /// The HTTP status.
        status: u16,
        /// Its reason, as one line.
        said: String,
        /// Its whole answer, if that was JSON.
        body: Box<Value>,
    },
    /// The answer is not one that Multica gives.
    #[error("the answer to {request} {why}; check that the address is that of Multica's API")]
    Strange {
        /// The method and address.
        request: String,
        /// What is wrong with it.
        why: String,
    },
    /// The config or the workspace lacks something. The text names it and the next step.
    #[error("{0}")]
    Setup(String),
    /// The git remote cannot be reached, or does not let omac in.
    #[error(transparent)]
    Remote(RemoteError),
    /// Work on this machine failed.
    #[error(transparent)]
    Here(#[from] EngineError),
}

impl MulticaError {
    /// The HTTP status of a refusal.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether no other call can succeed either.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Login(_) | Self::Unreachable { .. } | Self::Remote(_))
    }
}
