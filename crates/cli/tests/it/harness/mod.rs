//! A scratch machine for one test: a repository, a home and a `PATH` that holds only a few tools.
//! Nothing of the real environment reaches omac, so it can find no real agent or credential.

pub mod agents;
mod call;
mod crew;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use call::{Call, Output, Running};

/// The manifest that [`Scratch::manifest`] writes.
pub const MANIFEST: &str = ".omac/feature.yaml";
/// The branch that it lands on.
pub const BRANCH: &str = "omac/feature";

const OMAC: &str = env!("CARGO_BIN_EXE_omac");
const TOOLS: &str = "cat chmod cp env git grep head ln ls mkdir mv rm sed sh sleep touch tr wc";

pub struct Scratch {
    /// Holds the folders below, and `tmp`.
    pub root: PathBuf,
    /// Where commands run.
    pub repo: PathBuf,
    pub home: PathBuf,
    /// The only folder on `PATH`. It has `omac` too.
    pub bin: PathBuf,
    /// `$NOTES`: where scripted agents and checks may leave files for the test.
    pub notes: PathBuf,
    /// Further variables for every command.
    pub variables: Vec<(&'static str, String)>,
    _dir: tempfile::TempDir,
}

impl Scratch {
    /// With a repository that has one commit on `main`.
    pub fn new() -> Self {
        let scratch = Self::without_repository();
        scratch.write("README.md", "A project.\n");
        scratch.git("init -q -b main");
        scratch.commit("Start");
        scratch
    }

    /// With `repo` an empty folder.
    pub fn without_repository() -> Self {
        let dir = tempfile::Builder::new().prefix("omac-test-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let [repo, home, bin, notes, _] = ["repo", "home", "bin", "notes", "tmp"].map(|name| {
            fs::create_dir(root.join(name)).unwrap();
            root.join(name)
        });
        symlink(OMAC, bin.join("omac")).unwrap();
        let scratch = Self { root, repo, home, bin, notes, variables: Vec::new(), _dir: dir };
        TOOLS.split(' ').for_each(|tool| assert!(scratch.link(tool), "{tool} is not installed"));
        scratch
    }

    /// Puts one more of this machine's tools on `PATH`, and says whether there is one.
    pub fn link(&self, name: &str) -> bool {
        tool(name).map(|found| symlink(found, self.bin.join(name)).unwrap()).is_some()
    }

    /// Puts the Rust toolchain that built these tests on `PATH`, with a linker.
    pub fn link_cargo(&self) {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap();
        for tool in ["cargo", "rustc", "rustdoc"] {
            symlink(toolchain.join(tool), self.bin.join(tool)).unwrap();
        }
        assert!(self.link("cc") && self.link("ld"));
    }

    /// Writes a file, and the folders above it. A relative path is taken from the repository.
    pub fn write(&self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Copies a sample project's files into the repository.
    pub fn copy_example(&self, name: &str) {
        self.program("cp").args(["-R"]).args([example(name).join("."), ".".into()]).run().exits(0);
    }

    /// Writes an executable sh script.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) {
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.repo.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.repo.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn config(&self, yaml: &str) {
        self.write(".omac/config.yaml", yaml);
    }

    /// Writes [`MANIFEST`].
    pub fn manifest(&self, yaml: &str) {
        self.write(MANIFEST, yaml);
    }

    /// Configures the worker `ada` and, if there is a script for it, the reviewer `bob`. The
    /// scripts can call the functions in [`agents::FUNCTIONS`]. `more` is added to the config.
    pub fn team(&self, worker: &str, reviewer: Option<&str>, more: &str) {
        let agent = |name: &str, body: &str| {
            let file = self.root.join(format!("agents/{name}.sh"));
            self.script(&file, &format!("{}\n{body}", agents::FUNCTIONS));
            format!("{name}: {{command: [sh, {file:?}]}}")
        };
        let ada = agent("ada", worker);
        let (bob, reviewers) = reviewer.map(|it| (agent("bob", it), "bob")).unwrap_or_default();
        self.config(&format!(
            "agents:\n  {ada}\n  {bob}\nroles: {{workers: [ada], reviewers: [{reviewers}]}}\n\
             sandbox: {{writable: [{:?}]}}\n{more}\n",
            self.notes
        ));
    }

    /// The text of a file in `$NOTES`.
    #[track_caller]
    pub fn note(&self, name: &str) -> String {
        self.read(self.notes.join(name))
    }

    /// Waits until a file is in `$NOTES`.
    #[track_caller]
    pub fn await_note(&self, name: &str) {
        wait_until(name, || self.notes.join(name).exists());
    }

    /// Runs `omac` to its end. `line` is split into words as a shell would.
    pub fn omac(&self, line: &str) -> Output {
        self.call(line).run()
    }

    /// The same, not yet started.
    pub fn call(&self, line: &str) -> Call {
        Call::new(self, OMAC).args(shlex::split(line).unwrap())
    }

    /// Runs a line as if it were pasted into a shell in the repository.
    pub fn sh(&self, line: &str) -> Output {
        self.program("sh").args(["-c", line]).run()
    }

    /// A program of `PATH`, not yet started.
    pub fn program(&self, name: &str) -> Call {
        Call::new(self, self.bin.join(name))
    }

    /// Runs git, which must succeed, and gives its trimmed output.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let git = self.program("git").args(identity).args(shlex::split(line).unwrap());
        git.run().exits(0).stdout.trim().into()
    }

