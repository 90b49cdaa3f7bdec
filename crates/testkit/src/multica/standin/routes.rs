//! The table of routes, and what is checked before any of them answers.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::world::{Actor, Answer, World, ok, require, text};
use super::{attachments, comments, issues, runs, team};
use crate::multica::Response;
use crate::multica::http::Request;

/// A request that has passed the checks.
pub struct Call<'a> {
    /// What stood for each `*` of the route.
    pub ids: Vec<&'a str>,
    /// The query's parameters for a `GET`, and else the body's fields.
    pub input: Value,
    pub actor: Actor,
    pub request: &'a Request,
}

type Handler = fn(&mut World, &Call) -> Answer;

const LISTING: &str = "project_id status status_category assignee_id ids q metadata limit offset open_only sort direction";

/// Each route, its parameters or fields, and its handler. A field is a string unless it is marked:
/// `#` a number, `?` a boolean, `[` an array, `{` an object, `*` anything.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, Handler)] = &[
    ("GET /health", "", |_, _| ok(json!({"status": "ok"}))),
    ("GET /readyz", "", |_, _| ok(json!({"status": "ok"}))),
    ("POST /auth/send-code", "email", |_, _| ok(json!({"message": "Verification code sent"}))),
    ("POST /auth/verify-code", "email code", team::log_in),
    ("GET /api/me", "", |world, _| ok(world.member.clone())),
    ("POST /api/tokens", "name #expires_in_days", team::create_token),
    ("GET /api/workspaces", "", |world, _| ok(world.workspaces.clone())),
    ("POST /api/workspaces", "name slug description context issue_prefix", team::create_workspace),
    ("GET /api/workspaces/*", "", team::workspace),
    ("PATCH /api/workspaces/*", "[repos {settings", team::workspace),
    ("GET /api/projects", "", team::projects),
    ("POST /api/projects", "title description [resources", team::create_project),
    ("GET /api/projects/*", "", team::project),
    ("GET /api/projects/*/resources", "", team::resources),
    ("POST /api/projects/*/resources", "resource_type {resource_ref label", team::create_resource),
    ("GET /api/runtimes", "", |world, _| ok(world.runtimes.clone())),
    ("GET /api/agents", "include_archived", team::agents),
    ("POST /api/agents", "name runtime_id description instructions model {custom_env [custom_args [skill_ids visibility #max_concurrent_tasks", team::create_agent),
    ("GET /api/agents/*", "", team::agent),
    ("PUT /api/agents/*", "name runtime_id description instructions model [custom_args visibility #max_concurrent_tasks", team::agent),
    ("PUT /api/agents/*/skills", "[skill_ids", team::agent),
    ("POST /api/agents/*/archive", "", team::archive_agent),
    ("GET /api/skills", "", |world, _| ok(world.skills.clone())),
    ("POST /api/skills", "name description content [files", team::create_skill),
    ("GET /api/issues", LISTING, issues::list),
    ("POST /api/issues/query", LISTING, issues::list),
    ("POST /api/issues", "title description status priority assignee_type assignee_id project_id parent_issue_id [attachment_ids ?allow_duplicate", issues::create),
    ("GET /api/issues/*", "", issues::get),
    ("PUT /api/issues/*", "title description status priority assignee_type assignee_id project_id parent_issue_id [attachment_ids ?suppress_run handoff_note #expected_revision", issues::update),
    ("DELETE /api/issues/*", "", issues::delete),
    ("GET /api/issues/*/metadata", "", issues::metadata),
    ("PUT /api/issues/*/metadata/*", "*value", issues::metadata),
    ("DELETE /api/issues/*/metadata/*", "", issues::metadata),
    ("GET /api/issues/*/pull-requests", "", |_, _| ok(json!({"pull_requests": []}))),
    ("GET /api/issues/*/comments", "since", comments::list),
    ("POST /api/issues/*/comments", "content type parent_id [attachment_ids [suppress_agent_ids", comments::create),
    ("GET /api/issues/*/timeline", "", comments::timeline),
    ("PUT /api/comments/*", "content", comments::change),
    ("DELETE /api/comments/*", "", comments::change),
    ("POST /api/upload-file", "", attachments::upload),
    ("GET /api/issues/*/attachments", "", attachments::list),
    ("GET /api/attachments/*", "", attachments::get),
    ("GET /api/attachments/*/download", "", attachments::download),
    ("GET /api/attachments/*/content", "", attachments::content),
    ("DELETE /api/attachments/*", "", attachments::delete),
    ("GET /api/issues/*/task-runs", "", runs::list),
    ("GET /api/issues/*/active-task", "", runs::active),
    ("GET /api/issues/*/usage", "", runs::usage),
    ("GET /api/agent-task-snapshot", "", runs::snapshot),
    ("GET /api/tasks/*/messages", "since", |_, _| ok(json!([]))),
    ("POST /api/issues/*/rerun", "task_id", runs::rerun),
    ("POST /api/issues/*/tasks/*/cancel", "", runs::cancel),
];

