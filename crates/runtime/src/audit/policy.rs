//! Which MCP tools may be called. Nothing here does I/O.

use omac_manifest::McpPolicy;
use serde_json::Value;

/// The server whose tools need no entry under `allow`.
const OWN: &str = "omac";
/// How many ways of parting one name are tried.
const READINGS: usize = 16;

/// A call of an MCP tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// Each server and tool that its name can stand for. The server is `None` if it is not told.
    readings: Vec<(Option<String>, String)>,
}

/// What the policy says of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Ruling {
    /// It has no objection. The agent's own permissions still apply.
    Allow,
    /// A person must agree, for this reason.
    Ask(String),
    /// It must not be made, for this reason.
    Deny(String),
}

impl ToolCall {
    /// A call of a server's tool.
    pub fn new(server: Option<&str>, tool: &str) -> Self {
        Self { readings: vec![(server.map(Into::into), tool.into())] }
    }

    /// The call that any agent's pre-tool hook is told of, or `None` if it is not to an MCP tool.
    pub fn from_hook(input: &Value) -> Option<Self> {
        let context = &input["mcp_context"];
        if let Some(server) = context["server_name"].as_str() {
            return Some(Self::new(
                Some(server),
                context["tool_name"].as_str().unwrap_or_default(),
            ));
        }
        let name = input["tool_name"].as_str().or(input["toolName"].as_str())?;
        if let Some(servers) = input["mcp_servers"].as_array() {
            let reading = |server: &Value| {
                let tool = name.strip_prefix(server.as_str()?)?.strip_prefix('_')?;
                Some((server.as_str().map(Into::into), tool.into()))
            };
            return Self::of(servers.iter().filter_map(reading));
        }
        let server = input["mcp_server_name"].as_str();
        let is_cursors =
            input["hook_event_name"].as_str().is_some_and(|it| it.ends_with("MCPExecution"));
        match name.strip_prefix("MCP:") {
            Some(tool) => Some(Self::new(server, tool)),
            None if is_cursors || server.is_some() => Some(Self::new(server, name)),
            None => Self::named(name),
        }
    }

    /// The call of `mcp__server__tool`, or of Gemini CLI's `mcp_server_tool`.
    pub fn named(name: &str) -> Option<Self> {
        let (rest, separator) = match name.strip_prefix("mcp__") {
            Some(rest) => (rest, "__"),
            None => (name.strip_prefix("mcp_")?, "_"),
        };
        Self::joined(rest, separator).or(Some(Self::new(None, rest)))
    }

    /// The call of a server and a tool whose names are joined, and may hold the separator.
    pub(super) fn joined(name: &str, separator: &str) -> Option<Self> {
        let reading = |(at, _)| (Some(name[..at].into()), name[at + separator.len()..].into());
        Self::of(name.match_indices(separator).map(reading))
    }

    fn of(readings: impl Iterator<Item = (Option<String>, String)>) -> Option<Self> {
        Some(Self { readings: readings.take(READINGS).collect() })
            .filter(|it| !it.readings.is_empty())
    }
}

/// Its name as a pattern would have it: `server/tool`.
impl std::fmt::Display for ToolCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some((server, tool)) = self.readings.first() else { return Ok(()) };
        write!(f, "{:.80}/{tool:.80}", server.as_deref().unwrap_or("?"))
    }
}

/// Judges a call: `deny` comes first, then `ask`, then `allow`.
pub fn judge(policy: &McpPolicy, call: &ToolCall) -> Ruling {
    let readings =
        call.readings.iter().map(|(server, tool)| (server.as_deref().map(plain), plain(tool)));
    let readings: Vec<_> = readings.collect();
    // The first pattern that matches, if a server that is not told is taken to match or not to.
    let first = |patterns: &[String], untold: bool| {
        let matching = patterns.iter().find(|pattern| {
            let (servers, tools) = McpPolicy::parts(pattern);
            let (servers, tools) = (plain(servers), plain(tools));
            readings.iter().any(|(server, tool)| {
                server.as_ref().map_or(untold || servers == "*", |it| fits(&servers, it))
                    && fits(&tools, tool)
            })
        });
        matching.cloned()
    };
    let is_own = readings.first().is_some_and(|(server, _)| server.as_deref() == Some(OWN));
    let is_allowed =
        |untold| is_own || policy.allow.as_ref().is_none_or(|it| first(it, untold).is_some());
    let place = "in the project's .omac/config.yaml";
    if let Some(pattern) = first(&policy.deny, false) {
        Ruling::Deny(format!(
            "the MCP tool {call} is denied by `{pattern}` under `mcp.deny` {place}"
        ))
    } else if let Some(pattern) = first(&policy.ask, false) {
        Ruling::Ask(format!(
            "the MCP tool {call} needs a person's consent, by `{pattern}` under `mcp.ask` {place}"
        ))
    } else if !is_allowed(true) && first(&policy.ask, true).is_none() {
        Ruling::Deny(format!("the MCP tool {call} is not under `mcp.allow` {place}"))
    } else if !is_allowed(false) || first(&policy.deny, true).or(first(&policy.ask, true)).is_some()
    {
        Ruling::Ask(format!(
            "the agent does not say which server has the MCP tool {call}, and `mcp` {place} depends on that"
        ))
    } else {
        Ruling::Allow
    }
}

/// A name without what agents change in it: some write `my-server` and `my.server` as `my_server`.
fn plain(name: &str) -> String {
    let kept =
        |c: char| if c.is_ascii_alphanumeric() || c == '*' { c.to_ascii_lowercase() } else { '_' };
    name.trim().chars().map(kept).collect()
}

/// Whether `name` is `pattern` with some text for each `*`.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|it| it.strip_suffix(end));
    middle.split('*').fold(between, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}
