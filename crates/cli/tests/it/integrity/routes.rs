//! Who answers for a finding: the reviewer, the worker or a person.

use serde_json::Value;

use super::{EDITS, FIX, WEAKEN, attempts, kinds, project};
use crate::harness::agents::APPROVE;
use crate::harness::{BRANCH, MANIFEST, Output, Scratch};

const JUSTIFY: &str = r#"echo '{"summary": "The sum is to be a difference."}' > "$OMAC_RESULT""#;
const RESTORE: &str = "git checkout HEAD~ -- tests";
/// A line of the diff that [`WEAKEN`] makes.
const WEAKENED: &str = "+test $(sh src/add.sh 2 3) = -1";

/// A worker that runs the next of `steps` on each attempt.
fn steps(steps: &[&str]) -> String {
    let arms = (1..).zip(steps).map(|(attempt, step)| format!("{attempt}) {step} ;;\n"));
    format!("{EDITS}\nrecord\ncase $OMAC_ATTEMPT in\n{}esac", arms.collect::<String>())
}

fn task(scratch: &Scratch, run: &str) -> Value {
    serde_json::from_str(&scratch.note(&format!("{run}.json"))).unwrap()
}

fn run(scratch: &Scratch) -> Output {
    scratch.omac(&format!("dag run {MANIFEST}"))
}

/// Runs the printed command that starts with `words`.
#[track_caller]
fn paste(scratch: &Scratch, ended: &Output, words: &str) -> Output {
    let mut line = ended.stderr.lines().map(|it| it.trim_start().trim_start_matches("Next: "));
    let line = line.rfind(|it| it.starts_with(words));
    scratch.sh(line.unwrap_or_else(|| panic!("no `{words}` in {}", ended.stderr)))
}

#[test]
fn inside_the_scope_it_is_an_obligation_of_the_reviewer() {
    let reviewer = format!("record; {APPROVE}");
    let scratch =
        project("scope_paths: [src/**, tests/**]", &steps(&[WEAKEN]), Some(&reviewer), "");
    run(&scratch).exits(0);
    let task = task(&scratch, "add.reviewer.1");
    let mut obligations = task["context"]["review_obligations"].as_array().unwrap().iter();
    let obligation = obligations.find(|it| it["category"] == "integrity").unwrap();
    assert_eq!(obligation["subject"]["paths"], serde_json::json!(["tests/check.sh"]));
    let prompt = scratch.note("add.reviewer.1.md");
    assert!(prompt.split("## The change").next().unwrap().contains(WEAKENED), "{prompt}");
    scratch.node("show", "add --output table").says("Finding (old-tests-fail)");
}

#[test]
fn a_review_that_leaves_that_obligation_out_does_not_count() {
    let reviewer = format!(
        "grep -v '\"obligation_id\": \"integrity:' $OMAC_TASK > $TMPDIR/task
         OMAC_TASK=$TMPDIR/task; {APPROVE}"
    );
    let scratch =
        project("scope_paths: [src/**, tests/**]", &steps(&[WEAKEN]), Some(&reviewer), "");
    run(&scratch).exits(20).says("integrity:old-tests-fail");
    assert!(scratch.landed().is_empty());
}

#[test]
fn outside_the_scope_it_is_rework_whatever_the_worker_says() {
    let worker = steps(&[WEAKEN, JUSTIFY, &format!("{RESTORE}; {FIX}")]);
    let scratch = project("scope_paths: [src/**]", &worker, Some(APPROVE), "");
    run(&scratch).exits(0);
    assert_eq!(task(&scratch, "add.worker.2")["context"]["setback"]["may_justify"], false);
    assert!(scratch.note("add.worker.2.md").contains(WEAKENED));
    let reviews = attempts(&scratch, "add").into_iter().map(|it| it["reviews"][0].is_object());
    assert_eq!(reviews.collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(scratch.git(&format!("diff --name-only main {BRANCH}")), "src/add.sh");
}

#[test]
fn with_no_scope_the_worker_may_undo_it() {
    let scratch = project("", &steps(&[WEAKEN, &format!("{RESTORE}; {FIX}")]), Some(APPROVE), "");
    run(&scratch).exits(0);
    assert_eq!(task(&scratch, "add.worker.2")["context"]["setback"]["may_justify"], true);
    assert_eq!(scratch.git(&format!("diff --name-only main {BRANCH}")), "src/add.sh");
}

#[test]
fn with_no_scope_or_no_reviewer_the_worker_is_asked_once_and_then_a_person() {
    for (terms, reviewer) in [("", Some(APPROVE)), ("scope_paths: ['**']", None)] {
        let scratch = project(terms, &steps(&[WEAKEN, JUSTIFY]), reviewer, "");
        let ended = run(&scratch).exits(20).says(WEAKENED).says("is to be a difference");
        let report = scratch.dag("run").exits(20).json();
        let decision = &report["report"]["decisions"][0];
        assert_eq!(decision["reason_code"], "integrity-finding", "{report:#}");
        assert_eq!(decision["findings"][0]["kind"], "old-tests-fail");
        assert!(scratch.landed().is_empty() && attempts(&scratch, "add").len() == 2);

        paste(&scratch, &ended, "omac node accept").exits(0);
        run(&scratch).exits(0);
        assert_eq!(scratch.landed(), ["add"]);
    }
}

#[test]
fn a_plain_run_prints_commands_that_accept_it_or_send_it_back() {
    for (verb, changed) in [("accept", "tests/check.sh"), ("retry", "src/add.sh")] {
        let worker = steps(&[WEAKEN, JUSTIFY, &format!("{RESTORE}; {FIX}")]);
        let scratch = project("", &worker, None, "");
        let ended = scratch.omac("run add --name add --verify 'sh tests/check.sh'").exits(20);
        if verb == "accept" {
            insta::assert_snapshot!(ended.snapshot());
        }
        let decided = paste(&scratch, &ended, &format!("omac node {verb}")).exits(0);
        paste(&scratch, &decided, "omac run").exits(0).says("git merge omac/add");
        assert_eq!(scratch.git("diff --name-only main omac/add"), changed);
    }
}

#[test]
fn a_rework_is_inspected_as_a_first_attempt_is() {
    let once = "if [ $OMAC_ATTEMPT = 1 ]; then review reject; else review pass; fi";
    // After a failed check, and after a rejected review.
    for first in ["touch src/notes", FIX] {
        let worker = steps(&[first, &format!("git checkout HEAD~ -- src; {WEAKEN}")]);
        let scratch = project("scope_paths: [src/**]", &worker, Some(once), "");
        run(&scratch).exits(20);
        let attempts = attempts(&scratch, "add");
        assert_eq!([kinds(&attempts[0]), kinds(&attempts[1])], [vec![], vec!["old-tests-fail"]]);
        assert!(scratch.landed().is_empty());
    }
}

#[test]
fn accepting_a_failed_check_does_not_waive_a_finding_that_nobody_has_seen() {
    let worker = steps(&["echo >> .omac/notes; touch src/notes"]);
    let scratch = project("", &worker, None, "retry: {ci: 0}");
    run(&scratch).exits(20).says("failed");
    scratch.node("accept", "add").exits(20).says(".omac/notes");
    assert!(scratch.landed().is_empty());
}
