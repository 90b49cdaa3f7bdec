//! The tests that a file's text defines, and what each of them says.

use std::collections::BTreeSet;

use super::role::extension;
use super::tokens::{is_word, meaning, nesting, tokens, words};
use crate::report::pattern;

/// With how many new tests a lost one is compared, if none says just the same.
const COMPARED: usize = 2000;

/// One test, as it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Body {
    pub(super) path: String,
    pub(super) name: String,
    pub(super) line: u32,
    /// Where all of it is in its file.
    pub(super) span: std::ops::Range<usize>,
    /// What follows its name.
    pub(super) text: String,
}

/// The tests in a file of a known language.
pub(super) fn bodies(path: &str, text: &str) -> Vec<Body> {
    let extension = extension(path);
    let starts = match extension {
        "py" => pattern!(r"(?m)^[ \t]*(?:async )?def (test[0-9A-Za-z_]*)"),
        "go" => pattern!(r"(?m)^func (?:\([^)]*\) )?((?:Test|Example|Fuzz)[0-9A-Za-z_]*)"),
        "rs" => pattern!(r"#\[[a-z_:]*test[^\]]*\][^{;]*?fn ([0-9A-Za-z_]+)"),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => pattern!(
            r#"(?m)(?:^|[ \t.;{(])x?(?:test|it)(?:\.[a-z]+)?\([ \t\r\n]*(?:'((?:\\.|[^'\\\n])*)'|"((?:\\.|[^"\\\n])*)"|`([^`]*)`)"#
        ),
        _ => return Vec::new(),
    };
    let (mut line, mut counted) = (1, 0);
    let found: Vec<_> = starts.captures_iter(text).collect();
    let limits = found.iter().skip(1).map(|next| next.get_match().start()).chain([text.len()]);
    let body = |(found, limit): (&regex::Captures<'_>, usize)| {
        let (whole, name) = (found.get_match(), found.iter().skip(1).flatten().next()?);
        line += text[counted..name.start()].matches('\n').count() as u32;
        counted = name.start();
        let rest = &text[whole.end()..limit];
        let end = match extension {
            "py" => end_of_block(rest, whole.as_str().len() - whole.as_str().trim_start().len()),
            "go" | "rs" => end_of_brackets(rest, extension, 0),
            _ => end_of_brackets(rest, extension, 1),
        };
        let name = name.as_str().replace("\\'", "'").replace("\\\"", "\"");
        Some(Body {
            path: path.into(),
            name,
            line,
            span: whole.start()..whole.end() + end,
            text: rest[..end].into(),
        })
    };
    found.iter().zip(limits).filter_map(body).collect()
}

fn end_of_block(text: &str, indent: usize) -> usize {
    let mut depth = 0;
    let outside = tokens(text, "py").find(|&(at, token)| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let ends = depth == 0 && before.ends_with('\n') && at - before.len() <= indent;
        depth += nesting(token);
        ends
    });
    outside.map_or(text.len(), |(at, _)| at)
}

fn end_of_brackets(text: &str, extension: &str, mut depth: i32) -> usize {
    let last = if depth == 0 { "}" } else { ")" };
    let closing = tokens(text, extension).find(|(_, token)| {
        depth += nesting(token);
        depth <= 0 && *token == last
    });
    closing.map_or(text.len(), |(at, _)| at + 1)
}

impl Body {
    /// Whether a runner would call this test `name`, with or without what it is in and its
    /// parameters.
    pub(super) fn is_called(&self, name: &str) -> bool {
        let apart = |c: Option<char>| c.is_none_or(|c| !is_word(c));
        if self.path.ends_with('s') && !self.path.ends_with(".rs") || self.path.ends_with("sx") {
            return name.split(" > ").any(|part| part == self.name)
                || name.split_once(" #").is_some_and(|(name, _)| name.ends_with(&self.name));
        }
        let name = name.split(['[', ' ']).next().unwrap_or_default();
        name.match_indices(&self.name).any(|(at, found)| {
            apart(name[..at].chars().next_back()) && apart(name[at + found.len()..].chars().next())
        })
    }

    /// Whether each of its lines is among those of `others`, as when a test is split.
    pub(super) fn is_spread_over(&self, others: &BTreeSet<Vec<String>>) -> bool {
        let mut lines = self.lines().peekable();
        lines.peek().is_some() && lines.all(|line| others.contains(&line))
    }

    /// What each line after its first says.
    pub(super) fn lines(&self) -> impl Iterator<Item = Vec<String>> {
        let lines = self.text.lines().skip(1).map(|line| meaning(line, extension(&self.path)));
        lines.filter(|line| line.iter().any(|token| token.contains(is_word)))
    }

    /// The words that it says.
    pub(super) fn said(&self) -> BTreeSet<&str> {
        let words = tokens(&self.text, extension(&self.path)).flat_map(|(_, token)| words(token));
        words.filter(|word| !super::role::among("self t testing T async function", word)).collect()
    }

    /// Whether one of `others` says nearly all that this test says.
    pub(super) fn lives_on_in(&self, others: &BTreeSet<BTreeSet<&str>>) -> bool {
        let ours = self.said();
        let is_near = |theirs| ours.intersection(theirs).count() * 6 >= ours.len() * 5;
        others.get(&ours).is_some() || others.iter().take(COMPARED).any(is_near)
    }
}

/// Those of `bodies`, which are sorted by name, that have this one.
pub(super) fn named<'a>(bodies: &'a [Body], name: &str) -> &'a [Body] {
    let from = &bodies[bodies.partition_point(|body| *body.name < *name)..];
    &from[..from.partition_point(|body| body.name == name)]
}
