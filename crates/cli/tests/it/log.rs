//! `omac dag log`.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{MANIFEST, Scratch, nodes};
use crate::journal::{journal, sql};

fn lines(scratch: &Scratch, flags: &str) -> Vec<Value> {
    let printed = scratch.dag(&format!("log {flags}")).exits(0).stdout;
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_timeline_tells_the_story_and_json_has_every_record() {
    let worker = format!(r#"[ "$OMAC_NODE$OMAC_ATTEMPT" = b1 ] && touch other.txt || {WRITE}"#);
    let scratch = Scratch::delivering("a b:a", &worker, Some(APPROVE), "");
    scratch.dag("run").exits(0);
    let story =
        ["a run began", "a: ada is working", "a: landed on omac/feature", "`cat b.txt` failed"];
    let timeline = scratch.omac(&format!("dag log {MANIFEST}")).exits(0).stdout;
    let rest = ["rework 1 of 3", "b: the review passed", "the closing run passed"];
    story.iter().chain(&rest).fold(&timeline[..], |rest, said| {
        rest.split_once(said).unwrap_or_else(|| panic!("no {said:?} in\n{timeline}")).1
    });

    let (all, replayed) = (lines(&scratch, ""), scratch.dag("log --replay").exits(0).json());
    assert!(all.iter().zip(1..).all(|(line, seq)| line["seq"] == seq));
    assert_eq!(
        (&replayed["records"], &replayed["head"]),
        (&all.len().into(), &all.last().unwrap()["hash"])
    );
    assert_eq!((&replayed["converged"], &replayed["nodes"]["b"]), (&true.into(), &"done".into()));
    let of_b = lines(&scratch, "--node b");
    assert!(of_b.iter().all(|line| line["nodes"][0] == "b"));
    assert!(of_b.iter().any(|line| line["fact"]["finished"]["outcome"]["checked"].is_object()));
    scratch.dag("log --node c").exits(5).says("no node `c`");
}

#[test]
fn the_first_bad_record_is_named() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.dag("log --verify").exits(5).says("has not been run");
    scratch.omac("dag log absent.yaml").exits(5).says("file not found");
    scratch.dag("run").exits(0);
    let whole = scratch.dag("log --verify").exits(0).json();
    let (path, last) = (journal(&scratch), whole["records"].as_u64().unwrap());
    let good = fs::read(&path).unwrap();
    for (edit, record) in [
        ("UPDATE records SET fact = replace(fact, 'Write a', 'Write z')", 4),
        ("UPDATE records SET fact = fact || ' ' WHERE seq = 2", 2),
        ("UPDATE records SET at = at + 1 WHERE seq > 5", 6),
        ("UPDATE records SET hash = NULL WHERE seq = 7", 7),
        ("DELETE FROM records WHERE seq = 1", 1),
        ("DELETE FROM records WHERE seq = (SELECT max(seq) FROM records)", last),
        ("INSERT INTO records (at, fact) VALUES (1, '\"began\"')", last + 1),
    ] {
        sql(edit)(&path);
        for flag in ["--verify", "--replay"] {
            assert_eq!(
                scratch.dag(&format!("log {flag}")).exits(5).json()["record"],
                record,
                "{edit}"
            );
        }
        let log = scratch.dag("log").exits(5).says(&format!("damaged at record {record} "));
        assert_eq!(log.stdout.lines().count() as u64, record - 1);
        scratch.omac(&format!("receipt export {MANIFEST} --output-file r.json")).exits(5);
        fs::write(&path, &good).unwrap();
    }

    // Only a hash from elsewhere shows a cut that left a whole chain.
    sql("DELETE FROM records WHERE seq > 5;
         UPDATE head SET (records, hash) = (SELECT seq, hash FROM records WHERE seq = 5)")(
        &path
    );
    scratch.dag("log --verify").exits(0);
    scratch.dag(&format!("log --head {}", whole["head"])).exits(5).says("cut short");
}

#[test]
fn it_works_during_a_run_and_for_a_goal() {
    let scratch = Scratch::new();
    scratch.team("pause ada; touch a.txt", None, "");
    scratch.commit("Configure");
    let run = scratch.call("run 'Write a' --name one --verify 'cat a.txt'").spawn();
    scratch.await_note("ada.waiting");
    scratch.omac("dag log .git/omac/runs/one.yaml").exits(0).says("ada is working");
    scratch.omac("dag log .git/omac/runs/one.yaml --verify").exits(0);
    scratch.write(scratch.notes.join("ada.go"), "");
    run.wait().exits(0);
}

#[test]
fn a_reader_that_stalls_holds_up_no_writer_and_may_leave() {
    let scratch = Scratch::new();
    scratch.config("engine: mock\n");
    let ids: Vec<_> = (0..150).map(|number| format!("n{number}")).collect();
    scratch.manifest(&nodes(&ids.join(" ")));
    scratch.dag("run").exits(0);
    let mut call = scratch.call(&format!("dag log {MANIFEST} --output json"));
    let mut reader = call.command.stdout(Stdio::piped()).spawn().unwrap();
    reader.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    scratch.dag("run").exits(0);
    assert!(reader.try_wait().unwrap().is_none());
    drop(reader.stdout.take());
    assert!(reader.wait().unwrap().success());
    scratch.dag("log --verify").exits(0);
}
