//! The journal itself, record by record.

use std::ops::ControlFlow;
use std::path::Path;

use omac_core::{Fact, Millis, State};
use serde::Serialize;

use super::timeline;
use crate::journal::Entry;
use crate::travel::Readable;
use crate::{Error, Head, Journal, Progress, Project, Result};

/// One record of a journal.
pub struct Logged<'a> {
    entry: &'a Entry,
    state: &'a State,
}

/// A record, for programs.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct LogLine<'a> {
    /// Its number, from 1.
    pub seq: u64,
    /// When, in milliseconds since 1970.
    pub at: Millis,
    /// Its link in the chain.
    pub hash: String,
    /// The nodes that it is about.
    pub nodes: Vec<&'a str>,
    /// What the timeline says of it, if anything.
    pub text: Option<String>,
    /// What happened.
    pub fact: &'a Fact,
}

impl<'a> Logged<'a> {
    /// Its number, from 1.
    pub fn seq(&self) -> u64 {
        self.entry.head.records
    }

    /// Its line in a timeline. Bookkeeping has none.
    pub fn told(&self) -> Option<Progress> {
        timeline::tell(self.entry, self.state)
    }

    /// All of it.
    pub fn line(&self) -> LogLine<'a> {
        let Entry { head, record, .. } = self.entry;
        LogLine {
            seq: head.records,
            at: record.at,
            hash: head.hash(),
            nodes: timeline::nodes(self.entry, self.state),
            text: self.told().map(|told| told.reason),
            fact: &record.fact,
        }
    }
}

impl Project {
    /// Shows `visit` the records of a delivery, or those about one node, until it breaks off. Only
    /// the state is kept in memory. The chain is checked on the way, and the first bad record is an
    /// error.
    pub fn log(
        &self,
        manifest: &Path,
        node: Option<&str>,
        mut visit: impl FnMut(Logged<'_>) -> ControlFlow<()>,
    ) -> Result<Head> {
        let mut is_known = node.is_none();
        let (_, head) = Journal::follow(&self.journal_of(manifest)?, |entry, state| {
            if node.is_some_and(|node| !timeline::nodes(&entry, state).contains(&node)) {
                return ControlFlow::Continue(());
            }
            is_known = true;
            visit(Logged { entry: &entry, state })
        })?;
        match node.filter(|_| !is_known && head.records > 0) {
            Some(key) => Err(Error::UnknownNode { manifest: manifest.into(), key: key.into() }),
            None => Ok(head),
        }
    }

    /// Checks a delivery's hash chain, and that it passes through the hash `earlier`, such as a
    /// receipt's.
    pub fn check_journal(&self, manifest: &Path, earlier: Option<&str>) -> Result<Head> {
        let mut wanted = earlier.map(|hash| hash.trim().to_lowercase());
        let head = Journal::check(&self.journal_of(manifest)?, |head| {
            wanted.take_if(|wanted| *wanted == head.hash());
        })?;
        let manifest = manifest.display();
        match wanted {
            _ if head.records == 0 => {
                Err(Error::Request(format!("{manifest} has not been run with this engine")))
            }
            Some(hash) => Err(Error::Request(format!(
                "no record of {manifest} has the hash {hash}: the journal is another one, or has \
                 been cut short or rewritten"
            ))),
            None => Ok(head),
        }
    }

    /// The state that a delivery's journal alone gives, whatever its manifest says now.
    pub fn replay_journal(&self, manifest: &Path) -> Result<(State, Head)> {
        Ok(Journal::follow(&self.journal_of(manifest)?, |_, _| ControlFlow::Continue(()))?)
    }

    /// A journal outlives its manifest, but a mistyped path has neither.
    pub(super) fn journal_of(&self, manifest: &Path) -> Result<Readable> {
        let journal = self.readable(manifest)?;
        if !journal.exists() {
            self.parse(manifest)?;
        }
        Ok(journal)
    }
}
