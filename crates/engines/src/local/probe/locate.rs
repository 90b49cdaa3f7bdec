//! From what a runner says of a test to its file in the checkout.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use omac_core::build;
use omac_evidence::report::{Case, Part, Place, TestId};

use super::read;
use crate::git::files;

/// Folders that hold no package of the project's own.
const FOREIGN: [&str; 4] = ["node_modules", "target", "testdata", "vendor"];

/// Names tests in one checkout. It reads only what the tests at hand call for.
pub(super) struct Locator<'a> {
    checkout: &'a Path,
    /// By the name of their manifest: the packages' folders and names.
    packages: HashMap<&'static str, Vec<(PathBuf, String)>>,
    /// By import path: the file of each function in a Go package's tests.
    functions: HashMap<String, HashMap<String, PathBuf>>,
}

impl<'a> Locator<'a> {
    pub(super) fn new(checkout: &'a Path) -> Self {
        Self { checkout, packages: HashMap::new(), functions: HashMap::new() }
    }

    /// An identity for each of the part's cases.
    pub(super) fn identify(&mut self, part: &Part) -> Vec<TestId> {
        let top = self.checkout.to_string_lossy();
        let mut roots = HashMap::new();
        let mut identify = |case: &Case| {
            let name = case.name.replace(&*top, ".");
            let Some(place) = &case.place else { return build!(TestId { name }) };
            let (file, unit) = match place {
                Place::GoPackage(path) => (self.go_file(path, &name), Some(path)),
                Place::File(_) | Place::RustDoc(_) => (
                    roots.entry(place.clone()).or_insert_with(|| self.root(place, part)).clone(),
                    None,
                ),
                Place::Crate { name: unit, .. } | Place::Binary(unit) => {
                    let root = roots.entry(place.clone()).or_insert_with(|| self.root(place, part));
                    (root.as_ref().map(|root| self.rust_file(root, &name)), Some(unit))
                }
            };
            let file = file.map(|file| Arc::from(file.to_string_lossy()));
            match unit.filter(|_| file.is_none()) {
                Some(unit) => build!(TestId { file, name: format!("{unit} {name}") }),
                None => build!(TestId { file, name }),
            }
        };
        part.cases.iter().map(&mut identify).collect()
    }

    /// The file that `place` is, or that its modules start from.
    fn root(&mut self, place: &Place, part: &Part) -> Option<PathBuf> {
        let (package, roots) = match place {
            Place::File(file) => return self.inside(Path::new(file)),
            Place::GoPackage(_) => return None,
            Place::RustDoc(file) => ("", vec![file.clone()]),
            Place::Crate { name, root } => (name.as_str(), vec![root.clone()]),
            Place::Binary(id) => binary_roots(id),
        };
        let mut found = Vec::new();
        for (folder, name) in self.packages("Cargo.toml").to_vec() {
            let is_named = name.replace('-', "_") == package.replace('-', "_");
            let roots = roots.iter().filter_map(|root| self.inside(&folder.join(root)));
            found.extend(roots.map(|root| (is_named, root)));
        }
        // Several packages may each have a `tests/api.rs`.
        let cases = || part.cases.iter().filter(|it| it.place.as_ref() == Some(place)).take(20);
        let fit = |root: &Path| {
            let defines = |case: &&Case| {
                let own = case.name.split(' ').next().and_then(|it| it.rsplit("::").next());
                let function = format!("fn {}(", own.unwrap_or_default());
                self.text(&self.rust_file(root, &case.name)).contains(&function)
            };
            if found.len() > 1 { cases().filter(defines).count() } else { 0 }
        };
        let best = found.iter().rev().max_by_key(|(is_named, root)| (*is_named, fit(root)));
        best.map(|it| it.1.clone())
    }

