//! The hash chain through a journal's records.

use omac_core::Millis;
use rusqlite::Connection;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

/// A journal up to one of its records. The hash covers that record and all before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// How many records there are, which is the number of the last.
    pub records: u64,
    pub(super) hash: [u8; 32],
}

impl Head {
    /// The hash, in hexadecimal.
    pub fn hash(&self) -> String {
        omac_evidence::receipt::hex(&self.hash)
    }

    /// The head after one more record, whose fact is stored as `json`.
    pub(super) fn then(&self, at: Millis, json: &[u8]) -> Self {
        let records = self.records + 1;
        let hash = Sha256::new()
            .chain_update(self.hash)
            .chain_update(records.to_be_bytes())
            .chain_update(at.to_be_bytes())
            .chain_update(json);
        Self { records, hash: hash.finalize().into() }
    }

    /// The head that the last commit left. It shows if records have been cut off the end.
    pub(super) fn stored(db: &Connection) -> rusqlite::Result<Self> {
        db.prepare_cached("SELECT records, hash FROM head")?.query_row([], |row| {
            Ok(Self { records: row.get::<_, i64>(0)?.cast_unsigned(), hash: row.get(1)? })
        })
    }

    pub(super) fn store(&self, db: &Connection) -> rusqlite::Result<()> {
        let sql = "REPLACE INTO head (rowid, records, hash) VALUES (1, ?1, ?2)";
        db.prepare_cached(sql)?.execute((self.records.cast_signed(), self.hash)).map(drop)
    }
}

impl Serialize for Head {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut head = serializer.serialize_struct("Head", 2)?;
        head.serialize_field("records", &self.records)?;
        head.serialize_field("head", &self.hash())?;
        head.end()
    }
}
