//! The working tree at one moment.

use omac_core::Millis;
use omac_core::evidence::Oid;
use omac_engines::git::{self, Current};
use omac_manifest::Config;
use serde::{Deserialize, Serialize};

use super::Call;
use super::store::{Note, Store};
use crate::Result;
use crate::project::{CONFIG, shown};
use crate::verify::Desk;

/// The working tree at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Look {
    pub at: Millis,
    pub stamp: Option<u64>,
    pub head: Oid,
    pub branch: Option<String>,
    /// A commit that holds the files. There is none in the middle of a merge.
    pub commit: Option<Oid>,
    /// That commit's tree, or else the stamp.
    pub content: String,
    /// The text of the config on disk, if it can be read. A missing one is empty.
    pub config: Option<String>,
}

impl Note for Look {
    const KIND: &str = "look";
}

impl Look {
    /// Whether the files are those of `other`.
    pub fn is_like(&self, other: &Self) -> bool {
        self.content == other.content && self.config == other.config
    }
}

impl Call<'_> {
    /// Starts no process if no file has been touched since the last look.
    pub(super) fn look(&self, store: &Store) -> Result<Look> {
        let repository = self.project.repository()?;
        let (head, stamp, config) = (repository.head()?, repository.stamp()?, self.config_text());
        let branch = match repository.current()? {
            Current::Branch(name) => Some(name),
            Current::Detached(_) => None,
        };
        let key = self.project.root().to_string_lossy();
        let is_current = |last: &Look| {
            stamp.is_some() && (last.stamp, &last.head, &last.config) == (stamp, &head, &config)
        };
        let last = store.get(&key)?.filter(|last| is_current(last) && last.commit.is_some());
        if let Some(last) = last {
            return Ok(Look { at: self.at, branch, ..last });
        }

        let checkout = self.parse(config.as_deref()).unwrap_or_default().checkout;
        let excluded = [checkout.copy, checkout.keep].concat();
        let commit = match repository.snapshot(&head, &excluded, &Desk::take(repository)?.path) {
            Err(git::Error::Unsettled) => None,
            commit => Some(commit?),
        };
        let content = match &commit {
            Some(commit) => repository.tree_of(commit)?.to_string(),
            None => stamp.unwrap_or(self.at).to_string(),
        };
        let look = Look { at: self.at, stamp, head, branch, commit, content, config };
        store.put(&key, &look)?;
        Ok(look)
    }

    pub(super) fn config_text(&self) -> Option<String> {
        let path = self.project.root().join(CONFIG);
        if path.exists() { omac_manifest::read_text(&path).ok() } else { Some(String::new()) }
    }

    /// The config with this text, or else the one on disk.
    pub(super) fn parse(&self, text: Option<&str>) -> Result<Config> {
        let name = shown(&self.project.root().join(CONFIG));
        Ok(text.map_or_else(|| Config::load(&name), |text| Config::parse(text, &name))?.0)
    }
}
