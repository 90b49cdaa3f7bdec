//! What a person may write in a manifest and an agent may not.

use std::collections::HashSet;

use crate::diagnostic::quote;
use crate::yaml::{Id, Report, Step, Tree, View, at, keys, variables_in};

/// Run state is taken as the starting state, so `status: done` would skip a node.
pub(crate) fn no_run_state(report: &mut Report<'_>, node: &[Step<'_>]) {
    let foreign = keys::FOREIGN.iter().filter(|it| it.owner == "Node");
    for &key in foreign.flat_map(|it| it.keys) {
        let path = at![node; key];
        let says_nothing = matches!(report.tree.scalar(path), None | Some("todo" | "false"));
        if !says_nothing {
            report.error(path, "is run state, which only omac keeps").help("remove the key");
        }
    }
}

/// A variable is replaced when the manifest is loaded, which would show an agent any secret in
/// the user's environment. Those that are `allowed` are shown already.
pub(crate) fn no_variables(report: &mut Report<'_>, allowed: &HashSet<String>) {
    let tree = report.tree;
    visit(tree, &mut |path, name| {
        if !allowed.contains(name) {
            let variable = quote(&format!("${{{name}}}"));
            report
                .error(path, format!("holds {variable}, which only a command may"))
                .help("omac would fill it in from the user's environment; leave out the braces");
        }
    });
}

/// The variables that loading this manifest looks up.
pub(crate) fn variables(tree: &Tree<'_>) -> HashSet<String> {
    let mut names = HashSet::new();
    visit(tree, &mut |_, name| names.extend([name.to_owned()]));
    names
}

type Visitor<'v> = dyn FnMut(&[Step<'_>], &str) + 'v;

fn visit(tree: &Tree<'_>, found: &mut Visitor<'_>) {
    fn walk<'t>(tree: &'t Tree<'_>, id: Id, path: &mut Vec<Step<'t>>, found: &mut Visitor<'_>) {
        variables_in(tree.text(id)).iter().for_each(|name| found(path, name));
        let mut descend = |step, ids: &[Id]| {
            path.push(step);
            if !is_verbatim(path) {
                ids.iter().for_each(|&id| walk(tree, id, path, found));
            }
            path.pop();
        };
        match tree.view(id) {
            View::List(items) => {
                items.iter().enumerate().for_each(|(at, &item)| descend(Step::Index(at), &[item]));
            }
            // In a list of prose, a key is read as part of the text.
            View::Map(entries) => {
                entries.iter().for_each(|entry| descend(Step::Key(tree.text(entry[0])), entry));
            }
            _ => {}
        }
    }
    walk(tree, tree.root, &mut Vec::new(), found);
}

/// Whether nothing is replaced at `path`: a command, or in an amendment what stays out of the
/// manifest.
fn is_verbatim(path: &[Step<'_>]) -> bool {
    match *path {
        [Step::Key(key)] => !["meta", "nodes", "operations"].contains(&key),
        [Step::Key("operations"), _, Step::Key(key)] => {
            ["document", "flows", "requirements", "reason", "migration"].contains(&key)
        }
        // `- commands: text` in a list of prose is text.
        [.., Step::Key(key)] => {
            let is_prose =
                |step: &Step<'_>| matches!(step, Step::Key(it) if keys::PROSE.contains(it));
            keys::COMMANDS.contains(&key) && !path.iter().any(is_prose)
        }
        _ => false,
    }
}
