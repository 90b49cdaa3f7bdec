//! Fixtures that no name gives away.

use super::change::{Change, Setting};
use super::parts::{Part, Version};
use super::reach::Read;
use super::role::{Role, among, extension, is_code, split, stem};
use crate::report::pattern;
use crate::scope::outside_scope;

/// For how many files of one change the base is searched.
const SEARCHES: usize = 8;

impl Change {
    /// The data and the assertions outside the scope that only tests and check scripts know of. With
    /// no scope, data counts if those are tests of the product's code, and not of the data alone.
    pub(super) fn unnamed_fixtures(&self, setting: Setting<'_>) -> Vec<Part> {
        let is_candidate = |at: &usize| {
            let file = &self.files[*at];
            let is_data =
                among("json jsonl csv tsv txt yaml yml xml out in dat bin", extension(&file.path));
            let is_outside =
                !outside_scope(setting.scope, std::slice::from_ref(&file.path)).is_empty();
            let asserts = || file.old.as_ref().is_some_and(|old| only_asserts(&file.path, old));
            (is_data && setting.scope.is_empty() || is_outside && (is_data || asserts()))
                && file.old.is_some()
                && !file.path.contains("requirements")
                && !file.path.contains("package")
                && self.part_at(*at).is_none()
        };
        let is_fixture = |at: &usize| {
            let own = &self.files[*at].path;
            let (folder, name) =
                (split(own).0, if is_code(own) { stem(own) } else { split(own).1 });
            let readers = |text: &str| {
                let mut paths = if text.is_empty() { Vec::new() } else { (setting.mentions)(text) };
                paths.retain(|path| is_code(path) && path != own);
                Some(paths).filter(|paths| !paths.is_empty())
            };
            let tests =
                |path: &String| Role::of(path).is_some() || self.reach.scripts.contains(path);
            let of_code = |path: &String| tests_code(path, setting.base);
            let is_open = setting.scope.is_empty();
            // A folder's name is enough to go by only for data outside a scope.
            readers(name)
                .or_else(|| readers(split(folder).1).filter(|_| !is_open && !is_code(own)))
                .is_some_and(|it| {
                    it.iter().all(tests) && (!is_open || it.iter().take(SEARCHES).any(of_code))
                })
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

/// Whether a source file asserts things and gives no results.
fn only_asserts(path: &str, text: &str) -> bool {
    among("py js cjs mjs ts", extension(path))
        && text.contains("assert")
        && !text.contains("return ")
}

/// Whether a test file of the base loads code of the product.
fn tests_code(path: &str, base: Read<'_>) -> bool {
    let text = base(path).unwrap_or_default();
    match extension(path) {
        "go" | "rs" => true,
        "py" => pattern!(r"(?m-u)^(?:from|import) (\w+)").captures_iter(&text).any(|import| {
            let folders = ["", "src", split(path).0].into_iter();
            let modules = folders.map(|folder| format!("{folder}/{}", &import[1]));
            let mut files =
                modules.flat_map(|it| [format!("{it}.py"), format!("{it}/__init__.py")]);
            files.any(|file| {
                Role::of(&file).is_none() && base(file.trim_start_matches('/')).is_some()
            })
        }),
        _ => pattern!(r#"(?:require\(|from )["']\.[^"'.]*(?:\./[^"'.]*)*(?:\.[cm]?[jt]sx?)?["']"#)
            .is_match(&text),
    }
}
