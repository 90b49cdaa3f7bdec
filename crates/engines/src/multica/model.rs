//! What Multica's API answers, as far as omac reads it. Unknown fields are ignored, and each
//! enumeration has a case for values that are newer than this code.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// Go writes an empty list, map or text as `null` at times.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    it: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(it)?.unwrap_or_default())
}

/// Declares an answer that must have its first field, and may lack any other.
macro_rules! answer {
    ($(#[$doc:meta])* $name:ident {
        $(#[$first_doc:meta])* $first:ident: $first_kind:ty,
        $($(#[$field_doc:meta])* $field:ident: $kind:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[non_exhaustive]
        pub struct $name {
            $(#[$first_doc])*
            pub $first: $first_kind,
            $($(#[$field_doc])* #[serde(default, deserialize_with = "or_empty")] pub $field: $kind,)*
        }
    };
}

answer! {
    /// The owner of a token.
    User {
        /// Its id.
        id: String,
        /// Its name.
        name: String,
        /// Its address.
        email: String,
    }
}

answer! {
    /// A workspace.
    Workspace {
        /// Its id.
        id: String,
        /// Its name.
        name: String,
        /// Its name in links.
        slug: String,
        /// The repositories that its agents may check out, each with a `url`.
        repos: Vec<Value>,
    }
}

answer! {
    /// A project of a workspace.
    Project {
        /// Its id.
        id: String,
        /// Its name.
        title: String,
    }
}

answer! {
    /// An agent of a workspace.
    Agent {
        /// Its id.
        id: String,
        /// Its name, which is unique in the workspace.
        name: String,
        /// The runtime that it runs on. It is empty if there is none.
        runtime_id: String,
        /// The model that it asks for.
        model: String,
    }
}

answer! {
    /// One coding-agent program on one daemon's machine.
    Runtime {
        /// Its id.
        id: String,
        /// Its name.
        name: String,
        /// The program, such as `claude`.
        provider: String,
        /// `online` or `offline`.
        status: String,
    }
}

impl Runtime {
    /// Whether its daemon has stopped or gone silent.
    pub fn is_offline(&self) -> bool {
        self.status == "offline"
    }
}

answer! {
    /// An issue.
    Issue {
        /// Its id.
        id: String,
        /// Its key, such as `ABC-12`.
        identifier: String,
        /// Its title.
        title: String,
        /// Its body.
        description: String,
        /// Its status.
        status: String,
        /// Whom it is assigned to.
        assignee_id: Option<String>,
        /// It grows with each edit, comment and upload.
        revision: u64,
        /// Its metadata, which any agent of the workspace can write.
        metadata: Map<String, Value>,
        /// Its files. A listing leaves them out.
        attachments: Vec<Attachment>,
    }
}

answer! {
    /// A comment on an issue.
    Comment {
        /// Its id.
        id: String,
        /// Its text.
        content: String,
        /// `member`, `agent` or `system`.
        author_type: String,
        /// Who wrote it.
        author_id: String,
        /// The run that wrote it, as the server saw it.
        source_task_id: Option<String>,
        /// When it was written.
        created_at: String,
        /// Its files.
        attachments: Vec<Attachment>,
    }
}

answer! {
    /// An uploaded file.
    Attachment {
        /// Its id.
        id: String,
        /// Its name.
        filename: String,
        /// Its size.
        size_bytes: u64,
        /// `member` or `agent`.
        uploader_type: String,
        /// Who uploaded it.
        uploader_id: String,
    }
}

answer! {
    /// One execution of an agent, which the API calls a task.
    Run {
        /// Its id.
        id: String,
        /// Its agent.
        agent_id: String,
        /// Where it runs.
        runtime_id: String,
        /// Its issue.
        issue_id: String,
        /// How far it is.
        status: RunStatus,
        /// What it was told when the issue was assigned. A retry has none.
        handoff_note: String,
        /// The run that the server is retrying with this one.
        parent_task_id: Option<String>,
        /// 1, and one more for each of the server's retries.
        attempt: u32,
        /// How far `attempt` may go.
        max_attempts: u32,
        /// When its agent started.
        started_at: Option<String>,
        /// When it ended.
        completed_at: Option<String>,
        /// Its `output` is the agent's last message.
        result: Value,
        /// Why it failed.
        error: String,
        /// The class of its failure.
        failure_reason: String,
        /// What it spent, by model.
        usage: Vec<RunUsage>,
    }
}

/// How far a run is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// Its agent is at work.
    Running,
    /// Its agent finished.
    Completed,
    /// It failed.
    Failed,
    /// Someone cancelled it.
    Cancelled,
    /// It is a retry that is not due yet.
    Deferred,
    /// It waits for a daemon, a slot or a directory.
    #[default]
    #[serde(other)]
    Waiting,
}

impl RunStatus {
    /// Whether the run is over.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

/// What a run spent on one model.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunUsage {
    /// Tokens read, apart from the cache.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
    /// Tokens read from the cache.
    pub cache_read_tokens: u64,
    /// Tokens written to the cache.
    pub cache_write_tokens: u64,
    /// The cost in 10⁻¹⁰ dollars, which few providers state.
    pub cost_usd_ticks: Option<u64>,
}

answer! {
    /// An entry of a run's transcript.
    Message {
        /// Its place in the transcript.
        seq: u64,
        /// The tool that was called.
        tool: String,
        /// What the agent said.
        content: String,
        /// What the tool was given.
        input: Value,
        /// What the tool answered.
        output: String,
    }
}
