//! Logins, workspaces, projects, agents and skills.

use serde_json::{Value, json};

use super::routes::Call;
use super::world::{Answer, World, copy, find, having, items, new_id, now, ok, require, text};
use crate::multica::{CODE, Response};

fn created(records: &mut Vec<Value>, record: Value) -> Answer {
    records.push(record.clone());
    Ok(Response::of(201, record))
}

fn unique(records: &[Value], field: &str, input: &Value) -> Result<(), Response> {
    require(!text(&input[field]).is_empty(), &format!("{field} is required"))?;
    if having(records, field, &input[field]).is_empty() {
        return Ok(());
    }
    Err(Response::error(409, &format!("the {field} {} already exists", input[field])))
}

pub fn log_in(world: &mut World, Call { input, .. }: &Call) -> Answer {
    require(input["code"] == CODE, "invalid or expired code")?;
    let name = text(&input["email"]).split('@').next();
    world.member = json!({"id": new_id(), "name": name, "email": input["email"]});
    ok(json!({"token": world.token("ey", None), "user": world.member}))
}

pub fn create_token(world: &mut World, call: &Call) -> Answer {
    let token = world.token("mul_", None);
    Ok(Response::of(201, json!({"id": new_id(), "name": call.input["name"], "token": token})))
}

pub fn create_workspace(world: &mut World, Call { input, .. }: &Call) -> Answer {
    unique(&world.workspaces, "slug", input)?;
    let mut workspace = json!({
        "id": new_id(), "description": null, "context": null, "settings": {}, "repos": [],
        "issue_prefix": "MUL", "created_at": now(),
    });
    copy(input, &mut workspace, "name slug description context issue_prefix");
    created(&mut world.workspaces, workspace)
}

pub fn workspace(world: &mut World, call: &Call) -> Answer {
    let at = find(&world.workspaces, call.ids[0], "workspace")?;
    copy(&call.input, &mut world.workspaces[at], "repos settings");
    ok(world.workspaces[at].clone())
}

pub fn projects(world: &mut World, _: &Call) -> Answer {
    let newest_first = Value::from_iter(world.projects.iter().rev().cloned());
    ok(json!({"projects": newest_first, "total": world.projects.len()}))
}

pub fn project(world: &mut World, call: &Call) -> Answer {
    ok(world.projects[find(&world.projects, call.ids[0], "project")?].clone())
}

pub fn create_project(world: &mut World, Call { input, .. }: &Call) -> Answer {
    require(!text(&input["title"]).is_empty(), "title is required")?;
    let mut project = world.record(json!({
        "title": input["title"], "description": input["description"], "status": "planned",
        "resource_count": items(&input["resources"]).len(),
    }));
    let resources = items(&input["resources"]).iter().map(|it| resource(world, &project, it));
    let resources = resources.collect::<Result<Vec<_>, _>>()?;
    world.projects.push(project.clone());
    world.resources.extend_from_slice(&resources);
    project["resources"] = resources.into();
    Ok(Response::of(201, project))
}

fn resource(world: &World, project: &Value, input: &Value) -> Result<Value, Response> {
    let url = text(&input["resource_ref"]["url"]);
    let remote = match url.split_once("://") {
        Some((scheme, _)) => ["http", "https", "ssh", "git"].contains(&scheme),
        None => url.contains(':'),
    };
    require(remote || input["resource_type"] == "local_directory", "the url is not a valid one")?;
    let mut resource = world.record(json!({"project_id": project["id"], "label": null}));
    copy(input, &mut resource, "resource_type resource_ref label");
    Ok(resource)
}

pub fn resources(world: &mut World, call: &Call) -> Answer {
    find(&world.projects, call.ids[0], "project")?;
    let resources = having(&world.resources, "project_id", &call.ids[0].into());
    ok(json!({"total": resources.len(), "resources": resources}))
}

pub fn create_resource(world: &mut World, call: &Call) -> Answer {
    let at = find(&world.projects, call.ids[0], "project")?;
    let resource = resource(world, &world.projects[at], &call.input)?;
    let others = having(&world.resources, "project_id", &resource["project_id"]);
    if others.iter().any(|other| other["resource_ref"] == resource["resource_ref"]) {
        return Err(Response::error(409, "this resource is already attached to the project"));
    }
    world.projects[at]["resource_count"] = (others.len() + 1).into();
    created(&mut world.resources, resource)
}

pub fn agents(world: &mut World, call: &Call) -> Answer {
    let all = call.input["include_archived"] == "true";
    let listed = world.agents.iter().filter(|agent| all || agent["archived_at"].is_null());
    ok(Value::from_iter(listed.cloned()))
}

fn set_up(world: &World, mut agent: Value, input: &Value) -> Result<Value, Response> {
    let fields = "name runtime_id description instructions model custom_args visibility \
                  max_concurrent_tasks";
    for field in fields.split(' ').filter(|field| !input[field].is_null()) {
        agent[field] = input[field].clone();
    }
    if let Some(ids) = input["skill_ids"].as_array() {
        agent["skills"] = ids.iter().flat_map(|id| having(&world.skills, "id", id)).collect();
    }
    let runtime = find(&world.runtimes, text(&agent["runtime_id"]), "runtime");
    require(runtime.is_ok(), "invalid runtime_id")?;
    let length = text(&agent["description"]).chars().count();
    require(length <= 255, "description must be 255 characters or fewer")?;
    let slots = agent["max_concurrent_tasks"].as_u64();
    require(matches!(slots, Some(1..=50)), "max_concurrent_tasks must be between 1 and 50")?;
    Ok(agent)
}

pub fn create_agent(world: &mut World, Call { input, actor, .. }: &Call) -> Answer {
    unique(&world.agents, "name", input)?;
    let agent = world.record(json!({
        "runtime_bound": true, "description": "", "instructions": "", "custom_args": [],
        "visibility": "private", "status": "idle", "max_concurrent_tasks": 6, "model": "",
        "owner_id": world.member["id"], "skills": [], "archived_at": null,
    }));
    let agent = set_up(world, agent, input)?;
    world.environments.insert(text(&agent["id"]).into(), input["custom_env"].clone());
    world.emit("agent:created", actor, json!({"agent": agent}));
    created(&mut world.agents, agent)
}

pub fn agent(world: &mut World, call: &Call) -> Answer {
    let at = find(&world.agents, call.ids[0], "agent")?;
    world.agents[at] = set_up(world, world.agents[at].clone(), &call.input)?;
    ok(world.agents[at].clone())
}

pub fn archive_agent(world: &mut World, call: &Call) -> Answer {
    let at = find(&world.agents, call.ids[0], "agent")?;
    world.agents[at]["archived_at"] = now().into();
    world.cancel_where(|run| run["agent_id"] == call.ids[0]);
    world.emit("agent:archived", &call.actor, json!({"agent": world.agents[at]}));
    ok(world.agents[at].clone())
}

pub fn create_skill(world: &mut World, call: &Call) -> Answer {
    unique(&world.skills, "name", &call.input)?;
    let skill = world.record(call.input.clone());
    created(&mut world.skills, skill)
}
