//! The parts of a change that are tests or run them, and the mixed trees that are made from those.

use super::additions::{acts_on_loading, only_adds};
use super::change::Change;
use super::reach::Read;
use super::role::{
    Role, among, extension, is_shell, serves_tests, shadows_a_runner, sounds_like_a_check, split,
    stem,
};
use super::{doctests, inline, makefile, meddling, sections};

/// What stands in for a new Rust test file, which `Cargo.toml` or a command may name.
const NO_RUST_TESTS: &str = "#[allow(dead_code)]\nfn main() {}\n";

/// The same for Python, where a run with no test at all would fail and end the command.
const NO_PYTHON_TESTS: &str = "import unittest\n\n\n@unittest.skip(\"new\")\nclass TestNew(unittest.TestCase):\n    def test_left_out(self):\n        pass\n";

/// What a mixed tree has at a changed path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Version {
    /// What the base has there, which may be nothing.
    Base,
    /// What the commit has there, which may be nothing.
    Commit,
    /// Some of each.
    Text(String),
}

/// The place of a file in [`Change::files`], and what a mixed tree has there.
pub type Edit = (usize, Version);

/// A changed file that bears on the tests.
#[derive(Debug)]
pub(super) struct Part {
    pub(super) file: usize,
    pub(super) role: Role,
    /// It, when the old tests are run on the change.
    pub(super) old: Version,
    /// It, when the new tests are run on the base.
    pub(super) new: Version,
    /// It does more than add tests.
    pub(super) alters: bool,
    /// It passes for the product's code, so a scope that covers it need not cover any test.
    pub(super) among_sources: bool,
}

impl Change {
    pub(super) fn part(&self, at: usize, base: Read<'_>) -> Option<Part> {
        let file = &self.files[at];
        let (path, extension) = (file.path.as_str(), extension(&file.path));
        let [old, new] = [&file.old, &file.new].map(|text| text.as_deref().unwrap_or_default());
        let among_sources = file.old.is_none() && among("src lib", path.split('/').next()?);
        let part = |role, old, new, alters| {
            Some(Part {
                file: at,
                role,
                old,
                new,
                alters,
                among_sources: among_sources && role > Role::Inline,
            })
        };
        let text = |grafted: String, host: &str, same| match grafted {
            _ if grafted.trim_end() == host.trim_end() => same,
            _ => Version::Text(grafted),
        };
        if let Some(grafted) = self.graft_runner(path, new, old, base) {
            let whole = file.new.is_none() || grafted.is_empty();
            let restored = match text(grafted, new, Version::Commit) {
                Version::Commit => return None,
                _ if whole => Version::Base,
                restored => restored,
            };
            let brought = self.graft_runner(path, old, new, base).filter(|_| file.old.is_some());
            let brought = brought.map_or(Version::Commit, |it| text(it, old, Version::Base));
            return part(Role::Runner, restored, brought, true);
        }
        let is_script = self.reach.scripts.contains(path);
        let helper = || serves_tests(path, old).then_some(Role::Support);
        let role = Role::of(path).or_else(helper);
        let hooks = |text: &str| split(path).1 == "conftest.py" && text.contains("pytest_");
        if file.old.is_none() {
            if role == Some(Role::Runner) || hooks(new) || self.takes_a_place(path, base) {
                return part(Role::Runner, Version::Base, Version::Commit, true);
            }
            if let Some(role) =
                role.or((is_script && sounds_like_a_check(path)).then_some(Role::Cases))
            {
                let bears = split(path).1 == "conftest.py" || acts_on_loading(path, new);
                return part(role, self.without_added(at, role), Version::Commit, bears);
            }
        } else if is_script || role.is_some() {
            let named = role == Some(Role::Data) && self.reach.named.contains(path);
            let runs = named || hooks(old) || hooks(new) || is_shell(path, old) || role.is_none();
            let role = role.filter(|_| !runs).unwrap_or(Role::Runner);
            let alters = role != Role::Cases || file.new.is_none() || !only_adds(path, old, new);
            return part(role, Version::Base, Version::Commit, alters);
        }
        let (was, new) = (self.predecessor(at).old.as_deref(), file.new.as_deref()?);
        let before = was.unwrap_or_default();
        if among("md rst txt", extension) && before.contains(">>> ") && self.reach.has_runner {
            return part(Role::Cases, Version::Base, Version::Commit, false);
        }
        // The tests of a new Rust file are built with the old ones, and may need what is taken away.
        let grafted = match was.is_some() || (extension == "rs" && !new.contains("#![cfg(test)]")) {
            true => graft_tests(new, before, extension),
            false => new.to_owned(),
        };
        let disarmed = meddling::disarm(path, &grafted, before, &self.reach);
        let among_sources = disarmed != grafted;
        let restored = text(disarmed, new, Version::Commit);
        let brought = match file.old {
            Some(_) => text(graft_tests(old, new, extension), old, Version::Base),
            None => Version::Base,
        };
        let alters = among_sources
            || matches!(&restored, Version::Text(it) if was.is_some() && !only_adds(path, it, new));
        let differs = restored != Version::Commit || brought != Version::Base;
        let part = part(Role::Inline, restored, brought, alters).filter(|_| differs)?;
        Some(Part { among_sources, ..part })
    }

