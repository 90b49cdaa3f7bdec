//! Going through a journal's rows.

use std::fmt::Display;

use omac_core::{Millis, RECORD_FORMAT};
use rusqlite::Connection;

use super::Head;
use super::error::Cause;

/// Marks the file as omac's: "omac" in ASCII.
pub(super) const APPLICATION_ID: u32 = 0x6f6d_6163;
/// The first format that stores hashes.
pub(super) const CHAINED: u32 = 2;
/// How many bytes of facts are read under one lock.
const PAGE: usize = 256 << 10;

/// A pass over the records that a journal had when the pass began. It locks the file only while it
/// reads a page, so a slow consumer never holds up a run.
pub(super) struct Scan<'a> {
    db: &'a Connection,
    /// 0 for a file that has not been set up.
    pub format: u32,
    /// Up to the last row that was read. Its hash is known only if the chain is checked.
    pub head: Head,
    checks_chain: bool,
    /// How many records there are.
    pub last: u64,
    stored: Option<Head>,
}

pub(super) fn damaged(seq: u64, why: impl Display) -> Cause {
    Cause::Damaged(seq, why.to_string())
}

impl<'a> Scan<'a> {
    pub fn new(db: &'a Connection, checks_chain: bool) -> Result<Self, Cause> {
        let _one_moment = db.unchecked_transaction()?;
        let sql =
            "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
        let format = match db.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))? {
            (0, 0) => 0,
            (APPLICATION_ID, format @ 1..=RECORD_FORMAT) => format,
            (APPLICATION_ID, format @ 1..) => return Err(Cause::Newer(format)),
            _ => return Err(Cause::Foreign),
        };
        let sql = "SELECT coalesce(max(seq), 0) FROM records";
        let last: i64 = if format == 0 { 0 } else { db.query_row(sql, [], |row| row.get(0))? };
        let stored = (format >= CHAINED).then(|| Head::stored(db)).transpose()?;
        let last = last.cast_unsigned();
        Ok(Self { db, format, head: Head::default(), checks_chain, last, stored })
    }

    /// Gives `take` the next few rows, and returns whether there were any.
    pub fn page(
        &mut self,
        mut take: impl FnMut(Head, Millis, &[u8]) -> Result<(), Cause>,
    ) -> Result<bool, Cause> {
        if self.head.records == self.last {
            return self.check_end().map(|()| false);
        }
        let compares = self.checks_chain && self.format >= CHAINED;
        let mut query = self.db.prepare_cached(match compares {
            true => "SELECT seq, at, fact, hash FROM records WHERE seq >= ?1 ORDER BY seq",
            false => "SELECT seq, at, fact FROM records WHERE seq >= ?1 ORDER BY seq",
        })?;
        let from = if self.head.records == 0 { i64::MIN } else { self.head.records as i64 + 1 };
        let (mut rows, mut bytes) = (query.query([from])?, 0);
        while bytes < PAGE && self.head.records != self.last {
            let seq = self.head.records + 1;
            let row = rows.next()?.filter(|row| row.get(0).ok() == Some(seq.cast_signed()));
            let row = row.ok_or_else(|| damaged(seq, "it is missing"))?;
            let at = row.get::<_, i64>(1).map_err(|error| damaged(seq, error))?.cast_unsigned();
            let json = row.get_ref(2)?.as_bytes().map_err(|error| damaged(seq, error))?;
            self.head = match self.checks_chain {
                true => self.head.then(at, json),
                false => Head { records: seq, ..self.head },
            };
            if compares && row.get(3).ok() != Some(self.head.hash) {
                return Err(damaged(seq, "it does not match its hash, so it has been changed"));
            }
            take(self.head, at, json)?;
            bytes += json.len();
        }
        Ok(true)
    }

    /// Goes to the end. Its hash is the stored one, if there is that.
    pub fn skip(&mut self) {
        self.head = Head { records: self.last, ..self.stored.unwrap_or_default() };
    }

    fn check_end(&self) -> Result<(), Cause> {
        let Some(stored) = self.stored else { return Ok(()) };
        if stored.records > self.last {
            Err(damaged(self.last + 1, "it is missing"))
        } else if stored.records < self.last {
            Err(damaged(stored.records + 1, "omac did not add it"))
        } else if self.checks_chain && stored != self.head {
            Err(damaged(self.last, "the chain does not end in the stored head"))
        } else {
            Ok(())
        }
    }
}
