//! The life of a run on the server, its own retries, and the routes that show and change runs.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::comments::made;
use super::routes::Call;
use super::world::{Actor, Answer, World, copy, find, having, items, now, ok, require, text};
use crate::multica::Response;

pub fn is_over(run: &Value) -> bool {
    matches!(text(&run["status"]), "completed" | "failed" | "cancelled")
}

fn is_pending(run: &Value) -> bool {
    matches!(text(&run["status"]), "queued" | "dispatched")
}

impl World {
    /// The agent with this id, unless it is archived.
    pub fn working_agent(&self, id: &Value) -> Option<&Value> {
        self.agents.iter().find(|agent| agent["id"] == *id && agent["archived_at"].is_null())
    }

    /// Adds a run with `more` fields. If the agent has one waiting on the issue, or is no agent,
    /// nothing happens and nobody is told.
    pub fn enqueue(&mut self, issue: &Value, agent: &Value, more: Value) -> Option<usize> {
        let runtime = &self.working_agent(agent)?["runtime_id"];
        let same = |run: &&Value| run["issue_id"] == *issue && run["agent_id"] == *agent;
        if self.runs.iter().filter(same).any(is_pending) {
            return None;
        }
        let mut run = self.record(json!({
            "agent_id": agent, "runtime_id": runtime, "issue_id": issue, "status": "queued",
            "priority": 0, "dispatched_at": null, "started_at": null, "completed_at": null,
            "result": null, "error": null, "attempt": 1, "max_attempts": 2, "kind": "direct",
            "attribution": {"evidence": {"kind": "issue_assignment", "ref_id": issue}},
        }));
        for (field, value) in more.as_object().unwrap() {
            match &**field {
                "retry_of_task_id" | "rerun_of_task_id" => {
                    run["attribution"][field] = value.clone()
                }
                _ => run[field] = value.clone(),
            }
        }
        let (at, queued) = (self.runs.len(), run["status"] == "queued");
        self.runs.push(run);
        if queued {
            self.advance(at, "queued", json!({}));
        }
        Some(at)
    }

    /// Sets a run's status and announces it, with `payload` added.
    pub fn advance(&mut self, at: usize, status: &str, mut payload: Value) {
        let run = &mut self.runs[at];
        run["status"] = status.into();
        match status {
            "queued" => {}
            "dispatched" => run["dispatched_at"] = now().into(),
            "running" => run["started_at"] = now().into(),
            _ => run["completed_at"] = now().into(),
        }
        // A run that was lost with its daemon keeps its token.
        if is_over(run) && run["failure_reason"] != "runtime_recovery" {
            self.tokens.retain(|_, run| *run != Some(at));
        }
        payload["task_id"] = run["id"].clone();
        let (event, last) =
            if status == "dispatched" { ("dispatch", "runtime_id") } else { (status, "status") };
        copy(run, &mut payload, &format!("agent_id issue_id {last}"));
        self.emit(&format!("task:{event}"), &Actor::system(), payload);
    }

    pub fn cancel_where(&mut self, chosen: impl Fn(&Value) -> bool) {
        for at in 0..self.runs.len() {
            if !is_over(&self.runs[at]) && chosen(&self.runs[at]) {
                self.advance(at, "cancelled", json!({}));
            }
        }
    }

    /// Has a run's agent say something on its issue.
    fn say(&mut self, at: usize, content: &str, kind: &str) {
        let run = &self.runs[at];
        let said =
            json!({"content": content, "type": kind, "parent_id": run["trigger_comment_id"]});
        if let Ok(issue) = self.issue(text(&run["issue_id"])) {
            self.post(issue, &self.actor_of(at), &said);
        }
    }

    pub fn complete(&mut self, at: usize, result: Value) {
        let run = self.runs[at].clone();
        let mut since = having(&self.comments, "issue_id", &run["issue_id"]);
        since.retain(|comment| made(comment) > made(&run));
        if !since.iter().any(|comment| comment["author_id"] == run["agent_id"]) {
            self.say(at, text(&result["output"]), "comment");
        }
        self.runs[at]["result"] = result;
        self.advance(at, "completed", json!({}));
        // What was said meanwhile is routed again, without its `suppress_agent_ids`.
        for comment in since.iter().filter(|comment| comment["author_type"] == "member") {
            if self.started_by(comment).contains(&run["agent_id"]) {
                self.enqueue_for(comment, &run["agent_id"]);
            }
        }
    }

