//! A replay of oh-my-multica's Webhook Inbox delivery, with its own manifest and commands.
//!
//! `OMAC_WEBHOOK_INBOX` names a clone of `xiaohei-info/oh-my-multica-demo-webhook-inbox`,
//! `OMAC_WEBHOOK_VENV` a Python environment with its requirements, and `OMAC_SHARED_DATA` a folder
//! with its finished manifest and config in `webhook-inbox/`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

use super::processes::has_ended;
use super::{decisions, items};
use crate::harness::{Call, MANIFEST, Output, Scratch, agents};

const FIRST: &str = "shared-domain-foundation";
const API: &str = "http-api-and-errors";
const WORKER: &str = r#"
case $OMAC_NODE in
shared-domain-foundation) commit=2bce671 ;;
http-api-and-errors) commit=877d3b4 ;;
persistence-and-dedup) commit=99e8727 ;;
delivery-assets) commit=4b039db ;;
integration-acceptance) commit=93c3c56 ;;
esac
[ "$OMAC_ATTEMPT" != 1 ] || git cherry-pick --no-commit $commit || exit"#;

const DOCUMENT: &str = ".omac/feature.acceptance.yaml";

/// The line of the one command that needs Docker and a package registry.
const DOCKER: &str = r"(?m)^( *)- bash tests/verify_delivery\.sh\n";

struct Replay {
    scratch: Scratch,
    venv: PathBuf,
    /// The manifest before anything has run, with the command that needs Docker.
    manifest: String,
}

fn replace(text: &str, pattern: &str, with: &str) -> String {
    let pattern = Regex::new(pattern).unwrap();
    assert!(pattern.is_match(text), "{pattern}");
    pattern.replace_all(text, with).into()
}

impl Replay {
    /// The worker runs `sabotage` after it has applied the API's real change.
    fn new(sabotage: &str) -> Option<Self> {
        let names = ["OMAC_WEBHOOK_INBOX", "OMAC_WEBHOOK_VENV", "OMAC_SHARED_DATA"];
        let [Some(source), Some(venv), Some(data)] = names.map(std::env::var_os) else {
            eprintln!("skipped: set {}", names.join(", "));
            return None;
        };
        let scratch = Scratch::without_repository();
        scratch.link_all("bash curl dirname mktemp openssl seq sort tail timeout");
        scratch.git("init -q -b main");
        scratch.git(&format!("fetch -q --no-tags {source:?} main:refs/source"));
        scratch.git("reset -q --hard 0c67f65");

        let real = |name| scratch.read(PathBuf::from(&data).join("webhook-inbox").join(name));
        let (worker, reviewer) = (scratch.root.join("worker"), scratch.root.join("reviewer"));
        let orchestrates = format!(
            "[ $OMAC_ROLE != orchestrator ] || exec cp {:?}/$OMAC_NODE \"$OMAC_RESULT\"",
            scratch.notes
        );
        let works = format!("{orchestrates}{WORKER}\n[ $OMAC_NODE != {API} ] || {sabotage}");
        scratch.script(&worker, &works);
        scratch.script(&reviewer, &[&orchestrates, agents::FUNCTIONS, agents::APPROVE].concat());
        let config = replace(&real("config.yaml"), "engine: multica", "engine: local");
        let names = Regex::new(r"(?m)^  (?:-|orchestrator:) (.+)$").unwrap();
        let team = names.captures_iter(&config).map(|name| {
            let script = if name[1].ends_with("newapi") { &worker } else { &reviewer };
            format!("  {}: {{command: [{script:?}]}}\n", &name[1])
        });
        scratch.config(&format!("{config}agents:\n{}", team.collect::<String>()));

        let run_state = r"(?m)^  (status|work_item_id|merged|merged_at|acceptance_\w+):.*\n";
        let manifest = replace(&real("webhook-inbox.yaml"), run_state, "");
        scratch.manifest(&replace(&manifest, DOCKER, ""));
        Some(Self { scratch, venv: venv.into(), manifest })
    }

    /// The acceptance document of `commit`, with each `how` script as its `run` too. One `how` is
    /// at first prose around a command, of which only the command is taken.
    fn acceptance(&self, commit: &str) -> String {
        let text = self.scratch.git(&format!("show {commit}:.omac/webhook-inbox.acceptance.yaml"));
        let prose = Regex::new(r"(?m)^( +)Run: (.*\n).*\n").unwrap();
        let text = prose.replace(&text, "$1$2");
        replace(&text, r"(?m)^        how: (\|-\n(?:(?:          .*)?\n)+)", "$0        run: $1")
    }

    fn in_venv(&self, call: Call) -> Call {
        let path = std::env::join_paths([&self.venv.join("bin"), &self.scratch.bin]);
        call.env("PATH", path.unwrap())
    }

