//! Holding recorded tool calls to the policy.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use omac_evidence::integrity::{credentials, redact};
use omac_manifest::McpPolicy;
use serde_json::Value;

use super::finding::Hit;
use super::{Audit, Level, Rule, Ruling, ToolCall, among, judge};
use crate::project::CONFIG;
use crate::settings::BOM;
use crate::{Error, Result};

/// The size of the largest record.
const MOST_BYTES: u64 = 64 << 20;
/// OpenCode's own tools whose names look like `server_tool`.
const OPENCODES: &str = "apply_patch plan_enter plan_exit list_mcp_resources \
    list_mcp_resource_templates read_mcp_resource";
/// The keys under which records hold calls. Under others are arguments and results, which may quote one.
const HOLDERS: &str = "message messages content payload item part parts toolCalls decisions";

pub(super) fn judge_all(policy: &McpPolicy, logs: &[PathBuf], audit: &mut Audit) -> Result<()> {
    if *policy == McpPolicy::default() {
        return Err(Error::Request(format!(
            "there is no policy to hold the log to; set `mcp.allow`, `mcp.ask` or `mcp.deny` in {CONFIG}"
        )));
    }
    for path in logs {
        let mut log = Log { policy, seen: HashSet::new(), calls: 0, hits: Vec::new() };
        let name = path.display().to_string();
        log.read(path).map_err(|error| Error::Request(format!("cannot read {name}: {error}")))?;
        *audit.calls.get_or_insert(0) += log.calls;
        audit.add_lines(&name, log.hits);
        audit.files.push(redact(&name));
    }
    Ok(())
}

struct Log<'a> {
    policy: &'a McpPolicy,
    /// The ids of the calls so far. Some logs tell of a call as it starts and as it ends.
    seen: HashSet<String>,
    calls: usize,
    hits: Vec<Hit>,
}

impl Log<'_> {
    /// Reads JSON lines, or one value that is laid out over many.
    fn read(&mut self, path: &Path) -> io::Result<()> {
        let mut input: Box<dyn BufRead> = match path == "-" {
            true => Box::new(io::stdin().lock()),
            false => Box::new(BufReader::new(File::open(path)?)),
        };
        let (mut bytes, mut number) = (Vec::new(), 0);
        while input.by_ref().take(MOST_BYTES).read_until(b'\n', &mut bytes)? > 0 {
            number += 1;
            if number == 1 && matches!(bytes.trim_ascii_end().last(), Some(b'{' | b'[')) {
                input.by_ref().take(MOST_BYTES).read_to_end(&mut bytes)?;
            }
            if bytes.len() as u64 >= MOST_BYTES {
                return Err(io::Error::other(format!(
                    "a record is larger than {} MiB",
                    MOST_BYTES >> 20
                )));
            }
            let text = String::from_utf8_lossy(&bytes);
            match text.trim_start_matches(BOM).trim() {
                "" => {}
                text => match serde_json::from_str::<Value>(text) {
                    Ok(record) if record.is_object() || record.is_array() => {
                        self.record(&record, number)
                    }
                    _ => self.hits.push(Rule::Unreadable.at(
                        number,
                        Level::High,
                        "it is not a JSON record",
                    )),
                },
            }
            bytes.clear();
        }
        Ok(())
    }

    fn record(&mut self, record: &Value, line: usize) {
        let Some(call) = call(record) else {
            let held = HOLDERS.split_whitespace().filter_map(|key| record.get(key));
            let inner = record.as_array().into_iter().flatten().chain(held);
            return inner.for_each(|it| self.record(it, line));
        };
        let id = first(record, "tool_use_id call_id callID tool_id id");
        if id.is_some_and(|id| !self.seen.insert(format!("{id} {call}"))) {
            return;
        }
        self.calls += 1;
        self.hits.extend(match judge(self.policy, &call) {
            Ruling::Allow => None,
            Ruling::Ask(why) => Some(Rule::ToolNeedsConsent.at(line, Level::Medium, why)),
            Ruling::Deny(why) => Some(Rule::ToolDenied.at(line, Level::High, why)),
        });
        let arguments = first(record, "tool_input input arguments args parameters");
        let arguments = arguments.unwrap_or(&record["state"]["input"]).to_string();
        self.hits.extend(credentials(&arguments).first().map(|found| {
            Rule::Secret.at(
                line,
                Level::Critical,
                format!("the MCP tool {call} was given {}", found.kind),
            )
        }));
    }
}

fn first<'a>(record: &'a Value, keys: &str) -> Option<&'a Value> {
    keys.split(' ').find_map(|key| record.get(key))
}

/// The call of an MCP tool that a record is, in any agent's format.
fn call(record: &Value) -> Option<ToolCall> {
    let text = |key| record[key].as_str();
    if let Some(tool) = text("tool") {
        return match (text("server"), text("type")) {
            (Some(server), _) => Some(ToolCall::new(Some(server), tool)),
            (_, Some("tool")) => ToolCall::joined(tool, "_").filter(|_| !among(OPENCODES, tool)),
            _ => ToolCall::named(tool).or_else(|| ToolCall::joined(tool, "/")),
        };
    }
    let Some(name) = text("name") else { return ToolCall::from_hook(record) };
    match text("namespace").and_then(|it| it.strip_prefix("mcp__")) {
        Some(server) => Some(ToolCall::new(Some(server.trim_end_matches("__")), name)),
        None => ToolCall::named(name).or_else(|| ToolCall::from_hook(record)),
    }
}
