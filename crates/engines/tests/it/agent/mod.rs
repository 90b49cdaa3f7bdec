//! Scripted agents, run for real.

mod about;
mod briefing;
mod papers;
mod plain;
mod prompts;
mod real;
mod running;
mod streams;
mod work;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use omac_core::{AgentJob, AgentRun, JobId, Role, Target};
use omac_engines::Stop;
use omac_engines::agent::{AgentError, Place, Runner};
use omac_engines::process::{Environment, Supervisor};
use omac_evidence::{Blocker, Candidate, Ledger, Review, TrackedBlocker, obligations};
use omac_manifest::{AgentConfig, Config, Contract, Node, build};
use serde_json::Value;
use tempfile::TempDir;

/// A first run of `role` on a small task.
pub fn job(role: Role) -> AgentJob {
    let contract = build!(Contract {
        objective: "Greet the user by name.".into(),
        non_goals: vec!["Translations".into()],
        verification_commands: vec!["sh test.sh".into()],
        acceptance_claims: vec!["greeting".into()]
    });
    let reviews = role == Role::Reviewer;
    let agent = if reviews { "bob" } else { "alice" }.into();
    let obligations = if reviews { obligations(&contract, &[]) } else { Vec::new() };
    let node = Arc::new(build!(Node { id: "greet".into(), contract }));
    let target = Arc::new(Target::new("trunk"));
    build!(AgentJob {
        obligations,
        worker: Some("alice".into()),
        reviewer: Some("bob".into()),
        candidate: reviews.then(candidate),
        project_checks: ["sh lint.sh".into(), "sh test.sh".into()].into(),
        limit_ms: 60_000,
        ..AgentJob::first(JobId(1), role, agent, node, target)
    })
}

fn candidate() -> Arc<Candidate> {
    let paths = vec!["greet.sh".into()];
    Arc::new(build!(Candidate { commit: "c0ffee".into(), paths }))
}

fn open_blockers() -> Vec<TrackedBlocker> {
    let blocker = build!(Blocker {
        root_cause_key: "empty-name".into(),
        obligation_id: "dimension:execution".into(),
        summary: "An empty name prints a bare comma.".into(),
        evidence: "sh greet.sh ''".into(),
        required_fix: "Greet the world instead.".into()
    });
    let mut ledger = Ledger::default();
    ledger.record(&Review::rejecting(&[], &[], vec![blocker]));
    ledger.open()
}

/// A valid passing answer to `job`.
fn approval(job: &AgentJob) -> Value {
    serde_json::to_value(Review::approving(&job.obligations, &job.open_blockers)).unwrap()
}

/// A project, a checkout and one job's folders, all with a space in their paths.
struct Bench {
    folder: TempDir,
    config: Config,
    place: Place,
}

impl Bench {
    /// Both agents run `script`.
    fn new(script: &str) -> Self {
        Self::running(&["sh", "-c", script])
    }

    fn running(command: &[&str]) -> Self {
        let folder = tempfile::Builder::new().prefix("omac test").tempdir().unwrap();
        let command = command.iter().map(|word| word.to_string()).collect();
        let agent = build!(AgentConfig { command });
        let agents = [("alice".into(), agent.clone()), ("bob".into(), agent)].into();
        let place = build!(Place {
            checkout: folder.path().join("checkout"),
            scratch: folder.path().join("scratch"),
            record: folder.path().join("record"),
            base: "ba5e".into()
        });
        for name in ["project", "checkout"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        Self { folder, config: build!(Config { agents }), place }
    }

    /// Both agents write `answer` and then run `then`.
    fn answering(answer: impl ToString, then: &str) -> Self {
        let bench = Self::new(&format!("cp answer \"$OMAC_RESULT\"; {then}"));
        bench.write("checkout/answer", &answer.to_string());
        bench
    }

    /// Writes an executable file.
    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn runner(&self) -> Result<Runner, AgentError> {
        let vars = [("PATH", "/usr/bin:/bin".into()), ("HOME", self.folder.path().join("home"))];
        let supervisor = Supervisor::program(env!("CARGO_BIN_EXE_omac-supervisor"))
            .with_environment(Environment::new(vars, &[]));
        Runner::new(&self.config, supervisor, &self.folder.path().join("project"))
    }

    async fn try_run(&self, job: &AgentJob) -> Result<AgentRun, AgentError> {
        self.runner()?.run(job, &self.place, &Stop::new()).await
    }

    async fn run(&self, job: &AgentJob) -> AgentRun {
        self.try_run(job).await.unwrap()
    }

    async fn prompt(&self, job: &AgentJob) -> String {
        self.run(job).await;
        self.read("record/prompt.md")
    }

    async fn task(&self, job: &AgentJob) -> Value {
        self.run(job).await;
        serde_json::from_str(&self.read("scratch/task.json")).unwrap()
    }
}
