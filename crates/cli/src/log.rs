//! Progress and notices on stderr, as lines of text or of JSON.

use std::fmt::Write;
use std::path::Path;
use std::time::Instant;

use clap::ValueEnum;
use omac_runtime::text::{inert, inert_json};
use omac_runtime::{Progress, Project, Watcher};
use serde::Serialize;

use crate::output::note;
use crate::watch;

/// How to write progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    /// Lines for people
    Text,
    /// One JSON object on each line
    Json,
}

#[derive(Clone, Copy, Debug)]
pub struct Log {
    format: LogFormat,
    started: Instant,
}

#[derive(Serialize)]
struct Line<T> {
    #[serde(flatten)]
    event: T,
    timestamp: String,
}

fn json_line(event: impl Serialize, at: jiff::Timestamp) -> String {
    inert_json(
        serde_json::to_string(&Line { event, timestamp: at.to_string() }).unwrap_or_default(),
    )
}

impl Log {
    pub fn new(format: LogFormat) -> Self {
        Self { format, started: Instant::now() }
    }

    pub fn is_text(self) -> bool {
        self.format == LogFormat::Text
    }

    /// Says something that is not an event of the delivery.
    pub fn say(self, event: &str, level: &str, message: &str) {
        let message = inert(message);
        match self.format {
            LogFormat::Text => note(message.trim_end()),
            LogFormat::Json => {
                let event = serde_json::json!({"event": event, "level": level, "reason": message});
                note(json_line(event, jiff::Timestamp::now()));
            }
        }
    }

    pub fn notices(self, notices: impl IntoIterator<Item = impl AsRef<str>>) {
        for notice in notices {
            self.say("notice", "warning", &format!("Note: {}", notice.as_ref()));
        }
    }
}

impl Watcher for Log {
    fn begins(&mut self, project: &Project, manifest: &Path) {
        if self.is_text() {
            watch::beside(project, manifest);
        }
    }

    fn progress(&mut self, events: &[Progress]) {
        let seconds = self.started.elapsed().as_secs();
        let mut lines = String::new();
        for event in events.iter().filter(|event| !watch::shows(event)) {
            let _ = match self.format {
                LogFormat::Text => {
                    writeln!(lines, "[{:>2}:{:02}] {event}", seconds / 60, seconds % 60)
                }
                LogFormat::Json => {
                    let at = jiff::Timestamp::from_millisecond(event.at.cast_signed());
                    writeln!(lines, "{}", json_line(event, at.unwrap_or_default()))
                }
            };
        }
        if !lines.is_empty() {
            note(lines.trim_end());
        }
    }
}
