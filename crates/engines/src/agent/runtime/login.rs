//! Keeping a login that a program renews during a run.
//!
//! Claude Code and Codex renew a login by replacing its file, which needs a writable folder, and
//! the one with the user's settings must not be. So all runs share a copy in a folder of its own.
//! Renewing voids the old login, so whichever of the two files is newer replaces the other.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use super::Launch;
use crate::agent::answer::{open_plain, read_limited};
use crate::agent::write_whole;

static TURN: Mutex<()> = Mutex::new(());

/// A saved login, and the copy that runs use.
pub struct Saved {
    file: PathBuf,
    /// An agent can write this folder, but cannot move or replace it.
    pub folder: PathBuf,
    pub copy: PathBuf,
}

impl Saved {
    /// The login in the file `name` of the user's folder for a program.
    pub fn new(users: &Path, name: &str) -> Self {
        let folder = users.join("omac-login");
        Self { file: users.join(name), copy: folder.join(name), folder }
    }

    /// Lets a run use and renew the copy, and says whether the user has such a login.
    pub fn offer(&self, launch: &mut Launch) -> io::Result<bool> {
        let exists = self.file.exists();
        if exists {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            launch.writable.push(self.folder.clone());
        }
        self.keep().map(|()| exists)
    }

    /// Makes the two files the same. A user who has logged out stays logged out.
    pub fn keep(&self) -> io::Result<()> {
        let _turn = TURN.lock();
        let read = |path: &Path| -> io::Result<_> {
            let file = open_plain(path)?;
            let (changed, bytes) = (file.metadata()?.modified()?, read_limited(file)?);
            Ok((changed, bytes))
        };
        let copy = read(&self.copy).ok();
        let Ok(file) = fs::canonicalize(&self.file) else {
            return copy.map_or(Ok(()), |_| fs::remove_file(&self.copy));
        };
        let (changed, users) = read(&file)?;
        let is_whole =
            |bytes: &[u8]| serde_json::from_slice::<serde_json::Map<_, _>>(bytes).is_ok();
        match copy {
            Some((_, copy)) if copy == users => Ok(()),
            Some((renewed, copy)) if renewed >= changed && is_whole(&copy) => {
                write_whole(&file, &copy)?;
                // The copy's own date, which an agent can set, must not outrank a later login.
                write_whole(&self.copy, &copy)
            }
            _ => write_whole(&self.copy, &users),
        }
    }
}
