//! What this process knows of a checkout from its last look, which makes the next one cheap.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gix::bstr::BString;

use super::scan::{Index, Scan, Stamp};
use super::watch::Watch;
use crate::git::{Result, files};

/// A checkout is watched from this many files, and after this many scans. Below that, ending the
/// watch would take longer than the scans that it saves.
const WORTH_WATCHING: (usize, u32) = if cfg!(test) { (0, 0) } else { (1000, 2) };

/// It can be kept while others use the checkout. Clones share what they know.
#[derive(Clone, Default)]
pub(crate) struct Sight(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// The index, and its file as it was then.
    index: Option<(Arc<Index>, Stamp)>,
    watch: Option<Watch>,
    /// If the watch has missed nothing since the last scan: the paths that differed then.
    differing: Option<BTreeSet<BString>>,
    scans: u32,
}

impl Sight {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The index in `file`, which is read only if that has changed.
    pub(super) fn index(&self, file: &Path, hash: gix::hash::Kind) -> Result<Arc<Index>> {
        let (mut known, stamp) = (self.known(), Stamp::of(file)?);
        if let Some((index, _)) = known.index.as_ref().filter(|it| Some(it.1) == stamp) {
            return Ok(Arc::clone(index));
        }
        (known.index, known.differing) = (None, None);
        let index = Arc::new(Index::read(file, hash)?);
        known.index = stamp.map(|stamp| (Arc::clone(&index), stamp));
        Ok(index)
    }

    /// Takes note that `file` now holds `index`, which differs from the one before only in files
    /// that were written or removed.
    pub(super) fn wrote(&self, file: &Path, index: &Arc<Index>) -> Result<()> {
        self.known().index = Stamp::of(file)?.map(|stamp| (Arc::clone(index), stamp));
        Ok(())
    }

    /// Compares the folder `root` with `index`, if that takes only a look at what was touched.
    pub(super) fn glance(&self, index: &Index, root: &Path) -> Result<Option<Scan>> {
        let known = &mut *self.known();
        let touched = known.watch.as_mut().and_then(Watch::touched);
        let Some((mut paths, touched)) = known.differing.take().zip(touched) else {
            return Ok(None);
        };
        paths.extend(touched);
        let scan = index.scan_only(root, paths)?;
        known.differing = scan.as_ref().map(Scan::paths);
        Ok(scan)
    }

    /// Compares the folder `root` with `index`.
    pub(super) fn scan(&self, index: &Index, root: &Path) -> Result<Scan> {
        if let Some(scan) = self.glance(index, root)? {
            return Ok(scan);
        }
        let known = &mut *self.known();
        if known.watch.is_none()
            && index.len() >= WORTH_WATCHING.0
            && known.scans >= WORTH_WATCHING.1
        {
            known.watch = Watch::new();
        }
        known.scans = known.scans.saturating_add(1);
        known.watch.iter_mut().for_each(Watch::forget_folders);
        let mut is_whole = true;
        let scan = index.scan(root, &mut |folder, prefix| {
            is_whole &= known.watch.as_mut().and_then(|it| it.add(folder, prefix)).is_some();
        })?;
        // A missing file's folder may be missing too, and so unwatched.
        if is_whole && scan.missing.is_empty() && heeds_letter_case(root)? {
            known.differing = Some(scan.paths());
        }
        Ok(scan)
    }
}

/// Elsewhere a tracked file could be touched under another spelling.
fn heeds_letter_case(root: &Path) -> Result<bool> {
    let has = |name| files::inspect(&root.join(name)).map(|it| it.is_some());
    Ok(has(".git")? && !has(".GIT")?)
}

impl std::fmt::Debug for Sight {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Sight")
    }
}
