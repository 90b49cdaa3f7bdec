//! The files that a command left in its checkout.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use omac_evidence::report::{self, Part, REPORT_BYTES, Reports};

use super::read;
use crate::git::files;

/// How many files and folders are looked at, the shallowest first.
const MOST_ENTRIES: usize = 20_000;
/// How many of their paths are remembered.
const MOST_PATHS: usize = 2000;
/// How much is read of all the reports together.
const MOST_BYTES: u64 = 4 * REPORT_BYTES as u64;

/// Large folders of dependencies and intermediate files.
const BULK: &[&str] = &[
    ".fingerprint",
    ".git",
    ".mypy_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "deps",
    "incremental",
    "node_modules",
    "site-packages",
];

/// What has been written at or under the `untracked` paths `since` a time, and the JUnit reports.
pub(super) fn survey(
    checkout: &Path,
    untracked: &[PathBuf],
    since: SystemTime,
) -> (Reports, Vec<Part>) {
    let (mut reports, mut junit, mut room) = (Reports::default(), Vec::new(), MOST_BYTES);
    let (mut pending, mut entries) = (VecDeque::from(untracked.to_vec()), 0);
    while let Some(path) = pending.pop_front() {
        let (full, name) = (checkout.join(&path), path.to_string_lossy().into_owned());
        let Ok(found) = full.symlink_metadata() else { continue };
        let is_fresh = !found.is_dir() && is_written(&found, since);
        if found.is_dir() && entries < MOST_ENTRIES && !BULK.iter().any(|it| path.ends_with(it)) {
            let inner = files::list(&full).unwrap_or_default();
            entries += inner.len();
            pending.extend(inner.iter().filter_map(|it| Some(path.join(it.file_name()?))));
            continue;
        }
        if is_fresh
            && let Some(left) = room.checked_sub(found.len())
            && take(&full, &name, &mut reports, &mut junit)
        {
            room = left;
        }
        if reports.written.len() + reports.uncertain.len() < MOST_PATHS {
            if is_fresh { &mut reports.written } else { &mut reports.uncertain }.push(name);
        } else {
            let top = name.split('/').next().filter(|top| *top != name).unwrap_or_default();
            if !reports.uncertain.iter().rev().any(|it| it == top) {
                reports.uncertain.push(top.into());
            }
        }
    }
    (reports, junit)
}

/// Both times count: the first can be set to anything, and a rename changes the second.
fn is_written(file: &Metadata, since: SystemTime) -> bool {
    let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    file.modified().is_ok_and(|at| at >= since) && SystemTime::UNIX_EPOCH + changed >= since
}

/// Reads a file if its name is that of a report, and says whether it is.
fn take(file: &Path, path: &str, reports: &mut Reports, junit: &mut Vec<Part>) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let bytes = || read(file).unwrap_or_default();
    match name.rsplit('.').next().unwrap_or_default() {
        "xml" => {
            let bytes = bytes();
            reports.coverage.extend(report::read_cobertura(&bytes).map(|it| (path.into(), it)));
            if let Some(part) = report::read_junit(&bytes) {
                reports.junit.push((path.into(), part.counts()));
                junit.push(part);
            }
        }
        "info" | "lcov" => {
            reports.coverage.extend(report::read_lcov(&bytes()).map(|it| (path.into(), it)));
        }
        "json" if path.to_ascii_lowercase().contains("metrics") => {
            reports.metrics.extend(report::read_metrics(&bytes()).map(|it| (path.into(), it)));
        }
        _ => return false,
    }
    true
}
