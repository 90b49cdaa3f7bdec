//! Keeping the user's uncommitted lines apart from a worker's, in a file that both have edited.

use std::collections::BTreeMap;

use gix::bstr::ByteSlice;
use omac_evidence::Oid;
use similar::{Algorithm, DiffTag};

use super::mixed::entry;
use super::repository::{object_id, oid};
use super::{Error, Repository, Result};

/// What one version did to the lines of another.
struct Edits<'a> {
    /// For each old line: what stands for it, unless it is gone.
    kept: Vec<Option<&'a [u8]>>,
    /// The new lines, by the old line that they come before.
    added: BTreeMap<usize, Vec<&'a [u8]>>,
}

impl<'a> Edits<'a> {
    fn between(old: &'a [u8], new: &'a [u8]) -> Self {
        // A checkout may have other line endings than its commit.
        let (before, after) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
        let lines = Vec::from_iter(new.lines_with_terminator());
        let mut edits = Self { kept: vec![None; before.len()], added: BTreeMap::new() };
        let deadline = Some(std::time::Instant::now() + std::time::Duration::from_secs(5));
        for step in
            similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, deadline)
        {
            match step.as_tag_tuple() {
                (DiffTag::Equal, old, new) => {
                    old.zip(new).for_each(|(old, new)| edits.kept[old] = Some(lines[new]))
                }
                (_, old, new) => edits.added.entry(old.start).or_default().extend(&lines[new]),
            }
        }
        edits
    }
}

/// `base` with the edits of both `first` and `second`. There is never a conflict: where both add
/// lines, those of `first` come first.
pub(crate) fn combine(base: &[u8], first: &[u8], second: &[u8]) -> Vec<u8> {
    let (first, second) = (Edits::between(base, first), Edits::between(base, second));
    let mut text = Vec::new();
    for at in 0..=first.kept.len() {
        let (ours, theirs) = (first.added.get(&at), second.added.get(&at));
        let added = ours.into_iter().chain(theirs.filter(|_| theirs != ours)).flatten();
        let kept = first.kept.get(at).and_then(|line| second.kept[at].and(*line));
        for line in added.copied().chain(kept) {
            if text.last().is_some_and(|end| *end != b'\n') {
                text.push(b'\n');
            }
            text.extend(line);
        }
    }
    text
}

impl Repository {
    /// The tree `left`, which a worker made from `laid`, as if it had been made from `start`.
    pub(crate) fn without_overlay(&self, start: &Oid, laid: &Oid, left: &Oid) -> Result<Oid> {
        let gix = self.gix();
        let tree = |id| Ok::<_, Error>(gix.find_tree(object_id(id)?)?);
        let trees = [tree(start)?, tree(laid)?, tree(left)?];
        let mut editor = gix.edit_tree(object_id(left)?)?;
        let data = |id| Ok::<_, Error>(gix.find_blob(id)?.take_data());
        for path in self.differences(start, laid)?.into_iter().map(|it| it.path) {
            let [start, laid, left] = trees.each_ref().map(|tree| entry(tree, &path));
            let (start, Some(laid), Some((kind, left))) = (start?, laid?, left?) else { continue };
            let wanted = match start {
                _ if left == laid.1 => start,
                Some((_, id)) if id == left => continue,
                // A few lines of a document that is new to git would mean nothing. Rules do.
                None if path != "AGENTS.md" => continue,
                _ => {
                    let before = start.map(|it| data(it.1)).transpose()?.unwrap_or_default();
                    let text = combine(&data(laid.1)?, &before, &data(left)?);
                    let id = gix.write_blob(&text)?.detach();
                    (start.is_some() || !text.is_empty()).then_some((kind, id))
                }
            };
            match wanted {
                Some((kind, id)) => editor.upsert(path.as_bstr(), kind, id)?,
                None => editor.remove(path.as_bstr())?,
            };
        }
        Ok(oid(editor.write()?))
    }

    /// The tree `left`, less those of `paths` that `base` lacks and that it has just as the user's
    /// working tree does. A worker that undoes its edit of such a file has not added it.
    pub(crate) fn without_copies(&self, base: &Oid, left: &Oid, paths: &[String]) -> Result<Oid> {
        if paths.is_empty() {
            return Ok(left.clone());
        }
        let gix = self.gix();
        let (old, new) = (gix.find_tree(object_id(base)?)?, gix.find_tree(object_id(left)?)?);
        let mut editor = gix.edit_tree(object_id(left)?)?;
        for path in paths {
            if let (None, Some((_, id))) =
                (entry(&old, path.as_ref())?, entry(&new, path.as_ref())?)
                && let Ok(theirs) = std::fs::read(self.work_tree().join(path))
                && gix.find_blob(id)?.data == theirs
            {
                editor.remove(path.as_str())?;
            }
        }
        Ok(oid(editor.write()?))
    }
}