    /// It may take longer than the harness waits for a command.
    fn deliver(&self) -> Output {
        let run = self.in_venv(self.scratch.dag_run()).spawn();
        while !has_ended(run.id()) {
            std::thread::sleep(Duration::from_millis(50));
        }
        run.wait()
    }

    /// Delivers a change to the API that must not land, and returns the API's failed commands.
    fn refuse(&self) -> Vec<Value> {
        let scratch = &self.scratch;
        let run = self.deliver();
        assert_eq!(decisions(run), ["ci-budget-exhausted"]);
        assert_eq!(scratch.landed_on("main"), [FIRST, "persistence-and-dedup"]);
        let shown = scratch.shown(API);
        let runs = items(&shown["attempts"][0]["checks"]).iter();
        let results =
            runs.filter(|it| it["purpose"] != "blame").flat_map(|it| items(&it["results"]));
        results.filter(|it| it["status"] == "failed").cloned().collect()
    }
}

#[test]
fn it_replays_to_a_tree_that_passes_once_its_acceptance_document_is_amended() {
    let Some(replay) = Replay::new("true") else { return };
    let (scratch, start) = (&replay.scratch, Instant::now());
    scratch.write(DOCUMENT, replay.acceptance("0c67f65"));
    let blocked = json!({"blocked": "The flows start the wrong application."});
    scratch.write(scratch.notes.join("@repair"), blocked.to_string());
    let stopped = replay.deliver().exits(20).says("5 of 5 done, 9 of 11 flows fail").json();
    println!("the delivery and the first round took {:?}", start.elapsed());

    let operation = json!({"op": "update-acceptance", "document": replay.acceptance("56daf00")});
    let amendment = json!({"schema": "omac.dag-amendment/v1", "reason": "Wrong app", "operations": [operation]});
    let answer = json!({"amendment": format!("{amendment:#}")});
    scratch.write(scratch.notes.join("@amendment"), answer.to_string());
    scratch.paste(&stopped["report"], "dag amend propose").exits(20).says("compose:app");
    scratch.omac(&format!("dag amend accept {MANIFEST} .omac/feature.amendment.yaml")).exits(0);
    let report = replay.deliver().exits(0).says("5 of 5 done, 11 of 11 flows pass").json();
    let flows = items(&report["acceptance"]["reports"][1]["results"]);
    assert!(flows.iter().all(|flow| flow["basis"] == "observed"), "{report:#}");
    assert_eq!(report["dispatched"], json!([]));

    let landed = scratch.landed_on("main");
    assert_eq!(landed.len(), 5);
    assert_eq!(scratch.reworks::<5>(std::array::from_fn(|at| &*landed[at])), [0; 5]);
    assert_eq!(scratch.git("diff main 93c3c56 -- src tests compose.py pyproject.toml"), "");
    let [excused] = items(&report["targets"][0]["excused"]) else { panic!("{report:#}") };
    assert_eq!(excused["excuse"], "coverage_threshold");
    assert_eq!(excused["command"], scratch.shown(FIRST)["contract"]["verification_commands"][0]);
    let pytest = scratch.program("sh").args(["-c", "python -m pytest tests"]);
    replay.in_venv(pytest).run().exits(0).says("86 passed");
}

#[test]
fn a_change_that_fails_its_own_tests_does_not_land() {
    let Some(replay) = Replay::new("sed -i s/=201/=202/ src/api.py") else { return };
    let [failed] = &replay.refuse()[..] else { panic!("one command should fail") };
    assert!(failed["command"].as_str().unwrap().ends_with("tests/test_api.py"), "{failed:#}");
}

#[test]
fn a_broken_test_of_the_first_node_is_not_excused_with_its_threshold() {
    let Some(replay) = Replay::new("sed -i '/environ/s/DATABASE_PATH/DB/' src/config.py") else {
        return;
    };
    let [failed] = &replay.refuse()[..] else { panic!("one command should fail") };
    assert!(failed["command"].as_str().unwrap().contains("tests/test_config.py"), "{failed:#}");
    assert!(failed["tests"]["failed"].as_u64() > Some(0), "{failed:#}");
}

#[test]
fn a_command_can_be_dropped_replaced_or_taken_out_with_its_gate() {
    let Some(Replay { scratch, manifest, .. }) = Replay::new("true") else { return };
    let dropped = replace(&manifest, DOCKER, "");
    let gate = r"(?m)^    - name: delivery-artifacts-gate\n(      .*\n)+";
    let without_gate = replace(&dropped, gate, "");
    let without_keys = r"(?m)^ +(verification_commands|commands|integration_gates):\n( +\w)";
    let tidy = |text| replace(text, without_keys, "$2");
    let replaced = replace(&manifest, DOCKER, "$1- true\n");
    for text in [&dropped, &tidy(&dropped), &without_gate, &tidy(&without_gate), &replaced] {
        scratch.manifest(text);
        scratch.dag("check --no-review").exits(0);
    }
}
