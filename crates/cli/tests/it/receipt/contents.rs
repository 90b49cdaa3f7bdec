//! What a receipt says.

use serde_json::{Value, json};

use super::{export, statement, verify};
use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{BRANCH, Scratch};

fn all<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

#[test]
fn it_binds_what_ran_as_it_was_configured_then() {
    let worker = format!(r#"{WRITE}; echo '{{"usage": {{"cost_usd": 0.25}}}}' > "$OMAC_RESULT""#);
    let reviewer = r#"[ "$OMAC_ATTEMPT" = 1 ] && review reject || review pass"#;
    let flaky = r#"checks: ['echo printed$((6 * 7)); ! mkdir "$NOTES/once"']"#;
    let scratch = Scratch::delivering(
        "a",
        &format!("{worker}; echo $OMAC_ATTEMPT > n"),
        Some(reviewer),
        flaky,
    );
    let config = scratch.read(".omac/config.yaml");
    scratch.config(&config.replace("ada: {", "ada: {model: small, "));
    scratch.manifest(
        "meta: {title: Two files}
nodes:
  - {id: old, status: done, work_item_id: item-7, contract: {objective: Old, verification_commands: [cat README.md]}}
  - {id: a, contract: {objective: A, verification_commands: [cat a.txt], coverage_gate: 80}}",
    );
    scratch.dag("run").exits(0);
    scratch.config(&config.replace("ada: {", "ada: {model: large, "));
    let receipt = export(&scratch);

    let git = |name: &str| scratch.git(&format!("rev-parse {BRANCH}{name}"));
    let log = scratch.dag("log --verify").exits(0).json();
    assert_eq!(receipt["goal"], "Two files");
    assert_eq!(receipt["journal"]["head"], log["head"]);
    assert_eq!(statement(&scratch).subject[0].digest["gitCommit"], git(""));
    assert_eq!(all(&receipt["branches"][0]["closing"]["results"], "status"), ["passed"; 3]);
    assert_eq!(receipt["nodes"][0]["imported"]["work_item_id"], "item-7");
    assert_eq!(receipt["usage"]["cost_usd"], 0.5);
    assert!(!receipt.to_string().contains("printed42"));

    let node = &receipt["nodes"][1];
    let landed = &node["landings"][0];
    assert_eq!([&landed["commit"], &landed["checked_on"]], [&json!(git("")); 2]);
    assert_eq!(landed["tree"], git("^{tree}"));
    assert_eq!(landed["checks"]["results"][0]["command"], "cat a.txt");
    assert_eq!(all(&node["reviews"], "verdict"), ["reject", "pass"]);
    assert_eq!(all(&node["agents"], "agent"), ["ada", "bob", "ada", "bob"]);
    assert_eq!(node["agents"][0]["model"], "small");
    assert!(node["agents"][0]["sandbox"]["backend"].is_string());
    let coverage = &node["measures"][0];
    assert_eq!([&coverage["basis"], &coverage["source"]], ["attested", "bob"]);
    verify(&scratch, "")
        .exits(0)
        .says("imported: old")
        .says("attested, not observed: a")
        .says("flaky: a");
}

#[test]
fn a_landing_in_a_batch_names_the_commit_that_was_checked() {
    // The check of a tree with two changes lasts until the others wait behind it.
    let check =
        r#"checks: ['set -- *.txt; until [ $# = 1 -o -e "$NOTES/go" ]; do sleep 0.05; done']"#;
    let scratch = Scratch::delivering("a b c d", WRITE, None, check);
    let run = scratch.call("dag run .omac/feature.yaml").spawn();
    crate::harness::wait_until("a full queue", || {
        let status = scratch.dag("status").json();
        all(&status["nodes"], "status").iter().all(|it| *it == "merging" || *it == "done")
    });
    scratch.write(scratch.notes.join("go"), "");
    run.wait().exits(0);
    let receipt = export(&scratch);
    let landings: Vec<_> = all(&receipt["nodes"], "landings").iter().map(|it| &it[0]).collect();
    assert!(landings.iter().any(|it| it["checked_on"] != it["commit"]), "{landings:#?}");
    for (landing, id) in landings.iter().zip(["a", "b", "c", "d"]) {
        assert_eq!(landing["checks"]["commit"], landing["checked_on"]);
        let commands = all(&landing["checks"]["results"], "command");
        assert!(commands.len() == 2 && commands.contains(&&json!(format!("cat {id}.txt"))));
    }
    verify(&scratch, "").exits(0);
}

#[test]
fn a_reviewer_alone_can_verify_a_node() {
    let scratch = Scratch::delivering("a", WRITE, Some(APPROVE), "");
    scratch.manifest("nodes: [{id: a, contract: {objective: A}}]");
    scratch.dag("run").exits(0);
    assert_eq!(export(&scratch)["nodes"][0]["reviews"][0]["reviewer"], "bob");
    verify(&scratch, "--rerun").exits(0).says("0 commands passed");
}

/// With a worker that changes what a test expects.
fn rewriting_a_test(more_work: &str, reviewer: Option<&str>, contract: &str) -> Scratch {
    let worker =
        format!("echo new > word.txt; echo 'grep new word.txt' > tests/check.sh; {more_work}");
    let scratch = Scratch::delivering("a", &worker, reviewer, "");
    scratch.write("word.txt", "old\n");
    scratch.write("tests/check.sh", "grep old word.txt\n");
    scratch.manifest(&format!(
        "nodes: [{{id: a, contract: {{objective: A, verification_commands: [sh tests/check.sh], {contract}}}}}]"
    ));
    scratch.commit("Add a test");
    scratch
}

#[test]
fn it_says_who_answered_a_finding_and_which_were_sent_back() {
    let meddle = r#"if [ "$OMAC_ATTEMPT" = 1 ]; then touch .omac/x; else rm .omac/x; fi"#;
    let scratch = rewriting_a_test(meddle, Some(APPROVE), "scope_paths: [word.txt, tests]");
    scratch.dag("run").exits(0);
    let findings = export(&scratch)["nodes"][0]["findings"].clone();
    assert_eq!(all(&findings, "kind"), ["protected-path", "old-tests-fail"]);
    assert_eq!(all(&findings, "outcome"), ["reworked", "answered"]);
    assert_eq!([&findings[1]["answered_by"], &findings[1]["answer"]], ["bob", "Scripted."]);
}

#[test]
fn it_says_that_a_person_waived_a_finding() {
    let justify = r#"echo '{"summary": "The word changed."}' > "$OMAC_RESULT""#;
    let scratch = rewriting_a_test(justify, None, "");
    scratch.dag("run").exits(20);
    assert_eq!(all(&export(&scratch)["nodes"][0]["findings"], "outcome"), ["open"]);
    scratch.node("accept", "a").exits(0);
    scratch.dag("run").exits(0);
    let node = export(&scratch)["nodes"][0].clone();
    assert_eq!(all(&node["findings"], "outcome"), ["waived"]);
    assert_eq!(node["findings"][0]["answer"], "The word changed.");
    assert_eq!(node["findings"][0]["commit"], node["waivers"][0]["commit"]);
}

#[test]
fn it_has_the_proof_and_what_was_observed() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch
        .write("cover.sh", r"cat a.txt && printf 'SF:a.txt\nDA:1,1\nend_of_record\n' > lcov.info");
    scratch.manifest("nodes: [{id: a, contract: {objective: A, verification_commands: [sh cover.sh], coverage_gate: 80}}]");
    scratch.commit("Add a check");
    scratch.dag("run").exits(0);
    let node = export(&scratch)["nodes"][0].clone();
    assert_eq!(node["proof"], "proven");
    let coverage = &node["measures"][0];
    assert_eq!([&coverage["basis"], &coverage["source"]], ["observed", "lcov.info"]);
    assert_eq!([&coverage["required"], &coverage["value"]], [80.0, 100.0]);
}