    /// Fails a run, and retries it where the real server would. The retry has no handoff note.
    pub fn fail(&mut self, at: usize, reason: &str, error: &str) {
        self.runs[at]["failure_reason"] = reason.into();
        self.runs[at]["error"] = error.into();
        self.runs[at]["status"] = "failed".into();
        let run = self.runs[at].clone();
        let allowed = match reason {
            "agent_error.provider_network" => 3,
            "runtime_recovery" | "runtime_offline" | "timeout" => 2,
            _ => 1,
        };
        let attempt = run["attempt"].as_u64().unwrap() + 1;
        let mut retry = None;
        if attempt <= allowed {
            let mut more = json!({
                "attempt": attempt, "max_attempts": allowed, "parent_task_id": run["id"],
                "retry_of_task_id": run["id"],
                "status": if attempt == 3 { "deferred" } else { "queued" },
            });
            copy(&run, &mut more, "kind trigger_comment_id");
            retry = self.enqueue(&run["issue_id"], &run["agent_id"], more);
        }
        match retry {
            Some(retry) if attempt == 3 => {
                self.deferred.push((retry, Instant::now() + Duration::from_secs(1)));
            }
            Some(_) => {}
            None if reason == "runtime_recovery" => self.put_back(&run["issue_id"]),
            None => self.say(at, error, "system"),
        }
        let payload = json!({"failure_reason": reason, "retry_pending": retry.is_some()});
        self.advance(at, "failed", payload);
    }

    /// An issue that nobody works on any more is no longer in progress.
    fn put_back(&mut self, id: &Value) {
        let idle = having(&self.runs, "issue_id", id).iter().all(is_over);
        let Ok(at) = self.issue(text(id)) else { return };
        if idle && self.issues[at]["status"] == "in_progress" {
            self.issues[at]["status"] = "todo".into();
            self.issues[at]["status_category"] = "todo".into();
            self.revise(at);
        }
    }

    fn runs_of(&self, call: &Call) -> Result<Vec<Value>, Response> {
        let mut runs = having(&self.runs, "issue_id", &self.issues[self.issue(call.ids[0])?]["id"]);
        runs.reverse();
        Ok(runs)
    }
}

pub fn list(world: &mut World, call: &Call) -> Answer {
    ok(world.runs_of(call)?)
}

fn is_active(run: &Value) -> bool {
    !is_over(run) && run["status"] != "deferred"
}

fn less_usage(run: &Value) -> Value {
    let mut run = run.clone();
    run.as_object_mut().unwrap().remove("usage");
    run
}

pub fn active(world: &mut World, call: &Call) -> Answer {
    let runs = world.runs_of(call)?;
    ok(json!({"tasks": Value::from_iter(runs.iter().filter(|it| is_active(it)).map(less_usage))}))
}

pub fn snapshot(world: &mut World, _: &Call) -> Answer {
    let latest = world.agents.iter().filter_map(|agent| {
        let own = world.runs.iter().filter(|run| run["agent_id"] == agent["id"]);
        let ended = own.filter(|run| run["status"] == "completed" || run["status"] == "failed");
        ended.max_by_key(|run| text(&run["completed_at"]))
    });
    let shown = world.runs.iter().filter(|run| is_active(run)).chain(latest);
    ok(Value::from_iter(shown.map(less_usage)))
}

pub fn usage(world: &mut World, call: &Call) -> Answer {
    let runs = world.runs_of(call)?;
    let used: Vec<_> = runs.iter().flat_map(|run| items(&run["usage"])).collect();
    let mut body = json!({"cost_usd_ticks": 0, "task_count": used.len()});
    for kind in ["input", "output", "cache_read", "cache_write"] {
        let sum: u64 = used.iter().filter_map(|it| it[format!("{kind}_tokens")].as_u64()).sum();
        body[format!("total_{kind}_tokens")] = sum.into();
        body[format!("uncosted_{kind}_tokens")] = sum.into();
    }
    ok(body)
}

pub fn rerun(world: &mut World, call: &Call) -> Answer {
    let issue = world.issues[world.issue(call.ids[0])?].clone();
    let (mut agent, mut more) = (issue["assignee_id"].clone(), json!({}));
    if let Some(id) = call.input["task_id"].as_str() {
        let earlier = world.runs_of(call)?.into_iter().find(|run| run["id"] == id);
        agent = earlier.unwrap_or_default()["agent_id"].clone();
        more["rerun_of_task_id"] = id.into();
    }
    require(world.working_agent(&agent).is_some(), "issue is not assigned to an agent or squad")?;
    world.cancel_where(|run| {
        run["issue_id"] == issue["id"] && run["agent_id"] == agent && run["status"] != "running"
    });
    let at = world.enqueue(&issue["id"], &agent, more).unwrap();
    if call.input["task_id"].is_null() {
        world.fresh.push(world.runs[at]["id"].clone());
    }
    Ok(Response::of(202, world.runs[at].clone()))
}

pub fn cancel(world: &mut World, call: &Call) -> Answer {
    find(&world.runs_of(call)?, call.ids[1], "task")?;
    world.cancel_where(|run| run["id"] == call.ids[1]);
    ok(less_usage(&world.runs[find(&world.runs, call.ids[1], "task")?]))
}
