//! The texts that a change is judged by, and commits that mix it with its base.

use gix::bstr::{BString, ByteSlice};
use gix::object::tree::EntryKind;
use gix::{ObjectId, Tree};
use omac_core::build;
use omac_evidence::Oid;
use omac_evidence::integrity::{ChangedFile, Edit, Version};

use super::repository::{object_id, oid};
use super::trees::Difference;
use super::{Error, Repository, Result};

/// A larger file is not read, and neither is any after this much of one change.
const FILE_BYTES: u64 = 8 << 20;
const CHANGE_BYTES: u64 = 256 << 20;

pub(super) type Entry = Option<(EntryKind, ObjectId)>;

/// What the base and the commit have at each changed path.
#[derive(Debug)]
pub(crate) struct Sides(Vec<(BString, [Entry; 2])>);

pub(super) fn entry(tree: &Tree<'_>, path: &[u8]) -> Result<Entry> {
    let found = tree.lookup_entry(path.split_str("/").map(BString::from))?;
    Ok(found.filter(|it| !it.mode().is_tree()).map(|it| (it.mode().kind(), it.object_id())))
}

/// A submodule or a file that is too large stands for itself by its id, as binary data.
fn text(
    gix: &gix::Repository,
    (kind, id): (EntryKind, ObjectId),
    left: &mut u64,
) -> Result<String> {
    let size = if kind == EntryKind::Commit { u64::MAX } else { gix.find_header(id)?.size() };
    if size > FILE_BYTES.min(*left) {
        return Ok(format!("\0{id}"));
    }
    *left -= size;
    Ok(gix.find_blob(id)?.data.to_str_lossy().into_owned())
}

impl Repository {
    /// The files that differ from `base` to `commit`, sorted by path.
    pub(crate) fn changed_files(
        &self,
        base: &Oid,
        commit: &Oid,
    ) -> Result<(Vec<ChangedFile>, Sides)> {
        let (gix, ids) = (self.gix(), [self.tree_of(base)?, self.tree_of(commit)?]);
        let mut differences = self.differences(&ids[0], &ids[1])?;
        differences.sort_by_cached_key(|it| it.path.to_string());
        let (mut files, mut sides, mut left) = (Vec::new(), Vec::new(), CHANGE_BYTES);
        for Difference { path, sides: entries, .. } in differences {
            let [old, new] = entries.map(|it| it.map(|it| text(&gix, it, &mut left)).transpose());
            files.push(build!(ChangedFile { path: path.to_string(), old: old?, new: new? }));
            sides.push((path, entries));
        }
        Ok((files, Sides(sides)))
    }

    /// The text of a commit's file, if it can be had.
    pub(crate) fn text_at(&self, commit: &Oid, path: &str) -> Option<String> {
        let gix = self.gix();
        let tree = gix.find_tree(object_id(&self.tree_of(commit).ok()?).ok()?).ok()?;
        text(&gix, entry(&tree, path.as_bytes()).ok()??, &mut { FILE_BYTES }).ok()
    }

    /// A commit on top of `onto` with `edits`. The same edits give the same commit, and no ref
    /// keeps it.
    pub(crate) fn mix(&self, onto: &Oid, sides: &Sides, edits: &[Edit]) -> Result<Oid> {
        let gix = self.gix();
        let tree = object_id(&self.tree_of(onto)?)?;
        let mut editor = gix.edit_tree(tree).map_err(Error::data)?;
        let mut written = Vec::new();
        for (at, version) in edits {
            let (path, [old, new]) = &sides.0[*at];
            let wanted = match version {
                Version::Base => *old,
                Version::Commit => *new,
                Version::Text(text) => {
                    let runs = new.or(*old).is_some_and(|it| it.0 == EntryKind::BlobExecutable);
                    let kind = if runs { EntryKind::BlobExecutable } else { EntryKind::Blob };
                    Some((kind, gix.write_blob(text)?.detach()))
                }
            };
            match wanted {
                Some(entry) => written.push((path, entry)),
                None => drop(editor.remove(path.as_bstr()).map_err(Error::data)?),
            }
        }
        // These come last, since a file may take the place of a folder.
        for (path, (kind, id)) in written {
            editor.upsert(path.as_bstr(), kind, id).map_err(Error::data)?;
        }
        let tree = oid(editor.write().map_err(Error::data)?);
        self.commit(&tree, onto, "A mixed tree for the integrity gates\n", Some(0))
    }

    /// Those of `texts` that are somewhere in a commit's files. None may span lines.
    pub(crate) fn find_texts(&self, commit: &Oid, texts: &[&str]) -> Result<Vec<String>> {
        self.search(commit, texts, &["-a", "-h", "-o"])
    }

    /// The paths of a commit's files that hold `text`.
    pub(crate) fn files_with(&self, commit: &Oid, text: &str) -> Result<Vec<String>> {
        let found = self.search(commit, &[text], &["-I", "-l", "-z"])?;
        Ok(found.iter().filter_map(|it| Some(it.split_once(':')?.1.into())).collect())
    }

    fn search(&self, commit: &Oid, texts: &[&str], options: &[&str]) -> Result<Vec<String>> {
        let search = self.plain_git("grep").args(options).args(["-F", "--no-color", "-f", "-"]);
        let search = search.args(["--no-line-number", "--no-column", commit, "--"]);
        match search.input(texts.join("\n")).run() {
            Ok(found) => Ok(found
                .data
                .to_str_lossy()
                .split_terminator(['\n', '\0'])
                .map(Into::into)
                .collect()),
            // It exits 1 when it finds none.
            Err(Error::Command { .. }) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}
