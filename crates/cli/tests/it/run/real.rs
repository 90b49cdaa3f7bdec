//! The real Claude Code and Codex, with no config at all, against a scripted model.

use omac_testkit::{Cli, Home, ModelServer, Reply, isolate};
use serde_json::{Value, json};

use super::RUN;
use crate::harness::{Output, Scratch};

pub(super) struct User {
    pub scratch: Scratch,
    pub server: ModelServer,
    home: Home,
}

impl User {
    pub fn with(programs: &[Cli]) -> Option<Self> {
        let (isolated, server) = (isolate(programs)?, ModelServer::start());
        let home = Home::new(&isolated, &server);
        let scratch = Scratch::new();
        scratch.write("state.txt", "broken\n");
        scratch.commit("Break it");
        Some(Self { scratch, server, home })
    }

    pub fn omac(&self, line: &str) -> Output {
        let mut call = self.scratch.call(line);
        call.command.envs(self.home.vars());
        call.run()
    }
}

pub(super) fn fix() -> [Reply; 2] {
    [Reply::Shell("echo fixed > state.txt".into()), Reply::Text("Fixed.".into())]
}

pub(super) fn approval(more: &[&str]) -> Value {
    let dimensions = ["authority", "structure", "execution", "ownership", "evidence", "regression"];
    let dimensions = dimensions.into_iter().map(|it| format!("dimension:{it}"));
    passing(dimensions.chain(more.iter().map(ToString::to_string)))
}

pub(super) fn passing(obligations: impl IntoIterator<Item = String>) -> Value {
    let result = |id| json!({"obligation_id": id, "status": "pass", "evidence": "Seen."});
    let results = Vec::from_iter(obligations.into_iter().map(result));
    json!({"verdict": "pass", "obligation_results": results, "prior_blocker_results": [],
           "blockers": [], "nits": []})
}

fn delivers_and_reviews_after_a_refused_login(cli: Cli, billing: &str, verdict: Reply) {
    let Some(user) = User::with(&[cli]) else { return };
    let name = cli.name();
    user.omac("doctor").exits(0).says(billing);
    assert_eq!(user.server.requests(), [""; 0]);

    user.server.script([Reply::Unauthorized]);
    let line = format!("{RUN} --review-with {name} --max-iterations 1");
    user.omac(&line).exits(3).says("omac run --name fix");

    user.server.script(fix().into_iter().chain([verdict, Reply::Text("Done.".into())]));
    let ended = user.omac("run --name fix").exits(0).says(&format!("passed by {name}-reviewer"));
    assert_eq!(ended.stderr.matches(billing).count(), 1);
    assert_eq!(user.scratch.git("diff --name-only main omac/fix"), "state.txt");
    assert_eq!(user.scratch.git("status -s --ignored"), "");
}

#[test]
fn claude_code() {
    let verdict = Reply::Tool("StructuredOutput", approval(&[]));
    delivers_and_reviews_after_a_refused_login(
        Cli::Claude,
        "claude uses the API key in ANTHROPIC_API_KEY",
        verdict,
    );
}

#[test]
fn codex() {
    // It reaches the scripted model as a provider of its own settings, which name the key.
    let billing = "codex uses the API key in SCRIPTED_KEY";
    delivers_and_reviews_after_a_refused_login(
        Cli::Codex,
        billing,
        Reply::Text(approval(&[]).to_string()),
    );
}

#[test]
fn a_spent_quota_pauses_the_provider_and_a_fallback_stands_in_at_no_cost() {
    let Some(user) = User::with(&[Cli::Claude]) else { return };
    user.scratch.config(
        "agents:\n  ada: {runtime: claude, fallback: ava}\n  ava: {runtime: claude, fallback: bob}\n  \
         bob: {command: 'echo fixed > state.txt'}\nroles: {workers: [ada]}",
    );
    user.server.script([Reply::QuotaSpent]);
    let ended = user.omac(&format!("{RUN} --max-iterations 1")).exits(0).says("claude pauses for");
    assert!(!ended.says("bob is working").stderr.contains("ava is working"));
}
