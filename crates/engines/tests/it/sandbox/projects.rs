//! Real toolchains in the default sandbox. Each project fetches one small dependency, so these
//! tests need the package registries.

use omac_core::build;
use omac_engines::process::Kind;
use omac_engines::sandbox::Guarded;

use super::{assert_passes, sandboxes, write};
use crate::process::Desk;

async fn assert_builds(files: &[(&str, &str)], setup: &str, check: &str, says: &str) {
    // With something guarded in the temp folder, no backend can lean on a writable `/tmp`.
    let repository = tempfile::tempdir().unwrap();
    let guarded = build!(Guarded { read_only: vec![repository.path().into()], hidden: Vec::new() });
    for (backend, supervisor) in sandboxes(&Default::default(), &guarded, None) {
        let desk = Desk::new();
        files.iter().for_each(|(name, text)| write(desk.work.join(name), text));
        for (kind, script) in [(Kind::Setup, setup), (Kind::Check, check)] {
            let command = desk.shell_as(kind, script).temp(desk.root().join("temp"));
            assert_passes(&supervisor, &desk, command).await;
            let log = desk.log().to_lowercase();
            let denied =
                ["read-only", "permission denied", "not writable"].map(|it| log.contains(it));
            assert_eq!(denied, [false; 3], "{backend}: {log}");
        }
        assert!(desk.log().contains(says), "{backend}: {}", desk.log());
    }
}

#[tokio::test]
async fn a_cargo_project_builds_and_tests() {
    let manifest = "[package]\nname = 'p'\nedition = '2021'\n[dependencies]\nitoa = '1'\n";
    let source = r#"#[test] fn seven() { assert_eq!(itoa::Buffer::new().format(7), "7") }"#;
    let files = [("Cargo.toml", manifest), ("src/lib.rs", source)];
    assert_builds(&files, "cargo fetch", "cargo test --target-dir target", "1 passed").await;
}

#[tokio::test]
async fn an_npm_project_installs_and_tests() {
    let manifest = r#"{"scripts": {"test": "node t.js"}, "dependencies": {"is-number": "7.0.0"}}"#;
    let source = "console.log('seven is a number:', require('is-number')(7))";
    let files = [("package.json", manifest), ("t.js", source)];
    assert_builds(&files, "npm install --no-audit", "npm test", "seven is a number: true").await;
}

#[tokio::test]
async fn a_python_project_installs_editable_and_tests() {
    let files = [
        ("pyproject.toml", "[project]\nname = 'p'\nversion = '1'\ndependencies = ['pytest']\n"),
        ("src/p/__init__.py", "SEVEN = 7\n"),
        (
            "tests/test_p.py",
            "import multiprocessing, p\n\
             def test_seven(tmp_path):\n    \
                 with multiprocessing.Lock():\n        \
                     assert (tmp_path / 'f').write_text('x' * p.SEVEN) == 7\n",
        ),
    ];
    let setup = "python3 -m venv .venv && .venv/bin/pip install -e .";
    assert_builds(&files, setup, ".venv/bin/python -m pytest", "1 passed").await;
}
