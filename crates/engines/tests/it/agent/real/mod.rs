//! The real programs, in the local engine's sandbox, against a scripted model.
//!
//! They are found in the folder that `OMAC_TEST_AGENTS` names. `OMAC_SANDBOX` picks the backend.

mod cases;
mod logins;

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use omac_core::{AgentJob, AgentRun, JobId, Role, Target};
use omac_engines::agent::Progress;
use omac_engines::conformance::worker_job;
use omac_engines::git::Repository;
use omac_engines::local::{LocalEngine, LocalOptions};
use omac_engines::process::{Environment, Supervisor};
use omac_engines::{Agents, Stop};
use omac_evidence::{Candidate, obligations};
use omac_manifest::{AgentConfig, Config, Prices, build};
use omac_testkit::{Cli, Home, Isolated, ModelServer, Reply, isolate};

/// A user who has a repository and one program, as the agent `ada`.
struct Rig {
    cli: Cli,
    acp: bool,
    isolated: Isolated,
    server: ModelServer,
    home: Home,
    config: Config,
    news: Arc<Mutex<Vec<Progress>>>,
    jobs: AtomicU64,
}

impl Rig {
    fn new(cli: Cli, acp: bool) -> Option<Self> {
        let (isolated, server) = (isolate(&[cli])?, ModelServer::start());
        let home = Home::new(&isolated, &server);
        let runtime = serde_json::from_value(if acp { "acp" } else { cli.name() }.into()).unwrap();
        let mut ada = build!(AgentConfig { runtime });
        if acp {
            let flag = if cli == Cli::Gemini { "--acp" } else { "acp" };
            ada.command = vec![cli.name().into(), flag.into()];
        }
        if matches!(cli, Cli::Codex | Cli::Gemini) {
            // What the other two charge for the scripted model.
            ada.prices = Some(build!(Prices { input: 3.0, output: 15.0, cached_input: Some(0.3) }));
        }
        let mut config = Config::default();
        let script = vec!["sh".into(), "-c".into(), r#". "$HOME/script""#.into()];
        let bob = build!(AgentConfig { command: script });
        config.agents.extend([("ada".into(), ada), ("bob".into(), bob)]);
        let (news, jobs) = (Arc::default(), AtomicU64::new(1));
        let rig = Self { cli, acp, isolated, server, home, config, news, jobs };
        std::fs::create_dir(rig.repository()).unwrap();
        rig.sh("git init -qb trunk; echo .env >.gitignore; git add -A; git commit -qm first");
        Some(rig)
    }

    fn ada(&mut self) -> &mut AgentConfig {
        self.config.agents.get_mut("ada").unwrap()
    }

    fn repository(&self) -> PathBuf {
        self.home.root().join("my repo")
    }

    fn environment(&self) -> Environment {
        let backend = std::env::vars().filter(|(name, _)| name == "OMAC_SANDBOX");
        Environment::new(self.home.vars().into_iter().chain(backend), &[])
    }

    /// Runs a script as the user, in the repository.
    fn sh(&self, script: &str) -> String {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script]).current_dir(self.repository());
        let output = command.env_clear().envs(self.home.vars()).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    fn file(&self, run: &AgentRun, path: &str) -> String {
        self.sh(&format!("git show {}:{path}", run.work.as_ref().unwrap().commit))
    }

    fn job(&self, role: Role) -> AgentJob {
        let id = JobId(self.jobs.fetch_add(1, Ordering::Relaxed));
        let target = Arc::new(Target::new("trunk"));
        build!(AgentJob { role, ..worker_job(id, "ada", "greet", &target) })
    }

    /// A review of what a scripted worker makes with `script`.
    async fn review_of(&self, script: &str) -> AgentJob {
        self.home.write("script", script);
        let run =
            self.run(&build!(AgentJob { agent: "bob".into(), ..self.job(Role::Worker) })).await;
        let change: Arc<Candidate> = run.work.unwrap();
        let job = self.job(Role::Reviewer);
        let obligations = obligations(&job.node.contract, &change.paths);
        build!(AgentJob { candidate: Some(change), obligations, worker: Some("bob".into()), ..job })
    }

