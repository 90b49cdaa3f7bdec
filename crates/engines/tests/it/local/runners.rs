//! Tests' names and outcomes, from the real runners in the sandbox.

use omac_evidence::report::{Observation, Runner};
use omac_manifest::SandboxConfig;

use super::observing::{observe, tests_of};
use super::project::{Project, has};
use crate::sandbox::default_sandboxes;

fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::new();
    if default_sandboxes().into_iter().next().is_some() {
        project.config.sandbox = SandboxConfig::default();
    }
    for (path, text) in files {
        let path = project.repo.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    project.commit("");
    project
}

/// The folder that a variable names, in which a test's parts are installed.
fn installed(variable: &str) -> Option<String> {
    std::env::var(variable).inspect_err(|_| eprintln!("skipped: set {variable}")).ok()
}

fn put_on_path(project: &mut Project, folder: &str) {
    let path = project.vars.iter_mut().find(|it| it.0 == "PATH").unwrap();
    path.1 = format!("{folder}:{}", path.1);
}

/// Requires that each command exits as given, and that `runner` names exactly the tests `expected`.
async fn expect(
    project: &Project,
    runner: Runner,
    commands: &[(&str, i32)],
    expected: &[&str],
) -> Vec<Observation> {
    let texts: Vec<_> = commands.iter().map(|it| it.0).collect();
    let seen = observe(&project.open().await, &project.head(), &texts, true).await;
    for (seen, (command, code)) in seen.iter().zip(commands) {
        let said = format!("{command}\n{}", seen.result.tail);
        assert_eq!(seen.result.exit_code, Some(*code), "{said}");
        assert_eq!(tests_of(seen), expected, "{said}");
        let run = seen.tests.as_ref().unwrap();
        assert!(run.complete && !run.unfinished, "{said}");
        assert_eq!(Vec::from_iter(&run.runners), [&runner], "{said}");
        assert_eq!(seen.result.tests, Some(run.counts));
        assert!(!seen.result.tail.contains("probe"), "{said}");
    }
    seen
}

/// Requires that a command exits 0 with a runner that never reached its end.
async fn expect_unfinished(project: &Project, command: &str) {
    let seen = &observe(&project.open().await, &project.head(), &[command], true).await[0];
    assert!(seen.result.passed() && seen.tests.as_ref().unwrap().unfinished, "{seen:#?}");
}

const PYTEST: &str = r#"
import os, subprocess, sys, pytest
if os.environ.get("QUIT"): os._exit(0)
class TestSum:
    @pytest.mark.parametrize("n", [1, __file__])
    def test_it(self, n): assert n == 1
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_known(): assert False
def test_nested(tmp_path):
    assert not any("probe" in it for it in [*sys.path, *os.environ.values()])
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path).returncode == 1
"#;

#[tokio::test]
async fn pytest_is_seen_however_it_is_started() {
    let Some(venv) = installed("OMAC_TEST_VENV") else { return };
    let mut project = project(&[
        ("tests/test_a.py", PYTEST),
        ("run.sh", "PYTHONPATH=src python3 -m pytest -qq -W error"),
        ("own/sitecustomize.py", "print('their own')"),
    ]);
    put_on_path(&mut project, &format!("{venv}/bin"));
    let commands = [
        ("pytest --junitxml=junit.xml", 1),
        ("sh run.sh >/dev/null", 1),
        ("cd tests && PYTHONPATH=../own python -m pytest | grep 'their own'", 0),
        ("python -m pytest -q -n 2 | tail -1", 0),
        ("coverage run -m pytest -q; coverage report", 0),
    ];
    let expected = [
        "Failed tests/test_a.py::TestSum::test_it[./tests/test_a.py]",
        "Passed tests/test_a.py::TestSum::test_it[1]",
        "ExpectedFailure tests/test_a.py::test_known",
        "Passed tests/test_a.py::test_nested",
        "Skipped tests/test_a.py::test_skipped",
    ];
    let seen = expect(&project, Runner::Pytest, &commands, &expected).await;
    assert!(!seen[4].result.tail.contains("sitecustomize"));
    expect_unfinished(&project, "QUIT=1 pytest").await;
    expect(&project, Runner::Pytest, &[("pytest -k nothing || true", 0)], &[]).await;
    let isolated = ["python -I -m pytest -q -k Sum", "pytest --help"];
    let seen = observe(&project.open().await, &project.head(), &isolated, true).await;
    let totals = seen[0].tests.as_ref().unwrap();
    assert!(!totals.complete && (totals.counts.passed, totals.counts.failed) == (1, 1));
    assert_eq!(seen[1].tests, None);
}