    /// Commits every file.
    pub fn commit(&self, subject: &str) {
        self.git("add -A");
        self.git(&format!("commit -q -m {}", shlex::try_quote(subject).unwrap()));
    }
}

/// Where one of this machine's tools is.
pub fn tool(name: &str) -> Option<PathBuf> {
    // A test that `omac_testkit::isolate` runs again has the first in place of the second.
    let path = ["OMAC_TEST_TOOLS", "PATH"].iter().find_map(std::env::var_os)?;
    std::env::split_paths(&path).map(|it| it.join(name)).find(|it| it.is_file())
}

/// A folder of the workspace's `examples`.
pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

/// The content and time of every file under `folder`, to show that nothing was written.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, std::time::SystemTime)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, about) = (entry.path(), entry.metadata().unwrap());
        if about.is_dir() {
            found.extend(files(&path));
        }
        let content = if about.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
        found.insert(path, (content, about.modified().unwrap()));
    }
    found
}

/// Waits for a condition, for long enough to hold on a loaded machine.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The items of a JSON list of strings.
#[track_caller]
pub fn strings(list: &serde_json::Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

/// Asserts that a JSON object has each of these keys, which are separated by spaces.
#[track_caller]
pub fn has_keys(object: &serde_json::Value, keys: &str) {
    for key in keys.split_whitespace() {
        assert!(object.get(key).is_some(), "no `{key}` in {object:#}");
    }
}

/// A manifest's text. `a b:a c:a,b` is three nodes, each with its prerequisites after a colon. A
/// node's check wants the file that [`agents::WRITE`] writes.
pub fn nodes(graph: &str) -> String {
    let node = |word: &str| {
        let (id, after) = word.split_once(':').unwrap_or((word, ""));
        format!(
            "  - id: {id}\n    blocked_by: [{after}]\n    \
             contract: {{objective: Write {id}, verification_commands: [cat {id}.txt]}}\n"
        )
    };
    format!("nodes:\n{}", graph.split(' ').map(node).collect::<String>())
}

/// Shorthands for commands on [`MANIFEST`].
impl Scratch {
    /// With a [`team`](Self::team), and a manifest of these [`nodes`].
    pub fn delivering(graph: &str, worker: &str, reviewer: Option<&str>, more: &str) -> Self {
        let scratch = Self::new();
        scratch.team(worker, reviewer, more);
        scratch.manifest(&nodes(graph));
        scratch
    }

    /// `omac dag <words> <manifest>`, printing JSON.
    pub fn dag(&self, words: &str) -> Output {
        self.omac(&format!("dag {words} {MANIFEST} --output json"))
    }

    /// `omac node <verb> <manifest> <rest>`.
    pub fn node(&self, verb: &str, rest: &str) -> Output {
        self.omac(&format!("node {verb} {MANIFEST} {rest}"))
    }

    /// The ids of the nodes that are on [`BRANCH`], oldest first.
    pub fn landed(&self) -> Vec<String> {
        self.landed_on(BRANCH)
    }

    /// The same for any branch.
    pub fn landed_on(&self, branch: &str) -> Vec<String> {
        let format = "%(trailers:key=Omac-Node,valueonly)";
        let log = self.git(&format!("log --reverse --ignore-missing '--format={format}' {branch}"));
        log.lines().filter(|line| !line.is_empty()).map(String::from).collect()
    }
}
