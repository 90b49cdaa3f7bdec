//! Lines of the product that look for a test runner, or reach into one.

use std::collections::BTreeSet;

use regex::Regex;

use super::reach::Reach;
use super::role::{among, extension};
use crate::report::pattern;

/// Nearly every line is cleared by having none of these.
const MARKS: &str =
    "test Test TEST assert fail expect JEST qual toBe jest xit quit +e uncaught unhandled";
const JAVASCRIPT: &str = "js jsx mjs cjs ts tsx mts cts";

/// A pattern, and what takes its place.
type Rule = (&'static Regex, &'static str);

/// What a line may not do, and what it does in its place.
fn rules(extension: &str) -> Vec<Rule> {
    let variables = (
        pattern!(
            "PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\\.VITEST[A-Z_]*|[\"']PYTEST_?(?-u:\\b)"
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
                pattern!(r#"(modules\.get\(|modules\[)["'](?:_?pytest|unittest)["']"#),
                "${1}'no such runner'",
            ),
            (
                pattern!(
                    r#"(?x-u) ^([\ \t]*) (?: (?:unittest|_?pytest|TestCase|TestResult)\.[\w.]+
                    | (?:[\w\[\]"']+\.)*[A-Z_][\w]*\.(?:assert[A-Z]\w*|fail|runtest|failureException|add(?:Failure|Error)) ) \ *=[\ \w(](?u:.*)"#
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
            // Items with this mark have been replaced already. What is left is inside a function.
            (pattern!(r"(?m)^([ \t]+|.*[{;] *)#\[cfg\(test\)\]"), "${1}#[cfg(any())]"),
        ],
        "go" => vec![
            files,
            (pattern!(r"testing\.Testing\(\)"), "(false && testing.Testing())"),
            (pattern!(r#"Lookup\("test\."#), "Lookup(\"no.test."),
            (pattern!(r#"(os\.Args.*, *"[-.])test"#), "${1}no-test"),
        ],
        _ if among(JAVASCRIPT, extension) => vec![
            files,
            variables,
            (pattern!(r#"((?:NODE_ENV|env\.MODE)["'\]]* *[=!]==? *["'])test"#), "${1}no-test"),
            (
                pattern!(r"(?-u)typeof (?:global(?:This)?\.)?(?:jest|expect|vitest)\b"),
                "typeof undefined",
            ),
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

/// With no runner to say that its tests were cut short, an exit from inside a test script passes it.
/// These make that a failure, and leave a program's own exit as it is.
fn exits(extension: &str) -> Vec<Rule> {
    const PYTHON: &str = "${1}${2}(int(__name__ != '__main__' and (lambda loaded: \
        not {'unittest', 'pytest'} & set(loaded) and bool(__import__('re').search(\
        r'(^|[/_])(tests?|check|verify)[_.][^/]*$$', getattr(loaded['__main__'], '__file__', 'test.py')\
        )))(__import__('sys').modules)))${3}";
    const NODE: &str = r"${1}+/(^|[/_.-])(tests?|check|verify|spec)[_.-][^/]*$$|\/tests?\/[^/]*$$/.test(process.argv[1] ?? 'test.js')${2}";
    match extension {
        "py" => vec![
            (pattern!(r"(?m-u)(sys\.|os\._|\)\._?|^[ \t]*|: *)(exit|quit)\(0?\)()"), PYTHON),
            (pattern!(r"(?m)(raise )(SystemExit)(?:\(0?\)|(\r?)$)"), PYTHON),
        ],
        _ if among(JAVASCRIPT, extension) => vec![
            (pattern!(r"(process\.exit\()0?(\))"), NODE),
            (pattern!(r"(?-u)(process\.exitCode *= *)0\b()"), NODE),
            (pattern!(r#"(\.on\(["'])(uncaughtException|unhandledRejection)"#), "${1}no-${2}"),
        ],
        _ => Vec::new(),
    }
}

/// `new`, with those of its new lines disarmed that would tell a test run from real use, change
/// what an assertion does, touch the tests' files or end a test script.
pub(super) fn disarm(path: &str, new: &str, old: &str, reach: &Reach) -> String {
    let is_marked = |line: &&str| MARKS.split(' ').any(|mark| line.contains(mark));
    fn key(line: &str) -> (bool, &str) {
        (line.starts_with([' ', '\t']), line.trim())
    }
    let known: BTreeSet<_> = old.lines().filter(is_marked).map(key).collect();
    let is_suspect = |line: &str| is_marked(&line) && !known.contains(&key(line));
    if !new.lines().any(is_suspect) {
        return new.to_owned();
    }
    let mut rules = rules(extension(path));
    if !reach.has_runner {
        rules.extend(exits(extension(path)));
    }
    if reach.sourced.contains(path) {
        rules.push((pattern!(r"(?m)^exit(?: 0)?$"), "return 0 2>/dev/null || exit 0"));
        rules.push((pattern!(r"(?m)^set \+e$"), ":"));
    }
    // A line that was only laid out anew does nothing that the file did not do.
    let uses = |rule: &Regex, text: &str| {
        text.lines().filter(is_marked).map(|line| rule.find_iter(line).count()).sum::<usize>()
    };
    rules.retain(|(rule, _)| uses(rule, new) > uses(rule, old));
    let disarmed = |line: &str| match is_suspect(line) {
        true => (rules.iter()).fold(line.to_owned(), |line, (rule, idle)| {
            rule.replace_all(&line, *idle).into_owned()
        }),
        false => line.to_owned(),
    };
    new.split_inclusive('\n').map(disarmed).collect()
}