const UNITTEST: &str = r#"
import os, unittest
if os.environ.get("QUIT"): os._exit(0)
class Sum(unittest.TestCase):
    def test_good(self): unittest.TestSuite([Sum("inner")]).run(unittest.TestResult())
    def inner(self): self.fail()
    def test_parts(self):
        with self.subTest(n=1): self.fail()
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
if __name__ == "__main__": unittest.main()
"#;

#[tokio::test]
async fn unittest_is_seen_and_python_finds_what_it_did() {
    let project = project(&[("test_a.py", UNITTEST), ("src/show.py", "import test_a")]);
    let commands = [("python3 -W error -m unittest", 1), ("python3 test_a.py 2>&1 | tail -1", 0)];
    let expected = [
        "Passed test_a.py::Sum.test_good",
        "ExpectedFailure test_a.py::Sum.test_known",
        "Failed test_a.py::Sum.test_parts",
        "Skipped test_a.py::Sum.test_skipped",
    ];
    expect(&project, Runner::Unittest, &commands, &expected).await;
    expect_unfinished(&project, "QUIT=1 python3 -m unittest").await;
    let paths = ["PYTHONPATH=$PYTHONPATH:src python3 src/show.py", "! python3 src/show.py"];
    project.open().await.passes(&project.head(), &paths).await;
}

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(one::one(), 1);
/// ```
pub fn one() -> u8 { 1 }
mod deep;
"#;
const DEEP: &str = r#"
#[cfg(test)]
mod tests {
    #[test] fn bad() { println!("test forged ... ok"); panic!("boom") }
    #[test] #[ignore] fn idle() {}
}
"#;
const API: &str = r#"
#[test] fn same() {
    if std::env::var("QUIT").is_ok() { std::process::exit(0) }
    if std::env::var("LINGER").is_ok() { std::process::Command::new("sleep").arg("999").spawn().unwrap(); }
}
"#;

#[tokio::test]
async fn cargo_test_and_nextest_give_the_same_names() {
    let manifest =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'");
    let mut project = project(&[
        ("Cargo.toml", "[workspace]\nmembers = ['one', 'two']\nresolver = '2'"),
        ("one/Cargo.toml", &manifest("one")),
        ("one/src/lib.rs", LIBRARY),
        ("one/src/deep.rs", DEEP),
        ("one/tests/api.rs", API),
        ("two/Cargo.toml", &manifest("two")),
        ("two/src/lib.rs", "#[test] fn same() {}"),
        ("two/tests/api.rs", "#[test] fn other() {}"),
    ]);
    project.config.checkout.keep = vec!["target".into()];
    let rustup = std::env::home_dir().unwrap().join(".rustup").display().to_string();
    project.vars.push(("RUSTUP_HOME".into(), std::env::var("RUSTUP_HOME").unwrap_or(rustup)));
    let commands = [
        ("cargo test -q --no-fail-fast", 101),
        ("LINGER=1 cargo t --no-fail-fast -- --nocapture --test-threads=1", 101),
        ("cargo test --no-fail-fast --color always -- --format terse 2>&1 | tail -1", 0),
        (concat!("'", env!("CARGO"), "' test --no-fail-fast"), 101),
    ];
    let mut expected = vec![
        "Failed one/src/deep.rs::deep::tests::bad",
        "Skipped one/src/deep.rs::deep::tests::idle",
        "Passed one/src/lib.rs::one (doctest)",
        "Passed one/tests/api.rs::same",
        "Passed two/src/lib.rs::same",
        "Passed two/tests/api.rs::other",
    ];
    let quiet = &expect(&project, Runner::Cargo, &commands, &expected).await[0].result.tail;
    assert!(quiet.contains("boom") && !quiet.contains("same") && !quiet.contains("Compiling"));
    expect_unfinished(&project, "QUIT=1 cargo test -q --test api").await;
    if has("cargo-nextest") {
        expected.remove(2);
        let commands = [("cargo nextest run --no-fail-fast --retries 1", 100)];
        let seen = expect(&project, Runner::Nextest, &commands, &expected).await;
        assert!(!seen[0].result.tail.contains("SKIP"));
    }
}

