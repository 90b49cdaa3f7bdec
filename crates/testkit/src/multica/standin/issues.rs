//! Issues and their metadata, and which changes to them start a run.

use serde_json::{Value, json};

use super::routes::Call;
use super::world::{Actor, Answer, World, copy, find, having, ok, require, text};
use crate::multica::Response;

const STATUSES: [&str; 7] =
    ["backlog", "todo", "in_progress", "in_review", "done", "blocked", "cancelled"];

fn is_closed(issue: &Value) -> bool {
    issue["status"] == "done" || issue["status"] == "cancelled"
}

/// An issue with a request's changes, if they are valid.
fn changed(world: &World, mut issue: Value, input: &Value) -> Result<Value, Response> {
    for field in ["title", "description", "status", "priority"] {
        if !input[field].is_null() {
            issue[field] = input[field].clone();
        }
    }
    copy(input, &mut issue, "assignee_type assignee_id project_id parent_issue_id");
    issue["status_category"] = issue["status"].clone();
    require(STATUSES.contains(&text(&issue["status"])), "invalid status")?;
    let priorities = ["urgent", "high", "medium", "low", "none"];
    require(priorities.contains(&text(&issue["priority"])), "invalid priority")?;
    if [&issue["title"], &issue["description"]].iter().any(|it| text(it).contains('\0')) {
        return Err(Response::error(500, "failed to save the issue"));
    }
    for (field, records) in [("project_id", &world.projects), ("parent_issue_id", &world.issues)] {
        let known = issue[field].is_null() || find(records, text(&issue[field]), "").is_ok();
        require(known, &format!("{field} not found in this workspace"))?;
    }
    if input.get("assignee_type").or(input.get("assignee_id")).is_some() {
        let id = &issue["assignee_id"];
        let valid = match issue["assignee_type"].as_str() {
            None => id.is_null(),
            Some("member") => *id == world.member["id"],
            Some("agent") => world.working_agent(id).is_some(),
            Some(_) => false,
        };
        require(valid, "the assignee is not a member or an active agent of this workspace")?;
    }
    Ok(issue)
}

pub fn create(world: &mut World, Call { input, actor, .. }: &Call) -> Answer {
    require(!text(&input["title"]).is_empty(), "title is required")?;
    let number = world.issues_made + 1;
    let issue = world.record(json!({
        "number": number,
        "identifier": format!("{}-{number}", text(&world.workspaces[0]["issue_prefix"])),
        "description": null, "status": "todo", "priority": "none", "assignee_type": null,
        "assignee_id": null, "creator_type": actor.kind, "creator_id": actor.id,
        "parent_issue_id": null, "project_id": null, "metadata": {},
    }));
    let issue = changed(world, issue, input)?;
    let identity = |issue: &Value| {
        let title = text(&issue["title"]).to_lowercase();
        let words: Vec<_> = title.split_whitespace().collect();
        json!([words, issue["project_id"], issue["parent_issue_id"]])
    };
    let wanted = identity(&issue);
    let twin = world.issues.iter().find(|other| !is_closed(other) && identity(other) == wanted);
    if let Some(twin) = twin.filter(|_| input["allow_duplicate"] != true) {
        let error = format!("Active duplicate issue exists: {}", text(&twin["identifier"]));
        let body = json!({"code": "active_duplicate_issue", "error": error, "issue": twin});
        return Err(Response::of(409, body));
    }
    let at = world.issues.len();
    world.issues_made = number;
    world.issues.push(issue);
    world.revise(at);
    let issue = world.issues[at].clone();
    world.attach(&input["attachment_ids"], "issue_id", &issue["id"], &Value::Null);
    world.emit("subscriber:added", actor, json!({"issue_id": issue["id"], "reason": "creator"}));
    world.log(&issue["id"], actor, "created", json!({}));
    world.emit("issue:created", actor, json!({"issue": issue}));
    if issue["status"] != "backlog" {
        world.enqueue(&issue["id"], &issue["assignee_id"], json!({}));
    }
    Ok(Response::of(201, issue))
}

pub fn get(world: &mut World, call: &Call) -> Answer {
    let mut issue = world.issues[world.issue(call.ids[0])?].clone();
    let attachments = having(&world.attachments, "issue_id", &issue["id"]);
    if !attachments.is_empty() {
        issue["attachments"] = attachments.into();
    }
    ok(issue)
}

pub fn update(world: &mut World, Call { ids, input, actor, .. }: &Call) -> Answer {
    let at = world.issue(ids[0])?;
    let (before, expected) = (world.issues[at].clone(), &input["expected_revision"]);
    if !expected.is_null() && *expected != before["revision"] {
        let body = json!({
            "code": "revision_conflict", "error": "resource changed since it was loaded",
            "expected_revision": expected, "actual_revision": before["revision"],
        });
        return Err(Response::of(409, body));
    }
    world.issues[at] = changed(world, before.clone(), input)?;
    if world.issues[at] != before {
        world.revise(at);
    }
    let issue = world.issues[at].clone();
    world.attach(&input["attachment_ids"], "issue_id", &issue["id"], &Value::Null);
    for (field, action) in [
        ("status", "status_changed"),
        ("assignee_id", "assignee_changed"),
        ("title", "title_changed"),
        ("description", "description_updated"),
    ] {
        if issue[field] != before[field] {
            let shown = ["status", "title"].contains(&field);
            let details =
                if shown { json!({"from": before[field], "to": issue[field]}) } else { json!({}) };
            world.log(&issue["id"], actor, action, details);
        }
    }
    let [reassigned, moved] = ["assignee_id", "status"].map(|it| issue[it] != before[it]);
    let event = json!({"issue": issue, "assignee_changed": reassigned, "status_changed": moved});
    world.emit("issue:updated", actor, event);
    let promoted = before["status"] == "backlog" && !is_closed(&issue);
    if issue["status"] != "backlog" && (reassigned || promoted) && input["suppress_run"] != true {
        let mut more = json!({});
        if !text(&input["handoff_note"]).is_empty() {
            more["handoff_note"] = input["handoff_note"].clone();
        }
        world.enqueue(&issue["id"], &issue["assignee_id"], more);
    }
    if is_closed(&issue) && !is_closed(&before) {
        wake_parent(world, &issue["parent_issue_id"]);
    }
    ok(issue)
}

