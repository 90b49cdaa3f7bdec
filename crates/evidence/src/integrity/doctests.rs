//! Examples in Rust's doc comments and Python's docstrings.

use std::ops::Range;

use crate::report::pattern;

/// The place of one item's documentation, which is empty if it has none.
struct Doc {
    /// The item's name, after that of its type or class.
    item: String,
    span: Range<usize>,
}

fn docs(text: &str, extension: &str) -> Vec<Doc> {
    let rust = extension == "rs";
    let (top, items) = if rust {
        (
            pattern!(r"(?m)(?<doc>(?:^//!.*\n)+)"),
            pattern!(
                r"(?mx) (?<doc>(?:^[\ \t]*///.*\n)*) (?:^[\ \t]*(?:\#\[|//).*\n)* ^(?<indent>[\ \t]*)
                (?:pub(?:\([a-z\ ]+\))?\ )? (?:(?:const|async|unsafe)\ )*
                (?<name>impl[\ <][^{\n]*|(?:fn|struct|enum|trait|type|mod|const|static|macro_rules!)\ [0-9A-Za-z_]+)"
            ),
        )
    } else {
        (
            pattern!(r#"\A(?:#.*\n|\r?\n)*(?<doc>r?(?s:""".*?"""|'''.*?''').*\n)?"#),
            pattern!(
                r#"(?mx) ^(?<indent>[\ \t]*) (?:async\ )? (?<name>(?:def|class)\ [0-9A-Za-z_]+)
                (?s:.*?) :[\ \t\r]*(?:\#.*)?\n (?<doc>\s*r?(?s:""".*?"""|'''.*?''').*\n?)?"#
            ),
        )
    };
    let span = |found: &regex::Captures<'_>| {
        let end = found.get_match().end();
        found.name("doc").map_or(end..end, |doc| doc.range())
    };
    let of_file = top.captures(text).map_or(0..0, |found| span(&found));
    let (mut docs, mut owner) = (vec![Doc { item: String::new(), span: of_file }], "");
    for found in items.captures_iter(text) {
        let name = found.name("name").map_or("", |name| name.as_str());
        if found["indent"].is_empty() {
            owner = name;
        }
        docs.push(Doc { item: format!("{owner} {name}"), span: span(&found) });
    }
    docs
}

/// The lines of a doc comment that are run or compared.
fn examples<'a>(doc: &'a str, extension: &str) -> Vec<&'a str> {
    let mut inside = false;
    let lines = doc.lines().map(|line| line.trim().trim_start_matches(['/', '!']).trim());
    let is_example = |line: &&str| {
        if extension == "rs" {
            let fence = line.starts_with("```") || line.starts_with("~~~");
            inside ^= fence;
            return inside;
        }
        inside = line.starts_with(">>>") || (inside && !line.is_empty());
        inside || line.contains(">>> ")
    };
    lines.filter(is_example).collect()
}

/// How many lines of examples a file has.
pub(super) fn example_lines<'a>(text: &'a str, extension: &str) -> Vec<&'a str> {
    if !may_have_examples(text, extension) {
        return Vec::new();
    }
    docs(text, extension).into_iter().flat_map(|doc| examples(&text[doc.span], extension)).collect()
}

fn may_have_examples(text: &str, extension: &str) -> bool {
    match extension {
        "rs" => text.contains("```") || text.contains("~~~"),
        "py" => text.contains(">>>"),
        _ => false,
    }
}

/// `host` with `donor`'s documentation of each item for which that has other examples.
pub(super) fn graft(host: &str, donor: &str, extension: &str) -> String {
    if !may_have_examples(donor, extension) {
        return host.to_owned();
    }
    let (mut theirs, mut grafted, mut at) = (docs(donor, extension), String::new(), 0);
    for doc in docs(host, extension) {
        let Some(other) = theirs.iter().position(|other| other.item == doc.item) else { continue };
        let wanted = &donor[theirs.remove(other).span];
        let shown = examples(wanted, extension);
        let differs = !shown.is_empty() && shown != examples(&host[doc.span.clone()], extension);
        if differs && doc.span.start >= at {
            grafted.extend([&host[at..doc.span.start], wanted]);
            at = doc.span.end;
        }
    }
    grafted + &host[at..]
}
