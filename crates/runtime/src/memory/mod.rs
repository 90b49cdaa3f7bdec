//! The repository's memory, for every front end.

mod brief;
mod exchange;
mod ingest;
mod learn;
mod lesson;
mod tree;
mod view;
mod worker;

use std::path::{Component, Path, PathBuf};

use omac_memory::{Hit, Query, Record, Store};

pub use self::brief::Comparison;
pub(crate) use self::learn::Learner;
pub use self::lesson::{Added, Author, Lesson};
pub use self::view::{RecordView, Results};
pub(crate) use self::worker::{Briefed, Briefer};
use crate::{Error, Project, Result};

/// A repository's memory. All of its worktrees share the records, and each judges staleness by its
/// own files.
#[derive(Clone, Debug)]
pub struct Memory<'a> {
    project: &'a Project,
    /// `omac/memory` under the common git directory.
    folder: PathBuf,
    /// The top of the working tree.
    top: PathBuf,
}

impl Project {
    /// Its repository's memory. Nothing is opened yet.
    pub fn memory(&self) -> Result<Memory<'_>> {
        let repository = self.repository()?;
        let folder = repository.common_dir().join("omac/memory");
        Ok(Memory { project: self, folder, top: repository.work_tree().into() })
    }
}

impl Memory<'_> {
    /// The folder that holds the store, and any index beside it. It may not exist.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn store(&self) -> PathBuf {
        self.folder.join("records.db")
    }

    /// The store, for reading. Nothing is written or created.
    pub fn read(&self) -> Result<Store> {
        Ok(Store::read(&self.store())?)
    }

    /// The store, for writing.
    pub fn open(&self) -> Result<Store> {
        Ok(Store::open(&self.store())?)
    }

    /// The records that bear on `query`. Staleness is judged by the working tree, unless the query
    /// has files of its own.
    pub fn search(&self, query: &Query<'_>) -> Result<Vec<Hit>> {
        let mut query = *query;
        query.files = query.files.or(Some(&self.top));
        Ok(self.read()?.search(&query)?)
    }

    /// At most `limit` records that bear on `text` and may enter a prompt.
    pub fn for_prompt(&self, text: &str, limit: usize) -> Result<Vec<Hit>> {
        let mut query = Query::new(text);
        (query.limit, query.for_prompt) = (limit, true);
        self.search(&query)
    }

    /// Lets records into prompts, as true of the files as they are now. It is for people.
    pub fn approve(&self, ids: &[String], by: Author) -> Result<Vec<RecordView>> {
        self.change(ids, by, "approve", |batch, id| batch.approve(id, &self.top))
    }

    /// Removes records for good. It is for people.
    pub fn forget(&self, ids: &[String], by: Author) -> Result<Vec<RecordView>> {
        self.change(ids, by, "forget", |batch, id| batch.forget(id))
    }

    fn change(
        &self,
        ids: &[String],
        by: Author,
        verb: &str,
        change: impl Fn(&mut omac_memory::Batch<'_>, &str) -> omac_memory::Result<Record>,
    ) -> Result<Vec<RecordView>> {
        if let Author::Agent(sign) = by {
            return Err(Error::Request(format!(
                "only a person may {verb} a record, and this runs inside an agent ({sign}); run it \
                 in a terminal of your own"
            )));
        }
        let mut seen = std::collections::HashSet::new();
        let ids = ids.iter().map(|id| id.trim()).filter(|id| seen.insert(*id));
        let changed: omac_memory::Result<Vec<_>> =
            self.open()?.write(|batch| ids.map(|id| change(batch, id)).collect());
        Ok(changed?.into_iter().map(|record| self.view(record)).collect())
    }

    fn view(&self, record: Record) -> RecordView {
        let freshness = record.freshness(&self.top);
        RecordView::new(record, freshness, None)
    }

    /// The path from the top of the repository of what a person in the current folder calls `path`.
    /// From outside the repository, and for what exists only there, it is taken from the top.
    pub fn path_of(&self, path: &Path) -> Result<String> {
        let here = std::env::current_dir().ok().filter(|here| here.starts_with(&self.top));
        let (near, far) = (here.map(|here| here.join(path)), self.top.join(path));
        let full = near.filter(|near| near.exists() || !far.exists()).unwrap_or(far);
        let mut plain = PathBuf::new();
        for part in full.components() {
            match part {
                Component::ParentDir => drop(plain.pop()),
                part => plain.push(part),
            }
        }
        let real =
            if plain.starts_with(&self.top) { plain } else { full.canonicalize().unwrap_or(plain) };
        let inside = real.strip_prefix(&self.top).map_err(|_| {
            Error::Request(format!(
                "{} is outside the repository; name a path in {}",
                path.display(),
                self.project.root().display()
            ))
        })?;
        Ok(inside.to_string_lossy().into_owned())
    }
}
