//! The variables that make a command use its own checkout and not the user's.

use std::collections::BTreeMap;
use std::env::{join_paths, split_paths};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::git::files;
use crate::process::Environment;

/// Variables that move a tool's output, and where in a project it goes without them. Checkouts
/// that shared one would link each other's code.
const BUILD_FOLDERS: &[(&str, &str)] = &[
    ("CARGO_TARGET_DIR", "target"),
    ("CARGO_BUILD_TARGET_DIR", "target"),
    ("CARGO_BUILD_BUILD_DIR", "target"),
    ("COVERAGE_FILE", ".coverage"),
    ("MIX_BUILD_PATH", "_build"),
    ("MIX_BUILD_ROOT", "_build"),
    ("TOX_WORK_DIR", ".tox"),
    ("UV_PROJECT_ENVIRONMENT", ".venv"),
];

/// Lists of folders in which code is looked for.
const SEARCH_PATHS: &[&str] =
    &["CLASSPATH", "LD_LIBRARY_PATH", "MYPYPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB"];

/// Where a project keeps its own Python environment.
const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

/// Variables to set, by name.
pub(super) type Variables = BTreeMap<OsString, OsString>;

/// What to set for a command in `checkout`, given the user's work tree `theirs`.
pub(super) fn variables(inherited: &Environment, theirs: &Path, checkout: &Path) -> Variables {
    let ours = |path: &Path| {
        let real =
            path.is_absolute().then(|| path.canonicalize().unwrap_or_else(|_| path.into()))?;
        Some(checkout.iter().chain(real.strip_prefix(theirs).ok()?).collect::<PathBuf>())
    };
    let entries = |name| inherited.get(name).into_iter().flat_map(split_paths);
    let mut set = Variables::new();
    let mut set_list = |name: &str, list: Vec<PathBuf>| {
        if !list.is_empty() {
            set.extend(join_paths(list).map(|value| (name.into(), value)));
        }
    };

    // The user's copy stays behind ours, since it may hold tools that git does not track.
    let path = entries("PATH").flat_map(|at| ours(&at).into_iter().chain([at]));
    set_list("PATH", python_tools(inherited, checkout).into_iter().chain(path).collect());
    for name in SEARCH_PATHS {
        let mut list: Vec<_> = entries(name).map(|at| ours(&at).unwrap_or(at)).collect();
        if *name == "PYTHONPATH" {
            list.extend(editable_sources(inherited, theirs).iter().filter_map(|at| ours(at)));
        }
        set_list(name, list);
    }
    for (name, folder) in BUILD_FOLDERS.iter().filter(|(name, _)| inherited.get(name).is_some()) {
        set.insert(name.into(), checkout.join(folder).into());
    }
    set
}

/// Removes a link to the user's Python environment that an earlier setup made and `keep` spared.
/// Another setup would install through it.
pub(super) fn unlink_environments(theirs: &Path, checkout: &Path) -> crate::git::Result<()> {
    let is_lent =
        |name: &&str| fs::read_link(checkout.join(name)).is_ok_and(|to| to == theirs.join(name));
    ENVIRONMENTS
        .into_iter()
        .filter(is_lent)
        .try_for_each(|name| files::remove(&checkout.join(name)))
}

/// The programs of the Python environment that setup put in the checkout, unless the user has
/// activated one.
fn python_tools(inherited: &Environment, checkout: &Path) -> Option<PathBuf> {
    let mut made = ENVIRONMENTS.into_iter().map(|name| checkout.join(name));
    let made = made.find(|folder| folder.join("pyvenv.cfg").is_file())?;
    inherited.get("VIRTUAL_ENV").is_none().then(|| made.join("bin"))
}

/// The folders that editable installs in the user's Python environments import from.
fn editable_sources(inherited: &Environment, theirs: &Path) -> Vec<PathBuf> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| inherited.get(name));
    let local = ENVIRONMENTS.map(|name| theirs.join(name));
    let list = |folder: PathBuf| files::list(&folder).unwrap_or_default();
    let installed = (active.map(PathBuf::from).chain(local))
        .flat_map(|environment| list(environment.join("lib")))
        .flat_map(|python| list(python.join("site-packages")));
    let mut sources = Vec::new();
    for file in installed {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let text = || fs::read_to_string(&file).unwrap_or_default();
        if name.ends_with(".pth") {
            sources.extend(text().lines().map(PathBuf::from));
        } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
            // setuptools maps each package to its path: `MAPPING = {'app': '/project/app'}`.
            let text = text();
            let mapping = text.lines().filter(|line| line.starts_with("MAPPING"));
            let quoted = mapping.flat_map(|line| line.split('\''));
            sources.extend(quoted.filter_map(|path| Some(Path::new(path).parent()?.to_owned())));
        }
    }
    sources.sort();
    sources.dedup();
    sources
}
