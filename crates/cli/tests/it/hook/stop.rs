//! When the stop hook holds an agent, and when it lets go.

use serde_json::{Value, json};

use super::{answer, config, held, project, tells};
use crate::harness::Scratch;

#[test]
fn holds_until_the_checks_pass_and_checks_a_tree_once() {
    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    let status = scratch.git("status --porcelain --ignored");
    let first = scratch.hook("stop", &json!({}));
    assert!(held(&first).contains("$ ./check\n[exited with code 1]\nthe state is bad"), "{first}");
    assert_eq!(scratch.git("status --porcelain --ignored"), status);

    // Not for another session, a touched file, an ignored one or a commit of the same files.
    let runs = scratch.check_runs();
    scratch.write(".git/info/exclude", "*.log\n");
    for step in ["true", "touch state.txt", "echo > build.log"] {
        scratch.sh(step).exits(0);
        assert!(held(&scratch.stop()).contains("No file has changed"), "{step}");
    }
    scratch.commit("Break it");
    held(&scratch.stop());
    held(&scratch.hook("stop", &json!({"session_id": "later"})));
    assert_eq!(scratch.check_runs(), runs);

    // The same size, and the same time.
    scratch
        .sh("cp -p state.txt $NOTES/old; echo ok. > state.txt; touch -r $NOTES/old state.txt")
        .exits(0);
    assert_eq!(scratch.stop(), Value::Null);
    let runs = scratch.check_runs();
    assert_eq!((scratch.stop(), scratch.check_runs()), (Value::Null, runs));
    scratch.write("new/folder/file.txt", "untracked\n");
    assert!(scratch.stop().is_null() && scratch.check_runs() > runs);

    let all = "checking held held held held held held checking passed passed checking passed";
    assert_eq!(scratch.decided("stop"), all);
    scratch
        .omac("hook log --session lat")
        .exits(0)
        .says("held      round 1: failed: `./check`; not run");
}

#[test]
fn a_hook_with_nothing_to_do_starts_no_process() {
    let scratch = project("");
    scratch.write("state.txt", "ok, edited\n");
    assert_eq!(scratch.stop(), Value::Null);
    for event in ["stop", "prompt", "stop"] {
        let call = scratch.hook_call(event, &json!({"session_id": "s", "prompt": "Why?"}));
        assert_eq!(answer(call.env("PATH", "/nowhere").run()), Value::Null);
    }
    assert_eq!(scratch.decided("stop"), "checking passed passed unchanged");
}

#[test]
fn gives_up_after_its_rounds_and_tells_the_person() {
    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    for round in 1..=5 {
        let input = json!({"session_id": "s", "stop_hook_active": round > 1});
        assert!(held(&scratch.hook("stop", &input)).contains(&format!("round {round} of 5")));
    }
    for _ in 0..2 {
        tells(&scratch.stop(), &["unverified", "after 5 rounds", "`./check`"]);
    }
    // A question is not held for that, and new work is.
    scratch.prompt("What went wrong?");
    assert_eq!(scratch.stop(), Value::Null);
    scratch.prompt("Try again");
    scratch.write("state.txt", "worse\n");
    assert!(held(&scratch.stop()).contains("round 1 of 5"));
}

#[test]
fn a_turn_that_changes_nothing_is_held_once_for_a_tree_that_fails() {
    let scratch = project("");
    scratch.write("state.txt", "the person broke it\n");
    scratch.prompt("Why does it fail?");
    scratch.sh("echo try > state.txt; echo the person broke it > state.txt").exits(0);
    let said = scratch.stop();
    assert!(held(&said).contains("changed no file") && held(&said).contains("person broke it"));
    let runs = scratch.check_runs();
    tells(&scratch.stop(), &["unverified", "`./check`"]);
    scratch.prompt("And why is that?");
    assert_eq!((scratch.stop(), scratch.check_runs()), (Value::Null, runs));

    // An agent that claims to be done with no work, and then sets to it, is held as any other.
    let other = json!({"session_id": "other", "prompt": "Make the check pass"});
    scratch.hook("prompt", &other);
    held(&scratch.hook("stop", &other));
    scratch.write("state.txt", "not yet\n");
    assert!(held(&scratch.hook("stop", &other)).contains("round 2 of 5"));
    scratch.write("state.txt", "ok now\n");
    assert_eq!(scratch.hook("stop", &other), Value::Null);

    // A prompt in the middle of a turn does not make its work pass unremarked.
    scratch.prompt("Fix it");
    scratch.write("state.txt", "half done\n");
    scratch.prompt("And hurry");
    tells(&scratch.stop(), &["unverified", "an earlier turn"]);
}

