//! Reading a journal. Nothing is written, a run may be going on, and a missing journal is an empty
//! one.

use std::ops::ControlFlow;
use std::path::Path;

use omac_core::{Fact, OpenJob, Record, State};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::error::Cause;
use super::scan::{Scan, damaged};
use super::{Head, Journal, JournalError, PATIENCE};

/// A record, with its place in the chain.
pub(crate) struct Entry {
    pub head: Head,
    pub record: Record,
    /// The job that it ends.
    pub ended: Option<OpenJob>,
}

impl Entry {
    /// Has `state` take in `record`. The error says why it does not fit.
    pub fn replay(head: Head, record: Record, state: &mut State) -> Result<Self, String> {
        let ended = match &record.fact {
            Fact::Finished { job, .. } => state.open_jobs().get(job).cloned(),
            _ => None,
        };
        state.replay(&record).map_err(|error| error.to_string())?;
        Ok(Self { head, record, ended })
    }
}

impl Journal {
    /// Replays the journal at `path`, and shows each record to `visit` once the state has taken it
    /// in. The hashes are not looked at.
    pub fn replay(
        path: &Path,
        mut visit: impl FnMut(Record, &State),
    ) -> Result<State, JournalError> {
        let mut state = State::default();
        read(path, false, |scan| {
            while scan.page(|head, at, json| {
                let record = parse(head, at, json)?;
                state.replay(&record).map_err(|error| damaged(head.records, error))?;
                visit(record, &state);
                Ok(())
            })? {}
            Ok(())
        })?;
        Ok(state)
    }

    /// Checks the chain of the journal at `path`, and shows `visit` each record's hash. A journal
    /// from before hashes were stored has those that it will get.
    pub fn check(path: &Path, mut visit: impl FnMut(Head)) -> Result<Head, JournalError> {
        read(path, true, |scan| {
            while scan.page(|head, _, _| {
                visit(head);
                Ok(())
            })? {}
            Ok(())
        })
    }

    /// How many records the journal at `path` has.
    pub(crate) fn length(path: &Path) -> Result<u64, JournalError> {
        Ok(Self::end(path)?.records)
    }

    /// Where the journal at `path` says that it ends. No record is read.
    pub(crate) fn end(path: &Path) -> Result<Head, JournalError> {
        read(path, false, |scan| {
            scan.skip();
            Ok(())
        })
    }

    /// Checks the chain and replays. `visit` gets every record before the first bad one, and may
    /// take its time.
    pub(crate) fn follow(
        path: &Path,
        visit: impl FnMut(Entry, &State) -> ControlFlow<()>,
    ) -> Result<(State, Head), JournalError> {
        Self::follow_on(path, Default::default(), visit)
    }

    /// The same from where an earlier call ended. A journal that does not go on from there is an
    /// error.
    pub(crate) fn follow_on(
        path: &Path,
        (mut state, from): (State, Head),
        mut visit: impl FnMut(Entry, &State) -> ControlFlow<()>,
    ) -> Result<(State, Head), JournalError> {
        let mut page = Vec::new();
        let head = read(path, true, |scan| {
            if scan.last < from.records {
                return Err(damaged(scan.last + 1, "it is missing"));
            }
            scan.head = from;
            loop {
                let more = scan.page(|head, at, json| {
                    page.push((head, parse(head, at, json)?));
                    Ok(())
                });
                for (head, record) in page.drain(..) {
                    let entry = Entry::replay(head, record, &mut state);
                    if visit(entry.map_err(|error| damaged(head.records, error))?, &state)
                        .is_break()
                    {
                        return Ok(());
                    }
                }
                if !more? {
                    return Ok(());
                }
            }
        })?;
        Ok((state, head))
    }
}

pub(super) fn parse(head: Head, at: u64, json: &[u8]) -> Result<Record, Cause> {
    // Checking all of the text at once is faster than string by string.
    let json = str::from_utf8(json).map_err(|error| damaged(head.records, error))?;
    let fact = serde_json::from_str(json).map_err(|error| damaged(head.records, error))?;
    Ok(Record::new(at, fact))
}

pub(super) fn read(
    path: &Path,
    checks_chain: bool,
    go_through: impl FnOnce(&mut Scan<'_>) -> Result<(), Cause>,
) -> Result<Head, JournalError> {
    let read = || -> Result<_, Cause> {
        // Not read-only, since only a writer may roll back what a crash left half done.
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.busy_timeout(PATIENCE)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let mut scan = Scan::new(&db, checks_chain)?;
        go_through(&mut scan)?;
        Ok(scan.head)
    };
    if path.exists() { read().map_err(JournalError::at(path)) } else { Ok(Head::default()) }
}