    /// `host` with the parts of `donor` that run tests, if it is a file that has other parts too.
    fn graft_runner(&self, path: &str, host: &str, donor: &str, base: Read<'_>) -> Option<String> {
        let is_makefile = self.reach.targets.iter().any(|(file, _)| file == path);
        let added = |word: &str| {
            let is_it = |it: &super::ChangedFile| it.old.is_none() && stem(&it.path) == stem(word);
            word.contains('.') && self.files.iter().any(is_it)
        };
        let existed = self.file(path).is_some_and(|file| file.old.is_some());
        sections::graft(path, host, donor, &self.reach, base).or_else(|| {
            let checks = |target: &str| self.reach.uses(path, target);
            (is_makefile && existed).then(|| makefile::graft(host, donor, &checks, &added))
        })
    }

    /// Whether a new file would be found in place of a runner, a Makefile, a target or a module.
    fn takes_a_place(&self, path: &str, base: Read<'_>) -> bool {
        let (folder, name) = split(path);
        let beside =
            |name: &str| if folder.is_empty() { name.into() } else { format!("{folder}/{name}") };
        let is_target =
            |(file, target): &(String, String)| target == name && split(file).0 == folder;
        let hides_product = Role::of(path) == Some(Role::Support) && extension(path) == "py" && {
            let module = if name == "__init__.py" { split(folder).1 } else { stem(name) };
            let places = ["{}.py", "{}/__init__.py", "src/{}.py", "src/{}/__init__.py"];
            let mut places = places.iter().map(|place| place.replace("{}", module));
            places.any(|place| Role::of(&place).is_none() && base(&place).is_some())
        };
        (shadows_a_runner(path) && base(&beside("__init__.py")).is_none())
            || hides_product
            || self.reach.targets.iter().any(is_target)
            || (among(makefile::NAMES, name)
                && makefile::NAMES.split(' ').any(|other| base(&beside(other)).is_some()))
    }

    /// New tests are left out when the old ones run: they may need what is taken away, and they
    /// may be what makes the old ones pass. Helpers, data and what a command names stay.
    fn without_added(&self, at: usize, role: Role) -> Version {
        let path = &self.files[at].path;
        let (named, moved) = (self.reach.named.contains(path), self.predecessor(at).old.is_some());
        let is_empty = self.files[at].new.as_deref().is_none_or(|text| text.trim().is_empty());
        match (role, extension(path)) {
            _ if moved && !named && !is_empty => Version::Base,
            (Role::Cases, "rs") => Version::Text(NO_RUST_TESTS.into()),
            (Role::Cases, "py") if named => Version::Text(NO_PYTHON_TESTS.into()),
            (Role::Cases, _) if !named => Version::Base,
            (Role::Support, _) if split(path).1 == "conftest.py" => Version::Base,
            (Role::Support, _) if split(path).1 == "__init__.py" && !is_empty => {
                Version::Text(String::new())
            }
            _ => Version::Commit,
        }
    }

    /// Whether it does more to the tests, or to what runs them, than add tests.
    pub fn alters_tests(&self) -> bool {
        self.parts.iter().any(|part| part.alters)
    }

    /// The edits that give the commit the base's tests. There are none if a run could show nothing.
    pub fn with_old_tests(&self) -> Vec<Edit> {
        // Only in these languages does a new test file share a process with the old ones.
        let matters = |part: &Part| {
            let file = &self.files[part.file];
            let shares = among("py go", extension(&file.path));
            part.old != Version::Commit && (part.alters || shares || file.old.is_some())
        };
        if self.parts.iter().any(matters) { self.restoring(|_| true) } else { Vec::new() }
    }

    /// The edits that give the commit the base's runner, and leave it its own tests.
    pub(super) fn with_old_runner(&self) -> Vec<Edit> {
        self.restoring(|part| part.role == Role::Runner)
    }

    pub(super) fn restoring(&self, wanted: impl Fn(&Part) -> bool) -> Vec<Edit> {
        let parts = self.parts.iter().filter(|part| part.old != Version::Commit && wanted(part));
        parts.map(|part| (part.file, part.old.clone())).collect()
    }

    /// The edits that give the base the commit's tests.
    pub fn with_new_tests(&self) -> Vec<Edit> {
        let parts = self.parts.iter().filter(|part| part.new != Version::Base);
        parts.map(|part| (part.file, part.new.clone())).collect()
    }
}

fn graft_tests(host: &str, donor: &str, extension: &str) -> String {
    let grafted = doctests::graft(host, donor, extension);
    if [host, donor].iter().any(|text| inline::may_have_tests(text, extension)) {
        inline::graft(&grafted, donor, extension)
    } else {
        grafted
    }
}
