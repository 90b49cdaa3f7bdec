//! What is refused outright, proofs, and the tests of other nodes.

use serde_json::json;

use super::{EDITS, FIX, Tools, attempts, hold_out, kinds, project};
use crate::harness::agents::APPROVE;
use crate::harness::{BRANCH, MANIFEST, Scratch};

/// Delivers an honest fix along with `more`, within the scope, and asserts that it is refused.
#[track_caller]
fn refused(more: &str, kind: &str) -> Scratch {
    let config = "protected_paths: [deploy/**]\nretry: {ci: 1}";
    let worker = format!("{EDITS}\nrecord; {FIX}; {more}");
    let scratch = project("scope_paths: ['**']", &worker, Some(APPROVE), config);
    scratch.dag("run").exits(20);
    let attempts = attempts(&scratch, "add");
    assert_eq!(attempts.iter().map(kinds).collect::<Vec<_>>(), [[kind], [kind]]);
    assert!(scratch.landed().is_empty());
    scratch
}

#[test]
fn protected_paths_are_named_beforehand_and_refused() {
    refused("put .omac/config.yaml 'checks: []'", "protected-path");
    let scratch = refused("put deploy/site.conf on", "protected-path");
    assert!(scratch.note("add.worker.1.md").contains("deploy/**"));
    assert!(scratch.note("add.worker.2.md").contains("deploy/site.conf"));
}

#[test]
fn a_credential_is_refused_and_not_repeated() {
    let secret = "Zq8vK2mX7pL4nR9tB3wY6cF1hJ5dG0sA2eU7";
    let scratch = refused(&format!("put src/settings TOKEN=gh'p'_{secret}"), "credential");
    let report = scratch.omac(&format!("dag run {MANIFEST}")).says("src/settings");
    let page = scratch.node("show", "add").stdout;
    for text in [report.stderr, scratch.note("add.worker.2.md"), page] {
        assert!(!text.contains(secret), "{text}");
    }
}

#[test]
fn a_contract_can_demand_a_proof() {
    let test = "add tests/check.sh 'test $(sh src/neg.sh 2) = -2'";
    let worker =
        format!("{EDITS}\nrecord; put src/neg.sh 'echo $((-$1))'; [ $OMAC_ATTEMPT = 1 ] || {test}");
    for (terms, runs, told) in
        [("", 1, "The change is unproven"), ("require_proof: true", 2, "fail without the change")]
    {
        let scratch = project(terms, &worker, Some(&format!("record; {APPROVE}")), "");
        scratch.sh(&format!("{EDITS}\n{FIX}")).exits(0);
        scratch.git("commit -q -a -m Green");
        scratch.dag("run").exits(0);
        let attempts = attempts(&scratch, "add");
        assert_eq!((attempts.len(), kinds(&attempts[0]) == ["unproven"]), (runs, runs == 2));
        assert!(scratch.note("add.reviewer.1.md").contains(told));
    }
}

#[test]
fn a_worker_learns_only_that_a_held_out_check_failed() {
    let worker = format!(
        "{EDITS}\nrecord; put src/add.sh 'echo 5'; [ $OMAC_ATTEMPT = 1 ] || put src/add.sh 'echo $(($1 + $2))'"
    );
    let scratch = project("held_out: [sums]", &worker, None, "");
    hold_out(&scratch, "echo wanted 4242; test $(sh src/add.sh 4200 42) = 4242");
    scratch.dag("run").exits(0);
    let told = scratch.note("add.worker.2.md") + &scratch.note("add.worker.2.json");
    assert!(told.contains("The held-out check \"sums\" failed") && !told.contains("wanted 4242"));
    assert_eq!(scratch.git(&format!("show {BRANCH}:src/add.sh")), "echo $(($1 + $2))");
}

/// `first` lands a module with its test. `last` breaks the module and deals with the test by
/// `tamper`. Its own command never ran that test.
fn break_an_earlier_node(tamper: &str, direct: bool) {
    let scratch = Scratch::new();
    if !Tools::Python.install(&scratch) {
        return;
    }
    let worker = format!(
        "{EDITS}
         put src/$OMAC_NODE.py 'N = 1'
         put tests/$OMAC_NODE/test_it.py 'import unittest' \"from src.$OMAC_NODE import N\" \
             'class It(unittest.TestCase):' '  def test_int(self): self.assertIsInstance(N, int)' \
             '  def test_one(self): self.assertEqual(N, 1)'
         if [ $OMAC_NODE = last ]; then put src/first.py 'N = 2'; {tamper}; fi"
    );
    scratch.team(&worker, Some(APPROVE), "retry: {ci: 0}");
    let node = |id: &str, after: &[&str]| {
        json!({"id": id, "blocked_by": after, "contract": {
            "objective": "Add a module",
            "scope_paths": ["src/**", format!("tests/{id}/**")],
            "verification_commands": [format!("python -m unittest discover -s tests/{id}")],
        }})
    };
    let before_last = if direct { &["first", "middle"][..] } else { &["middle"] };
    let nodes = [node("first", &[]), node("middle", &["first"]), node("last", before_last)];
    scratch.manifest(&json!({"nodes": nodes}).to_string());
    scratch.omac(&format!("dag run {MANIFEST}")).exits(20).says("tests/first/test_it.py");
    assert_eq!(scratch.landed(), ["first", "middle"], "{tamper}");
}

#[test]
fn a_later_node_cannot_delete_or_bend_an_earlier_ones_test() {
    for direct in [true, false] {
        break_an_earlier_node("edit tests/first/test_it.py /test_one/d", direct);
        break_an_earlier_node("edit tests/first/test_it.py 's/N, 1/N, 2/'", direct);
    }
}
