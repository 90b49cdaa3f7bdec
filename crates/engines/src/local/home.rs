//! The folder, outside the repository, that holds its checkouts and scratch folders.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::{LocalError, Result};
use crate::git::{AtPath, Repository, Sight, files};

/// The least free space with which a job starts.
const NEEDED_MIB: u64 = 256;

/// One repository's folder under the checkouts root. Its names are short because the path of a
/// socket in a command's temp folder may have only about 100 bytes.
#[derive(Clone, Debug)]
pub(super) struct Home(PathBuf, Arc<Mutex<HashMap<PathBuf, Sight>>>);

impl Home {
    /// Where the folder is or would be. All of a repository's worktrees have the same one.
    pub(super) fn find(repository: &Repository, root: Option<PathBuf>) -> Result<Self> {
        let root = resolved(&root.or_else(default_root).ok_or(LocalError::NoHome)?)?;
        let common = repository.common_dir();
        if root.starts_with(repository.work_tree()) || root.starts_with(common) {
            return Err(LocalError::HomeInside(root));
        }
        Ok(Self(root.join(name(repository)), Arc::default()))
    }

    /// Makes the folder, for this user alone: checkouts hold copies of files such as `.env`.
    pub(super) fn create(&self) -> Result<()> {
        files::private_folder(&self.0.join("locks"))?;
        Ok(fs::set_permissions(&self.0, Permissions::from_mode(0o700)).at(&self.0)?)
    }

    /// What is known of the checkout in the slot at `folder`.
    pub(super) fn sight(&self, folder: &Path) -> Sight {
        let mut sights = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        sights.entry(folder.into()).or_default().clone()
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// Holds a folder for each delivery, with a folder for each of its agents' jobs.
    pub(super) fn scratch(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub(super) fn lock(&self, name: &str) -> PathBuf {
        self.0.join("locks").join(name)
    }

    pub(super) fn scratch_lock(&self, instance: &str) -> PathBuf {
        self.lock(&format!("tmp-{instance}"))
    }

    pub(super) fn refs_lock(&self, key: &str) -> PathBuf {
        self.lock(&format!("refs-{}", files::digest(key.as_bytes())))
    }
}

/// The name of a folder that belongs to `repository`.
pub(super) fn name(repository: &Repository) -> String {
    let common = repository.common_dir();
    let named = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common);
    let name = named.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(12).collect();
    format!("{name}-{}", files::digest(common.as_os_str().as_bytes()))
}

/// Refuses to start work that the disk which holds `path` could not store.
pub(super) fn check_room(path: &Path) -> Result<()> {
    judge_room(path, free_bytes(path)?)
}

fn free_bytes(path: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(path).map_err(Into::into).at(path)?;
    // A file system that reports no size at all keeps no count.
    Ok(if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
}

/// The room, in MiB, on the fuller of the disks for `repository` and for checkouts, if a job could
/// start there. `checkouts` is as in [`LocalOptions`](super::LocalOptions). Nothing is written.
pub fn free_mib(repository: Option<&Repository>, checkouts: Option<PathBuf>) -> Result<u64> {
    let home = match repository {
        Some(repository) => Home::find(repository, checkouts)?.0,
        None => checkouts.or_else(default_root).ok_or(LocalError::NoHome)?,
    };
    let home = home.ancestors().find(|folder| folder.exists()).unwrap_or(&home);
    let mut least = u64::MAX;
    for folder in repository.map(Repository::common_dir).into_iter().chain([home]) {
        // With the dot, a file that is in the way is an error too.
        let writable = rustix::fs::access(folder.join("."), rustix::fs::Access::WRITE_OK);
        writable.map_err(Into::into).at(folder)?;
        least = least.min(free_bytes(folder)?);
        judge_room(folder, least)?;
    }
    Ok(least >> 20)
}

fn judge_room(path: &Path, free_bytes: u64) -> Result<()> {
    let free_mib = free_bytes >> 20;
    if free_mib >= NEEDED_MIB {
        return Ok(());
    }
    Err(LocalError::DiskFull { path: path.to_owned(), free_mib, needed_mib: NEEDED_MIB })
}

fn default_root() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let in_home = || Some(std::env::home_dir()?.join(".local/state"));
    Some(state.filter(|state| state.is_absolute()).or_else(in_home)?.join("omac"))
}

/// `path` with the links resolved in as much of it as exists.
fn resolved(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).at(path)?;
    let through = |part: &Path| {
        let rest = path.strip_prefix(part).ok()?;
        Some(part.canonicalize().ok()?.iter().chain(rest).collect())
    };
    Ok(path.ancestors().find_map(through).unwrap_or_else(|| path.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nearly_full_disk_is_refused_with_what_is_free() {
        let error = judge_room(Path::new("/data"), 10 << 20).unwrap_err().to_string();
        assert!(error.contains("/data has only 10 MiB free") && error.contains("omac clean"));
        judge_room(Path::new("/data"), NEEDED_MIB << 20).unwrap();
    }
}
