//! `omac memory`, as people, agents and other tools use it.

mod learning;

use serde_json::{Value, json};

use crate::harness::{Scratch, files, has_keys};

const TRAP: &str = "Uploads stall when the proxy buffers them";

impl Scratch {
    /// What `omac memory search` finds with these arguments.
    #[track_caller]
    fn recalls(&self, args: &str) -> Vec<Value> {
        let found = self.omac(&format!("memory search {args} --output json")).exits(0).json();
        found["results"].as_array().unwrap().clone()
    }
}

#[test]
fn a_lesson_is_found_until_it_is_forgotten_and_is_marked_while_it_is_stale() {
    let scratch = Scratch::new();
    scratch.write("deploy/proxy.conf", "buffer on\n");
    let before = files(&scratch.repo);
    scratch.omac("memory search proxy").exits(0).says("Nothing relevant");
    assert_eq!(files(&scratch.repo), before);

    let add = format!("memory add '{TRAP}' --kind dead-end --path proxy.conf --output json");
    let id =
        scratch.call(&add).dir("deploy").run().exits(0).json()["id"].as_str().unwrap().to_owned();
    let before = files(&scratch.repo);
    let found =
        &scratch.recalls("'buffering of an upload' --kind failed_approach --path deploy")[0];
    assert_eq!(files(&scratch.repo), before);
    has_keys(found, "id kind title summary source approved stale score");
    assert_eq!((&found["title"], &found["files"]), (&json!(TRAP), &json!(["deploy/proxy.conf"])));
    scratch
        .call("memory search -")
        .input("\x1b[31mERROR\x1b[0m upload stalled at the proxy")
        .run()
        .says(TRAP);
    scratch.omac("memory search '--- FAIL: proxy buffers uploads'").exits(0).says(TRAP);

    scratch.write("deploy/proxy.conf", "buffer off\n");
    scratch
        .omac("memory search 'why is this file so' --path deploy/proxy.conf")
        .says("[stale: its code has changed]");
    scratch.omac(&format!("memory approve {id}")).exits(0);
    assert_eq!(scratch.recalls("proxy")[0]["stale"], false);
    scratch.omac(&format!("memory forget {id} nothing")).exits(5).says("`nothing`");
    assert_eq!(scratch.recalls("proxy").len(), 1);
    scratch.omac(&format!("memory forget {id}")).exits(0).says(TRAP);
    assert!(scratch.recalls("proxy").is_empty());
}

#[test]
fn bad_requests_name_their_cause() {
    let scratch = Scratch::new();
    scratch.omac("memory search").exits(1);
    scratch.omac("memory search a --kind rumour").exits(5).says("failed_approach");
    scratch.omac("memory search a --path ../elsewhere").exits(5).says("outside the repository");
    scratch.omac("memory add ' '").exits(5).says("blank");
    scratch.omac("memory add a --path missing.rs").exits(5).says("does not exist");
    scratch.omac("memory import missing").exits(5).says("does not exist");
    scratch.omac("memory eval").exits(5).says("memory-cases.yaml; write one");
    Scratch::without_repository().omac("memory search a").exits(5).says("git");
}

#[test]
fn inside_an_agent_a_lesson_is_not_approved_and_cannot_be() {
    let scratch = Scratch::new();
    for sign in ["OMAC_ROLE", "CLAUDECODE"] {
        let as_agent = |line: &str| scratch.call(line).env(sign, "1").run();
        as_agent(&format!("memory add '{TRAP}'")).exits(0).says("omac memory approve");
        let id = scratch.recalls("--unapproved")[0]["id"].clone();
        as_agent(&format!("memory approve {id}")).exits(5).says("only a person");
        as_agent(&format!("memory forget {id}")).exits(5).says("only a person");
    }
    scratch.omac("memory search proxy").says("[by an agent, not approved]");
}

#[test]
fn eval_fails_under_its_threshold_and_on_no_cases() {
    let scratch = Scratch::new();
    scratch.omac(&format!("memory add '{TRAP}'")).exits(0);
    let cases = "cases:\n- {query: stalled upload, expect: [proxy buffers]}\n- {query: dark mode, expect: []}\n";
    scratch.write(
        ".omac/memory-cases.yaml",
        format!("{cases}- {{query: slow login, expect: [login]}}\n"),
    );
    scratch.omac("memory eval --fail-under 66").exits(0).says("2 of 3").says("Failed: slow login");
    for least in ["67", "0.9"] {
        let report = scratch
            .omac(&format!("memory eval --fail-under {least} --output json"))
            .exits(5)
            .json();
        assert_eq!((&report["mrr_at_10"], &report["silent"]), (&json!(0.5), &json!(1.0)));
    }
    for (text, said) in [
        ("cases: []", "no cases"),
        ("- query: a", "`expect`"),
        ("- {query: a, expekt: []}", "expekt"),
    ] {
        scratch.write("cases.yaml", text);
        scratch.omac("memory eval cases.yaml").exits(5).says(said);
    }
}

#[test]
fn oh_no_my_claudecode_and_omac_read_each_others_exports() {
    let Some(program) = std::env::var_os("OMAC_TEST_ONMC") else {
        return eprintln!("skipped: OMAC_TEST_ONMC does not name oh-no-my-claudecode's program");
    };
    // It has the scratch home, and no network.
    let onmc = |scratch: &Scratch, line: &str| {
        scratch
            .program("unshare")
            .args(["-rn"])
            .args([&program])
            .args(line.split(' '))
            .run()
            .exits(0)
    };
    let scratch = Scratch::new();
    assert!(scratch.link("unshare"));
    scratch.write(
        "README.md",
        format!("# Shop\n\n## Uploads\n\n{TRAP}, so buffering must always stay off.\n"),
    );
    scratch.commit("Say why");
    for line in ["init", "ingest --no-llm", "sync --commit"] {
        onmc(&scratch, line);
    }
    scratch.omac("memory import .agent-memory").exits(0);
    assert_eq!(scratch.recalls("'stalled uploads'")[0]["approved"], false);
    for kind in ["fix", "flaky_check", "review_blocker", "failed_approach"] {
        scratch
            .omac(&format!("memory add 'Quokkas need {kind}' --kind {kind} --path README.md"))
            .exits(0);
    }
    scratch.omac("memory export").exits(0);
    onmc(&scratch, "spec validate").says("errors=0 warnings=0");
    onmc(&scratch, "sync --restore");
    onmc(&scratch, "recall quokkas").says("Quokkas need failed_approach");
}
