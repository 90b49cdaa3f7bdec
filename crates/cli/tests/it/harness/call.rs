//! Running a program in a [`Scratch`], and what it printed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Scratch, wait_until};

/// What differs from one run to the next, and what stands for it in a snapshot.
const VARYING: &[(&str, &str)] = &[
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
    (r"(?m)^\[ *\d+:\d\d\] sandbox: .*\n", ""),
    (r"(?m)^\[ *\d+:\d\d\]", "[m:ss]"),
    (r"\b\d+\.\d s\b", "[n] s"),
    (r#"("(millis|at|\w+_at|bytes)": ?)\d+"#, "${1}0"),
    (r"/jobs/\d+/", "/jobs/[n]/"),
    (r"\b[0-9a-f]{7,64}\b", "[hash]"),
];

/// A command that has not been started.
pub struct Call {
    pub command: Command,
    root: PathBuf,
}

/// A command that has been started. Dropping it kills it.
pub struct Running {
    child: Child,
    streams: tempfile::TempDir,
    root: PathBuf,
}

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    root: PathBuf,
}

impl Call {
    pub(super) fn new(scratch: &Scratch, program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.current_dir(&scratch.repo).stdin(Stdio::null()).env_clear();
        command.env("HOME", &scratch.home).env("PATH", &scratch.bin).env("NOTES", &scratch.notes);
        command.env("TMPDIR", scratch.root.join("tmp")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs(scratch.variables.iter().cloned());
        // These let the suite run under each sandbox, and under a coverage tool.
        for name in ["OMAC_SANDBOX", "LLVM_PROFILE_FILE"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        Self { command, root: scratch.root.clone() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives it this as standard input.
    pub fn input(mut self, input: impl AsRef<[u8]>) -> Self {
        let file = tempfile::NamedTempFile::new_in(&self.root).unwrap();
        fs::write(&file, input).unwrap();
        self.command.stdin(file.reopen().unwrap());
        self
    }

    /// Runs it in another folder. A relative one is taken from the repository.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(self.root.join("repo").join(dir));
        self
    }

    pub fn spawn(mut self) -> Running {
        let streams = tempfile::tempdir_in(&self.root).unwrap();
        let file = |name| File::create(streams.path().join(name)).unwrap();
        let child = self.command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Running { child, streams, root: self.root }
    }

    pub fn run(self) -> Output {
        self.spawn().wait()
    }
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// What it has written to stderr so far.
    pub fn stdout(&self) -> String {
        std::fs::read_to_string(self.streams.path().join("stdout")).unwrap()
    }

    pub fn stderr(&self) -> String {
        self.stream("stderr")
    }

    pub fn wait(mut self) -> Output {
        wait_until("the command to end", || self.child.try_wait().unwrap().is_some());
        let code = self.child.wait().unwrap().code();
        Output {
            code,
            stdout: self.stream("stdout"),
            stderr: self.stderr(),
            root: self.root.clone(),
        }
    }

    /// Waits for as long as it goes on reporting progress, with at most `silence` in between.
    pub fn wait_long(mut self, silence: Duration) -> Output {
        let (mut said, mut since) = (0, Instant::now());
        while self.child.try_wait().unwrap().is_none() {
            let stderr = self.stderr();
            if stderr.len() > said {
                (said, since) = (stderr.len(), Instant::now());
            }
            assert!(since.elapsed() < silence, "it says no more after:\n{stderr}");
            std::thread::sleep(Duration::from_millis(100));
        }
        self.wait()
    }

    fn stream(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.streams.path().join(name)).unwrap()).into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Output {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "no {text:?} in\n{stdout}\n{stderr}"
        );
        self
    }

    /// All of stdout, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        let Self { stdout, stderr, .. } = self;
        serde_json::from_str(stdout).unwrap_or_else(|error| panic!("{error}:\n{stdout}\n{stderr}"))
    }

    /// Each line of stderr, as JSON.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        self.stderr.lines().map(parse).collect()
    }

    /// The exit code and both streams, less paths, hashes and times, for `insta::assert_snapshot!`.
    pub fn snapshot(&self) -> String {
        let code = self.code.map_or("signal".into(), |code| code.to_string());
        let text = format!("exit {code}\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        let text = text.replace(self.root.to_str().unwrap(), "[root]");
        VARYING.iter().fold(text, |text, (pattern, fixed)| {
            Regex::new(pattern).unwrap().replace_all(&text, *fixed).into()
        })
    }
}
