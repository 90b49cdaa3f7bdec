//! What the user has not committed. It is read, and made into a commit, without touching their
//! index, files, stash or branches.

use std::fs::{self, File};

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::repository::{object_id, oid};
use super::{AtPath, Error, Repository, Result, files};

/// Everything but omac's own folders.
const ALL_BUT_OMAC: [&str; 3] = ["--", ".", ":(exclude,glob)**/.omac/**"];

impl Repository {
    /// The commit that is checked out.
    pub fn head(&self) -> Result<Oid> {
        self.refuse_reftable()?;
        Ok(oid(self.gix().head()?.id().ok_or(Error::NoCommits)?))
    }

    /// The edited, staged and untracked paths outside `.omac`. An untracked folder is one path.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let status = (self.plain_git("status").env("GIT_OPTIONAL_LOCKS", "0"))
            .env("GIT_LITERAL_PATHSPECS", "0")
            .args(["--porcelain", "-z", "--no-renames", "--untracked-files=normal"])
            .args(["--ignore-submodules=dirty"])
            .args(ALL_BUT_OMAC)
            .run()?;
        let paths = status.data.split_str("\0").filter_map(|entry| entry.get(3..));
        Ok(paths.map(|path| path.to_str_lossy().into_owned()).collect())
    }

    /// Makes a child of `head` that holds the working tree, and keeps it under
    /// `refs/omac/<key>/`. An `earlier` such commit is returned if it is still up to date, and
    /// `head` itself if the files are no different.
    pub fn commit_uncommitted(&self, head: &Oid, earlier: Option<&Oid>, key: &str) -> Result<Oid> {
        let gix = self.gix();
        if gix.state().is_some() {
            return Err(Error::Unsettled);
        }
        let home = self.common_dir().join("omac");
        files::private_folder(&home)?;
        let folder = tempfile::tempdir_in(&home).at(&home)?;
        let (theirs, index) = (gix.index_path(), folder.path().join("index"));
        if let Some(about) = files::inspect(&theirs)? {
            // git rereads the files that are as new as the index, so the copy must not be newer.
            fs::copy(&theirs, &index)
                .and_then(|_| File::options().write(true).open(&index))
                .and_then(|copy| copy.set_modified(about.modified()?))
                .at(&index)?;
        }
        let git = |name| self.git(&["core.splitIndex=false"], name).env("GIT_INDEX_FILE", &index);
        git("add").env("GIT_LITERAL_PATHSPECS", "0").args(["--all"]).args(ALL_BUT_OMAC).run()?;
        let tree = oid(object_id(&git("write-tree").run()?.data.trim().to_str_lossy())?);
        if tree == self.tree_of(head)? {
            return Ok(head.clone());
        }
        if let Some(earlier) = earlier.filter(|it| self.tree_of(it).is_ok_and(|it| it == tree)) {
            return Ok(earlier.clone());
        }
        let message = "Edits that were uncommitted when omac started\n";
        let commit = self.commit_to_land(&tree, head, message, folder.path())?;
        self.pin(&format!("refs/omac/{key}/start/0"), &commit)?;
        Ok(commit)
    }

    /// The names at the top of a commit's tree.
    pub fn top_names(&self, commit: &Oid) -> Result<Vec<String>> {
        let gix = self.gix();
        let tree = gix.find_commit(object_id(commit)?)?.tree()?;
        Ok(tree.iter().flatten().map(|entry| entry.filename().to_string()).collect())
    }
}
