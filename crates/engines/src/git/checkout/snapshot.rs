//! Reading a checkout back into a tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::EntryKind;
use omac_evidence::Oid;
use serde::{Deserialize, Serialize};

use super::caches::{is_cache, is_residue};
use super::scan::{Index, Scan, Stamp};
use super::{Checkout, Patterns, SubmoduleEdits, lineage, native};
use crate::git::repository::{object_id, oid};
use crate::git::{Result, files};

/// With more new paths than this, git walks the whole tree instead of matching each.
const MAX_PATHSPECS: usize = 64;
/// A touched file of more bytes than this is taken to differ.
const MAX_COMPARED: u64 = 64 << 20;

/// What setup did to a checkout, which is nobody's work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The tracked files that it changed or removed, as it left them.
    touched: Vec<(Vec<u8>, Option<Stamp>)>,
    /// The files that it made and that git would add. A nested repository ends with `/`.
    made: BTreeSet<Vec<u8>>,
    /// The same for each submodule.
    #[serde(default)]
    pub(super) submodules: Vec<(Vec<u8>, Self)>,
}

/// What is in a checkout besides what omac wrote.
#[derive(Debug, Default)]
pub(crate) struct Traces {
    /// Tracked files that were changed or removed, submodules' included.
    touched: BTreeMap<PathBuf, Option<Stamp>>,
    /// Untracked files and folders, less what no command could depend on.
    untracked: BTreeSet<PathBuf>,
}

impl Traces {
    /// Whether a tracked file has changed since `earlier`.
    pub(crate) fn touched_since(&self, earlier: &Self) -> bool {
        self.touched != earlier.touched
    }

    /// Whether there is anything untracked that a command could depend on.
    pub(crate) fn has_untracked(&self) -> bool {
        !self.untracked.is_empty()
    }

    /// The untracked paths that have appeared since `earlier`.
    pub(crate) fn made_since(&self, earlier: &Self) -> Vec<PathBuf> {
        self.untracked.difference(&earlier.untracked).cloned().collect()
    }
}

