//! Journals that an earlier version wrote, that a later one wrote, or that are damaged.

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::harness::agents::WRITE;
use crate::harness::{Scratch, files};

/// The journal of the one delivery in `scratch`.
pub fn journal(scratch: &Scratch) -> PathBuf {
    let mut paths = files(&scratch.repo.join(".git/omac")).into_keys();
    paths.find(|path| path.ends_with("journal.db")).unwrap()
}

/// Spoils a journal. Each command must then say `cause`, and leave the file as it is.
fn refused(spoil: impl FnOnce(&PathBuf), cause: &str) -> Scratch {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.dag("run").exits(0);
    let path = journal(&scratch);
    spoil(&path);
    let before = fs::read(&path).unwrap();
    let forget = scratch.omac("clean --forget .omac/feature.yaml");
    for output in [scratch.dag("status"), scratch.dag("run"), scratch.node("retry", "a"), forget] {
        output.exits(1).says("journal.db").says(cause);
    }
    assert!(before == fs::read(&path).unwrap());
    scratch
}

pub fn sql(text: &str) -> impl FnOnce(&PathBuf) {
    move |path| Connection::open(path).unwrap().execute_batch(text).unwrap()
}

#[test]
fn a_journal_of_a_later_version_asks_for_an_upgrade() {
    refused(sql("PRAGMA user_version = 999"), "upgrade omac");
}

#[test]
fn a_damaged_record_is_named() {
    refused(sql("DELETE FROM records WHERE seq = 3"), "damaged at record 3");
    refused(sql("UPDATE records SET fact = '{' WHERE seq = 4"), "damaged at record 4");
}

#[test]
fn a_file_that_is_cut_short_or_overwritten_is_damaged_and_can_be_forgotten() {
    let advice = "omac clean --force --forget";
    refused(|path| fs::write(path, &fs::read(path).unwrap()[..5000]).unwrap(), advice);
    let scratch = refused(|path| fs::write(path, "text ".repeat(1000)).unwrap(), advice);
    scratch.omac("clean --force --forget .omac/feature.yaml").exits(0);
    assert_eq!(scratch.dag("status").exits(0).json()["progress"]["todo"], 1);
    assert_eq!(scratch.landed(), ["a"]);
}

#[test]
fn a_broken_chain_is_never_extended() {
    let scratch = Scratch::delivering("a b", WRITE, None, "");
    scratch.node("abandon", "b").exits(0);
    let path = journal(&scratch);
    sql("UPDATE records SET at = at + 1 WHERE seq = 3")(&path);
    let before = fs::read(&path).unwrap();
    for output in [scratch.dag("run"), scratch.node("abandon", "a")] {
        output.exits(1).says("damaged at record 3").says("does not match its hash");
    }
    assert!(before == fs::read(&path).unwrap());
    assert_eq!(scratch.landed(), [""; 0]);
}

/// A fixture is the dump of a real run. Never make it anew: add one for each new format.
fn with_fixture(manifest: &str, dump: &str) -> Scratch {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    // This makes the delivery's folder.
    scratch.node("abandon", "a").exits(0);
    scratch.manifest(manifest);
    let path = journal(&scratch);
    fs::remove_file(&path).unwrap();
    sql(dump)(&path);
    scratch
}

