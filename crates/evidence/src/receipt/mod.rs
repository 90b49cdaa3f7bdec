//! Receipts: an in-toto [`Statement`] about one delivery, signed in a DSSE envelope.
//!
//! Signing and opening envelopes need the feature `sign`.

#[cfg(feature = "sign")]
mod envelope;
#[cfg(feature = "sign")]
mod key;
mod planning;
mod predicate;
mod statement;

#[cfg(feature = "sign")]
pub use envelope::{MOST_BYTES, Opened, open, seal};
#[cfg(feature = "sign")]
pub use key::{PublicKey, SecretKey};
pub use planning::*;
pub use predicate::*;
pub use statement::*;

use crate::Oid;

/// Why a receipt does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It is larger than this many bytes.
    #[error("it is larger than {} MiB, which no receipt is", .0 >> 20)]
    TooLarge(usize),
    /// It is not an envelope, or does not hold a receipt.
    #[error("it is not a receipt ({0}); `omac receipt export` writes one")]
    Malformed(String),
    /// It holds a statement of this other type.
    #[error("it is of type {0:?}, which this omac cannot read; if it is a receipt, upgrade omac")]
    Foreign(String),
    /// It names a trusted key, which did not sign it as it is.
    #[error("its signature does not match, so it has been changed since it was signed")]
    Altered,
    /// No trusted key signed it.
    #[error(
        "no trusted key has signed it; ask its author for the output of `omac receipt key`, and \
         pass that as `--key` or list it under `trusted_keys` in .omac/config.yaml"
    )]
    Untrusted,
    /// No command was run.
    #[error("it is of a mock delivery, in which no command was run and nothing landed")]
    Simulated,
    /// The delivery was unfinished, for this reason.
    #[error("the delivery is unfinished ({0}); finish it, and export its receipt again")]
    Unfinished(String),
    /// There is no commit to vouch for.
    #[error("nothing landed in its delivery")]
    Empty,
    /// The repository lacks a commit.
    #[error(
        "commit {commit} is on no branch or tag of this repository; fetch {branch} with its whole \
         history, or if that was squashed or rebased, restore it from before"
    )]
    Missing {
        /// The commit.
        commit: Oid,
        /// Where it landed.
        branch: String,
    },
    /// A commit has another tree than the one stated.
    #[error("commit {0} does not have the tree that the receipt states")]
    OtherTree(Oid),
    /// A command failed when it was run again.
    #[error("`{command}` now fails on {}\n{tail}", commit.short())]
    Fails {
        /// The command.
        command: String,
        /// The commit.
        commit: Oid,
        /// The useful end of its output.
        tail: String,
    },
    /// The commands could not be run again, for this reason.
    #[error("its checks could not be run again: {0}")]
    NotRun(String),
}

/// `bytes` in lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
