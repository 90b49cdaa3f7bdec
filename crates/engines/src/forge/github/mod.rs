//! Pull requests on GitHub, through its GraphQL API and `gh`.

mod checks;
mod gh;
mod place;
mod pull;

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use serde_json::{Value, json};

pub(super) use self::checks::Checks;
use self::gh::Gh;
pub(super) use self::pull::Details;
use self::pull::{PULL, SETTINGS};
use super::body::Text;
use super::look::{Look, Subject};
use super::{ForgeError, ForgeOptions, Result};
use crate::git::Remote;

/// The most requests in one query. GitHub gives a query ten seconds.
const BATCH: usize = 50;

const REPOSITORY: &str = "repository(owner: $owner, name: $name)";

/// One repository on GitHub.
pub(super) struct GitHub {
    gh: Gh,
    /// `owner/name`.
    path: String,
}

impl GitHub {
    /// Makes sure that `gh` is logged in as someone who may write there.
    pub async fn connect(
        remote: &Remote,
        options: &ForgeOptions,
        quickest: Duration,
        excused: &Arc<AtomicU64>,
    ) -> Result<Self> {
        let environment = options.supervisor.environment().clone();
        let (remote, variables, stop) = (remote.clone(), environment.clone(), options.stop.clone());
        let find = move || place::find(&remote, &variables, &stop);
        let (host, path) = tokio::task::spawn_blocking(find).await??;
        let (tell, stop, excused) =
            (Arc::clone(&options.tell), options.stop.clone(), Arc::clone(excused));
        let gh = Gh { host, environment, quickest, excused, tell, stop, turn: Default::default() };
        let mut github = Self { gh, path };

        let query = operation("Access", "", "nameWithOwner viewerPermission");
        let reply = github.gh.graphql_reply(&query, github.variables(json!({})), false).await?;
        // Only a login that is accepted has a limit, and agents need not wait for its end.
        if reply.is_limited() {
            return Ok(github);
        }
        let place = github.describe();
        let denied = |why: &str| {
            ForgeError::Denied(format!(
                "gh's login may not write to {place}; log in as someone who may. {why}"
            ))
        };
        let data = github.gh.data(reply).map_err(|error| denied(&error.to_string()))?;
        let repository = &data["repository"];
        // An app's token has no permission of its own to show.
        match (repository["nameWithOwner"].as_str(), repository["viewerPermission"].as_str()) {
            (None, _) => return Err(denied("It cannot see such a repository.")),
            (_, Some("READ" | "TRIAGE")) => return Err(denied("It may only read.")),
            // A repository that was renamed answers to its old name too.
            (Some(path), _) => github.path = path.into(),
        }
        Ok(github)
    }

    pub fn describe(&self) -> String {
        format!("{}/{}", self.gh.host, self.path)
    }

    /// Looks at these requests in one query, or one for each fifty.
    pub async fn look(&self, subjects: &[Subject]) -> Result<Vec<Look>> {
        let mut looks = Vec::new();
        for batch in subjects.chunks(BATCH) {
            let mut fields = String::from("...Settings");
            for (at, subject) in batch.iter().enumerate() {
                if let Some(number) = number(&subject.request.url) {
                    let _ = write!(fields, " p{at}: pullRequest(number: {number}) {{ ...Pull }}");
                }
            }
            let pull = if fields.contains("...Pull") { PULL } else { "" };
            let repository = self
                .ask(&[&operation("Look", "", &fields), SETTINGS, pull].concat(), json!({}))
                .await?;
            looks.extend(
                (0..batch.len()).map(|at| pull::look(&repository, &repository[format!("p{at}")])),
            );
        }
        Ok(looks)
    }

    /// The latest requests from `branch` to `base`, with their URLs.
    pub async fn find(&self, branch: &str, base: &str) -> Result<Vec<(String, Look)>> {
        let fields = "...Settings pullRequests(headRefName: $head, baseRefName: $base, last: 5) { nodes { url ...Pull } }";
        let query =
            [&operation("Find", ", $head: String!, $base: String!", fields), SETTINGS, PULL]
                .concat();
        let repository = self.ask(&query, json!({"head": branch, "base": base})).await?;
        // Anyone can open one from a fork's branch of the same name.
        let pulls =
            pull::nodes(&repository["pullRequests"]).filter(|it| it["isCrossRepository"] == false);
        Ok(pulls.map(|it| (pull::text(&it["url"]), pull::look(&repository, it))).collect())
    }

