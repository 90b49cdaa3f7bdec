//! What people and planners wrote for a delivery, and the project's config, to be shown.

use std::path::Path;

use omac_core::Kind;
use omac_core::evidence::integrity;
use omac_engines::process::Environment;
use omac_manifest::{ConfigFile, Flow, read_text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::planning::Files;
use crate::project::{CONFIG, shown};
use crate::{Error, Project, Result};

const MASKED: &str = "[masked]";

/// A delivery's goal, design and acceptance flows.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Documents {
    /// What it is for.
    pub goal: Option<String>,
    /// Its design, or the latest draft of that.
    pub design: Option<String>,
    /// What final acceptance tries.
    pub flows: Vec<Flow>,
}

impl Project {
    /// A delivery's goal, design and acceptance flows.
    pub fn documents(&self, manifest: &Path) -> Result<Documents> {
        let manifest = self.parse(manifest)?;
        let state = self.read_with(&manifest, |_, _| {})?.state;
        let top = self.repository().map_or(self.root(), |it| it.work_tree());
        let planned = state.goal().and_then(|goal| Files::of(self, goal).ok()).map(|it| it.design);
        let file = manifest.meta.design_file.as_ref().map(|file| top.join(file)).or(planned);
        let file = file
            .filter(|it| self.holds(it) && it.is_file() && state.planning() != Some(Kind::Plan));
        let draft = || {
            let paper = state.paper(Kind::Plan).and_then(|id| state[id].paper.as_ref());
            let draft = paper.and_then(|it| Some(&it.draft.as_ref()?.text));
            Some(draft.or(state.goal()?.design.as_ref())?.to_string())
        };
        let design = file.and_then(|it| read_text(&it).ok()).or_else(draft);
        Ok(Documents {
            goal: self.goal_of(&manifest, &state),
            design: design.map(|it| integrity::redact(&it)),
            flows: manifest.acceptance.map(|it| it.flows).unwrap_or_default(),
        })
    }

    /// A manifest's acceptance document as it is written, with `_meta` to say where it is.
    pub fn acceptance_document(&self, manifest: &Path) -> Result<Value> {
        let manifest = self.parse(manifest)?;
        let file = manifest.acceptance_file();
        let text = manifest.acceptance.as_ref().map(|it| it.text().to_string());
        let found = text.is_some();
        let written = text.map(|text| ConfigFile::new(&file, text).get(None)).transpose()?;
        let mut document =
            written.flatten().filter(Value::is_object).unwrap_or(json!({"flows": []}));
        document["_meta"] = json!({"acceptance_file": file.to_string_lossy(), "found": found});
        Ok(document)
    }

    /// The config as it is written, less whatever may be a secret.
    pub fn masked_config(&self) -> Result<Value> {
        let path = shown(&self.root().join(CONFIG));
        if !path.exists() {
            return Err(Error::Request(format!(
                "there is no {}; `omac init` makes one",
                path.display()
            )));
        }
        let mut config = ConfigFile::open(&path)?.get(None)?.unwrap_or(json!({}));
        mask(&mut config, false, &self.environment());
        Ok(config)
    }
}

fn mask(value: &mut Value, is_secret: bool, environment: &Environment) {
    match value {
        Value::String(text) if is_secret => *text = MASKED.into(),
        Value::String(text) => *text = masked_words(&integrity::redact(&environment.mask(text))),
        Value::Array(items) => {
            let mut is_wanted = false;
            for item in items {
                let wants = item.as_str().is_some_and(wants_secret);
                mask(item, is_secret || std::mem::replace(&mut is_wanted, wants), environment);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let is_named = Environment::is_secret_name(key) && !member.is_object();
                mask(member, is_named && key != "trusted_keys", environment);
            }
        }
        _ => {}
    }
}

/// Whether the word after this one in a command is a secret.
fn wants_secret(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']);
    let is_name = (word.starts_with('-') && !word.contains(['=', ' '])) || word.ends_with(':');
    ["Bearer", "Basic", "-u", "--user"].contains(&word)
        || is_name && Environment::is_secret_name(word)
}

/// A webhook's address is its password, so of an address only the host stays.
fn masked_words(text: &str) -> String {
    let mut is_wanted = false;
    let masked = |piece: &str| {
        let word = piece.trim_end();
        if word.is_empty() {
            return piece.to_owned();
        }
        let space = &piece[word.len()..];
        let is_secret = std::mem::replace(&mut is_wanted, wants_secret(word));
        match (word.split_once('='), word.split_once("://")) {
            _ if is_secret => format!("{MASKED}{space}"),
            (Some((name, _)), _) if !name.contains('/') && Environment::is_secret_name(name) => {
                format!("{name}={MASKED}{space}")
            }
            (_, Some((scheme, rest))) => {
                let (place, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
                let host = place.rsplit('@').next().unwrap_or_default();
                let path = if path.len() > 1 { &format!("/{MASKED}") } else { path };
                format!("{scheme}://{host}{path}{space}")
            }
            _ => piece.to_owned(),
        }
    };
    text.split_inclusive(char::is_whitespace).map(masked).collect()
}
