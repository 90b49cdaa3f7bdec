//! Telling tests that are added to a file from changes to those in it.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::bodies::{Body, bodies};
use super::doctests;
use super::role::{Role, extension};
use super::tokens::{is_word, meaning, words};
use crate::report::pattern;

fn imports() -> &'static Regex {
    pattern!(
        r#"(?mx) ^[\ \t]* (?: (?:from\ [^\ \n]+\ )?import\ \([^)]*\) | (?:pub\ )?use\ [^;]*;
        | import\ (?:type\ )?\{[^}]*\}[^;\n]*;? | (?:from|import|package)\ [^;\n]*;?
        | (?:const|let|var)\ (?:\{[^}]*\}|[0-9A-Za-z_$]+)\ =\ require\(['"][^'"]*['"]\)[.0-9A-Za-z_]*;? )"#
    )
}

/// The lines of a file that are neither tests nor imports.
pub(super) fn frame(path: &str, text: &str) -> Vec<String> {
    let (mut rest, mut at) = (String::new(), 0);
    for body in bodies(path, text) {
        rest.extend([text.get(at..body.span.start).unwrap_or_default(), "\n"]);
        // Marks such as `#[ignore]` and `.only` are part of the frame.
        let head = text[body.span.start..body.span.end - body.text.len()].split("fn ").next();
        rest.extend(head.and_then(|head| Some(head.split_once(']')?.1.trim_end_matches("async "))));
        rest.extend(
            [".only", ".skip", ".todo"]
                .into_iter()
                .filter(|it| head.is_some_and(|head| head.contains(it))),
        );
        at = body.span.end;
    }
    rest += &text[at..];
    let rest = imports().replace_all(&rest, "");
    let line = |line: &str| match line.trim_start().starts_with("//go:") {
        true => line.to_owned(),
        false => meaning(line, extension(path)).join(" "),
    };
    rest.lines()
        .map(line)
        .filter(|line| !line.is_empty() && line != "const _ : ( ) = ( )")
        .collect()
}

/// Whether `new` is `old` with more tests and imports.
pub(super) fn only_adds(path: &str, old: &str, new: &str) -> bool {
    let (before, after) = (bodies(path, old), bodies(path, new));
    fn by_name<'a>(tests: &'a [Body], text: &'a str) -> BTreeMap<&'a str, Vec<&'a str>> {
        let mut named = BTreeMap::<_, Vec<_>>::new();
        for test in tests {
            named.entry(&*test.name).or_default().push(text[test.span.clone()].trim_end());
        }
        named
    }
    let now = by_name(&after, new);
    let examples = |text| doctests::example_lines(text, extension(path));
    let (shown, now_shown) = (examples(old), BTreeSet::from_iter(examples(new)));
    let is_first = before.is_empty() && !after.is_empty() && Role::of(path).is_none();
    by_name(&before, old).iter().all(|(name, texts)| now.get(name) == Some(texts))
        && keeps_imports(old, new, &before)
        && shown.iter().all(|line| now_shown.contains(line))
        && (is_first || frame(path, old) == frame(path, new))
}

/// Whether each import is still there, perhaps longer, and no other brings a name that `tests` use.
fn keeps_imports(old: &str, new: &str, tests: &[Body]) -> bool {
    let [old, new] = [old, new].map(|text| {
        let statements = imports().find_iter(text);
        statements.map(|it| it.as_str()).collect::<BTreeSet<_>>()
    });
    // A module's path is one word, so that `fake.calc` is not a longer `calc`.
    let parts = |statement| -> BTreeSet<&str> {
        let is_apart = |c| !is_word(c) && !"./-".contains(c);
        str::split(statement, is_apart).filter(|it| !it.is_empty()).collect()
    };
    let gone: Vec<_> = old.difference(&new).copied().map(parts).collect();
    let used: BTreeSet<_> = tests.iter().flat_map(|test| words(&test.text)).collect();
    let is_idle = |word: &&str| !used.contains(word) || ["const", "let"].contains(word);
    let is_harmless = |statement| {
        let mut aliases = pattern!(r"(?-u)(?: as |\w: *)(\w+)").captures_iter(statement);
        words(statement).iter().all(is_idle)
            || (gone.iter().any(|old| parts(statement).is_superset(old))
                && aliases.all(|alias| is_idle(&&alias[1])))
    };
    let come: Vec<_> = new.difference(&old).copied().collect();
    gone.iter().all(|old| come.iter().any(|new| parts(new).is_superset(old)))
        && come.iter().copied().all(is_harmless)
}

/// Whether a new test file acts as soon as it is loaded, and so on the tests of other files.
pub(super) fn acts_on_loading(path: &str, text: &str) -> bool {
    match extension(path) {
        "go" => text.contains("func TestMain(") || text.contains("func init("),
        "py" => pattern!(r"(?m-u)^(?:\w+(?:\.\w+)+(?:\[| *=)|setattr\(|(?:mock\.)?patch[.(])")
            .is_match(text),
        "js" | "cjs" | "mjs" | "ts" => {
            pattern!(r"(?m-u)^(?:require\([\w./:'\x22-]+\)|\w+)(?:\.\w+)+ *= ").is_match(text)
        }
        _ => false,
    }
}
