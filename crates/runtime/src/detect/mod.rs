//! How a project is tested, and how a checkout of it is made ready, going by its files.

mod javascript;
mod python;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use omac_manifest::CheckoutConfig;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The most of one file that is looked at.
const MOST_BYTES: u64 = 1 << 20;

/// A project's files, by their paths from its top.
pub trait Files {
    /// The text of a file, if there is one.
    fn read(&self, path: &str) -> Option<String>;

    /// The names in a folder.
    fn list(&self, folder: &str) -> Vec<String>;

    /// Whether there is such a file.
    fn has(&self, path: &str) -> bool {
        self.read(path).is_some()
    }

    /// Whether a checkout has the file too.
    fn is_committed(&self, path: &str) -> bool {
        self.has(path)
    }
}

/// The files in a folder on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Disk<'a> {
    /// The project's top.
    pub top: &'a Path,
    /// The names there that a checkout has, if not all.
    pub committed: Option<Vec<String>>,
}

impl Files for Disk<'_> {
    fn read(&self, path: &str) -> Option<String> {
        let file = self.has(path).then(|| std::fs::File::open(self.top.join(path)))?;
        let mut bytes = Vec::new();
        file.ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.top.join(folder)).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    fn has(&self, path: &str) -> bool {
        self.top.join(path).is_file()
    }

    fn is_committed(&self, path: &str) -> bool {
        self.has(path) && self.committed.as_ref().is_none_or(|all| all.iter().any(|it| it == path))
    }
}

/// Values for `checkout.setup` and `checkout.keep`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checkout {
    /// The commands that install the project's dependencies.
    pub setup: Vec<Arc<str>>,
    /// The folders that are worth keeping between uses.
    pub keep: Vec<String>,
}

impl Checkout {
    fn add(&mut self, setup: Option<String>, keep: Option<&str>) {
        self.setup.extend(setup.map(Into::into));
        self.keep.extend(keep.map(Into::into));
    }

    /// Puts these values in a config that does not say how a checkout is set up.
    pub(crate) fn complete(&self, config: &mut CheckoutConfig) {
        if config.setup.is_none() {
            config.setup = Some(self.setup.clone());
            config.keep.extend_from_slice(&self.keep);
        }
    }
}

/// Refuses a `--verify` that would pass by running nothing.
pub(crate) fn refuse_blank(commands: &[Arc<str>]) -> Result<()> {
    match commands.iter().any(|command| command.trim().is_empty()) {
        true => Err(Error::Request("--verify is blank; give a shell command".into())),
        false => Ok(()),
    }
}

/// The command that runs the project's tests.
pub fn test_command(files: &dyn Files) -> Option<String> {
    let when = |file, command: &str| files.has(file).then(|| command.to_owned());
    cargo(files)
        .or_else(|| when("go.mod", "go test ./..."))
        .or_else(|| javascript::test_command(files))
        .or_else(|| python::test_command(files))
        .or_else(|| make(files))
}

/// What makes a checkout ready for `checks`, for each kind of project that the files show.
pub fn checkout(files: &dyn Files, checks: &[Arc<str>]) -> Checkout {
    let mut checkout = Checkout::default();
    checkout.add(None, files.has("Cargo.toml").then_some("target"));
    javascript::prepare(files, &mut checkout);
    python::prepare(files, checks, &mut checkout);
    checkout
}

fn cargo(files: &dyn Files) -> Option<String> {
    let is_workspace = files.read("Cargo.toml")?.contains("[workspace]");
    Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.into())
}

fn make(files: &dyn Files) -> Option<String> {
    let text = ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| files.read(name))?;
    let rules = text.lines().filter(|line| !line.starts_with('\t'));
    let rules = rules.filter_map(|line| line.split_once(':')).filter(|(targets, rest)| {
        !targets.contains(['=', '#']) && !rest.trim_start_matches(':').starts_with('=')
    });
    let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    ["test", "check"].iter().find(|it| targets.contains(it)).map(|it| format!("make {it}"))
}
