//! Rules on `meta` and on each node: its id, who works on it and what verifies it.

use super::{Lint, bad_name, in_contract};
use crate::diagnostic::{did_you_mean, quote};
use crate::yaml::{Step, View, at};
use crate::{Level, Node};

/// The newest `meta.omac_schema` that is understood.
pub(crate) const NEWEST_SCHEMA: u32 = 3;

impl Lint<'_, '_> {
    pub(super) fn meta(&mut self) {
        if let Some(id) = &self.meta.closeout_node {
            self.node_named(at!["meta", "closeout_node"], id);
        }
        self.branch(at!["meta", "pr_base"], self.meta.pr_base.as_deref());
        if self.meta.omac_schema.is_some_and(|schema| schema > NEWEST_SCHEMA) {
            self.report
                .error(
                    at!["meta", "omac_schema"],
                    format!("is above {NEWEST_SCHEMA}, the newest known"),
                )
                .help("update omac");
        }
        let tree = self.report.tree;
        if self.nodes.is_empty() && matches!(tree.view(tree.root), View::Map(_)) {
            match self.context.level {
                Level::Full => self.report.missing(at!["nodes"]),
                _ => self.report.notice(at!["nodes"], "lists no node, so there is nothing to do"),
            };
        }
    }

    /// The agents of a role must exist if a node relies on the role. The first such node is told.
    pub(super) fn roles(&mut self) {
        let (context, nodes) = (self.context, self.nodes);
        let own = || self.report.existing..nodes.len();
        for (key, members, first) in [
            ("worker", &context.workers, own().find(|&at| nodes[at].worker.is_none())),
            ("reviewer", &context.reviewers, own().find(|&at| nodes[at].reviewer.is_none())),
        ] {
            let Some(index) = first else { continue };
            for name in members {
                let verb = format!("is left to the config's `roles.{key}s`, which names");
                self.agent(at!["nodes", index, key], &verb, name);
            }
        }
    }

    pub(super) fn node(&mut self, index: usize, node: &Node) {
        if node.id.is_empty() {
            self.report.missing(at!["nodes", index, "id"]);
        } else if let Some(problem) = bad_name(&node.id) {
            self.report.error(at!["nodes", index, "id"], problem);
        }
        for (key, name) in [("worker", &node.worker), ("reviewer", &node.reviewer)] {
            match name {
                Some(name) if name.trim().is_empty() => {
                    self.report
                        .missing(at!["nodes", index, key])
                        .help("name an agent, or remove the key");
                }
                Some(name) => self.agent(at!["nodes", index, key], "names", name),
                None => {}
            }
        }
        let is_exempt = self.context.mock && node.contract.is_empty();
        self.independent_review(index, node, is_exempt);
        if self.context.level == Level::Shape {
            return;
        }
        if node.worker.is_none() && self.context.workers.is_empty() && self.context.agents.is_some()
        {
            self.report
                .missing(at!["nodes", index, "worker"])
                .help("name one here, or set `roles.workers` in the config");
        }
        if !is_exempt {
            self.task(index, node);
        }
    }

