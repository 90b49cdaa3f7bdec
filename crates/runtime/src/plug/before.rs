//! What was there before, where that cannot be told from the files afterwards.
//!
//! Removing takes out what is written as omac writes it, and then whatever that leaves empty. Most
//! projects need no record for that. One that had an empty file, or an entry just like omac's, does.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::draft::{Draft, refusal};
use crate::Result;
use crate::settings::BOM;

const FILE: &str = ".omac-plug.json";
const VERSION: u32 = 1;
const ABOUT: &str = "What `omac plug --remove` must leave. Commit it with the files that it names.";

/// Places are `folder/`, `file` or `file#/key/key`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Before {
    version: u32,
    about: String,
    /// What held nothing, with the white space that it had.
    pub empty: BTreeMap<String, String>,
    /// Entries that the user had written as omac would.
    pub yours: BTreeSet<String>,
}

impl Before {
    pub fn load(draft: &mut Draft) -> Result<Self> {
        let Some(text) = draft.text(FILE)? else { return Ok(Self::default()) };
        let is_blank = |text: &String| text.trim().is_empty();
        match serde_json::from_str::<Self>(text.trim_start_matches(BOM)) {
            Ok(it) if it.version == VERSION && it.empty.values().all(is_blank) => Ok(it),
            _ => Err(refusal(format_args!(
                "{FILE} is damaged, or from a later omac; restore it or delete it"
            ))),
        }
    }

    /// Forgets the places that are not in, or above, one of these files.
    pub fn keep_only(&mut self, files: &[String]) {
        let matters = |place: &String| {
            let path = place.split_once("#/").map_or(place.as_str(), |(file, _)| file);
            files.iter().any(|file| file == path || (path.ends_with('/') && file.starts_with(path)))
        };
        self.empty.retain(|place, _| matters(place));
        self.yours.retain(matters);
    }

    pub fn store(&self, draft: &mut Draft) -> Result<()> {
        if *self != Self::load(draft)? {
            let whole = Self { version: VERSION, about: ABOUT.into(), ..self.clone() };
            let is_needed = !(self.empty.is_empty() && self.yours.is_empty());
            *draft.text(FILE)? = is_needed.then(|| format!("{:#}\n", serde_json::json!(whole)));
        }
        Ok(())
    }
}
