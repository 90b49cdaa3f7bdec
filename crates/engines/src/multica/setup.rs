//! Setting a workspace up: its projects, their repositories, and agents.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Method, Project, Result};
use crate::git::{Remote, is_same_location, location_of, without_credentials};

const REPOSITORY: &str = "github_repo";
/// Multica's own brief has agents set statuses and post comments, unless they are told otherwise.
const STANDING_ORDERS: &str = "An issue whose title starts with `[DAG:` is run by omac. On one, \
    first run `omac work show <issue id> --output table` and do as it says. Never change its \
    status, assignee or description, post no comment on it, and mention nobody: answer only with \
    `omac work submit` or `omac work block`.";

impl Client {
    /// The URL under which the project with this id has `remote`, if it has it.
    pub async fn registered_url(&self, project: &str, remote: &Remote) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Listed {
            resources: Option<Vec<Value>>,
        }
        let listed: Listed = self.get(&format!("/api/projects/{project}/resources"), &[]).await?;
        let all = listed.resources.iter().flatten().filter(|it| it["resource_type"] == REPOSITORY);
        let ours = remote.location();
        let is_ours = |url: &&str| {
            let both = location_of(url).zip(ours.as_ref());
            both.is_some_and(|(theirs, ours)| is_same_location(&theirs, ours))
                && without_credentials(url) == *url
        };
        let urls =
            Vec::from_iter(all.filter_map(|it| it["resource_ref"]["url"].as_str()).filter(is_ours));
        let exact = urls.iter().find(|it| **it == remote.url());
        Ok(exact.or(urls.first()).map(ToString::to_string))
    }

    /// Creates a project.
    pub async fn create_project(&self, title: &str) -> Result<Project> {
        self.once(Method::POST, "/api/projects", &json!({"title": title})).await
    }

    /// Creates an agent on the runtime with this id, from the `guide` of a `template`. Only this
    /// login can start it.
    pub async fn create_agent(
        &self,
        name: &str,
        runtime: &str,
        template: &str,
        guide: &str,
    ) -> Result<()> {
        let fields = json!({
            "name": name,
            "runtime_id": runtime,
            "description": format!("From omac's {template} template"),
            "instructions": format!("{STANDING_ORDERS}\n\n{guide}"),
        });
        self.once::<Value>(Method::POST, "/api/agents", &fields).await.map(drop)
    }

    /// Adds the repository at `url` to the project with this id.
    pub async fn register(&self, project: &str, url: &str) -> Result<()> {
        let fields = json!({"resource_type": REPOSITORY, "resource_ref": {"url": url}});
        let path = format!("/api/projects/{project}/resources");
        self.once::<Value>(Method::POST, &path, &fields).await.map(drop)
    }
}
