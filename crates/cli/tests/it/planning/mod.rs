//! `omac plan`, with scripted agents.

mod choices;
mod files;
mod kills;
mod stages;
mod whole;

use serde_json::{Value, json};

use crate::harness::{Output, Scratch};

const CREATE: &str = "omac plan create --name feature --goal 'Write a and b'";
const DESIGN: &str = "docs/design/feature.md";
const FLOWS: &str = ".omac/feature.acceptance.yaml";

/// Every agent. It notes each run in `runs`, waits if there is a note `<node>.<role>.hold`, and runs
/// the note `<node>.<role>.<attempt>.sh`, or else `<node>.<role>.sh`. A node's id ends at a dot.
const AGENT: &str = r#"
record
part=${OMAC_NODE%%.*}.$OMAC_ROLE
echo "$part" >> "$NOTES/runs"
[ ! -e "$NOTES/$part.hold" ] || pause "$part"
for script in "$NOTES/$part.$OMAC_ATTEMPT.sh" "$NOTES/$part.sh"; do
    if [ -e "$script" ]; then . "$script"; exit; fi
done
if [ "$OMAC_ROLE" = reviewer ]; then review pass; else echo "$OMAC_NODE" > "$OMAC_NODE.txt"; fi
"#;

pub fn design(text: &str) -> Value {
    json!({"plan": format!("# Design\n\n{text}\n"), "project_rules": "Keep files small."})
}

/// An acceptance document with the one flow `read`.
pub fn flows(script: &str) -> String {
    format!(
        "schema: omac.acceptance/v2\nflows:\n  - id: read\n    name: Read the files\n    actions:\n      \
         - {{id: all, kind: business-action, step: Read, how: With cat, expected: Their names, \
         run: {script:?}}}\n"
    )
}

/// A node with the full contract that is asked of an agent. `more` is added to that.
pub fn node(id: &str, after: &str, command: &str, more: &str) -> String {
    format!(
        "  - id: {id}\n    description: Write {id}.\n    blocked_by: [{after}]\n    contract:\n      \
         objective: Write {id}\n      source_of_truth: [{DESIGN}]\n      non_goals: [Anything else]\n      \
         scope_paths: [{id}.txt]\n      verification_commands: [{command:?}]\n      \
         integration_gates:\n        - {{name: g, layer: L1, delivery_goal: It is there, \
         source_of_truth: [{DESIGN}], covers: [{id}], acceptance_refs: [read], commands: \
         [{command:?}]}}\n      evidence_mode: fixture\n      consumes: []\n      {more}\n"
    )
}

/// A manifest of `a`, whose check is `command`, and then `b`.
fn manifest(command: &str) -> Value {
    let part = "acceptance_contributions: [{flow_id: read, action_ids: [all]}]";
    let nodes =
        node("a", "", command, part) + &node("b", "a", "cat b.txt", "acceptance_claims: [read]");
    json!({"manifest": format!("# The orchestrator's comment.\nnodes:\n{nodes}")})
}

/// A project whose agents plan and deliver well. `more` is added to its config.
fn project(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.team(AGENT, Some(AGENT), more);
    scratch.answers("@plan.planner", design("Two files."));
    scratch.answers("@acceptance.planner", json!({"acceptance": flows("cat a.txt b.txt")}));
    scratch.answers("@decompose.orchestrator", manifest("cat a.txt"));
    scratch
}

impl Scratch {
    /// Runs [`CREATE`] with more flags.
    fn create(&self, flags: &str) -> Output {
        self.sh(&format!("{CREATE} {flags}"))
    }

    /// Pastes the command that `stop` offers with `words` in it, and then the one that follows.
    #[track_caller]
    fn choose(&self, stop: &Value, words: &str) -> Output {
        let others = stop["alternatives"].as_array().unwrap();
        let mut offered =
            [&stop["next_action"]].into_iter().chain(others).filter_map(Value::as_str);
        let chosen = offered.find(|it| it.contains(words)).unwrap_or_else(|| panic!("{stop:#}"));
        let said = self.sh(chosen).exits(0).json();
        assert_eq!(said["next_action"], stop["then"]);
        self.sh(stop["then"].as_str().unwrap())
    }
}

/// The decision that a command stopped for.
#[track_caller]
fn stopped(output: Output, stage: &str, reason_code: &str) -> Value {
    let stop = output.exits(20).says("Caller decision required").json();
    assert_eq!([&stop["stage"], &stop["reason_code"]], [stage, reason_code], "{stop:#}");
    stop
}

/// The command that ends what a finished plan printed.
#[track_caller]
fn next(output: Output) -> String {
    let stdout = output.exits(0).stdout;
    stdout.lines().last().and_then(|line| line.strip_prefix("Next: ")).expect(&stdout).into()
}
