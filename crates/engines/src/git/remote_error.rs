//! Telling apart the ways in which a remote fails, and keeping credentials out of what is said.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::program::INHERITED;

/// What git, ssh and the common forges say when they do not let someone in.
const DENIALS: &[&str] = &[
    "authentication failed",
    "could not read username",
    "could not read password",
    "unable to get password",
    "permission denied (",
    "permission denied, please",
    "host key verification failed",
    "returned error: 401",
    "returned error: 403",
    "error: permission to ",
    "access denied",
    "repository not found",
    "' not found",
    "marked as read only",
    "you are not allowed to",
];

const ABSENCES: &[&str] =
    &["couldn't find remote ref", "not our ref", "unadvertised object", "no such remote ref"];

/// Why a remote cannot be used. No credentials are in it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RemoteError {
    /// The repository has no remote with this name.
    #[error(
        "this repository has no remote `{0}`; add it with `git remote add`, or name another as \
         `landing.remote` in .omac/config.yaml"
    )]
    Unknown(String),
    /// It wants other credentials.
    #[error(
        "the remote `{remote}` did not let omac in; check its URL, and see that `git push` works \
         there without asking anything, through a credential helper or an ssh agent. git said:\n{said}"
    )]
    Denied {
        /// Its name.
        remote: String,
        /// What git said.
        said: String,
    },
    /// It gave no answer, in several tries.
    #[error(
        "cannot reach the remote `{remote}`; check the network and its URL, then run again. git \
         said:\n{said}"
    )]
    Unreachable {
        /// Its name.
        remote: String,
        /// What git said.
        said: String,
    },
    /// It does not have a ref or a commit.
    #[error("the remote `{remote}` does not have {what}; push that first")]
    Lacks {
        /// Its name.
        remote: String,
        /// The ref or the commit.
        what: String,
    },
}

impl RemoteError {
    /// What a command that failed with these words ran into.
    pub(super) fn of(remote: &str, said: &str) -> Self {
        let (remote, said) = (remote.to_owned(), shown(said));
        let line_with = |phrases: &[&str]| {
            said.lines().find(|line| phrases.iter().any(|it| line.to_lowercase().contains(it)))
        };
        if let Some(line) = line_with(ABSENCES) {
            Self::Lacks { remote, what: line.rsplit(' ').next().unwrap_or_default().into() }
        } else if line_with(DENIALS).is_some() {
            Self::Denied { remote, said }
        } else {
            Self::Unreachable { remote, said }
        }
    }
}

/// Whether a push was rejected only because another held the ref's lock for a moment.
pub(super) fn is_contention(said: &str) -> bool {
    said.contains(".lock': File exists")
}

/// What git said, fit to be shown and stored.
pub(super) fn shown(said: &str) -> String {
    INHERITED.mask(&without_credentials(said))
}

/// `text` without the credentials in its URLs. Over HTTP even the user's name may be a token.
pub fn without_credentials(text: &str) -> String {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)([a-z+]+)://([^/\s]*)@").expect("a valid pattern"));
    let replace = |found: &Captures<'_>| match (&found[1], &found[2]) {
        (scheme, user) if scheme.contains("ssh") && !user.contains(':') => found[0].to_owned(),
        (scheme, _) => format!("{scheme}://"),
    };
    USER.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_urls() {
        for (url, shown) in [
            ("https://ada:p@ss@example.com/a/b.git", "https://example.com/a/b.git"),
            ("for 'https://token@example.com': no", "for 'https://example.com': no"),
            ("ssh://git@example.com/a", "ssh://git@example.com/a"),
            ("git@example.com:a/b", "git@example.com:a/b"),
            ("https://example.com/a@b", "https://example.com/a@b"),
        ] {
            assert_eq!(without_credentials(url), shown);
        }
    }
}
