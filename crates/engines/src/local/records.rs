//! What the engine writes down about each job, so that a later omac can finish it.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use omac_core::JobId;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Result;
use crate::git::{AtPath, files};
use crate::process::Record;

const INSTANCE: &str = "instance.json";

/// A delivery's state folder.
#[derive(Debug)]
pub(super) struct Records {
    folder: PathBuf,
    /// Tells this state folder from one that was deleted, whose job ids it uses again.
    pub(super) instance: String,
}

impl Records {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        files::private_folder(folder)?;
        let folder = folder.canonicalize().at(folder)?;
        let file = folder.join(INSTANCE);
        let instance = match read(&file)? {
            Some(instance) => instance,
            None => {
                let instance = files::digest(&RandomState::new().hash_one(&folder).to_le_bytes());
                write(&file, &instance)?;
                instance
            }
        };
        Ok(Self { folder, instance })
    }

    pub(super) fn jobs(&self) -> PathBuf {
        self.folder.join("jobs")
    }

    pub(super) fn job(&self, id: JobId) -> PathBuf {
        self.jobs().join(id.to_string())
    }

    /// The name by which outcomes refer to the log in the folder `record`, if there is one.
    pub(super) fn log(&self, record: &Path) -> Option<String> {
        let log = Some(Record::new(record).log()).filter(|log| log.exists())?;
        Some(log.strip_prefix(&self.folder).ok()?.to_string_lossy().into_owned())
    }
}

impl super::LocalEngine {
    /// Keeps `text` as the log of a job that ran elsewhere, and gives its name in outcomes.
    pub(crate) fn keep_log(&self, job: JobId, text: &str) -> Option<String> {
        let record = self.0.records.job(job);
        let log = Record::new(&record).log();
        // The run counts without it.
        if !text.is_empty() && !log.exists() && files::private_folder(&record).is_ok() {
            let _ = fs::write(log, text);
        }
        self.0.records.log(&record)
    }
}

/// Whether the job's folder `record` still belongs to the state folder that was `instance`.
pub(super) fn belongs_to(record: &Path, instance: &str) -> Result<bool> {
    let Some(folder) = record.ancestors().nth(2) else { return Ok(false) };
    Ok(read::<String>(&folder.join(INSTANCE))?.is_some_and(|found| found == instance))
}

/// A file that a power cut left unreadable counts as missing.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = files::if_present(fs::read(path)).at(path)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

/// Replaces the file in one step.
pub(super) fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    path.parent().map_or(Ok(()), files::private_folder)?;
    let draft = path.with_extension("draft");
    let json = serde_json::to_vec(value).map_err(Into::into);
    Ok(json
        .and_then(|json| fs::write(&draft, json))
        .and_then(|()| fs::rename(&draft, path))
        .at(path)?)
}
