//! The rules of a manifest.

mod artifacts;
mod contract;
mod flows;
mod full;
mod nodes;
mod order;
mod reach;

use std::collections::HashSet;
use std::sync::Arc;

pub(crate) use self::nodes::NEWEST_SCHEMA;
use self::order::Precedence;
pub(crate) use self::reach::precedes;
use crate::diagnostic::{did_you_mean, quote};
use crate::graph::Graph;
use crate::yaml::{Report, Step, at};
use crate::{Acceptance, Context, Level, Meta, Node};

/// How many unknown node ids get a suggestion, each of which looks at every node.
const MOST_SUGGESTIONS: usize = 10;

struct Lint<'a, 't> {
    meta: &'a Meta,
    nodes: &'a [Arc<Node>],
    graph: &'a Graph<'a>,
    context: &'a Context,
    report: &'a mut Report<'t>,
    /// Nodes that must come before others, which are checked together at the end.
    precedences: Vec<Precedence<'a>>,
    suggestions: usize,
}

pub(crate) fn run(
    meta: &Meta,
    nodes: &[Arc<Node>],
    acceptance: Option<&Acceptance>,
    context: &Context,
    report: &mut Report<'_>,
) {
    let graph = &Graph::new(nodes);
    let mut lint =
        Lint { meta, nodes, graph, context, report, precedences: Vec::new(), suggestions: 0 };
    lint.meta();
    lint.graph();
    lint.roles();
    for (index, node) in nodes.iter().enumerate().skip(lint.report.existing) {
        lint.node(index, node);
        lint.contract(index, &node.contract);
    }
    if context.level > Level::Shape {
        lint.unjudged_thresholds();
        lint.crossed_targets();
    }
    lint.artifacts();
    lint.registries();
    if let Some(acceptance) = acceptance {
        lint.flows(acceptance);
    }
    if context.level == Level::Full {
        lint.full(acceptance);
    }
    lint.precedences();
}

impl Lint<'_, '_> {
    /// Whether the file holds only nodes to add to existing ones.
    fn is_repair(&self) -> bool {
        self.report.existing > 0
    }

    /// The position of the node `id`, which is named at `path`; reported if there is none.
    fn node_named(&mut self, path: &[Step<'_>], id: &str) -> Option<usize> {
        let found = self.graph.index.get(id).copied();
        if id.trim().is_empty() {
            self.report.missing(path);
            return None;
        }
        if found.is_none() {
            let finding =
                self.report.error(path, format!("names {}, which is not a node", quote(id)));
            self.suggestions += 1;
            let ids = self.nodes.iter().map(|node| node.id.as_str());
            let may_suggest = self.suggestions <= MOST_SUGGESTIONS;
            if let Some(help) = may_suggest.then(|| did_you_mean(id, ids)).flatten() {
                finding.help(help);
            }
        }
        found
    }
}

/// The path of a key of a node's contract.
fn in_contract(node: usize, key: &str) -> [Step<'_>; 4] {
    *at!["nodes", node, "contract", key]
}

/// Why `name` cannot be a node's id or an agent's name.
pub(crate) fn bad_name(name: &str) -> Option<&'static str> {
    if name.trim().is_empty() {
        Some("is blank")
    } else if name.contains(char::is_control) {
        Some("holds a control character")
    } else if name.starts_with('-') {
        Some("starts with `-`, like a command-line flag")
    } else {
        (name.len() > 200).then_some("is longer than 200 bytes")
    }
}

pub(crate) fn no_blanks(report: &mut Report<'_>, list: &[Step<'_>], items: &[impl AsRef<str>]) {
    for (index, _) in items.iter().enumerate().filter(|(_, item)| item.as_ref().trim().is_empty()) {
        report.missing(at![list; index]).help("fill it in or remove it");
    }
}

pub(crate) fn globs(report: &mut Report<'_>, list: &[Step<'_>], patterns: &[String]) {
    for (index, pattern) in patterns.iter().enumerate() {
        // Only these characters can make a glob invalid, and most patterns have none.
        if pattern.contains(['[', '{', '}', '\\'])
            && let Err(error) = globset::Glob::new(pattern)
        {
            report.error(at![list; index], format!("is not a valid glob: {}", error.kind()));
        }
    }
}

pub(crate) fn commands(report: &mut Report<'_>, list: &[Step<'_>], commands: &[Arc<str>]) {
    no_blanks(report, list, commands);
    for (index, _) in commands.iter().enumerate().filter(|(_, command)| command.contains('\0')) {
        report.error(at![list; index], "holds a NUL character, which no shell can be given");
    }
}

/// The `names` of a list's items must be filled in and differ. `key` is where an item has its name.
pub(crate) fn distinct<'n>(
    report: &mut Report<'_>,
    list: &[Step<'_>],
    key: Option<&str>,
    names: impl IntoIterator<Item = &'n String>,
) {
    let mut seen = HashSet::new();
    for (index, name) in names.into_iter().enumerate() {
        let path = || [list, at![index], key.map(Step::Key).as_slice()].concat();
        if name.trim().is_empty() {
            report.missing(&path());
        } else if !seen.insert(name) {
            report
                .error(&path(), format!("repeats {}", quote(name)))
                .help("keep one, or rename one");
        }
    }
}