    /// Gives the new request's URL.
    pub async fn create(&self, branch: &str, base: &str, text: &Text) -> Result<String> {
        let repository = self.ask(&operation("Id", "", "id"), json!({})).await?;
        let input = json!({
            "repositoryId": repository["id"], "headRefName": branch, "baseRefName": base,
            "title": text.title, "body": text.body,
        });
        let created = self.mutate("createPullRequest", input, "pullRequest { url }").await;
        let created = created.map_err(|error| match error {
            ForgeError::Refused(said) => ForgeError::Refused(format!(
                "its pull request could not be opened; see to that, then run again. {said}"
            )),
            other => other,
        })?;
        Ok(pull::text(&created["pullRequest"]["url"]))
    }

    pub async fn update(&self, look: &Look, text: &Text) -> Result<()> {
        let input =
            json!({"pullRequestId": look.details.id, "title": text.title, "body": text.body});
        self.mutate("updatePullRequest", input, "clientMutationId").await.map(drop)
    }

    pub async fn close(&self, look: &Look) -> Result<()> {
        let input = json!({"pullRequestId": look.details.id});
        self.mutate("closePullRequest", input, "clientMutationId").await.map(drop)
    }

    /// Merges the request or puts it in the merge queue, if its head is still the one in `look`.
    pub async fn merge(&self, look: &Look, message: &str) -> Result<()> {
        let pinned = json!({"pullRequestId": look.details.id, "expectedHeadOid": look.head});
        if look.details.has_queue {
            return self.mutate("enqueuePullRequest", pinned, "clientMutationId").await.map(drop);
        }
        let (headline, body) = message.split_once("\n\n").unwrap_or((message, ""));
        let mut result =
            Err(ForgeError::Refused("The repository allows no way of merging.".into()));
        for &method in &look.details.methods {
            let mut input = pinned.clone();
            input["mergeMethod"] = method.into();
            // With the other methods, the request's own commit lands, and it has such a message.
            if method == "SQUASH" {
                input["commitHeadline"] = format!("{headline} (#{})", look.details.number).into();
                input["commitBody"] = body.into();
            }
            result = self.mutate("mergePullRequest", input, "clientMutationId").await.map(drop);
            // A branch's rules can forbid a method that the repository's settings allow.
            if !matches!(&result, Err(ForgeError::Refused(said)) if said.contains("not allowed")) {
                break;
            }
        }
        result
    }

    fn variables(&self, mut more: Value) -> Value {
        let (owner, name) = self.path.split_once('/').unwrap_or_default();
        (more["owner"], more["name"]) = (owner.into(), name.into());
        more
    }

    /// Runs a query, and gives its repository.
    async fn ask(&self, query: &str, more: Value) -> Result<Value> {
        let mut data = self.gh.graphql(query, self.variables(more)).await?;
        let lost = || {
            let place = self.describe();
            ForgeError::Denied(format!("gh's login cannot see {place}; log in as someone who can"))
        };
        Some(data["repository"].take()).filter(Value::is_object).ok_or_else(lost)
    }

    async fn mutate(&self, name: &str, input: Value, fields: &str) -> Result<Value> {
        let kind = name[..1].to_uppercase() + &name[1..];
        let query = format!(
            "mutation {kind}($input: {kind}Input!) {{ {name}(input: $input) {{ {fields} }} }}"
        );
        let mut data = self.gh.graphql(&query, json!({"input": input})).await?;
        let gone = || ForgeError::Refused("GitHub cannot find it.".into());
        Some(data[name].take()).filter(Value::is_object).ok_or_else(gone)
    }
}

/// The number in a request's URL.
fn number(url: &str) -> Option<u32> {
    url.rsplit_once("/pull/")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A query for these fields of the repository. `more` declares its further variables.
fn operation(name: &str, more: &str, fields: &str) -> String {
    format!(
        "query {name}($owner: String!, $name: String!{more}) {{ {REPOSITORY} {{ {fields} }} }}\n"
    )
}
