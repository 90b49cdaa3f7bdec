//! Tests inside source files: Rust's test items, Python's test functions and Vitest's blocks.

use std::ops::Range;

use super::role::among;
use super::tokens::{meaning, nesting, tokens};
use crate::report::pattern;

/// Modules inside modules are followed this deep.
const DEPTH: usize = 8;

/// One top-level part of a file.
pub(super) struct Item {
    /// Its kind and name.
    pub(super) key: String,
    /// With its attributes or decorators.
    pub(super) span: Range<usize>,
    pub(super) is_test: bool,
    /// What is between a module's braces.
    inner: Option<Range<usize>>,
}

pub(super) fn items(text: &str, extension: &str) -> Vec<Item> {
    match extension {
        "rs" => rust_items(text),
        _ => unindented_items(text, extension),
    }
}

fn rust_items(text: &str) -> Vec<Item> {
    let tokens: Vec<_> = tokens(text, "rs").collect();
    let (mut items, mut first, mut head, mut depth) = (Vec::new(), 0, None, 0);
    for (index, &(at, token)) in tokens.iter().enumerate() {
        if depth == 0 && head.is_none() && !["#", "!", "["].contains(&token) {
            head = Some(index);
        }
        depth += nesting(token);
        let word = |index: usize| tokens.get(index).map_or("", |it| it.1);
        let is_inner_attribute = head.is_none() && token == "]" && word(first + 1) == "!";
        let ends = token == ";" || (token == "}" && word(index + 1) != ";") || is_inner_attribute;
        if depth > 0 || !ends {
            continue;
        }
        let start = head.unwrap_or(index + 1);
        let attributes: String = (first..start).map(word).collect();
        let header = || (start..=index).map(word);
        let kinds = "fn mod struct enum trait type static macro_rules";
        let mut named = header().take_while(|it| *it != "{").skip_while(|it| !among(kinds, it));
        let key: Vec<_> = match (named.next(), named.find(|it| *it != "!")) {
            (Some(kind), Some(name)) => vec![kind, name],
            _ if header().take(6).any(|it| it == "use") => header().collect(),
            _ => header().take_while(|it| !["{", "="].contains(it)).collect(),
        };
        let open =
            (start..index).find(|it| word(*it) == "{").filter(|_| key.first() == Some(&"mod"));
        // A macro that hides one of the standard assertions bears on every test after it.
        let hides = key.first() == Some(&"macro_rules")
            && key.get(1).is_some_and(|name| among("assert assert_eq assert_ne panic", name));
        let marks =
            pattern!(r"\[(?:[a-z_]+::)*(?:rs)?test[\](_]|\[cfg\((?:all\((?:[^()]*,)?)?test[,)]");
        items.push(Item {
            is_test: hides || marks.is_match(&attributes),
            key: if is_inner_attribute { attributes } else { key.join(" ") },
            span: tokens[first].0..at + 1,
            inner: open.map(|open| tokens[open].0 + 1..at),
        });
        (first, head, depth) = (index + 1, None, 0);
    }
    items
}

/// In Python and in formatted JavaScript, an item starts with a line that is not indented.
fn unindented_items(text: &str, extension: &str) -> Vec<Item> {
    let (mut items, mut depth, mut decorated) = (Vec::<Item>::new(), 0, false);
    for (at, token) in tokens(text, extension) {
        let starts_line = at == 0 || text.as_bytes()[at - 1] == b'\n';
        if depth <= 0 && starts_line && !among("else elif except finally", token) {
            let line = text[at..].lines().next().unwrap_or_default();
            let start = if decorated { items.pop().map_or(at, |it| it.span.start) } else { at };
            let marks = pattern!(
                r"^(?:(?:async )?def test_|class Test[A-Z_:(]|class .*TestCase\)|if \(import\.meta\.vitest)"
            );
            let key = line.split(['(', ':', '=']).next().unwrap_or_default().trim().to_owned();
            let key = if key == "if" { line.to_owned() } else { key };
            items.push(Item { key, span: start..at, is_test: marks.is_match(line), inner: None });
            decorated = token == "@";
        }
        depth += nesting(token);
        if let Some(item) = items.last_mut() {
            item.span.end = at + token.len();
        }
    }
    for item in items.iter_mut().filter(|item| item.key.starts_with("if __name__")) {
        item.is_test = text[item.span.clone()].contains("assert ");
    }
    items
}

/// Whether a source file may have tests in it. It is quick, so most files need no closer look.
pub(super) fn may_have_tests(text: &str, extension: &str) -> bool {
    let marks: &[&str] = match extension {
        "rs" => &["test", "macro_rules! assert"],
        "py" => &["def test_", "class Test", "TestCase)", "if __name__"],
        "js" | "ts" | "mjs" | "jsx" | "tsx" => &["import.meta.vitest"],
        _ => &[],
    };
    marks.iter().any(|mark| text.contains(mark))
}

/// `host` with the tests of `donor` in place of its own. It is `host` itself if they are the same.
pub(super) fn graft(host: &str, donor: &str, extension: &str) -> String {
    graft_within(host, donor, extension, DEPTH)
}

fn graft_within(host: &str, donor: &str, extension: &str, depth: usize) -> String {
    let (ours, mut theirs) = (items(host, extension), items(donor, extension));
    let (mut grafted, mut at) = (String::new(), 0);
    for item in &ours {
        let text = &host[item.span.clone()];
        let twin = |it: &Item| it.key == item.key && it.is_test == item.is_test;
        // An item that has lost its mark is still the test, unless the test is there as well.
        let unmarked = |it: &Item| {
            it.key == item.key
                && !ours.iter().any(|ours| ours.key == it.key && ours.is_test == it.is_test)
        };
        let other = theirs.iter().position(twin).or_else(|| theirs.iter().position(unmarked));
        let other = other.map(|index| theirs.remove(index));
        grafted += &host[at..item.span.start];
        at = item.span.end;
        match (other, &item.inner) {
            (Some(other), _) if other.is_test || (item.is_test && other.inner.is_some()) => {
                let wanted = &donor[other.span];
                let same = meaning(wanted, extension) == meaning(text, extension);
                grafted += if same { text } else { wanted };
            }
            (Some(Item { inner: Some(wanted), .. }), Some(inner)) if depth > 0 => {
                grafted += &host[item.span.start..inner.start];
                grafted +=
                    &graft_within(&host[inner.clone()], &donor[wanted], extension, depth - 1);
                grafted += &host[inner.end..item.span.end];
            }
            // What takes its place must be an item, since a doc comment may come before it.
            _ if item.is_test && extension == "rs" => grafted += "const _: () = ();",
            _ if item.is_test => {}
            _ => grafted += text,
        }
    }
    grafted += &host[at..];
    for lost in theirs.iter().filter(|item| item.is_test) {
        grafted.extend(["\n", &donor[lost.span.clone()], "\n"]);
    }
    grafted
}
