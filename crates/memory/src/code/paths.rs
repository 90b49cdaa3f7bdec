//! What a file's path says about it.

use super::content::{Splitter, Term};

/// The terms of a path.
#[derive(Debug)]
pub(super) struct Named {
    /// Those of the file's name. A file that stands for its folder has that name.
    pub name: Vec<Term>,
    /// Those of the folder that it is in.
    pub folder: Vec<Term>,
    /// Those of all of the path.
    pub all: Vec<Term>,
}

impl Named {
    pub fn of(path: &str, splitter: &mut Splitter) -> Self {
        let folder = path.rsplit('/').nth(1).unwrap_or_default();
        let [name, folder, all] = [subject(path), folder, path].map(|it| splitter.distinct(it));
        Self { name, folder, all }
    }
}

/// A file's name less its extension, or its folder's name if it is a `mod.rs` or the like.
pub(super) fn subject(path: &str) -> &str {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let stem = name.rsplit_once('.').map(|it| it.0).filter(|it| !it.is_empty()).unwrap_or(name);
    let stands_for_folder = matches!(stem, "mod" | "index" | "__init__");
    parts.next().filter(|_| stands_for_folder).unwrap_or(stem)
}
