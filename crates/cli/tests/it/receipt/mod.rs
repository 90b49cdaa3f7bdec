//! `omac receipt`.

mod contents;
mod planned;
mod rerun;
mod trust;

use omac_runtime::receipt::{self, PublicKey, Receipt, SecretKey, Statement};
use serde_json::{Value, json};

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{BRANCH, MANIFEST, Output, Scratch};

const KEY_FILE: &str = ".config/omac/keys/receipts.pem";

fn file(scratch: &Scratch) -> String {
    scratch.root.join("receipt.json").display().to_string()
}

fn own_key(scratch: &Scratch) -> PublicKey {
    PublicKey::parse(&scratch.omac("receipt key").exits(0).stdout).unwrap()
}

fn statement(scratch: &Scratch) -> Statement {
    receipt::open(scratch.read(file(scratch)).as_bytes(), &[own_key(scratch)]).unwrap().statement
}

/// Exports the receipt of [`MANIFEST`], and gives its predicate.
fn export(scratch: &Scratch) -> Value {
    scratch.omac(&format!("receipt export {MANIFEST} --output-file {}", file(scratch))).exits(0);
    json!(statement(scratch).predicate)
}

fn verify(scratch: &Scratch, flags: &str) -> Output {
    scratch.omac(&format!("receipt verify {} {flags}", file(scratch)))
}

/// Edits the receipt, and signs it again with `key` or else with the user's own.
fn forge(scratch: &Scratch, key: Option<SecretKey>, edit: impl FnOnce(&mut Receipt)) {
    let mut statement = statement(scratch);
    edit(&mut statement.predicate);
    let own = || SecretKey::parse(&scratch.read(scratch.home.join(KEY_FILE))).unwrap();
    scratch.write(file(scratch), receipt::seal(&statement, &key.unwrap_or_else(own)).unwrap());
}

fn delivered(graph: &str) -> Scratch {
    let scratch = Scratch::delivering(graph, WRITE, Some(APPROVE), "");
    scratch.dag("run").exits(0);
    export(&scratch);
    scratch
}

#[test]
fn a_run_ends_by_saying_how_to_get_its_receipt() {
    let hint = |text: &str| {
        let start = text.find("omac receipt export").unwrap();
        text[start..].lines().next().unwrap().to_owned()
    };
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.commit("Configure");
    for (line, goal) in
        [("dag run .omac/feature.yaml", "Write a"), ("run 'Do it' --verify 'ls *.txt'", "Do it")]
    {
        let ended = scratch.omac(line).exits(0);
        scratch.sh(&hint(&(ended.stdout + &ended.stderr))).exits(0).says("a complete delivery");
        let verified = scratch.omac("receipt verify receipt.json --rerun --output json").exits(0);
        assert_eq!(verified.json()["receipt"]["goal"], goal);
        std::fs::remove_file(scratch.repo.join("receipt.json")).unwrap();
    }
}

#[test]
fn an_unfinished_delivery_has_a_receipt_that_says_so() {
    let scratch = Scratch::delivering("a b:a", WRITE, None, "");
    assert_eq!(export(&scratch)["nodes"][1]["status"], "todo");
    verify(&scratch, "").exits(5).says("unfinished");
    scratch.dag("tick").exits(10);
    let half = export(&scratch);
    assert_eq!((&half["complete"], &half["nodes"][0]["status"]), (&json!(false), &json!("done")));
    assert_eq!(verify(&scratch, "--output json").exits(5).says("unfinished").json()["ok"], false);

    scratch.dag("run").exits(0);
    let plan = export(&scratch)["plan"].clone();
    verify(&scratch, "").exits(0);
    scratch.manifest(&crate::harness::nodes("a b:a c"));
    assert_eq!(export(&scratch)["plan"], plan);
    verify(&scratch, "").exits(5).says("unfinished");
}

#[test]
fn a_mock_delivery_and_an_empty_one_never_verify() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.dag("run --engine mock").exits(0);
    let line = format!("receipt export {MANIFEST} --engine mock --output-file {}", file(&scratch));
    scratch.omac(&line).exits(0).says("mock");
    verify(&scratch, "").exits(5).says("mock delivery");

    scratch.node("abandon", "a").exits(0);
    scratch.dag("run").exits(0);
    export(&scratch);
    verify(&scratch, "").exits(5).says("nothing landed");
}

