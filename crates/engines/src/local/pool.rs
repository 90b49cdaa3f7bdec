//! The pools of checkouts, which all deliveries in a repository share.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use omac_core::JobId;
use regex::Regex;

use super::claim::{self, Claim};
use super::home::Home;
use super::{LocalEngine, Result};
use crate::git::{AtPath, Checkout, Lock, Repository, Sight, files};

/// The folder in a slot that holds the checkout's files.
pub(super) const TREE: &str = "tree";

/// Agents and checks never share a checkout, so nothing that an agent keeps can sway a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pool {
    Agents,
    Checks,
    /// Held-out checks. No other command can see these.
    HeldOut,
}

/// One place in a pool, held by this process.
#[derive(Debug)]
pub(super) struct Slot {
    pub(super) number: u32,
    pub(super) folder: PathBuf,
    lock: Lock,
    sight: Sight,
}

impl Pool {
    pub(super) const ALL: [Self; 3] = [Self::Agents, Self::Checks, Self::HeldOut];

    fn name(self) -> &'static str {
        match self {
            Self::Agents => "agents",
            Self::Checks => "checks",
            Self::HeldOut => "held",
        }
    }

    pub(super) fn path(self, home: &Home) -> PathBuf {
        home.path().join(self.name())
    }

    pub(super) fn folder(self, home: &Home, number: u32) -> PathBuf {
        self.path(home).join(number.to_string())
    }

    pub(super) fn lock(self, home: &Home, number: u32) -> PathBuf {
        home.lock(&format!("{}-{number}", self.name()))
    }

    /// The numbers of the slots that exist.
    pub(super) fn numbers(self, home: &Home) -> Result<Vec<u32>> {
        let folders = files::list(&self.path(home))?;
        let number = |folder: &PathBuf| folder.file_name()?.to_str()?.parse().ok();
        Ok(folders.iter().filter_map(number).collect())
    }

    /// Takes a slot, unless someone has it.
    pub(super) fn try_take(self, home: &Home, number: u32) -> Result<Option<Slot>> {
        let lock = Lock::try_take(&self.lock(home, number))?;
        let folder = self.folder(home, number);
        Ok(lock.map(|lock| Slot { number, sight: home.sight(&folder), folder, lock }))
    }

    /// Takes the slots whose last user died before it had finished with them.
    pub(super) fn abandoned(self, home: &Home) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for number in self.numbers(home)? {
            if claim::file(&self.folder(home, number)).exists() {
                slots.extend(self.try_take(home, number)?);
            }
        }
        Ok(slots)
    }

    /// Takes the first free slot from `number` on. Low numbers are used most, so they are warm.
    fn take_from(self, home: &Home, mut number: u32) -> Result<Slot> {
        loop {
            if let Some(slot) = self.try_take(home, number)? {
                return Ok(slot);
            }
            number += 1;
        }
    }
}

/// `output` with each path into a checkout, of any machine, given from the top of the repository.
pub fn relative_to_checkout(output: &str) -> Cow<'_, str> {
    static CHECKOUT: LazyLock<Regex> = LazyLock::new(|| {
        let (folder, pools) = (r#"/[^/\n"'=:(]*[^/\s"'=:(]"#, Pool::ALL.map(Pool::name).join("|"));
        let slot = format!("-[0-9a-f]{{8}}/(?:{pools})/[0-9]+/{TREE}");
        Regex::new(&format!(r"(?:file://)?(?:{folder})+{slot}(/|\b)")).expect("a valid pattern")
    });
    CHECKOUT
        .replace_all(output, |found: &regex::Captures| if found[1].is_empty() { "." } else { "" })
}

impl Slot {
    /// The checkout's files.
    pub(super) fn tree(&self) -> PathBuf {
        self.folder.join(TREE)
    }

    /// The temp folder of setup and checks.
    pub(super) fn temp(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    /// Puts a `.git` that is no repository above the checkout. If the checkout loses its own, git
    /// stops there with an error, and does not go on to find one such as the user's home folder.
    fn fence(&self) -> Result<()> {
        let fence = self.folder.join(".git");
        files::remove(&fence)?;
        Ok(std::fs::write(&fence, "The checkout below has lost its own .git\n").at(&fence)?)
    }

    pub(super) fn checkout(&self, repository: &Repository) -> Checkout<'_> {
        Checkout::new(repository, self.tree(), self.folder.join("git"), &self.lock, &self.sight)
    }
}

impl LocalEngine {
    /// Takes a slot that holds nobody's unsaved work, and claims it for a job. [`Self::settle`]
    /// gives it back.
    pub(super) async fn lease(&self, pool: Pool, job: JobId) -> Result<Arc<Slot>> {
        let mut next = 0;
        loop {
            let take = move |shared: &super::Shared| {
                shared.home.create()?;
                shared.check_room()?;
                pool.take_from(&shared.home, next)
            };
            let slot = Arc::new(self.work(take).await?);
            match self.settle(&slot).await {
                Ok(()) => {
                    Claim::new(&self.0.records, job).put(&slot)?;
                    return slot.fence().map(|()| slot);
                }
                // What cannot be saved stays where it is.
                Err(_) if claim::file(&slot.folder).exists() => next = slot.number + 1,
                Err(error) => return Err(error),
            }
        }
    }
}
