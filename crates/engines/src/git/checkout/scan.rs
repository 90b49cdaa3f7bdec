//! Finding what differs from the files that omac wrote, without a process.
//!
//! This is stricter than `git status`. It compares times to the nanosecond, so a change of
//! permissions or line endings shows, and it sees nested `.git` folders and special files.

use std::collections::BTreeSet;
use std::fs::{self, FileType};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::panic::resume_unwind;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::write::{Extensions, Options};
use gix::index::{Entry, State};
use rustix::fs::{AtFlags, Stat, statat};
use serde::{Deserialize, Serialize};

use super::{lineage, native};
use crate::git::{AtPath, Lock, Result, files};

/// The coarsest clock that a file system has.
const LONGEST_TICK: Duration = Duration::from_secs(2);

/// Fewer files than this are not worth a thread.
const FILES_FOR_A_THREAD: usize = 1000;

/// Is told of each tracked folder, and of what its paths start with, before that is read.
pub(super) type Entering<'a> = dyn FnMut(&Path, &[u8]) + 'a;

/// What omac wrote to a checkout.
pub(super) struct Index(gix::index::File);

/// How a checkout differs from its index.
#[derive(Debug, Default, PartialEq)]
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

impl Stamp {
    /// That of what is at `path`, if anything is.
    pub(super) fn of(path: &Path) -> Result<Option<Self>> {
        Ok(files::if_present(rustix::fs::lstat(path).map_err(Into::into)).at(path)?.map(Self::from))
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

    /// Replaces the file at `path` in one step.
    pub(super) fn write(state: State, path: &Path) -> Result<Self> {
        let (index, mut bytes) = (gix::index::File::from_state(state, path), Vec::new());
        let extensions = Extensions::Given {
            tree_cache: true,
            untracked_cache: false,
            end_of_index_entry: false,
        };
        index.write_to(&mut bytes, Options { extensions, ..Options::default() })?;
        // A git that was killed may have left its own draft.
        let draft = path.with_extension("lock");
        fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path)).at(path)?;
        Ok(Self(index))
    }

    pub(super) fn state(&self) -> &State {
        &self.0
    }

    pub(super) fn len(&self) -> usize {
        self.0.entries().len()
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

    /// Compares `paths` in `root` with this index, unless one of them is or was a tracked folder.
    pub(super) fn scan_only(&self, root: &Path, paths: BTreeSet<BString>) -> Result<Option<Scan>> {
        let mut scan = Scan::default();
        for path in paths.into_iter().filter(|path| path != ".git") {
            let folder = path.rsplit_once_str("/").map(|it| it.0);
            if self.has_folder(&path) || folder.is_some_and(|it| !self.has_folder(it)) {
                return Ok(None);
            }
            let (file, entry) = (root.join(native(&path)), self.entry(path.as_ref()));
            let found = files::inspect(&file)?.map(|it| it.file_type());
            if let Some(entry) = entry.filter(|entry| found.is_some_and(|it| fits(entry, it))) {
                let is_same = entry.mode.is_submodule() || Stamp::of(&file)? == Some(entry.into());
                scan.changed.extend((!is_same).then_some(path));
            } else {
                scan.missing.extend(entry.map(|_| path.clone()));
                scan.untracked.extend(found.map(|_| path));
            }
        }
        Ok(Some(scan))
    }

    /// Compares the folder `root` with this index. `entering` is as for [`Self::survey`].
    pub(super) fn scan(&self, root: &Path, entering: &mut Entering<'_>) -> Result<Scan> {
        let (untracked, seen) = self.survey(root, entering)?;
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
    pub(super) fn survey(
        &self,
        root: &Path,
        entering: &mut Entering<'_>,
    ) -> Result<(Vec<BString>, Vec<bool>)> {
        match files::inspect(root)? {
            Some(metadata) if metadata.is_dir() => files::regain(root, &metadata)?,
            _ => files::remove(root).and_then(|()| fs::create_dir_all(root).at(root))?,
        }
        let entries = self.0.entries();
        let (mut untracked, mut seen) = (Vec::new(), vec![false; entries.len()]);
        let mut pending = vec![BString::default()];
        while let Some(mut path) = pending.pop() {
            let (folder, prefix) = (root.join(native(&path)), path.len());
            entering(&folder, &path);
            let within = self.0.prefixed_entries_range(path.as_ref()).unwrap_or_default();
            for item in fs::read_dir(&folder).at(&folder)? {
                let item = item.at(&folder)?;
                let kind = item.file_type().at(&folder)?;
                path.truncate(prefix);
                path.extend_from_slice(item.file_name().as_bytes());
                let found = entries[within.clone()]
                    .binary_search_by(|it| it.path(&self.0).cmp(path.as_ref()));
                match found
                    .ok()
                    .map(|at| within.start + at)
                    .and_then(|at| entries.get(at).zip(seen.get_mut(at)))
                {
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
    pub(super) fn paths(&self) -> BTreeSet<BString> {
        [&self.changed, &self.missing, &self.untracked].into_iter().flatten().cloned().collect()
    }

    pub(super) fn is_missing(&self, path: &BStr) -> bool {
        self.missing.binary_search(&path.into()).is_ok()
    }
}
