//! What a reviewer must answer.

use std::borrow::Cow;

use omac_manifest::Contract;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Inspection;
use crate::scope::outside_scope;

/// One question that a review must answer with `pass` or `fail`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Obligation {
    /// Its id, such as `dimension:structure`.
    pub obligation_id: Cow<'static, str>,
    /// Its kind.
    pub category: Cow<'static, str>,
    /// What must hold.
    pub requirement: Cow<'static, str>,
    /// What it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Value>,
}

/// The start of the ids of the obligations that every review has.
pub(crate) const DIMENSION: &str = "dimension:";

const DIMENSIONS: [(&str, &str); 6] = [
    ("dimension:authority", "The change does what the contract and its sources ask for."),
    ("dimension:structure", "The change is complete, well organised and consistent in itself."),
    ("dimension:execution", "The code works when run, on bad input and on failure too."),
    ("dimension:ownership", "The change keeps to this task's job and avoids its non-goals."),
    ("dimension:evidence", "Tests really exercise the change, and none was weakened to pass."),
    ("dimension:regression", "What worked before still works, and earlier fixes still hold."),
];

/// The obligations for reviewing a change to `paths` under `contract`: the six dimensions, then
/// the rest by id. No id repeats.
pub fn obligations(contract: &Contract, paths: &[String]) -> Vec<Obligation> {
    let mut list = Vec::with_capacity(2 * DIMENSIONS.len());
    list.extend(DIMENSIONS.map(|(id, requirement)| Obligation {
        obligation_id: id.into(),
        category: "dimension".into(),
        requirement: requirement.into(),
        subject: None,
    }));
    let mut list = List(list);
    list.acceptance(contract);
    list.interfaces(contract);
    list.gates(contract);
    let outside = outside_scope(&contract.scope_paths, paths);
    if !outside.is_empty() {
        let requirement = "These files lie outside scope_paths, and the task needs each change.";
        list.add("scope:outside", "scope", requirement, outside);
    }
    let List(mut list) = list;
    list[DIMENSIONS.len()..].sort_by(|a, b| a.obligation_id.cmp(&b.obligation_id));
    list.dedup_by(|a, b| a.obligation_id == b.obligation_id);
    list
}

impl Inspection {
    /// Drops from `obligations` what omac has measured itself, and adds one for each finding.
    pub fn revise(&self, obligations: &mut Vec<Obligation>) {
        let measured = |id: &str| self.measured.iter().any(|it| it.obligation_id == id);
        obligations.retain(|it| !measured(&it.obligation_id));
        obligations.extend((1..).zip(&self.findings).map(|(number, finding)| {
            Obligation {
                obligation_id: format!("integrity:{}:{number}", finding.kind.as_str()).into(),
                category: "integrity".into(),
                requirement: "The task itself calls for this change to the tests or to what runs \
                          them. It is not there to make a failing check pass."
                    .into(),
                subject: Some(json!(finding)),
            }
        }));
    }
}

struct List(Vec<Obligation>);

impl List {
    fn add(
        &mut self,
        id: impl Into<Cow<'static, str>>,
        category: &'static str,
        requirement: &'static str,
        subject: impl Into<Value>,
    ) {
        self.0.push(Obligation {
            obligation_id: id.into(),
            category: category.into(),
            requirement: requirement.into(),
            subject: Some(subject.into()),
        });
    }

    fn acceptance(&mut self, contract: &Contract) {
        for flow in contract.acceptance_claims.iter().chain(&contract.acceptance) {
            let requirement = "This flow works from end to end.";
            self.add(["acceptance:", flow].concat(), "acceptance", requirement, flow.as_str());
        }
        for contribution in &contract.acceptance_contributions {
            let flow = &contribution.flow_id;
            for action in &contribution.action_ids {
                self.add(
                    ["acceptance-action:", flow, ":", action].concat(),
                    "acceptance-contribution",
                    "The change implements this action of the flow.",
                    json!({"flow_id": flow, "action_id": action}),
                );
            }
        }
        let (requirements, defects) = (&contract.requirement_refs, &contract.defect_refs);
        if !requirements.is_empty() || !defects.is_empty() {
            self.add(
                "trace:refs",
                "trace",
                "Each of these is dealt with. Name the file or test that shows it.",
                json!({"requirement_refs": requirements, "defect_refs": defects}),
            );
        }
    }

    fn interfaces(&mut self, contract: &Contract) {
        for produced in &contract.produces {
            let artifact = &produced.artifact_id;
            for provided in &produced.provides {
                self.add(
                    ["interface:", artifact, ":", &provided.id].concat(),
                    "interface",
                    "The artifact offers this interface as the design describes it.",
                    json!({"artifact_id": artifact, "id": provided.id, "ref": provided.reference}),
                );
            }
        }
        for registry in &contract.registers {
            let requirement = "What the change adds is entered in this registry.";
            self.add(["registry:", registry].concat(), "registry", requirement, registry.as_str());
        }
    }

    fn gates(&mut self, contract: &Contract) {
        for gate in &contract.integration_gates {
            let name = gate.name.as_str();
            let requirement = "This gate's commands really show its delivery goal.";
            self.add(["integration:", name].concat(), "integration", requirement, name);
            for (metric, required) in &gate.required_metrics {
                self.add(
                    ["metric:", name, ":", metric].concat(),
                    "metric",
                    "This metric has the required value, or more if it is a number. \
                     omac has not measured it.",
                    json!({"gate": name, "metric": metric, "required": required}),
                );
            }
        }
        if let Some(least) = contract.coverage_gate.filter(|least| *least > 0.0) {
            let requirement = "Test coverage is at least this many percent. \
                               omac has not measured it.";
            self.add("coverage:gate", "coverage", requirement, least);
        }
    }
}
