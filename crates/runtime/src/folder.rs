//! Where a delivery keeps its state, and who has it.

use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_manifest::EngineKind;
use sha2::{Digest, Sha256};

use crate::{Error, Project, Result};

/// The journal's name in a delivery's folder.
pub(crate) const JOURNAL: &str = "journal.db";
/// Locked by a run that stays up for a decision.
const WAITING: &str = "waiting";

/// One delivery's own folder: `omac/<key>` under the repository's common git directory.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub path: PathBuf,
    /// The manifest's name and a digest of its place in the repository.
    pub key: String,
    manifest: PathBuf,
}

/// A right to a delivery that only one process has. The system takes it back when that ends.
#[derive(Debug)]
pub(crate) struct Lock {
    _file: File,
}

impl Folder {
    pub fn of(project: &Project, manifest: &Path) -> Result<Self> {
        let real = real_path(manifest).map_err(Error::at(manifest))?;
        let (top, home) = match project.repository() {
            Ok(repository) => (repository.work_tree(), repository.common_dir().join("omac")),
            // Only the mock engine runs outside a repository.
            Err(_) => (project.root(), project.root().join(".omac/.state")),
        };
        // A manifest that omac made is the same one from every worktree.
        let place = real.strip_prefix(&home).or(real.strip_prefix(top)).unwrap_or(&real);
        let digest = digest(place.as_os_str().as_bytes(), 4);
        let name = slug(&real.file_stem().unwrap_or_default().to_string_lossy());
        let mock = if project.config.engine == EngineKind::Mock { "-mock" } else { "" };
        let key = format!("{name}-{digest}{mock}");
        Ok(Self { path: home.join(&key), key, manifest: manifest.to_owned() })
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL)
    }

    /// Whether an omac on this machine has the delivery.
    pub fn is_locked(&self) -> bool {
        is_locked(&self.path)
    }

    /// Creates the folder if need be, and locks it.
    pub fn lock(&self) -> Result<Lock> {
        let private = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path);
        let folder =
            private.and_then(|()| File::open(&self.path)).map_err(Error::at(&self.path))?;
        self.take(folder)
    }

    /// Whether a run on this machine stays up for a decision.
    pub fn is_awaited(&self) -> bool {
        is_locked(&self.path.join(WAITING))
    }

    /// Two runs that waited would each take the other's for a change, and wake each other for ever.
    pub fn wait_alone(&self) -> Result<Lock> {
        let path = self.path.join(WAITING);
        self.take(File::create(&path).map_err(Error::at(&path))?)
    }

    fn take(&self, file: File) -> Result<Lock> {
        // A reader has the lock for an instant, as has a killed omac's child until its exec.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { _file: file }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(Error::at(&self.path)(error)),
            }
        }
        Err(Error::Busy(self.manifest.clone()))
    }
}

/// Whether a process has the file or folder locked.
pub(crate) fn is_locked(path: &Path) -> bool {
    matches!(File::open(path).map(|it| it.try_lock_shared()), Ok(Err(TryLockError::WouldBlock)))
}

/// The first `bytes` of a hash of `text`, in hexadecimal.
pub(crate) fn digest(text: &[u8], bytes: usize) -> String {
    omac_evidence::receipt::hex(&Sha256::digest(text)[..bytes])
}

/// `path` without links, even if the file itself is gone.
fn real_path(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        Ok(folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name)))
    })
}

/// `name` with only what is safe in a file name and a ref name.
pub(crate) fn slug(name: &str) -> String {
    let words = name.split(|c: char| !(c.is_alphanumeric() || c == '_'));
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if slug.is_empty() { "delivery".into() } else { slug.chars().take(48).collect() }
}
