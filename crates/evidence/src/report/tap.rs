//! The Test Anything Protocol.

use super::part::shorten;
use super::{Outcome, Part, REPORT_BYTES, Runner, pattern, plain};

/// The tests in `output`, if it has a TAP plan or version line.
pub fn read_tap(output: &[u8]) -> Option<Part> {
    let output = output.get(..REPORT_BYTES).unwrap_or(output);
    tap_in(&plain(&String::from_utf8_lossy(output)))
}

pub(super) fn tap_in(text: &str) -> Option<Part> {
    if !text.contains("1..") && !text.contains("TAP version ") {
        return None;
    }
    let plan = pattern!(r"^1\.\.([0-9]+)(?: *#.*)?$");
    let point = pattern!(r"^(not )?ok(?: +([0-9]+))?(?: +(?:- *)?([^\t]*))?$");
    let directive = pattern!(r"(?i)(?:^| )# *(skip|todo)");
    let varying = pattern!(r"(?:^| +)#.*$| in [0-9]+ ?m?s(?:ec)?$");
    let mut part = Part::new(Runner::Tap);
    let (mut planned, mut points, mut declared) = (None, 0u64, false);
    // The subtests that are open, each with the indentation of its heading.
    let mut around: Vec<(usize, &str)> = Vec::new();
    let (mut last_depth, mut diagnostics) = (0, None);
    for whole in text.lines() {
        let line = whole.trim_start_matches(' ');
        let depth = whole.len() - line.len();
        if diagnostics.is_some_and(|from| depth >= from || line.is_empty()) {
            diagnostics.take_if(|from| *from == depth && line == "...");
            continue;
        }
        diagnostics = (depth > 0 && line == "---").then_some(depth);
        declared |= whole.starts_with("TAP version ");
        if let Some(found) = plan.captures(whole) {
            planned = Some(found[1].parse().unwrap_or(0u64).saturating_add(planned.unwrap_or(0)));
        } else if let Some(name) = line.strip_prefix("# Subtest: ") {
            around.retain(|(at, _)| *at < depth);
            around.extend((around.len() < 16).then_some((depth, shorten(name))));
        } else if let Some(found) = point.captures(line) {
            around.retain(|(at, _)| *at < depth);
            points += u64::from(depth == 0);
            let said = found.get(3).map_or("", |it| it.as_str());
            let why = directive.captures(said).map(|it| it[1].to_ascii_lowercase());
            let outcome = match (why.as_deref(), found.get(1)) {
                (Some("todo"), Some(_)) => Outcome::ExpectedFailure,
                (Some("skip"), _) => Outcome::Skipped,
                (_, Some(_)) => Outcome::Failed,
                (_, None) => Outcome::Passed,
            };
            // A point that follows deeper ones only sums them up.
            if depth >= std::mem::replace(&mut last_depth, depth) {
                let own = varying.replace(said, "");
                let own = if own.is_empty() { "(unnamed)" } else { &own };
                let names: Vec<_> = around.iter().map(|it| it.1).chain([own]).collect();
                part.add(None, &names.join(" > "), outcome);
            }
        }
    }
    part.ended = planned.is_some_and(|planned| points >= planned);
    (declared || planned.is_some()).then_some(part)
}
