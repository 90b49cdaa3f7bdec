//! A failure in words, unless it is the machine's or the network's.

use omac_core::Setback;
use omac_core::evidence::{CheckResult, CheckStatus, Finding};
use omac_engines::local::relative_to_checkout;
use omac_manifest::HeldOut;
use omac_memory::is_boilerplate;

use crate::text::label;

/// How many failing commands or findings are told, and how many lines of each one's output.
const TOLD: usize = 3;
const LINES: usize = 25;

/// What output says when the world failed, and not the change.
const OUTAGES: &[&str] = &[
    "could not resolve host",
    "couldn't resolve host",
    "failure in name resolution",
    "name or service not known",
    "no such host",
    "getaddrinfo",
    "network is unreachable",
    "no route to host",
    "connection refused",
    "econnrefused",
    "connection reset",
    "econnreset",
    "connection timed out",
    "etimedout",
    "tls handshake timeout",
    "spurious network error",
    "429 too many requests",
    "rate limit exceeded",
    "502 bad gateway",
    "503 service",
    "504 gateway",
    "no space left on device",
    "disk quota exceeded",
    "cannot allocate memory",
    "cannot connect to the docker daemon",
];

/// What marks the lines of output that say what went wrong, the most telling first.
const SIGNS: &[&[&str]] = &[
    &["error:", "error[", "exception:", "panic", "fatal"],
    &["assert", "expected", "not ok"],
    &["error", "fail"],
];

/// What was seen to be wrong with a change.
pub(super) struct Failure {
    /// Such as "`cargo test` failed".
    pub what: String,
    /// The line or two that say most.
    pub gist: String,
    /// The end of the output.
    pub output: String,
}

impl Failure {
    /// What `setback` shows about the change, if anything.
    pub fn of(setback: &Setback) -> Option<Self> {
        let each: Vec<_> = match setback {
            Setback::Findings { findings, .. } => {
                findings.iter().take(TOLD).map(Self::of_finding).collect()
            }
            other => other
                .failures()
                .iter()
                .filter(|it| is_the_changes(it))
                .take(TOLD)
                .map(Self::of_check)
                .collect(),
        };
        let output =
            each.iter().map(|it| format!("{}: {}", it.what, it.output)).collect::<Vec<_>>();
        each.into_iter().next().map(|first| Self { output: output.join("\n"), ..first })
    }

    fn of_check(check: &CheckResult) -> Self {
        let ending =
            if check.status == CheckStatus::TimedOut { "ran out of time" } else { "failed" };
        let what = format!("{} {ending}", name(&check.command));
        if HeldOut::named_by(&check.command).is_some() {
            return Self { what, gist: String::new(), output: "its output is hidden".into() };
        }
        // A record outlives the checkout, and may be shared.
        let output = relative_to_checkout(&check.tail);
        let lines: Vec<_> = output
            .lines()
            .filter(|line| line.contains(char::is_alphanumeric) && !is_boilerplate(line))
            .map(short)
            .collect();
        let told = |signs: &&[&str]| {
            let has_sign =
                |line: &&str| signs.iter().any(|sign| line.to_lowercase().contains(sign));
            lines.iter().position(has_sign)
        };
        // The cause often follows the line that names the place.
        let from = SIGNS.iter().find_map(told).unwrap_or(lines.len().saturating_sub(2));
        let gist: Vec<_> = lines.iter().skip(from).take(2).map(|line| line.trim()).collect();
        let end = &lines[lines.len().saturating_sub(LINES)..];
        Self { what, gist: gist.join(" "), output: format!("\n{}", end.join("\n")) }
    }

    fn of_finding(finding: &Finding) -> Self {
        let is_hidden = finding.command.as_deref().and_then(HeldOut::named_by).is_some();
        let message = if is_hidden { "" } else { short(&finding.message) };
        let what = format!("the integrity gates found {}", finding.kind.as_str());
        Self { what, gist: message.into(), output: message.into() }
    }

    /// What is the same whenever it fails in this way: its words, without times and other numbers.
    pub fn signature(&self) -> String {
        let words = self.gist.split_whitespace().filter(|word| !word.contains('/'));
        format!(
            "{} {}",
            self.what,
            words.collect::<String>().replace(|c: char| c.is_ascii_digit(), "")
        )
    }
}

/// What to call a check.
pub(super) fn name(command: &str) -> String {
    match HeldOut::named_by(command) {
        Some(name) => format!("the held-out check {name}"),
        None => format!("`{}`", short(label(command).lines().next().unwrap_or_default())),
    }
}

fn short(line: &str) -> &str {
    // A cut within a word could leave part of a secret that would not be recognised.
    let most = line.floor_char_boundary(300);
    let end = line[..most]
        .rfind(|c: char| c.is_whitespace() || !c.is_ascii())
        .filter(|_| most < line.len());
    line[..end.unwrap_or(most)].trim_end()
}

/// With no exit code its checkout could not be set up, or it was killed. 126 and 127 are the shell's
/// for a program that cannot be run, and 130, 137 and 143 for one that was stopped from outside.
fn is_the_changes(check: &CheckResult) -> bool {
    // A held-out check tells no exit code.
    let is_hidden =
        HeldOut::named_by(&check.command).is_some() && !check.tail.starts_with("The setup");
    let ended_by_itself = is_hidden
        || check.status == CheckStatus::TimedOut
        || check.exit_code.is_some_and(|code| ![126, 127, 130, 137, 143].contains(&code));
    let output = check.tail.to_lowercase();
    ended_by_itself && !OUTAGES.iter().any(|sign| output.contains(sign))
}
