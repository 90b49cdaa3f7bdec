//! The runner's sections of project files. The rest, such as a new dependency, is left alone.

use serde_json::Value;
use toml::Table;

use super::reach::{Reach, Read, json};
use super::role::{among, sounds_like_a_check, split};
use super::tokens::{through_brackets, words};

const PYPROJECT: &str = "tool/pytest tool/coverage tool/tox tool/poe tool/pdm/scripts \
    tool/hatch/envs/default/scripts tool/hatch/envs/test/scripts project/entry-points/pytest11 \
    tool/poetry/plugins/pytest11";
const CARGO: &str = "package/autotests lib/test lib/doctest lib/harness profile/test \
    profile/dev/debug-assertions profile/dev/overflow-checks workspace/default-members";
const CARGO_CONFIG: &str = "alias target env build/rustflags build/rustdocflags build/rustc \
    build/rustdoc build/rustc-wrapper build/rustc-workspace-wrapper profile";
const PACKAGE: &str = "jest babel mocha ava vitest c8 nyc tap";
const NPMRC: &str = "script-shell node-options ignore-scripts if-present shell";

/// `host` with the runner's sections of `donor`, if `path` is a project file. It is `host` itself
/// where those are the same, and `donor` where either cannot be read.
pub(super) fn graft(
    path: &str,
    host: &str,
    donor: &str,
    reach: &Reach,
    base: Read<'_>,
) -> Option<String> {
    let (folder, name) = split(path);
    let was_found = |test: &str| base(&path.replace(name, &format!("tests/{test}.rs"))).is_some();
    let grafted = match name {
        "pyproject.toml" => tables(host, donor, PYPROJECT, &was_found),
        "Cargo.toml" => tables(host, donor, CARGO, &was_found),
        "config.toml" | "config" if split(folder).1 == ".cargo" => {
            tables(host, donor, CARGO_CONFIG, &was_found)
        }
        "package.json" => package(host, donor, &|script| reach.uses(path, script)),
        "setup.cfg" | "tox.ini" => Some(lines(host, donor, runner_lines)),
        "go.mod" => Some(lines(host, donor, |text| {
            let swaps = |line: &str| {
                line.starts_with("replace ")
                    && ["testify", "gomega", "go-cmp"].iter().any(|it| line.contains(it))
            };
            text.lines().map(|line| (swaps(line), line)).collect()
        })),
        ".npmrc" => Some(lines(host, donor, |text| {
            let is_runner = |line: &str| among(NPMRC, line.split('=').next().unwrap_or("").trim());
            text.lines().map(|line| (is_runner(line), line)).collect()
        })),
        _ if name.starts_with("vite.config.") && reach.has_runner => {
            let sections = |text: &str| {
                let section =
                    |key| Some(words(through_brackets(&text[text.find(key)?..])).join(" "));
                ["test:", "alias"].map(section)
            };
            let is_same = sections(host) == sections(donor) && !donor.is_empty();
            Some(if is_same { host } else { donor }.to_owned())
        }
        _ => return None,
    };
    Some(grafted.unwrap_or_else(|| donor.to_owned()))
}

/// A `Cargo.toml` with the `donor`'s versions of the test-only dependencies that it has, unless those
/// are the same.
pub(super) fn with_dev_dependencies(host: &str, donor: &str) -> Option<String> {
    let (before, theirs) = (parse(host)?, parse(donor)?);
    let mut ours = before.clone();
    for name in theirs.get("dev-dependencies")?.as_table()?.keys() {
        copy(&mut ours, Some(&theirs), &format!("dev-dependencies/{name}"));
    }
    (ours != before).then(|| ours.to_string())
}

fn parse(text: &str) -> Option<Table> {
    text.trim_start_matches('\u{feff}').parse().ok()
}

