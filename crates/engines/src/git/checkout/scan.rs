//! Finding what differs from the files that omac wrote, without a process.
//!
//! This is stricter than `git status`. It compares times to the nanosecond, so a change of
//! permissions or line endings shows, and it sees nested `.git` folders and special files.

use std::collections::HashMap;
use std::fs::{self, FileType};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::panic::resume_unwind;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::Entry;
use rustix::fs::{AtFlags, Stat, statat};
use serde::{Deserialize, Serialize};

use super::{lineage, native};
use crate::git::{AtPath, Lock, Result, files};

/// The coarsest clock that a file system has.
const LONGEST_TICK: Duration = Duration::from_secs(2);

/// Fewer files than this are not worth a thread.
const FILES_FOR_A_THREAD: usize = 1000;

/// What omac wrote to a checkout.
pub(super) struct Index(gix::index::File);

/// How a checkout differs from its index.
#[derive(Default)]
pub(super) struct Scan {
    /// Tracked files that have been touched.
    pub(super) changed: Vec<BString>,
    /// Tracked files that are gone, or are no longer files.
    pub(super) missing: Vec<BString>,
    /// Everything else. A folder stands for all that is in it.
    pub(super) untracked: Vec<BString>,
}

/// Changes whenever a file does. The numbers are cut to 32 bits, as in git's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp([u32; 6]);

impl From<Stat> for Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    fn from(s: Stat) -> Self {
        let (ctime, mtime) = (s.st_ctime as u32, s.st_mtime as u32);
        let (ctime_nsec, mtime_nsec) = (s.st_ctime_nsec as u32, s.st_mtime_nsec as u32);
        Self([ctime, ctime_nsec, mtime, mtime_nsec, s.st_ino as u32, s.st_size as u32])
    }
}

impl From<&Entry> for Stamp {
    fn from(Entry { stat: s, .. }: &Entry) -> Self {
        Self([s.ctime.secs, s.ctime.nsecs, s.mtime.secs, s.mtime.nsecs, s.ino, s.size])
    }
}

impl Index {
    /// A missing file is an empty index.
    pub(super) fn read(path: &Path, hash: gix::hash::Kind) -> Result<Self> {
        let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
        Ok(Self(gix::index::File::at_or_default(path, hash, true, options)?))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.entries().is_empty()
    }

    /// The tree that was checked out.
    pub(super) fn tree(&self) -> Option<ObjectId> {
        self.0.tree().filter(|tree| tree.num_entries.is_some()).map(|tree| tree.id)
    }

    pub(super) fn entry(&self, path: &BStr) -> Option<&Entry> {
        self.0.entry_by_path(path)
    }

    /// Whether a tracked file is somewhere under `folder`.
    pub(super) fn has_folder(&self, folder: &[u8]) -> bool {
        let (prefix, entries) = (BString::from([folder, b"/"].concat()), self.0.entries());
        let first = entries.partition_point(|entry| entry.path(&self.0) < prefix);
        entries.get(first).is_some_and(|entry| entry.path(&self.0).starts_with(&prefix))
    }

    pub(super) fn submodules(&self) -> impl Iterator<Item = (&BStr, ObjectId)> {
        let submodules = self.0.entries().iter().filter(|entry| entry.mode.is_submodule());
        submodules.map(|entry| (entry.path(&self.0), entry.id))
    }

    /// The `.gitattributes` files.
    pub(super) fn attributes(&self) -> impl Iterator<Item = (&BStr, ObjectId)> {
        let all = self.0.entries().iter().map(|entry| (entry.path(&self.0), entry.id));
        all.filter(|(path, _)| path.ends_with(b".gitattributes"))
    }

    /// Compares the folder `root` with this index.
    pub(super) fn scan(&self, root: &Path) -> Result<Scan> {
        let (untracked, seen) = self.survey(root)?;
        let (mut scan, mut present) = (Scan { untracked, ..Scan::default() }, Vec::new());
        for (entry, seen) in self.0.entries().iter().zip(seen) {
            let path = entry.path(&self.0);
            let is_listed = |part: &BStr| scan.untracked.binary_search(&part.into()).is_ok();
            if seen {
                present.extend((!entry.mode.is_submodule()).then_some(entry));
            } else if !lineage(path).any(is_listed)
                && files::inspect(&root.join(native(path)))?.is_some_and(|found| !found.is_dir())
            {
                // The file system ignores letter case, and has the file under another spelling.
                scan.changed.push(path.to_owned());
            } else {
                scan.missing.push(path.to_owned());
            }
        }
        scan.changed.extend(self.touched(root, &present)?);
        Ok(scan)
    }

