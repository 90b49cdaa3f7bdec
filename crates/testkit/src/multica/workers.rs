//! What the worker machines have: a few tools, a scripted `claude`, and a git remote to push to.

use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use super::http::Port;
use crate::isolation;

const TOOLS: &str =
    "cat chmod cp env git grep head ln ls mkdir mv rm sed sh sleep tail touch tr wc";

/// Speaks Claude Code's stream protocol to a daemon, and runs the agent's script.
const CLAUDE: &str = r#"#!/bin/sh
if [ "$1" = --version ]; then echo '2.1.0 (scripted)'; exit; fi
pause() {
    touch "$NOTES/$1.waiting"
    until [ -e "$NOTES/$1.go" ]; do sleep 0.1 || exit; [ -d "$NOTES" ] || exit; done
}
PROMPT=$LAB/runs/$MULTICA_TASK_ID.prompt log=$LAB/runs/$MULTICA_TASK_ID.log
IFS= read -r line
printf '%s\n' "$line" > "$PROMPT"
ISSUE=${line#*Your assigned issue ID is: }
ISSUE=${ISSUE%%[!0-9a-f-]*}
if (. "$LAB/scripts/$MULTICA_AGENT_NAME") > "$log" 2>&1 < /dev/null; then
    echo '{"type": "result", "is_error": false, "result": "Done.", "session_id": "scripted",' \
        '"model": "scripted", "usage": {"input_tokens": 1000, "output_tokens": 100}}'
else
    printf '{"type": "result", "is_error": true, "result": "%s"}\n' \
        "$(tail -n 1 "$log" | tr -d '"\\[:cntrl:]')"
fi
"#;

/// The folder that all of it is in.
#[derive(Clone)]
pub(super) struct Machine(pub PathBuf);

pub(super) struct Workers {
    machine: Machine,
    git: Port,
    _folder: tempfile::TempDir,
}

/// The name of a daemon's machine.
pub(super) fn device(daemon: usize) -> String {
    format!("worker-{daemon}")
}

/// Writes a file, and the folders above it.
pub(super) fn write(path: &Path, text: &str, mode: u32) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Where one of this machine's tools is.
pub(super) fn tool(name: &str) -> PathBuf {
    let path = || env::split_paths(&env::var_os("PATH").unwrap()).collect();
    let folders: Vec<_> = isolation::tools_inside().unwrap_or_else(path);
    let found = folders.iter().map(|folder| folder.join(name)).find(|it| it.is_file());
    found.unwrap_or_else(|| panic!("{name} is not installed"))
}

impl Machine {
    pub fn notes(&self) -> PathBuf {
        self.0.join("notes")
    }

    pub fn bin(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(name)
    }

    pub fn claude(&self) -> PathBuf {
        self.0.join("claude")
    }

    pub fn home(&self, daemon: usize) -> PathBuf {
        self.0.join(device(daemon))
    }

    /// A program with none of the user's variables.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(&self.0).stdin(Stdio::null());
        command.env("PATH", self.0.join("bin")).env("HOME", &self.0);
        command.env("TMPDIR", self.0.join("tmp")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("LAB", &self.0).env("NOTES", self.notes());
        command.envs(env::vars_os().filter(|(name, _)| name == "LLVM_PROFILE_FILE"));
        command
    }
}

impl Workers {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("omac-lab-").tempdir().unwrap();
        let machine = Machine(folder.path().canonicalize().unwrap());
        for name in ["bin", "notes", "runs", "scripts", "tmp"] {
            fs::create_dir(machine.0.join(name)).unwrap();
        }
        TOOLS.split(' ').for_each(|name| symlink(tool(name), machine.bin(name)).unwrap());
        write(&machine.claude(), CLAUDE, 0o755);
        for daemon in 0..super::DAEMONS {
            let identity = "[user]\nname = Scripted agent\nemail = agent@example.com\n";
            write(&machine.home(daemon).join(".gitconfig"), identity, 0o644);
        }
        let mut init = machine.command(machine.bin("git"));
        init.args(["init", "-q", "--bare", "--template=", "-b", "main", "project.git"]);
        assert!(init.status().unwrap().success());
        let host = machine.clone();
        let git = Port::new(move |stream| {
            let mut git = host.command(host.bin("git"));
            git.args(["daemon", "--inetd", "--export-all", "--enable=receive-pack"]);
            git.args(["--log-destination=none", "--base-path=."]).stderr(Stdio::null());
            let end = || stream.try_clone().map(OwnedFd::from);
            git.stdin(end()?).stdout(end()?).status().map(drop)
        });
        Self { machine, git, _folder: folder }
    }

    pub fn machine(&self) -> Machine {
        self.machine.clone()
    }

    pub fn remote(&self) -> String {
        format!("git://127.0.0.1:{}/project.git", self.git.number)
    }

    pub fn install(&self, program: &Path) {
        symlink(program, self.machine.0.join("bin").join(program.file_name().unwrap())).unwrap();
    }

    pub fn script(&self, agent: &str, script: &str) {
        let [draft, path] = [".draft", agent].map(|it| self.machine.0.join("scripts").join(it));
        fs::write(&draft, format!("{script}\n")).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn transcripts(&self) -> String {
        let files = fs::read_dir(self.machine.0.join("runs")).unwrap().flatten();
        let mut logs: Vec<_> = files.map(|it| it.path()).collect();
        logs.retain(|path| path.extension().is_some_and(|it| it == "log"));
        logs.sort();
        let section = |path: &PathBuf| {
            let text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
            format!("--- {}\n{text}", path.file_stem().unwrap().display())
        };
        logs.iter().map(section).collect()
    }
}
