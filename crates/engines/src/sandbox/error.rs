//! Why there is no sandbox.

use std::io;
use std::path::PathBuf;

/// Why a sandbox could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// No backend works here. Holds what each one that was tried said.
    #[error(
        "no sandbox works on this machine ({}). {ADVICE}, or set `sandbox.enabled: false` in \
         .omac/config.yaml to run agents and checks unconfined",
        .0.join("; ")
    )]
    Unavailable(Vec<String>),
    /// `OMAC_SANDBOX` names no backend.
    #[error("OMAC_SANDBOX is {0:?}. Set it to bubblewrap, landlock or seatbelt, or unset it")]
    UnknownBackend(String),
    /// An entry of `sandbox.writable` names something that must stay unwritable.
    #[error(
        "`sandbox.writable` lists {entry:?}, but {} must stay as it is. List a folder outside it, \
         with an absolute path",
        guarded.display()
    )]
    Guarded {
        /// The entry as written.
        entry: String,
        /// The guarded folder that it lies in.
        guarded: PathBuf,
    },
    /// An entry of `sandbox.writable` is not an absolute path.
    #[error("`sandbox.writable` lists {0:?}. Start the path with / or ~/")]
    Relative(String),
    /// A folder that the sandbox needs could not be made.
    #[error("cannot create {} for the sandbox: {source}. Create it by hand", path.display())]
    Create {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

const ADVICE: &str = if cfg!(target_os = "macos") {
    "Start omac outside any other sandbox"
} else {
    "Install bubblewrap and allow it user namespaces, use Linux 5.19 or later with Landlock"
};
