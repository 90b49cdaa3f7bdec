//! Following a delivery from outside its run, at a cost that follows what is new.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use omac_manifest::Manifest;

use super::{Happening, Snapshot, Spans, timeline};
use crate::folder::Folder;
use crate::project::CONFIG;
use crate::travel::Readable;
use crate::{Head, Journal, Project, Result};

/// How many lines of the timeline are kept.
const RECENT: usize = 40;
/// A commit shows in the journal's files before it can be read, by as long as the disk takes.
const SETTLING: Duration = Duration::from_secs(1);

type Stamps = Vec<Option<(SystemTime, u64)>>;

/// A delivery that is being followed. Nothing is written.
pub struct Live {
    pub(super) project: Project,
    pub(super) manifest: Manifest,
    /// Why the manifest or the config, as they are now, cannot be read.
    pub(super) fault: Option<String>,
    pub(super) spans: Spans,
    pub(super) recent: VecDeque<Happening>,
    pub(super) head: Head,
    pub(super) is_running: bool,
    pub(super) is_awaited: bool,
    pub(super) folder: Folder,
    journal: Readable,
    /// How long an answer of the remote holds, and when it was last asked.
    asked: (Duration, Instant),
    sources: Stamps,
    records: Stamps,
    /// When the journal's files last changed, and when they were last read.
    times: (Instant, Instant),
}

impl Project {
    /// Begins to follow a delivery. A remote that has its journal is asked once in `patience`.
    pub fn follow(&self, manifest: &Path, patience: Duration) -> Result<Live> {
        let (project, now) = (self.reopen(Some(manifest))?, Instant::now());
        let mut live = Live {
            manifest: project.parse(manifest)?,
            folder: Folder::of(&project, manifest)?,
            journal: project.readable(manifest)?,
            project,
            fault: None,
            spans: Spans::default(),
            recent: VecDeque::new(),
            head: Head::default(),
            is_running: false,
            is_awaited: false,
            asked: (patience, now),
            sources: Vec::new(),
            records: Vec::new(),
            times: (now, now),
        };
        live.sources = live.source_stamps();
        live.refresh()?;
        Ok(live)
    }
}

impl Live {
    /// Takes in what has changed, and says whether anything has. While nothing does, that costs a
    /// few system calls.
    pub fn refresh(&mut self) -> Result<bool> {
        let (sources, is_running) = (self.source_stamps(), self.folder.is_locked());
        let is_edited = sources != self.sources;
        if is_edited {
            self.sources = sources;
            self.fault = self.reload().err().map(|error| error.to_string());
        }
        let now = (is_running, self.folder.is_awaited());
        let has_turned = (self.is_running, self.is_awaited) != now;
        (self.is_running, self.is_awaited) = now;
        if is_edited || has_turned || self.asked.1.elapsed() > self.asked.0 {
            // A run here comes first, so its last records do not wait for the remote.
            let has_more = has_turned && self.read()?;
            self.asked.1 = Instant::now();
            self.journal = self.project.readable(&self.manifest.path)?;
            return Ok(self.read()? || has_more || is_edited || has_turned);
        }
        let records = stamps([self.journal.to_path_buf(), self.journal.with_extension("db-wal")]);
        if records != self.records {
            (self.records, self.times.0) = (records, Instant::now());
        }
        let is_due = self.times.0.elapsed() < SETTLING || self.times.1.elapsed() > SETTLING;
        Ok(is_due && self.read()?)
    }

    /// The delivery as the next run would find it.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.project.snapshot(&self.manifest, self.spans.state.clone())
    }

    /// Whether the journal is a copy of one that another machine has gone on with.
    pub(super) fn is_elsewhere(&self) -> bool {
        *self.journal != self.folder.journal()
    }

    fn source_stamps(&self) -> Stamps {
        let config = self.project.root().join(CONFIG);
        stamps([self.manifest.path.clone(), self.manifest.acceptance_file(), config])
    }

    fn reload(&mut self) -> Result<()> {
        let path = &self.manifest.path;
        let project = self.project.reopen(Some(path))?;
        (self.folder, self.manifest) = (Folder::of(&project, path)?, project.parse(path)?);
        self.project = project;
        Ok(())
    }

    fn read(&mut self) -> Result<bool> {
        let before = self.head;
        self.times.1 = Instant::now();
        // A journal that does not go on from what was read has been forgotten and begun again.
        if self.read_on().is_err() || self.head.records < before.records {
            self.forget();
            self.read_on().inspect_err(|_| self.forget())?;
        }
        Ok(self.head != before)
    }

    fn forget(&mut self) {
        (self.spans, self.head, self.recent) = Default::default();
    }

    fn read_on(&mut self) -> Result<()> {
        let Self { spans, recent, .. } = self;
        let from = (std::mem::take(&mut spans.state), self.head);
        let (state, head) = Journal::follow_on(&self.journal, from, |entry, state| {
            if let Some(told) = timeline::tell(&entry, state) {
                recent.truncate(RECENT - 1);
                recent.push_front(Happening::new(entry.head.records, told));
            }
            spans.take(entry, state);
            ControlFlow::Continue(())
        })?;
        (self.spans.state, self.head) = (state, head);
        Ok(())
    }
}

fn stamps(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |about: std::fs::Metadata| Some((about.modified().ok()?, about.len()));
    files.into_iter().map(|file| file.metadata().ok().and_then(stamp)).collect()
}