impl Checkout<'_> {
    /// Notes what has happened since the reset.
    pub(crate) fn traces(&self) -> Result<Traces> {
        let index = self.index()?;
        let scan = self.scan(&index)?;
        let touched = self.stamps(&scan)?.into_iter();
        let untracked = scan.untracked.iter().filter(|path| !is_residue(native(path)));
        let mut traces = Traces {
            touched: touched.map(|(path, stamp)| (native(&path).to_owned(), stamp)).collect(),
            untracked: untracked.map(|path| native(path).to_owned()).collect(),
        };
        for (path, _) in index.submodules().filter(|(path, _)| !scan.is_missing(path)) {
            let Some(submodule) = self.submodule(path)? else { continue };
            let (inner, prefix) = (submodule.traces()?, native(path));
            traces.touched.extend(inner.touched.into_iter().map(|(p, s)| (prefix.join(p), s)));
            traces.untracked.extend(inner.untracked.iter().map(|path| prefix.join(path)));
        }
        Ok(traces)
    }

    /// The untracked paths, outside submodules. A folder stands for all that is in it.
    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>> {
        let index = self.index()?;
        let untracked = match self.sight.glance(&index, &self.root)? {
            Some(scan) => scan.untracked,
            None => index.survey(&self.root, &mut |_, _| {})?.0,
        };
        Ok(untracked.iter().map(|path| native(path).to_owned()).collect())
    }

    /// The `wanted` tracked files that have been written or removed, and whether each now differs.
    pub(crate) fn touched(&self, wanted: fn(&str) -> bool) -> Result<BTreeMap<String, bool>> {
        let index = self.index()?;
        let scan = self.scan(&index)?;
        let is_same = |path: &BString| {
            let (file, id) = (self.path(path), index.entry(path.as_ref())?.id);
            file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_COMPARED)?;
            let bytes = std::fs::read(file).ok()?;
            Some(gix::objs::compute_hash(id.kind(), gix::objs::Kind::Blob, &bytes).ok()? == id)
        };
        let paths = scan.changed.iter().chain(&scan.missing).map(|path| (path.to_string(), path));
        let paths = paths.filter(|(name, _)| wanted(name));
        Ok(paths.map(|(name, path)| (name, is_same(path) != Some(true))).collect())
    }

    /// Whether [`Traces::has_untracked`] may hold, at a fraction of the cost of finding out.
    pub(crate) fn may_have_untracked(&self) -> Result<bool> {
        let has_submodules = self.index()?.submodules().next().is_some();
        Ok(has_submodules || self.untracked()?.iter().any(|path| !is_residue(path)))
    }

    /// Notes what a snapshot would take now, so that a later one can leave it out.
    pub(crate) fn baseline(&self, excluded: &Patterns) -> Result<Baseline> {
        let index = self.index()?;
        let scan = self.scan(&index)?;
        let made = self.new_files(&index, &scan, excluded)?.into_iter().map(Into::into).collect();
        let mut submodules = Vec::new();
        for (path, commit) in index.submodules().filter(|(path, _)| !scan.is_missing(path)) {
            if let Some(baseline) = self.submodule_baseline(path, commit, excluded)? {
                submodules.push((path.to_vec(), baseline));
            }
        }
        Ok(Baseline { touched: self.stamps(&scan)?, made, submodules })
    }

    /// Stores the checkout's files in the repository, and returns their tree. `start` is the tree
    /// that it was reset to. Ignored files, tools' caches, the `baseline` and untracked paths that
    /// match `excluded` are left out. No tree can hold edits inside a submodule, so those are
    /// added to `edits`.
    pub(crate) fn snapshot(
        &self,
        start: &Oid,
        baseline: &Baseline,
        excluded: &Patterns,
        edits: &mut Vec<SubmoduleEdits>,
    ) -> Result<Oid> {
        let index = self.index()?;
        let scan = self.scan(&index)?;
        let by_setup: HashMap<_, _> = baseline.touched.iter().map(|(p, s)| (p, s)).collect();
        let gix = self.repository.gix();
        let mut tree = gix.edit_tree(object_id(start)?)?;
        let mut present = self.new_work(&index, &scan, baseline, excluded)?;
        for (path, stamp) in self.stamps(&scan)? {
            match stamp {
                _ if by_setup.get(&path) == Some(&&stamp) => {}
                Some(_) => present.push(path.into()),
                None => drop(tree.remove(path.as_bstr())?),
            }
        }
        for (path, kind, id) in self.store(&index, &present)? {
            tree.upsert(path, kind, id)?;
        }
        for (path, commit) in index.submodules().filter(|(path, _)| !scan.is_missing(path)) {
            let commit = self.read_submodule(path, commit, baseline, excluded, edits)?;
            tree.upsert(path, EntryKind::Commit, commit)?;
        }
        Ok(oid(tree.write()?))
    }

    fn stamps(&self, scan: &Scan) -> Result<Vec<(Vec<u8>, Option<Stamp>)>> {
        let missing = scan.missing.iter().map(|path| Ok((path.to_vec(), None)));
        let changed =
            scan.changed.iter().map(|path| Ok((path.to_vec(), Stamp::of(&self.path(path))?)));
        missing.chain(changed).collect()
    }

    /// The new files that are not setup's. A nested repository becomes a plain folder, since
    /// nobody else could ever check out its commits.
    fn new_work(
        &self,
        index: &Index,
        scan: &Scan,
        baseline: &Baseline,
        excluded: &Patterns,
    ) -> Result<Vec<BString>> {
        let mut opened = BTreeSet::new();
        loop {
            let mut paths = self.new_files(index, scan, excluded)?;
            paths.retain(|path| !baseline.made.contains(&**path) && !opened.contains(path));
            let nested: Vec<_> = paths.extract_if(.., |path| path.ends_with(b"/")).collect();
            if nested.is_empty() {
                return Ok(paths);
            }
            for folder in nested {
                files::regain_folders(&self.path(&folder))?;
                files::remove(&self.path(&folder).join(".git"))?;
                opened.insert(folder);
            }
        }
    }

    /// The untracked files that are not ignored, excluded or in a cache.
    fn new_files(&self, index: &Index, scan: &Scan, excluded: &Patterns) -> Result<Vec<BString>> {
        let mut caches: HashMap<BString, bool> = HashMap::new();
        let mut is_wanted = |path: &BStr| {
            let mut is_untracked_cache = |part: &BStr| {
                let judge = || !index.has_folder(part) && is_cache(&self.path(part));
                *caches.entry(part.to_owned()).or_insert_with(judge)
            };
            !excluded.matches(&self.prefix.join(native(path)))
                && !lineage(path).any(&mut is_untracked_cache)
        };
        let tops: Vec<_> = scan.untracked.iter().filter(|path| is_wanted(path.as_ref())).collect();
        if tops.is_empty() {
            return Ok(Vec::new());
        }
        let list = || {
            let pathspecs = tops.iter().filter(|_| tops.len() <= MAX_PATHSPECS);
            self.git("ls-files", &self.index_file())
                .args(["-z", "--others", "--exclude-standard", "--"])
                .args(pathspecs.map(|path| native(path)))
                .run()
        };
        let mut listed = list()?;
        if !listed.warnings.is_empty() {
            // git passes over a folder that it cannot read, with a warning.
            tops.iter().try_for_each(|path| files::regain_folders(&self.path(path)))?;
            listed = list()?;
        }
        let paths = listed.data.split_str("\0").filter(|path| !path.is_empty()).map(BStr::new);
        Ok(paths.filter(|path| is_wanted(path)).map(BStr::to_owned).collect())
    }

    /// Writes files to the object store as `git add` would, through the user's filters.
    fn store<'p>(
        &self,
        index: &Index,
        paths: &'p [BString],
    ) -> Result<Vec<(&'p BStr, EntryKind, ObjectId)>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut input = Vec::new();
        for path in paths {
            let file = self.path(path);
            files::inspect(&file)?.map_or(Ok(()), |metadata| files::regain(&file, &metadata))?;
            input.extend(path.iter().chain(b"\0"));
        }
        // What was there before decides about line endings, and about links that are plain files.
        let tracked = |path: &'p BString| {
            index.entry(path.as_ref()).map(|it| (path.as_ref(), it.mode, it.id))
        };
        self.stage(paths.iter().filter_map(tracked))?;
        self.git("update-index", &self.staging_file())
            .args(["--add", "--replace", "-z", "--stdin"])
            .input(input)
            .run_holding(self.lock)?;
        let staged = self.staged()?;
        // git leaves out the names that it refuses to track, such as `.GIT`.
        let stored = |path: &'p BString| {
            let entry = staged.entry(path.as_ref())?;
            Some((path.as_bstr(), entry.mode.to_tree_entry_mode()?.kind(), entry.id))
        };
        Ok(paths.iter().filter_map(stored).collect())
    }
}
