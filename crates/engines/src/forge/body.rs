//! A pull request's title and body. Whatever people and agents wrote is set as code, and defused as
//! well, since a forge may copy both into a commit message.

use std::fmt::Write;

use omac_core::{Evidence, RequestJob};
use omac_evidence::report::{self, markdown};
use omac_evidence::{CheckResult, ObligationStatus, Oid, Proof};
use omac_manifest::HeldOut;

use crate::local::names;
use crate::process::Environment;

/// With these, a body stays within GitHub's 65,536 characters.
const MOST_ITEMS: usize = 20;
const MOST_LINE_CHARS: usize = 200;
const MOST_BLOCK_CHARS: usize = 4000;

#[derive(Debug)]
pub(super) struct Text {
    pub title: String,
    pub body: String,
}

/// Sets text that may be anything.
struct Setter<'a>(&'a Environment);

impl Setter<'_> {
    fn plain(&self, text: &str, most_chars: usize) -> String {
        names::cut(&names::defused(&self.0.mask(&report::plain(text))), most_chars)
    }

    fn span(&self, text: &str) -> String {
        markdown::span(&self.plain(&names::one_line(text), MOST_LINE_CHARS))
    }

    fn block(&self, text: &str) -> String {
        markdown::block("text", &self.plain(text, MOST_BLOCK_CHARS))
    }

    /// No output is shown, since that of a held-out check must not be.
    fn check(&self, check: &CheckResult) -> String {
        let end = match (check.passed(), check.flaky) {
            (true, false) => "passed",
            (true, true) => "failed, then passed when run again",
            (false, _) => "**failed**, and is excused or waived",
        };
        if let Some(name) = HeldOut::named_by(&check.command) {
            return format!("The held-out check {} {end}", self.span(name));
        }
        let tests = check.tests.map(|it| {
            format!(" ({} tests passed, {} failed, {} skipped)", it.passed, it.failed, it.skipped)
        });
        format!("{} {end}{}", self.span(&check.command), tests.unwrap_or_default())
    }
}

impl Text {
    pub fn of(job: &RequestJob, commit: &Oid, environment: &Environment) -> Self {
        let set = Setter(environment);
        let Evidence { worker, summary, checked, inspection, approval, work_item, .. } =
            &job.evidence;
        let mut body = format!("omac opened this for the node {}", set.span(&job.node.id));
        body.extend(worker.iter().map(|name| format!(", which {} wrote", set.span(name))));
        let _ = writeln!(body, ". It merges only at {commit}, so a push to this branch stops it.");
        if let Some(issue) = work_item {
            let _ = writeln!(
                body,
                "\nIts issue is {}.",
                set.span(issue.url.as_ref().unwrap_or(&issue.key))
            );
        }
        section(&mut body, "Objective", set.block(&job.node.contract.objective));
        section(&mut body, "Checks that omac ran", list(checked.iter().map(|it| set.check(it))));
        if let Some(seen) = inspection {
            let mut lines = vec![match &seen.proof {
                Proof::Proven(_) => {
                    "A test or command fails without the change, and passes with it.".to_owned()
                }
                Proof::Unproven => "Nothing was shown to fail without the change.".to_owned(),
            }];
            lines.extend(seen.findings.iter().map(|it| {
                format!("Answered for: {}, {}", it.kind.as_str(), set.span(&it.message))
            }));
            section(&mut body, "Integrity gates", list(lines.into_iter()));
        }
        let review = match approval {
            Some((reviewer, review)) => {
                let results = review.obligation_results.iter().map(|it| {
                    let status =
                        if it.status == ObligationStatus::Pass { "holds" } else { "**fails**" };
                    format!("{} {status}: {}", set.span(&it.obligation_id), set.span(&it.evidence))
                });
                let nits = review.nits.iter().map(|nit| format!("Nit: {}", set.span(nit)));
                format!(
                    "\nApproved by the agent {}.\n{}",
                    set.span(reviewer),
                    list(results.chain(nits))
                )
            }
            None if job.evidence.waived => "\nA person waived it.\n".into(),
            None => "\nNo reviewer is configured.\n".into(),
        };
        section(&mut body, "Review", review);
        let account = set.block(summary.as_deref().unwrap_or_default());
        section(&mut body, "The worker's account, which is not evidence", account);
        Self { title: set.plain(&names::subject(&job.node), MOST_LINE_CHARS), body }
    }
}

fn section(body: &mut String, heading: &str, content: String) {
    if !content.is_empty() {
        let _ = write!(body, "\n### {heading}\n{content}");
    }
}

fn list(mut items: impl Iterator<Item = String>) -> String {
    let mut lines: String = items.by_ref().take(MOST_ITEMS).map(|it| format!("\n- {it}")).collect();
    if let more @ 1.. = items.count() {
        let _ = write!(lines, "\n- and {more} more");
    }
    if lines.is_empty() { lines } else { lines + "\n" }
}
