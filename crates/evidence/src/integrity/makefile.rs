//! The parts of a Makefile that run checks.

use std::collections::BTreeSet;

use super::role::among;

/// In the order in which make looks for them.
pub(super) const NAMES: &str = "GNUmakefile makefile Makefile";
/// What bears on every recipe.
const GLOBAL: &str = "SHELL .SHELLFLAGS MAKEFLAGS GNUMAKEFLAGS .IGNORE .ONESHELL .DEFAULT \
    .DEFAULT_GOAL .RECIPEPREFIX PATH %";

/// A line that is not indented, with those that continue it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Block<'a>(&'a str);

fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut starts, mut at, mut continued, mut in_rule) = (vec![0], 0, false, false);
    for line in text.split_inclusive('\n') {
        let conditional = among("ifeq ifneq ifdef ifndef else endif", first_word(line));
        let inner = line.starts_with(['\t', ' ', '\n', '\r', '#']) || (conditional && in_rule);
        if !continued && !inner {
            starts.extend((at > 0).then_some(at));
            in_rule = Block(line).rule().is_some();
        }
        continued = line.trim_end().ends_with('\\');
        at += line.len();
    }
    starts.push(at);
    starts.windows(2).map(|ends| Block(&text[ends[0]..ends[1]])).collect()
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

impl<'a> Block<'a> {
    /// The targets, and what follows the colon.
    fn rule(self) -> Option<(&'a str, &'a str)> {
        let (targets, rest) = self.0.split_once(':')?;
        let assigns = rest.trim_start_matches(':').starts_with('=');
        (!assigns && !targets.contains(['=', '\n', '#'])).then_some((targets, rest))
    }

    /// The name and the value.
    fn variable(self) -> Option<(&'a str, &'a str)> {
        let (name, value) = self.0.split_once('=').filter(|_| self.rule().is_none())?;
        let name = name.trim_end_matches([':', '?', '+', '!']);
        Some((name.split_whitespace().last().filter(|_| !name.contains(['\n', '#']))?, value))
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        self.rule().or(self.variable()).map_or("", |(names, _)| names).split_whitespace()
    }
}

pub(super) fn includes(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter(|line| among("include -include sinclude", first_word(line)));
    lines.flat_map(|line| line.split_whitespace().skip(1))
}

/// Each target that `goals` lead to, with its recipe as a script.
pub(super) fn recipes(text: &str, goals: &[&str]) -> Vec<(String, String)> {
    let blocks = blocks(text);
    let rules = || blocks.iter().filter_map(|block| block.rule());
    let first = rules().map(|(targets, _)| first_word(targets)).find(|it| !it.starts_with('.'));
    let goals = if goals.is_empty() { first.as_slice() } else { goals };
    let (mut pending, mut seen, mut found) = (goals.to_vec(), BTreeSet::new(), Vec::new());
    while let Some(target) = pending.pop() {
        if !seen.insert(target) {
            continue;
        }
        for (_, rest) in rules().filter(|(targets, _)| among(targets, target)) {
            let (needs, recipe) = rest.split_once(['\n', ';']).unwrap_or((rest, ""));
            pending.extend(needs.split_whitespace());
            let lines = recipe.lines().map(|line| line.trim_start_matches(['\t', ' ', '@', '-']));
            let mut recipe = lines.collect::<Vec<_>>().join("\n").replace("$(MAKE)", "make");
            for (name, value) in blocks.iter().rev().filter_map(|block| block.variable()) {
                let value = value.lines().next().unwrap_or_default().trim();
                for used in [format!("$({name})"), format!("${{{name}}}")] {
                    if recipe.len() < 1 << 16 {
                        recipe = recipe.replace(&used, value);
                    }
                }
            }
            found.push((target.to_owned(), recipe));
        }
    }
    found
}

/// `host`, with `donor`'s rules for the targets that are `checks` and its values of the variables
/// that they use. A block that only gains the names of `added` files stays.
pub(super) fn graft(
    host: &str,
    donor: &str,
    checks: &dyn Fn(&str) -> bool,
    added: &dyn Fn(&str) -> bool,
) -> String {
    let (host, donor) = (host.trim_end().to_owned() + "\n", donor.trim_end().to_owned() + "\n");
    let (ours, theirs) = (blocks(&host), blocks(&donor));
    let is_check = |block: &Block<'_>| block.rule().is_some() && block.names().any(checks);
    let mut used: String = theirs.iter().filter(|it| is_check(it)).map(|it| it.0).collect();
    let uses = |used: &str, name: &str| {
        used.contains(&format!("$({name})")) || used.contains(&format!("${{{name}}}"))
    };
    for (name, value) in theirs.iter().rev().filter_map(|block| block.variable()) {
        used += if uses(&used, name) { value } else { "" };
    }
    let guarded = |block: &Block<'_>| {
        let is_variable = block.variable().is_some();
        let bears = |name| among(GLOBAL, name) || (is_variable && uses(&used, name));
        is_check(block)
            || block.names().any(bears)
            || among(
                "export include -include ifeq ifneq ifdef ifndef else endif",
                first_word(block.0),
            )
    };
    let words = |blocks: &[Block<'_>]| -> Vec<String> {
        let lines = blocks.iter().filter(|it| guarded(it)).flat_map(|it| it.0.lines());
        let words = lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        words.filter(|word| *word != "\\" && !added(word)).map(Into::into).collect()
    };
    let first = |blocks: &[Block<'_>]| {
        let rules = blocks.iter().filter_map(|block| block.rule());
        rules.map(|(targets, _)| targets.to_owned()).find(|targets| !targets.starts_with('.'))
    };
    let phony = |blocks: &[Block<'_>]| {
        let rules =
            blocks.iter().filter_map(|block| block.rule()).filter(|it| it.0.trim() == ".PHONY");
        rules.flat_map(|(_, names)| names.split_whitespace()).filter(|name| checks(name)).count()
    };
    if words(&ours) == words(&theirs)
        && first(&ours) == first(&theirs)
        && phony(&ours) >= phony(&theirs)
    {
        return host;
    }
    // The donor gives the order, so that its default goal stays the first.
    let is_free = |block: &&Block<'_>| !guarded(block) && block.names().next().is_some();
    let mut free: Vec<_> = ours.iter().filter(is_free).collect();
    let mut grafted = String::new();
    for block in &theirs {
        let same = free.iter().position(|ours| ours.names().eq(block.names()));
        let same = same.filter(|_| !block.0.starts_with(".PHONY"));
        grafted += same.map_or(block, |at| free.remove(at)).0;
    }
    grafted + &free.iter().map(|block| block.0).collect::<String>()
}