#[test]
fn its_commits_must_be_in_the_repository_with_their_trees() {
    let scratch = delivered("a b:a");
    let tip = scratch.git(&format!("rev-parse {BRANCH}"));
    scratch.git(&format!("branch -D {BRANCH}"));
    verify(&scratch, "").exits(5).says(&tip).says("fetch omac/feature");
    let stash = format!("git checkout -q {tip} && echo >> a.txt && git stash && git checkout -q -");
    scratch.sh(&stash).exits(0);
    verify(&scratch, "").exits(5).says("on no branch");
    scratch.git(&format!("merge -q --no-ff -m Merge {tip}"));
    verify(&scratch, "").exits(0);

    let (other, key) = (Scratch::new(), own_key(&scratch));
    other.omac(&format!("receipt verify {} --key {key}", file(&scratch))).exits(5).says(&tip);

    forge(&scratch, None, |it| it.nodes[0].landings[0].tree = it.nodes[1].landings[0].tree.clone());
    verify(&scratch, "").exits(5).says("does not have the tree");
    forge(&scratch, None, |it| it.branches[0].commit = "--all".into());
    verify(&scratch, "").exits(5).says("on no branch");
}

#[test]
fn a_rerun_runs_the_checks_afresh_in_the_sandbox_and_honours_excuses() {
    let scratch = Scratch::delivering("a", WRITE, None, "retry: {ci: 0}");
    scratch.manifest(
        r#"nodes:
  - {id: a, contract: {objective: A, verification_commands: ['cat "$NOTES/up"', '! touch "$HOME/out"']}}
  - {id: b, blocked_by: [a], contract: {objective: B, verification_commands: [cat absent]}}"#,
    );
    scratch.write(scratch.notes.join("up"), "");
    scratch.dag("run").exits(20);
    scratch.node("accept", "b").exits(0);
    scratch.dag("run").exits(0);
    let receipt = export(&scratch);
    assert_eq!(receipt["nodes"][1]["waivers"][0]["commands"], json!(["cat absent"]));
    assert_eq!(receipt["nodes"][1]["landings"][0]["checks"]["results"][0]["excused"], "waived");
    verify(&scratch, "--rerun")
        .exits(0)
        .says("2 commands passed, 1 excused")
        .says("waived by a person: b");

    std::fs::remove_file(scratch.notes.join("up")).unwrap();
    verify(&scratch, "").exits(0);
    verify(&scratch, "--rerun").exits(5).says("/up\"` now fails");
}

#[test]
fn what_is_no_receipt_is_refused() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    verify(&scratch, "").exits(5).says("cannot read");
    scratch.omac("receipt verify .").exits(5);
    for text in ["", "{}", "\u{1b}[2J", &"[".repeat(100_000)] {
        scratch.write(file(&scratch), text);
        verify(&scratch, "").exits(5).says("not a receipt");
    }
    scratch.write(file(&scratch), b"\xff\xfe{\0}\0");
    verify(&scratch, "").exits(5).says("not UTF-8");
    std::fs::File::create(file(&scratch)).unwrap().set_len(1 << 30).unwrap();
    verify(&scratch, "").exits(5).says("larger than");
    assert!(!scratch.home.join(KEY_FILE).exists());
}

#[test]
fn an_export_replaces_none_of_the_files_that_it_is_made_from_and_can_be_piped() {
    let scratch = delivered("a");
    let (key, journal) = (scratch.home.join(KEY_FILE), crate::journal::journal(&scratch));
    for path in [MANIFEST.into(), ".omac/config.yaml".into(), key, journal] {
        let read = || std::fs::read(scratch.repo.join(&path)).unwrap();
        let before = read();
        let line = format!("receipt export {MANIFEST} --output-file {}", path.display());
        scratch.omac(&line).exits(5).says("name another");
        assert!(before == read());
    }
    for name in ["-", "/dev/stdout"] {
        let printed = scratch.omac(&format!("receipt export {MANIFEST} --output-file {name}"));
        assert_eq!(printed.exits(0).stdout, scratch.read(file(&scratch)));
    }
}