/// The parameters in a path's query.
pub fn query(target: &str) -> Value {
    let decode = |it: &str| percent_decode_str(&it.replace('+', " ")).decode_utf8_lossy().into();
    let pairs = target.split_once('?').unwrap_or_default().1.split('&').filter(|it| !it.is_empty());
    let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(|(name, value)| -> (String, String) { (decode(name), decode(value)) }).collect()
}

fn ids<'a>(route: &str, method: &str, path: &'a str) -> Option<Vec<&'a str>> {
    let wanted = route.strip_prefix(method)?.strip_prefix(' ')?.split('/');
    let parts = || wanted.clone().zip(path.split('/'));
    let fits = wanted.clone().count() == path.split('/').count()
        && parts().all(|(wanted, part)| wanted == "*" || wanted == part);
    fits.then(|| parts().filter(|it| it.0 == "*").map(|it| it.1).collect())
}

pub fn answer(world: &mut World, request: &Request) -> Response {
    let mut complaints = Vec::new();
    let answer = check(world, request, &mut complaints);
    let about = |complaint| format!("{} {}: {complaint}", request.method, request.target);
    world.violations.extend(complaints.into_iter().map(about));
    answer.unwrap_or_else(|refusal| refusal)
}

fn check(world: &mut World, request: &Request, complaints: &mut Vec<String>) -> Answer {
    let path = request.target.split('?').next().unwrap_or_default();
    let found = ROUTES.iter().find_map(|it| Some((it.1, it.2, ids(it.0, &request.method, path)?)));
    let Some((fields, handler, ids)) = found else {
        complaints.push("unknown route".into());
        return Err(Response::plain(404, "404 page not found\n"));
    };
    let unwanted = ["x-agent-id", "x-task-id", "idempotency-key"].into_iter();
    let unwanted = unwanted.filter(|name| request.header(name).is_some());
    complaints.extend(unwanted.map(|name| format!("the header {name}")));
    if world.lacks_database {
        return Err(match path {
            "/readyz" => Response::error(503, "not_ready"),
            _ => Response::plain(401, "{\"error\":\"invalid token\"}\n"),
        });
    }
    let mut query = query(&request.target);
    let actor = admit(world, request, path, &query)?;
    let parameters = query.as_object_mut().unwrap();
    parameters.retain(|name, _| !["workspace_id", "workspace_slug"].contains(&&**name));
    let mut input = if request.method == "GET" {
        query
    } else {
        complaints.extend(parameters.keys().map(|name| format!("unknown parameter {name}")));
        let is_json = !request.body.is_empty() && path != "/api/upload-file";
        if is_json { serde_json::from_slice(&request.body).unwrap_or_default() } else { json!({}) }
    };
    require(input.is_object(), "invalid request body")?;
    let mut well_typed = true;
    input.as_object_mut().unwrap().retain(|name, value| {
        let mut marks = fields.split(' ').filter_map(|field| field.strip_suffix(name));
        let Some(mark) = marks.find(|mark| !mark.contains(char::is_alphabetic)) else {
            complaints.push(format!("unknown field or parameter {name}"));
            return false;
        };
        well_typed &= matches!(
            (mark, &*value),
            ("*", _)
                | (_, Value::Null)
                | ("", Value::String(_))
                | ("#", Value::Number(_))
                | ("?", Value::Bool(_))
                | ("[", Value::Array(_))
                | ("{", Value::Object(_))
        );
        true
    });
    require(well_typed, "invalid request body")?;
    handler(world, &Call { ids, input, actor, request })
}

/// Who calls, if they may. A run's token fixes its workspace.
fn admit(world: &World, request: &Request, path: &str, query: &Value) -> Result<Actor, Response> {
    let member = Actor { kind: "member", id: world.member["id"].clone(), run: None };
    let Some(rest) = path.strip_prefix("/api/") else { return Ok(member) };
    let refusal = |why| Response::plain(401, &format!("{}\n", json!({"error": why})));
    let token = request.token().ok_or_else(|| refusal("missing authorization"))?;
    if let Some(run) = world.tokens.get(token).ok_or_else(|| refusal("invalid token"))? {
        return Ok(world.actor_of(*run));
    }
    let anywhere = ["me", "tokens", "workspaces"].contains(&rest.split('/').next().unwrap());
    if !anywhere && !rest.ends_with("/download") {
        let slug = request.header("x-workspace-slug").unwrap_or(text(&query["workspace_slug"]));
        let id = request.header("x-workspace-id").unwrap_or(text(&query["workspace_id"]));
        let (field, name) = if slug.is_empty() { ("id", id) } else { ("slug", slug) };
        require(!name.is_empty(), "workspace_id or workspace_slug is required")?;
        require(field == "slug" || name.len() == 36, "invalid workspace_id")?;
        if world.workspaces.first().is_none_or(|workspace| workspace[field] != name) {
            return Err(Response::error(404, "workspace not found"));
        }
    }
    Ok(member)
}
