//! Against the real pytest-cov and coverage.py, in the virtual environment `OMAC_TEST_VENV`.

use std::fs;
use std::process::Command;

use omac_evidence::TestCounts;
use omac_evidence::report::{lift_threshold, test_counts};
use omac_manifest::build;

const FILES: [(&str, &str); 4] = [
    ("m.py", "def a():\n    return 1\ndef b():\n    x = 1\n    y = 2\n    return x + y\n"),
    ("test_m.py", "import m, unittest\nclass T(unittest.TestCase):\n    def test(self): m.a()\n"),
    ("failing.py", "def test_b():\n    assert False\n"),
    ("strict.rc", "[report]\nfail_under = 90\n"),
];

#[test]
fn a_real_threshold_is_lifted_and_other_failures_stay() {
    let Ok(venv) = std::env::var("OMAC_TEST_VENV") else {
        return eprintln!("skipped: set OMAC_TEST_VENV to a virtual environment with pytest-cov");
    };
    let folder = tempfile::tempdir().unwrap();
    FILES.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    fs::write(folder.path().join("strict.ini"), "[pytest]\naddopts = --cov-fail-under=90\n")
        .unwrap();
    let run = |command: &str, env: Vec<(String, String)>| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&folder).env_clear();
        shell.env("PATH", format!("{venv}/bin")).envs(env).output().unwrap()
    };
    for (command, passes_lifted) in [
        ("python -m pytest --cov=m --cov-fail-under=90", Some(true)),
        ("pytest -qq --color=yes --cov=m --cov-report= --cov-fail-under 90", Some(true)),
        ("pytest --cov=m --cov-config=strict.rc", Some(true)),
        ("pytest --cov=m -c strict.ini", Some(true)),
        ("coverage run -m pytest && coverage report -m --fail-under=90", Some(true)),
        ("coverage run -m unittest && python -m coverage xml --rcfile=strict.rc", Some(true)),
        ("pytest --cov=m --cov-fail-under=90 && false", Some(false)),
        ("pytest --cov=m --cov-fail-under=90 test_m.py failing.py", None),
        ("pytest --cov=m --cov-fail-under=90 -k nothing", None),
    ] {
        let output = run(command, Vec::new());
        assert!(!output.status.success(), "{command}");
        let lifted = lift_threshold(command, &output.stdout);
        let passed = lifted.map(|lifted| run(&lifted.command, lifted.env).status.success());
        assert_eq!(passed, passes_lifted, "{command}\n{}", String::from_utf8_lossy(&output.stdout));
    }
    let output = run("pytest --color=yes test_m.py failing.py", Vec::new());
    assert_eq!(
        test_counts(output.stdout),
        Some(build!(TestCounts { passed: 1, failed: 1, skipped: 0 }))
    );
}
