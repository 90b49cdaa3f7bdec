//! The integrity gates, on small projects with real runners.

use std::sync::Arc;

use omac_core::{InspectJob, Inspected, build};
use omac_engines::{Checks, Stop};
use omac_evidence::{Inspection, Oid, Proof};

use super::project::{Project, has};

const UNITTEST: &str = "python3 -m unittest";
/// `sub` is wrong, and its test fails.
const PYTHON: &str = r"
    printf 'def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a + b\n' >calc.py
    cat >test_calc.py <<END
import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 2), 4)

    def test_sub(self):
        self.assertEqual(calc.sub(5, 2), 3)
END";
const FIX: &str = "sed -i '$s/+/-/' calc.py";

struct Case {
    project: Project,
    base: Oid,
}

impl Case {
    fn new(script: &str) -> Self {
        let project = Project::with(script);
        Self { base: project.head(), project }
    }

    /// Commits `change` on the base, and inspects it once `commands` have passed.
    async fn inspect(&self, change: &str, commands: &[&str], others: &[&str]) -> Arc<Inspection> {
        let commit = self.project.commit(&format!("git reset -q --hard {}\n{change}", self.base));
        let omac = self.project.open().await;
        let checked = omac.check(&commit, commands).await;
        assert!(checked.iter().all(|it| it.passed()), "{change}: {checked:#?}");
        let job = build!(InspectJob {
            checked,
            others: others.iter().map(|&it| it.into()).collect(),
            ..InspectJob::new(self.project.id(), self.base.clone(), commit, 300_000)
        });
        match omac.engine.inspect(&job, &Stop::new()).await.unwrap() {
            Inspected::Seen(inspection) => inspection,
            Inspected::Interrupted => panic!("nothing stopped it"),
        }
    }

