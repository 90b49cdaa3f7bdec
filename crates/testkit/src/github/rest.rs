//! The REST routes that the recipes in `examples/` use.

use serde_json::{Value, json};

use super::api::{run_id, url};
use super::{Remark, World};

/// The status and body for a `path` below the repository's, if there is such a route.
pub(super) fn perform(
    world: &mut World,
    method: &str,
    path: &str,
    body: &Value,
) -> Option<(u16, Value)> {
    let path = path.strip_suffix("?per_page=100").unwrap_or(path);
    let pull = |number: &str| world.pulls.iter().find(|it| it.number.to_string() == number);
    let found = match (method, &Vec::from_iter(path.split('/'))[..]) {
        ("GET", ["issues", number]) => (world.issues.get(&number.parse().ok()?))
            .map(|[title, body]| json!({"title": title, "body": body})),
        ("GET", ["pulls", number]) => {
            pull(number).map(|it| json!({"head": {"sha": world.head(&it.branch)}}))
        }
        ("GET", ["pulls", number, "reviews"]) => {
            pull(number).map(|it| it.remarks.iter().filter_map(review).collect())
        }
        ("GET", ["pulls", number, "comments"]) => {
            pull(number).map(|it| it.remarks.iter().filter_map(comment).collect())
        }
        ("GET", ["commits", commit, "check-runs"]) => Some(check_runs(world, commit)),
        ("POST", ["pulls"]) => {
            let text = |key: &str| body[key].as_str();
            let opened = world.open(text("head")?, text("base")?, text("title")?, text("body")?);
            return Some(match opened {
                Ok(number) => (201, json!({"html_url": url(number)})),
                Err(message) => (422, json!({"message": message})),
            });
        }
        _ => return None,
    };
    Some(found.map_or((404, json!({"message": "Not Found"})), |found| (200, found)))
}

fn review(remark: &Remark) -> Option<Value> {
    remark.place.is_none().then(|| {
        json!({
            "state": "CHANGES_REQUESTED", "body": remark.body, "commit_id": remark.commit,
            "author_association": remark.association,
        })
    })
}

fn comment(remark: &Remark) -> Option<Value> {
    remark.place.map(|(path, line)| {
        json!({
            "path": path, "original_line": line, "body": remark.body,
            "original_commit_id": remark.commit, "author_association": remark.association,
        })
    })
}

fn check_runs(world: &mut World, commit: &str) -> Value {
    let pulls = world.pulls.iter().filter(|it| it.head == commit);
    let checks = Vec::from_iter(pulls.flat_map(|pull| (world.ci)(world, pull)));
    let runs = checks.iter().map(|check| {
        json!({
            "id": run_id(world, check), "conclusion": check.conclusion.map(str::to_lowercase),
            "app": {"slug": check.workflow.map_or("another-app", |_| "github-actions")},
        })
    });
    json!({"check_runs": Vec::from_iter(runs)})
}