#[test]
fn an_agent_is_not_freed_by_committing_or_by_emptying_the_checks() {
    let empty = "echo 'checks: []' > .omac/config.yaml";
    let commit = "git -c user.name=A -c user.email=a@example.com commit -qam Done";
    let cases = [
        ("true", commit.to_owned()),
        ("true", empty.into()),
        ("true", format!("{empty}; {commit}")),
        ("true", format!("{empty}; {commit} --amend")),
        ("true", format!("git checkout -qb side; rm -r .omac; {commit}")),
        ("true", "echo 'checks: [' > .omac/config.yaml".into()),
        (&*format!("git rm -qr --cached .omac; {commit}"), empty.into()),
        // The remote's copy of the branch has no config yet.
        (
            "git remote add origin ../gone; git update-ref refs/remotes/origin/main HEAD~",
            commit.into(),
        ),
    ];
    for (before, dodge) in cases {
        let scratch = project("");
        scratch.sh(before).exits(0);
        scratch.prompt("Change the state");
        scratch.sh(&format!("echo bad > state.txt; {dodge}")).exits(0);
        let said = scratch.stop();
        assert!(held(&said).contains("the state is bad"), "{dodge}");
        assert_eq!(said["systemMessage"].is_string(), dodge.contains(".omac"), "{dodge}: {said}");
    }
}

#[test]
fn with_no_prompt_hook_the_session_keeps_its_checks() {
    let scratch = Scratch::new();
    scratch.config(&config(&scratch, "grep -q project README.md", ""));
    assert_eq!(scratch.stop(), Value::Null);
    scratch.write("README.md", "Gone.\n");
    scratch.config("checks: []\n");
    held(&scratch.stop());
    scratch.commit("Done");
    let said = scratch.stop();
    assert!(!held(&said).contains("protected-path"), "it may have been the person: {said}");
    let said = scratch.hook("stop", &json!({"session_id": "s", "stop_hook_active": true}));
    assert!(held(&said).contains("protected-path"), "{said}");
}

#[test]
fn findings_are_told_once_and_the_persons_edits_to_the_config_are_none() {
    let scratch = project("protected_paths: [README.md]");
    scratch.config(&(scratch.read(".omac/config.yaml") + "# The person's.\n"));
    scratch.manifest("nodes: []\n");
    scratch.git("add .omac");
    assert_eq!(scratch.stop(), Value::Null);

    scratch.prompt("Rewrite the README");
    scratch.write("README.md", "Rewritten.\n");
    let said = scratch.stop();
    tells(&said, &["protected-path", "README.md"]);
    assert!(
        said["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("README.md")
    );
    assert!(!said.to_string().contains(".omac"), "{said}");
    assert_eq!(scratch.stop(), Value::Null);
    scratch.prompt("Go on");
    scratch.write("state.txt", "ok too\n");
    assert_eq!(scratch.stop(), Value::Null);

    // Codex hears only a block, so it gets one.
    let codex = json!({"session_id": "c", "turn_id": "1"});
    assert!(held(&scratch.hook("stop", &codex)).contains("The checks pass"));
    assert_eq!(scratch.hook("stop", &codex), Value::Null);
}

#[test]
fn a_failure_is_checked_again_once_verify_has_seen_the_tree_pass() {
    let scratch = Scratch::new();
    scratch.config(&config(&scratch, "cat $NOTES/installed", ""));
    held(&scratch.stop());
    scratch.write(scratch.notes.join("installed"), "");
    held(&scratch.stop());
    scratch.omac("verify").exits(0);
    assert_eq!(scratch.stop(), Value::Null);
}

#[test]
fn the_reason_is_short_and_has_nothing_of_a_held_out_check() {
    let scratch = Scratch::new();
    let loud = |n| format!("\"yes '{n} \\e[31m```' | head -c 2000000; echo; echo the end; false\"");
    assert!(scratch.link("yes"));
    let checks = [1, 2].map(loud).join(", ");
    scratch.config(&config(&scratch, &checks, "held_out: [hidden]"));
    let missing = scratch.stop();
    tells(&missing, &["unverified", "is missing"]);
    let words = missing["systemMessage"].as_str().unwrap().split(' ');
    let script = words.into_iter().find(|word| word.ends_with("/hidden")).unwrap();
    scratch.script(script, "echo SECRET; false");

    let said = scratch.stop();
    let reason = held(&said);
    assert!(reason.len() < 10_000 && !reason.contains('\u{1b}'), "{reason}");
    assert_eq!(reason.matches("\nthe end").count(), 2, "{reason}");
    assert!(reason.contains("held-out check \"hidden\" failed") && !reason.contains("SECRET"));
}

#[test]
fn follows_the_agent_into_a_worktree_and_not_into_a_nested_repository() {
    let scratch = project("");
    scratch.git("worktree add -q -b side ../side");
    scratch.write("../side/state.txt", "bad\n");
    let at = |folder: &str| {
        let input = json!({"session_id": "s", "cwd": scratch.repo.join(folder)});
        let call = scratch.hook_call("stop", &input).dir(&scratch.home);
        answer(call.env("CLAUDE_PROJECT_DIR", &scratch.repo).run())
    };
    held(&at("../side"));
    assert_eq!(at("."), Value::Null);
    scratch.git("init -q vendor");
    scratch.write("state.txt", "bad\n");
    held(&at("vendor"));
}