fn format(scratch: &Scratch) -> u32 {
    let db = Connection::open(journal(scratch)).unwrap();
    db.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_journal_of_format_1_has_the_same_head_before_and_after_it_is_migrated() {
    let scratch =
        with_fixture(include_str!("journals/format-1.yaml"), include_str!("journals/format-1.sql"));
    let before = files(&scratch.repo.join(".git/omac"));
    let old = scratch.dag("log --replay").exits(0).json();
    let lines = scratch.dag("log").exits(0).stdout;
    let export = "receipt export .omac/feature.yaml --output-file r.json --output json";
    assert_eq!(scratch.omac(export).exits(0).json()["journal"]["head"], old["head"]);
    scratch
        .omac(&export.replace("output json", "output table"))
        .says("not seen by the integrity gates: reworked");
    assert!(before == files(&scratch.repo.join(".git/omac")));

    // A migration that fails half way leaves nothing of itself.
    let fail = "CREATE TRIGGER fail BEFORE UPDATE ON records WHEN new.seq = 90 BEGIN
                SELECT RAISE(ABORT, 'no'); END";
    sql(fail)(&journal(&scratch));
    scratch.node("retry", "asking").exits(1);
    sql("DROP TRIGGER fail")(&journal(&scratch));
    assert_eq!((format(&scratch), scratch.dag("log --replay").exits(0).json()), (1, old.clone()));

    scratch.node("retry", "asking").exits(0);
    assert_eq!(format(&scratch), omac_core::RECORD_FORMAT);
    let new = scratch.dag(&format!("log --head {}", old["head"])).exits(0).json();
    assert!(new["records"].as_u64() > old["records"].as_u64());
    assert!(scratch.dag("log").exits(0).stdout.starts_with(&lines));
}

#[test]
fn a_journal_of_format_1_is_still_read_and_added_to() {
    let scratch =
        with_fixture(include_str!("journals/format-1.yaml"), include_str!("journals/format-1.sql"));

    let status = scratch.dag("status").exits(0);
    assert_eq!(status.stderr, "");
    let status = status.json();
    assert_eq!(
        (&status["progress"]["done"], &status["progress"]["blocked"]),
        (&json!(6), &json!(1))
    );
    assert_eq!(status["usage"]["cost_usd"], 2.25);
    let node = |id| scratch.node("show", id).exits(0).json();
    assert_eq!(node("imported")["imported"]["work_item_id"], "item-7");
    assert_eq!(node("reworked")["attempts"][0]["checks"][0]["results"][0]["exit_code"], 1);
    assert_eq!(node("rejected")["attempts"][0]["reviews"][0]["report"]["verdict"], "reject");
    assert_eq!(node("right")["reworks"]["merge"], 1);
    assert_eq!(node("waived")["waiver"], json!(["cat absent.txt"]));
    assert_eq!(node("asking")["decision"]["reason_code"], "worker-decision-required");

    scratch.node("retry", "asking --answer 8080").exits(0);
    assert_eq!(node("asking")["status"], "todo");
}

#[test]
fn a_journal_of_format_2_keeps_its_head_and_is_added_to() {
    let manifest = include_str!("journals/format-2.yaml");
    let scratch = with_fixture(manifest, include_str!("journals/format-2.sql"));
    let head = "5853b3971a0fc621b11e20eadd92714d342524ef012e955e6d32a49a8b9fb8a2";
    let replayed = scratch.dag("log --replay").exits(0).json();
    assert_eq!((&replayed["head"], &replayed["converged"]), (&json!(head), &json!(true)));
    let export = scratch.omac("receipt export .omac/feature.yaml --output-file r.json");
    export.exits(0).says("waived by a person: waived").says("$1.25");

    scratch.manifest(&format!("{manifest}{}", &crate::harness::nodes("d")["nodes:\n".len()..]));
    scratch.node("abandon", "d").exits(0);
    assert_ne!(scratch.dag(&format!("log --head {head}")).exits(0).json()["head"], head);
}

/// Its delivery landed through pull requests, first with local agents and then on Multica.
#[test]
fn a_journal_of_format_3_keeps_its_head_its_requests_and_its_notes() {
    let scratch =
        with_fixture(include_str!("journals/format-3.yaml"), include_str!("journals/format-3.sql"));
    let head = "9b20997f88d0bfbf20f366768b401eee4b80271c24db7f101616100f81d5d458";
    assert_eq!(scratch.dag("log --replay").exits(0).json()["head"], head);
    let status = scratch.dag("status").exits(0).json();
    let each = |field: &str| Value::from_iter((0..9).map(|at| status["nodes"][at][field].clone()));
    assert_eq!(
        each("status"),
        json!(["done", "done", "done", "todo", "done", "done", "abandoned", "blocked", "done"])
    );
    assert_eq!(each("hold_reason")[3], "Not yet");
    assert_eq!(each("pr_url")[6], "http://github.localhost/team/app/pull/8");
    assert_eq!(each("work_item_id")[8], "01a2e2fd-f059-7af8-9ee1-46918cb76741");
    assert_eq!(scratch.node("show", "red").json()["reworks"]["ci"], 1);
    let decisions = scratch.dag("decisions").json();
    assert_eq!(decisions["decisions"][0]["reason_code"], "delivery-head-moved");
    let export = scratch.omac("receipt export .omac/feature.yaml --output-file r.json");
    export.exits(0).says("main at 01df4d5c44").says("2200 tokens");
    scratch.omac("memory ingest").exits(0);
    scratch.omac("memory search --unapproved").says("Each file holds its own name");

    scratch.node("release", "held").exits(0);
    assert_ne!(scratch.dag(&format!("log --head {head}")).exits(0).json()["head"], head);
}
