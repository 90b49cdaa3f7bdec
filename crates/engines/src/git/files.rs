//! File operations for folders in which an agent may have left anything. None follows a link.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{AtPath, Result};

/// Turns "there is no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// What is at `path` itself, if anything.
pub(crate) fn inspect(path: &Path) -> Result<Option<Metadata>> {
    if_present(path.symlink_metadata()).at(path)
}

/// The paths in a folder, sorted. A missing folder is empty.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder)).at(folder)?.into_iter().flatten();
    let paths: io::Result<Vec<_>> = entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths = paths.at(folder)?;
    paths.sort();
    Ok(paths)
}

/// Makes a folder, and any missing parents, that only this user can enter.
pub(crate) fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// Replaces whatever is at `path` with an empty private folder.
pub(crate) fn fresh_folder(path: &Path) -> Result<()> {
    remove(path)?;
    private_folder(path)
}

/// Gives the owner back the right to read a file, or to read, enter and change a folder.
pub(crate) fn regain(path: &Path, metadata: &Metadata) -> Result<()> {
    let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
    let mode = metadata.permissions().mode();
    if metadata.is_symlink() || mode & needed == needed {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode | needed)).at(path)
}

/// Visits `path`, and what is in each folder for which `visit` returns true.
pub(crate) fn walk(
    path: &Path,
    mut visit: impl FnMut(&Path, &Metadata) -> Result<bool>,
) -> Result<()> {
    let mut pending = vec![path.to_owned()];
    while let Some(path) = pending.pop() {
        if let Some(metadata) = inspect(&path)?
            && visit(&path, &metadata)?
            && metadata.is_dir()
        {
            pending.extend(list(&path)?);
        }
    }
    Ok(())
}

/// Makes every folder under `path` usable again.
pub(crate) fn regain_folders(path: &Path) -> Result<()> {
    walk(path, |path, metadata| {
        // Files are left alone: they may be hard links to files elsewhere.
        if metadata.is_dir() { regain(path, metadata).map(|()| true) } else { Ok(false) }
    })
}

/// Removes a file, link or folder, read-only parts included, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match inspect(path)? {
        None => Ok(()),
        Some(metadata) if !metadata.is_dir() => fs::remove_file(path).at(path),
        Some(_) => fs::remove_dir_all(path).or_else(|_| {
            regain_folders(path)?;
            fs::remove_dir_all(path).at(path)
        }),
    }
}

/// Whether whatever exists between `root` and its `path` is a real folder, so that writing to
/// `path` stays under `root`.
pub(crate) fn has_no_link_above(root: &Path, path: &Path) -> Result<bool> {
    for folder in path.ancestors().skip(1) {
        if inspect(&root.join(folder))?.is_some_and(|metadata| !metadata.is_dir()) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A short file name that stands for any text.
pub(crate) fn digest(text: &[u8]) -> String {
    Sha256::digest(text).iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}
