//! Each agent's own keys, in and out.

use serde_json::{Value, json};

use super::{held, project, tells};

#[test]
fn the_prompt_hook_adds_approved_memory_that_is_relevant() {
    let scratch = project("");
    assert_eq!(scratch.prompt("Why do uploads time out behind the proxy?"), Value::Null);
    scratch.omac("memory add 'Uploads time out when the proxy buffers them'").exits(0);
    let lesson =
        scratch.call("memory add 'Uploads behind the proxy time out less with UNAPPROVED'");
    lesson.env("CLAUDECODE", "1").run().exits(0);

    let input = json!({"prompt": "Why do uploads time out behind the proxy?"});
    for (agent, event, place) in [
        ("claude-code", json!("UserPromptSubmit"), "/hookSpecificOutput/additionalContext"),
        ("gemini", json!("BeforeAgent"), "/hookSpecificOutput/additionalContext"),
        ("cursor", Value::Null, "/additional_context"),
    ] {
        let said = scratch.hook(&format!("prompt --agent {agent}"), &input);
        assert_eq!(said["hookSpecificOutput"]["hookEventName"], event);
        let context = said.pointer(place).unwrap().as_str().unwrap();
        assert!(context.contains("proxy buffers them") && !context.contains("UNAPPROVED"));
    }
    assert_eq!(scratch.prompt("Rename the login button"), Value::Null);
    assert_eq!(scratch.decided("prompt"), "noted recalled recalled recalled noted");
}

#[test]
fn a_reason_that_comes_back_as_a_prompt_starts_no_new_turn() {
    let scratch = project("");
    let gemini = |event: &str, prompt: &str| json!({"hook_event_name": event, "prompt": prompt});
    scratch.hook("prompt", &gemini("BeforeAgent", "Change the state"));
    scratch.write("state.txt", "bad\n");
    for _ in 0..2 {
        let said = scratch.hook("stop --rounds 2", &gemini("AfterAgent", ""));
        assert_eq!(scratch.hook("prompt", &gemini("BeforeAgent", held(&said))), Value::Null);
    }
    tells(&scratch.hook("stop --rounds 2", &gemini("AfterAgent", "")), &["after 2 rounds"]);
}

#[test]
fn cursor_is_held_by_a_follow_up_and_passes_on_the_last_word_once() {
    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    let stop = |status: &str, loops: u32| {
        let input = json!({
            "conversation_id": "c", "workspace_roots": [scratch.repo],
            "status": status, "loop_count": loops,
        });
        super::answer(scratch.hook_call("stop --rounds 1", &input).dir(&scratch.home).run())
    };
    assert_eq!((stop("aborted", 0), scratch.check_runs()), (json!({}), 0));
    for (loops, word) in [(0, "the state is bad"), (1, "the work is unverified")] {
        let said = stop("completed", loops);
        assert!(said["followup_message"].as_str().unwrap().contains(word), "{said}");
    }
    assert_eq!(stop("completed", 2), json!({}));
}

#[test]
fn zcode_is_let_go_before_it_would_stop_listening() {
    let scratch = project("");
    scratch.write("state.txt", "bad\n");
    let input = json!({"hookEventName": "Stop", "sessionId": "z"});
    (0..3).for_each(|_| assert!(held(&scratch.hook("stop", &input)).contains(" of 3)")));
    tells(&scratch.hook("stop", &input), &["unverified"]);
}
