//! The store, search and the exchange formats, on real SQLite files.

mod exchange;
mod pages;
mod recall;
mod search;
mod store;

use std::path::PathBuf;

use omac_memory::{Kind, Origin, Put, Query, Record, Store};
use tempfile::TempDir;

/// A store, and a folder that stands for the working tree.
struct Scratch {
    store: Store,
    top: PathBuf,
    folder: TempDir,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("records.db")).unwrap();
        Self { store, top: folder.path().join("top"), folder }
    }

    fn with(records: impl IntoIterator<Item = Record>) -> Self {
        let mut scratch = Self::new();
        scratch
            .store
            .write(|batch| records.into_iter().try_for_each(|it| batch.put(it).map(drop)))
            .unwrap();
        scratch
    }

    fn put(&mut self, record: Record) -> Put {
        self.store.write(|batch| batch.put(record)).unwrap()
    }

    fn approve(&mut self, id: &str) {
        self.store.write(|batch| batch.approve(id, &self.top)).unwrap();
    }

    fn forget(&mut self, id: &str) {
        self.store.write(|batch| batch.forget(id)).unwrap();
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.top.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.top.join(path)).expect(path)
    }

    /// The ids that a search for `text` finds, once `change` has had the query.
    fn find_with<'a>(&'a self, text: &'a str, change: impl FnOnce(&mut Query<'a>)) -> Vec<String> {
        let mut query = Query::new(text);
        query.files = Some(&self.top);
        change(&mut query);
        self.store.search(&query).unwrap().into_iter().map(|hit| hit.record.id).collect()
    }

    fn find(&self, text: &str) -> Vec<String> {
        self.find_with(text, |_| {})
    }

    fn prompted(&self, text: &str) -> Vec<String> {
        self.find_with(text, |query| query.for_prompt = true)
    }
}

fn record(id: &str, origin: Origin, title: &str) -> Record {
    let mut record = Record::new(Kind::Gotcha, origin, &[], title);
    record.id = id.into();
    record
}

fn lesson(id: &str, title: &str) -> Record {
    record(id, Origin::Person, title)
}

const NONE: [&str; 0] = [];