/// The last child to close starts the parent's agent.
fn wake_parent(world: &mut World, id: &Value) {
    let Ok(at) = world.issue(text(id)) else { return };
    let parent = world.issues[at].clone();
    let finished = having(&world.issues, "parent_issue_id", id).iter().all(is_closed);
    if finished && !is_closed(&parent) && parent["status"] != "backlog" {
        let said = json!({"content": "Every sub-issue is finished.", "type": "system"});
        let comment = world.post(at, &Actor::system(), &said);
        world.enqueue_for(&comment, &parent["assignee_id"]);
    }
}

pub fn delete(world: &mut World, call: &Call) -> Answer {
    let id = world.issues.remove(world.issue(call.ids[0])?)["id"].clone();
    world.cancel_where(|run| run["issue_id"] == id);
    world.attachments.retain(|attachment| attachment["issue_id"] != id);
    world.emit("issue:deleted", &call.actor, json!({"issue_id": id}));
    Ok(Response::plain(204, ""))
}

pub fn list(world: &mut World, Call { input, .. }: &Call) -> Answer {
    let wanted = match input["metadata"].as_str() {
        Some(filter) => serde_json::from_str(filter).unwrap_or_default(),
        None => json!({}),
    };
    require(wanted.is_object(), "metadata filter must be a JSON object")?;
    let unpaged = input["open_only"] == "true";
    let matches = |issue: &&Value| {
        let among = |name: &str, field: &str| {
            text(&input[name]).is_empty()
                || text(&input[name]).split(',').any(|it| issue[field] == it)
        };
        let narrowed = || among("status", "status") && among("ids", "id");
        (if unpaged { !is_closed(issue) } else { narrowed() })
            && ["project_id", "assignee_id", "status_category"].iter().all(|it| among(it, it))
            && text(&issue["title"]).to_lowercase().contains(&text(&input["q"]).to_lowercase())
            && wanted.as_object().unwrap().iter().all(|(key, it)| issue["metadata"][key] == *it)
    };
    let mut found: Vec<_> = world.issues.iter().filter(matches).collect();
    // On the board, a new issue goes to the top.
    if unpaged || input["sort"] != "created_at" || input["direction"] == "desc" {
        found.reverse();
    }
    let number = |name: &str| text(&input[name]).parse::<usize>().ok();
    let limit = number("limit").filter(|limit| (1..100).contains(limit)).unwrap_or(100);
    let (offset, limit) =
        if unpaged { (0, usize::MAX) } else { (number("offset").unwrap_or(0), limit) };
    let page: Vec<_> = found.iter().skip(offset).take(limit).collect();
    ok(json!({"issues": page, "total": found.len()}))
}

/// The size of a flat object as PostgreSQL's JSONB, to within the padding of numbers.
fn stored_size(metadata: &Value) -> usize {
    let size = |value: &Value| if value.is_number() { 12 } else { text(value).len() };
    let pairs = metadata.as_object().unwrap().iter();
    8 + pairs.map(|(key, value)| 8 + key.len() + size(value)).sum::<usize>()
}

pub fn metadata(world: &mut World, call: &Call) -> Answer {
    let at = world.issue(call.ids[0])?;
    let mut metadata = world.issues[at]["metadata"].clone();
    let Some(&key) = call.ids.get(1) else { return ok(json!({"metadata": metadata})) };
    let valid = key.len() <= 64
        && key.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && key.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it));
    require(valid, "the key is not a valid one")?;
    if call.request.method == "DELETE" {
        metadata.as_object_mut().unwrap().remove(key);
    } else {
        metadata[key] = match &call.input["value"] {
            // Numbers pass through a 64-bit float.
            Value::Number(it) => it.as_f64().unwrap().to_string().parse().unwrap(),
            it @ (Value::String(_) | Value::Bool(_)) => it.clone(),
            _ => return Err(Response::error(400, "value must be a string, number or boolean")),
        };
    }
    require(metadata.as_object().unwrap().len() <= 50, "metadata cannot exceed 50 keys")?;
    require(stored_size(&metadata) <= 8192, "metadata exceeds the 8KB size limit")?;
    if world.issues[at]["metadata"] != metadata {
        world.issues[at]["metadata"] = metadata.clone();
        world.revise(at);
    }
    let issue = &world.issues[at];
    let body = json!({"metadata": metadata, "issue_revision": issue["revision"]});
    let mut event = body.clone();
    event["issue_id"] = issue["id"].clone();
    world.emit("issue_metadata:changed", &call.actor, event);
    ok(body)
}
