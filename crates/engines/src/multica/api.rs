//! Multica's routes.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::http;
use super::{
    Agent, Attachment, Client, Comment, Issue, Message, MulticaError, Project, Result, Run,
    Runtime, User, Workspace,
};
use crate::git::files;

impl Client {
    /// Reads a list, which Go may write as `null`.
    async fn list<T: serde::de::DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.get::<Option<_>>(path, &[]).await?.unwrap_or_default())
    }

    /// The owner of the token.
    pub async fn me(&self) -> Result<User> {
        self.get("/api/me", &[]).await
    }

    /// The workspaces that the login belongs to.
    pub async fn workspaces(&self) -> Result<Vec<Workspace>> {
        self.list("/api/workspaces").await
    }

    /// The workspace's projects.
    pub async fn projects(&self) -> Result<Vec<Project>> {
        #[derive(Deserialize)]
        struct Listed {
            projects: Option<Vec<Project>>,
        }
        Ok(self.get::<Listed>("/api/projects", &[]).await?.projects.unwrap_or_default())
    }

    /// The workspace's agents, without the archived ones.
    pub async fn agents(&self) -> Result<Vec<Agent>> {
        self.list("/api/agents").await
    }

    /// The workspace's runtimes.
    pub async fn runtimes(&self) -> Result<Vec<Runtime>> {
        self.list("/api/runtimes").await
    }

    /// An issue, by its id or key.
    pub async fn issue(&self, issue: &str) -> Result<Issue> {
        self.get(&format!("/api/issues/{issue}"), &[]).await
    }

    /// The first hundred issues that fit `filter`, oldest first.
    pub async fn issues(&self, filter: &[(&str, &str)]) -> Result<Vec<Issue>> {
        #[derive(Deserialize)]
        struct Listed {
            issues: Option<Vec<Issue>>,
        }
        let query = [filter, &[("sort", "created_at"), ("direction", "asc")]].concat();
        Ok(self.get::<Listed>("/api/issues", &query).await?.issues.unwrap_or_default())
    }

    /// Sets the `fields` of an issue. It starts no run.
    pub async fn update_issue(&self, issue: &str, mut fields: Value) -> Result<Issue> {
        fields["suppress_run"] = true.into();
        self.repeat(Method::PUT, &format!("/api/issues/{issue}"), &fields).await
    }

    /// Sets one key of an issue's metadata to a text, a number or a boolean.
    pub async fn set_metadata(&self, issue: &str, key: &str, value: Value) -> Result<()> {
        let path = format!("/api/issues/{issue}/metadata/{key}");
        self.repeat::<Value>(Method::PUT, &path, &json!({ "value": value })).await.map(drop)
    }

    /// An issue's comments.
    pub async fn comments(&self, issue: &str) -> Result<Vec<Comment>> {
        self.list(&format!("/api/issues/{issue}/comments")).await
    }

    /// Posts a comment at most once, exactly as given. It is for the caller to keep it from
    /// starting a run.
    pub async fn comment(&self, issue: &str, fields: &Value) -> Result<Comment> {
        self.once(Method::POST, &format!("/api/issues/{issue}/comments"), fields).await
    }

    /// Every run of an issue, newest first.
    pub async fn runs(&self, issue: &str) -> Result<Vec<Run>> {
        self.list(&format!("/api/issues/{issue}/task-runs")).await
    }

    /// The workspace's unfinished runs but for deferred ones, and each agent's last finished one.
    pub async fn snapshot(&self) -> Result<Vec<Run>> {
        self.list("/api/agent-task-snapshot").await
    }

    /// A run's transcript.
    pub async fn messages(&self, run: &str) -> Result<Vec<Message>> {
        self.list(&format!("/api/tasks/{run}/messages")).await
    }

    /// Cancels a run. One that has ended stays as it is.
    pub async fn cancel(&self, issue: &str, run: &str) -> Result<Run> {
        let path = format!("/api/issues/{issue}/tasks/{run}/cancel");
        self.repeat(Method::POST, &path, &json!({})).await
    }

    /// Uploads a file, to `issue` if one is named. A lost answer may leave a second copy.
    pub async fn upload(&self, issue: Option<&str>, name: &str, file: &[u8]) -> Result<Attachment> {
        let boundary = format!("omac-{}", files::digest(file));
        let part = |field| format!("--{boundary}\r\nContent-Disposition: form-data; name={field}");
        let name = name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_");
        let issue = issue.map(|id| format!("{}\r\n\r\n{id}\r\n", part("\"issue_id\"")));
        let head = format!(
            "{}{}; filename=\"{name}\"\r\nContent-Type: application/octet-stream\r\n\r\n",
            issue.unwrap_or_default(),
            part("\"file\""),
        );
        let body = [head.as_bytes(), file, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        let mut patience = self.patience();
        loop {
            let request = self.form("/api/upload-file", &boundary, body.clone());
            let saved: Attachment = self.json(request, true).await?;
            if !saved.id.is_empty() {
                return Ok(saved);
            }
            patience.wait(format!("it did not save {name}")).await?;
        }
    }

    /// The bytes of an attachment. Object storage that the server points to gets no token.
    pub async fn download(&self, attachment: &str) -> Result<Vec<u8>> {
        let path = format!("/api/attachments/{attachment}/download");
        let mut sent = self.send(self.request(Method::GET, &path), true).await?;
        if let Some(storage) = sent.1.location.take() {
            sent = self.send(http(storage.as_str())?.get(storage), true).await?;
        }
        match sent {
            (request, answer) if answer.location.is_some() => {
                Err(MulticaError::Strange { request, why: "is one more redirect".into() })
            }
            (_, answer) => Ok(answer.body),
        }
    }
}
