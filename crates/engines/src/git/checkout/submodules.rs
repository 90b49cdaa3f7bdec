//! Reading back what a worker did inside a submodule.

use std::path::PathBuf;

use gix::ObjectId;
use gix::bstr::BStr;
use omac_evidence::Oid;

use super::scan::Index;
use super::{Baseline, Checkout, Patterns, copy_with_time};
use crate::git::repository::oid;
use crate::git::{AtPath, Repository, Result, files};

/// A submodule's files, where they differ from the commit that the outer tree names.
pub(crate) struct SubmoduleEdits {
    /// From the top of the outermost checkout.
    pub(crate) path: PathBuf,
    /// What holds `tree`: the user's copy of the submodule, or else the repository around it.
    pub(crate) repository: Repository,
    pub(crate) tree: Oid,
    /// The commit that was edited. Without it `tree` has only the new and changed files.
    pub(crate) parent: Option<Oid>,
}

impl Checkout<'_> {
    /// What setup did in the submodule at `path`.
    pub(super) fn submodule_baseline(
        &self,
        path: &BStr,
        commit: ObjectId,
        excluded: &Patterns,
    ) -> Result<Option<Baseline>> {
        if self.holds_nothing(path)? {
            return Ok(None);
        }
        let inner = self.submodule(path)?.map_or_else(|| self.unfilled(path, commit), Ok)?;
        inner.baseline(excluded).map(Some)
    }

    /// The commit for the submodule at `path`, which was at `start`. What that commit lacks is
    /// added to `edits`.
    pub(super) fn read_submodule(
        &self,
        path: &BStr,
        start: ObjectId,
        outer: &Baseline,
        excluded: &Patterns,
        edits: &mut Vec<SubmoduleEdits>,
    ) -> Result<ObjectId> {
        if self.holds_nothing(path)? {
            return Ok(start);
        }
        let none = Baseline::default();
        let baseline = outer.submodules.iter().find(|it| it.0 == **path).map_or(&none, |it| &it.1);
        let (inner, parent) = match self.submodule(path)? {
            Some(inner) => {
                let known = |head: &ObjectId| inner.repository.gix().has_object(head);
                let head = inner.own_repository().and_then(|own| head_of(&own)).filter(known);
                (inner, Some(head.unwrap_or(start)))
            }
            None => (self.unfilled(path, start)?, None),
        };
        let tree_of = |commit: Option<ObjectId>| match commit {
            Some(commit) => inner.repository.tree_of(&oid(commit)),
            None => Ok(oid(ObjectId::empty_tree(start.kind()))),
        };
        let tree = inner.snapshot(&tree_of(parent.and(Some(start)))?, baseline, excluded, edits)?;
        if tree != tree_of(parent)? {
            let Self { prefix: path, repository, .. } = inner;
            edits.push(SubmoduleEdits { path, repository, tree, parent: parent.map(oid) });
        }
        Ok(parent.unwrap_or(start))
    }

    fn holds_nothing(&self, path: &BStr) -> Result<bool> {
        let folder = self.path(path);
        files::inspect(&folder)?.map_or(Ok(()), |metadata| files::regain(&folder, &metadata))?;
        Ok(files::list(&folder)?.is_empty())
    }

    /// A submodule that omac left empty. If someone has cloned `commit` there, the clone's index
    /// tells which files are nobody's work.
    fn unfilled(&self, path: &BStr, commit: ObjectId) -> Result<Self> {
        let inner = self.inner(None, path);
        files::fresh_folder(&inner.private)?;
        if let Some(own) = inner.own_repository().filter(|own| head_of(own) == Some(commit)) {
            let tree = own.head_tree_id().ok().map(ObjectId::from);
            let index = Index::read(&own.index_path(), commit.kind());
            // Staging a file takes the tree out of the index.
            if tree.is_some() && index.is_ok_and(|index| index.tree() == tree) {
                copy_with_time(&own.index_path(), &inner.index_file()).at(&inner.private)?;
            }
        }
        Ok(inner)
    }

    /// The `.git` in the checkout, with none of its settings that could run a program.
    fn own_repository(&self) -> Option<gix::Repository> {
        gix::open_opts(&self.root, gix::open::Options::isolated()).ok()
    }
}

fn head_of(repository: &gix::Repository) -> Option<ObjectId> {
    Some(repository.head_id().ok()?.detach())
}
