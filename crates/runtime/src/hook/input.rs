//! What a coding agent sends to a hook.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// The most that is read. A tool's arguments may hold a whole file.
const MOST_BYTES: u64 = 64 << 20;

/// A hook's input, in any agent's dialect. Every key is optional.
#[derive(Clone, Debug, Default)]
pub struct Input(Value);

/// The model's own words are passed over. Agents cut them, even within a surrogate pair.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
#[allow(dead_code, reason = "naming a key keeps it out of the rest")]
struct Sent {
    tool_input: Option<IgnoredAny>,
    last_assistant_message: Option<IgnoredAny>,
    prompt_response: Option<IgnoredAny>,
    #[serde(rename = "responsePreview")]
    response_preview: Option<IgnoredAny>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Input {
    /// Reads one JSON object, and does not wait for more.
    pub fn read(reader: impl Read) -> Result<Self> {
        let mut reader = BufReader::new(reader.take(MOST_BYTES));
        if reader.fill_buf().is_ok_and(|start| start.starts_with("\u{feff}".as_bytes())) {
            reader.consume(3);
        }
        let sent = Sent::deserialize(&mut serde_json::Deserializer::from_reader(reader));
        sent.map(|sent| Self(sent.rest.into())).map_err(|error| {
            Error::Request(format!(
                "the hook's input is not a JSON object of at most {} MiB ({error}); to try the \
                 hook by hand, give it `{{}}`",
                MOST_BYTES >> 20
            ))
        })
    }

    /// The folder that the agent works in.
    pub(super) fn folder(&self) -> &Path {
        let named = self.text(&["/cwd", "/workspace_roots/0"]);
        Path::new(named.unwrap_or("."))
    }

    /// The session's id, or nothing.
    pub(super) fn session(&self) -> &str {
        let id = self.text(&["/conversation_id", "/session_id", "/sessionId"]).unwrap_or_default();
        &id[..id.floor_char_boundary(200)]
    }

    /// What the person typed.
    pub(super) fn prompt(&self) -> &str {
        self.text(&["/prompt"]).unwrap_or_default()
    }

    /// Whether the agent says that a hook has made it go on.
    pub(super) fn is_continued(&self) -> bool {
        self.0["stop_hook_active"] == true || self.0["loop_count"].as_u64() > Some(0)
    }

    /// Whether the turn ended because the person stopped it, or with an error.
    pub(super) fn is_broken_off(&self) -> bool {
        matches!(self.0["status"].as_str(), Some("aborted" | "error"))
    }

    pub(super) fn names_a_tool(&self) -> bool {
        self.text(&["/tool_name", "/toolName"]).is_some()
    }

    pub(super) fn json(&self) -> &Value {
        &self.0
    }

    fn text(&self, pointers: &[&str]) -> Option<&str> {
        pointers.iter().filter_map(|it| self.0.pointer(it)?.as_str()).find(|it| !it.is_empty())
    }
}
