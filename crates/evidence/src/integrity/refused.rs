//! What no change may do: touch protected paths, or add credentials.

use std::collections::BTreeSet;

use super::change::ChangedFile;
use super::credentials::credentials;
use super::listed;
use crate::scope::outside_scope;
use crate::{Finding, FindingKind};

/// The finding for the files that are in `.omac/` or that `patterns` cover, if there are any.
pub fn protected(files: &[ChangedFile], patterns: &[String]) -> Option<Finding> {
    // On a Mac another letter case is the same file.
    let lower = |text: &String| text.to_lowercase();
    let patterns: Vec<_> = patterns.iter().map(lower).chain([".omac".into()]).collect();
    let paths: Vec<_> = files.iter().map(|file| lower(&file.path)).collect();
    let free: BTreeSet<_> = outside_scope(&patterns, &paths).into_iter().collect();
    let touched = files.iter().zip(&paths).filter(|(_, path)| !free.contains(path.as_str()));
    let paths: Vec<_> = touched.map(|(file, _)| file.path.clone()).collect();
    let verb = if paths.len() == 1 { "is" } else { "are" };
    let message = format!("{} {verb} protected, and may not be changed", listed(&paths));
    (!paths.is_empty()).then(|| Finding::new(FindingKind::ProtectedPath, message, paths))
}

/// A credential that none of the changed files had before.
#[non_exhaustive]
pub struct Added<'a> {
    /// The credential, for finding out whether the base has it elsewhere.
    pub secret: &'a str,
    /// What to report if it does not.
    pub finding: Finding,
}

/// The credentials that the changed files gain, each once.
pub fn added_credentials(files: &[ChangedFile]) -> Vec<Added<'_>> {
    let old = files.iter().filter_map(|file| file.old.as_deref());
    let secrets = |text| credentials(text).into_iter().map(move |found| &text[found.secret]);
    let mut known: BTreeSet<&str> = old.flat_map(secrets).collect();
    let mut added = Vec::new();
    for (path, text) in files.iter().filter_map(|file| Some((&file.path, file.new.as_deref()?))) {
        let (mut line, mut counted) = (1, 0);
        for found in credentials(text) {
            let secret = &text[found.secret.clone()];
            line += text[counted..found.whole.start].matches('\n').count() as u32;
            counted = found.whole.start;
            if known.insert(secret) {
                let message = format!("line {line} of {path} adds {}", found.kind);
                let finding = Finding::new(FindingKind::Credential, message, vec![path.clone()]);
                added.push(Added { secret, finding: Finding { line: Some(line), ..finding } });
            }
        }
    }
    added
}
