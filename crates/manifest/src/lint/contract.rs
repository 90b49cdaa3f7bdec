//! Rules on one contract.

use super::{Lint, commands, distinct, globs, in_contract, no_blanks};
use crate::diagnostic::quote;
use crate::yaml::{Step, at};
use crate::{Contract, Gate, Level};

impl Lint<'_, '_> {
    pub(super) fn contract(&mut self, node: usize, contract: &Contract) {
        let path = |key| in_contract(node, key);
        commands(self.report, &path("verification_commands"), &contract.verification_commands);
        for (index, gate) in contract.integration_gates.iter().enumerate() {
            self.gate(at![path("integration_gates"); index], gate);
        }
        self.branch(&path("pr_base"), contract.pr_base.as_deref());
        if contract.coverage_gate.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
            self.report.error(&path("coverage_gate"), "must be a number from 0 to 100");
        }
        for (key, items) in [
            ("acceptance", &contract.acceptance),
            ("acceptance_claims", &contract.acceptance_claims),
            ("acceptance_refs", &contract.acceptance_refs),
            ("required_contracts", &contract.required_contracts),
            ("scope_paths", &contract.scope_paths),
        ] {
            no_blanks(self.report, &path(key), items);
        }
        for (key, items) in [
            ("registers", &contract.registers),
            ("requirement_refs", &contract.requirement_refs),
            ("defect_refs", &contract.defect_refs),
        ] {
            distinct(self.report, &path(key), None, items);
        }
        for (index, id) in contract.supersedes.iter().enumerate() {
            let path = at![path("supersedes"); index];
            if self.node_named(path, id) == Some(node) {
                self.report.error(path, "names the node itself").help("name an earlier node");
            }
        }
        self.responsibility(node, contract);
        self.paths(node, contract);
    }

    fn gate(&mut self, path: &[Step<'_>], gate: &Gate) {
        for (key, is_empty) in [
            ("name", gate.name.trim().is_empty()),
            ("layer", gate.layer.trim().is_empty()),
            ("delivery_goal", gate.delivery_goal.trim().is_empty()),
            ("source_of_truth", gate.source_of_truth.is_empty()),
            ("covers", gate.covers.is_empty()),
            ("acceptance_refs", gate.acceptance_refs.is_empty()),
            ("commands", gate.commands.is_empty() && self.context.level == Level::Full),
        ] {
            if is_empty {
                self.report
                    .missing(at![path; key])
                    .help("every gate needs it; a command alone goes in `verification_commands`");
            }
        }
        if gate.commands.is_empty() && self.context.level != Level::Full {
            self.report
                .notice(path, "has no `commands`, so omac runs nothing for it")
                .help("add a command, or remove the gate");
        }
        commands(self.report, at![path; "commands"], &gate.commands);
        for (name, wanted) in &gate.required_metrics {
            if wanted.as_str().is_some_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite)) {
                self.report
                    .notice(
                        at![path; "required_metrics", name.as_str()],
                        "is text, so it must match exactly",
                    )
                    .help("for a least value, write the number without quotes");
            }
        }
    }

    fn responsibility(&mut self, node: usize, contract: &Contract) {
        if !contract.acceptance.is_empty() && contract.shares_out_acceptance() {
            let predicate = "cannot be mixed with `acceptance_claims`, `acceptance_contributions` or `acceptance_refs`";
            self.report
                .error(&in_contract(node, "acceptance"), predicate)
                .help("move its flows to `acceptance_claims`");
        }
        for (index, contribution) in contract.acceptance_contributions.iter().enumerate() {
            let path =
                |key| *at!["nodes", node, "contract", "acceptance_contributions", index, key];
            self.report.require(&path("flow_id"), &contribution.flow_id);
            if contribution.action_ids.is_empty() {
                self.report.missing(&path("action_ids"));
            }
            distinct(self.report, &path("action_ids"), None, &contribution.action_ids);
        }
    }

    fn paths(&mut self, node: usize, contract: &Contract) {
        for (index, file) in contract.required_contracts.iter().enumerate() {
            if self.context.root.as_ref().is_some_and(|root| !root.join(file).exists()) {
                let predicate = format!("names {}, which does not exist", quote(file));
                self.report
                    .error(at![in_contract(node, "required_contracts"); index], predicate)
                    .help("the path is relative to the project's root");
            }
        }
        globs(self.report, &in_contract(node, "scope_paths"), &contract.scope_paths);
    }
}
