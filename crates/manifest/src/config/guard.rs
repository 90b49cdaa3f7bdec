//! What people's own coding agents may do in the project.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Config;
use crate::lint;
use crate::yaml::{Report, at};

/// Which MCP tools may be called. A pattern is `server` or `server/tool`, and `*` is any text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct McpPolicy {
    /// The only tools that may be called, beside omac's own. Left out, that is all of them.
    pub allow: Option<Vec<String>>,
    /// Tools for which a person must agree to each call.
    pub ask: Vec<String>,
    /// Tools that may never be called.
    pub deny: Vec<String>,
}

impl McpPolicy {
    /// A pattern's parts for the server and for the tool. `mcp__server__tool` is read too.
    pub fn parts(pattern: &str) -> (&str, &str) {
        let name = pattern.strip_prefix("mcp__").unwrap_or(pattern);
        name.split_once('/').or(name.split_once("__")).unwrap_or((name, "*"))
    }
}

/// The settings of `omac audit`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct AuditConfig {
    /// Findings that a person has accepted: for each rule, the paths or globs in which.
    pub ignore: BTreeMap<String, Vec<String>>,
}

pub(super) fn check(Config { mcp, audit, .. }: &Config, report: &mut Report<'_>) {
    let allow = mcp.allow.as_deref().unwrap_or_default();
    for (key, patterns) in [("allow", allow), ("ask", &mcp.ask), ("deny", &mcp.deny)] {
        for (index, pattern) in patterns.iter().enumerate() {
            let (server, tool) = McpPolicy::parts(pattern);
            let is_odd = |c| "?[]{}()|,!^$\\".contains(c);
            if [server, tool]
                .iter()
                .any(|it| it.trim().is_empty() || it.contains(is_odd) || it.contains(".*"))
            {
                report
                    .error(at!["mcp", key, index], "is not a pattern for MCP tools")
                    .help("write `server` or `server/tool`; the only wildcard is `*`");
            }
        }
    }
    for (rule, paths) in &audit.ignore {
        lint::no_blanks(report, at!["audit", "ignore", rule.as_str()], paths);
        lint::globs(report, at!["audit", "ignore", rule.as_str()], paths);
    }
}
