//! Fixtures that no name gives away.

use super::change::{Change, Setting};
use super::parts::{Part, Version};
use super::role::{Role, among, extension, is_code, split};
use crate::scope::outside_scope;

/// For how many files of one change the base is searched.
const SEARCHES: usize = 8;

impl Change {
    /// The data files outside the scope that only tests and check scripts know of.
    pub(super) fn unnamed_fixtures(&self, setting: Setting<'_>) -> Vec<Part> {
        let is_candidate = |at: &usize| {
            let file = &self.files[*at];
            let is_data =
                among("json jsonl csv tsv txt yaml yml xml out in dat bin", extension(&file.path));
            is_data
                && file.old.is_some()
                && !file.path.contains("requirements")
                && !file.path.contains("package")
                && !outside_scope(setting.scope, std::slice::from_ref(&file.path)).is_empty()
                && self.part_at(*at).is_none()
        };
        let is_fixture = |at: &usize| {
            let (folder, name) = split(&self.files[*at].path);
            let readers = |text: &str| {
                let mut paths = if text.is_empty() { Vec::new() } else { (setting.mentions)(text) };
                paths.retain(|path| is_code(path));
                Some(paths).filter(|paths| !paths.is_empty())
            };
            let tests =
                |path: &String| Role::of(path).is_some() || self.reach.scripts.contains(path);
            readers(name)
                .or_else(|| readers(split(folder).1))
                .is_some_and(|it| it.iter().all(tests))
        };
        let fixtures = (0..self.files.len()).filter(is_candidate).take(SEARCHES).filter(is_fixture);
        let (old, new) = (Version::Base, Version::Commit);
        let part = |file| Part {
            file,
            role: Role::Data,
            old: old.clone(),
            new: new.clone(),
            alters: true,
            among_sources: false,
        };
        fixtures.map(part).collect()
    }
}
