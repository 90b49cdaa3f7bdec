//! The note in a slot that says whose it is, and how to save a worker's files from it.
//!
//! A claim is removed only when the job's processes are gone and its work is under a ref. Whoever
//! finds one, in any delivery, does what its owner would have done.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::{JobId, build};
use omac_evidence::{Candidate, Oid};
use serde::{Deserialize, Serialize};

use super::pool::Slot;
use super::prepare::patterns;
use super::records::{self, Records};
use super::{LocalEngine, Result, submodules};
use crate::git::{Baseline, Repository, files};
use crate::process::Supervisor;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Claim {
    /// The job's record folder.
    record: OsString,
    /// The state folder that it is in.
    instance: String,
    /// Set just before a worker starts.
    pub(super) work: Option<Work>,
}

/// Everything needed to turn a worker's checkout into a candidate.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Work {
    pub(super) base: Oid,
    /// The tree that the worker was given.
    pub(super) start: Oid,
    /// That tree with the user's documents, if any had to be laid into it.
    #[serde(default)]
    pub(super) with_documents: Option<Oid>,
    /// The uncommitted documents that are in `start`, because earlier work edited them.
    #[serde(default)]
    pub(super) taken_documents: Vec<String>,
    /// Whether that tree may hold conflict markers.
    pub(super) conflicted: bool,
    pub(super) baseline: Baseline,
    /// The `copy` and `keep` paths as they were for this run.
    pub(super) excluded: Vec<String>,
    pub(super) ref_name: String,
    pub(super) message: String,
    /// The commit's time, fixed so that saving twice gives one commit.
    pub(super) seconds: i64,
}

/// What a worker left.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Saved {
    pub(super) candidate: Arc<Candidate>,
    pub(super) edited: bool,
    /// Where its edits inside submodules are kept, a sentence for each.
    #[serde(default)]
    pub(super) in_submodules: Vec<String>,
}

/// The claim of the slot in `folder`.
pub(super) fn file(folder: &Path) -> PathBuf {
    folder.join("claim.json")
}

/// Where a job's record folder keeps what was [`Saved`].
pub(super) fn saved_file(record: &Path) -> PathBuf {
    record.join("work.json")
}

impl Claim {
    pub(super) fn new(records: &Records, job: JobId) -> Self {
        Self { record: records.job(job).into(), instance: records.instance.clone(), work: None }
    }

    /// The claim of the slot in `folder`, if it has one.
    pub(super) fn of(folder: &Path) -> Result<Option<Self>> {
        records::read(&file(folder))
    }

    pub(super) fn put(&self, slot: &Slot) -> Result<()> {
        records::write(&file(&slot.folder), self)
    }

    pub(super) fn is_for_same_job(&self, other: &Self) -> bool {
        self.instance == other.instance
            && Path::new(&self.record).file_name() == Path::new(&other.record).file_name()
    }

    /// The job's record folder, unless its state folder has been deleted since.
    fn live_record(&self) -> Result<Option<PathBuf>> {
        let record = PathBuf::from(&self.record);
        Ok(records::belongs_to(&record, &self.instance)?.then_some(record))
    }
}

impl Work {
    fn save(&self, repository: &Repository, slot: &Slot) -> Result<Saved> {
        let (excluded, mut edits) = (patterns(&self.excluded)?, Vec::new());
        let mut tree = slot.checkout(repository).snapshot(
            &self.start,
            &self.baseline,
            &excluded,
            &mut edits,
        )?;
        if let Some(laid) = &self.with_documents {
            tree = repository.without_overlay(&self.start, laid, &tree)?;
        }
        let (base, base_tree) = (self.base.clone(), repository.tree_of(&self.base)?);
        let tree = repository.without_copies(&base_tree, &tree, &self.taken_documents)?;
        let paths = repository.changed_paths(&base_tree, &tree)?;
        let mut candidate =
            build!(Candidate { commit: base.clone(), tree, base, paths, unresolved: vec![] });
        if !candidate.paths.is_empty() {
            candidate.commit = repository.commit(
                &candidate.tree,
                &self.base,
                &self.message,
                Some(self.seconds),
            )?;
            repository.pin(&self.ref_name, &candidate.commit)?;
        }
        if self.conflicted {
            candidate.unresolved = repository.marked_paths(&base_tree, &candidate.tree)?;
        }
        let in_submodules =
            edits.iter().map(|it| submodules::keep(it, self)).collect::<Result<_>>()?;
        Ok(Saved {
            edited: candidate.tree != self.start,
            candidate: Arc::new(candidate),
            in_submodules,
        })
    }
}

impl LocalEngine {
    /// Ends the slot's claim, if it has one: waits until the job's processes are gone, saves a
    /// worker's files, and notes the result in the job's record.
    pub(super) async fn settle(&self, slot: &Arc<Slot>) -> Result<()> {
        let Some(claim) = Claim::of(&slot.folder)? else { return Ok(()) };
        let record = claim.live_record()?;
        if let Some(record) = &record {
            let steps = files::list(record)?.into_iter().filter(|path| path.is_dir());
            for folder in steps.chain([record.clone()]) {
                Supervisor::recover(&folder).await?;
            }
        }
        let slot = Arc::clone(slot);
        self.work(move |shared| {
            if let Some(work) = &claim.work {
                let saved = work.save(&shared.repository, &slot)?;
                record.map_or(Ok(()), |record| records::write(&saved_file(&record), &saved))?;
            }
            files::remove(&slot.temp())?;
            Ok(files::remove(&file(&slot.folder))?)
        })
        .await
    }
}
