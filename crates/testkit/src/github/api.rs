//! The stand-in's routes.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::graphql::Operation;
use super::{Check, Fault, Moment, Shared, State, TOKEN, World, rest};
use crate::multica::http::Request;

const API: &str = "http://api.github.localhost/";
const STORAGE: &str = "http://logs.github.localhost/";

/// A status, further headers and a body.
type Answer = (u16, String, String);

fn answer(status: u16, body: Value) -> Answer {
    (status, "content-type: application/json; charset=utf-8\r\n".into(), body.to_string())
}

pub(super) fn serve(shared: &Shared, mut stream: &TcpStream) -> io::Result<()> {
    let Some((status, headers, body)) = route(shared, &Request::read(stream)?) else {
        return Ok(());
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status} Scripted\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n{body}"
    )
}

fn route(shared: &Shared, request: &Request) -> Option<Answer> {
    let world = &mut *shared.world.lock().unwrap();
    let run = |prefix: &str, suffix: &str| {
        let id = request.target.strip_prefix(prefix)?.strip_suffix(suffix)?;
        Some((id, world.runs.get(id.parse::<usize>().ok()?)?.clone()))
    };
    if let Some((_, check)) = run(STORAGE, "") {
        return Some((200, "content-type: text/plain\r\n".into(), log(&check)));
    }
    if request.header("authorization") != Some(&format!("token {TOKEN}")) {
        return Some(answer(401, json!({"message": "Bad credentials"})));
    }
    if let Some((id, _)) = run(&format!("{API}repos/team/app/actions/jobs/"), "/logs") {
        return Some((302, format!("location: {STORAGE}{id}\r\n"), String::new()));
    }
    if let Some((_, check)) = run(&format!("{API}repos/team/app/check-runs/"), "") {
        return Some(answer(
            200,
            json!({"output": {"title": null, "summary": check.output, "text": null}}),
        ));
    }
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let path = request.target.strip_prefix(&format!("{API}repos/team/app/"));
    if let Some((status, body)) =
        path.and_then(|it| rest::perform(world, &request.method, it, &body))
    {
        return Some(answer(status, body));
    }
    let query = body["query"]
        .as_str()
        .filter(|_| request.method == "POST" && request.target == format!("{API}graphql"));
    let Some(operation) = query.and_then(|it| Operation::parse(it, &body["variables"])) else {
        world.misuses.push(format!("{} {} {body}", request.method, request.target));
        return Some(answer(404, json!({"message": "Not Found"})));
    };
    if world.limited_until.is_some_and(|until| SystemTime::now() < until) {
        world.misuses.push(format!("{} came before a rate limit had ended", operation.name));
    }
    world.calls.push((operation.name.clone(), body));
    let rule = &mut *shared.rule.lock().unwrap();
    if let Some(fault) = rule(world, &operation.name, Moment::Before) {
        return fail(world, fault);
    }
    let performed = perform(world, &operation);
    rule(world, &operation.name, Moment::After).map_or(Some(performed), |fault| fail(world, fault))
}

fn fail(world: &mut World, fault: Fault) -> Option<Answer> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    let (mut limited, headers, end) = match fault {
        Fault::HangUp => return None,
        Fault::Status(status) => {
            return Some((status, String::new(), "<html>Unicorn!</html>".into()));
        }
        Fault::Limit(seconds) => {
            let error = json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."});
            let reset = now.as_secs() + seconds;
            let headers = format!("x-ratelimit-remaining: 0\r\nx-ratelimit-reset: {reset}\r\n");
            (answer(200, json!({"errors": [error]})), headers, Duration::from_secs(reset))
        }
        Fault::Burst(seconds) => {
            let body = json!({"message": "You have exceeded a secondary rate limit."});
            (
                answer(403, body),
                format!("retry-after: {seconds}\r\n"),
                now + Duration::from_secs(seconds),
            )
        }
    };
    world.limited_until = Some(SystemTime::UNIX_EPOCH + end);
    limited.1 += &headers;
    Some(limited)
}

fn perform(world: &mut World, operation: &Operation) -> Answer {
    let mut errors = Vec::new();
    let data = operation.run(&mut |name, arguments| {
        Some(resolve(world, name, arguments)?.unwrap_or_else(|message| {
            let kind = if message.starts_with("Could not resolve") {
                "NOT_FOUND"
            } else {
                "UNPROCESSABLE"
            };
            errors.push(json!({"type": kind, "message": message}));
            Value::Null
        }))
    });
    answer(
        200,
        match data {
            Ok(data) if errors.is_empty() => json!({"data": data}),
            Ok(data) => json!({"data": data, "errors": errors}),
            Err(misuse) => {
                world.misuses.push(misuse.clone());
                json!({"errors": [{"message": misuse}]})
            }
        },
    )
}

