//! Scratch projects, and timing whole processes in them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;

pub const OMAC: &str = env!("CARGO_BIN_EXE_omac");

/// What the benchmarks run, and three tools whose caches the sandbox has to mount.
const PROGRAMS: [&str; 8] = ["bash", "bwrap", "git", "seq", "sh", "java", "npm", "python3"];

/// A git repository and a home folder, on the disk that the build is on.
pub struct Scratch(TempDir);

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

impl Scratch {
    pub fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let scratch = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        std::fs::create_dir(scratch.home()).unwrap();
        std::fs::create_dir(scratch.repository()).unwrap();
        scratch.link_programs();
        for (name, text) in files {
            let path = scratch.repository().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        scratch.sh("git init -q -b main && git add -A -- . ':!.omac' && git commit -q --allow-empty -m Start");
        scratch
    }

    /// The files `own`, and so many small source files.
    pub fn with_sources(own: &[(&str, &str)], files: usize) -> Self {
        let sources =
            (0..files).map(|n| (format!("src/{}/{n}.txt", n / 100), format!("file {n}\n")));
        Self::new(own.iter().map(|&(name, text)| (name.into(), text.into())).chain(sources))
    }

    pub fn repository(&self) -> PathBuf {
        self.0.path().join("repository")
    }

    pub fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    /// Fills the `PATH` of what is timed, on which omac finds no coding agent.
    fn link_programs(&self) {
        let bin = self.0.path().join("bin");
        std::fs::create_dir(&bin).unwrap();
        for name in PROGRAMS {
            let mut found = ["/usr/bin", "/bin"].into_iter().map(|it| Path::new(it).join(name));
            if let Some(program) = found.find(|it| it.exists()) {
                std::os::unix::fs::symlink(program, bin.join(name)).unwrap();
            }
        }
    }

    pub fn sh(&self, script: &str) -> Cost {
        self.time("sh", &["-ec", script])
    }

    /// A program in the repository, with nothing of this environment.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        // Without a whole path the child is forked, at a cost that follows this process's size.
        let mut command = Command::new(self.0.path().join("bin").join(program.as_ref()));
        command.args(args).current_dir(self.repository()).env_clear();
        command.env("HOME", self.home()).env("PATH", self.0.path().join("bin"));
        for who in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{who}_NAME"), "Benchmark");
            command.env(format!("GIT_{who}_EMAIL"), "benchmark@example.invalid");
        }
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }

    /// Runs a program to its end, which must be a success.
    pub fn time(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Cost {
        self.time_command(self.command(program, args))
    }

    /// The same, with what it printed.
    pub fn output(&self, program: impl AsRef<OsStr>, args: &[&str]) -> (Cost, String) {
        let (file, mut command) = (self.0.path().join("stdout"), self.command(program, args));
        command.stdout(std::fs::File::create(&file).unwrap());
        let cost = self.time_command(command);
        (cost, String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned())
    }

    pub fn time_command(&self, mut command: Command) -> Cost {
        let log = self.0.path().join("stderr");
        command.stderr(std::fs::File::create(&log).unwrap());
        let started = Instant::now();
        let (success, megabytes) = wait(&mut command);
        let seconds = started.elapsed().as_secs_f64();
        assert!(success, "{command:?} failed:\n{}", tail(&log));
        Cost { seconds, megabytes }
    }
}

fn tail(log: &Path) -> String {
    omac_core::evidence::report::tail(&std::fs::read(log).unwrap())
}

/// Whether the command succeeded, and its peak resident memory.
#[allow(unsafe_code, clippy::zombie_processes, reason = "only wait4 tells one child's peak memory")]
fn wait(command: &mut Command) -> (bool, f64) {
    let pid = command.spawn().unwrap().id().cast_signed();
    let mut status = 0;
    // SAFETY: all zeroes are a valid rusage, and both pointers are to locals that outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::wait4(pid, &raw mut status, 0, &raw mut usage), pid);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    (status == 0, usage.ru_maxrss as f64 * unit / 1e6)
}

/// The run with the median time, out of `runs`.
pub fn median(runs: usize, run: impl FnMut() -> Cost) -> Cost {
    let mut costs: Vec<_> = std::iter::repeat_with(run).take(runs).collect();
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[runs / 2]
}

pub fn head(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
