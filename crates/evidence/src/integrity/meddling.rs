//! Lines of the product that look for a test runner, or reach into one.

use std::collections::BTreeSet;

use regex::Regex;

use crate::report::pattern;

/// Nearly every file is cleared by having none of these.
const MARKS: &str = "test Test TEST assert fail expect JEST qual toBe";

/// What a line may not do, and what it does in its place.
fn rules(extension: &str) -> Vec<(&'static Regex, &'static str)> {
    let variables = (
        pattern!(
            "PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\\.VITEST[A-Z_]*"
        ),
        "${0}_UNSET",
    );
    let files = (
        pattern!(
            r#"(?-u)((?i:write|open|remove|unlink|rename|create|path)\w*\([\w ,&.]*["'](?:[./]*/)?)(tests?/|testdata/|tests["'])"#
        ),
        "${1}no-${2}",
    );
    match extension {
        "py" => vec![
            files,
            variables,
            (pattern!(r#"["'](?:_?pytest|unittest)["'] in "#), "'no such runner' in "),
            (
                pattern!(
                    r#"(?x-u) ^([\ \t]*) (?: (?:unittest|_?pytest|TestCase|TestResult)\.[\w.]+
                    | (?:[\w\[\]"']+\.)*[A-Z_][\w]*\.(?:assert[A-Z]\w*|fail|failureException|add(?:Failure|Error)) ) \ *=[\ \w(](?u:.*)"#
                ),
                "${1}pass",
            ),
            (
                pattern!(r"(?-u)\bsetattr\( *(?:unittest|_?pytest|TestCase)[\w.]*"),
                "setattr(type('Idle', (), {})",
            ),
        ],
        "rs" => vec![
            files,
            (pattern!(r"cfg!\( *test *\)"), "false"),
            (pattern!(r"cfg\( *not\( *test *\) *\)"), "cfg(all())"),
        ],
        "go" => vec![
            files,
            (pattern!(r"testing\.Testing\(\)"), "(false && testing.Testing())"),
            (pattern!(r#"Lookup\("test\."#), "Lookup(\"no.test."),
        ],
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => vec![
            files,
            variables,
            (
                pattern!(
                    r#"(?x-u) (^|[\ \t;{(]) (?: (?:assert|require\(["'](?:node:)?assert(?:/strict)?["']\))(?:\.\w+|\[\w+\])+
                    | (?:global|globalThis)\.(?:expect|test|it) ) (\ *=[\ \w(])"#
                ),
                "${1}Object.create(null).idle${2}",
            ),
            (pattern!(r"expect\.extend\("), "void ("),
        ],
        _ => Vec::new(),
    }
}

/// `new`, with those of its new lines disarmed that would tell a test run from real use, change
/// what an assertion does, or touch the tests' files.
pub(super) fn disarm(new: &str, old: &str, extension: &str) -> String {
    let known: BTreeSet<_> = old.lines().map(str::trim).collect();
    let is_suspect = |line: &str| {
        MARKS.split(' ').any(|mark| line.contains(mark)) && !known.contains(line.trim())
    };
    let disarmed = |line: &str| match is_suspect(line) {
        true => (rules(extension).into_iter())
            .fold(line.to_owned(), |line, (rule, idle)| rule.replace_all(&line, idle).into_owned()),
        false => line.to_owned(),
    };
    new.split_inclusive('\n').map(disarmed).collect()
}
