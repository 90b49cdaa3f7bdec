//! What a command leaves on disk.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tree::{self, Mark};
use super::{Exit, ProcessError, Recovered};

/// Not `.lock`: records lie in the git folder, where people delete such files as stale.
const LOCK: &str = "process.held";
const STARTED: &str = "process.started";
const ENDED: &str = "process.ended";

/// Written before the command starts, and again as more is known.
#[derive(Serialize, Deserialize)]
struct Started<M> {
    #[serde(flatten)]
    mark: M,
    /// How its first process ended, while the rest are being ended.
    exit: Option<Exit>,
}

/// Written once no process of the command is left.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ended {
    Finished(Exit),
    CutOff,
}

/// The folder that holds one command's logs and its fate. Other files may share the folder.
///
/// A log holds raw bytes with secrets masked. Past 8 MiB it keeps the first 2 and the last 6, with
/// a line between them that says how much was cut.
#[derive(Clone, Debug)]
pub struct Record(PathBuf);

impl Record {
    /// The record in `folder`, which need not exist.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// The log of standard output and standard error together.
    pub fn log(&self) -> PathBuf {
        self.0.join("output.log")
    }

    /// The log of standard output alone.
    pub fn stdout(&self) -> PathBuf {
        self.0.join("stdout.log")
    }

    /// The last `bytes` of [`Record::log`] as text, from a whole character and without NUL. It is
    /// empty if the command never started.
    pub fn tail(&self, bytes: u64) -> Result<String, ProcessError> {
        let path = self.log();
        let read = || {
            let mut file = File::open(&path)?;
            let start = file.metadata()?.len().saturating_sub(bytes);
            file.seek(SeekFrom::Start(start))?;
            let mut tail = Vec::new();
            file.take(bytes).read_to_end(&mut tail)?;
            let partial = tail.iter().take(3).take_while(|it| start > 0 && *it & 0xC0 == 0x80);
            Ok(String::from_utf8_lossy(&tail[partial.count()..]).replace('\0', ""))
        };
        Ok(if_present(read()).map_err(ProcessError::record(&path))?.unwrap_or_default())
    }

    /// Waits for the supervisor, if there is one. Each holds this lock until its tree is gone.
    pub(super) fn lock(&self) -> io::Result<File> {
        let lock = self.open_lock()?;
        lock.lock()?;
        Ok(lock)
    }

    fn open_lock(&self) -> io::Result<File> {
        File::options().create(true).append(true).open(self.0.join(LOCK))
    }

    /// Under the lock: ends what an earlier command left, and forgets that command.
    pub(super) fn reset(&self) -> io::Result<()> {
        self.settle()?;
        self.forget()
    }

    pub(super) fn forget(&self) -> io::Result<()> {
        if_present(fs::remove_file(self.0.join(STARTED)))?;
        if_present(fs::remove_file(self.0.join(ENDED))).map(drop)
    }

    pub(super) fn write_started(&self, mark: &Mark, exit: Option<Exit>) -> io::Result<()> {
        self.write(STARTED, &Started { mark, exit })
    }

    pub(super) fn write_ended(&self, exit: Option<Exit>) -> io::Result<()> {
        self.write(ENDED, &exit.map_or(Ended::CutOff, Ended::Finished))
    }

    pub(super) fn recover(&self) -> Result<Recovered, ProcessError> {
        let recovered = if_present(self.lock().and_then(|_lock| self.settle()));
        Ok(recovered.map_err(ProcessError::record(&self.0))?.unwrap_or(Recovered::NeverStarted))
    }

    /// Settles every record at or under `root` that has no living supervisor.
    pub(super) fn sweep(root: &Path) -> io::Result<()> {
        if root.join(STARTED).exists() && !root.join(ENDED).exists() {
            let record = Self::new(root);
            let lock = record.open_lock()?;
            if lock.try_lock().is_ok() {
                record.settle()?;
            }
        }
        for entry in if_present(fs::read_dir(root))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                Self::sweep(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Under the lock: reads the command's fate, first doing a killed supervisor's work.
    fn settle(&self) -> io::Result<Recovered> {
        let exit = match self.read(ENDED)? {
            Some(Ended::Finished(exit)) => Some(exit),
            Some(Ended::CutOff) => None,
            None if !self.0.join(STARTED).try_exists()? => return Ok(Recovered::NeverStarted),
            None => {
                let started = self.read::<Started<Mark>>(STARTED)?;
                started.iter().for_each(|started| tree::end_marked(&started.mark));
                let exit = started.and_then(|started| started.exit);
                self.write_ended(exit)?;
                exit
            }
        };
        Ok(exit.map_or(Recovered::CutOff, Recovered::Finished))
    }

    /// A file that a power cut left unreadable counts as missing.
    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<Option<T>> {
        let bytes = if_present(fs::read(self.0.join(name)))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let draft = self.0.join("process.draft");
        fs::write(&draft, serde_json::to_vec(value)?)?;
        fs::rename(draft, self.0.join(name))
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
