//! What each program needs, in its own format.

use serde::Serialize;
use serde_json::{Value, json};

use super::entry::{Entry, Name};
use super::sealed::seal;

/// A program that omac can be plugged into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Target {
    /// Claude Code.
    ClaudeCode,
    /// Codex.
    Codex,
    /// OpenCode.
    Opencode,
    /// Gemini CLI.
    Gemini,
    /// Cursor.
    Cursor,
    /// ZCode.
    Zcode,
    /// GitHub Actions.
    Github,
}

/// One thing that a target needs.
#[derive(Clone, Debug)]
pub(super) enum Piece {
    Hook(Entry),
    /// The MCP server, in each place where the program would find it. The first is the default.
    Server(Vec<Entry>),
    /// A setting without which none of the hooks under these keys run.
    Switch(Entry, &'static [&'static str]),
    /// A plugin or a workflow, as its path and text.
    File(String, String),
    /// The skill, at this path. Targets share it.
    Skill(&'static str),
}

/// The longest that the Stop hook and the `verify` tool may take. The hook gives up before that.
const VERIFY_SECONDS: u32 = 600;
/// What the server needs of the variables that Codex keeps from it.
const CODEX_VARIABLES: &str = "OMAC_TASK OMAC_RESULT XDG_CONFIG_HOME XDG_STATE_HOME VIRTUAL_ENV";
const SHARED_SKILL: Piece = Piece::Skill(".agents/skills/omac/SKILL.md");
const CLAUDE_EVENTS: [&str; 3] = ["UserPromptSubmit", "PreToolUse", "Stop"];

pub(super) fn skill() -> String {
    seal(include_str!("files/skill.md"))
}

/// What a program adds to a settings file that lacks it, which would then look edited.
pub(super) fn header(file: &'static str) -> Option<Entry> {
    let schema = json!("https://opencode.ai/config.json");
    file.contains("opencode.json").then(|| member(file, &[], "$schema", schema))
}

impl Target {
    /// Every target.
    pub const ALL: [Self; 7] = {
        use Target::*;
        [ClaudeCode, Codex, Opencode, Gemini, Cursor, Zcode, Github]
    };

    /// Its name on the command line.
    pub fn name(self) -> String {
        crate::text::tag(&self)
    }

    /// What it needs. `folder` is the project's place in its repository, empty for the top.
    pub(super) fn pieces(self, folder: &str) -> Vec<Piece> {
        let stdio = json!({"type": "stdio", "command": "omac", "args": ["mcp"]});
        let bare = json!({"command": "omac", "args": ["mcp"]});
        let millis = VERIFY_SECONDS * 1000;
        let groups = |file, path, events, matcher: &str, more: fn(&str, u32) -> Value| {
            self.hooks(file, path, events, |hook, command, seconds| {
                let handler =
                    with(json!({"type": "command", "command": command}), more(hook, seconds));
                let group =
                    if hook == "pre-tool" { json!({"matcher": matcher}) } else { json!({}) };
                with(group, json!({"hooks": [handler]}))
            })
        };
        let like_claude = |file| {
            groups(file, &["hooks"], CLAUDE_EVENTS, "mcp__.*", |_, it| json!({"timeout": it}))
        };
        match self {
            Self::ClaudeCode => {
                let server = Piece::Server(vec![server(".mcp.json", &["mcpServers"], stdio)]);
                let skill = Piece::Skill(".claude/skills/omac/SKILL.md");
                [like_claude(".claude/settings.json"), vec![server, skill]].concat()
            }
            Self::Codex => {
                // Unless calls are approved, `codex exec` refuses them.
                let more = json!({
                    "tool_timeout_sec": VERIFY_SECONDS,
                    "default_tools_approval_mode": "approve",
                    "env_vars": CODEX_VARIABLES.split(' ').collect::<Vec<_>>(),
                });
                let server = server(".codex/config.toml", &["mcp_servers"], with(bare, more));
                let rest = vec![Piece::Server(vec![server]), SHARED_SKILL];
                [like_claude(".codex/hooks.json"), rest].concat()
            }
            Self::Opencode => {
                let value = json!({"type": "local", "command": ["omac", "mcp"], "timeout": millis});
                let files = "opencode.json opencode.jsonc .opencode/opencode.json \
                             .opencode/opencode.jsonc";
                let places = files.split(' ').map(|file| server(file, &["mcp"], value.clone()));
                let plugin = seal(include_str!("files/opencode.mjs"));
                let plugin = Piece::File(".opencode/plugins/omac.js".into(), plugin);
                vec![plugin, Piece::Server(places.collect()), SHARED_SKILL]
            }
            Self::Gemini => {
                let (file, events) =
                    (".gemini/settings.json", ["BeforeAgent", "BeforeTool", "AfterAgent"]);
                let hooks = groups(
                    file,
                    &["hooks"],
                    events,
                    "mcp_.*",
                    |hook, seconds| json!({"name": format!("omac-{hook}"), "timeout": seconds * 1000}),
                );
                let server = Piece::Server(vec![server(file, &["mcpServers"], bare)]);
                [hooks, vec![server, SHARED_SKILL]].concat()
            }
            Self::Cursor => {
                let (file, events) =
                    (".cursor/hooks.json", ["beforeSubmitPrompt", "beforeMCPExecution", "stop"]);
                let hooks = self.hooks(file, &["hooks"], events, |hook, command, seconds| {
                    let more = match hook {
                        "pre-tool" => json!({"failClosed": true}),
                        "stop" => json!({"loop_limit": 10}),
                        _ => json!({}),
                    };
                    with(json!({"command": command, "timeout": seconds}), more)
                });
                let version = Piece::Switch(member(file, &[], "version", json!(1)), &["hooks"]);
                // Cursor starts servers in another folder.
                let value = with(stdio, json!({"args": ["mcp", "--dir", "${workspaceFolder}"]}));
                let server =
                    Piece::Server(vec![server(".cursor/mcp.json", &["mcpServers"], value)]);
                [vec![version], hooks, vec![server, SHARED_SKILL]].concat()
            }
            Self::Zcode => {
                let (file, path) = (".zcode/config.json", &["hooks", "events"]);
                let hooks =
                    groups(file, path, CLAUDE_EVENTS, "mcp__.*", |hook, seconds| match hook {
                        "pre-tool" => json!({"timeout": seconds, "onError": "deny"}),
                        _ => json!({"timeout": seconds}),
                    });
                let enabled = Piece::Switch(member(file, &["hooks"], "enabled", json!(true)), path);
                // ZCode reads the second file only while the first names no server.
                let server = Piece::Server(vec![
                    server(
                        file,
                        &["mcp", "servers"],
                        with(stdio.clone(), json!({"timeoutMs": millis})),
                    ),
                    server(".agents/mcp.json", &["mcpServers"], stdio),
                ]);
                [vec![enabled], hooks, vec![server, SHARED_SKILL]].concat()
            }
            Self::Github => vec![workflow(folder)],
        }
    }

