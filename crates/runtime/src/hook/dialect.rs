//! How each coding agent wants a hook's answer.

use serde_json::{Value, json};

use super::{Answer, Event, Input, words};

/// The coding agent that calls a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Claude Code.
    ClaudeCode,
    /// Codex.
    Codex,
    /// OpenCode, through the plugin that `omac plug` writes.
    Opencode,
    /// Gemini CLI.
    Gemini,
    /// Cursor.
    Cursor,
    /// ZCode.
    Zcode,
}

impl Dialect {
    /// Every agent.
    pub const ALL: [Self; 6] =
        [Self::ClaudeCode, Self::Codex, Self::Opencode, Self::Gemini, Self::Cursor, Self::Zcode];

    /// Its name on the command line and in the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Zcode => "zcode",
        }
    }

    /// The agent whose own keys `input` has, or else Claude Code.
    pub fn of(input: &Input) -> Self {
        let json = input.json();
        let has = |key| json.get(key).is_some();
        match json["hook_event_name"].as_str() {
            Some("BeforeAgent" | "BeforeTool" | "AfterAgent") => Self::Gemini,
            _ if has("cursor_version") || has("workspace_roots") => Self::Cursor,
            _ if has("hookEventName") => Self::Zcode,
            _ if has("turn_id") => Self::Codex,
            _ => Self::ClaudeCode,
        }
    }

    /// How often in a row it obeys a stop hook. One more would end the turn with nobody told.
    pub(super) fn most_rounds(self) -> u32 {
        match self {
            Self::Zcode => 3,
            Self::ClaudeCode | Self::Cursor => 8,
            _ => u32::MAX,
        }
    }

    /// What to print for `answer`, if anything.
    pub fn say(self, event: Event, answer: &Answer) -> Option<Value> {
        if self == Self::Cursor {
            return Some(for_cursor(event, answer));
        }
        let name = match event {
            Event::Prompt if self == Self::Gemini => "BeforeAgent",
            Event::Prompt => "UserPromptSubmit",
            Event::PreTool => "PreToolUse",
            Event::Stop => "Stop",
        };
        let context = |text: &str| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}});
        let permission = |decision: &str, text: &str| {
            json!({"hookSpecificOutput": {
                "hookEventName": name,
                "permissionDecision": decision,
                "permissionDecisionReason": text,
            }})
        };
        let mut said = match (&answer.agent, self) {
            (Told::Nothing, _) => json!({}),
            (Told::Context(text), _) if event == Event::Prompt => context(text),
            (Told::Context(text), Self::ClaudeCode) => context(text),
            // At a stop, the others hear nothing but a block.
            (Told::Context(text) | Told::Hold(text), _) => {
                json!({"decision": "block", "reason": text})
            }
            (Told::Ask(text) | Told::Deny(text), Self::Gemini) => {
                json!({"decision": "deny", "reason": text})
            }
            (Told::Ask(text), Self::ClaudeCode | Self::Zcode) => permission("ask", text),
            (Told::Ask(text) | Told::Deny(text), _) => permission("deny", text),
        };
        if let Some(text) = &answer.person {
            said["systemMessage"] = text.as_str().into();
        }
        (said != json!({})).then_some(said)
    }
}

/// What a hook has for the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Told {
    /// It may go on as it would have.
    #[default]
    Nothing,
    /// It should know this.
    Context(String),
    /// It may not finish yet.
    Hold(String),
    /// It may call the tool if the person agrees. An agent that cannot ask is refused.
    Ask(String),
    /// It may not call the tool.
    Deny(String),
}

/// Cursor shows the person nothing from a stop hook but the next message to the agent.
fn for_cursor(event: Event, answer: &Answer) -> Value {
    let permission = |decision: &str, text: &str| json!({"permission": decision, "user_message": text, "agent_message": text});
    match (event, &answer.agent) {
        (Event::Prompt, Told::Context(text)) => {
            json!({"continue": true, "additional_context": text})
        }
        (Event::Prompt, _) => json!({"continue": true}),
        (Event::PreTool, Told::Ask(text)) => permission("ask", text),
        (Event::PreTool, Told::Deny(text)) => permission("deny", text),
        (Event::PreTool, _) => json!({"permission": "allow"}),
        (Event::Stop, Told::Context(text) | Told::Hold(text)) => json!({"followup_message": text}),
        (Event::Stop, _) => match answer.person.as_ref().filter(|_| answer.is_news) {
            Some(text) => json!({"followup_message": words::pass_on(text)}),
            None => json!({}),
        },
    }
}
