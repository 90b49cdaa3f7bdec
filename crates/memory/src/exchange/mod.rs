//! Records as files: the `.agent-memory/` format both ways, Agent Skills, and linked Markdown.

mod export;
mod folder;
mod import;
mod markdown;
mod notes;
mod skills;
mod tasks;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::import::Imported;
use crate::{Files, Result, Store};

/// The marks that hold an import's other files begin so, and go on with the file's path.
const CARRIED: &str = "carried/";
/// The field of a memory for what the format has no place for.
const OURS: &str = "omac";
/// What marks a `source_ref` as not approved.
const UNPROMOTED: &str = "unpromoted:";
/// The kinds of source that readers of the format know.
const SOURCES: &[&str] = &[
    "git",
    "doc",
    "code",
    "manual",
    "manual_seed",
    "llm_extracted",
    "transcript",
    "github_pr",
    "session",
];

/// What an export writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Every record, in the `.agent-memory/` format.
    AgentMemory,
    /// The records that may enter a prompt, as Agent Skills.
    Skills,
    /// Every record, as linked notes.
    Markdown,
}

/// What an export did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// What it wrote.
    pub format: Format,
    /// Where.
    pub folder: PathBuf,
    /// How many records the files hold.
    pub records: usize,
    /// How many files were written. Those that were right already are not counted.
    pub written: usize,
    /// How many files of an earlier export were removed.
    pub removed: usize,
}

impl Format {
    /// Where it goes unless told otherwise, from the top of the repository.
    pub fn default_folder(self) -> &'static str {
        match self {
            Self::AgentMemory => ".agent-memory",
            Self::Skills => ".agents/skills",
            Self::Markdown => "omac-memory",
        }
    }
}

impl Store {
    /// Writes the records to `folder`. It replaces and removes only files whose very content this
    /// store has exported or imported; if another is in the way, nothing is written.
    pub fn export(&mut self, format: Format, folder: &Path, files: &dyn Files) -> Result<Exported> {
        let all = self.all()?.into_iter().map(|record| (record.freshness(files), record));
        let records: Vec<_> = all.collect();
        let tree = match format {
            Format::AgentMemory => export::tree(self, &records)?,
            Format::Skills => skills::tree(&records),
            Format::Markdown => notes::tree(&records),
        };
        let (written, removed) = tree.write(self, folder, format)?;
        Ok(Exported { format, folder: folder.into(), records: tree.records, written, removed })
    }
}
