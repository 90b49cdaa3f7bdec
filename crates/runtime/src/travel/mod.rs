//! The journal on a ref of the git remote, so that another machine can take a delivery over.
//!
//! Every push is a compare-and-swap, and nothing with an effect outside this machine is done before
//! its record has been pushed. So of two controllers only one can go on, whatever their clocks say.
//! The lease only keeps a second from displacing one that is alive.

mod claim;
mod courier;
mod shelf;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use omac_engines::Stop;
use omac_manifest::EngineKind;

pub(crate) use self::courier::Courier;
use self::shelf::Shelf;
use crate::driver::Clock;
use crate::folder::Folder;
use crate::session::Claim;
use crate::{Error, Journal, Progress, Project, Result, Watcher};

/// How long a command that only reads waits for the remote, before it makes do with what is here.
const READER_PATIENCE: Duration = Duration::from_secs(10);

/// How often a run that waits to take over looks at the lease.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// Why a journal cannot be taken from the remote, or kept there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TravelError {
    /// Another machine holds the lease.
    #[error(
        "an omac on another machine is running this delivery; stop it there, or wait for it. If \
         it has died, a run here takes over within {} s",
        left.as_secs() + 1
    )]
    Driven {
        /// What is left of its lease.
        left: Duration,
        /// The commit at which the journal's ref is.
        tip: String,
    },
    /// Another machine has pushed to the journal since this one did.
    #[error(
        "an omac on another machine has taken this delivery over, so this one has stopped; its \
         agents' runs go on there"
    )]
    Displaced,
    /// Both journals hold work that the other lacks.
    #[error(
        "this machine's journal and the one at {0} each hold work that the other lacks; to go on \
         from the remote's, drop this one with `omac clean --force --forget MANIFEST`"
    )]
    Forked(String),
    /// The ref has a format that this version does not know.
    #[error("a later omac wrote the journal at {0}; upgrade omac")]
    Newer(String),
    /// The ref holds something else.
    #[error(
        "{place} does not hold a journal ({why}); delete that ref, and the machine that last \
         ran the delivery pushes it again"
    )]
    Unreadable {
        /// The remote and the ref.
        place: String,
        /// What is wrong with it.
        why: String,
    },
    /// The remote does not take the push.
    #[error("{place} does not take the journal; allow omac to push that ref. It said:\n{said}")]
    Refused {
        /// The remote and the ref.
        place: String,
        /// What it said.
        said: String,
    },
}

/// A journal to read, which may be a copy that goes when this does.
pub(crate) struct Readable(PathBuf, #[expect(dead_code)] Option<tempfile::TempDir>);

impl Deref for Readable {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Project {
    /// Where the delivery's journal is kept on the remote, if it is. A task of `omac run` has a
    /// manifest that no other machine has.
    fn shelf(&self, folder: &Folder) -> Result<Option<Shelf>> {
        let travels = self.config.engine == EngineKind::Multica && self.goal.is_none();
        travels.then(|| Ok(Shelf::new(self.repository()?, self.remote()?, &folder.key))).transpose()
    }

    /// Brings the journal of the locked `folder` up to date, and takes the lease on it.
    pub(crate) fn take_lease(&self, folder: &Folder, stop: &Stop) -> Result<Option<Courier>> {
        let lease = Duration::from_secs(self.config.landing.lease_seconds);
        self.shelf(folder)?
            .map(|shelf| claim::claim(shelf.until(stop), folder, lease, stop))
            .transpose()
    }

    /// Claims the delivery of `manifest`. If another machine holds the lease, this waits to see
    /// whether that one is alive.
    pub(crate) async fn claim_when_free(
        &self,
        manifest: &Path,
        listens: bool,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Claim> {
        let open = || Claim::for_run(self, manifest, listens, stop);
        let (left, watched) = match open() {
            Err(Error::Travel(TravelError::Driven { left, tip })) => (left, tip),
            opened => return opened,
        };
        let said = format!(
            "another machine has this delivery; taking over in {} s, unless it is still running",
            left.as_secs() + 1
        );
        watcher.progress(&[Progress::info("takeover_wait", Clock::after(0).now(), said)]);
        let until = Instant::now() + left;
        loop {
            let pause = until.saturating_duration_since(Instant::now()).min(LOOK_AGAIN);
            stop.run_until_cancelled(tokio::time::sleep(pause)).await;
            if stop.is_cancelled() {
                let left = until.saturating_duration_since(Instant::now());
                return Err(TravelError::Driven { left, tip: watched }.into());
            } else if Instant::now() >= until {
                Folder::of(self, manifest)?.note_lapse(&watched)?;
            }
            match open() {
                Err(Error::Travel(TravelError::Driven { tip, .. })) if tip == watched => {}
                opened => return opened,
            }
        }
    }

    /// The newest journal of the delivery: the remote's, if another machine has gone on with it.
    pub(crate) fn readable(&self, manifest: &Path) -> Result<Readable> {
        let folder = Folder::of(self, manifest)?;
        let ours = Readable(folder.journal(), None);
        let Ok(Some(shelf)) = self.shelf(&folder) else { return Ok(ours) };
        // While a run is going here, the remote has nothing newer.
        if folder.is_locked() {
            return Ok(ours);
        }
        let (stop, (_waiting, ended)) = (Stop::new(), std::sync::mpsc::channel::<()>());
        let mut shelf = shelf.until(&stop);
        std::thread::spawn(move || {
            let _ = ended.recv_timeout(READER_PATIENCE);
            stop.cancel();
        });
        let tip = match shelf.find() {
            Ok(Some(tip)) if !claim::has(&ours, &tip)? => tip,
            Err(error) if !ours.exists() => return Err(error),
            _ => return Ok(ours),
        };
        let (text, temp) = (shelf.text(&tip)?, std::env::temp_dir());
        let copy = tempfile::tempdir().map_err(Error::at(&temp))?;
        let path = copy.path().join("journal.db");
        Journal::open(&path)?.import(&shelf.rows(&text, &tip)?)?;
        Ok(Readable(path, Some(copy)))
    }

    /// Deletes the remote's copy of the journal in the locked `folder`, unless that has more in it.
    /// Gives its name, if there is one to delete.
    pub(crate) fn forget_remotely(&self, folder: &Folder, dry_run: bool) -> Result<Option<String>> {
        let Some(mut shelf) = self.shelf(folder)? else { return Ok(None) };
        let Some(tip) = shelf.find()? else { return Ok(None) };
        // A damaged journal is forgotten so that the remote's can take its place.
        if !claim::has(&folder.journal(), &tip).unwrap_or(false) {
            return Ok(None);
        }
        claim::refuse_if_driven(folder, &tip)?;
        if !dry_run {
            shelf.swap(Some(&tip.commit), None)?;
        }
        Ok(Some(shelf.place()))
    }
}
