//! The shell commands of a document, with their places.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::cut;
use crate::yaml::{Report, Step, at};
use crate::{Acceptance, Contract, Diagnostic, Flow, Node};

/// A shell command in a document that an agent wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// The command.
    pub text: Arc<str>,
    /// The line on which it is first written.
    pub line: usize,
    /// What has it, as `node <id>` or `action <flow>/<id>`.
    owner: String,
    file: Arc<Path>,
}

impl Script {
    /// The error for a command that the shell cannot parse, from what `bash -n` printed.
    pub fn syntax_error(&self, printed: &str) -> Diagnostic {
        let cause = cut(printed.trim().lines().next().unwrap_or_default());
        let message = format!("{}: the command is not valid shell: {cause}", self.owner);
        let mut found = Diagnostic::error(&self.file, message).with_help("correct its syntax");
        found.line = Some(self.line);
        found
    }
}

/// Gathers the distinct commands of one document.
pub(crate) struct Scripts<'a, 't> {
    report: &'a Report<'t>,
    file: Arc<Path>,
    seen: HashSet<Arc<str>>,
    pub found: Vec<Script>,
}

impl<'a, 't> Scripts<'a, 't> {
    pub fn new(report: &'a Report<'t>, file: &Path) -> Self {
        Self { report, file: file.into(), seen: HashSet::new(), found: Vec::new() }
    }

    fn add(&mut self, owner: &str, path: &[Step<'_>], text: &Arc<str>) {
        if self.seen.insert(text.clone()) {
            let (line, owner, file) = (self.report.line(path), owner.into(), self.file.clone());
            self.found.push(Script { text: text.clone(), line, owner, file });
        }
    }

    /// Adds the commands of the node `id`, which is written at `path`.
    pub fn node(&mut self, path: &[Step<'_>], id: &str, contract: &Contract) {
        let owner = format!("node {}", cut(id));
        for (index, command) in contract.verification_commands.iter().enumerate() {
            self.add(&owner, at![path; "contract", "verification_commands", index], command);
        }
        for (number, gate) in contract.integration_gates.iter().enumerate() {
            for (index, command) in gate.commands.iter().enumerate() {
                let path = at![path; "contract", "integration_gates", number, "commands", index];
                self.add(&owner, path, command);
            }
        }
    }

    /// Adds the scripts of `flows`, which are written at `path`.
    pub fn flows(&mut self, path: &[Step<'_>], flows: &[Flow]) {
        for (number, flow) in flows.iter().enumerate() {
            for (index, action) in flow.actions.iter().enumerate() {
                let Some(script) = action.run.as_deref() else { continue };
                let owner = format!("action {}/{}", cut(&flow.id), cut(&action.id));
                self.add(&owner, at![path; number, "actions", index, "run"], &script.into());
            }
        }
    }
}

pub(super) fn of_nodes(nodes: &[Arc<Node>], report: &Report<'_>, file: &Path) -> Vec<Script> {
    let mut scripts = Scripts::new(report, file);
    nodes
        .iter()
        .enumerate()
        .for_each(|(index, node)| scripts.node(at!["nodes", index], &node.id, &node.contract));
    scripts.found
}

pub(super) fn of_acceptance(it: &Acceptance, report: &Report<'_>, file: &Path) -> Vec<Script> {
    let mut scripts = Scripts::new(report, file);
    scripts.flows(at!["flows"], &it.flows);
    scripts.found
}
