//! The repository's files and commits, as memory reads them.

use std::collections::HashSet;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use omac_core::build;
use omac_core::evidence::Oid;
use omac_engines::git::{self, Reader};
use omac_memory::code::{self, Commit, File, LARGEST_FILE, Tree};
use omac_memory::{Files, Version};

use crate::Result;

/// Begins the key of a file that is read from the working tree.
const ON_DISK: &str = "disk ";

/// The largest file of a commit that a record is compared with.
pub(super) const LARGEST_CITED: u64 = 64 << 20;

#[derive(Clone)]
pub(super) struct Git {
    pub repository: git::Repository,
    reader: Reader,
}

impl Git {
    pub fn new(repository: &git::Repository) -> Self {
        Self { repository: repository.clone(), reader: repository.reader() }
    }

    /// The files of `commit`.
    pub fn tree_of(&self, commit: &Oid) -> Result<Tree> {
        let files = self.reader.files(commit)?.into_iter().map(|(path, key)| File::new(path, key));
        Ok(overlaid(build!(Tree { files: Vec::new(), head: Some(commit.to_string()) }), &[], files))
    }

    /// `tree`, with the files that `commit` changed as they are there.
    pub fn with_work(&self, tree: Tree, commit: &Oid) -> Result<Tree> {
        let paths = &self.repository.changed_by(&[commit.to_string()])?.concat();
        let changed: HashSet<&String> = paths.iter().collect();
        let work = self.tree_of(commit)?.files.into_iter().filter(|it| changed.contains(&it.path));
        Ok(overlaid(tree, paths, work))
    }

    /// The files of the working tree, less those that git ignores.
    pub fn working_tree(&self) -> Result<Tree> {
        let repository = &self.repository;
        let (committed, edited) = std::thread::scope(|scope| {
            let edited = scope.spawn(|| repository.edited_files());
            let committed = match repository.head() {
                Err(git::Error::NoCommits) => Ok(Tree::default()),
                head => head.map_err(Into::into).and_then(|head| self.tree_of(&head)),
            };
            (committed, joined(edited))
        });
        let edited = edited?;
        let on_disk = edited.iter().filter_map(|path| {
            let about = repository
                .work_tree()
                .join(path)
                .symlink_metadata()
                .ok()
                .filter(|it| it.is_file())?;
            let key = format!(
                "{ON_DISK}{} {} {}.{} {path}",
                about.ino(),
                about.len(),
                about.ctime(),
                about.ctime_nsec()
            );
            Some(File::new(path.clone(), key))
        });
        Ok(overlaid(committed?, &edited, on_disk))
    }
}

pub(super) fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// `tree` without the files at `paths`, and with `files`.
fn overlaid(mut tree: Tree, paths: &[String], files: impl Iterator<Item = File>) -> Tree {
    let replaced: HashSet<&String> = paths.iter().collect();
    tree.files.retain(|file| !replaced.contains(&file.path));
    tree.files.extend(files);
    tree.files.sort_by(|a, b| a.path.cmp(&b.path));
    tree.files.dedup_by(|a, b| a.path == b.path);
    tree
}

impl code::Repository for Git {
    fn read(&self, file: &File) -> Option<Vec<u8>> {
        if !file.key.starts_with(ON_DISK) {
            return self.reader.blob(&file.key, LARGEST_FILE);
        }
        let mut content = Vec::new();
        let opened = std::fs::File::open(self.repository.work_tree().join(&file.path)).ok()?;
        let length = opened.take(LARGEST_FILE + 1).read_to_end(&mut content).ok()?;
        (length as u64 <= LARGEST_FILE).then_some(content)
    }

    fn commit(&self, id: &str) -> Option<Commit> {
        let logged = self.reader.commit(id)?;
        Some(build!(Commit {
            parents: logged.parents.iter().map(ToString::to_string).collect(),
            at: logged.seconds.max(0).unsigned_abs().saturating_mul(1000),
            message: logged.message,
        }))
    }

    fn changed_by(&self, commits: &[String]) -> Result<Vec<Vec<String>>, String> {
        self.repository.changed_by(commits).map_err(|error| error.to_string())
    }
}

/// A commit's files, to judge by them whether records are stale.
pub(super) struct Committed<'a>(pub &'a Git, pub &'a Tree);

impl Files for Committed<'_> {
    fn version(&self, path: &str) -> Version {
        let content = self.1.find(path).and_then(|it| self.0.reader.blob(&it.key, LARGEST_CITED));
        Version::of(content.as_deref())
    }
}