    /// The three hooks, for a program's events for a prompt, a tool call and a stop.
    fn hooks(
        self,
        file: &'static str,
        path: &[&'static str],
        events: [&'static str; 3],
        entry: impl Fn(&str, String, u32) -> Value,
    ) -> Vec<Piece> {
        let hooks = [("prompt", 30), ("pre-tool", 10), ("stop", VERIFY_SECONDS)];
        let piece = |(event, (hook, seconds))| {
            let start = format!("omac hook {hook}");
            let value = entry(hook, format!("{start} --agent {}", self.name()), seconds);
            let path = [path, &[event]].concat();
            Piece::Hook(Entry { file, path, name: Name::Command(start), value })
        };
        events.into_iter().zip(hooks).map(piece).collect()
    }

    /// What only a person can do for it.
    pub(super) fn next(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => {
                &["Start Claude Code here, trust the folder and approve the `omac` server."]
            }
            Self::Codex => &[
                "Start Codex here, trust the project, then trust the hooks under `/hooks`. Until then it skips them.",
            ],
            Self::Opencode => &["Restart OpenCode."],
            Self::Gemini => &["Start Gemini CLI here and trust the folder."],
            Self::Cursor => &[
                "Trust the workspace in Cursor, and turn the `omac` server on in its MCP settings.",
            ],
            Self::Zcode => &[
                "Trust the project's hooks in ZCode, with `zcode hooks trust review` or in its settings.",
            ],
            Self::Github => &[
                "Set the repository's Actions variables OMAC_GIT_URL and OMAC_GIT_REV to a git \
                 repository of omac and a full commit id in it. The workflow fails until then.",
                "Commit .omac/config.yaml to the base branch: the rules come from there, and a pull \
                 request that changes them fails.",
                "Require the `omac` check, and a review of changes to .github/, which a pull request \
                 can edit.",
            ],
        }
    }
}

fn member(file: &'static str, path: &[&'static str], key: &'static str, value: Value) -> Entry {
    Entry { file, path: path.into(), name: Name::Key(key), value }
}

fn server(file: &'static str, path: &[&'static str], value: Value) -> Entry {
    member(file, path, "omac", value)
}

/// The members of two objects.
fn with(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

fn workflow(folder: &str) -> Piece {
    let (name, folder) = match folder {
        "" => ("omac".into(), "."),
        _ => (format!("omac-{}", crate::folder::slug(folder)), folder),
    };
    // Actions would evaluate this even between quotes.
    let folder = Value::from(folder.replace("${{", "${{ '${{' }}")).to_string();
    let text = include_str!("files/workflow.yml")
        .replace("(name)", &name)
        .replace("(rust)", env!("CARGO_PKG_RUST_VERSION"))
        .replace("(folder)", &folder);
    Piece::File(format!(".github/workflows/{name}.yml"), seal(&text))
}
