//! Telling, without a process, that the user's files are as they were.

use std::fs::{self, DirEntry};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use super::checkout::caches::is_cache;
use super::{Error, Repository, Result};

/// The longest tick, in seconds, of a file system that keeps no fractions.
const COARSE_TICK: i64 = 2;

impl Repository {
    /// A number that stays the same while no file of a [`snapshot`](Self::snapshot) is touched.
    /// No file's content is read. `None` if the file system's clock is too coarse to tell yet.
    pub fn stamp(&self) -> Result<Option<u64>> {
        let gix = self.gix();
        let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let index =
            gix::index::File::at_or_default(gix.index_path(), gix.object_hash(), true, options)?;
        let mut excludes = gix.excludes(&index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
        let mut is_left_out = |item: &DirEntry, path: &BStr, mode| {
            let ignored = excludes.at_entry(path, Some(mode)).map_err(Error::data)?.is_excluded();
            Ok::<_, Error>(ignored || is_cache(&item.path()) || item.path().join(".git").exists())
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        let (mut hasher, mut pending) = (DefaultHasher::new(), vec![BString::default()]);
        while let Some(mut path) = pending.pop() {
            let folder = self.work_tree().join(std::ffi::OsStr::from_bytes(&path));
            let prefix = path.len();
            // git passes over a folder that it cannot read, too.
            for item in fs::read_dir(folder).into_iter().flatten().flatten() {
                path.truncate(prefix);
                path.extend_from_slice(item.file_name().as_bytes());
                let Some(about) = item.metadata().ok().filter(|_| path != ".git") else { continue };
                let entry = index.entry_index_by_path(path.as_bstr()).ok();
                if !about.is_dir() {
                    if entry.is_none() && is_left_out(&item, path.as_bstr(), Mode::FILE)? {
                        continue;
                    }
                    if about.ctime_nsec() == 0 && (now - about.ctime()).abs() <= COARSE_TICK {
                        return Ok(None);
                    }
                    let times =
                        [about.ctime(), about.ctime_nsec(), about.mtime(), about.mtime_nsec()];
                    (&path, times, about.ino(), about.size(), about.mode()).hash(&mut hasher);
                } else if entry.is_some_and(|at| index.entry(at).mode.is_submodule()) {
                    let head = Self::at(&item.path())?.and_then(|it| it.head().ok());
                    (&path, head).hash(&mut hasher);
                } else {
                    let inside = BString::from([&path, &b"/"[..]].concat());
                    let is_tracked = index.prefixed_entries(inside.as_bstr()).is_some();
                    if is_tracked || !is_left_out(&item, path.as_bstr(), Mode::DIR)? {
                        pending.push(inside);
                    }
                }
            }
        }
        Ok(Some(hasher.finish()))
    }
}
