//! Reading targets, and keeping work under refs.

use std::collections::HashSet;

use gix::ObjectId;
use omac_core::{Observed, Target, build};
use omac_evidence::Oid;

use super::repository::{object_id, oid};
use super::{Error, Repository, Result};

impl Repository {
    /// The target's head, or what stands for it while the branch does not exist.
    pub fn head_of(&self, target: &Target) -> Result<Oid> {
        let branch = self.target_ref(&target.branch);
        if let Some(head) = self.resolve(&branch)? {
            return Ok(oid(head));
        }
        let source = target.cut_from.as_deref();
        let source_branch =
            source.and_then(|it| Some(self.target_ref(it.strip_prefix("refs/heads/")?)));
        let name = source_branch.as_deref().or(source).unwrap_or(&branch);
        let head = match object_id(name) {
            Ok(commit) => Some(commit).filter(|commit| self.gix().has_object(commit)),
            Err(_) => self.resolve(name)?,
        };
        head.map(oid).ok_or_else(|| Error::NoSuchRef(name.to_owned()))
    }

    /// Finds which of `landed`, oldest first, are not on the target, in one walk that ends at the
    /// oldest of them.
    pub(crate) fn observe(&self, target: &Target, landed: &[Oid]) -> Result<Observed> {
        self.refresh(target)?;
        let (gix, head) = (self.gix(), self.head_of(target)?);
        let ids = landed.iter().map(|id| object_id(id)).collect::<Result<Vec<_>>>()?;
        let mut unseen: HashSet<ObjectId> = ids.iter().copied().collect();
        if let Some(oldest) = ids.iter().find(|id| gix.has_object(id)) {
            let oldest = gix.find_commit(*oldest)?;
            let before = oldest.parent_ids().filter(|id| gix.has_object(id));
            for commit in gix.rev_walk([object_id(&head)?]).with_hidden(before).all()? {
                unseen.remove(&commit.map_err(Error::data)?.id);
                if unseen.is_empty() {
                    break;
                }
            }
        }
        let mut missing = Vec::new();
        for commit in ids.into_iter().filter(|id| unseen.contains(id)).map(oid) {
            // A pull request that omac saw merged late can be older than where the walk ended.
            if self.landing_remote().is_none() || !self.is_ancestor(&commit, &head)? {
                missing.push(commit);
            }
        }
        Ok(build!(Observed { head, missing }))
    }

    /// Keeps `commit` under the ref `name`. If that holds another commit, as it does when job ids
    /// have started again, the name gets a number. Gives the name that was used.
    pub(crate) fn pin(&self, name: &str, commit: &Oid) -> Result<String> {
        let (lock, id) = (self.writer()?, object_id(commit)?);
        let (mut free, mut number) = (name.to_owned(), 1);
        while let Some(held) = self.resolve(&free)? {
            if held == id {
                return Ok(free);
            }
            number += 1;
            free = format!("{name}-{number}");
        }
        let update = self.with_identity(self.plain_git("update-ref"));
        let update = update.args([&free, &**commit, ""]);
        self.moving(&free, None, &lock, || update.run_holding(&lock))?;
        Ok(free)
    }

    /// The names of the refs under `prefix`.
    pub(crate) fn refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        let gix = self.gix();
        let all = gix.references()?;
        Ok(all.prefixed(prefix)?.flatten().map(|found| found.name().to_string()).collect())
    }

    pub(crate) fn delete_refs(&self, names: &[String]) -> Result<()> {
        let input: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        let update = self.plain_git("update-ref").args(["--no-deref", "--stdin"]);
        update.input(input).run_holding(&self.writer()?).map(drop)
    }
}
