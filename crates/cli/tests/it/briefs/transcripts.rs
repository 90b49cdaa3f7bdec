//! Ingesting Claude Code's and Codex's transcripts.

use std::path::Path;

use omac_testkit::{Cli, Home, ModelServer, Reply, isolate};
use serde_json::{Value, json};

use super::{brief, each, ingest, shop, stored, titles};
use crate::harness::Scratch;

const DEAD_END: &str = "Raising the timeout did not work, as the gateway hangs up first.";
const RULE: &str = "Never retry a charge without its idempotency key.";

fn with_transcripts(scratch: &Scratch) -> Value {
    let call = scratch.call("memory ingest --transcripts --output json");
    call.env("SHOP_API_TOKEN", "plum-tree-meadow").run().exits(0).json()
}

fn claude(cwd: &Path, text: &str) -> String {
    let message = json!({"role": "assistant", "content": [{"type": "text", "text": text}]});
    format!("{}\n", json!({"type": "assistant", "cwd": cwd, "message": message}))
}

#[test]
fn only_this_projects_sessions_are_read_on_request_masked_and_unapproved() {
    let scratch = shop();
    let (ours, theirs) = (&scratch.repo, &scratch.root.join("repo-two"));
    let file = |cwd: &Path| {
        let name = cwd.to_str().unwrap().replace(|c: char| !c.is_alphanumeric(), "-");
        scratch.home.join(".claude/projects").join(name).join("session.jsonl")
    };
    let key = format!("ghp_{}", "aB3dE5gH7j".repeat(4));
    let secret = format!("The root cause was that {key} and plum-tree-meadow had expired.");
    let first = format!("not JSON\n{}{}", claude(ours, "Let me look."), claude(ours, &secret));
    let second = claude(ours, DEAD_END);
    scratch.write(file(ours), format!("{first}{}", &second[..40]));
    scratch.write(file(theirs), claude(theirs, "The root cause was in the other project."));
    let meta = json!({"type": "session_meta", "payload": {"cwd": theirs}});
    scratch.write(
        scratch.home.join(".codex/sessions/2026/01/02/rollout.jsonl"),
        format!("{meta}\n{second}"),
    );

    ingest(&scratch);
    assert!(stored(&scratch, "transcript").is_empty());
    assert_eq!(with_transcripts(&scratch)["transcripts"], 1);
    assert_eq!(
        titles(&scratch, "transcript"),
        ["fix: The root cause was that [masked] and [masked] had expired."]
    );
    assert_eq!(with_transcripts(&scratch)["transcripts"], 0);

    scratch.write(file(ours), first + &second);
    assert_eq!(with_transcripts(&scratch)["added"], 1);
    let ids = || each(&brief(&scratch, "raise the gateway timeout")["records"], "id");
    assert!(ids().is_empty());
    let id = stored(&scratch, "transcript").remove(0).id;
    scratch.omac(&format!("memory approve {id}")).exits(0);
    assert_eq!(ids(), [id]);
}

fn reads_what_it_wrote(cli: Cli, args: &[&str]) {
    let Some(isolated) = isolate(&[cli]) else { return };
    let (scratch, server) = (shop(), ModelServer::start());
    let home = Home::new(&isolated, &server);
    scratch.write("AGENTS.md", "You must never paint the bicycle shed, because it is listed.\n");
    let tool = Reply::Shell("echo The root cause is in the output of a tool.".into());
    server.script([tool, Reply::Text(DEAD_END.into())]);
    let mut agent = std::process::Command::new(home.root().join("bin").join(cli.name()));
    agent.args(args).arg(RULE).current_dir(scratch.repo.join("shop")).env_clear().envs(home.vars());
    let ran = agent.output().unwrap();
    assert!(ran.status.success(), "{ran:?}");

    scratch.call("memory ingest --transcripts").env("HOME", home.path()).run().exits(0);
    let expected = [format!("invariant: {RULE}"), format!("failed_approach: {DEAD_END}")];
    assert_eq!(titles(&scratch, "transcript"), expected);
}

#[test]
fn the_real_claude_codes_transcript_is_read() {
    reads_what_it_wrote(Cli::Claude, &["-p"]);
}

#[test]
fn the_real_codexs_transcript_is_read() {
    reads_what_it_wrote(Cli::Codex, &["exec"]);
}
