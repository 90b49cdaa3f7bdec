//! Becoming a delivery's controller: catching up with the remote's journal, and taking the lease.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::Duration;

use omac_core::{Advanced, AgentEnd, Fact, JobId, Outcome};
use omac_engines::Stop;

use super::courier::{Courier, Sender};
use super::shelf::{Shelf, Tip};
use super::{Error, Result, TravelError};
use crate::folder::{Folder, digest};
use crate::journal::{Head, Journal};

/// In the delivery's folder: the name under which this machine holds the lease.
const HOLDER: &str = "controller";
/// In the delivery's folder: the tip of a lease that was watched until it ran out.
const LAPSED: &str = "lapsed";

pub(super) fn claim(
    shelf: Shelf,
    folder: &Folder,
    lease: Duration,
    stop: &Stop,
) -> Result<Courier> {
    let mut sender = Sender::new(shelf, folder.journal(), holder(folder)?, lease);
    // A push by an omac that was killed here may still be on its way.
    for tries_left in (0..3).rev() {
        let tip = sender.shelf.find()?;
        let mut pushed = Head::default();
        if let Some(tip) = &tip {
            refuse_if_driven(folder, tip)?;
            pushed = catch_up(&sender.shelf, folder, tip)?;
        }
        sender.begin_at(tip.map(|it| it.commit), pushed);
        match sender.send(true) {
            Err(Error::Travel(TravelError::Displaced)) if tries_left > 0 => {}
            sent => return sent.map(|()| Courier::start(sender, stop)),
        }
    }
    Err(TravelError::Displaced.into())
}

fn holder(folder: &Folder) -> Result<String> {
    let file = folder.path.join(HOLDER);
    if let Some(known) = fs::read_to_string(&file).ok().filter(|it| !it.is_empty()) {
        return Ok(known);
    }
    let holder = digest(&RandomState::new().hash_one(&file).to_le_bytes(), 8);
    fs::write(&file, &holder).map_err(Error::at(&file))?;
    Ok(holder)
}

/// An omac that held the lease on this machine has ended, since the folder is locked.
pub(super) fn refuse_if_driven(folder: &Folder, tip: &Tip) -> Result<()> {
    let says =
        |file, text: &str| fs::read(folder.path.join(file)).is_ok_and(|it| it == text.as_bytes());
    let other = tip.label.lease.as_ref().filter(|lease| !says(HOLDER, &lease.holder));
    match other.map(|lease| lease.left()).filter(|left| !left.is_zero()) {
        Some(left) if !says(LAPSED, &tip.commit) => {
            Err(TravelError::Driven { left, tip: tip.commit.to_string() }.into())
        }
        _ => Ok(()),
    }
}

impl Folder {
    /// Notes that the lease at `tip` has run out, whatever the other machine's clock made of it.
    pub(super) fn note_lapse(&self, tip: &str) -> Result<()> {
        let file = self.path.join(LAPSED);
        fs::write(&file, tip).map_err(Error::at(&file))
    }
}

/// The head of `journal` at the record that `tip` ends in, if the two agree up to there.
fn head_at(journal: &Path, tip: &Tip) -> Result<Option<Head>> {
    let mut found = Head::default();
    Journal::check(journal, |head| {
        found = if head.records == tip.label.records { head } else { found }
    })?;
    Ok(Some(found).filter(|head| head.hash() == tip.label.head))
}

/// Whether `journal` has every record up to `tip`.
pub(super) fn has(journal: &Path, tip: &Tip) -> Result<bool> {
    Ok(head_at(journal, tip)?.is_some())
}

/// Sees that the journal here has all of the remote's, and gives the head of that.
fn catch_up(shelf: &Shelf, folder: &Folder, tip: &Tip) -> Result<Head> {
    let journal = folder.journal();
    if let Some(head) = head_at(&journal, tip)? {
        return Ok(head);
    }
    let text = shelf.text(tip)?;
    let rows = shelf.rows(&text, tip)?;
    let mut common = Head::default();
    let ours = Journal::check(&journal, |head| {
        if rows.get(head.records as usize - 1).is_some_and(|row| row.head == head) {
            common = head;
        }
    })?;
    if ours != common {
        set_aside(folder, common)?.then_some(()).ok_or(TravelError::Forked(shelf.place()))?;
    }
    Journal::open(&journal)?.import(&rows)?;
    Ok(rows.last().map(|row| row.head).unwrap_or_default())
}

/// Moves away a journal whose records after `common` were never pushed, with the logs of their
/// jobs. Gives `false`, and leaves it, if an agent ran or something landed on their word.
fn set_aside(folder: &Folder, common: Head) -> Result<bool> {
    let (journal, mut jobs, mut acted) = (folder.journal(), Vec::<JobId>::new(), false);
    Journal::export(&journal, common, |record| match record.fact {
        Fact::Started { job, .. } => jobs.push(job),
        Fact::Finished { job, outcome } if jobs.first().is_some_and(|first| *first <= job) => {
            acted |= match outcome {
                Outcome::Ran(run) => run.end != AgentEnd::NotStarted,
                other => other == Outcome::Advanced(Advanced::Landed),
            };
        }
        _ => {}
    })?;
    if acted {
        return Ok(false);
    }
    // This takes in the write-ahead log that a killed run has left.
    drop(Journal::open(&journal)?);
    let aside = tempfile::Builder::new().prefix("displaced-").tempdir_in(&folder.path);
    let aside = aside.map_err(Error::at(&folder.path))?.keep();
    let logs = jobs.iter().map(|job| (folder.path.join(format!("jobs/{job}")), job.to_string()));
    let files = ["journal.db-wal", "journal.db-shm", "journal.db"];
    let files = files.map(|name| (folder.path.join(name), name.to_owned()));
    for (path, name) in logs.chain(files).filter(|it| it.0.exists()) {
        fs::rename(&path, aside.join(name)).map_err(Error::at(&path))?;
    }
    Ok(true)
}
