//! Which files test a file: those named after it, and those that change with it.

use std::collections::BTreeMap;

use omac_evidence::integrity::belongs_to_tests;

use super::Indexed;
use super::content::{Splitter, Term};
use super::history::Change;
use super::paths::subject;

/// Words in the paths of tests that say nothing of what is tested.
const FILLERS: &str = "test spec src unit integration it e2e";
const MOST: usize = 2;

pub(super) struct Tests<'a> {
    files: &'a [Indexed<'a>],
    changes: &'a [Change<'a>],
    fillers: Vec<Term>,
}

impl<'a> Tests<'a> {
    pub fn among(files: &'a [Indexed<'a>], changes: &'a [Change<'a>]) -> Self {
        Self { files, changes, fillers: Splitter::default().distinct(FILLERS) }
    }

    /// The tests of the file at `at`. A test has none.
    pub fn of(&self, at: usize) -> Vec<String> {
        let Indexed { file, named, .. } = &self.files[at];
        if belongs_to_tests(&file.path) {
            return Vec::new();
        }
        let is_test = |other: &&Indexed<'_>| {
            family(&other.file.path) == family(&file.path) && belongs_to_tests(&other.file.path)
        };
        let (name, path) = (letters(subject(&file.path)), letters(&file.path));
        let may_be = |it: &&Indexed<'_>| named.name.iter().any(|term| it.named.name.contains(term));
        // `tests/test_utils_log.py` tests `utils/log.py`, and `http/log_test.go` does not.
        let is_named_after = |test: &&Indexed<'_>| {
            let words = crate::words::words(test.file.path.rsplit_once('.').map_or("", |it| it.0));
            let terms = words.into_iter().flat_map(|word| word.parts);
            let mut terms = terms.map(|it| super::content::hash(it.as_bytes()));
            letters(subject(&test.file.path)).contains(&name)
                && terms.all(|term| named.all.contains(&term) || self.fillers.contains(&term))
        };
        let mut tests: Vec<_> =
            self.files.iter().filter(may_be).filter(is_test).filter(is_named_after).collect();
        tests.sort_by_key(|it| path.len().abs_diff(letters(&it.file.path).len()));

        let (mut together, mut commits) = (BTreeMap::new(), 0);
        for change in self.changes.iter().filter(|change| change.files.contains(&at)) {
            commits += 1;
            change.files.iter().for_each(|other| *together.entry(*other).or_insert(0) += 1);
        }
        let mut often: Vec<_> =
            together.into_iter().filter(|it| it.1 >= 2.max(commits / 4)).collect();
        often.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
        tests.extend(often.iter().map(|(other, _)| &self.files[*other]).filter(is_test));

        let mut paths: Vec<String> = Vec::new();
        for test in tests {
            if paths.len() < MOST && !paths.contains(&test.file.path) {
                paths.push(test.file.path.clone());
            }
        }
        paths
    }
}

/// The extension of `path`, the same for all that one test runner takes.
fn family(path: &str) -> &str {
    match path.rsplit_once('.').map_or("", |it| it.1) {
        "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => "js",
        "cc" | "cpp" | "h" | "hpp" => "c",
        "kt" => "java",
        other => other,
    }
}

fn letters(text: &str) -> String {
    text.to_lowercase().replace(['_', '-'], "")
}
