//! The end of what a run said and did.

use std::collections::VecDeque;

use super::Message;

/// The most that is kept.
const MOST_BYTES: usize = 256 << 10;

/// The last entries of a transcript, as text.
#[derive(Debug, Default)]
pub(super) struct Transcript {
    entries: VecDeque<(String, String)>,
    bytes: usize,
}

impl Transcript {
    /// Adds an entry of `run`. Secrets must have been masked, since it may be cut.
    pub fn add(&mut self, run: &str, mut text: String) {
        text.drain(..text.ceil_char_boundary(text.len().saturating_sub(MOST_BYTES / 2)));
        self.bytes += text.len() + run.len();
        self.entries.push_back((run.into(), text));
        while self.bytes > MOST_BYTES
            && let Some((run, text)) = self.entries.pop_front()
        {
            self.bytes -= text.len() + run.len();
        }
    }

    /// The entries of these runs, a line or more each.
    pub fn of(&self, runs: &[String]) -> String {
        let entries =
            self.entries.iter().filter(|(run, text)| runs.contains(run) && !text.is_empty());
        entries.flat_map(|(_, text)| [text, "\n"]).collect()
    }
}

impl Message {
    /// The entry as text.
    pub(super) fn text(&self) -> String {
        let call = (!self.input.is_null()).then(|| format!("{} {}", self.tool, self.input));
        let parts = [&self.content, call.as_ref().unwrap_or(&self.output)];
        parts.map(|part| part.trim_end()).join("\n").trim_matches('\n').into()
    }
}
