//! The scripts, Makefile targets and package scripts that commands lead to.

use std::collections::BTreeSet;

use serde_json::Value;

use super::makefile;
use super::role::{
    Role, among, extension, is_code, is_shell, is_surely_a_check, sounds_like_a_check, split,
};
use super::shell::{Call, calls};
use crate::report::pattern;

/// How many scripts deep a command is followed.
const DEPTH: usize = 8;
/// The names of targets and package scripts that make the product, and do not judge it.
const BUILDS: &str = "all build prebuild postbuild compile install dist generate start clean";

/// Gives a file's text, if there is such a file.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// How a script is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// Its exit status is all that is asked of it.
    Bare,
    Sourced,
    Driven,
}

/// What some commands lead to.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The check scripts that are run.
    pub(super) scripts: BTreeSet<String>,
    /// Every word that could be a path, as a path from the top.
    pub(super) named: BTreeSet<String>,
    /// The Makefiles and package files that are used, each with a target or script that checks.
    pub(super) targets: BTreeSet<(String, String)>,
    /// The shell files that a check reads into itself.
    pub(super) sourced: BTreeSet<String>,
    /// The scripts that are given arguments or whose output is read, as the product's are.
    driven: BTreeSet<String>,
    /// A known test runner is started.
    pub(super) has_runner: bool,
    /// Something is started that is neither a check script nor known to only look at files.
    pub(super) runs_code: bool,
}

