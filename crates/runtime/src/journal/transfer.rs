//! A journal's records as text, byte for byte, so that a copy has the same hashes.

use std::io::Write;
use std::path::Path;

use omac_core::Record;

use super::error::Cause;
use super::read::{parse, read};
use super::scan::damaged;
use super::{Head, Journal, JournalError};

/// One record as it is stored.
pub(crate) struct Row<'a> {
    /// The journal up to and with it.
    pub head: Head,
    at: u64,
    json: &'a [u8],
}

impl Journal {
    /// The records after `from`, one to a line, and the head that they end in. `visit` sees each.
    pub(crate) fn export(
        path: &Path,
        from: Head,
        mut visit: impl FnMut(Record),
    ) -> Result<(Vec<u8>, Head), JournalError> {
        let mut text = Vec::new();
        let head = read(path, true, |scan| {
            scan.head = from;
            while scan.page(|head, at, json| {
                visit(parse(head, at, json)?);
                let _ = write!(text, "{at} ");
                text.extend_from_slice(json);
                text.push(b'\n');
                Ok(())
            })? {}
            Ok(())
        })?;
        Ok((text, head))
    }

    /// The rows of a whole journal that has been exported, unless it is something else.
    pub(crate) fn rows(text: &[u8]) -> Option<Vec<Row<'_>>> {
        let mut head = Head::default();
        let row = |line: &'_ [u8]| -> Option<(u64, usize)> {
            let space = line.iter().position(|&byte| byte == b' ')?;
            Some((str::from_utf8(&line[..space]).ok()?.parse().ok()?, space + 1))
        };
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let rows = lines.map(|line| {
            let (at, start) = row(line)?;
            let json = line.get(start..)?.strip_suffix(b"\n")?;
            head = head.then(at, json);
            Some(Row { head, at, json })
        });
        rows.collect()
    }

    /// Adds those of `rows` that the journal lacks, once all of them have been seen to replay.
    pub(crate) fn import(&mut self, rows: &[Row<'_>]) -> Result<(), JournalError> {
        let mut import = || -> Result<(), Cause> {
            let mut state = omac_core::State::default();
            for row in rows {
                let record = parse(row.head, row.at, row.json)?;
                state.replay(&record).map_err(|error| damaged(row.head.records, error))?;
            }
            for row in rows.iter().skip(self.head.records as usize) {
                self.json.clear();
                self.json.extend_from_slice(row.json);
                self.insert(row.at)?;
            }
            Ok(())
        };
        import().map_err(JournalError::at(&self.path))?;
        self.commit()
    }
}
