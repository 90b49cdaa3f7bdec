//! Giving agents the delivery's documents, whether or not the user has committed them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError};

use super::{LocalEngine, Result, Shared};
use crate::agent::Handout;
use crate::git::{AtPath, files, overlay};

/// A larger file is no document.
const MAX_BYTES: u64 = 32 << 20;

/// A file or folder of the user's that every agent gets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Document {
    /// What agents know it as: `design`, `acceptance`, `manifest`, `project-rules` or another name.
    pub label: String,
    /// Where it is: absolute, or from the top of the user's working tree.
    pub path: PathBuf,
}

impl Document {
    /// The document at `path`.
    pub fn new(label: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        Self { label: label.into(), path: path.into() }
    }
}

impl LocalEngine {
    /// Names the documents for agents' checkouts, in place of any named before. Each is read from
    /// the user's working tree when an agent starts, and passed over while it does not exist. What
    /// the user has not committed of them enters no change.
    pub fn share(&self, documents: Vec<Document>) {
        *self.0.documents.lock().unwrap_or_else(PoisonError::into_inner) = documents.into();
    }
}

/// The documents that one agent got.
#[derive(Default)]
pub(super) struct Laid {
    pub handouts: Vec<Handout>,
    /// Whether any file of the checkout had to be written.
    pub wrote: bool,
    /// The uncommitted documents that the task's earlier work has taken into its change.
    pub taken: Vec<String>,
}

impl Shared {
    /// Lays the documents into `checkout`, without hiding what the task has `changed` in them.
    pub(super) fn lay_documents(&self, checkout: &Path, changed: &[String]) -> Result<Laid> {
        let documents = Arc::clone(&self.documents.lock().unwrap_or_else(PoisonError::into_inner));
        let (theirs, mut laid, mut paths) =
            (self.repository.work_tree(), Laid::default(), BTreeSet::new());
        for Document { label, path } in &*documents {
            let named = theirs.join(path);
            let Some(real) = files::if_present(named.canonicalize()).at(&named)? else { continue };
            // AGENTS.md is often a link to another file of the project.
            let places =
                Vec::from_iter([&named, &real].into_iter().filter_map(|it| inside(theirs, it)));
            for place in &places {
                let inner = files_in(&real)?;
                paths.extend(inner.iter().map(|it| PathBuf::from_iter(place.iter().chain(it))));
            }
            let text = read(&real)?.map(|bytes| String::from_utf8_lossy(&bytes).into());
            let path = places.first().map(|place| place.display().to_string());
            let path = path.or_else(|| text.is_none().then(|| real.display().to_string()));
            laid.handouts.push(Handout { label: label.clone(), path, text });
        }
        let changed = BTreeSet::from_iter(changed.iter().map(Path::new));
        for path in &paths {
            self.lay(checkout, path, changed.contains(path.as_path()), &mut laid)?;
        }
        Ok(laid)
    }

    /// The documents for an agent on another machine, which gets a folder's files one by one.
    pub(super) fn documents_to_send(&self) -> Result<Vec<Handout>> {
        let documents = Arc::clone(&self.documents.lock().unwrap_or_else(PoisonError::into_inner));
        let (theirs, mut handouts) = (self.repository.work_tree(), Vec::new());
        for Document { label, path } in &*documents {
            let named = theirs.join(path);
            let Some(real) = files::if_present(named.canonicalize()).at(&named)? else { continue };
            for inner in files_in(&real)? {
                let within = |top: &Path| PathBuf::from_iter(top.iter().chain(&inner));
                let bytes = read(&within(&real))?;
                let Some(text) = bytes.and_then(|it| String::from_utf8(it).ok()) else { continue };
                handouts.push(Handout {
                    label: within(label.as_ref()).display().to_string(),
                    path: inside(theirs, &within(&named)).map(|it| it.display().to_string()),
                    text: Some(text.into()),
                });
            }
        }
        Ok(handouts)
    }

    /// Adds to the checkout's file what the user has not committed.
    fn lay(&self, checkout: &Path, path: &Path, is_changed: bool, laid: &mut Laid) -> Result<()> {
        let to = checkout.join(path);
        if !files::has_no_link_above(checkout, path)?
            || files::inspect(&to)?.is_some_and(|it| !it.is_file())
        {
            return Ok(());
        }
        let Some(mut text) = read(&self.repository.work_tree().join(path))? else {
            return Ok(());
        };
        let (present, mut hides_change) = (read(&to)?, is_changed);
        if let Some(present) = present.as_ref().filter(|present| **present != text) {
            // What has landed since the user's last commit stays.
            let head = self.repository.find_revision("HEAD")?;
            let committed = head.and_then(|head| self.repository.text_at(&head, path.to_str()?));
            if let Some(committed) = committed.or((path == "AGENTS.md").then(String::new)) {
                text = overlay::combine(committed.as_bytes(), present, &text);
                hides_change = false;
            }
        }
        laid.taken.extend(path.to_str().filter(|_| hides_change).map(String::from));
        if hides_change || present.as_ref() == Some(&text) {
            return Ok(());
        }
        to.parent().map_or(Ok(()), fs::create_dir_all).at(&to)?;
        // Setup may have made it a hard link to a file elsewhere.
        let mode = files::inspect(&to)?.map(|metadata| metadata.permissions());
        files::remove(&to)?;
        fs::write(&to, text).at(&to)?;
        mode.map_or(Ok(()), |mode| fs::set_permissions(&to, mode)).at(&to)?;
        laid.wrote = true;
        Ok(())
    }
}

/// The files of the document at `real`, from there and in order. A file has one, the empty path.
fn files_in(real: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    files::walk(real, |file, metadata| {
        let inner = file.strip_prefix(real).unwrap_or(file);
        let is_hidden = inner.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
        if metadata.is_file() && !is_hidden {
            found.insert(inner.to_owned());
        }
        Ok(!is_hidden)
    })?;
    Ok(found)
}

/// `path` from the top of the working tree `theirs`, if it is a plain path in there.
fn inside(theirs: &Path, path: &Path) -> Option<PathBuf> {
    let parts = path.strip_prefix(theirs).ok()?.components();
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    parts.clone().all(is_plain).then(|| parts.collect())
}

/// The content of `file`, if it is a file of a document's size.
fn read(file: &Path) -> Result<Option<Vec<u8>>> {
    let metadata = files::if_present(fs::metadata(file)).at(file)?;
    let fits = metadata.is_some_and(|it| it.is_file() && it.len() <= MAX_BYTES);
    Ok(fits.then(|| fs::read(file)).transpose().at(file)?)
}
