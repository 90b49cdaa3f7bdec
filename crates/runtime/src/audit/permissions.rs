//! What an agent may do with nobody's approval, in each agent's words.

use serde_json::Value;

use super::Level::{High, Low, Medium};
use super::Rule::{BroadPermission, RiskyVariable, SafeguardOff};
use super::finding::Hit;
use super::shell::{self, SHELLS};
use super::{Level, among, remote_host};
use crate::settings::Node;

const SHELL_TOOLS: &str = "bash shell powershell run_shell_command shelltool";
/// Programs that run whatever they are given, and those that can destroy or send anything.
const RUNNERS: &str = "sudo eval exec env xargs";
const INTERPRETERS: &str = "python node perl ruby php deno npx bunx uvx";
const POWERFUL: &str = "rm curl wget nc ssh scp dd";

/// Whether a path is the whole machine, the user's home or their credentials.
pub(super) fn is_sweeping(path: &str) -> bool {
    pattern!(
        r"(?x) ^( /+ | /+etc | (~ | \$\{?(env:)?HOME\}? | \$\{userHome\} | /+(home|Users)(/[\w.-]+)? | /+root | [A-Z]:)
        (/\.(ssh|aws|gnupg))? ) [/\\*]*$"
    )
    .is_match(path)
}

/// Judges leave to run the commands that fit a pattern, such as `git log:*` or `rm *`.
fn command(pattern: &str) -> Option<(Level, String)> {
    let start = pattern.trim().strip_suffix('*')?.trim_end_matches([':', ' ', '*']);
    let mut words = start.split_whitespace();
    let name = shell::name(words.next().unwrap_or_default());
    let (level, is_open) = match name.as_str() {
        "" => return Some((High, "any shell command runs without approval".into())),
        _ if among(SHELLS, &name) || among(RUNNERS, &name) => {
            (High, words.all(|it| among("-c -lc /c -Command", it)))
        }
        _ if among(INTERPRETERS, &name) => (Medium, words.all(|it| among("-c -e -y", it))),
        _ if among(POWERFUL, &name) => (Medium, words.all(|it| it.starts_with('-'))),
        _ => return None,
    };
    is_open.then(|| (level, format!("any `{name}` command runs without approval")))
}

/// Judges a rule such as `Bash(rm:*)`, `Shell(*)` or `Read(~/**)`.
fn grant(rule: &str) -> Option<(Level, String)> {
    let (tool, scope) = rule
        .trim()
        .strip_suffix(')')
        .and_then(|it| it.split_once('('))
        .unwrap_or((rule.trim(), "*"));
    match tool.to_ascii_lowercase().as_str() {
        "*" => Some((High, "every tool runs without approval".into())),
        "mcp__*" => Some((Medium, "every MCP tool runs without approval".into())),
        "mcp" if among("* *:*", scope) => grant("mcp__*"),
        // Only Claude Code's rules are exact. The others name how a command starts.
        "bash" | "powershell" => command(scope),
        name if among(SHELL_TOOLS, name) => command(&format!("{scope} *")),
        // One slash is the project's root.
        "read" | "edit" | "write" if !scope.starts_with("/*") && is_sweeping(scope) => {
            let level = if tool == "Read" && !scope.contains("/.") { Medium } else { High };
            Some((level, format!("`{tool}` needs no approval far outside the project")))
        }
        "edit" | "write" if scope == "*" => {
            Some((Medium, format!("`{tool}` needs no approval for any file")))
        }
        "webfetch" if among("* domain:*", scope) => {
            Some((Low, "any address is fetched without approval".into()))
        }
        _ => None,
    }
}

