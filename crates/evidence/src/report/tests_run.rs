//! Test runners' totals.

use super::pattern;
use super::tail::window;
use crate::TestCounts;

/// The totals of pytest's summary line, added up if pytest ran several times. Errors count as
/// failures, and expected failures as skipped.
pub fn test_counts(output: impl AsRef<[u8]>) -> Option<TestCounts> {
    counts_in(&window(output.as_ref()))
}

pub(super) fn counts_in(text: &str) -> Option<TestCounts> {
    let summary = pattern!(
        r"(?m)^(?:=+ )?(no tests ran|[0-9]+ [a-z0-9, ]+) in [0-9.]+s(?: \([^)\n]+\))?(?: =+)?$"
    );
    let mut totals = None;
    for (_, [items]) in summary.captures_iter(text).map(|found| found.extract()) {
        for (number, what) in items.split(", ").filter_map(|item| item.split_once(' ')) {
            let mut counts: TestCounts = totals.unwrap_or_default();
            let add = |total: &mut u64| *total = total.saturating_add(number.parse().unwrap_or(0));
            match what {
                "passed" | "xpassed" => add(&mut counts.passed),
                "failed" | "error" | "errors" | "subtests failed" => add(&mut counts.failed),
                "skipped" | "xfailed" => add(&mut counts.skipped),
                // These show that pytest ran, and add nothing.
                "tests ran" | "deselected" => {}
                _ => continue,
            }
            totals = Some(counts);
        }
    }
    totals
}
