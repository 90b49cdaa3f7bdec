//! Reading and saving files.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Diagnostic;
use crate::Diagnostics;

/// The size of the largest file that is read.
pub(crate) const MOST_BYTES: usize = 512 << 20;

pub(crate) fn too_large(path: &Path) -> Diagnostics {
    let message = format!("the file is larger than {} MiB", MOST_BYTES >> 20);
    Diagnostic::error(path, message).with_help("split it").into()
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Diagnostics {
    Diagnostic::error(path, format!("cannot read {}: {error}", path.display())).into()
}

/// The text of a file, or `None` if there is no such file.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>, Diagnostics> {
    let text = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(about) if !about.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(about) if about.len() > MOST_BYTES as u64 => return Err(too_large(path)),
        _ => fs::read_to_string(path),
    };
    text.map(Some).map_err(|error| match error.kind() {
        ErrorKind::InvalidData => Diagnostic::error(path, "the file is not UTF-8 text")
            .with_help("save it with the encoding UTF-8")
            .into(),
        _ => unreadable(path, &error),
    })
}

/// The text of a file that a person has named.
pub fn read(path: &Path) -> Result<String, Diagnostics> {
    read_if_present(path)?.ok_or_else(|| {
        let message = format!("file not found: {}", path.display());
        Diagnostic::error(path, message).with_help("check the path").into()
    })
}

/// Replaces a file's content so that a crash leaves the old content or the new, never a mix.
///
/// Symbolic links are followed, the file keeps its mode, and missing folders are made. What a killed
/// save has left in the folder is removed.
pub fn save_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut target = std::path::absolute(path)?;
    let mode = match fs::metadata(&target) {
        Ok(about) => Some(about.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // `canonicalize` would refuse a link to a file that is yet to be made. A loop of links has
    // failed above.
    while let Ok(link) = fs::read_link(&target) {
        target.pop();
        target.push(link);
    }
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let first_mode = mode.clone().unwrap_or_else(|| Permissions::from_mode(0o666));
    remove_unfinished(folder);
    let mut builder = tempfile::Builder::new();
    builder.prefix(UNFINISHED).permissions(first_mode);
    let mut temp = loop {
        let temp = builder.tempfile_in(folder)?;
        // Another save may remove it until it is locked. Where there are no locks, none does.
        if temp.as_file().lock().is_err() || temp.path().try_exists()? {
            break temp;
        }
    };
    if let Some(mode) = mode {
        // The umask has narrowed it.
        temp.as_file().set_permissions(mode)?;
    }
    temp.write_all(content)?;
    temp.as_file().sync_all()?;
    temp.persist(&target)?;
    File::open(folder)?.sync_all()
}

/// How the name of a file that is being saved starts. Its writer holds a lock on it.
const UNFINISHED: &str = ".omac-saving-";

fn remove_unfinished(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes())
            && entry.metadata().is_ok_and(|it| it.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
