//! A command's output or report, or a change for the integrity gates to take apart.
//!
//! A change is a line `$ command`, and then files. `--- path` starts one of the base, `+++ path`
//! one of the commit, and `=== path` one that is the same in both.

#![no_main]

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_core::build;
use omac_evidence::integrity::*;
use omac_evidence::report::*;
use omac_evidence::{CheckResult, CheckStatus, Finding, FindingKind};
use omac_fuzz::assert_printable;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    omac_fuzz::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match text.strip_prefix("$ ").and_then(|rest| rest.split_once('\n')) {
        Some((command, files)) => change(command, files),
        None => report(bytes, &text),
    }
});

fn report(bytes: &[u8], text: &str) {
    let end = tail(bytes);
    assert!(end.len() <= TAIL_BYTES);
    assert_printable(&end);
    for coverage in read_cobertura(bytes).into_iter().chain(read_lcov(bytes)) {
        assert!(coverage.lines > 0 && coverage.covered <= coverage.lines);
    }
    assert!(read_metrics(bytes).iter().flatten().all(|(_, value)| !value.is_object()));
    if lift_threshold(text.lines().next().unwrap_or_default(), bytes).is_some() {
        assert!(test_counts(bytes).is_none_or(|it| it.failed == 0), "a failed test was excused");
    }

    let mut parts = read_output(bytes);
    parts.extend(read_junit(bytes).into_iter().chain(read_tap(bytes)));
    let mut cargo = CargoReader::default();
    plain(text).lines().for_each(|line| cargo.read(line));
    parts.extend(cargo.finish());
    parts.extend(text.contains("Action").then(|| go(text)));
    assert_eq!(Part::from_probe(&serde_json::to_vec(&parts).unwrap()), parts);
    parts.extend(Part::from_probe(bytes));
    run(&parts);
}

/// The tests are the same whatever is to be printed.
fn go(text: &str) -> Part {
    let wanted = [GoOutput::Json, GoOutput::Verbose, GoOutput::Running, GoOutput::Brief];
    let [first, others @ ..] = wanted.map(|wanted| {
        let mut reader = GoReader::new(wanted);
        text.split_inclusive('\n').for_each(|line| drop(reader.read(line)));
        reader.last_words();
        reader.finish()
    });
    others.iter().for_each(|other| assert_eq!(*other, first));
    first
}

fn run(parts: &[Part]) {
    let id = |case: &Case| build!(TestId { file: None, name: case.name.clone() });
    let Some(run) = TestRun::of(parts, |part| part.cases.iter().map(id).collect()) else { return };
    run.tests.keys().for_each(|id| assert_printable(&id.name));
    let fails = parts.iter().flat_map(|part| &part.cases).any(|it| it.outcome == Outcome::Failed);
    assert_eq!(run.tests.values().any(|it| *it == Outcome::Failed), fails);
}

fn change(command: &str, text: &str) {
    let (mut old, mut new) = (BTreeMap::<_, String>::new(), BTreeMap::<_, String>::new());
    let (mut side, mut path) = ("===", "README");
    for line in text.split_inclusive('\n') {
        let header =
            line.trim_end().split_once(' ').filter(|it| ["---", "+++", "==="].contains(&it.0));
        (side, path) = header.unwrap_or((side, path));
        let line = if header.is_some() { "" } else { line };
        let trees = [(&mut old, "+++"), (&mut new, "---")].into_iter().filter(|it| it.1 != side);
        trees.for_each(|(tree, _)| *tree.entry(path).or_default() += line);
    }
    let mut paths: Vec<_> = old.keys().chain(new.keys()).copied().collect();
    paths.sort_unstable();
    paths.dedup();
    let versions = |path: &str| {
        build!(ChangedFile {
            path: path.into(),
            old: old.get(path).cloned(),
            new: new.get(path).cloned(),
        })
    };
    let files: Vec<_> = paths.into_iter().map(versions).filter(|it| it.old != it.new).collect();

    let redacted = redact(text);
    assert_eq!(redacted.matches('\n').count(), text.matches('\n').count());
    for Added { secret, finding, .. } in added_credentials(&files) {
        assert!(finding.line.is_some() && new[&*finding.paths[0]].contains(secret));
    }
    let touches_omac = files.iter().any(|file| file.path.starts_with(".omac/"));
    assert!(protected(&files, &[command.into()]).is_some() || !touches_omac);

    let base = |path: &str| old.get(path).cloned();
    let mentions = |word: &str| {
        old.iter().filter(|it| it.1.contains(word)).map(|it| it.0.to_string()).collect()
    };
    may_build(command);
    may_run_tests(command, &base);
    let commands = &[command.into()];
    let setting = build!(Setting { commands, ..Setting::new(&base, &mentions) });
    judge(&Change::new(files, setting), command, &base);
}

/// Has a test vanish under `change`.
fn judge(change: &Change, command: &str, base: Read<'_>) {
    let file = change.files().first().map(|file| Arc::from(&*file.path));
    let seen = |name: &str| {
        build!(Observation {
            result: build!(CheckResult { command: command.into(), status: CheckStatus::Passed }),
            tests: Some(Arc::new(build!(TestRun {
                tests: [(
                    build!(TestId { file: file.clone(), name: name.into() }),
                    Outcome::Passed
                )]
                .into(),
                complete: true
            })))
        })
    };
    let (before, after) = (seen("test_a"), seen("test_b"));
    let runs = build!(Runs { base: Some(&before), is_own: true, ..Runs::new(&after) });
    let failed: Vec<_> = before.tests.iter().flat_map(|run| run.tests.keys().cloned()).collect();
    let adapted = change.with_adapted_tests(&runs, &failed, base).unwrap_or_default();
    for edits in
        [change.with_old_tests(), change.with_old_stages(), change.with_new_tests(), adapted]
    {
        assert!(edits.iter().all(|(at, _)| *at < change.files().len()));
        assert_eq!(change.suspects(edits.clone(), &failed).0.len(), edits.len());
    }
    change.bears_on(command, base);
    assert!(change.turned_green(&after, &after).is_empty());
    let mut findings = change.tests_ran(&[runs], base);
    findings.push(Finding::new(FindingKind::TestsMissing, "a test is gone", Vec::new()));
    findings.iter_mut().for_each(|finding| change.illustrate(finding));
}
