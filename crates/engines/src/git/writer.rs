//! Changing refs one at a time, and tidying up after a git that was killed doing so.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use omac_evidence::Oid;
use serde::{Deserialize, Serialize};

use super::repository::object_id;
use super::{AtPath, Error, Lock, Repository, Result, files};

/// git takes its locks within this time of starting. A later one is someone else's.
const LOCKING: Duration = Duration::from_secs(10);
/// A living git holds a lock on a ref for less than this.
const HOLDING: Duration = Duration::from_secs(1);

/// What a git is about to do. It is on disk for as long as that git may be running.
#[derive(Serialize, Deserialize)]
struct Note {
    /// The ref that moves.
    name: String,
    /// The worktree that git runs in.
    work_tree: OsString,
    /// The commits between which that worktree's files move, if they do.
    files: Option<(Oid, Oid)>,
}

impl Repository {
    /// The lock that every omac, and every git that one starts, holds while it changes a ref.
    pub(crate) fn writer(&self) -> Result<Lock> {
        let file = self.note_file();
        file.parent().map_or(Ok(()), files::private_folder)?;
        let lock = Lock::take(&file.with_file_name(".writer"))?;
        if let Some(started) = modified(&file) {
            let note = serde_json::from_slice::<Note>(&fs::read(&file).at(&file)?);
            // Whatever cannot be tidied up is reported when it is in the way.
            let _ = note.map(|note| note.tidy_up(started, &lock));
            files::remove(&file)?;
        }
        Ok(lock)
    }

    /// Does `work`, in which git moves the ref `name` and, between the commits `files`, this
    /// worktree's files. If git gives up half way, the files are put back.
    pub(super) fn moving<T>(
        &self,
        name: &str,
        files: Option<(Oid, Oid)>,
        lock: &Lock,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let note = Note { name: name.into(), work_tree: self.work_tree().into(), files };
        let (file, json) = (self.note_file(), serde_json::to_vec(&note).map_err(Into::into));
        json.and_then(|json| fs::write(&file, json)).at(&file)?;
        let result = work();
        let _ = match (&result, modified(&file)) {
            (Err(Error::Killed(..)), Some(started)) => note.tidy_up(started, lock),
            // A git that exits removes its own locks.
            (Err(_), Some(started)) => note.put_files_back(self, started, lock),
            _ => Ok(()),
        };
        files::remove(&file)?;
        result
    }

    fn note_file(&self) -> PathBuf {
        self.common_dir().join("omac/.moving")
    }
}

impl Note {
    fn tidy_up(&self, started: SystemTime, lock: &Lock) -> Result<()> {
        let Some(repository) = Repository::at(self.work_tree.as_ref())? else { return Ok(()) };
        let (gix, common) = (repository.gix(), repository.common_dir());
        let mut locked = vec![common.join(&self.name), gix.git_dir().join("HEAD")];
        if self.files.is_some() {
            locked.push(common.join("packed-refs"));
            locked.extend(["ORIG_HEAD", "AUTO_MERGE"].map(|name| gix.git_dir().join(name)));
        }
        // git lets go of the index before it moves the ref.
        if self.unfinished(&repository)?.is_some() {
            locked.push(gix.index_path());
        }
        for path in locked.iter().map(|path| path.with_added_extension("lock")) {
            let Some(taken) = modified(&path) else { continue };
            if (started..started + LOCKING).contains(&taken) {
                std::thread::sleep(HOLDING.saturating_sub(taken.elapsed().unwrap_or_default()));
                if modified(&path) == Some(taken) {
                    files::remove(&path)?;
                }
            }
        }
        self.put_files_back(&repository, started, lock)
    }

    /// The commits between which the files move, if the ref is still at the first.
    fn unfinished(&self, repository: &Repository) -> Result<Option<&(Oid, Oid)>> {
        let Some(commits) = &self.files else { return Ok(None) };
        Ok((repository.resolve(&self.name)? == Some(object_id(&commits.0)?)).then_some(commits))
    }

    /// Removes what git wrote and restores the index's files there. A file counts as git's only if
    /// it is new and holds nothing but the start of what git had to write, so no edit is lost.
    fn put_files_back(
        &self,
        repository: &Repository,
        since: SystemTime,
        lock: &Lock,
    ) -> Result<()> {
        let Some((from, to)) = self.unfinished(repository)? else { return Ok(()) };
        let (root, mut paths, mut begun) = (repository.work_tree(), Vec::new(), false);
        for file in repository.differences(&repository.tree_of(from)?, &repository.tree_of(to)?)? {
            let path = Path::new(OsStr::from_bytes(&file.path));
            let full = root.join(path);
            if modified(&full) >= Some(since)
                && files::has_no_link_above(root, path)?
                && holds_start_of(repository, to, path)
            {
                files::remove(&full)?;
                // The folders that git made for it go too; the others are not empty.
                let _ = full.ancestors().skip(1).try_for_each(fs::remove_dir);
                begun = true;
            }
            paths.extend(file.path.iter().chain(b"\0"));
        }
        if begun {
            // Without `--force` it writes only the files that are missing.
            let restore = repository.plain_git("checkout-index").args(["-q", "-z", "--stdin"]);
            restore.input(paths).run_holding(lock)?;
        }
        Ok(())
    }
}

/// Whether the worktree's file at `path` is all or a first part of what `commit` has there.
fn holds_start_of(repository: &Repository, commit: &Oid, path: &Path) -> bool {
    let (file, mut name) = (repository.work_tree().join(path), OsString::from(&**commit));
    name.extend([":".as_ref(), path.as_os_str()]);
    let link = fs::read_link(&file).map(|target| target.into_os_string().into_vec());
    link.or_else(|_| fs::read(&file)).is_ok_and(|found| {
        let whole = repository.plain_git("cat-file").args(["--filters".as_ref(), &*name]).run();
        whole.is_ok_and(|whole| whole.data.starts_with(&found))
    })
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
