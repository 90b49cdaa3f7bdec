//! Learning from the deliveries' journals. A run never fails, nor waits long, for it.

mod failure;
mod history;
mod records;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use omac_manifest::EngineKind;
use omac_memory::{Batch, Put, Record, Store};

use self::history::History;
use self::records::Scribe;
use super::Memory;
use crate::{Journal, Project, Result};

/// How long a run waits for another writer, and goes on to further journals. What is left is
/// learned the next time.
const PATIENCE: Duration = Duration::from_millis(200);

/// How often reviewers must have sent a cause back for it to be remembered.
const RECURRING: usize = 2;

/// Catches up when a delivery is opened, as after a crash, and learns again when it is dropped.
pub(crate) struct Learner<'a>(Option<(Memory<'a>, PathBuf)>);

impl<'a> Learner<'a> {
    /// For the delivery whose journal is at `journal`.
    pub fn new(project: &'a Project, journal: PathBuf) -> Self {
        let memory = project.memory().ok().filter(|_| project.config.engine != EngineKind::Mock);
        if let Some(memory) = &memory {
            let _ = memory.learn_from(memory.journals(), Some(PATIENCE));
        }
        Self(memory.map(|memory| (memory, journal)))
    }
}

impl Drop for Learner<'_> {
    fn drop(&mut self) {
        if let Some((memory, journal)) = self.0.take().filter(|_| !std::thread::panicking()) {
            let _ = memory.learn_from(vec![journal], Some(PATIENCE));
        }
    }
}

impl Memory<'_> {
    /// Learns what is new in every delivery's journal, as runs do by themselves, and returns how
    /// many records that added or changed. A journal that cannot be read is passed over.
    pub fn learn(&self) -> Result<usize> {
        self.learn_from(self.journals(), None)
    }

    /// The journals of real deliveries, the last used first.
    fn journals(&self) -> Vec<PathBuf> {
        let folders = self.folder.parent().and_then(|home| home.read_dir().ok());
        let real = folders.into_iter().flatten().flatten().map(|entry| entry.path());
        let real = real.filter(|folder| !folder.to_string_lossy().ends_with("-mock"));
        let dated = real.map(|folder| folder.join("journal.db")).filter_map(|journal| {
            Some((journal.metadata().and_then(|it| it.modified()).ok()?, journal))
        });
        dated.collect::<BTreeSet<_>>().into_iter().rev().map(|(_, journal)| journal).collect()
    }

    fn learn_from(&self, journals: Vec<PathBuf>, patience: Option<Duration>) -> Result<usize> {
        if journals.is_empty() {
            return Ok(0);
        }
        let (began, mut changed) = (Instant::now(), 0);
        let mut store = Store::open_within(&self.store(), patience.unwrap_or(Store::PATIENCE))?;
        for journal in journals {
            changed += self.learn_one(&mut store, &journal)?;
            if patience.is_some_and(|patience| began.elapsed() > patience) {
                break;
            }
        }
        Ok(changed)
    }

    /// The cursor is the last record that was read and its hash, so a journal that has been
    /// replaced is read from its start. Ids are stable, so reading twice does no harm.
    fn learn_one(&self, store: &mut Store, journal: &Path) -> Result<usize> {
        let delivery =
            journal.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let name = format!("journal/{delivery}");
        let cursor = store.mark(&name)?.unwrap_or_default();
        let Some(end) = Journal::end(journal).ok().filter(|end| end.records > 0) else {
            return Ok(0);
        };
        let (read, hash) = cursor.split_once(' ').unwrap_or_default();
        let read: u64 = read.parse().unwrap_or(0);
        // A journal from before hashes were stored has none to compare.
        if end.records == read
            && (end.hash() == hash || end.hash() == crate::Head::default().hash())
        {
            return Ok(0);
        }
        let mut history = History::default();
        let followed = Journal::follow(journal, |entry, state| {
            history.see(&entry, state);
            if entry.head.records == read && entry.head.hash() == hash {
                history.all_is_known();
            }
            ControlFlow::Continue(())
        });
        let Ok((state, head)) = followed else { return Ok(0) };
        let scribe = Scribe {
            delivery: &delivery,
            state: &state,
            reader: self.project.repository()?.reader(),
        };
        let lessons = scribe.lessons(&history);
        Ok(store.write(|batch| {
            let mut records = lessons.records;
            for (sighting, record) in lessons.blockers {
                records.extend(recurs(batch, sighting, &record)?.then_some(record));
            }
            for id in &lessons.retracted {
                batch.remove(id)?;
            }
            let mut changed = 0;
            for record in records {
                match batch.put(record) {
                    Ok(Put::Added | Put::Updated) => changed += 1,
                    // An agent's blank lesson must not hold up the rest for good.
                    Ok(_) | Err(omac_memory::Error::Invalid(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            batch.set_mark(&name, &format!("{} {}", head.records, head.hash()))?;
            Ok::<_, omac_memory::Error>(changed)
        })?)
    }
}

/// Counts a sighting of a reviewer's blocker, and says whether its record is now to be stored. Words
/// that a person has approved are left alone.
fn recurs(batch: &mut Batch<'_>, sighting: String, record: &Record) -> omac_memory::Result<bool> {
    let name = format!("sightings/{}", record.id);
    let seen = batch.mark(&name)?.unwrap_or_default();
    let mut seen: BTreeSet<&str> = seen.split_whitespace().take(RECURRING).collect();
    seen.insert(&sighting);
    batch.set_mark(&name, &Vec::from_iter(seen.iter().copied()).join(" "))?;
    Ok(seen.len() >= RECURRING && !batch.get(&record.id)?.is_some_and(|old| old.is_trusted()))
}
