//! From a goal to an accepted delivery through the real Claude Code and Codex, against a scripted
//! model.

use omac_testkit::{Cli, Reply};
use serde_json::{Value, json};

use super::real::{User, approval, fix, passing};

const ACCEPTANCE: &str = "schema: omac.acceptance/v2
flows:
  - id: run
    name: The state is fixed
    actions:
      - {id: a, kind: business-action, step: Read, how: grep, expected: fixed, run: grep -qx fixed state.txt}
  - id: look
    name: A person reads it
    actions:
      - {id: a, kind: flow-step, step: Read, how: cat, expected: One line}
";

const MANIFEST: &str = "nodes:
  - id: state
    description: Fix the state.
    contract:
      objective: state.txt says fixed
      source_of_truth: [design]
      non_goals: [Other files]
      scope_paths: [state.txt]
      verification_commands: [grep -qx fixed state.txt]
      integration_gates:
        - {name: all, layer: L1, delivery_goal: It is fixed, source_of_truth: [design], covers: [state],
           acceptance_refs: [run], commands: [grep -q fixed state.txt]}
      acceptance_claims: [run, look]
      acceptance_contributions: [{flow_id: run, action_ids: [a]}]
      evidence_mode: fixture
      consumes: []
";

fn paper_approval(more: &[&str]) -> Value {
    let usual = ["open-decisions", "scope", "assumptions", "dependencies", "acceptance-can-fail"];
    let usual = usual.into_iter().map(|it| format!("plan:{it}"));
    passing(usual.chain(more.iter().map(ToString::to_string)))
}

fn plans_delivers_and_accepts(cli: Cli, answer: fn(Value) -> Reply) {
    let Some(user) = User::with(&[cli]) else { return };
    user.scratch.config(&format!(
        "agents: {{ada: {{runtime: {0}}}, bob: {{runtime: {0}}}}}\n\
         roles: {{planner: ada, orchestrator: ada, workers: [ada], reviewers: [bob], acceptor: bob}}",
        cli.name()
    ));
    let heard = |request: usize, text: &str| {
        let requests = user.server.requests();
        assert!(requests[request].contains(text), "{text}: {}", requests[request]);
    };

    let question = json!({"id": "word", "question": "Which word?", "default": "mended"});
    user.server.script([answer(json!({"questions": [question]}))]);
    user.omac("plan create --name mend --goal Unbreak-the-state").exits(20).says("Which word?");
    heard(0, "Unbreak-the-state");
    user.omac("plan confirm --answer word=fixed").exits(0);

    let design =
        json!({"plan": "# Mend\n\nstate.txt says fixed.\n", "project_rules": "- One word a line."});
    user.server.script([design, paper_approval(&[])].map(answer));
    user.omac("plan resume").exits(20).says("plan confirm");
    heard(0, "A person answered: fixed");
    heard(1, "One word a line.");
    user.omac("plan confirm").exits(0);

    user.server.script([json!({"acceptance": ACCEPTANCE}), paper_approval(&[])].map(answer));
    user.omac("plan resume").exits(20).says("plan confirm");
    user.omac("plan confirm").exits(0);

    let invalid = MANIFEST.replace("[run, look]", "[run, lookk]");
    let manifests = [json!({"manifest": invalid}), json!({"manifest": MANIFEST})];
    user.server.script(
        manifests
            .into_iter()
            .chain([paper_approval(&["acceptance-responsibility:matrix"])])
            .map(answer),
    );
    user.omac("plan resume").exits(0).says("Next: omac dag run .omac/mend.yaml");
    heard(1, "omac found these errors");

    let claimed =
        ["acceptance:run", "acceptance:look", "acceptance-action:run:a", "integration:all"];
    let read = "omac work read --source design --output-file $TMPDIR/d && cat $TMPDIR/d AGENTS.md";
    let judged = json!([{"id": "look", "status": "pass", "notes": "cat printed one line."}]);
    user.server.script([Reply::Shell(read.into())].into_iter().chain(fix()).chain([
        answer(approval(&claimed)),
        Reply::Shell("cp state.txt built && sed s/^/saw-/ built".into()),
        answer(json!({"acceptance_results": judged})),
    ]));
    user.omac("dag run .omac/mend.yaml").exits(0);
    heard(1, "# Mend");
    heard(1, "One word a line.");
    heard(5, "saw-fixed");
    assert_eq!(user.server.requests().len(), 6);
    assert_eq!(user.scratch.git("diff --name-only main omac/mend"), "state.txt");
}

#[test]
fn claude_code() {
    plans_delivers_and_accepts(Cli::Claude, |answer| Reply::Tool("StructuredOutput", answer));
}

#[test]
fn codex() {
    plans_delivers_and_accepts(Cli::Codex, |answer| Reply::Text(answer.to_string()));
}
