//! Commands run under real supervisors.

mod crash;
mod ending;
mod io;
mod plain;
mod secrets;

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use omac_engines::Stop;
use omac_engines::process::{Command, Ending, Kind, Record, Supervisor};

/// Starts processes that hide in every way, hold the `alive` pipe open, and then says `ready`.
pub const HIDERS: &str = r#"
    exec 9> alive
    sleep 1000 &
    (trap '' INT TERM; : > one; exec sleep 1000) &
    (perl -MPOSIX -e 'setsid; fork and exit; open F, ">two"; exec qw(sleep 1000)' &)
    until [ -e one ] && [ -e two ]; do sleep 0.01; done
    : > ready
"#;

pub fn supervisor() -> Supervisor {
    Supervisor::program(env!("CARGO_BIN_EXE_omac-supervisor"))
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// A folder to run commands in, and one for their record.
pub struct Desk {
    root: tempfile::TempDir,
    pub work: PathBuf,
    pub record: PathBuf,
    alive: File,
}

impl Desk {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let (work, record) = (root.path().join("my work"), root.path().join("record"));
        fs::create_dir(&work).unwrap();
        let alive = work.join("alive");
        assert!(std::process::Command::new("mkfifo").arg(&alive).status().unwrap().success());
        let alive = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(alive).unwrap();
        Self { root, work, record, alive }
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn shell(&self, script: &str) -> Command {
        self.shell_as(Kind::Check, script)
    }

    pub fn shell_as(&self, kind: Kind, script: &str) -> Command {
        Command::shell(kind, script, &self.work, &self.record).limit(Duration::from_secs(300))
    }

    pub fn log(&self) -> String {
        Record::new(&self.record).tail(1 << 20).unwrap()
    }

    pub async fn wait_for(&self, file: &str) {
        until(file, || self.work.join(file).exists()).await;
    }

    /// Runs `before` and [`HIDERS`], and asks for a stop once they are ready.
    pub async fn stop_when_ready(&self, supervisor: &Supervisor, before: &str) -> Ending {
        let (command, stop) = (self.shell(&format!("{before}\n{HIDERS} wait")), Stop::new());
        let (exit, ()) = tokio::join!(supervisor.run(command, &stop), async {
            self.wait_for("ready").await;
            assert!(self.anything_alive());
            stop.cancel();
        });
        exit.unwrap().ending
    }

    /// Whether any process holds the `alive` pipe, which works across process namespaces.
    pub fn anything_alive(&self) -> bool {
        (&self.alive).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

pub async fn run_with(supervisor: &Supervisor, command: Command) -> Ending {
    supervisor.run(command, &Stop::new()).await.unwrap().ending
}

async fn run(command: Command) -> Ending {
    run_with(&supervisor(), command).await
}
