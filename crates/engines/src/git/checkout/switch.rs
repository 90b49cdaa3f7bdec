//! Taking a checkout to another tree by writing only the files that differ.
//!
//! git writes them, with the user's filters, from an index that has nothing else. `read-tree` would
//! go over every file of both trees.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::extension::Tree;
use gix::index::{State, entry};
use gix::objs::tree::{EntryKind, EntryMode};
use gix::validate::path::component;

use super::scan::Index;
use super::{Checkout, native};
use crate::Stop;
use crate::git::mixed::Entry;
use crate::git::repository::oid;
use crate::git::{AtPath, Error, Result, files};

impl Checkout<'_> {
    /// Goes from `old` to `tree`, and writes the `lost` files again. Gives the new index, or `None`
    /// with nothing done if the step is one for `read-tree`.
    pub(super) fn switch(
        &self,
        old: &Index,
        tree: ObjectId,
        lost: &[BString],
        stop: &Stop,
    ) -> Result<Option<Arc<Index>>> {
        let gix = self.repository.gix();
        let Some(from) = old.tree().filter(|from| gix.has_object(from)) else { return Ok(None) };
        let as_it_was = |path: &BString| {
            let entry = old.entry(path.as_ref())?;
            Some((entry.mode.to_tree_entry_mode()?.kind(), entry.id))
        };
        let mut wanted = BTreeMap::from_iter(lost.iter().map(|it| (it.clone(), as_it_was(it))));
        for file in self.repository.differences(&oid(from), &oid(tree))? {
            if !file.sides.iter().all(|side| is_plain(file.path.as_ref(), side)) {
                return Ok(None);
            }
            wanted.insert(file.path, file.sides[1]);
        }
        if !wanted.iter().all(|(path, entry)| is_plain(path.as_ref(), entry)) {
            return Ok(None);
        }

        for path in wanted.iter().filter(|it| it.1.is_none()).map(|it| it.0) {
            self.remove_with_empty_folders(path.as_ref())?;
        }
        let written = self.write_entries(&wanted, stop)?;
        let mut state = State::clone(old.state());
        state.remove_entries(|_, path, _| wanted.contains_key(path));
        for it in written.state().entries() {
            state.dangerously_push_entry(
                it.stat,
                it.id,
                it.flags,
                it.mode,
                it.path(written.state()),
            );
        }
        state.sort_entries();
        let mut folders = state.tree().cloned().unwrap_or_else(|| unknown(b"", tree));
        renew(&mut folders, tree, b"", &state, &gix)?;
        if let Some(stored) = state.tree_mut() {
            *stored = folders;
        }

        let new = Arc::new(Index::write(state, &self.index_file())?);
        self.sight.wrote(&self.index_file(), &new)?;
        Ok(Some(new))
    }

    /// Has git write those of `wanted` that exist, and gives an index of them with their times.
    fn write_entries(&self, wanted: &BTreeMap<BString, Entry>, stop: &Stop) -> Result<Index> {
        let entries = wanted.iter().filter_map(|(path, entry)| Some((path.as_ref(), (*entry)?)));
        let index =
            self.stage(entries.map(|(path, it)| (path, EntryMode::from(it.0).into(), it.1)))?;
        if index.is_empty() {
            return Ok(index);
        }
        let checkout = self.git("checkout-index", &self.staging_file());
        checkout.args(["--all", "--force", "--index"]).until(stop).run_holding(self.lock)?;
        self.staged()
    }

    /// Makes the staging index hold only `entries`, with no times.
    pub(super) fn stage<'p>(
        &self,
        entries: impl Iterator<Item = (&'p BStr, entry::Mode, ObjectId)>,
    ) -> Result<Index> {
        let mut state = State::new(self.repository.gix().object_hash());
        for (path, mode, id) in entries {
            state.dangerously_push_entry(Default::default(), id, entry::Flags::empty(), mode, path);
        }
        state.sort_entries();
        Index::write(state, &self.staging_file())
    }

    pub(super) fn staged(&self) -> Result<Index> {
        Index::read(&self.staging_file(), self.repository.gix().object_hash())
    }

    pub(super) fn staging_file(&self) -> std::path::PathBuf {
        self.private.join("staging")
    }

    fn remove_with_empty_folders(&self, path: &BStr) -> Result<()> {
        // Whatever else is there now has been kept on purpose.
        let file = self.path(path);
        if self.is_inside(path)? {
            if files::inspect(&file)?.is_some_and(|it| !it.is_dir()) {
                std::fs::remove_file(&file).at(&file)?;
            }
            let folders = native(path).ancestors().skip(1).filter(|it| *it != Path::new(""));
            let _ = folders.map(|it| self.root.join(it)).try_for_each(std::fs::remove_dir);
        }
        Ok(())
    }
}

/// Whether `entry` is a file or a link that changes nothing about the others, and at a path that is
/// safe everywhere. `checkout-index` would write to any path.
fn is_plain(path: &BStr, entry: &Entry) -> bool {
    let Some((kind, _)) = entry else { return true };
    let mode = (*kind == EntryKind::Link).then_some(component::Mode::Symlink);
    let is_safe = |name: &[u8]| component(name.into(), mode, Default::default()).is_ok();
    *kind != EntryKind::Commit
        && !path.ends_with(b".gitattributes")
        && path.split_str("/").all(is_safe)
}

fn unknown(name: &[u8], like: ObjectId) -> Tree {
    Tree { name: name.into(), id: like.kind().null(), num_entries: None, children: Vec::new() }
}

/// Brings the index's record of the folder with this `prefix` up to the tree `id`.
fn renew(
    folder: &mut Tree,
    id: ObjectId,
    prefix: &[u8],
    state: &State,
    gix: &gix::Repository,
) -> Result<()> {
    if folder.id == id && folder.num_entries.is_some() {
        return Ok(());
    }
    let mut before = BTreeMap::from_iter(folder.children.drain(..).map(|it| (it.name.clone(), it)));
    for entry in gix.find_tree(id)?.iter() {
        let entry = entry.map_err(Error::data)?;
        if entry.mode().is_tree() {
            let name: &[u8] = entry.filename();
            let mut child = before.remove(name).unwrap_or_else(|| unknown(name, id));
            renew(&mut child, entry.object_id(), &[prefix, name, b"/"].concat(), state, gix)?;
            folder.children.push(child);
        }
    }
    let count = state.prefixed_entries(prefix.into()).map_or(0, <[_]>::len);
    (folder.id, folder.num_entries) = (id, u32::try_from(count).ok());
    Ok(())
}
