//! What the server knows. Records are kept as the JSON that it answers with, oldest first.

use std::collections::HashMap;
use std::sync::mpsc::SyncSender;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::multica::Response;

/// An answer, or a refusal.
pub type Answer = Result<Response, Response>;

#[derive(Default)]
pub struct World {
    pub down: bool,
    /// The server runs, and its database does not.
    pub lacks_database: bool,
    pub violations: Vec<String>,
    pub member: Value,
    /// Each valid token, and the run that it belongs to, if any.
    pub tokens: HashMap<String, Option<usize>>,
    pub workspaces: Vec<Value>,
    pub projects: Vec<Value>,
    pub resources: Vec<Value>,
    pub runtimes: Vec<Value>,
    pub agents: Vec<Value>,
    /// Each agent's `custom_env`, by its id.
    pub environments: HashMap<String, Value>,
    pub skills: Vec<Value>,
    pub issues: Vec<Value>,
    pub issues_made: u64,
    pub comments: Vec<Value>,
    /// What has been done to issues, as entries of their timelines.
    pub activities: Vec<Value>,
    pub attachments: Vec<Value>,
    pub files: HashMap<String, Vec<u8>>,
    pub runs: Vec<Value>,
    /// The ids of the runs that get a new folder.
    pub fresh: Vec<Value>,
    /// When each deferred run is due.
    pub deferred: Vec<(usize, Instant)>,
    pub listeners: Vec<SyncSender<String>>,
}

/// Who does something.
#[derive(Clone)]
pub struct Actor {
    /// `member`, `agent` or `system`.
    pub kind: &'static str,
    pub id: Value,
    pub run: Option<usize>,
}

impl Actor {
    pub fn system() -> Self {
        Self { kind: "system", id: "".into(), run: None }
    }
}

/// A string, or an empty one for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's items, or none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The time, in whole seconds.
pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

/// A UUID of version 7. Those made in the same minute begin alike.
pub fn new_id() -> String {
    let now = Timestamp::now().as_nanosecond();
    let (millis, fraction) = (now / 1_000_000, now % 1_000_000 * 4096 / 1_000_000);
    let (variant, rest) = (fastrand::u16(0x8000..0xc000), fastrand::u64(..1 << 48));
    format!("{:08x}-{:04x}-7{fraction:03x}-{variant:x}-{rest:012x}", millis >> 16, millis & 0xffff)
}

/// Copies these fields, which are separated by spaces, where `from` has them.
pub fn copy(from: &Value, to: &mut Value, fields: &str) {
    for (field, value) in fields.split(' ').filter_map(|it| Some((it, from.get(it)?))) {
        to[field] = value.clone();
    }
}

/// The place of the record with this id.
pub fn find(records: &[Value], id: &str, what: &str) -> Result<usize, Response> {
    let found = records.iter().position(|record| record["id"] == id);
    found.ok_or_else(|| Response::error(404, &format!("{what} not found")))
}

/// The records in which `field` is `value`.
pub fn having(records: &[Value], field: &str, value: &Value) -> Vec<Value> {
    records.iter().filter(|record| record[field] == *value).cloned().collect()
}

/// Refuses with 400 unless something holds.
pub fn require(holds: bool, complaint: &str) -> Result<(), Response> {
    if holds { Ok(()) } else { Err(Response::error(400, complaint)) }
}

pub fn ok(body: impl Into<Value>) -> Answer {
    Ok(Response::of(200, body.into()))
}

impl World {
    pub fn workspace(&self) -> Value {
        self.workspaces.first().map(|it| it["id"].clone()).unwrap_or_default()
    }

    /// A new record of the workspace, with these fields.
    pub fn record(&self, mut fields: Value) -> Value {
        fields["id"] = new_id().into();
        fields["workspace_id"] = self.workspace();
        fields["created_at"] = now().into();
        fields
    }

    /// Issues a token, for the member or for a run.
    pub fn token(&mut self, prefix: &str, run: Option<usize>) -> String {
        let token = format!("{prefix}{:032x}{:08x}", fastrand::u128(..), fastrand::u32(..));
        self.tokens.insert(token.clone(), run);
        token
    }

    /// The agent of a run, as an actor.
    pub fn actor_of(&self, run: usize) -> Actor {
        Actor { kind: "agent", id: self.runs[run]["agent_id"].clone(), run: Some(run) }
    }

    /// Tells those who listen now. One that has fallen behind is dropped.
    pub fn emit(&mut self, kind: &str, actor: &Actor, payload: Value) {
        let frame = json!({"actor_id": actor.id, "actor_type": actor.kind, "payload": payload, "type": kind});
        let frame = frame.to_string();
        self.listeners.retain(|listener| listener.try_send(frame.clone()).is_ok());
    }

    /// Adds an entry to an issue's timeline.
    pub fn log(&mut self, issue: &Value, actor: &Actor, action: &str, details: Value) {
        let entry = self.record(json!({
            "type": "activity", "issue_id": issue, "actor_type": actor.kind, "actor_id": actor.id,
            "action": action, "details": details,
        }));
        self.emit("activity:created", actor, json!({"issue_id": issue, "entry": entry}));
        self.activities.push(entry);
    }

    /// Counts a change to an issue, and gives its new revision.
    pub fn revise(&mut self, issue: usize) -> u64 {
        let issue = &mut self.issues[issue];
        let revision = issue["revision"].as_u64().unwrap_or_default() + 1;
        issue["revision"] = revision.into();
        issue["updated_at"] = now().into();
        issue["last_activity_at"] = format!("{:.6}", Timestamp::now()).into();
        revision
    }

    /// The place of the issue with this id or key.
    pub fn issue(&self, name: &str) -> Result<usize, Response> {
        let by_key = self.issues.iter().position(|issue| issue["identifier"] == name);
        by_key.map_or_else(|| find(&self.issues, name, "issue"), Ok)
    }
}
