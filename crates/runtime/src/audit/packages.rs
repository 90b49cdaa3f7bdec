//! Commands that fetch a package and run it.

use std::collections::HashSet;
use std::fmt;

use super::{among, shell};

/// A package whose version a command leaves open.
pub(super) struct Unpinned {
    /// Empty if it is not a plain name.
    pub name: String,
    /// Whether it is surely fetched, and not just a tool that the project may have installed.
    pub is_fetched: bool,
}

impl fmt::Display for Unpinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.is_empty() { f.write_str("a package") } else { write!(f, "`{}`", self.name) }
    }
}

/// The options that take the next word.
const NPM: &str = "--registry --cache --prefix --userconfig --loglevel --node-options -w -c";
const PYTHON: &str = "--python -p --with -w --with-requirements --index --index-url --extra-index-url \
    --default-index --directory --project --env-file --pip-args --prerelease --cache-dir";
const DOCKER_FLAGS: &str =
    "--rm --init --interactive --tty --detach --privileged --read-only --quiet";

/// The package that a program and its arguments would run at whatever version is newest.
pub(super) fn unpinned(words: &[String], installed: &HashSet<String>) -> Option<Unpinned> {
    let (program, args) = words.split_first()?;
    let program = shell::name(program);
    let after =
        |verbs: &str| args.iter().take(3).position(|it| among(verbs, it)).map(|at| &args[at + 1..]);
    let exact = pattern!(
        r"(@|==)v?\d+\.\d+\.\d+[\w.+-]*$|==\d[\w.]*$|[@#][0-9a-f]{40}\b|[@#]v\d+\.\d+\.\d+|@sha256:"
    );
    let mut is_fetched = true;
    let spec = match program.as_str() {
        "npx" | "bunx" | "pnpx" | "npm" | "pnpm" | "yarn" | "bun" => {
            let args = if program.ends_with('x') {
                args
            } else {
                after(if program == "npm" { "exec x" } else { "dlx x" })?
            };
            let spec = package(args, "-p --package", |option| among(NPM, option))?;
            let is_local = args.iter().any(|it| among("--no-install --no --offline", it));
            // `npx tsx server.ts` runs the project's own code.
            if is_local || installed.contains(spec) || among("tsx ts-node node", spec) {
                return None;
            }
            is_fetched = args.iter().any(|it| among("-y --yes", it)) || spec.rfind('@') > Some(0);
            spec
        }
        "uvx" => package(args, "--from", |option| among(PYTHON, option))?,
        "uv" if args.first()? == "tool" => {
            package(after("run")?, "--from", |it| among(PYTHON, it))?
        }
        "pipx" => package(after("run")?, "--spec", |option| among(PYTHON, option))?,
        "deno" => args.iter().find_map(|it| it.strip_prefix("npm:").or(it.strip_prefix("jsr:")))?,
        "go" => after("run")?.iter().find(|it| it.contains('@'))?,
        "docker" | "podman" if args.first()? != "compose" => {
            let takes_value =
                |it: &str| !among(DOCKER_FLAGS, it) && !pattern!("^-[itdPq]+$").is_match(it);
            let image = package(after("run")?, "", takes_value)?;
            let tag = super::base(image).split_once(':').map(|(_, tag)| tag);
            Some(image)
                .filter(|_| tag.is_none_or(|tag| !tag.contains(|c: char| c.is_ascii_digit())))?
        }
        _ => return None,
    };
    if spec.starts_with(['.', '/', '~', '$']) || spec.starts_with("file:") || exact.is_match(spec) {
        return None;
    }
    let name = pattern!(r"^@?[\w./-]{1,80}(:\w{1,12})?([@\[<>=~]|$)")
        .find(spec)
        .map_or("", |it| it.as_str());
    Some(Unpinned {
        name: name.trim_end_matches(['@', '[', '<', '>', '=', '~']).into(),
        is_fetched,
    })
}

/// The value of one of the `naming` options, or else the first operand.
fn package<'a>(
    args: &'a [String],
    naming: &str,
    takes_value: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let mut args = args.iter().map(String::as_str).filter(|it| *it != "--");
    loop {
        let word = args.next()?;
        match word.split_once('=') {
            _ if !word.starts_with('-') => return Some(word),
            Some((option, value)) if among(naming, option) => return Some(value),
            None if among(naming, word) => return args.next(),
            None if takes_value(word) => drop(args.next()),
            _ => {}
        }
    }
}
