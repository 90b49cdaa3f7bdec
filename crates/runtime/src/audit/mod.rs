//! Scanning a project's configuration for coding agents, and the policy of allowed MCP tools.
//!
//! Only `files`, `scan` and `log` read anything. The rest judge text.

/// A regular expression that is compiled once. Its words are ASCII, which keeps matching linear
/// and fast in any language.
macro_rules! pattern {
    ($pattern:expr) => {{
        // Written so, it is checked by clippy.
        const _: fn() = || drop(regex::Regex::new($pattern));
        static REGEX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let ascii = $pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[[:word:]]");
            regex::Regex::new(&ascii.replace(r"\s", "[[:space:]]")).expect("a valid pattern")
        });
        &*REGEX
    }};
}

mod commands;
mod conduct;
mod config;
mod files;
mod finding;
mod hidden;
mod log;
mod packages;
mod permissions;
mod policy;
mod programs;
mod prose;
mod scan;
mod secrets;
mod shell;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;

use omac_evidence::outside_scope;
use serde::Serialize;

pub use self::finding::{Finding, Level, Rule};
pub use self::policy::{Ruling, ToolCall, judge};
use crate::project::CONFIG;
use crate::{Error, Project, Result};

/// What to audit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditRequest {
    /// The lowest level that fails. With `None`, nothing does.
    pub fail_on: Option<Level>,
    /// Logs of tool calls to hold to the policy, in place of the scan. `-` is standard input.
    pub logs: Vec<PathBuf>,
}

/// What an audit found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The version of this format.
    pub version: u32,
    /// Whether no finding reaches `fail_on`.
    pub passed: bool,
    /// The lowest level that fails.
    pub fail_on: Option<Level>,
    /// The files that were read.
    pub files: Vec<String>,
    /// How many calls of MCP tools the logs hold, if logs were audited.
    pub calls: Option<usize>,
    /// The findings that stand, the gravest first.
    pub findings: Vec<Finding>,
    /// Those that the config's `audit.ignore` accepts.
    pub ignored: Vec<Finding>,
    /// How many more are left out, since their file has many of their rule.
    pub omitted: usize,
}

impl Project {
    /// Scans the project's configuration for coding agents, or judges recorded calls. It runs
    /// nothing and writes nothing.
    pub fn audit(&self, request: &AuditRequest) -> Result<Audit> {
        let ignore = &self.config.audit.ignore;
        let ids = Rule::ALL.map(Rule::id);
        if let Some(unknown) = ignore.keys().find(|rule| !ids.contains(rule)) {
            return Err(Error::Request(format!(
                "`audit.ignore` in {CONFIG} names `{unknown}`, which is no rule; they are {}",
                ids.join(", ")
            )));
        }
        let mut audit = Audit { version: 1, fail_on: request.fail_on, ..Audit::default() };
        match &request.logs[..] {
            [] => scan::project(self.root(), &mut audit),
            logs => log::judge_all(&self.config.mcp, logs, &mut audit)?,
        }
        for (rule, scope) in ignore.iter().filter(|(_, scope)| !scope.is_empty()) {
            let of_rule = |it: &Finding| it.rule.id() == *rule;
            let files = audit.findings.iter().filter(|it| of_rule(it)).map(|it| it.file.clone());
            let files: Vec<_> = files.collect();
            let outside = HashSet::<_>::from_iter(outside_scope(scope, &files));
            let is_ignored = |it: &mut Finding| of_rule(it) && !outside.contains(it.file.as_str());
            audit.ignored.extend(audit.findings.extract_if(.., is_ignored));
        }
        audit.files.sort();
        audit.files.dedup();
        audit.findings.sort_by_cached_key(|it| (Reverse(it.level), it.file.clone(), it.line));
        let gravest = audit.findings.first().map(|finding| finding.level);
        audit.passed = audit.fail_on.is_none() || gravest < audit.fail_on;
        Ok(audit)
    }
}

/// Whether `word` is one of a list's, which are parted by spaces.
fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}

/// The last part of a path.
fn base(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

fn extension(path: &str) -> &str {
    base(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The host of a URL that leads off this machine. It is empty if a variable gives it.
fn remote_host(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://")?;
    let place = rest.split(['/', '?', '#', ' ', '"', '\'']).next()?.rsplit('@').next()?;
    let host = place.split(':').next()?;
    let is_local = among("localhost 0.0.0.0 [ host.docker.internal", host)
        || host.ends_with(".localhost")
        || host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback());
    (!is_local).then_some(if pattern!(r"^[\w.-]{1,80}$").is_match(host) { host } else { "" })
}
