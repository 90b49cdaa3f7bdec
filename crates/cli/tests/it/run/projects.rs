//! Real projects in the default sandbox, with nothing configured but a scripted agent.

use std::process::Command;

use crate::harness::{Output, Scratch};

/// Runs a line with this machine's own tools and registries, to make a project as its owner would.
fn prepare(scratch: &Scratch, line: &str) {
    let ended = Command::new("sh").args(["-c", line]).current_dir(&scratch.repo).output().unwrap();
    assert!(ended.status.success(), "{line}: {}", String::from_utf8_lossy(&ended.stderr));
}

/// A project whose `source` has a 6 where its test wants a 7. The worker first gets that wrong.
fn project(files: &[(&str, &str)], source: &str) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(path, text)| scratch.write(path, text));
    let edit = format!("sed 's/[68]/'$((9 - OMAC_ATTEMPT))/ {source} > new && mv new {source}");
    scratch.script(scratch.root.join("agent"), &format!("{edit}\n{{ eval \"$TRY\"; }} >&2"));
    scratch.config(&format!("agents: {{ada: {{command: [{:?}]}}}}", scratch.root.join("agent")));
    scratch
}

#[track_caller]
fn assert_mended(ended: Output, source: &str) {
    let ended = ended.exits(0).says("fails before any work").json();
    assert_eq!(ended["iterations"], 2, "{ended}");
    assert_eq!(ended["changes"], serde_json::json!([{"path": source, "added": 1, "removed": 1}]));
}

#[test]
fn a_cargo_project() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'p'\nedition = '2021'\n"),
        ("src/lib.rs", "pub const N: usize = 6;\n"),
        ("tests/n.rs", "#[test] fn seven() { assert_eq!(p::N, 7) }\n"),
    ];
    let scratch = project(&files, "src/lib.rs");
    scratch.link_cargo();
    scratch.sh("cargo generate-lockfile && git add Cargo.* src tests").exits(0);
    scratch.git("commit -q -m Project");
    assert_mended(scratch.omac("run seven --output json"), "src/lib.rs");
}

#[test]
fn an_npm_project_with_a_dependency() {
    let package =
        r#"{"scripts": {"test": "node test.js"}, "dependencies": {"seven": "file:seven"}}"#;
    let files = [
        ("package.json", package),
        ("seven/package.json", r#"{"name": "seven", "version": "1.0.0"}"#),
        ("seven/index.js", "module.exports = 7\n"),
        ("n.js", "module.exports = 6\n"),
        ("test.js", "require('assert').equal(require('./n'), require('seven'))\n"),
        (".gitignore", "node_modules/\n"),
        (".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n"),
    ];
    let scratch = project(&files, "n.js");
    assert!(scratch.link("npm") && scratch.link("node"));
    scratch.sh("npm install").exits(0);
    scratch.commit("Project");
    assert_mended(scratch.omac("run seven --output json").says("npm ci"), "n.js");
}

/// Making the environment needs the package registry. omac then needs no network.
#[test]
fn a_python_project_installed_editable_is_tested_on_the_candidate() {
    let source = "src/p/__init__.py";
    let files = [
        ("pyproject.toml", "[project]\nname = 'p'\nversion = '1'\ndependencies = ['pytest']\n"),
        (source, "N = 6\n"),
        ("tests/test_p.py", "import p\n\ndef test_seven():\n    assert p.N == 7\n"),
        (".gitignore", ".venv/\n*.egg-info/\n__pycache__/\n"),
    ];
    let scratch = project(&files, source);
    prepare(&scratch, "python3 -m venv .venv && .venv/bin/pip install -q -e .");
    scratch.omac("config set sandbox.network false").exits(0);
    scratch.commit("Project");
    // Were the checks to import the user's tree, they would pass from the start.
    scratch.write(source, "N = 7\n");
    let venv = scratch.repo.join(".venv");
    let activated = std::env::join_paths([&venv.join("bin"), &scratch.bin]).unwrap();
    for (name, verify) in
        [("plain", "pytest -q"), ("path", ".venv/bin/pytest"), ("on", "pytest -q")]
    {
        let line = format!("run seven --name {name} --verify '{verify}' --from-head --output json");
        // The worker's own run of the tests must see its edits too.
        let own = format!("{verify}; test $? = $((2 - OMAC_ATTEMPT)) || touch misled");
        let mut call = scratch.call(&line).env("TRY", own);
        if name == "on" {
            call = call.env("VIRTUAL_ENV", &venv).env("PATH", &activated);
        }
        assert_mended(call.run(), source);
    }

    // A setup that makes its own environment is not left with the link to the user's.
    scratch.omac("config set checkout '{setup: [mkdir -p .venv], keep: [.venv]}'").exits(0);
    let line = "run own --verify 'test ! -L .venv' --from-head --max-iterations 1";
    scratch.omac(line).exits(0);
}
