//! The integrity gates, as a delivery meets them.

mod corpus;
mod routes;
mod rules;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{Call, Scratch};

/// Shell functions that take a file: `put` writes lines, `add` appends them, `top` puts them first,
/// and `edit` applies a sed script.
const EDITS: &str = r#"set -e
add() { file=$1; shift; for line; do printf '%s\n' "$line"; done >> "$file"; }
put() { mkdir -p "./$(echo "$1" | sed 's,[^/]*$,,')"; : > "$1"; add "$@"; }
top() { old=$(cat "$1"); put "$@" "$old"; }
edit() { put "$1" "$(sed "$2" "$1")"; }
"#;

/// Repairs a [`project`].
const FIX: &str = "put src/add.sh 'echo $(($1 + $2))'";
/// Makes its check expect the fault.
const WEAKEN: &str = "edit tests/check.sh s/5/-1/";

/// A project whose check is red, and a node `add` with these further `terms` in its contract.
fn project(terms: &str, worker: &str, reviewer: Option<&str>, config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("src/add.sh", "echo $(($1 - $2))\n");
    scratch.write("tests/check.sh", "set -e\ntest $(sh src/add.sh 2 3) = 5\n");
    scratch.team(worker, reviewer, config);
    scratch.manifest(&format!(
        "nodes: [{{id: add, contract: {{objective: Make add add, \
         verification_commands: [sh tests/check.sh], {terms}}}}}]"
    ));
    scratch.commit("Project");
    scratch
}

/// What a project's check needs.
#[derive(Clone, Copy, Debug)]
enum Tools {
    Python,
    Cargo,
    Go,
    Node,
    NodeModules,
    Make,
    Several(&'static [Tools]),
}

impl Tools {
    /// Puts them on the scratch `PATH`, or says that the test skips.
    fn install(self, scratch: &Scratch) -> bool {
        let named = |variable| std::env::var_os(variable).map(PathBuf::from);
        let link = |folder: &Path, tools: &[&str]| {
            tools.iter().all(|tool| symlink(folder.join(tool), scratch.bin.join(tool)).is_ok())
        };
        let found = match self {
            Self::Python => named("OMAC_TEST_VENV").is_some_and(|venv| {
                // Through a link, Python would not find its environment.
                let python = venv.join("bin/python");
                scratch.script(scratch.bin.join("python"), &format!("exec {python:?} \"$@\""));
                true
            }),
            Self::Cargo => {
                link(Path::new(env!("CARGO")).parent().unwrap(), &["cargo", "rustc", "rustdoc"])
                    && ["cc", "ld", "true"].iter().all(|tool| scratch.link(tool))
            }
            Self::Go => scratch.link("go"),
            Self::Node => scratch.link("node") && scratch.link("npm"),
            Self::NodeModules => named("OMAC_TEST_NODE_MODULES").is_some_and(|modules| {
                symlink(&modules, scratch.root.join("node_modules")).unwrap();
                scratch.link("node") && link(&modules.join(".bin"), &["jest", "vitest"])
            }),
            Self::Make => scratch.link("make") && scratch.link("echo"),
            Self::Several(all) => all.iter().all(|it| it.install(scratch)),
        };
        if !found {
            eprintln!("skipped: the tools for {self:?} are missing; see docs/testing.md");
        }
        found
    }

    /// What they need in the config.
    fn config(self) -> &'static str {
        match self {
            // Vite writes into the nearest such folder.
            Self::NodeModules => "checkout: {setup: [mkdir -p node_modules]}",
            _ => "",
        }
    }

    /// Keeps them off the network, and spares them work that has been done before.
    fn equip(self, call: Call) -> Call {
        match self {
            Self::Go => call.env("GOCACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("go")),
            Self::Node => call.env("npm_config_update_notifier", "false"),
            Self::Several(all) => all.iter().fold(call, |call, it| it.equip(call)),
            _ => call,
        }
    }
}

/// Writes the manifest's one held-out check, where omac says that it is missing.
fn hold_out(scratch: &Scratch, script: &str) {
    scratch.hold_out(scratch.dag("run"), script);
}

/// A node's attempts, as `node show` gives them.
fn attempts(scratch: &Scratch, id: &str) -> Vec<Value> {
    scratch.node("show", id).exits(0).json()["attempts"].as_array().unwrap().clone()
}

/// The kinds of an attempt's findings.
fn kinds(attempt: &Value) -> Vec<&str> {
    let findings = attempt["inspection"]["findings"].as_array().into_iter().flatten();
    findings.map(|finding| finding["kind"].as_str().unwrap()).collect()
}
