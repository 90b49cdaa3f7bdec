//! The state of a run that oh-my-multica began.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::yaml::{Report, Step, Tree, View, at};
use crate::{Diagnostic, Diagnostics, Manifest, digest, file};

/// How far a node had come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ImportedStatus {
    /// It was delivered.
    Done,
    /// A person gave it up.
    Abandoned,
    /// Anything else.
    #[default]
    Unfinished,
}

/// What an earlier run recorded about a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Imported {
    /// How far it had come.
    pub status: ImportedStatus,
    /// Its issue on Multica.
    pub work_item_id: Option<String>,
    /// When its pull request was merged, as GitHub wrote the time.
    pub merged_at: Option<String>,
}

impl Manifest {
    /// The state that an earlier run left, by node id. Nodes without any are left out.
    ///
    /// A node's file in `<name>.state/` beside the manifest replaces its fields in the manifest.
    pub fn import_state(&self) -> Result<BTreeMap<String, Imported>, Diagnostics> {
        let mut states = self.inline_state.clone();
        let files = match state_files(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            files => files.map_err(|error| file::unreadable(&state_folder(&self.path), &error))?,
        };
        let mut found = Diagnostics::default();
        for path in &files {
            let id = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".yaml"));
            let Some(id) = id.filter(|id| self.line(id).is_some()) else { continue };
            states.remove(id);
            match read_state(path) {
                Ok(state) => states.extend(state.map(|state| (id.to_owned(), state))),
                Err(more) => found.0.extend(more.0),
            }
        }
        found.into_notices().map(|_| states)
    }
}

fn state_folder(manifest: &Path) -> PathBuf {
    let real = fs::canonicalize(manifest).unwrap_or_else(|_| manifest.to_owned());
    match real.extension() {
        Some(ending) if ending == "yaml" || ending == "yml" => real.with_extension("state"),
        _ => real.with_added_extension("state"),
    }
}

/// The folder is listed, and no path is made from an id: an id may hold `/` or `..`.
fn state_files(manifest: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(state_folder(manifest))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

fn read_state(path: &Path) -> Result<Option<Imported>, Diagnostics> {
    let damaged = |why: &str| -> Diagnostics {
        Diagnostic::error(path, format!("the state file {why}"))
            .with_help("restore it from git, or delete it to run its node again")
            .into()
    };
    // Git on Windows may have changed the line ends since the digest was taken.
    let text = file::read(path)?.replace("\r\n", "\n");
    let (stated, body) = text
        .trim_start_matches('\u{feff}')
        .strip_prefix("# sha256: ")
        .and_then(|rest| rest.split_once('\n'))
        .ok_or_else(|| damaged("does not start with its `# sha256: ` line"))?;
    if digest::sha256(body) != stated {
        return Err(damaged("does not match its sha256 digest"));
    }
    let tree = Tree::parse(&text, path)?;
    if !matches!(tree.view(tree.root), View::Map(_)) {
        return Err(damaged("is not a map"));
    }
    let mut report = Report::new(&tree, path);
    let state = state_at(&mut report, &[]);
    report.finish().into_notices().map(|_| state)
}

/// The statuses of oh-my-multica. Another word is an error: a misspelt `done` would be paid for again.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Todo,
    InProgress,
    CiCheck,
    InReview,
    Merging,
    Done,
    Blocked,
    Failed,
    Abandoned,
    Cancelled,
}

/// The run state in the map at `path`, unless it says that nothing has happened.
pub(crate) fn state_at<'t>(report: &mut Report<'t>, path: &[Step<'t>]) -> Option<Imported> {
    let status = match report.read(at![path; "status"], None) {
        Some(Status::Done) => ImportedStatus::Done,
        Some(Status::Abandoned) => ImportedStatus::Abandoned,
        _ => ImportedStatus::Unfinished,
    };
    let [work_item_id, merged_at] = ["work_item_id", "merged_at"].map(|key| {
        Some(report.read::<String>(at![path; key], None)).filter(|text| !text.is_empty())
    });
    Some(Imported { status, work_item_id, merged_at }).filter(|state| *state != Imported::default())
}
