//! Locks that the kernel releases, so that none is ever stale.

use std::fs::{File, Metadata, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{AtPath, Error, Result};

/// How long to wait for whoever holds a lock.
const PATIENCE: Duration = Duration::from_secs(300);

/// A held lock on a file, which is never deleted.
#[derive(Debug)]
pub(crate) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Takes the lock for this holder alone, unless someone has it.
    pub(crate) fn try_take(path: &Path) -> Result<Option<Self>> {
        Self::try_with(path, File::try_lock)
    }

    /// Takes the lock for this holder alone, once it is free.
    pub(crate) fn take(path: &Path) -> Result<Self> {
        Self::wait(path, || Self::try_take(path))
    }

    /// Takes the lock along with any others who share it.
    pub(crate) fn share(path: &Path) -> Result<Self> {
        Self::wait(path, || Self::try_with(path, File::try_lock_shared))
    }

    /// Repeats `attempt`, which depends on the lock at `path`, until it gives something.
    pub(crate) fn wait<T, E: From<Error>>(
        path: &Path,
        mut attempt: impl FnMut() -> Result<Option<T>, E>,
    ) -> Result<T, E> {
        let start = Instant::now();
        loop {
            if let Some(value) = attempt()? {
                return Ok(value);
            }
            if start.elapsed() > PATIENCE {
                return Err(Error::Busy(path.to_owned()).into());
            }
            let pause = start.elapsed() / 8;
            std::thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(50)));
        }
    }

    fn try_with(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Self>> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file.at(path)?;
        match lock(&file) {
            Ok(()) => Ok(Some(Self { file, path: path.to_owned() })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// Writes to the file, which then shows the time by its file system's clock.
    pub(super) fn touch(&self) -> Result<Metadata> {
        self.file.write_all_at(b"\n", 0).and_then(|()| self.file.metadata()).at(&self.path)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child, between fork and exec, has a copy.
        let _ = self.file.unlock();
    }
}
