//! What the user has not committed. It is read, and made into a commit, without touching their
//! index, files, stash or branches.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::checkout::caches::is_cache;
use super::program::Git;
use super::repository::{object_id, oid};
use super::{AtPath, Error, Patterns, Repository, Result, files};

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
        if self.gix().state().is_some() {
            return Err(Error::Unsettled);
        }
        let home = self.common_dir().join("omac");
        files::private_folder(&home)?;
        let folder = tempfile::tempdir_in(&home).at(&home)?;
        let index = Index::copy(self, folder.path())?;
        let add = index.git("add").env("GIT_LITERAL_PATHSPECS", "0");
        add.args(["--all"]).args(ALL_BUT_OMAC).run()?;
        let tree = index.write_tree()?;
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

    /// Makes a child of `head` that holds the working tree, or gives `head` if the files are no
    /// different. No ref keeps it, and the same files give the same commit. Of the untracked files,
    /// tools' caches, omac's own folders and the paths or globs in `excluded` are left out.
    /// `scratch` is a folder that nobody else is using.
    pub fn snapshot(&self, head: &Oid, excluded: &[String], scratch: &Path) -> Result<Oid> {
        let excluded = Patterns::new(excluded).map_err(Error::data)?;
        let folder = scratch.join("snapshot");
        files::fresh_folder(&folder)?;
        let index = Index::copy(self, &folder)?;
        index.git("add").args(["--update"]).run()?;

        let others = index.git("ls-files").args(["-z", "--others", "--exclude-standard"]).run()?;
        let gix = self.gix();
        let parent = gix.find_commit(object_id(head)?)?;
        let (tracked, mut judged) = (parent.tree()?, HashMap::new());
        let mut is_left_out = |part| {
            let is_new = || matches!(tracked.lookup_entry_by_path(part), Ok(None));
            let is_tools = || is_cache(&self.work_tree().join(part)) && is_new();
            let judge = || Path::ends_with(part, ".omac") || is_tools();
            *judged.entry(part).or_insert_with(judge)
        };
        let mut added = Vec::new();
        for entry in others.data.split_inclusive(|&byte| byte == 0) {
            let path = Path::new(OsStr::from_bytes(entry.strip_suffix(b"\0").unwrap_or(entry)));
            let mut parts = path.ancestors().filter(|part| part.file_name().is_some());
            if !excluded.matches(path) && !parts.any(&mut is_left_out) {
                added.extend(entry);
            }
        }
        let add = index.git("update-index").args(["--add", "--remove", "-z", "--stdin"]);
        add.input(added).run()?;
        let tree = index.write_tree()?;
        files::remove(&folder)?;

        if tree == self.tree_of(head)? {
            return Ok(head.clone());
        }
        // The other branch's work would count as this one's.
        if gix.state() == Some(gix::state::InProgress::Merge) {
            return Err(Error::Unsettled);
        }
        let time = parent.time().map_err(Error::data)?;
        self.commit(&tree, head, "Uncommitted edits\n", Some(time.seconds))
    }

    /// The names at the top of a commit's tree.
    pub fn top_names(&self, commit: &Oid) -> Result<Vec<String>> {
        let gix = self.gix();
        let tree = gix.find_commit(object_id(commit)?)?.tree()?;
        Ok(tree.iter().flatten().map(|entry| entry.filename().to_string()).collect())
    }
}

/// A copy of the user's index, which can be changed freely.
struct Index<'a> {
    repository: &'a Repository,
    file: PathBuf,
}

impl<'a> Index<'a> {
    fn copy(repository: &'a Repository, folder: &Path) -> Result<Self> {
        let (theirs, file) = (repository.gix().index_path(), folder.join("index"));
        if let Some(about) = files::inspect(&theirs)? {
            // git rereads the files that are as new as the index, so the copy must not be newer.
            fs::copy(&theirs, &file)
                .and_then(|_| File::options().write(true).open(&file))
                .and_then(|copy| copy.set_modified(about.modified()?))
                .at(&file)?;
        }
        Ok(Self { repository, file })
    }

    fn git(&self, name: &'static str) -> Git {
        self.repository.git(&["core.splitIndex=false"], name).env("GIT_INDEX_FILE", &self.file)
    }

    fn write_tree(&self) -> Result<Oid> {
        Ok(oid(object_id(&self.git("write-tree").run()?.data.trim().to_str_lossy())?))
    }
}