    /// The reply by which the model gives `answer`, in the way that its prompt asks for.
    fn answering(&self, answer: serde_json::Value) -> Reply {
        match self.cli {
            Cli::Claude => Reply::Tool("StructuredOutput", answer),
            _ => Reply::Text(format!("I have looked.\n\n```json\n{answer:#}\n```")),
        }
    }

    async fn engine(&self) -> LocalEngine {
        let news = Arc::clone(&self.news);
        let supervisor = Supervisor::program(env!("CARGO_BIN_EXE_omac-supervisor"));
        let options = build!(LocalOptions {
            progress: Some(Arc::new(move |progress| news.lock().unwrap().push(progress))),
            ..LocalOptions::new(
                Repository::discover(self.repository()).unwrap(),
                Arc::new(self.config.clone()),
                self.repository().join(".git/omac/demo"),
                "demo".into(),
                supervisor.with_environment(self.environment())
            )
        });
        LocalEngine::open(options).await.unwrap()
    }

    async fn run(&self, job: &AgentJob) -> AgentRun {
        self.run_until(job, &Stop::new()).await
    }

    /// Runs the job, and sees that it leaves no process.
    async fn run_until(&self, job: &AgentJob, stop: &Stop) -> AgentRun {
        let run = self.engine().await.run_agent(job, stop).await.unwrap();
        let log = self.repository().join(".git/omac/demo").join(run.log.as_deref().unwrap());
        for line in String::from_utf8_lossy(&std::fs::read(log).unwrap()).lines() {
            println!("{line:.1500}");
        }
        // The supervisor itself exits a moment after its report.
        let is_supervisor = |line: &String| line.starts_with("omac-supervisor --omac-supervise");
        let left = self.isolated.other_processes();
        assert!(left.iter().all(is_supervisor), "{left:?}");
        until(|| self.isolated.other_processes().is_empty()).await;
        run
    }

    async fn work(&self, replies: impl IntoIterator<Item = Reply>) -> AgentRun {
        self.server.script(replies);
        self.run(&self.job(Role::Worker)).await
    }

    fn is_running(&self, line: &str) -> bool {
        self.isolated.other_processes().iter().any(|it| it.trim() == line)
    }

    fn was_sent(&self, text: &str) -> bool {
        self.server.requests().iter().any(|request| request.contains(text))
    }
}

async fn until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came true");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

fn shell(line: &str) -> Reply {
    Reply::Shell(line.into())
}

fn text(message: &str) -> Reply {
    Reply::Text(message.into())
}

/// A module of tests that run each of these cases on one program.
macro_rules! suite {
    ($name:ident, $cli:ident, acp: $acp:literal, [$($case:ident),*]) => {
        mod $name {
            $(
                #[tokio::test]
                async fn $case() {
                    if let Some(rig) = super::Rig::new(super::Cli::$cli, $acp) {
                        super::cases::$case(rig).await;
                    }
                }
            )*
        }
    };
    ($name:ident, $cli:ident) => {
        suite!($name, $cli, acp: false, [
            delivers, reviews_without_the_workers_configuration, prose_is_no_verdict, plans,
            takes_a_large_prompt, is_denied, is_rate_limited, is_asked_to_wait, is_overloaded,
            has_no_quota, has_no_network, stalls, is_cancelled, is_recovered, reports_spend_as_it_goes,
            takes_no_key_from_the_project, works_without_omacs_sandbox
        ]);
    };
}

suite!(claude, Claude);
suite!(codex, Codex);
suite!(opencode, Opencode);
suite!(gemini, Gemini);
suite!(acp_opencode, Opencode, acp: true, [
    delivers, reviews_without_the_workers_configuration, takes_a_large_prompt, is_denied,
    is_cancelled
]);
suite!(acp_gemini, Gemini, acp: true, [
    delivers, reviews_without_the_workers_configuration, is_denied, has_no_quota, stalls,
    is_cancelled
]);