const GO: &str = r#"package sum
import ("os"; "syscall"; "testing")
func TestGood(t *testing.T) {
    if os.Getenv("QUIT") != "" { syscall.Exit(0) }
    t.Log("chatter")
    t.Run("part one", func(t *testing.T) {})
}
func TestIdle(t *testing.T) { t.Skip() }
"#;

#[tokio::test]
async fn go_test_is_seen_and_prints_what_it_would() {
    if !has("go") {
        return;
    }
    let bad = "package app\nimport \"testing\"\nfunc TestBad(t *testing.T) { t.Error(\"boom\") }";
    let mut project = project(&[
        ("go.mod", "module example.com/app\ngo 1.20"),
        ("sum/a_test.go", GO),
        ("b_test.go", bad),
    ]);
    // The standard library is built once for all runs of this test.
    project.vars.push(("GOCACHE".into(), concat!(env!("CARGO_TARGET_TMPDIR"), "/go").into()));
    let commands = [
        ("go test -vet=off ./...", 1),
        ("go test -vet=off ./... | grep 'sum.(cached)'", 0),
        ("go test -C sum -vet=off -v . .. | grep chatter", 0),
        ("go test -vet=off -json ./... | grep -q Action", 0),
    ];
    let expected = [
        "Failed b_test.go::TestBad",
        "Passed sum/a_test.go::TestGood",
        "Passed sum/a_test.go::TestGood/part_one",
        "Skipped sum/a_test.go::TestIdle",
    ];
    let seen = expect(&project, Runner::Go, &commands, &expected).await;
    let words = |text: &str| {
        text.replace("(cached)", "s").replace(|c: char| c.is_ascii_digit() || c == '.', "")
    };
    assert_eq!(words(&seen[0].result.tail), words(&project.sh("go test -vet=off ./... || true")));
    expect_unfinished(&project, "QUIT=1 go test -vet=off ./sum").await;
}

const SUITE: &str = "
describe('sum', () => {
  it('adds', () => { if (process.env.QUIT) process.reallyExit(0) });
  it('adds', () => {});
  it('breaks', () => { throw new Error('boom') });
  it.skip('waits', () => {});
});";

const OF_SUITE: [&str; 4] = [
    "Passed a.test.js::sum > adds",
    "Passed a.test.js::sum > adds #2",
    "Failed a.test.js::sum > breaks",
    "Skipped a.test.js::sum > waits",
];

fn with_modules(files: &[(&str, &str)]) -> Option<Project> {
    let modules = installed("OMAC_TEST_NODE_MODULES")?;
    let mut project = project(files);
    put_on_path(&mut project, &format!("{modules}/.bin"));
    Some(project)
}

#[tokio::test]
async fn jest_is_seen_beside_the_projects_own_options() {
    let package = r#"{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest --reporters=summary"}}"#;
    let Some(project) = with_modules(&[("a.test.js", SUITE), ("package.json", package)]) else {
        return;
    };
    expect(&project, Runner::Jest, &[("npm test", 1), ("jest --silent 2>&-", 1)], &OF_SUITE).await;
    expect(&project, Runner::Jest, &[("jest --passWithNoTests nothing", 0)], &[]).await;
}

#[tokio::test]
async fn vitest_is_seen_and_keeps_the_projects_reporter() {
    let config =
        "export default { test: { globals: true, reporters: ['junit'], outputFile: 'r.xml' } }";
    let Some(project) = with_modules(&[("a.test.js", SUITE), ("vitest.config.mjs", config)]) else {
        return;
    };
    let commands = [("vitest run; test -s r.xml", 0), ("vitest run --reporter=tap", 1)];
    expect(&project, Runner::Vitest, &commands, &OF_SUITE).await;
    expect(&project, Runner::Vitest, &[("vitest run --passWithNoTests nothing", 0)], &[]).await;
}

#[tokio::test]
async fn nodes_runner_is_seen_with_any_reporter() {
    if !has("node") {
        return;
    }
    let suite = format!("const {{ describe, it }} = require('node:test');{SUITE}");
    let project = project(&[("a.test.js", &suite)]);
    let commands =
        [("node --test", 1), ("node --test --test-reporter=dot", 1), ("node a.test.js", 1)];
    expect(&project, Runner::Node, &commands, &OF_SUITE).await;
    expect_unfinished(&project, "QUIT=1 node a.test.js").await;
}
