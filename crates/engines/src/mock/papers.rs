//! The documents and judgments of the mock engine's agents. Each passes its real gate.

use omac_core::{Brief, JobId, Kind};
use omac_evidence::{Draft, FlowResult};
use omac_manifest::{Acceptance, build};
use serde_json::{Value, json};

use super::MockEngine;

const DESIGN: &str = "# A mock design\n\nThe mock engine wrote this, and read nothing.\n";
const ACCEPTANCE: &str = "schema: omac.acceptance/v2
flows:
  - id: mock
    name: A mock flow
    actions:
      - {id: use, kind: business-action, step: Use it, how: By hand, expected: It works}
";

impl MockEngine {
    pub(super) fn paper(&self, job: JobId, brief: &Brief) -> Draft {
        let parse = |text| Acceptance::parse(text, "acceptance".as_ref()).ok();
        let acceptance =
            brief.source("acceptance").and_then(|text| parse(text)).unwrap_or_default();
        let flows = Vec::from_iter(acceptance.flows.iter().map(|flow| flow.id.as_str()));
        let added = node(&format!("mock-{job}"), &flows);
        let text = match brief.kind {
            Kind::Acceptance => ACCEPTANCE.into(),
            Kind::Decompose => listed("nodes", plan(&acceptance, &flows)),
            Kind::Amendment => {
                // It names no flow, since the plan may have no owners for them.
                let contract =
                    json!({"objective": "Amend", "verification_commands": ["test -e mock"]});
                let added = json!({"id": added["id"], "contract": contract});
                let operations = listed("operations", [json!({"op": "add", "value": added})]);
                format!("schema: omac.dag-amendment/v1\nreason: A mock amendment\n{operations}")
            }
            Kind::Repair => {
                let canned =
                    self.settings.increments.get(&format!("decompose-r{}", self.round(brief)));
                let canned = canned.and_then(|it| it["nodes"].as_array()).cloned();
                let whole = |mut node: Value| {
                    let members = node.as_object_mut();
                    members.map(|it| it.entry("contract").or_insert(added["contract"].clone()));
                    node
                };
                listed("nodes", canned.unwrap_or(vec![added.clone()]).into_iter().map(whole))
            }
            Kind::FinalAcceptance => {
                return build!(Draft { results: self.results(brief) });
            }
            _ => DESIGN.into(),
        };
        build!(Draft { text: text.into() })
    }

    fn results(&self, brief: &Brief) -> Vec<FlowResult> {
        let canned =
            self.settings.accepted.get(&format!("final-acceptance-r{}", self.round(brief)));
        let result = |id: &String| {
            let mut canned = canned.and_then(Value::as_array).into_iter().flatten();
            let canned = canned.find(|it| it["id"] == *id).unwrap_or(&Value::Null);
            let notes = canned["notes"].as_str().filter(|notes| !notes.trim().is_empty());
            let (passed, notes) =
                (canned["status"] != "fail", notes.unwrap_or("A mock result.").into());
            build!(FlowResult { id: id.clone(), passed, notes })
        };
        brief.to_judge.iter().map(result).collect()
    }

    /// The number of the round of final acceptance that `brief` belongs to.
    fn round(&self, brief: &Brief) -> usize {
        let judged = &mut self.state().judged;
        if judged.last() != Some(&brief.commit) {
            judged.push(brief.commit.clone());
        }
        judged.len()
    }
}

/// Two nodes, of which the first does all that `acceptance` asks and the second claims it.
fn plan(acceptance: &Acceptance, flows: &[&str]) -> [Value; 2] {
    let (mut build, mut close) = (node("build", flows), node("close", flows));
    let parts = acceptance.flows.iter().filter_map(|flow| {
        let actions = Some(Vec::from_iter(flow.business_actions())).filter(|it| !it.is_empty())?;
        Some(json!({"flow_id": flow.id, "action_ids": actions}))
    });
    build["contract"]["acceptance_contributions"] = parts.collect();
    close["blocked_by"] = json!(["build"]);
    close["contract"]["acceptance_claims"] = json!(flows);
    close["contract"]["acceptance_refs"] = json!([]);
    [build, close]
}

fn node(id: &str, flows: &[&str]) -> Value {
    let gate = json!({
        "name": "mock", "layer": "L1", "delivery_goal": "It works", "source_of_truth": ["design"],
        "covers": [id], "acceptance_refs": if flows.is_empty() { &["mock"] } else { flows },
        "commands": ["test -e mock"],
    });
    let contract = json!({
        "objective": format!("Deliver {id}"), "source_of_truth": ["design"], "non_goals": ["Real work"],
        "scope_paths": [id], "verification_commands": ["test -e mock"], "integration_gates": [gate],
        "acceptance_refs": flows, "evidence_mode": "fixture", "consumes": [],
    });
    json!({"id": id, "description": "A mock node.", "contract": contract})
}

/// `items` under `key`, as YAML.
fn listed(key: &str, items: impl IntoIterator<Item = Value>) -> String {
    items.into_iter().fold(format!("{key}:\n"), |text, item| format!("{text}  - {item}\n"))
}
