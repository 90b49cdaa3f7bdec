//! A user's repository with an engine on it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use omac_core::{
    AdvanceJob, Advanced, AgentEnd, AgentJob, AgentRun, Check, CheckJob, Checked, JobId, MergeJob,
    Merged, ObserveJob, Observed, Target,
};
use omac_engines::conformance::worker_job;
use omac_engines::git::Repository;
use omac_engines::local::{LocalEngine, LocalOptions};
use omac_engines::process::{Environment, Supervisor};
use omac_engines::{Agents, Checks, Landing, Stop};
use omac_evidence::{Candidate, CheckResult, Oid};
use omac_manifest::{AgentConfig, Config, build};

/// Names the folder of a test's project, when that test is run again as a child process.
const CHILD: &str = "OMAC_TEST_PROJECT";

const FIRST_COMMIT: &str = "
    git config user.name Tester; git config user.email tester@example.com
    mkdir src; seq 1 20 >src/lib.txt; echo hello >README; echo '*.log' >.gitignore
    git add -A; git commit -qm first";

/// Scripts see `$T`, a folder outside every repository, and `$REPO`, the user's checkout.
pub struct Project {
    _temp: Option<tempfile::TempDir>,
    pub dir: PathBuf,
    pub repo: PathBuf,
    pub target: Arc<Target>,
    pub config: Config,
    pub vars: Vec<(String, String)>,
    jobs: AtomicU64,
}

impl Project {
    /// A repository with one commit on the branch `trunk`, and no remote.
    pub fn new() -> Self {
        Self::made_by(&format!("git init -qb trunk; {FIRST_COMMIT}"))
    }

    /// The same, with `script` run afterwards and its result committed.
    pub fn with(script: &str) -> Self {
        let project = Self::new();
        project.commit(script);
        project
    }

    pub fn made_by(script: &str) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let project = Self::at(temp.path().canonicalize().unwrap(), Some(temp));
        std::fs::create_dir(&project.repo).unwrap();
        project.sh(script);
        project
    }

    /// The parent's project, if this process was started by [`Project::child`].
    pub fn of_parent() -> Option<Self> {
        Some(Self::at(std::env::var_os(CHILD)?.into(), None))
    }

    fn at(dir: PathBuf, temp: Option<tempfile::TempDir>) -> Self {
        let repo = dir.join("my repo");
        let mut config = Config::default();
        // Scripts leave notes in `$T`, and the engine must keep its promises with no sandbox too.
        config.sandbox.enabled = false;
        let command = ["sh", "-c", r#"set -e; . "$T/script-$OMAC_ATTEMPT""#].map(Into::into).into();
        config.agents.insert("ada".into(), build!(AgentConfig { command }));
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let vars = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("HOME", text(&dir)),
            ("T", text(&dir)),
            ("REPO", text(&repo)),
        ];
        Self {
            _temp: temp,
            vars: vars.map(|(name, value)| (name.into(), value)).into(),
            target: Arc::new(Target::new("trunk")),
            jobs: AtomicU64::new(1),
            dir,
            repo,
            config,
        }
    }

    /// The running test again, in a process whose variables can be chosen and that can be killed.
    pub fn child(&self) -> Command {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", std::thread::current().name().unwrap()]);
        child.env_clear().envs(self.vars.iter().cloned()).env(CHILD, &self.dir);
        child
    }

    /// Runs a script as the user, and gives its trimmed output.
    pub fn sh(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.repo);
        succeed(command.env_clear().envs(self.vars.iter().cloned()))
    }

    pub fn commit(&self, script: &str) -> Oid {
        self.sh(&format!("{script}\ngit add -A; git commit -qm more"));
        self.head()
    }

    pub fn head(&self) -> Oid {
        self.sh("git rev-parse HEAD").into()
    }

    pub fn show(&self, work: &Candidate, path: &str) -> String {
        self.sh(&format!("git show '{}:{path}'", work.commit))
    }

    pub fn land_on(&mut self, branch: &str, cut_from: Option<&str>) {
        self.target =
            Arc::new(build!(Target { cut_from: cut_from.map(Into::into), ..Target::new(branch) }));
    }

    pub fn setup(&mut self, script: &str) {
        self.config.checkout.setup = Some(vec![script.into()]);
    }

    pub fn state(&self) -> PathBuf {
        self.repository().common_dir().join("omac/demo")
    }

    pub fn repository(&self) -> Repository {
        Repository::discover(&self.repo).unwrap()
    }

    pub fn options(&self) -> LocalOptions {
        let supervisor = Supervisor::program(env!("CARGO_BIN_EXE_omac-supervisor"));
        build!(LocalOptions {
            checkouts: Some(self.dir.join("check outs")),
            ..LocalOptions::new(
                self.repository(),
                Arc::new(self.config.clone()),
                self.state(),
                "demo".into(),
                supervisor.with_environment(Environment::new(self.vars.clone(), &[]))
            )
        })
    }

    pub async fn open(&self) -> Omac<'_> {
        self.open_with(self.options()).await
    }

    pub async fn open_with(&self, options: LocalOptions) -> Omac<'_> {
        Omac { project: self, engine: LocalEngine::open(options).await.unwrap() }
    }

    pub fn id(&self) -> JobId {
        JobId(self.jobs.fetch_add(1, Ordering::Relaxed))
    }

    /// A job whose agent runs `script`.
    pub fn job(&self, node: &str, script: &str) -> AgentJob {
        let id = self.id();
        std::fs::write(self.dir.join(format!("script-{id}")), script).unwrap();
        build!(AgentJob { attempt: id.0 as u32, ..worker_job(id, "ada", node, &self.target) })
    }

    pub fn check_job(&self, commit: &Oid, commands: &[&str]) -> CheckJob {
        let checks = commands.iter().map(|&text| Check::new(text));
        let (id, commit) = (self.id(), commit.clone());
        CheckJob::new(id, commit, checks.collect(), 300_000)
    }

    /// Waits until a script has made the file `$T/<name>`.
    pub async fn signal(&self, name: &str) {
        let start = Instant::now();
        while !self.dir.join(name).exists() {
            assert!(start.elapsed() < Duration::from_secs(120), "{name} never appeared");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// How many lines scripts have added to `$T/<name>`.
    pub fn count(&self, name: &str) -> usize {
        std::fs::read_to_string(self.dir.join(name)).unwrap_or_default().lines().count()
    }
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}\n{out}\n{err}");
    out.trim().to_owned()
}

