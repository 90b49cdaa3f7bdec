//! Test runners' totals.

use super::tail::window;
use super::tap::tap_in;
use super::{CargoReader, Part, REPORT_BYTES, Runner, pattern, plain};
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

/// The totals in a summary such as `1 failed, 2 passed, 3 skipped`.
pub(super) fn tally(summary: &str) -> TestCounts {
    let items = pattern!(r"([0-9]+) (passed|failed|exec failed|timed out|skipped|ignored|todo)\b");
    let mut counts = TestCounts::default();
    for (_, [number, what]) in items.captures_iter(summary).map(|found| found.extract()) {
        let total = match what {
            "passed" => &mut counts.passed,
            "skipped" | "ignored" | "todo" => &mut counts.skipped,
            _ => &mut counts.failed,
        };
        *total = total.saturating_add(number.parse().unwrap_or(0));
    }
    counts
}

/// What a command's output says of its tests. This is for runners that no probe has reached, so
/// it gives names for cargo and TAP, and totals for the rest.
pub fn read_output(output: &[u8]) -> Vec<Part> {
    let text = plain(&String::from_utf8_lossy(output.get(..REPORT_BYTES).unwrap_or(output)));
    let mut cargo = CargoReader::default();
    // The words are looked for first, since most commands are not test runs.
    if text.contains("running ") || text.contains(" across ") {
        text.lines().for_each(|line| cargo.read(line));
    }
    let mut parts = cargo.finish();
    // A line such as `running 3 tests` is not enough to tell cargo by.
    if !parts.iter().any(|part| part.ended) && !text.contains("/deps/") {
        parts.clear();
    }
    let mut add = |runner, totals| {
        parts.push(Part { ended: true, totals: Some(totals), ..Part::new(runner) });
    };
    if text.contains(" in ") {
        counts_in(&text).into_iter().for_each(|totals| add(Runner::Pytest, totals));
        unittest_totals(&text).for_each(|totals| add(Runner::Unittest, totals));
    }
    for line in text.lines().filter(|line| line.contains("Tests")) {
        if pattern!(r"^Tests: +(?:[0-9]+ [a-z]+, )*[0-9]+ total$").is_match(line) {
            add(Runner::Jest, tally(line));
        } else if pattern!(r"^ +Tests  [0-9]+ [a-z0-9| ]+ \([0-9]+\)$").is_match(line) {
            add(Runner::Vitest, tally(line));
        }
    }
    let marked = |mark| text.lines().filter(|it| it.trim_start().starts_with(mark)).count() as u64;
    let [passed, failed, skipped] = ["--- PASS: ", "--- FAIL: ", "--- SKIP: "].map(marked);
    if text.contains("=== RUN ") {
        add(Runner::Go, TestCounts { passed, failed, skipped });
    }
    parts.extend(tap_in(&text));
    parts
}

fn unittest_totals(text: &str) -> impl Iterator<Item = TestCounts> {
    let summary = pattern!(r"(?m)^Ran ([0-9]+) tests? in [0-9.]+s\n\n(.*)$");
    summary.captures_iter(text).map(|found| {
        let (_, [ran, verdict]) = found.extract();
        let mut counts = TestCounts::default();
        for item in pattern!(r"([a-z][a-z ]*)=([0-9]+)").captures_iter(verdict) {
            let idle = matches!(&item[1], "skipped" | "expected failures");
            let total = if idle { &mut counts.skipped } else { &mut counts.failed };
            *total = total.saturating_add(item[2].parse().unwrap_or(0));
        }
        let ran: u64 = ran.parse().unwrap_or(0);
        TestCounts {
            passed: ran.saturating_sub(counts.failed).saturating_sub(counts.skipped),
            ..counts
        }
    })
}
