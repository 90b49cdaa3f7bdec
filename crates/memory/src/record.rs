//! A record, and how far it is trusted.

use std::time::SystemTime;

use omac_evidence::receipt::hex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::{Cite, Error, Files, Freshness, Kind, Result};

/// Milliseconds since 1970.
pub type Millis = u64;

/// The time now.
pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// `at` in RFC 3339, to the second.
pub fn timestamp(at: Millis) -> String {
    jiff::Timestamp::from_second((at / 1000).cast_signed()).unwrap_or_default().to_string()
}

/// One thing that the repository has learned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The same whenever its source is read.
    pub id: String,
    /// What sort of thing it says.
    pub kind: Kind,
    /// One line.
    pub title: String,
    /// A few sentences.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// The rest, such as a failure's output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub details: String,
    /// More words to find it by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The files that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Cite>,
    /// Where to read more.
    pub source: Source,
    /// Whose words these are.
    pub origin: Origin,
    /// A person has let this text into prompts. Only [`Batch::approve`](crate::Batch::approve) sets it.
    #[serde(default)]
    pub(crate) approved: bool,
    /// It was already stale where it was imported from.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) outdated: bool,
    /// When it was first learned.
    pub created_at: Millis,
    /// When it last changed.
    pub updated_at: Millis,
    /// What an import held besides, to be written back.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) extra: Map<String, Value>,
}

/// Where a record comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// `journal`, `manual`, `doc`, `git`, `code`, `transcript`, or what an import said.
    #[serde(rename = "type")]
    pub kind: String,
    /// The place in it: a path and a heading, a commit, or a delivery and a node.
    #[serde(rename = "ref")]
    pub reference: String,
}

impl Source {
    /// The place `reference` in a source of this `kind`.
    pub fn new(kind: impl Into<String>, reference: impl Into<String>) -> Self {
        Self { kind: kind.into(), reference: reference.into() }
    }
}

/// Whose words a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// omac saw it happen.
    Observed,
    /// A person added it.
    Person,
    /// It is in the repository's files or history.
    Repository,
    /// An agent wrote it.
    Agent,
    /// It was imported.
    Import,
}

impl Origin {
    /// Whether its words may enter a prompt without approval.
    pub fn is_trusted(self) -> bool {
        !matches!(self, Self::Agent | Self::Import)
    }
}

impl Record {
    /// The most characters in a title.
    pub const TITLE: usize = 100;
    /// The most bytes in all of a record's text.
    pub const BYTES: usize = 1 << 20;

    /// A record made now, whose id is [that of](Self::id_of) its kind and `key`. The title is the
    /// first line of `title`, cut to length.
    pub fn new(kind: Kind, origin: Origin, key: &[&str], title: &str) -> Self {
        Self {
            id: Self::id_of(kind, key),
            title: Self::title_of(title),
            ..Self::blank(kind, origin)
        }
    }

    pub(crate) fn blank(kind: Kind, origin: Origin) -> Self {
        let at = now();
        Self {
            id: String::new(),
            kind,
            title: String::new(),
            summary: String::new(),
            details: String::new(),
            tags: Vec::new(),
            files: Vec::new(),
            source: Source::new("manual", ""),
            origin,
            approved: false,
            outdated: false,
            created_at: at,
            updated_at: at,
            extra: Map::new(),
        }
    }

    /// The kind's name and twelve digits of a hash of `key`.
    pub fn id_of(kind: Kind, key: &[&str]) -> String {
        format!("{kind}-{}", hex(&Sha256::digest(key.join("\0"))[..6]))
    }

    /// The first line of `text`, short enough for a title.
    pub fn title_of(text: &str) -> String {
        Self::shortened(text.trim().lines().next().unwrap_or_default().trim(), Self::TITLE)
    }

    /// `text` in at most `most` characters, and without its secrets, since half of one would not be
    /// recognised later.
    pub fn shortened(text: &str, most: usize) -> String {
        let text = crate::secrets::masked(text);
        if text.chars().nth(most).is_none() {
            return text;
        }
        let cut: String = text.chars().take(most.saturating_sub(1)).collect();
        let whole_words = cut.rfind(' ').filter(|end| *end > cut.len() / 2);
        format!("{}…", &cut[..whole_words.unwrap_or(cut.len())])
    }

    /// Whether its words may enter a prompt: omac, a person or the repository is their author, or
    /// a person has approved them.
    pub fn is_trusted(&self) -> bool {
        self.approved || self.origin.is_trusted()
    }

    /// Whether the code that it cites is still as it was.
    pub fn freshness(&self, files: &dyn Files) -> Freshness {
        let each = self.files.iter().map(|cite| cite.freshness(files));
        each.chain(self.outdated.then_some(Freshness::Stale)).max().unwrap_or(Freshness::Unanchored)
    }

    /// Refuses a record that cannot be stored.
    pub(crate) fn check(&self) -> Result<()> {
        let texts = [&self.title, &self.summary, &self.details].into_iter().chain(&self.tags);
        let (bytes, most) = (texts.map(String::len).sum::<usize>(), Self::BYTES);
        Err(Error::Invalid(if bytes > most {
            format!(
                "a record has {bytes} bytes of text, and the limit is {most}; shorten or split it"
            )
        } else if self.title.trim().is_empty() {
            "a record's title is blank; give it one".into()
        } else if !(1..=256).contains(&self.id.len())
            || self.id.trim() != self.id
            || self.id.contains(char::is_control)
        {
            "a record's id must be one line of 1 to 256 bytes, with no space around it".into()
        } else {
            return Ok(());
        }))
    }

    /// Whether a prompt could not tell the two apart.
    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        (self.kind, &self.title, &self.summary) == (other.kind, &other.title, &other.summary)
            && (&self.details, &self.tags, &self.source)
                == (&other.details, &other.tags, &other.source)
            && self.paths().eq(other.paths())
    }

    /// The paths that it cites.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|cite| cite.path.as_str())
    }
}
