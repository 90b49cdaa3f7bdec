//! The habits of Multica that a client must allow for, in raw HTTP. With `OMAC_TEST_MULTICA` these
//! run against the real server, and without it they hold the stand-in to the same.

mod comments;
mod issues;
mod lab;
mod runs;
mod socket;

use omac_testkit::multica::{Api, Lab, wait_until};
use serde_json::{Value, json};

/// A script that leaves its token and process id in notes, and waits for `release("run")`.
const HOLD: &str = r#"
echo "$MULTICA_TOKEN" > "$NOTES/$MULTICA_TASK_ID.token"
echo $$ > "$NOTES/$MULTICA_TASK_ID.pid"
touch "$NOTES/$MULTICA_TASK_ID"
pause run
"#;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

/// An issue of the lab's project.
struct Issue<'a> {
    lab: &'a Lab,
    id: String,
}

fn assignee(agent: &str) -> Value {
    json!({"assignee_type": "agent", "assignee_id": agent})
}

fn with(mut fields: Value, name: &str, value: impl Into<Value>) -> Value {
    fields[name] = value.into();
    fields
}

/// An agent whose runs stay in the queue, since its daemon has stopped.
fn absent_agent(lab: &Lab, name: &str) -> String {
    if lab.runtime(1)["status"] == "online" {
        lab.stop_daemon(1);
    }
    lab.agent(name, 1, "true")
}

impl<'a> Issue<'a> {
    fn new(lab: &'a Lab, fields: Value) -> Self {
        let fields = with(with(fields, "title", "A task"), "project_id", &*lab.project);
        let made = lab.api.post("/api/issues", with(fields, "allow_duplicate", true));
        Self { lab, id: text(&made["id"]).into() }
    }

    fn path(&self, rest: &str) -> String {
        format!("/api/issues/{}{rest}", self.id)
    }

    #[track_caller]
    fn put(&self, fields: Value) -> Value {
        self.lab.api.put(&self.path(""), fields)
    }

    #[track_caller]
    fn say(&self, content: &str) -> Value {
        self.lab.api.post(&self.path("/comments"), json!({"content": content}))
    }

    fn runs(&self) -> Vec<Value> {
        self.lab.runs(&self.id)
    }

    /// One field of every run, oldest first.
    fn each(&self, field: &str) -> Vec<Value> {
        self.runs().iter().map(|run| run[field].clone()).collect()
    }

    #[track_caller]
    fn reaches(&self, statuses: &[&str]) {
        let mut last = Vec::new();
        wait_until(&format!("{statuses:?}"), || {
            let now = self.each("status");
            if now != last {
                eprintln!("{now:?}");
            }
            last = now;
            last == statuses
        });
    }

    fn cancel(&self, run: &Value) -> Value {
        self.lab.api.post(&self.path(&format!("/tasks/{}/cancel", text(&run["id"]))), json!({}))
    }

    /// A note of the latest run of [`HOLD`], once it is waiting.
    fn held(&self, note: &str) -> String {
        let run = self.runs().pop().unwrap();
        self.lab.await_note(text(&run["id"]));
        let file = self.lab.notes.join(format!("{}.{note}", text(&run["id"])));
        std::fs::read_to_string(file).unwrap().trim().into()
    }

    /// That run, as a caller.
    fn run_api(&self) -> Api {
        self.lab.api.with_token(&self.held("token"))
    }
}
