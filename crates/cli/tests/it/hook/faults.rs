//! Whatever goes wrong, no agent is wedged, and no work passes for verified.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{answer, config, held, project, tells};
use crate::harness::{Scratch, files, wait_until};

#[test]
fn there_is_nothing_to_do_outside_a_repository_or_inside_a_job() {
    let outside = Scratch::without_repository();
    assert_eq!([outside.prompt("Hello"), outside.stop()], [Value::Null, Value::Null]);
    assert!(files(&outside.repo).is_empty());

    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    let before = files(&scratch.repo);
    for event in ["prompt", "stop"] {
        let call = scratch.hook_call(event, &json!({})).env("OMAC_TASK", "task.json");
        assert_eq!(answer(call.run()), Value::Null);
    }
    assert!(files(&scratch.repo) == before);
}

#[test]
fn what_cannot_be_verified_is_told_to_the_person() {
    let scratch = Scratch::without_repository();
    scratch.git("init -q -b main");
    tells(&scratch.stop(), &["unverified", "commit"]);
    scratch.write("README.md", "A project.\n");
    scratch.commit("Start");
    tells(&scratch.stop(), &["no checks"]);
    assert_eq!(scratch.stop(), Value::Null);

    for broken in [&b"checks: [\n"[..], b"chekcs: [make]\n", b"\xff\xfec\0"] {
        scratch.write(".omac/config.yaml", broken);
        tells(&scratch.stop(), &["unverified", "config.yaml"]);
    }
    tells(&scratch.hook("stop", &json!({"cwd": "gone"})), &["unverified", "gone"]);
}

#[test]
fn a_question_in_the_middle_of_a_merge_passes_and_an_edit_is_unverified() {
    let scratch = project("");
    scratch.git("checkout -qb side");
    scratch.write("state.txt", "side\n");
    scratch.commit("Side");
    scratch.git("checkout -q main");
    scratch.git("merge -q --no-ff --no-commit side");
    scratch.prompt("What is this merge?");
    assert_eq!(scratch.stop(), Value::Null);
    scratch.prompt("Mend it");
    scratch.write("state.txt", "mended\n");
    tells(&scratch.stop(), &["unverified", "merge"]);
}

#[test]
fn input_is_taken_as_agents_send_it_and_bad_input_holds_nobody() {
    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    let stop = |input: &[u8]| answer(scratch.call("hook stop --rounds 8").input(input).run());
    for bad in [&b""[..], b"\n", b"stop", b"{\"cwd\":", b"[]", b"null", b"\xff\xfe{\0}\0"] {
        tells(&stop(bad), &["unverified", "not a JSON object"]);
    }
    let deep = format!("{{\"tool_input\": {}{}}}", "[".repeat(9999), "]".repeat(9999));
    let odd = r#"{"session_id": 7, "cwd": null, "stop_hook_active": "no"}"#;
    for good in ["\u{feff}{}\r\n", r#"{"last_assistant_message": "\ud83d"}"#, odd, &deep] {
        held(&stop(good.as_bytes()));
    }

    // The input is never closed.
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, b"{}").unwrap();
    let mut call = scratch.call("hook stop --rounds 8");
    call.command.stdin(Stdio::from(reader));
    held(&answer(call.run()));
    // Exit code 2 would hold the agent for ever.
    scratch.omac("hook stop --no-such-flag").exits(1);
}

#[test]
fn a_damaged_store_is_set_aside_and_a_later_one_is_left_alone() {
    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    let store = scratch.repo.join(".git/omac/hooks/hooks.db");
    scratch.write(&store, "not a database, but long enough to be taken for the start of one");
    held(&scratch.stop());
    assert!(store.with_extension("damaged").exists());

    let db = rusqlite::Connection::open(&store).unwrap();
    let many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 10050)
                INSERT INTO decisions SELECT NULL, '', '{}' FROM n";
    db.execute(many, []).unwrap();
    held(&scratch.stop());
    let kept: u32 = db.query_row("SELECT count(*) FROM decisions", [], |row| row.get(0)).unwrap();
    assert_eq!(kept, 10_000);
    db.pragma_update(None, "user_version", 2).unwrap();
    tells(&scratch.stop(), &["unverified", "a later omac"]);
}

/// Its check holds `$NOTES/lock` until it is ended, unless `$NOTES/quick` is there.
pub fn hanging() -> Scratch {
    let scratch = Scratch::new();
    assert!(scratch.link("flock"));
    let hang = "test -f $NOTES/quick || flock $NOTES/lock sh -c 'touch $NOTES/started; sleep 600'";
    scratch.script("check", &format!("{hang}\nfalse"));
    scratch.config(&config(&scratch, "./check", ""));
    scratch.commit("Add a check");
    scratch
}

/// Whether no process of that check is left.
pub fn has_ended(scratch: &Scratch) -> bool {
    std::fs::File::open(scratch.notes.join("lock")).map_or(true, |lock| lock.try_lock().is_ok())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs flock")]
fn checks_that_take_too_long_are_ended() {
    let scratch = hanging();
    tells(&scratch.hook("stop --seconds 2", &json!({})), &["unverified", "did not finish in 2 s"]);
    assert!(has_ended(&scratch));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs flock")]
fn a_hook_that_is_killed_leaves_no_process_and_the_next_prompt_says_so() {
    for signal in [Signal::KILL, Signal::TERM] {
        let scratch = hanging();
        let hook = scratch.hook_call("stop", &json!({"session_id": "s"})).spawn();
        scratch.await_note("started");
        hook.signal(signal);
        assert!(!hook.wait().stdout.contains("block"));
        wait_until("the check to end", || has_ended(&scratch));

        tells(&scratch.prompt("Go on"), &["unverified", "timeout"]);
        scratch.write(scratch.notes.join("quick"), "");
        held(&scratch.hook("stop", &json!({"session_id": "other"})));
    }
}
