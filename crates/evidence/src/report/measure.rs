//! Holding what commands left against what a contract asks for.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use omac_manifest::{Contract, Gate};
use serde_json::Value;

use super::{Coverage, Observation};
use crate::scope::outside_scope;
use crate::{Finding, FindingKind, Measured, TestCounts};

/// The names by which a gate asks for line coverage, in percent.
const COVERAGE: [&str; 4] = ["coverage", "coverage_percent", "coverage_pct", "line_coverage"];

/// What one command left in its checkout. Paths are from its top, and none is a tracked file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reports {
    /// Its LCOV and Cobertura reports.
    pub coverage: Vec<(String, Coverage)>,
    /// Its JSON files of metrics.
    pub metrics: Vec<(String, BTreeMap<String, Value>)>,
    /// The totals of its JUnit reports.
    pub junit: Vec<(String, TestCounts)>,
    /// The files that it wrote.
    pub written: Vec<String>,
    /// Files from before it ran, and folders that were not looked through.
    pub uncertain: Vec<String>,
}

/// What the reports of `seen` say of a contract's `coverage_gate`, `required_metrics` and
/// `artifacts`, and what they show to be unmet. `tracked` lists the commit's files, and is needed
/// for `artifacts` only. What no report speaks of is in neither list.
pub fn measure(
    contract: &Contract,
    seen: &[Observation],
    tracked: &[String],
) -> (Vec<Measured>, Vec<Finding>) {
    let mut scale = Scale::default();
    let own = of_commands(seen, contract.commands());
    let all = of_commands(seen, seen.iter().map(|it| &it.result.command));
    if let Some(least) = contract.coverage_gate.filter(|least| *least > 0.0) {
        // A gate's commands may run a small part of the tests.
        let verifying = of_commands(seen, contract.verification_commands.iter());
        let found = [&verifying, &own, &all].into_iter().find_map(|it| coverage(it));
        scale.weigh("coverage:gate".into(), "line coverage", &least.into(), found);
    }
    for gate in &contract.integration_gates {
        let of_gate =
            if gate.commands.is_empty() { &own } else { &of_commands(seen, gate.commands.iter()) };
        for (name, required) in &gate.required_metrics {
            let found = (from_json(of_gate, name).or_else(|| derived(of_gate, name, required)))
                .or_else(|| from_json(&all, name));
            let id = format!("metric:{}:{name}", gate.name);
            scale.weigh(id, &format!("`{name}` of the gate `{}`", gate.name), required, found);
        }
        gate.artifacts.iter().for_each(|entry| scale.look_for(gate, entry, &all, tracked));
    }
    (scale.measured, scale.findings)
}

/// A value, and the report that it is from.
type Found = Option<(Value, String)>;

/// The reports of those of `commands` that ran, the last first.
fn of_commands<'a>(
    seen: &'a [Observation],
    commands: impl Iterator<Item = &'a Arc<str>>,
) -> Vec<&'a Reports> {
    let commands: Vec<_> = commands.collect();
    let theirs = seen.iter().rev().filter(|it| commands.contains(&&it.result.command));
    theirs.map(|it| &*it.reports).collect()
}

/// The coverage over all the reports of the last command that left any.
fn coverage(reports: &[&Reports]) -> Found {
    let found = &reports.iter().find(|it| !it.coverage.is_empty())?.coverage;
    let sum = |of: fn(&Coverage) -> u64| found.iter().map(|it| u128::from(of(&it.1))).sum::<u128>();
    let hundredths = (sum(|it| it.covered) * 10_000).checked_div(sum(|it| it.lines))?;
    Some(((hundredths as f64 / 100.0).into(), found.first()?.0.clone()))
}

fn from_json(reports: &[&Reports], name: &str) -> Found {
    let mut files = reports.iter().flat_map(|it| &it.metrics);
    files.find_map(|(path, values)| Some((values.get(name)?.clone(), path.clone())))
}

/// A number that a coverage or JUnit report gives under another name.
fn derived(reports: &[&Reports], name: &str, required: &Value) -> Found {
    required.as_f64()?;
    if COVERAGE.contains(&name) {
        return coverage(reports);
    }
    let files: Vec<_> = reports.iter().flat_map(|it| &it.junit).collect();
    let passed = files.iter().fold(0u64, |sum, it| sum.saturating_add(it.1.passed));
    files.first().filter(|_| name == "tests_passed").map(|it| (passed.into(), it.0.clone()))
}

#[derive(Default)]
struct Scale {
    measured: Vec<Measured>,
    findings: Vec<Finding>,
}

impl Scale {
    fn weigh(&mut self, obligation_id: String, what: &str, required: &Value, found: Found) {
        let Some((value, report)) = found else { return };
        let (met, demand) = match required.as_f64() {
            Some(least) => {
                (value.as_f64().is_some_and(|it| it >= least), format!("at least {least}"))
            }
            None => (value == *required, required.to_string()),
        };
        if !met {
            let message = format!(
                "{report} gives {value:.200} for {what}, which must be {demand}",
                value = value.to_string()
            );
            self.findings.push(Finding::new(FindingKind::Unmet, message, Vec::new()));
        }
        self.measured.push(Measured { obligation_id, value, report });
    }

    fn look_for(&mut self, gate: &Gate, entry: &str, reports: &[&Reports], tracked: &[String]) {
        let scope = [entry.to_owned()];
        let among = |paths: &[String]| outside_scope(&scope, paths).len() < paths.len();
        let (path, is_glob) =
            (Path::new(entry.trim_start_matches("./")), entry.contains(['*', '?']));
        let may_hide = |folder: &String| {
            path.starts_with(folder)
                || is_glob
                    && path.ancestors().any(|it| {
                        let part = [it.to_string_lossy().into_owned()];
                        !part[0].is_empty()
                            && outside_scope(&part, std::slice::from_ref(folder)).is_empty()
                    })
        };
        if path.is_absolute() {
            return;
        }
        if among(tracked) || reports.iter().any(|it| among(&it.written)) {
            let obligation_id = format!("artifact:{}:{entry}", gate.name);
            self.measured.push(Measured {
                obligation_id,
                value: true.into(),
                report: entry.into(),
            });
        } else if is_path(entry)
            && !reports.iter().any(|it| among(&it.uncertain) || it.uncertain.iter().any(may_hide))
        {
            // A bare name may stand for a file in any folder.
            let elsewhere = reports.iter().flat_map(|it| &it.written).chain(tracked);
            if !elsewhere.map(Path::new).any(|it| it.ends_with(path)) {
                let message = format!(
                    "the gate `{}` must leave {entry}, which is not in the commit and which no \
                     command wrote",
                    gate.name
                );
                self.findings.push(Finding::new(FindingKind::Unmet, message, vec![entry.into()]));
            }
        }
    }
}

/// Whether an entry of `artifacts` can only be meant as a path in the checkout, and not as prose.
fn is_path(entry: &str) -> bool {
    entry.contains(['/', '.'])
        && !entry.contains("..")
        && entry.chars().all(|c| c.is_ascii_alphanumeric() || "/._-*?".contains(c))
}
