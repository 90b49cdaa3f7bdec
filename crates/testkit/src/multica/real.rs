//! The real Multica: PostgreSQL, the server and its daemons. The server binds every interface, so
//! all of it runs in a network namespace that has only loopback.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::workers::{self, Machine};
use super::{Api, Backend, CODE, http, wait_until};
use crate::isolation;

/// Names the folder of `server`, `migrate` and `multica`. `migrate` finds its `migrations` or
/// `server/migrations` there or in a folder above.
const MULTICA: &str = "OMAC_TEST_MULTICA";
/// Names the folder of `initdb` and `postgres`, unless it is Debian's.
const POSTGRES: &str = "OMAC_TEST_POSTGRES";

fn folder(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

/// The folder of Multica's programs.
pub(super) fn programs() -> Option<PathBuf> {
    let folder = folder(MULTICA);
    if folder.is_none() {
        eprintln!("skipped the real Multica, since {MULTICA} is not set: this is the stand-in");
    }
    folder
}

fn postgres() -> PathBuf {
    let debian = || {
        let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
        versions.map(|version| version.path().join("bin")).max()
    };
    let found = folder(POSTGRES).or_else(debian);
    found.unwrap_or_else(|| panic!("set {POSTGRES} to the folder of PostgreSQL's programs"))
}

/// This program in isolation, unless it is there already or needs none.
fn again() -> Option<Command> {
    let programs = folder(MULTICA).filter(|_| isolation::tools_inside().is_none())?;
    let mut again = isolation::again(true);
    again.env(MULTICA, programs).env(POSTGRES, postgres());
    Some(again)
}

/// Says whether this is the isolated process. If not, the calling test has passed in one.
pub(super) fn isolate_test() -> bool {
    again().map(isolation::pass_this_test).is_none()
}

/// For a program that is no test, such as a benchmark: if the real Multica is asked for, runs it
/// again in isolation with these arguments. It goes on to [`Lab::start`](super::Lab::start) only if
/// this gives `true`.
pub fn isolate_program(arguments: &[&str]) -> bool {
    let run = |mut again: Command| assert!(again.args(arguments).status().unwrap().success());
    again().map(run).is_none()
}

pub(super) struct Real {
    programs: PathBuf,
    machine: Machine,
    port: u16,
    database: String,
    running: Mutex<HashMap<String, Child>>,
}

impl Real {
    pub fn new(programs: PathBuf, machine: Machine) -> Self {
        assert!(isolation::tools_inside().is_some());
        // Nothing else is in this namespace, so PostgreSQL can have its usual port.
        let database = "postgres://multica@127.0.0.1/postgres?sslmode=disable".into();
        let real = Self {
            programs,
            machine,
            port: http::free_port(),
            database,
            running: Mutex::default(),
        };
        let mut init = real.postgres("initdb");
        init.args(["-A", "trust", "-U", "multica", "-E", "UTF8", "--no-locale", "--no-sync"]);
        real.finish("initdb", init);
        real.run_database(true);
        let mut migrate = real.multica("migrate");
        migrate.arg("up").env("DATABASE_URL", &real.database);
        real.finish("migrate", migrate);
        real
    }

    /// PostgreSQL refuses to be root, which everybody is in the namespace.
    fn postgres(&self, program: &str) -> Command {
        let mut command = self.machine.command(workers::tool("unshare"));
        command.args(["--map-user=65534", "--map-group=65534"]).arg(postgres().join(program));
        command.env("PGDATA", self.machine.0.join("database"));
        command
    }

    fn multica(&self, program: &str) -> Command {
        let mut command = self.machine.command(self.programs.join(program));
        command.env("ANALYTICS_DISABLED", "true");
        command
    }

    fn log(&self, name: &str) -> String {
        let log = fs::read(self.machine.0.join(format!("{name}.log"))).unwrap_or_default();
        String::from_utf8_lossy(&log).into()
    }

    fn start(&self, name: &str, mut command: Command) {
        let log = File::create(self.machine.0.join(format!("{name}.log"))).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let child = child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
        assert!(self.running.lock().unwrap().insert(name.into(), child).is_none(), "{name} runs");
    }

    fn take(&self, name: &str) -> Child {
        let child = self.running.lock().unwrap().remove(name);
        child.unwrap_or_else(|| panic!("{name} is not running"))
    }

    fn finish(&self, name: &str, command: Command) {
        self.start(name, command);
        assert!(self.take(name).wait().unwrap().success(), "{name} failed:\n{}", self.log(name));
    }

    fn end(&self, name: &str, signal: Signal) {
        let mut child = self.take(name);
        let _ = kill_process(Pid::from_child(&child), signal);
        child.wait().unwrap();
    }

    fn await_that(&self, name: &str, ready: impl Fn() -> bool) {
        wait_until(name, || {
            let ended = self.running.lock().unwrap().get_mut(name).unwrap().try_wait().unwrap();
            assert!(ended.is_none(), "{name} ended:\n{}", self.log(name));
            ready()
        });
    }

    fn await_log(&self, name: &str, words: &str) {
        self.await_that(name, || self.log(name).contains(words));
    }
}

impl Backend for Real {
    fn port(&self) -> u16 {
        self.port
    }

    fn start_server(&self) {
        let mut server = self.multica("server");
        server.env("DATABASE_URL", &self.database).env("PORT", self.port.to_string());
        server.env("JWT_SECRET", "only-for-this-lab").env("MULTICA_DEV_VERIFICATION_CODE", CODE);
        self.start("server", server);
        let ready = || Api::new(self.port).send("GET", "/readyz", "", b"");
        self.await_that("server", || ready().is_ok_and(|response| response.status == 200));
    }

    fn kill_server(&self) {
        self.end("server", Signal::KILL);
    }

    fn run_database(&self, up: bool) {
        if !up {
            return self.end("postgres", Signal::INT);
        }
        let mut postgres = self.postgres("postgres");
        postgres.args(["-h", "127.0.0.1", "-k", "", "-F", "-c", "dynamic_shared_memory_type=mmap"]);
        self.start("postgres", postgres);
        self.await_log("postgres", "ready to accept connections");
    }

    fn start_daemon(&self, daemon: usize, url: &str, token: &str) {
        let (name, home) = (workers::device(daemon), self.machine.home(daemon));
        let login = json!({"server_url": url, "token": token}).to_string();
        workers::write(&home.join(format!(".multica/profiles/{name}/config.json")), &login, 0o600);
        let mut command = self.multica("multica");
        // A profile gives each daemon a port of its own.
        command.args(["--profile", &name, "daemon", "start", "--foreground"]);
        command.env("HOME", home).env("MULTICA_CLAUDE_PATH", self.machine.claude());
        command.envs([
            ("MULTICA_DAEMON_DEVICE_NAME", &*name),
            ("MULTICA_DAEMON_MAX_CONCURRENT_TASKS", "100"),
            ("MULTICA_DAEMON_AUTO_UPDATE", "false"),
            ("MULTICA_DAEMON_AUTO_RELOAD", "false"),
            ("IS_SANDBOX", "1"),
        ]);
        self.start(&name, command);
    }

    fn end_daemon(&self, daemon: usize, gently: bool) {
        self.end(&workers::device(daemon), if gently { Signal::TERM } else { Signal::KILL });
    }

    fn violations(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Drop for Real {
    fn drop(&mut self) {
        let names: Vec<_> = self.running.lock().unwrap().keys().cloned().collect();
        for name in names {
            if thread::panicking() {
                let log = self.log(&name);
                let lines = log.lines().filter(|it| it.contains("WRN") || it.contains("ERR"));
                let last: Vec<_> = lines.rev().take(8).collect();
                eprintln!("{name}'s last complaints, newest first:\n{}", last.join("\n"));
            }
            // On SIGQUIT, PostgreSQL ends its children and frees its shared memory.
            self.end(&name, if name == "postgres" { Signal::QUIT } else { Signal::KILL });
        }
    }
}