    fn agent(&mut self, path: &[Step<'_>], verb: &str, name: &str) {
        let Some(pool) = &self.context.agents else { return };
        if pool.iter().any(|agent| agent == name) {
            return;
        }
        let help = did_you_mean(name, pool.iter().map(String::as_str)).unwrap_or_else(
            || match &pool[..] {
                [] => "there are no agents; add one under `agents` in the config".to_owned(),
                _ => format!("the agents are {}", pool.join(", ")),
            },
        );
        let predicate = format!("{verb} {}, which is not in the agent pool", quote(name));
        self.report.error(path, predicate).help(help);
    }

    /// Some worker and some reviewer that the node may get must be two agents.
    fn independent_review(&mut self, index: usize, node: &Node, is_exempt: bool) {
        fn choices<'c>(own: &'c Option<String>, role: &'c [String]) -> &'c [String] {
            if own.is_some() { own.as_slice() } else { role }
        }
        let uses_roles = !is_exempt && self.context.level > Level::Shape;
        let context = self.context;
        let workers = choices(&node.worker, if uses_roles { &context.workers } else { &[] });
        let reviewers = choices(&node.reviewer, if uses_roles { &context.reviewers } else { &[] });
        if let ([only, ..], [_, ..]) = (workers, reviewers)
            && workers.iter().chain(reviewers).all(|name| name == only)
        {
            let predicate =
                format!("must differ from the worker, but both can only be {}", quote(only));
            self.report
                .error(at!["nodes", index, "reviewer"], predicate)
                .help("name another agent; two names for one runtime are two agents");
        }
    }

    /// The node must say what it delivers, and something must verify that.
    fn task(&mut self, index: usize, node: &Node) {
        let is_reviewed = node.reviewer.is_some() || !self.context.reviewers.is_empty();
        let is_described = [&node.title, &node.description]
            .into_iter()
            .flatten()
            .any(|text| !text.trim().is_empty());
        let contract = &node.contract;
        if contract.objective.trim().is_empty()
            && !(contract.is_empty() && is_described && is_reviewed)
        {
            self.report
                .missing(&in_contract(index, "objective"))
                .help("say what the node delivers");
        }
        if !is_reviewed && !self.context.project_checks && contract.commands().next().is_none() {
            self.report
                .error(&in_contract(index, "verification_commands"), "has no command and there is no reviewer, so nothing verifies the node")
                .help("add a command or a `reviewer`, or set `checks` or `roles.reviewers` in the config");
        }
    }

    /// Thresholds are a reviewer's to judge. The first node that has one and no reviewer is told.
    pub(super) fn unjudged_thresholds(&mut self) {
        if self.context.mock || !self.context.reviewers.is_empty() {
            return;
        }
        let unreviewed = self.nodes.iter().enumerate().filter(|it| it.1.reviewer.is_none());
        for (index, node) in unreviewed {
            let mut gates = node.contract.integration_gates.iter();
            let (key, predicate) = if node.contract.coverage_gate.is_some_and(|least| least > 0.0) {
                ("coverage_gate", "is not enforced without a reviewer")
            } else if gates.any(|gate| !gate.required_metrics.is_empty()) {
                ("integration_gates", "has metrics, which are not enforced without a reviewer")
            } else {
                continue;
            };
            self.report
                .notice(&in_contract(index, key), predicate)
                .help("add a reviewer, or have a command fail below the threshold");
            return;
        }
    }

    /// The first node that will not find a prerequisite's change in its checkout is told.
    pub(super) fn crossed_targets(&mut self) {
        let (meta, nodes, graph) = (self.meta, self.nodes, self.graph);
        let target = |at: usize| nodes[at].contract.pr_base.as_ref().or(meta.pr_base.as_ref());
        for (index, node) in nodes.iter().enumerate() {
            let elsewhere = node.blocked_by.iter().find(|id| {
                graph.index.get(id.as_str()).is_some_and(|&before| target(before) != target(index))
            });
            let Some(id) = elsewhere else { continue };
            let predicate = format!("names {}, which lands on another branch", quote(id));
            self.report
                .notice(at!["nodes", index, "blocked_by"], predicate)
                .help("give both one `pr_base` if this node builds on that change");
            return;
        }
    }

    pub(super) fn branch(&mut self, path: &[Step<'_>], name: Option<&str>) {
        if let Some(name) = name.filter(|name| !is_branch_name(name)) {
            self.report
                .error(path, format!("is {}, which is not a valid branch name", quote(name)))
                .help("write a name such as `main` or `feature/login`");
        }
    }
}

/// The rules of `git check-ref-format --branch`.
fn is_branch_name(name: &str) -> bool {
    let is_bad_part =
        |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    !(matches!(name, "HEAD" | "@")
        || name.starts_with('-')
        || name.ends_with('.')
        || name.contains("..")
        || name.contains("@{")
        || name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        || name.split('/').any(is_bad_part))
}