/// Whether a program that only some tests need is installed.
pub fn has(program: &str) -> bool {
    let found = Command::new("sh").args(["-c", "command -v \"$0\"", program]).output().unwrap();
    if !found.status.success() {
        eprintln!("skipped: {program} is not installed");
    }
    found.status.success()
}

pub struct Omac<'a> {
    project: &'a Project,
    pub engine: LocalEngine,
}

impl Omac<'_> {
    pub async fn run(&self, job: &AgentJob) -> AgentRun {
        self.engine.run_agent(job, &Stop::new()).await.unwrap()
    }

    /// What a worker delivers by running `script`.
    pub async fn work(&self, script: &str) -> Arc<Candidate> {
        self.deliver(&self.project.job("node", script)).await
    }

    pub async fn rework(&self, earlier: &Arc<Candidate>, script: &str) -> Arc<Candidate> {
        let candidate = Some(Arc::clone(earlier));
        self.deliver(&build!(AgentJob { candidate, ..self.project.job("node", script) })).await
    }

    pub async fn deliver(&self, job: &AgentJob) -> Arc<Candidate> {
        let run = self.run(job).await;
        assert!(matches!(run.end, AgentEnd::Delivered { .. }), "{run:#?}");
        run.work.unwrap()
    }

    pub async fn results(&self, job: &CheckJob) -> Arc<[CheckResult]> {
        match self.engine.run_checks(job, &Stop::new()).await.unwrap() {
            Checked::Results(results) => results,
            other => panic!("{other:?}"),
        }
    }

    pub async fn check(&self, commit: &Oid, commands: &[&str]) -> Arc<[CheckResult]> {
        self.results(&self.project.check_job(commit, commands)).await
    }

    /// Requires that each command passes the first time.
    pub async fn passes(&self, commit: &Oid, commands: &[&str]) {
        let results = self.check(commit, commands).await;
        assert!(results.iter().all(|result| result.passed() && !result.flaky), "{results:#?}");
    }

    pub fn merge_job(&self, work: &Arc<Candidate>) -> MergeJob {
        let AgentJob { id, node, target, .. } = self.project.job("node", "");
        MergeJob::new(id, node, target, Arc::clone(work))
    }

    /// Merges, and gives the job that would land the result.
    pub async fn merged(&self, job: MergeJob) -> AdvanceJob {
        match self.engine.merge(&job).await.unwrap() {
            Merged::Clean { commit, onto, .. } => {
                AdvanceJob::new(self.project.id(), job.node, job.target, onto, commit)
            }
            conflict => panic!("{conflict:?}"),
        }
    }

    /// Has a worker run `script`, and gives the job that would land its work.
    pub async fn ready(&self, script: &str) -> AdvanceJob {
        self.merged(self.merge_job(&self.work(script).await)).await
    }

    pub async fn advance(&self, job: &AdvanceJob) -> Advanced {
        self.engine.advance(job).await.unwrap()
    }

    pub async fn land(&self, script: &str) -> Oid {
        let job = self.ready(script).await;
        assert_eq!(self.advance(&job).await, Advanced::Landed);
        job.commit
    }

    pub async fn observe(&self, landed: &[Oid]) -> Observed {
        let (id, target) = (self.project.id(), Arc::clone(&self.project.target));
        self.engine.observe(&ObserveJob::new(id, target, landed.to_vec())).await.unwrap()
    }
}
