//! One issue for each task, found again by a tag in its title.

use omac_core::{AgentJob, WorkItem, build};
use serde::Deserialize;
use serde_json::json;

use super::engine::Shared;
use super::mirror::inert;
use super::{Issue, Method, MulticaError, Result};
use crate::git::files;

const TITLE_CHARS: usize = 160;

/// What a delivery's keys are made from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Naming {
    /// It goes before each node's id.
    pub prefix: Option<String>,
    /// It goes after each document's kind.
    pub plan: String,
}

impl Naming {
    fn key(&self, job: &AgentJob) -> String {
        match (&job.brief, &self.prefix) {
            (Some(brief), _) if self.plan.is_empty() => brief.kind.as_str().into(),
            (Some(brief), _) => format!("{}-{}", brief.kind.as_str(), self.plan),
            (None, Some(prefix)) => format!("{prefix}/{}", job.node.id),
            (None, None) => job.node.id.clone(),
        }
    }
}

/// How a task came by its issue.
pub(super) enum Origin {
    /// This call made it.
    Made(Issue),
    /// It was there.
    Found(Issue),
}

impl Shared {
    /// Finds or makes the issue of a task that is not known to have one. It has no assignee at
    /// first, so making it starts nothing.
    pub(super) async fn issue_for(&self, job: &AgentJob, may_exist: bool) -> Result<Origin> {
        let client = &self.team.client;
        if may_exist && let Some(issue) = self.search(job).await? {
            return Ok(Origin::Found(issue));
        }
        // A colour code inside a secret would hide it from the mask.
        let masked = |text: &str| self.local.mask(&inert(text));
        let key = masked(&self.naming.get().unwrap_or(&Naming::default()).key(job));
        let title = masked(job.node.title.as_ref().unwrap_or(&job.node.contract.objective));
        let title = client.line(title.trim_start().lines().next().unwrap_or(&job.node.id));
        let title = String::from_iter(title.chars().take(TITLE_CHARS));
        let card = self.mirror.opening(job, None);
        let mut fields = json!({
            "title": inert(&format!("[DAG:{key}] {title} ({})", self.tag(job))),
            "description": card.description,
            "status": card.status,
        });
        if let Some(project) = &self.team.project {
            fields["project_id"] = project.id.clone().into();
        }
        let mut patience = client.patience();
        loop {
            // The server refuses a second open issue with one title, and answers with the first.
            match client.once(Method::POST, "/api/issues", &fields).await {
                Ok(issue) => return Ok(Origin::Made(issue)),
                Err(MulticaError::InDoubt(why)) => patience.wait(why).await?,
                Err(error) => {
                    let MulticaError::Refused { status: 409, body, .. } = &error else {
                        return Err(error);
                    };
                    return Issue::deserialize(&body["issue"]).map(Origin::Found).or(Err(error));
                }
            }
        }
    }

    /// The task's issue, open or not.
    pub(super) async fn search(&self, job: &AgentJob) -> Result<Option<Issue>> {
        let tag = self.tag(job);
        let found = self.team.client.issues(&[("q", &tag)]).await?;
        let ending = format!("({tag})");
        Ok(found
            .into_iter()
            .find(|it| it.title.starts_with("[DAG:") && it.title.ends_with(&ending)))
    }

    /// Whether someone has deleted the issue.
    pub(super) async fn is_gone(&self, issue: &str) -> bool {
        // A proxy may answer with this status too, and so does the server to a former member.
        let read = self.team.client.issue(issue).await;
        matches!(read, Err(MulticaError::Refused { status: 404, said, .. }) if said == "issue not found")
    }

    pub(super) fn work_item(&self, issue: &Issue) -> WorkItem {
        let (id, key) = (issue.id.clone(), issue.identifier.clone());
        let slug = self.config.workspace_slug.as_ref().unwrap_or(&self.team.workspace.slug);
        let app = self.team.client.login().app.as_ref();
        build!(WorkItem { url: app.map(|app| format!("{app}/{slug}/issues/{id}")), id, key })
    }

    /// It tells this task from any other delivery's task with the same key.
    fn tag(&self, job: &AgentJob) -> String {
        let delivery = self.delivery.get_or_init(|| self.host.delivery());
        files::digest(format!("{delivery}\n{}", job.node.id).as_bytes())
    }
}
