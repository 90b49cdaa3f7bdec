//! What `omac verify` prints.

mod markdown;
mod sarif;
mod table;

use omac_core::evidence::{CheckResult, CheckStatus, Finding, FindingKind, Proof};
use omac_runtime::text::{inert, quoted};
use omac_runtime::verify::{RuleSource, Verdict};

pub use self::markdown::markdown;
pub use self::sarif::sarif;
pub use self::table::table;
use super::count;

/// How many findings are shown with their output and diff.
const DETAILED: usize = 20;

const UNPROVEN: &str = "The change is unproven: nothing that passes now failed on the base";

/// Makes text from the repository safe inside a line of one format.
type Quote = fn(&str) -> String;

/// `text` on one line, with nothing in it that a terminal would obey.
pub fn line(text: &str) -> String {
    inert(text.trim()).replace('\n', "\\n")
}

/// What was judged and how, as labelled values. A value may be empty.
fn facts(verdict: &Verdict, quote: Quote) -> [(&'static str, String); 6] {
    let Verdict { base, rules, .. } = verdict;
    let list = |items: &[String]| items.iter().map(|it| quote(it)).collect::<Vec<_>>().join(", ");
    let (name, file) = (quote(&base.name), quote(rules.file.as_deref().unwrap_or_default()));
    let meeting = if base.tip == base.commit { "" } else { ", their merge base" };
    let edits = if verdict.uncommitted { " and uncommitted edits" } else { "" };
    let change = match verdict.paths.len() {
        0 => format!("none; to judge commits, pass {} an earlier one", quote("--base")),
        files => format!("{}, in {}{edits}", count(files, "file"), verdict.head.short()),
    };
    let source = match rules.source {
        RuleSource::Base => format!("{file} of {name}"),
        RuleSource::Untracked => format!("your untracked {file}, since {name} has none"),
        RuleSource::Defaults => format!("the defaults, since {name} has no config"),
        _ => file.to_string(),
    };
    let detected = rules.detected.as_ref().map(|it| format!("; {} was detected", quote(it)));
    let proof = match &verdict.proof {
        _ if verdict.paths.is_empty() => String::new(),
        Some(Proof::Proven(tests)) => format!("Red on the base and green now: {}", list(tests)),
        Some(Proof::Unproven) => UNPROVEN.into(),
        None => "The gates that run tests wait until every check passes".into(),
    };
    let is_off = verdict.sandbox.as_ref().is_some_and(|it| it["backend"].is_null());
    [
        ("Base", format!("{name} at {}{meeting}", base.commit.short())),
        ("Change", change),
        ("Rules", source + &detected.unwrap_or_default()),
        ("Sandbox", if is_off { "off".into() } else { String::new() }),
        ("Allowed", list(&verdict.allowed)),
        ("Proof", proof),
    ]
}

/// How a check ended, in a few words.
fn ending(check: &CheckResult) -> String {
    match (check.status, check.exit_code) {
        (CheckStatus::Passed, _) if check.flaky => "passed on a second try".into(),
        (CheckStatus::Passed, _) => "passed".into(),
        (CheckStatus::TimedOut, _) => "timed out".into(),
        (_, Some(code)) => format!("failed with exit {code}"),
        (_, None) => "failed".into(),
    }
}

/// The findings that stand and then those that were waived, each with which it is.
fn findings(verdict: &Verdict) -> impl Iterator<Item = (&Finding, bool)> {
    let standing = verdict.findings.iter().map(|finding| (finding, false));
    standing.chain(verdict.waived.iter().map(|finding| (finding, true)))
}

/// A finding's files, with its line in the first.
pub(super) fn places(finding: &Finding, quote: Quote) -> String {
    let place = |(at, path): (usize, &String)| match finding.line.filter(|_| at == 0) {
        Some(line) => quote(&format!("{path}:{line}")),
        None => quote(path),
    };
    finding.paths.iter().enumerate().map(place).collect::<Vec<_>>().join(", ")
}

/// The flags that would waive the findings that honest work can lead to, if there are any.
fn waiver(verdict: &Verdict) -> Option<String> {
    let is_honest =
        |kind: FindingKind| kind.may_be_justified() || kind == FindingKind::ProtectedPath;
    let honest = verdict.findings.iter().filter(|it| is_honest(it.kind));
    let paths: std::collections::BTreeSet<_> = honest.flat_map(|it| &it.paths).collect();
    let flag = |path: &String| match path.starts_with('-') {
        true => format!("--allow={}", quoted(path)),
        false => format!("--allow {}", quoted(path)),
    };
    (!paths.is_empty()).then(|| paths.into_iter().map(flag).collect::<Vec<_>>().join(" "))
}