    /// The file of the innermost module of the test `name` that has one.
    fn rust_file(&self, root: &Path, name: &str) -> PathBuf {
        let (mut file, mut folder) = (root.to_owned(), root.with_file_name(""));
        for module in name.rsplit_once("::").into_iter().flat_map(|it| it.0.split("::")) {
            folder.push(module.trim_start_matches("r#"));
            let own = [folder.with_extension("rs"), folder.join("mod.rs")];
            match own.iter().find_map(|it| self.inside(it)) {
                Some(own) => file = own,
                None => break,
            }
        }
        file
    }

    fn go_file(&mut self, package: &str, test: &str) -> Option<PathBuf> {
        if !self.functions.contains_key(package) {
            let modules = self.packages("go.mod").iter();
            let folders = modules.filter_map(|(folder, module)| {
                Some((module.len(), folder.join(Path::new(package).strip_prefix(module).ok()?)))
            });
            let folder = folders.max().map(|it| it.1).unwrap_or_default();
            let mut functions = HashMap::new();
            let listed = files::list(&self.checkout.join(folder)).unwrap_or_default();
            let tests = listed.iter().filter(|it| it.to_string_lossy().ends_with("_test.go"));
            for file in tests.filter_map(|it| self.inside(it)) {
                for rest in self.text(&file).lines().filter_map(|it| it.strip_prefix("func ")) {
                    let name = rest.split('(').next().unwrap_or_default().trim();
                    functions.entry(name.to_owned()).or_insert_with(|| file.clone());
                }
            }
            self.functions.insert(package.into(), functions);
        }
        self.functions.get(package)?.get(test.split('/').next()?).cloned()
    }

    /// The folders that hold a `manifest`, the shallowest first, each with the name that it gives.
    fn packages(&mut self, manifest: &'static str) -> &[(PathBuf, String)] {
        if !self.packages.contains_key(manifest) {
            let mut found = Vec::new();
            let _ = files::walk(self.checkout, |path, _| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if name == manifest
                    && let Some(file) = self.inside(path)
                {
                    let name = package_name(manifest, &self.text(&file));
                    found.push((file.with_file_name(""), name.unwrap_or_default()));
                }
                Ok(!name.starts_with('.') && !FOREIGN.contains(&&*name))
            });
            found.sort_by_key(|it| (it.0.components().count(), it.0.clone()));
            self.packages.insert(manifest, found);
        }
        &self.packages[manifest]
    }

    /// `path` from the top of the checkout, if it is a file there.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut tidy = PathBuf::new();
        for part in self.checkout.join(path).components() {
            if part == Component::ParentDir {
                tidy.pop();
            } else {
                tidy.push(part);
            }
        }
        tidy.strip_prefix(self.checkout).ok().filter(|_| tidy.is_file()).map(Path::to_owned)
    }

    fn text(&self, file: &Path) -> String {
        String::from_utf8_lossy(&read(&self.checkout.join(file)).unwrap_or_default()).into_owned()
    }
}

fn package_name(manifest: &str, text: &str) -> Option<String> {
    if manifest == "go.mod" {
        let rest = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        return Some(rest.split_whitespace().next()?.trim_matches('"').into());
    }
    let table: toml::Table = toml::from_str(text).ok()?;
    Some(table.get("package")?.get("name")?.as_str()?.into())
}

/// The package of one of nextest's binaries, and where cargo would look for its first file.
fn binary_roots(id: &str) -> (&str, Vec<String>) {
    let Some((package, target)) = id.split_once("::") else {
        return (id, vec!["src/lib.rs".into()]);
    };
    let path = match target.split_once('/') {
        Some(("bin", name)) => format!("src/bin/{name}"),
        Some(("bench", name)) => format!("benches/{name}"),
        Some((_, name)) => format!("examples/{name}"),
        None => format!("tests/{target}"),
    };
    let main = target.starts_with("bin/").then(|| "src/main.rs".into());
    (package, [format!("{path}.rs"), format!("{path}/main.rs")].into_iter().chain(main).collect())
}
