//! How a journal is kept on a ref.
//!
//! Each commit has the records that are new since the one before, and a [`Label`]. Its further
//! parents are the commits that those records name, so that they travel too.

use std::time::{Duration, SystemTime};

use omac_core::{Millis, RECORD_FORMAT};
use omac_engines::Stop;
use omac_engines::git::{Pushed, Remote, Repository, Update};
use omac_evidence::Oid;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TravelError;
use crate::journal::{Head, Row};
use crate::{Journal, Result};

const FORMAT: u32 = 1;
const LABEL: &str = "journal.json";
const RECORDS: &str = "records.txt";
/// Some hosts take pushes to branches only.
const PREFIXES: [&str; 2] = ["refs/omac-journal", "refs/heads/omac-journal"];

/// What a commit says about the journal up to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Label {
    format: u32,
    record_format: u32,
    previous: Option<Oid>,
    pub records: u64,
    pub head: String,
    /// `None` once its controller has let go.
    pub lease: Option<Lease>,
}

/// Who drives the delivery, and for how long they may be silent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lease {
    pub holder: String,
    renewed_at: Millis,
    lasts_ms: Millis,
}

impl Lease {
    pub fn new(holder: &str, lasts: Duration) -> Self {
        Self { holder: holder.into(), renewed_at: now(), lasts_ms: lasts.as_millis() as Millis }
    }

    /// What is left of it, by this machine's clock.
    pub fn left(&self) -> Duration {
        Duration::from_millis(self.lasts_ms.saturating_sub(now().saturating_sub(self.renewed_at)))
    }
}

fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// The commit that the ref is at.
pub(super) struct Tip {
    pub commit: Oid,
    pub label: Label,
}

/// One delivery's ref on a remote.
pub(super) struct Shelf {
    repository: Repository,
    remote: Remote,
    names: [String; 2],
    /// Which of the names is in use.
    chosen: usize,
}

impl Shelf {
    pub fn new(repository: &Repository, remote: Remote, key: &str) -> Self {
        let names = PREFIXES.map(|prefix| format!("{prefix}/{key}"));
        Self { repository: repository.clone(), remote, names, chosen: 0 }
    }

    pub fn until(self, stop: &Stop) -> Self {
        Self { remote: self.remote.until(stop), ..self }
    }

    pub fn place(&self) -> String {
        format!("{} on {}", self.names[self.chosen], self.remote.name())
    }

    /// Fetches the ref, if it exists.
    pub fn find(&mut self) -> Result<Option<Tip>> {
        let mut found = self.remote.list(&self.names.each_ref().map(String::as_str))?;
        let mut names = self.names.iter().enumerate();
        let Some((chosen, commit)) = names.find_map(|(at, name)| Some((at, found.remove(name)?)))
        else {
            return Ok(None);
        };
        self.chosen = chosen;
        self.remote.fetch_commit(&commit)?;
        Ok(Some(Tip { label: self.label(&commit)?, commit }))
    }

    fn label(&self, commit: &Oid) -> Result<Label> {
        let json = self.repository.file_at(commit, LABEL)?.unwrap_or_default();
        // A later format may have other fields.
        let json: Value = serde_json::from_slice(&json).unwrap_or_default();
        let is_over = |field: &str, known: u32| json[field].as_u64() > Some(known.into());
        if is_over("format", FORMAT) || is_over("record_format", RECORD_FORMAT) {
            return Err(TravelError::Newer(self.place()).into());
        }
        Label::deserialize(json)
            .map_err(|_| self.unreadable(&format!("{} has no valid {LABEL}", commit.short())))
    }

    /// All the records up to `tip`, as [`Journal::export`] gives them.
    pub fn text(&self, tip: &Tip) -> Result<Vec<u8>> {
        let (mut parts, mut next) = (Vec::new(), Some(tip.commit.clone()));
        while let Some(commit) = next {
            parts.extend(self.repository.file_at(&commit, RECORDS)?);
            next = self.label(&commit)?.previous;
        }
        Ok(parts.into_iter().rev().flatten().collect())
    }

    /// The rows of `text`, if their chain ends where `tip` says.
    pub fn rows<'a>(&self, text: &'a [u8], tip: &Tip) -> Result<Vec<Row<'a>>> {
        let ends_well = |rows: &Vec<Row>| {
            let head = rows.last().map(|row| row.head).unwrap_or_default();
            (head.records, head.hash()) == (tip.label.records, tip.label.head.clone())
        };
        let rows = Journal::rows(text).filter(ends_well);
        rows.ok_or_else(|| self.unreadable("its records do not match their hash"))
    }

    /// The commit that adds `records` to `previous`, and takes `carried` along.
    pub fn commit(
        &self,
        previous: Option<&Oid>,
        (records, head): (&[u8], Head),
        lease: Option<Lease>,
        carried: Vec<Oid>,
    ) -> Result<Oid> {
        let label = Label {
            format: FORMAT,
            record_format: RECORD_FORMAT,
            previous: previous.cloned(),
            records: head.records,
            head: head.hash(),
            lease,
        };
        let label = serde_json::json!(label).to_string();
        let files = [(LABEL, label.as_bytes()), (RECORDS, records)];
        let parents = Vec::from_iter(previous.cloned().into_iter().chain(carried));
        let message = format!("omac's journal, to record {} [skip ci]\n", head.records);
        Ok(self.repository.commit_files(&files, &parents, &message)?)
    }

    /// Moves the ref, if it is still at `from`.
    pub fn swap(&mut self, from: Option<&Oid>, to: Option<&Oid>) -> Result<()> {
        match self.remote.push(&[Update::new(&self.names[self.chosen], from, to)])? {
            Pushed::Done => Ok(()),
            Pushed::Moved(_) => Err(TravelError::Displaced.into()),
            Pushed::Refused(_) if from.is_none() && self.chosen == 0 => {
                self.chosen = 1;
                self.swap(from, to)
            }
            Pushed::Refused(said) => Err(TravelError::Refused { place: self.place(), said }.into()),
        }
    }

    fn unreadable(&self, why: &str) -> crate::Error {
        TravelError::Unreadable { place: self.place(), why: why.into() }.into()
    }
}
