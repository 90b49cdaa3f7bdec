//! The files that a record cites, and whether they have changed since.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use omac_evidence::receipt::hex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// How much of a file counts.
const COMPARED: usize = 4 << 20;

/// A file or folder that a record is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cite {
    /// From the top of the repository, with `/`.
    pub path: String,
    /// The contents for which the record holds. With none, it holds for any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Version>,
}

/// A digest of a file's content, or of there being no such file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(String);

/// Whether the code that a record cites is still as it was. The worst of its files counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Freshness {
    /// It depends on no file's content.
    Unanchored,
    /// Nothing has changed.
    Fresh,
    /// A file has changed.
    Stale,
    /// A file is gone.
    Orphaned,
}

/// The files that records are compared with: a checkout's folder, or a commit.
pub trait Files {
    /// The version of the file at `path`.
    fn version(&self, path: &str) -> Version;
}

impl Cite {
    /// A place that the record is about, however that changes.
    pub fn any(path: impl Into<String>) -> Self {
        Self { path: path.into(), versions: Vec::new() }
    }

    /// A file with this content. The record goes stale when that changes.
    pub fn at(path: impl Into<String>, version: Version) -> Self {
        Self { path: path.into(), versions: vec![version] }
    }

    /// The file as it is now, or [any](Self::any) content if `path` is no file.
    pub fn now(path: &str, files: &dyn Files) -> Self {
        let version = Some(files.version(path)).filter(|it| *it != Version::of(None));
        Self { path: path.into(), versions: version.into_iter().collect() }
    }

    pub(crate) fn freshness(&self, files: &dyn Files) -> Freshness {
        if self.versions.is_empty() {
            return Freshness::Unanchored;
        }
        match files.version(&self.path) {
            now if self.versions.contains(&now) => Freshness::Fresh,
            now if now == Version::of(None) => Freshness::Orphaned,
            _ => Freshness::Stale,
        }
    }
}

impl Version {
    /// The version of a file with this content. Line endings make no difference.
    pub fn of(content: Option<&[u8]>) -> Self {
        let Some(content) = content else { return Self("absent".into()) };
        let mut hash = Sha256::new();
        let content = &content[..content.len().min(COMPARED)];
        content.split(|byte| *byte == b'\r').for_each(|part| hash.update(part));
        Self(hex(&hash.finalize()[..8]))
    }
}

impl Freshness {
    /// Whether the record must be kept out of prompts.
    pub fn is_stale(self) -> bool {
        self >= Self::Stale
    }
}

impl Files for PathBuf {
    fn version(&self, path: &str) -> Version {
        let inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let file = Some(self.join(path)).filter(|file| inside && file.is_file());
        let read = |file| {
            let mut content = Vec::new();
            File::open(file).ok()?.take(COMPARED as u64).read_to_end(&mut content).ok()?;
            Some(content)
        };
        Version::of(file.and_then(read).as_deref())
    }
}