    /// The untracked paths in `root`, sorted, and for each entry whether it is there. This reads
    /// folders only, and makes the tracked ones usable on the way.
    pub(super) fn survey(&self, root: &Path) -> Result<(Vec<BString>, Vec<bool>)> {
        match files::inspect(root)? {
            Some(metadata) if metadata.is_dir() => files::regain(root, &metadata)?,
            _ => files::remove(root).and_then(|()| fs::create_dir_all(root).at(root))?,
        }
        let entries = self.0.entries();
        let positions: HashMap<&BStr, usize> =
            entries.iter().enumerate().map(|(at, entry)| (entry.path(&self.0), at)).collect();
        let (mut untracked, mut seen) = (Vec::new(), vec![false; entries.len()]);
        let mut pending = vec![BString::default()];
        while let Some(mut path) = pending.pop() {
            let (folder, prefix) = (root.join(native(&path)), path.len());
            for item in fs::read_dir(&folder).at(&folder)? {
                let item = item.at(&folder)?;
                let kind = item.file_type().at(&folder)?;
                path.truncate(prefix);
                path.extend_from_slice(item.file_name().as_bytes());
                let position = positions.get(path.as_bstr());
                match position.and_then(|&at| entries.get(at).zip(seen.get_mut(at))) {
                    Some((entry, seen)) if fits(entry, kind) => *seen = true,
                    _ if kind.is_dir() && self.has_folder(&path) => {
                        files::regain(&item.path(), &item.metadata().at(&folder)?)?;
                        pending.push([&path, &b"/"[..]].concat().into());
                    }
                    _ if path == ".git" => {}
                    _ => untracked.push(path.clone()),
                }
            }
        }
        untracked.sort();
        Ok((untracked, seen))
    }

    /// Those of `entries` whose files are not as they were written. This is most of a scan's time,
    /// so it is shared between threads.
    fn touched(&self, root: &Path, entries: &[&Entry]) -> Result<Vec<BString>> {
        let root = fs::File::open(root).at(root)?;
        let touched_in = |part: &[&Entry]| -> Vec<BString> {
            let stamp =
                |path| statat(&root, native(path), AtFlags::SYMLINK_NOFOLLOW).map(Stamp::from);
            let all = part.iter().map(|&entry| (entry.path(&self.0), Stamp::from(entry)));
            all.filter(|&(path, was)| stamp(path) != Ok(was)).map(|(path, _)| path.into()).collect()
        };
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let mut parts = entries.chunks(entries.len().div_ceil(threads).max(FILES_FOR_A_THREAD));
        let first = parts.next().unwrap_or_default();
        Ok(thread::scope(|scope| {
            let others: Vec<_> = parts.map(|part| scope.spawn(|| touched_in(part))).collect();
            let mut touched = touched_in(first);
            for other in others {
                touched.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            touched
        }))
    }

    /// Returns once the file system's clock is past the time of every file, so that any later
    /// change gives a file another [`Stamp`].
    pub(super) fn wait_for_a_later_time(&self, lock: &Lock) -> Result<()> {
        let times = self.0.entries().iter().map(|e| (e.stat.ctime.secs, e.stat.ctime.nsecs));
        let (newest, start) = (times.max(), Instant::now());
        loop {
            let now = lock.touch()?;
            let now = (now.ctime() as u32, now.ctime_nsec() as u32);
            if Some(now) > newest || start.elapsed() > LONGEST_TICK {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Whether what is on disk can be a version of the tracked `entry`.
fn fits(entry: &Entry, kind: FileType) -> bool {
    if entry.mode.is_submodule() { kind.is_dir() } else { kind.is_file() || kind.is_symlink() }
}

impl Scan {
    pub(super) fn is_missing(&self, path: &BStr) -> bool {
        self.missing.binary_search(&path.into()).is_ok()
    }
}
