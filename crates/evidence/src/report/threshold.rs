//! Running a command without its coverage threshold.

use regex::Captures;

use super::pattern;
use super::tail::window;
use super::tests_run::counts_in;

/// A command with its coverage threshold lifted and nothing else changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lifted {
    /// The shell command.
    pub command: String,
    /// Variables to set for it. Each holds options, so a value that the variable has already
    /// should stay in front, with a space between.
    pub env: Vec<(String, String)>,
}

/// An option's value, joined by `=` or a space.
macro_rules! with_value {
    ($option:literal) => {
        concat!($option, r#"(?:=|(?:\s|\\\n)+)(?:"[^"]*"|'[^']*'|[^\s;&|)"']+)"#)
    };
}

/// How to run `command` without its coverage threshold, if `output` shows that the threshold of
/// pytest-cov or coverage.py was missed, and that tests ran and none failed.
///
/// This proves nothing by itself: the threshold was the sole failure only if the lifted command
/// passes. One that is out of reach, such as an option inside a script, stays in force.
pub fn lift_threshold(command: &str, output: impl AsRef<[u8]>) -> Option<Lifted> {
    let text = window(output.as_ref());
    let by_plugin =
        pattern!(r"(?m)^(?:FAIL Required test coverage of |ERROR: Coverage failure: total of )");
    let by_plugin = by_plugin.is_match(&text);
    let by_report = pattern!(r"(?m)^Coverage failure: total of ").is_match(&text);
    if !(by_plugin || by_report) || !tests_passed(&text) {
        return None;
    }
    const PLUGIN_OFF: &str = "--cov-fail-under=0";
    let lifted = pattern!(with_value!("--cov-fail-under")).replace_all(command, PLUGIN_OFF);
    // Linters have a `--fail-under` too, so only coverage.py's own arguments are touched.
    let report = pattern!(r"(\bcoverage3? +(?:report|xml|html|json|lcov)\b)((?:\\\n|[^;&|\n])*)");
    let lifted = report.replace_all(&lifted, |found: &Captures| {
        let (_, [program, arguments]) = found.extract();
        let arguments =
            pattern!(with_value!("--fail-under")).replace_all(arguments, "--fail-under=0");
        format!("{program} --fail-under=0{arguments}")
    });
    // pytest reads this variable after its config files and before its command line.
    let env = Vec::from_iter(by_plugin.then(|| ("PYTEST_ADDOPTS".into(), PLUGIN_OFF.into())));
    (by_plugin || lifted != command).then(|| Lifted { command: lifted.into_owned(), env })
}

fn tests_passed(text: &str) -> bool {
    if let Some(counts) = counts_in(text) {
        return counts.passed > 0 && counts.failed == 0;
    }
    // `pytest -qq` and unittest give no such totals, only a mark for each test.
    let lines = pattern!(r"(?m)^[.sxXFE]+(?: +\[ *[0-9]+%\])?$").find_iter(text);
    let marks: String = lines.map(|line| line.as_str()).collect();
    marks.contains('.') && !marks.contains(['F', 'E'])
}