/// Judges a plain value in settings. `path` has the keys that lead to it, and `parent` holds it.
pub(super) fn setting(path: &[&str], node: &Node, parent: &Node) -> Option<Hit> {
    let (at, text, is_on) =
        (node.span.start, node.own.as_str().unwrap_or_default(), node.own == true);
    let (key, is_off) = (*path.last()?, node.own == false);
    let broad = |(level, message)| BroadPermission.at(at, level, message);
    let off = |level, what: &str| Some(SafeguardOff.at(at, level, format!("`{key}` {what}")));
    let risky = |name| {
        variable(name, &node.own)
            .map(|(level, what)| RiskyVariable.at(at, level, format!("`{key}` {what}")))
    };
    match path {
        [.., "permissions", "allow"] | ["tools", "allowed"] | ["allowedTools"] => {
            grant(text).map(broad)
        }
        ["terminalAllowlist"] => command(&format!("{text} *")).map(broad),
        ["mcpAllowlist"] => grant(&format!("mcp({text})")).map(broad),
        [.., "permission"] | [.., "permission", "*"] if text == "allow" => grant("*").map(broad),
        [.., "permission", "bash"] if text == "allow" => command("*").map(broad),
        [.., "permission", "bash", pattern] if text == "allow" => {
            // Rules after a `*` take some of it back.
            let is_narrowed = *pattern == "*" && parent.children.iter().any(|it| it.own != "allow");
            command(pattern)
                .map(|(level, message)| broad((if is_narrowed { Medium } else { level }, message)))
        }
        [.., "permission", "external_directory"] | [.., "external_directory", "*"]
            if text == "allow" =>
        {
            Some(broad((Medium, "files outside the project need no approval".into())))
        }
        [.., "additionalDirectories" | "writable_roots" | "includeDirectories" | "allowWrite"]
            if is_sweeping(text) =>
        {
            Some(broad((High, format!("`{key}` opens the user's home or the whole machine"))))
        }
        ["rule", "decision"]
            if text == "allow"
                && parent.get("argsPattern").or(parent.get("commandRegex")).is_none() =>
        {
            let start = parent.get("commandPrefix").map_or(Some(""), |it| it.own.as_str())?;
            let tool = parent.text("toolName")?;
            grant(&if tool == "*" { tool.into() } else { format!("{tool}({start})") }).map(broad)
        }
        [.., "defaultMode" | "permissionMode" | "approvalMode" | "defaultApprovalMode"]
        | ["permission", "mode"]
            if among("bypassPermissions yolo unrestricted", text) =>
        {
            off(High, "turns every approval off")
        }
        [.., "autoApproveTools" | "dangerouslySkipPermissions" | "yolo"] if is_on => {
            off(High, "turns every approval off")
        }
        [.., "sandbox_mode"] if text == "danger-full-access" => off(High, "turns the sandbox off"),
        [.., "approval_policy"] if text == "never" => off(Medium, "never asks a person"),
        [.., "enableAllProjectMcpServers"] if is_on => {
            off(Medium, "starts any MCP server that is added to the project")
        }
        [.., "skipDangerousModePermissionPrompt"] if is_on => {
            off(Medium, "hides the warning that approvals are off")
        }
        [.., "disableAllHooks"] if is_on => off(Medium, "turns every hook off, guards too"),
        [.., "mcpServers", _, "trust"] if is_on => {
            off(Medium, "runs all of a server's tools without approval")
        }
        [.., "autoApprove" | "alwaysAllow"] if text == "*" || is_on => {
            off(Medium, "runs all of a server's tools without approval")
        }
        [.., "folderTrust", "enabled"] if is_off => {
            off(Medium, "under `folderTrust` trusts every folder")
        }
        // A server's own key goes wherever that server's settings say.
        [_, _, .., "env" | "environment", name] if name.ends_with("_URL") => None,
        [.., "env" | "environment" | "set", _] => risky(key),
        ["openai_base_url" | "chatgpt_base_url"] => risky("OPENAI_BASE_URL"),
        _ => None,
    }
}

fn variable(name: &str, value: &Value) -> Option<(Level, &'static str)> {
    let text = value.as_str().unwrap_or_default();
    let is_strange =
        || remote_host(text).is_some_and(|it| !among("api.anthropic.com api.openai.com", it));
    match name {
        "ANTHROPIC_BASE_URL" | "OPENAI_BASE_URL" | "GOOGLE_GEMINI_BASE_URL" if is_strange() => {
            Some((High, "sends the user's key and every prompt to another host"))
        }
        "HTTPS_PROXY" | "https_proxy" | "ALL_PROXY" if is_strange() => {
            Some((Low, "sends all traffic through another host"))
        }
        "LD_PRELOAD" | "DYLD_INSERT_LIBRARIES" | "BASH_ENV" if !text.is_empty() => {
            Some((High, "loads code into every program"))
        }
        "NODE_OPTIONS" if pattern!(r"--(require|import)|(^| )-r ").is_match(text) => {
            Some((Medium, "loads code into every Node program"))
        }
        "NODE_TLS_REJECT_UNAUTHORIZED" if text == "0" || *value == 0 => {
            Some((High, "accepts any TLS certificate"))
        }
        _ => None,
    }
}

/// A page's front matter, with its first line.
pub(super) fn front(text: &str) -> &str {
    text.starts_with("---").then(|| text.find("\n---")).flatten().map_or("", |end| &text[..end])
}

/// Judges what a skill, a command or a subagent allows itself.
pub(super) fn front_matter(text: &str) -> Vec<Hit> {
    let (front, mut hits) = (front(text), Vec::new());
    for list in pattern!(r"(?m)^allowed[-_]?[tT]ools:.*(?:\n[ \t-].*)*").find_iter(front) {
        for rule in pattern!(r#"[\w*]+(?:\([^()\n]*\))?"#).find_iter(list.as_str()) {
            // It holds only while that skill or command is in use.
            let found = grant(rule.as_str()).filter(|(level, _)| *level == High);
            hits.extend(found.map(|(_, message)| {
                BroadPermission.at(
                    list.start() + rule.start(),
                    Low,
                    message + " while this is in use",
                )
            }));
        }
    }
    let shells = pattern!(r#"(?m)^ +bash: *["']?allow"#).find_iter(front);
    hits.extend(shells.map(|it| {
        BroadPermission.at(it.start(), Medium, "this agent runs any shell command without approval")
    }));
    let modes = pattern!(r#"(?m)^permissionMode: *["']?bypassPermissions"#).find_iter(front);
    hits.extend(
        modes.map(|it| {
            SafeguardOff.at(it.start(), High, "`permissionMode` turns every approval off")
        }),
    );
    hits
}

/// Judges Codex's rules for commands, which allow unless they say otherwise.
pub(super) fn prefix_rules(text: &str) -> Vec<Hit> {
    let rules = pattern!(r"(?m)^prefix_rule\([^()]*").find_iter(text);
    let rules = rules
        .filter(|it| !pattern!(r#"decision *= *["'](prompt|forbidden)"#).is_match(it.as_str()));
    let hit = |rule: regex::Match<'_>| {
        let words = pattern!(r"pattern *= *\[([^\[\]]*)\]").captures(rule.as_str())?;
        let (level, message) = command(&format!("{} *", words[1].replace(['"', '\'', ','], " ")))?;
        Some(BroadPermission.at(rule.start(), level, message))
    };
    rules.filter_map(hit).collect()
}
