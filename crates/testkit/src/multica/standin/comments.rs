//! Comments, and whom each one starts.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde_json::{Value, json};

use super::routes::Call;
use super::world::{Actor, Answer, World, copy, find, having, items, now, ok, require, text};
use crate::multica::Response;

/// A link to somebody, anywhere in the raw text.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[.+?\]\(mention://(agent|squad|member|all)/([[:xdigit:]-]+|all)\)").unwrap()
});

/// The ids that a comment mentions, of agents and of others.
fn mentions(comment: &Value) -> Vec<Value> {
    MENTION.captures_iter(text(&comment["content"])).map(|found| found[2].into()).collect()
}

impl World {
    /// Stores a comment. It starts nobody.
    pub fn post(&mut self, issue: usize, actor: &Actor, input: &Value) -> Value {
        let mut comment = self.record(json!({
            "issue_id": self.issues[issue]["id"], "author_type": actor.kind, "author_id": actor.id,
            "content": text(&input["content"]).replace('\0', ""),
            "type": input["type"].as_str().unwrap_or("comment"),
            "parent_id": input["parent_id"], "updated_at": now(), "revision": 1, "reactions": [],
        }));
        if let Some(run) = actor.run {
            comment["source_task_id"] = self.runs[run]["id"].clone();
        }
        self.attach(&input["attachment_ids"], "comment_id", &comment["id"], &comment["issue_id"]);
        comment["attachments"] = having(&self.attachments, "comment_id", &comment["id"]).into();
        self.comments.push(comment.clone());
        let revision = self.revise(issue);
        self.emit(
            "comment:created",
            actor,
            json!({"comment": comment, "issue_revision": revision}),
        );
        comment
    }

    /// The ids of those whom a comment starts, if they are agents.
    pub fn started_by(&self, comment: &Value) -> Vec<Value> {
        let first_word = text(&comment["content"]).split_whitespace().next().unwrap_or_default();
        if first_word.eq_ignore_ascii_case("/note") {
            return Vec::new();
        }
        let named = mentions(comment);
        if !named.is_empty() || comment["author_type"] != "member" {
            return named;
        }
        let parent_of = |it: &Value| self.comments.iter().find(|up| up["id"] == it["parent_id"]);
        let Some(parent) = parent_of(comment) else {
            let issue = having(&self.issues, "id", &comment["issue_id"]);
            return issue.iter().map(|issue| issue["assignee_id"].clone()).collect();
        };
        if parent["author_type"] == "agent" {
            return vec![parent["author_id"].clone()];
        }
        let root = std::iter::successors(Some(parent), |it| parent_of(it)).last().unwrap();
        let started = having(&self.runs, "trigger_comment_id", &root["id"]);
        mentions(root).into_iter().chain(started.iter().map(|it| it["agent_id"].clone())).collect()
    }

    /// Starts an agent because of a comment.
    pub fn enqueue_for(&mut self, comment: &Value, agent: &Value) {
        let more = json!({"kind": "comment", "trigger_comment_id": comment["id"]});
        self.enqueue(&comment["issue_id"], agent, more);
    }

    fn route(&mut self, comment: &Value, suppressed: &[Value]) {
        for agent in self.started_by(comment).iter().filter(|it| !suppressed.contains(it)) {
            self.enqueue_for(comment, agent);
        }
    }
}

/// When a record was made, to the millisecond, as its id says.
pub fn made(record: &Value) -> i64 {
    i64::from_str_radix(&text(&record["id"]).replace('-', "")[..12], 16).unwrap()
}

pub fn list(world: &mut World, call: &Call) -> Answer {
    let issue = &world.issues[world.issue(call.ids[0])?];
    let mut comments = having(&world.comments, "issue_id", &issue["id"]);
    if let Some(since) = call.input["since"].as_str() {
        let since = since.parse::<Timestamp>();
        let since = since.map_err(|_| Response::error(400, "invalid since parameter"))?;
        comments.retain(|comment| made(comment) >= since.as_millisecond());
    }
    ok(comments.split_off(comments.len().saturating_sub(2000)))
}

pub fn timeline(world: &mut World, call: &Call) -> Answer {
    let issue = &world.issues[world.issue(call.ids[0])?]["id"];
    let mut entries = having(&world.activities, "issue_id", issue);
    for comment in having(&world.comments, "issue_id", issue) {
        let mut entry = json!({
            "type": "comment", "comment_type": comment["type"],
            "actor_type": comment["author_type"], "actor_id": comment["author_id"],
        });
        copy(&comment, &mut entry, "id created_at updated_at content revision source_task_id");
        entries.push(entry);
    }
    entries.sort_by(|a, b| text(&a["id"]).cmp(text(&b["id"])));
    ok(entries)
}

pub fn create(world: &mut World, Call { ids, input, actor, .. }: &Call) -> Answer {
    let at = world.issue(ids[0])?;
    let issue = &world.issues[at]["id"];
    require(!text(&input["content"]).replace('\0', "").is_empty(), "content is required")?;
    let kind = input["type"].as_str().unwrap_or("comment");
    require(["comment", "progress_update"].contains(&kind), "invalid comment type")?;
    let parent = &input["parent_id"];
    let here = having(&world.comments, "id", parent).iter().any(|it| it["issue_id"] == *issue);
    require(parent.is_null() || here, "invalid parent comment")?;
    if let Some(run) = actor.run.map(|run| &world.runs[run]).filter(|it| it["issue_id"] == *issue)
        && run.get("trigger_comment_id").is_some_and(|trigger| trigger != parent)
    {
        return Err(Response::error(409, "a run that a comment started must reply under it"));
    }
    let comment = world.post(at, actor, input);
    world.route(&comment, items(&input["suppress_agent_ids"]));
    Ok(Response::of(201, comment))
}

pub fn change(world: &mut World, call: &Call) -> Answer {
    let at = find(&world.comments, call.ids[0], "comment")?;
    if call.request.method == "DELETE" {
        world.cancel_where(|run| run["trigger_comment_id"] == call.ids[0]);
        let issue = world.comments.remove(at)["issue_id"].clone();
        let event = json!({"comment_id": call.ids[0], "issue_id": issue});
        world.emit("comment:deleted", &call.actor, event);
        return Ok(Response::plain(204, ""));
    }
    require(!text(&call.input["content"]).is_empty(), "content is required")?;
    if world.comments[at]["content"] != call.input["content"] {
        // Anybody's token will do. The author stays, and the run is kept only if it is the author's.
        let comment = &mut world.comments[at];
        comment["content"] = call.input["content"].clone();
        comment["updated_at"] = now().into();
        comment["revision"] = (comment["revision"].as_u64().unwrap() + 1).into();
        comment.as_object_mut().unwrap().remove("source_task_id");
        if let Some(run) = call.actor.run.filter(|_| comment["author_id"] == call.actor.id) {
            comment["source_task_id"] = world.runs[run]["id"].clone();
        }
        world.cancel_where(|run| run["trigger_comment_id"] == call.ids[0]);
        let comment = world.comments[at].clone();
        world.emit("comment:updated", &call.actor, json!({"comment": comment}));
        world.route(&comment, &[]);
    }
    ok(world.comments[at].clone())
}
