//! A checkup, for people.

use std::fmt::Write;

use omac_runtime::doctor::{Checkup, Health};

use super::count;

/// What is left of 80 columns beside a finding's status and subject.
const WIDTH: usize = 61;

pub fn page(checkup: &Checkup) -> String {
    let mut text = String::new();
    for finding in &checkup.checks {
        let status = match finding.status {
            Health::Ok => "ok",
            Health::Warn => "warn",
            Health::Fail => "FAIL",
        };
        let mut label = format!("{status:<6}{}", format!("{:?}", finding.check).to_lowercase());
        let fix = finding.fix.as_ref().map(|fix| format!("Fix: {fix}"));
        for line in [&finding.detail].into_iter().chain(&fix).flat_map(|it| wrap(it)) {
            let _ = writeln!(text, "{:<18}{line}", std::mem::take(&mut label));
        }
    }
    match checkup.failures().count() {
        0 => text + "\nReady.",
        failures => format!("{text}\n{} to fix.", count(failures, "problem")),
    }
}

/// Breaks lines between words, but not inside a `command` that is there to be copied.
fn wrap(text: &str) -> Vec<String> {
    let (mut lines, mut quoted) = (Vec::<String>::new(), false);
    let words = text.split(|c: char| {
        quoted ^= c == '`';
        c.is_whitespace() && !quoted
    });
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}