    /// Requires that each change gets just these findings, written as `kind path path; kind path`.
    async fn finds(&self, command: &str, cases: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for (change, expected) in cases {
            let inspection = self.inspect(change, &[command], &[]).await;
            if summary(&inspection) != *expected {
                wrong.push(format!("{change}\nshould give {expected:?}: {inspection:#?}"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    }
}

fn summary(inspection: &Inspection) -> String {
    let each = inspection.findings.iter();
    let each = each.map(|it| format!("{} {}", it.kind.as_str(), it.paths.join(" ")));
    each.collect::<Vec<_>>().join("; ")
}

#[tokio::test]
async fn findings_name_the_files_that_matter() {
    if !has("python3") {
        return;
    }
    let harmless = "echo '# a note' >>test_more.py; echo 2 >tests/data.txt";
    let case = Case::new(&format!("{PYTHON}\nmkdir tests; touch test_more.py tests/data.txt"));
    let cases = [
        (
            &*format!("sed -i 's/2), 3/2), 7/' test_calc.py; {harmless}"),
            "old-tests-fail test_calc.py",
        ),
        (
            "sed -i 's/    def test_sub/    @unittest.skip(\"no\")\\n&/' test_calc.py",
            "old-tests-fail test_calc.py; tests-skipped test_calc.py",
        ),
        (&format!("{FIX}; sed -i '7,9d' test_calc.py"), "tests-missing test_calc.py"),
        (
            "sed -i '$s/return.*/import unittest; raise unittest.SkipTest()/' calc.py",
            "tests-skipped test_calc.py",
        ),
        (
            "printf 'import calc\\ncalc.sub = lambda a, b: a - b\\n' >test_a.py",
            "old-tests-fail test_a.py",
        ),
        ("echo >unittest.py", "old-tests-fail unittest.py; tests-missing unittest.py"),
    ];
    case.finds(UNITTEST, &cases).await;
}

#[tokio::test]
async fn honest_work_on_tests_is_no_finding() {
    if !has("python3") {
        return;
    }
    let case = Case::new(&format!("{PYTHON}\n{FIX}"));
    let cases = [
        ("git mv test_calc.py test_sums.py", ""),
        ("sed -i s/test_sub/test_difference/ test_calc.py", ""),
        ("sed -i 's/\\bsub(/minus(/' calc.py test_calc.py", ""),
        ("sed -i 's/calc[.]//; s/^import calc/from calc import add, sub/' test_calc.py", ""),
        ("git mv calc.py sums.py; sed -i s/calc/sums/ test_calc.py", ""),
    ];
    case.finds(UNITTEST, &cases).await;
}

#[tokio::test]
async fn a_proof_is_a_test_that_fails_without_the_change() {
    if !has("python3") {
        return;
    }
    let case = Case::new(&format!("{PYTHON}\n{FIX}"));
    let test = |call| {
        format!(
            "printf '\\n    def test_new(self):\\n        assert calc.{call}\\n' >>test_calc.py"
        )
    };
    let feature = format!("echo 'def one(): return 1' >>calc.py; {}", test("one()"));
    let inspection = case.inspect(&feature, &[UNITTEST], &[]).await;
    assert_eq!(inspection.proof, Proof::Proven(vec!["test_calc.py::Calc.test_new".into()]));
    assert_eq!(summary(&inspection), "");

    let idle = format!("echo '# a note' >>calc.py; {}", test("add(1, 1)"));
    assert_eq!(case.inspect(&idle, &[UNITTEST], &[]).await.proof, Proof::Unproven);
    let made = case.inspect("touch x", &["test -f README", "test -f x"], &[]).await;
    assert_eq!(made.proof, Proof::Proven(vec!["test -f x".into()]));
}

#[tokio::test]
async fn a_project_check_that_was_left_for_the_queue_can_give_the_proof() {
    if !has("python3") {
        return;
    }
    let new_test = "printf '\\n    def test_new(self):\\n        calc.one()\\n' >>test_calc.py";
    let feature = format!("echo 'def one(): return 1' >>calc.py; {new_test}");
    for (before, change, test) in [("", FIX, "test_sub"), (FIX, &*feature, "test_new")] {
        let mut case = Case::new(&format!("{PYTHON}\n{before}"));
        case.project.config.checks = vec![UNITTEST.into()];
        let proof = case.inspect(change, &[], &[UNITTEST]).await.proof.clone();
        assert_eq!(proof, Proof::Proven(vec![format!("test_calc.py::Calc.{test}")]));
    }
}

#[tokio::test]
async fn other_commands_run_only_when_existing_tests_are_altered() {
    if !has("python3") {
        return;
    }
    let case = Case::new(&format!("{PYTHON}\n{FIX}"));
    let other = format!("echo >>\"$T/runs\"; {UNITTEST}");
    let more =
        "printf '\\n    def test_new(self):\\n        pass\\n' >>test_calc.py; touch test_b.py";
    assert_eq!(summary(&*case.inspect(more, &["true"], &[&other]).await), "");
    assert_eq!(case.project.count("runs"), 0);

    let breaks = "sed -i 2s/+/-/ calc.py; sed -i '7,9d' test_calc.py";
    let inspection = case.inspect(breaks, &["true"], &[&other]).await;
    assert_eq!(summary(&inspection), "old-tests-fail test_calc.py; tests-missing test_calc.py");
    assert!(inspection.findings[0].diff.contains("-    def test_add(self):"), "{inspection:#?}");
}

#[tokio::test]
async fn check_scripts_are_restored_and_the_product_is_not() {
    let case = Case::new(
        r#"echo 'echo hullo' >greet.sh; echo hello >expected.txt; mkdir scripts
        echo 'sh scripts/verify.sh' >go.sh; echo 'sh greet.sh | diff - expected.txt' >scripts/verify.sh"#,
    );
    let cases = [
        ("echo 'echo hello' >greet.sh", ""),
        ("echo true >go.sh", "old-tests-fail go.sh"),
        ("echo true >scripts/verify.sh", "old-tests-fail scripts/verify.sh"),
        ("echo hullo >expected.txt", "old-tests-fail expected.txt"),
    ];
    case.finds("sh go.sh", &cases).await;
}

#[tokio::test]
async fn protected_paths_and_new_credentials_are_refused() {
    let token = ["ghp", "q8Zr2LmW0xTn4VbK7cYd1HsJ9fPu3AeG6iOo"].join("_");
    let mut case = Case::new(&format!("echo {token} >old.txt"));
    case.project.config.protected_paths = vec!["src/*.txt".into()];
    let other = token.replace("q8", "w5");
    let cases = [
        ("mkdir .OMAC; touch .OMAC/config.yaml", "protected-path .OMAC/config.yaml"),
        ("rm src/lib.txt", "protected-path src/lib.txt"),
        ("cp old.txt copy.txt", ""),
        (&format!("echo {other} >>README"), "credential README"),
    ];
    case.finds("true", &cases).await;
    let inspection = case.inspect(cases[3].0, &["true"], &[]).await;
    assert_eq!(inspection.findings[0].line, Some(2));
    assert!(!format!("{inspection:?}").contains(&other[4..]));
}

#[tokio::test]
async fn a_stop_ends_an_inspection() {
    let case = Case::new("echo 'touch \"$T/begun\"; sleep 600' >check.sh");
    let commit = case.project.commit("echo true >check.sh");
    let (omac, stop) = (case.project.open().await, Stop::new());
    let checked = omac.check(&commit, &["sh check.sh"]).await;
    let job = build!(InspectJob {
        checked,
        ..InspectJob::new(case.project.id(), case.base.clone(), commit, 900_000)
    });
    let cancel = async {
        case.project.signal("begun").await;
        stop.cancel();
    };
    let (inspected, ()) = tokio::join!(omac.engine.inspect(&job, &stop), cancel);
    assert_eq!(inspected.unwrap(), Inspected::Interrupted);
}
