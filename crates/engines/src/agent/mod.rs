//! Briefing an agent, running it in a checkout that an engine has prepared, and reading its answer.

mod answer;
mod brief;
mod command;
mod error;
mod expected;
mod fresh;
pub mod guide;
mod linger;
mod outcome;
mod paper;
pub(crate) mod parcel;
mod progress;
mod prompt;
mod runner;
mod runtime;
mod sources;
mod task;
pub mod text;
pub mod work;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use error::AgentError;
use omac_evidence::Oid;
pub use omac_manifest::sha256;
#[doc(hidden)]
pub use outcome::of_stream;
pub use progress::Progress;
pub use runner::Runner;
pub use runtime::{
    Billing, Health, Login, Measures, billing, health, installed, measures, provider, transcript,
};
pub(crate) use runtime::{Spend, Trouble, TroubleKind};
pub use sources::Handout;

/// The file beside `OMAC_RESULT` in which `omac memory add` leaves an agent's lessons, since the
/// user's repository is out of its reach.
pub const LESSONS: &str = "lessons.json";
/// The most bytes that file may have.
pub const LESSONS_BYTES: usize = 64 << 10;

/// Where one job's agent runs, and what only the engine can tell it. Paths are absolute.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Place {
    /// The checkout that the agent starts in.
    pub checkout: PathBuf,
    /// This job's folder outside the repository, which the agent may write. It holds the files
    /// that `OMAC_TASK` and `OMAC_RESULT` name. It is created, and the engine removes it.
    pub scratch: PathBuf,
    /// This job's [record](crate::process::Record) folder, which the agent may not write. It also
    /// keeps the prompt, the task file and how the run ended. It is created.
    pub record: PathBuf,
    /// The commit that the change is made on top of.
    pub base: Oid,
    /// The paths in the checkout that hold conflict markers.
    pub conflicts: Vec<String>,
    /// For a reviewer: the change, as a diff against `base`.
    pub diff: Option<String>,
    /// The variables that make tools use the checkout and not the user's own.
    pub variables: Vec<(OsString, OsString)>,
    /// The delivery's documents, as the user has them.
    pub documents: Vec<Handout>,
}

impl Place {
    fn task_file(&self) -> PathBuf {
        self.scratch.join("task.json")
    }

    fn result_file(&self) -> PathBuf {
        self.scratch.join("result.json")
    }

    fn draft_file(&self) -> PathBuf {
        self.scratch.join("deliverable.txt")
    }

    fn diff_file(&self) -> PathBuf {
        self.scratch.join("change.diff")
    }
}

/// Writes a file so that a reader sees all of it or none.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}
