//! Scripted programs that read their input to its end, and print only the main events.

use std::sync::Arc;

use omac_core::{AgentEnd, AgentJob, Caps, Role, build};
use omac_evidence::{Candidate, Usage};
use serde_json::json;

use super::streams::{delivered, lines, playing};
use super::{Bench, approval, job};

#[tokio::test]
async fn a_claude_that_awaits_the_end_of_its_input_gets_it_and_its_totals_count() {
    let result = json!({
        "type": "result", "subtype": "success", "is_error": false, "result": "done",
        "total_cost_usd": 0.5, "usage": {"input_tokens": 20, "output_tokens": 2},
    });
    for cost_usd in [None, Some(1.0)] {
        let mut bench = playing("claude", "", "cat >../heard; echo '{\"type\": \"sys'; cat ../end");
        bench.write("end", &lines(&[json!({"type": "unheard-of"}), json!([]), result.clone()]));
        bench.config.limits.idle_seconds = 8;
        let allowance = build!(Caps { cost_usd, tokens: None });
        let run = bench.run(&build!(AgentJob { allowance, ..job(Role::Worker) })).await;
        let usage = build!(Usage { cost_usd: Some(0.5), input_tokens: 20, output_tokens: 2 });
        assert_eq!((run.end, run.usage), (delivered("done"), Some(usage)));
        assert_eq!(bench.read("heard") == bench.read("record/prompt.md"), cost_usd.is_none());
    }
}

#[tokio::test]
async fn an_end_without_usage_is_not_taken_to_be_free() {
    for (name, end) in [
        ("claude", json!({"type": "result", "subtype": "success", "is_error": false})),
        ("codex", json!({"type": "turn.completed"})),
        ("opencode", json!({"type": "step_finish", "part": {"reason": "stop"}})),
        ("gemini", json!({"type": "result", "status": "success"})),
    ] {
        let run = playing(name, &lines(&[end]), "").run(&job(Role::Worker)).await;
        assert_eq!((run.end, run.usage), (AgentEnd::Delivered { summary: None }, None), "{name}");
    }
}

#[tokio::test]
async fn geminis_exit_code_tells_what_its_words_do_not() {
    let stream = lines(&[json!({"type": "result", "status": "error", "error": {"message": "No"}})]);
    let end = async |then| playing("gemini", &stream, then).run(&job(Role::Worker)).await.end;
    assert!(matches!(end("exit 145").await, AgentEnd::Denied { .. }));
    assert!(matches!(end("exit 173").await, AgentEnd::Outage { .. }));
    assert!(matches!(end("exit 1").await, AgentEnd::Failed { .. }));
}

#[tokio::test]
async fn a_codex_that_goes_silent_while_it_reconnects_has_an_outage() {
    let stream = lines(&[json!({"type": "error", "message": "Reconnecting... 1/5"})]);
    let mut bench = playing("codex", &stream, "sleep 600");
    bench.config.limits.idle_seconds = 4;
    let end = bench.run(&job(Role::Worker)).await.end;
    assert!(matches!(end, AgentEnd::Outage { .. }), "{end:?}");
}

#[tokio::test]
async fn opencodes_answer_may_be_the_last_of_several_texts() {
    let job = job(Role::Reviewer);
    let stream = lines(&[
        json!({"type": "text", "part": {"text": "I have looked."}}),
        json!({"type": "text", "part": {"text": approval(&job).to_string()}}),
        json!({"type": "step_finish", "part": {"reason": "stop"}}),
    ]);
    let end = playing("opencode", &stream, "").run(&job).await.end;
    assert!(matches!(end, AgentEnd::Reviewed(_)), "{end:?}");
}

#[tokio::test]
async fn a_command_reviewer_finds_only_the_configuration_that_the_change_left_alone() {
    let bench = Bench::new("find . -type f >../left");
    for name in ["checkout/AGENTS.md", "checkout/.claude/settings.json"] {
        bench.write(name, "text");
    }
    let paths = vec![".claude/settings.json".into()];
    let candidate = Some(Arc::new(build!(Candidate { paths })));
    bench.run(&build!(AgentJob { candidate, ..job(Role::Reviewer) })).await;
    assert_eq!(bench.read("left"), "./AGENTS.md\n");
}