/// `path` from the top, if it is written in `folder`. What a variable stands for is left out.
fn join(folder: &str, path: &str) -> String {
    let path =
        path.rsplit_once('$').map_or(path, |(_, it)| it.split_once('/').map_or("", |it| it.1));
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

impl Reach {
    /// Follows `commands` through the files that `read` gives.
    pub fn of<'a>(commands: impl IntoIterator<Item = &'a str>, read: Read<'_>) -> Self {
        let commands = Vec::from_iter(commands);
        let follow = |driven| {
            let mut reach = Self { driven, ..Self::default() };
            commands.iter().for_each(|command| reach.follow(command, &[String::new()], 0, read));
            reach
        };
        // A script may be run bare before it is seen to be driven.
        let reach = follow(BTreeSet::new());
        if reach.driven.is_disjoint(&reach.scripts) { reach } else { follow(reach.driven) }
    }

    pub(super) fn uses(&self, file: &str, target: &str) -> bool {
        self.targets.contains(&(file.into(), target.into()))
    }

    /// `folders` are those that the script may be working in, the likeliest last.
    fn follow(&mut self, script: &str, folders: &[String], depth: usize, read: Read<'_>) {
        if depth > DEPTH {
            return;
        }
        let mut folders = folders.to_vec();
        for call in calls(script) {
            self.has_runner |= call.is_runner();
            let here = folders.last().cloned().unwrap_or_default();
            let words = call.words.iter().flat_map(|word| word.split(['=', ':']));
            self.name(words, &folders);
            let leads_on = among("make gmake just npm pnpm yarn", call.name())
                || call.inner().is_some()
                || (call.script().is_some() && call.module().is_none());
            self.runs_code |= call.is_runner() || !(leads_on || call.is_inert());
            let known = self.targets.len();
            match call.name() {
                "cd" if folders.len() < DEPTH => {
                    folders.extend(call.operands().next().map(|to| join(&here, to)));
                }
                "make" | "gmake" | "just" => self.make(&call, &folders, depth, read),
                "npm" | "pnpm" | "yarn" | "bun" => {
                    let to = call.value_of("--prefix -C --cwd --dir -w").unwrap_or_default();
                    for name in call.operands().map(|name| if name == "t" { "test" } else { name })
                    {
                        for folder in &folders {
                            self.package(&join(folder, to), name, depth, read);
                        }
                    }
                }
                _ => match (call.inner(), call.module(), call.script()) {
                    (Some(inner), ..) => self.follow(inner, &folders, depth + 1, read),
                    (_, Some(module), _) if !call.is_inert() => {
                        let file = format!("{}.py", module.replace('.', "/"));
                        self.script(&file, Use::Driven, &folders, depth, read);
                    }
                    (_, None, Some(file)) => {
                        let bare = !call.captured && call.operands().all(|word| word == file);
                        let how = match call.name() {
                            "." | "source" => Use::Sourced,
                            _ if bare => Use::Bare,
                            _ => Use::Driven,
                        };
                        self.script(file, how, &folders, depth, read);
                    }
                    _ => {}
                },
            }
            // A package manager may also start a program by its name.
            self.runs_code |= among("npm pnpm yarn", call.name())
                && !call.is_inert()
                && self.targets.len() == known;
        }
    }

    fn name<'a>(&mut self, words: impl Iterator<Item = &'a str>, folders: &[String]) {
        for word in words {
            self.named.extend(folders.iter().map(|folder| join(folder, word)));
        }
    }

    /// A file that is run may be the product. It is a check if its name or its text says so.
    fn script(&mut self, file: &str, how: Use, folders: &[String], depth: usize, read: Read<'_>) {
        let mut paths = folders.iter().rev().map(|folder| join(folder, file));
        let Some((text, path)) = paths.find_map(|path| Some((read(&path)?, path))) else {
            self.runs_code = true;
            return;
        };
        match how {
            Use::Bare => {}
            Use::Sourced => drop(self.sourced.insert(path.clone())),
            Use::Driven => drop(self.driven.insert(path.clone())),
        }
        let bare = how == Use::Bare && !self.driven.contains(&path);
        let shell = is_shell(&path, &text);
        let judges = if how == Use::Sourced {
            // A library of the product's compares things too.
            let judges = pattern!(r"(?m-u)^(?:function )?(?:assert|expect|check|fail)\w* *[({]");
            !path.starts_with("src/") && (sounds_like_a_check(&path) || judges.is_match(&text))
                || calls(&text).iter().any(Call::is_runner)
        } else if shell {
            let judge = |call: &Call| among("diff cmp grep test [ [[", call.name());
            let calls = calls(&text);
            calls.iter().any(Call::is_runner)
                || (bare && calls.iter().any(judge))
                || (bare && calls.iter().any(|call| call.script().is_some()) && !is_build(&path))
        } else {
            let defines =
                text.contains("\ndef ") || text.starts_with("def ") || text.contains("export");
            let starts = ["pytest.main", "TextTestRunner", "\"pytest\"", "'pytest'"];
            bare && ((!defines && text.contains("assert"))
                || starts.iter().any(|it| text.contains(it)))
        };
        let is_named = is_surely_a_check(&path) || (bare && sounds_like_a_check(&path));
        let is_check =
            judges || (is_named && !path.starts_with("src/")) || Role::of(&path).is_some();
        self.runs_code |= !is_check || !shell;
        if !is_check || depth > DEPTH || !self.scripts.insert(path.clone()) {
            return;
        }
        let folders = [&[split(&path).0.to_owned()], folders].concat();
        if shell {
            return self.follow(&text, &folders, depth + 1, read);
        }
        let words = || text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
        self.name(words().filter(|word| word.contains('.')), &folders);
        for word in words().filter(|word| is_code(word) && sounds_like_a_check(word)) {
            self.script(word, Use::Driven, &folders, depth + 1, read);
        }
    }

    fn make(&mut self, call: &Call, folders: &[String], depth: usize, read: Read<'_>) {
        let (to, given) = (call.value_of("-C"), call.value_of("-f --file"));
        let usual = if call.name() == "just" { "justfile Justfile" } else { makefile::NAMES };
        let mut files = folders.iter().rev().flat_map(|folder| {
            let folder = join(folder, to.unwrap_or_default());
            given.unwrap_or(usual).split(' ').map(move |name| (join(&folder, name), folder.clone()))
        });
        let Some((text, (path, folder))) = files.find_map(|it| Some((read(&it.0)?, it))) else {
            self.runs_code = true;
            return;
        };
        let is_goal = |word: &&str| ![to, given].contains(&Some(word)) && !word.contains('=');
        let goals: Vec<_> = call.operands().filter(is_goal).collect();
        let included = makefile::includes(&text).map(|name| join(&folder, name));
        let files: Vec<_> = included.filter_map(|path| Some((read(&path)?, path))).collect();
        let whole = files.iter().fold(text, |whole, (text, _)| whole + "\n" + text);
        let recipes = makefile::recipes(&whole, &goals);
        self.runs_code |= recipes.is_empty();
        for (target, recipe) in recipes {
            let makes_itself = recipe.contains("$@") || among(&recipe.replace('>', " "), &target);
            let builds = is_build(&target) || !extension(&target).is_empty() || makes_itself;
            let checks = !builds
                || (sounds_like_a_check(&target) && extension(&target).is_empty())
                || calls(&recipe).iter().any(Call::is_runner);
            self.runs_code |= !checks;
            if checks && self.targets.insert((path.clone(), target.clone())) {
                self.targets.extend(files.iter().map(|(_, path)| (path.clone(), target.clone())));
                self.follow(&recipe, std::slice::from_ref(&folder), depth + 1, read);
            }
        }
    }

    fn package(&mut self, folder: &str, name: &str, depth: usize, read: Read<'_>) {
        let path = join(folder, "package.json");
        let Some(package) = read(&path).and_then(|text| json(&text)) else { return };
        if is_build(name) || !package["scripts"][name].is_string() {
            return;
        }
        for name in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            if self.targets.insert((path.clone(), name.clone()))
                && let Some(script) = package["scripts"][&name].as_str()
            {
                self.follow(script, &[folder.to_owned()], depth + 1, read);
            }
        }
    }
}

/// Whether a command leads to a test runner or to a check script.
pub fn may_run_tests(command: &str, read: Read<'_>) -> bool {
    let reach = Reach::of([command], read);
    reach.has_runner || !reach.scripts.is_empty() || !reach.targets.is_empty()
}

fn is_build(name: &str) -> bool {
    among(BUILDS, split(name).1.split(['.', ':', '-']).next().unwrap_or_default())
}

pub(super) fn json(text: &str) -> Option<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}