fn resolve(world: &mut World, name: &str, arguments: &Value) -> Option<Result<Value, String>> {
    let input = &arguments["input"];
    let text = |key: &str| input[key].as_str().unwrap_or_default().to_owned();
    let number = text("pullRequestId").strip_prefix("PR_").and_then(|it| it.parse::<usize>().ok());
    let changed = match name {
        "repository" if arguments["owner"] == "team" && arguments["name"] == "app" => {
            let allows = |method| world.methods.contains(&method);
            return Some(Ok(json!({
                "__typename": "Repository", "id": "R_1", "nameWithOwner": "team/app",
                "viewerPermission": world.permission, "defaultBranchRef": {"name": "main"},
                "squashMergeAllowed": allows("SQUASH"), "rebaseMergeAllowed": allows("REBASE"),
                "mergeCommitAllowed": allows("MERGE"),
            })));
        }
        "repository" => return Some(Err("Could not resolve to a Repository.".into())),
        "pullRequest" => {
            let number = arguments["number"].as_u64()? as usize;
            let found = (1..=world.pulls.len()).contains(&number).then(|| view(world, number));
            return Some(found.ok_or("Could not resolve to a PullRequest.".into()));
        }
        "pullRequests" => {
            let pulls = world.pulls.iter().filter(|it| arguments["headRefName"] == it.branch);
            let numbers =
                pulls.filter(|it| arguments["baseRefName"] == it.base).map(|it| it.number);
            let nodes = Vec::from_iter(numbers).into_iter().map(|number| view(world, number));
            return Some(Ok(json!({"nodes": Vec::from_iter(nodes)})));
        }
        "createPullRequest" if input["repositoryId"] == "R_1" => {
            world.open(&text("headRefName"), &text("baseRefName"), &text("title"), &text("body"))
        }
        "updatePullRequest" => {
            let pull = &mut world.pulls[number? - 1];
            (pull.title, pull.body) = (text("title"), text("body"));
            Ok(pull.number)
        }
        "closePullRequest" => {
            world.pulls[number? - 1].state = State::Closed;
            Ok(number?)
        }
        "enqueuePullRequest" if world.has_queue => {
            world.is_at(number?, input["expectedHeadOid"].as_str()?).map(|pull| {
                pull.queued = Some(2);
                pull.number
            })
        }
        "mergePullRequest" if world.has_queue => {
            Err("Changes must be made through the merge queue".into())
        }
        "mergePullRequest" => {
            let (number, message) =
                (number?, format!("{}\n\n{}", text("commitHeadline"), text("commitBody")));
            let pinned = world.is_at(number, input["expectedHeadOid"].as_str()?).map(drop);
            if world.merge_state(number) == "BLOCKED" {
                world.misuses.push(format!("#{number} was merged round its branch's rules"));
            }
            pinned
                .and_then(|()| world.merge(number, &text("mergeMethod"), &message))
                .map(|()| number)
        }
        _ => return None,
    };
    Some(
        changed
            .map(|number| json!({"clientMutationId": null, "pullRequest": {"url": url(number)}})),
    )
}

pub(super) fn url(number: usize) -> String {
    format!("http://github.localhost/team/app/pull/{number}")
}

fn view(world: &mut World, number: usize) -> Value {
    let (status, checks) = world.look(number);
    let contexts = Vec::from_iter(checks.into_iter().map(|check| context(world, check)));
    let rollup = json!({"state": "PENDING", "contexts": {"pageInfo": {"hasNextPage": false}, "nodes": contexts}});
    // An app that has nothing to say leaves its suite queued for good.
    let suites = [json!({"status": "QUEUED", "conclusion": null, "workflowRun": null})];
    let pull = &world.pulls[number - 1];
    let commit = json!({
        "oid": pull.head, "checkSuites": {"nodes": suites},
        "statusCheckRollup": (!contexts.is_empty()).then_some(rollup),
    });
    json!({
        "__typename": "PullRequest", "id": format!("PR_{number}"), "number": number, "url": url(number),
        "state": format!("{:?}", pull.state).to_uppercase(), "isDraft": false, "isCrossRepository": false,
        "headRefName": pull.branch, "headRefOid": pull.head, "baseRefName": pull.base,
        "mergeable": match status { "DIRTY" => "CONFLICTING", "UNKNOWN" => status, _ => "MERGEABLE" },
        "mergeStateStatus": status,
        "reviewDecision": world.needs_approval.then_some(if pull.approved { "APPROVED" } else { "REVIEW_REQUIRED" }),
        "isMergeQueueEnabled": world.has_queue, "isInMergeQueue": pull.queued.is_some(),
        "mergeCommit": pull.merged_as.as_ref().map(|oid| json!({"oid": oid})),
        "baseRef": {"target": {"__typename": "Commit", "statusCheckRollup": null}},
        "commits": {"nodes": [{"commit": commit}]},
    })
}

pub(super) fn run_id(world: &mut World, check: &Check) -> usize {
    world.runs.iter().position(|it| it == check).unwrap_or_else(|| {
        world.runs.push(check.clone());
        world.runs.len() - 1
    })
}

fn context(world: &mut World, check: Check) -> Value {
    let id = run_id(world, &check);
    let run =
        check.workflow.map(|name| json!({"event": "pull_request", "workflow": {"name": name}}));
    json!({
        "__typename": "CheckRun", "databaseId": id, "name": check.name, "conclusion": check.conclusion,
        "status": if check.conclusion.is_some() { "COMPLETED" } else { "IN_PROGRESS" },
        "detailsUrl": format!("http://github.localhost/team/app/runs/{id}"), "checkSuite": {"workflowRun": run},
    })
}

/// A job's log: in colour, with a time on each line, and with much tidying up after the failure.
fn log(check: &Check) -> String {
    let failure =
        format!("\x1b[31m{}\x1b[0m\n##[error]Process completed with exit code 1.\n", check.output);
    let text = failure + &"Post job cleanup.\n".repeat(500);
    text.lines().map(|line| format!("2026-01-02T03:04:05.6789012Z {line}\n")).collect()
}