/// `was_found` tells whether Cargo found a test target of some name on the base by itself.
fn tables(host: &str, donor: &str, keys: &str, was_found: &dyn Fn(&str) -> bool) -> Option<String> {
    let (before, theirs) = (parse(host)?, parse(donor)?);
    let mut ours = before.clone();
    for key in keys.split_whitespace() {
        copy(&mut ours, Some(&theirs), key);
    }
    // Cargo's targets: those that both have take the donor's say on whether and how they are tested.
    for kind in ["test", "bin"] {
        let targets = ours.get_mut(kind).and_then(toml::Value::as_array_mut).into_iter().flatten();
        let donors = theirs.get(kind).and_then(toml::Value::as_array);
        for target in targets.filter_map(toml::Value::as_table_mut) {
            let mut donors = donors.into_iter().flatten().filter_map(toml::Value::as_table);
            let donor = donors.find(|donor| donor.get("name") == target.get("name"));
            let name = target.get("name").and_then(toml::Value::as_str);
            let is_old = donor.is_some() || name.is_some_and(was_found);
            let moves = (kind == "test" && is_old).then_some(["path", "required-features"]);
            let keys = ["test", "harness"].into_iter().chain(moves.into_iter().flatten());
            keys.for_each(|key| copy(target, donor, key));
        }
    }
    Some(if ours == before { host.to_owned() } else { ours.to_string() })
}

fn copy(ours: &mut Table, theirs: Option<&Table>, key: &str) {
    let (first, rest) = key.split_once('/').unwrap_or((key, ""));
    let value = theirs.and_then(|theirs| theirs.get(first));
    if rest.is_empty() {
        match value {
            Some(value) => ours.insert(first.into(), value.clone()),
            None => ours.remove(first),
        };
        return;
    }
    let mut inner = ours.get(first).and_then(toml::Value::as_table).cloned().unwrap_or_default();
    copy(&mut inner, value.and_then(toml::Value::as_table), rest);
    if !inner.is_empty() || ours.contains_key(first) {
        ours.insert(first.into(), inner.into());
    }
}

fn package(host: &str, donor: &str, used: &dyn Fn(&str) -> bool) -> Option<String> {
    let parse = |text: &str| if text.is_empty() { json("{}") } else { json(text) };
    let (before, theirs) = (parse(host)?, parse(donor)?);
    let mut ours = before.as_object()?.clone();
    let copy = |ours: &mut serde_json::Map<_, _>, theirs: &Value, key: &str| match theirs.get(key) {
        Some(value) => drop(ours.insert(key.to_owned(), value.clone())),
        None => drop(ours.shift_remove(key)),
    };
    PACKAGE.split(' ').for_each(|key| copy(&mut ours, &theirs, key));
    let mut scripts = before["scripts"].as_object().cloned().unwrap_or_default();
    for name in theirs["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()) {
        // A workspace's scripts are run without being named.
        let is_placeholder = theirs["scripts"][name].to_string().contains("no test specified");
        if !is_placeholder
            && (used(name) || (name.starts_with("test") && sounds_like_a_check(name)))
        {
            for name in [format!("pre{name}"), name.clone(), format!("post{name}")] {
                copy(&mut scripts, &theirs["scripts"], &name);
            }
        }
    }
    if !scripts.is_empty() {
        ours.insert("scripts".into(), scripts.into());
    }
    let ours = Value::Object(ours);
    Some(if ours == before { host.to_owned() } else { format!("{ours:#}\n") })
}

/// Each line of an INI file, and whether it is the runner's.
fn runner_lines(text: &str) -> Vec<(bool, &str)> {
    let mut inside = false;
    let judge = |line| {
        if let Some(name) = str::strip_prefix(line, '[') {
            let starts = ["pytest", "tool:pytest", "coverage:", "tox", "testenv", "aliases"];
            inside = starts.iter().any(|start| name.starts_with(start));
        }
        (inside, line)
    };
    text.trim_start_matches('\u{feff}').lines().map(judge).collect()
}

fn lines(host: &str, donor: &str, judge: fn(&str) -> Vec<(bool, &str)>) -> String {
    let part = |text, runner: bool| -> String {
        let lines = judge(text).into_iter().filter(|it| it.0 == runner && !it.1.trim().is_empty());
        lines.flat_map(|(_, line)| [line, "\n"]).collect()
    };
    let theirs = part(donor, true);
    if part(host, true) == theirs { host.to_owned() } else { part(host, false) + &theirs }
}
