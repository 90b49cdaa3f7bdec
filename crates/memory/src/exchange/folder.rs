//! Writing an export into a folder that may hold the user's own files.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use omac_evidence::receipt::hex;
use sha2::{Digest, Sha256};

use super::Format;
use crate::{Error, Result, Store};

/// The size of the largest file that is read.
pub(super) const MOST_BYTES: u64 = 16 << 20;

/// An export's files.
#[derive(Default)]
pub(super) struct Tree {
    /// Each file's content, by its path in the folder.
    pub files: BTreeMap<String, String>,
    /// How many records they hold.
    pub records: usize,
    /// How the names of the folders begin in which an earlier export may have left files.
    pub folders: &'static [&'static str],
}

/// Gives out file names that differ even where letter case does not count.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// `name`, with a digest of `key` after it if it is taken.
    pub fn unique(&mut self, name: String, key: &str) -> String {
        let free = !name.is_empty() && self.0.insert(name.to_lowercase());
        if free {
            name
        } else {
            format!("{name}-{}", &digest(key.as_bytes())[..8]).trim_start_matches('-').into()
        }
    }
}

/// Line endings make no difference, since git may change them.
fn digest(content: &[u8]) -> String {
    let hash = content.split(|byte| *byte == b'\r').fold(Sha256::new(), Digest::chain_update);
    hex(&hash.finalize()[..16])
}

/// The name of the mark that says that the store has all that a file with this content holds.
pub(super) fn held(content: &[u8]) -> String {
    format!("held/{}", digest(content))
}

/// The paths in `folder`, sorted. What is no folder has none.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        entries => entries.and_then(|it| it.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut paths: Vec<_> = entries.map_err(Error::at(folder))?;
    paths.sort();
    Ok(paths)
}

/// The content of a plain file that is not too large. A link is none.
pub(super) fn content(path: &Path) -> Result<Option<Vec<u8>>> {
    let plain = path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_BYTES);
    plain.then(|| fs::read(path).map_err(Error::at(path))).transpose()
}

impl Tree {
    /// Makes `root` hold the files, and returns how many were written and removed.
    pub fn write(&self, store: &mut Store, root: &Path, format: Format) -> Result<(usize, usize)> {
        if root.exists() && !root.is_dir() {
            return Err(Error::Invalid(format!("{} is a file; name a folder", root.display())));
        }
        let is_held = |content: &[u8]| Ok::<_, Error>(store.mark(&held(content))?.is_some());
        let (mut changed, mut in_the_way) = (Vec::new(), Vec::new());
        for (name, text) in &self.files {
            let path = root.join(name);
            let mut above = path.ancestors().skip(1).take(name.matches('/').count());
            let no_folder = above.find(|it| it.symlink_metadata().is_ok_and(|it| !it.is_dir()));
            match (no_folder, content(&path)?) {
                (Some(other), _) => in_the_way.push(other.to_owned()),
                (_, Some(old)) if digest(&old) == digest(text.as_bytes()) => {}
                (_, Some(old)) if is_held(&old)? => changed.push((path, text)),
                _ if path.symlink_metadata().is_ok() => in_the_way.push(path),
                _ => changed.push((path, text)),
            }
        }
        in_the_way.dedup();
        if let Some(first) = in_the_way.first() {
            let more = Some(in_the_way.len() - 1).filter(|more| *more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            let import =
                if format == Format::AgentMemory { "import the folder first, " } else { "" };
            return Err(Error::Invalid(format!(
                "the export would replace {}{more}, which omac did not write here or which has \
                 been edited, so nothing was written; {import}move what is in the way, or name another folder",
                first.display()
            )));
        }
        let mut left_over = Vec::new();
        for path in self.earlier_files(root)? {
            let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy();
            if !self.files.contains_key(&*name)
                && content(&path)?.map_or(Ok(false), |it| is_held(&it))?
            {
                left_over.push(path);
            }
        }

        // First, so that an export that is cut short can be repeated.
        store.write(|batch| {
            self.files.values().try_for_each(|it| batch.set_mark(&held(it.as_bytes()), ""))
        })?;
        for path in &left_over {
            fs::remove_file(path).map_err(Error::at(path))?;
            // This fails, as it should, unless the folder is empty.
            let _ =
                path.ancestors().skip(1).take_while(|it| *it != root).try_for_each(fs::remove_dir);
        }
        for (path, text) in &changed {
            save(path, text).map_err(Error::at(path))?;
        }
        Ok((changed.len(), left_over.len()))
    }

    /// The files in the folders that such an export makes. No link is followed.
    fn earlier_files(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let mut pending = list(root)?;
        pending.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            self.folders.iter().any(|start| name.starts_with(start)) && path.is_dir()
        });
        let mut files = Vec::new();
        while let Some(path) = pending.pop() {
            match path.symlink_metadata() {
                Ok(it) if it.is_dir() => pending.extend(list(&path)?),
                _ => files.push(path),
            }
        }
        Ok(files)
    }
}

/// Replaces the file in one step, so that it is never half written.
fn save(path: &Path, text: &str) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}
