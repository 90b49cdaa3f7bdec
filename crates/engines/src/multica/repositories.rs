//! The repositories that a project's agents may check out.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Method, Result};
use crate::git::{Remote, is_same_location, location_of, without_credentials};

const REPOSITORY: &str = "github_repo";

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

    /// Adds the repository at `url` to the project with this id.
    pub async fn register(&self, project: &str, url: &str) -> Result<()> {
        let fields = json!({"resource_type": REPOSITORY, "resource_ref": {"url": url}});
        let path = format!("/api/projects/{project}/resources");
        self.once::<Value>(Method::POST, &path, &fields).await.map(drop)
    }
}
