//! Finding what differs from the files that omac wrote, in one pass and without a process.
//!
//! This is stricter than `git status`. It compares times to the nanosecond, so a change of
//! permissions or line endings shows, and it sees nested `.git` folders and special files.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use gix::ObjectId;
use gix::bstr::{BStr, BString};
use gix::index::Entry;
use serde::{Deserialize, Serialize};

use super::{lineage, native};
use crate::git::{AtPath, Lock, Result, files};

/// The coarsest clock that a file system has.
const LONGEST_TICK: Duration = Duration::from_secs(2);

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

impl From<&Metadata> for Stamp {
    fn from(m: &Metadata) -> Self {
        let times = [m.ctime(), m.ctime_nsec(), m.mtime(), m.mtime_nsec()];
        let [a, b, c, d] = times.map(|number| number as u32);
        Self([a, b, c, d, m.ino() as u32, m.size() as u32])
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

    /// Compares the folder `root` with this index, making its tracked folders usable on the way.
    pub(super) fn scan(&self, root: &Path) -> Result<Scan> {
        match files::inspect(root)? {
            Some(metadata) if metadata.is_dir() => files::regain(root, &metadata)?,
            _ => files::remove(root).and_then(|()| fs::create_dir_all(root).at(root))?,
        }
        let entries = self.0.entries();
        let (mut scan, mut seen) = (Scan::default(), vec![false; entries.len()]);
        let mut pending = vec![BString::default()];
        while let Some(prefix) = pending.pop() {
            let folder = root.join(native(&prefix));
            for item in fs::read_dir(&folder).at(&folder)? {
                let item = item.at(&folder)?;
                let mut path = BString::from([&prefix, item.file_name().as_bytes()].concat());
                let metadata = item.metadata().at(&folder)?;
                let position = self.0.entry_index_by_path(path.as_ref()).ok();
                let tracked = position.and_then(|at| entries.get(at).zip(seen.get_mut(at)));
                match tracked {
                    Some((entry, seen)) if fits(entry, &metadata) => {
                        *seen = true;
                        if !metadata.is_dir() && Stamp::from(entry) != Stamp::from(&metadata) {
                            scan.changed.push(path);
                        }
                    }
                    _ if metadata.is_dir() && self.has_folder(&path) => {
                        files::regain(&item.path(), &metadata)?;
                        path.push(b'/');
                        pending.push(path);
                    }
                    _ if path == ".git" => {}
                    _ => scan.untracked.push(path),
                }
            }
        }
        scan.untracked.sort();
        for (entry, _) in entries.iter().zip(seen).filter(|(_, seen)| !seen) {
            let path = entry.path(&self.0);
            // Where letter case is ignored, the file may be there under another spelling.
            let is_listed = |part: &BStr| scan.untracked.binary_search(&part.into()).is_ok();
            let respelled = !lineage(path).any(is_listed)
                && files::inspect(&root.join(native(path)))?.is_some_and(|m| !m.is_dir());
            (if respelled { &mut scan.changed } else { &mut scan.missing }).push(path.to_owned());
        }
        Ok(scan)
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
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Whether what is on disk can be a version of the tracked `entry`.
fn fits(entry: &Entry, metadata: &Metadata) -> bool {
    if entry.mode.is_submodule() {
        metadata.is_dir()
    } else {
        metadata.is_file() || metadata.is_symlink()
    }
}

impl Scan {
    pub(super) fn is_missing(&self, path: &BStr) -> bool {
        self.missing.binary_search(&path.into()).is_ok()
    }
}
