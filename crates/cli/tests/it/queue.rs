//! The merge queue: batches, their culprits, and checks that overlap a review.

use serde_json::{Value, json};

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{MANIFEST, Output, Scratch, wait_until};

/// A delivery of `count` independent nodes, `n0` and on. The project's check is `check`. It counts
/// its runs, and is slow: none ends before [`deliver_together`] allows it.
fn crowd(count: usize, worker: &str, reviewer: Option<&str>, check: &str) -> Scratch {
    let graph: Vec<_> = (0..count).map(|n| format!("n{n}")).collect();
    let slow = "echo >> $NOTES/runs; until [ -e $NOTES/go ]; do sleep 0.05; done";
    let checks = json!([format!("{slow}; {check}")]);
    let config = format!("checks: {checks}\ndefaults: {{max_parallel: {count}}}\nretry: {{ci: 1}}");
    Scratch::delivering(&graph.join(" "), worker, reviewer, &config)
}

/// Runs the delivery, and lets the check end once every change waits for it.
fn deliver_together(scratch: &Scratch) -> Output {
    let running = scratch.call(&format!("dag run {MANIFEST}")).spawn();
    wait_until("every change to be ready", || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        let status = scratch.dag("status").json();
        let nodes = status["nodes"].as_array().unwrap().iter();
        let rest: Vec<_> = nodes.map(|it| &it["status"]).filter(|it| *it != "merging").collect();
        // The first to be delivered meets the check in its own gate.
        rest.is_empty() || rest == ["ci_check"] && scratch.notes.join("runs").exists()
    });
    scratch.write(scratch.notes.join("go"), "");
    running.wait()
}

fn shown(scratch: &Scratch, id: &str) -> Value {
    scratch.node("show", id).exits(0).json()
}

/// The nodes, of the first `count`, that have been sent back.
fn reworked(scratch: &Scratch, count: usize) -> Vec<String> {
    let ids = (0..count).map(|n| format!("n{n}"));
    ids.filter(|id| shown(scratch, id)["rollback_count"] != 0).collect()
}

#[test]
fn thirty_two_changes_share_at_most_eight_runs_of_a_slow_check() {
    for reviewer in [None, Some(APPROVE)] {
        let scratch = crowd(32, WRITE, reviewer, "true");
        deliver_together(&scratch).exits(0);
        assert_eq!(scratch.landed().len(), 32);
        let runs = scratch.note("runs").len();
        assert!(runs <= 8, "it ran {runs} times, with the reviewer {reviewer:?}");
    }
}

#[test]
fn only_the_culprit_of_a_red_batch_pays() {
    // It waits until another has met the check alone, so that it can only meet it in a batch.
    let worker = format!(
        "{WRITE}; [ $OMAC_NODE = n5 ] || exit 0
         until [ -e $NOTES/runs ]; do sleep 0.02; done
         if [ $OMAC_ATTEMPT = 1 ]; then touch broken; else rm broken; fi"
    );
    let scratch = crowd(8, &worker, None, "test ! -e broken");
    deliver_together(&scratch).exits(0).says("changes together");
    assert_eq!(scratch.landed().len(), 8);
    assert_eq!(reworked(&scratch, 8), ["n5"]);
    assert_eq!(scratch.git("log --oneline omac/feature -- broken"), "");
}

#[test]
fn two_changes_of_one_batch_that_are_red_together_never_both_land() {
    // The queue is busy with two others when these arrive, so they board together.
    let worker = format!(
        "{WRITE}; case $OMAC_NODE in
         n0) ;;
         n1) until [ -e $NOTES/runs ]; do sleep 0.02; done ;;
         *) until [ \"$(cat $NOTES/runs | wc -l)\" -ge 2 ]; do sleep 0.02; done ;;
         esac"
    );
    let check = "if ls n2.txt n3.txt; then touch $NOTES/met; exit 1; fi";
    let scratch = crowd(5, &worker, None, check);
    deliver_together(&scratch).exits(20).says("changes together");
    let (landed, loser) = (scratch.landed(), reworked(&scratch, 5));
    assert!(scratch.notes.join("met").exists() && landed.len() == 4, "{landed:?}");
    assert!((loser == ["n2"] || loser == ["n3"]) && !landed.contains(&loser[0]), "{loser:?}");
}

#[test]
fn a_check_that_fails_once_on_a_batch_costs_nobody_and_is_reported() {
    let check = "if [ $(ls n*.txt | wc -l) -gt 2 ] && mkdir $NOTES/failed; then exit 1; fi";
    let scratch = crowd(6, WRITE, None, check);
    deliver_together(&scratch).exits(0).says("flaky");
    assert_eq!(reworked(&scratch, 6), [""; 0]);
    let pages = (0..6).map(|n| scratch.node("show", &format!("n{n} --output table")).stdout);
    assert!(pages.collect::<String>().contains("flaky echo"));
}

#[test]
fn a_check_that_fails_on_the_merged_tree_ends_a_long_review() {
    // `b` starts with `a`, and is delivered after `a` has landed. Its first review never ends.
    let worker = format!(
        "case $OMAC_NODE$OMAC_ATTEMPT in
         a1) until [ -e $NOTES/b.waiting ]; do sleep 0.02; done ;;
         b1) touch clash; pause b ;;
         b2) record; rm clash ;;
         esac; {WRITE}"
    );
    let reviewer = format!("[ ! -e clash ] || pause review; {APPROVE}");
    let scratch =
        Scratch::delivering("a b", &worker, Some(&reviewer), "checks: ['! ls a.txt clash']");
    let running = scratch.call(&format!("dag run {MANIFEST}")).spawn();
    wait_until("a to land", || scratch.landed() == ["a"]);
    scratch.write(scratch.notes.join("b.go"), "");
    running.wait().exits(0);
    assert_eq!(scratch.landed(), ["a", "b"]);
    assert!(scratch.note("b.worker.2.md").contains("once your change was merged"));
    let first = &shown(&scratch, "b")["attempts"][0]["reviews"][0];
    assert!(first["agent"] == "bob" && first["report"].is_null(), "{first}");
}

#[test]
fn a_later_node_may_break_an_earlier_ones_check_only_if_it_supersedes_it() {
    for (supersedes, code) in [("", 20), ("first", 0)] {
        let scratch = Scratch::new();
        scratch.team(&format!("rm -f first.txt; {WRITE}"), None, "retry: {ci: 0}");
        let nodes = crate::harness::nodes("first later:first");
        scratch
            .manifest(&nodes.replace("Write later,", &format!("x, supersedes: [{supersedes}],")));
        let said = if code == 0 { "cat first.txt (superseded)" } else { "`cat first.txt` failed" };
        scratch.omac(&format!("dag run {MANIFEST}")).exits(code).says(said);
        assert_eq!(scratch.landed().len(), if code == 0 { 2 } else { 1 });
    }
}
