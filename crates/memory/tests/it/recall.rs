//! How well search finds and how well it keeps silent. `-- --nocapture` shows the figures.

use std::path::{Path, PathBuf};
use std::process::Command;

use omac_memory::eval::{Case, Report};
use omac_memory::{Cite, Record};
use serde::Deserialize;

use crate::{Scratch, lesson};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    kind: String,
    title: String,
    summary: String,
    details: String,
    tags: Vec<String>,
    files: Vec<String>,
}

fn load(file: &Path) -> (Vec<Record>, Vec<Case>) {
    let record = |it: Entry| {
        let mut record = lesson(&it.id, &it.title);
        (record.kind, record.files) =
            (it.kind.parse().unwrap(), it.files.into_iter().map(Cite::any).collect());
        (record.summary, record.details, record.tags) = (it.summary, it.details, it.tags);
        record
    };
    let entries = omac_manifest::load_list(file, "corpus").unwrap();
    (entries.into_iter().map(record).collect(), omac_manifest::load_list(file, "cases").unwrap())
}

fn own(name: &str) -> (Vec<Record>, Vec<Case>) {
    load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/recall/{name}.yaml")))
}

fn score(name: &str, scratch: &Scratch, cases: &[Case]) -> Report {
    let report = scratch.store.evaluate(cases, None).unwrap();
    let Report { mrr_at_10, recall_at_5, silent, .. } = report;
    let unrelated = report.cases.iter().filter(|it| it.expect.is_empty()).count();
    let (records, related) = (scratch.store.count().unwrap(), cases.len() - unrelated);
    println!(
        "{name}, {records} records: MRR@10 {mrr_at_10:.3?} and R@5 {recall_at_5:.3?} of {related}; silent {silent:.3?} of {unrelated}"
    );
    report
}

#[test]
fn the_development_set() {
    let (records, cases) = own("development");
    let report = score("development", &Scratch::with(records), &cases);
    assert!(report.mrr_at_10 >= Some(0.96) && report.silent >= Some(0.9));
}

#[test]
#[ignore = "a measurement, which would not be held out if it had to pass"]
fn the_held_out_set() {
    let (records, cases) = own("held-out");
    assert_eq!(score("held out", &Scratch::with(records), &cases).cases.len(), 89);
}

#[test]
fn oh_no_my_claudecodes_set() {
    let Some(data) = std::env::var_os("OMAC_SHARED_DATA") else {
        return eprintln!(
            "skipped: OMAC_SHARED_DATA names no folder with recall/retrieval_v1.json"
        );
    };
    let file = PathBuf::from(data).join("recall/retrieval_v1.json");
    let (records, cases) = load(&file);
    let json: serde_json::Value = std::fs::read_to_string(file).unwrap().parse().unwrap();
    let of = |surface| {
        let picked =
            cases.iter().enumerate().filter(|(at, _)| json["cases"][at]["surface"] == surface);
        picked.map(|(_, case)| case.clone()).collect::<Vec<_>>()
    };
    let scratch = Scratch::with(records);
    assert!(score("recall", &scratch, &of("recall")).mrr_at_10 >= Some(0.96));
    assert!(score("dead ends", &scratch, &of("guard")).recall_at_5 >= Some(0.833));
    let mut unrelated = own("development").1;
    unrelated.retain(|case| case.expect == Some(Vec::new()));
    assert!(score("unrelated", &scratch, &unrelated).silent >= Some(0.9));
}

/// Each set among real commit messages. Some of those do bear on a query that is labelled unrelated.
#[test]
#[ignore = "a measurement on a public repository's history"]
fn among_commit_messages() {
    let Some(clone) = std::env::var_os("OMAC_RECALL_HISTORY") else {
        return eprintln!("skipped: OMAC_RECALL_HISTORY names no clone");
    };
    let log = ["log", "-z", "--no-merges", "-5000", "--format=%B"];
    let log = Command::new("git").current_dir(clone).args(log).output().unwrap().stdout;
    let log = String::from_utf8_lossy(&log);
    let commits =
        log.split('\0').filter_map(|it| it.trim_start().split_once('\n')).enumerate().map(
            |(at, (subject, body))| {
                let mut record = lesson(&format!("commit{at}"), subject);
                record.summary = body.into();
                record
            },
        );
    let commits: Vec<_> = commits.collect();
    assert!(!commits.is_empty());
    for name in ["development", "held-out"] {
        let (records, cases) = own(name);
        score(name, &Scratch::with(commits.iter().cloned().chain(records)), &cases);
    }
}
