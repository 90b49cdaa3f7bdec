//! Where a run keeps its logs, which stay until the next run there.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use omac_engines::git::Repository;

use super::KEY;
use crate::{Error, Result};

/// A numbered folder under the repository's git directory, held by this process. There are as many
/// as there have been runs at one time.
#[derive(Debug)]
pub(crate) struct Desk {
    pub path: PathBuf,
    _lock: File,
}

impl Desk {
    /// Takes the first that is free.
    pub fn take(repository: &Repository) -> Result<Self> {
        let mut number = 0;
        loop {
            let path = place(repository, number);
            let private = fs::DirBuilder::new().recursive(true).mode(0o700).create(&path);
            private.map_err(Error::at(&path))?;
            if let Some(desk) = Self::try_take(path)? {
                return Ok(desk);
            }
            number += 1;
        }
    }

    /// Takes those that are free and hold logs.
    pub fn idle(repository: &Repository) -> Result<Vec<Self>> {
        let all = (0..).map(|number| place(repository, number)).take_while(|path| path.is_dir());
        let free = all.map(Self::try_take).collect::<Result<Vec<_>>>()?;
        Ok(free.into_iter().flatten().filter(|desk| desk.logs().exists()).collect())
    }

    fn try_take(path: PathBuf) -> Result<Option<Self>> {
        let folder = File::open(&path).map_err(Error::at(&path))?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(Self { path, _lock: folder })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::at(&path)(error)),
        }
    }

    /// Where the engine keeps its jobs' records.
    pub fn logs(&self) -> PathBuf {
        self.path.join("jobs")
    }

    /// Removes the last run's logs.
    pub fn clear(&self) -> Result<()> {
        match fs::remove_dir_all(self.logs()) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Error::at(&self.logs())(error))
            }
            _ => Ok(()),
        }
    }
}

fn place(repository: &Repository, number: u32) -> PathBuf {
    repository.common_dir().join("omac").join(KEY).join(number.to_string())
}
