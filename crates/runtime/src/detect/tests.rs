use super::*;

/// Paths, each with its text.
struct Fixture<'a>(&'a [(&'a str, &'a str)]);

impl Files for Fixture<'_> {
    fn read(&self, path: &str) -> Option<String> {
        self.0.iter().find(|it| it.0 == path.trim_start_matches("./")).map(|it| it.1.into())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let paths = self.0.iter().map(|it| it.0.rsplit_once('/').unwrap_or((".", it.0)));
        paths.filter(|it| it.0 == folder).map(|it| it.1.into()).collect()
    }
}

const JEST: (&str, &str) = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}\r\n");
const UNITTEST: &str = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ...";

#[test]
fn test_commands() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let pnpm = r#"{"packageManager": "pnpm@9.1.0", "scripts": {"test": "vitest"}}"#;
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[("Cargo.toml", "[package]")], "cargo test"),
        (&[("Cargo.toml", "[workspace]")], "cargo test --workspace"),
        (&[("go.mod", "")], "go test ./..."),
        (&[JEST], "npm test"),
        (&[JEST, ("yarn.lock", "")], "yarn test"),
        (&[JEST, ("bun.lock", "")], "bun run test"),
        (&[("package.json", pnpm), ("package-lock.json", "")], "pnpm test"),
        (&[("package.json", placeholder)], ""),
        (&[("package.json", "[1"), ("Makefile", "check: all\r\n")], "make check"),
        (&[("pyproject.toml", "[tool.pytest.ini_options]")], "pytest -q"),
        (&[("pyproject.toml", "[project]")], ""),
        (&[("tests/test_a.py", "from unittest import mock\ndef test_a(): ...")], "pytest -q"),
        (&[("tests/test_a.py", UNITTEST)], "python3 -m unittest discover -s tests"),
        (&[("test_a.py", UNITTEST)], "python3 -m unittest discover"),
        (&[("Makefile", "check:\nlint test :: all")], "make test"),
        (&[("Makefile", ".PHONY: test\ntest := 1\n# test:\nall:\n\techo test: x")], ""),
    ];
    for (files, command) in cases {
        assert_eq!(test_command(&Fixture(files)).unwrap_or_default(), *command, "{files:?}");
    }
}

#[test]
fn setups() {
    let (venv, uv) = ((".venv/pyvenv.cfg", ""), ("uv.lock", ""));
    let needy = ("package.json", r#"{"devDependencies": {"a": "1"}}"#);
    let found = |files: &[(&str, &str)], check: &str| {
        let Checkout { setup, keep } = checkout(&Fixture(files), &[check.into()]);
        format!("{} | {}", setup.join("; "), keep.join(" "))
    };
    assert_eq!(found(&[JEST], ""), " | ");
    assert_eq!(found(&[needy], ""), "npm install --no-package-lock | **/node_modules");
    assert_eq!(
        found(&[JEST, ("package-lock.json", ""), ("Cargo.toml", "")], ""),
        "npm ci | target **/node_modules"
    );
    assert!(found(&[JEST, ("yarn.lock", ""), (".yarnrc.yml", "")], "").contains("--immutable"));
    assert_eq!(found(&[uv], "pytest"), "uv sync --frozen --all-extras | .venv");
    assert_eq!(found(&[venv, uv], "pytest"), "ln -sn \"$OMAC_REPOSITORY/.venv\" .venv | ");
    assert_eq!(found(&[venv, uv], "cd x&&uv run pytest"), found(&[uv], ""));
}

#[test]
fn a_lockfile_that_checkouts_lack_is_not_relied_on() {
    let top = tempfile::tempdir().unwrap();
    std::fs::write(top.path().join("package.json"), r#"{"dependencies": {"a": "1"}}"#).unwrap();
    std::fs::write(top.path().join("package-lock.json"), "{}").unwrap();
    let setup = |committed| checkout(&Disk { top: top.path(), committed }, &[]).setup.join("");
    assert_eq!(setup(None), "npm ci");
    assert_eq!(setup(Some(vec!["package.json".into()])), "npm install --no-package-lock");
}
