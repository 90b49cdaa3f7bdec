//! Pretend daemons, which claim runs and start the scripted `claude` as a real daemon does.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::lock;
use super::runs::is_over;
use super::world::{Actor, World, having, items, new_id, now, text};
use crate::multica::DAEMONS;
use crate::multica::workers::{self, Machine};

/// `multica repo checkout URL [--ref REF]`, and no other command.
const MULTICA: &str = r#"#!/bin/sh
set -e
[ "$1 $2" = 'repo checkout' ] || { echo "the stand-in has no 'multica $*'" >&2; exit 1; }
grep -qxF -- "$3" "$MULTICA_TASK_CONFIG_ROOT/repositories" ||
    { echo 'checkout failed: the repository is not configured for this workspace' >&2; exit 1; }
url=$3 base=${4#--ref} folder=${3##*/}
base=${5:-${base#=}} folder=$PWD/${folder%.git}
if [ -d "$folder" ]; then git -C "$folder" fetch -q origin; else git clone -q "$url" "$folder"; fi
cd "$folder"
git clean -qfd
git checkout -qf -B "agent/$MULTICA_AGENT_NAME/${MULTICA_TASK_ID##*-}" \
    "$(git rev-parse -q --verify "origin/${base:-HEAD}" || echo "$base")"
echo "$folder"
"#;

/// How words in an agent's error become a failure reason. The first that fits counts.
const REASONS: &[(&str, &str)] = &[
    ("prompt is too long", "context_overflow"),
    ("unauthorized", "provider_auth_or_access"),
    ("quota", "provider_quota_limit"),
    ("rate limit", "provider_capacity_or_rate_limit"),
    ("service unavailable", "provider_server_error"),
    ("connection refused", "provider_network"),
    ("exit status", "process_failure"),
];

/// How long an agent outlives its run's cancellation. A real daemon takes up to five seconds.
const NOTICE: Duration = Duration::from_millis(200);

struct Process {
    run: usize,
    /// `None` once its daemon is dead.
    daemon: Option<usize>,
    child: Child,
    output: PathBuf,
    cancelled: Option<Instant>,
    terminated: bool,
    /// It ended while the server was away. A daemon reports the end again, and not the usage.
    usage_lost: bool,
}

pub struct Daemons {
    machine: Machine,
    /// For each daemon that is running, the server's address.
    urls: [Option<String>; DAEMONS],
    processes: Vec<Process>,
}

impl Process {
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }

    /// Reports its end or acts on its cancellation, and says whether it is still there.
    fn watch(&mut self, world: &mut World) -> bool {
        let ended = self.child.try_wait().unwrap().is_some();
        if self.daemon.is_none() {
            return !ended;
        }
        if world.down {
            self.usage_lost = ended;
            return true;
        }
        if is_over(&world.runs[self.run]) {
            let since = self.cancelled.get_or_insert_with(Instant::now).elapsed();
            if ended || since > NOTICE + Duration::from_secs(5) {
                self.signal(Signal::KILL);
            } else if since > NOTICE && !std::mem::replace(&mut self.terminated, true) {
                self.signal(Signal::TERM);
            }
        } else if ended {
            self.report(world);
        }
        !ended
    }

    fn report(&self, world: &mut World) {
        let output = fs::read_to_string(&self.output).unwrap_or_default();
        let mut lines = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let result = lines.rfind(|line| line["type"] == "result");
        let result = result.unwrap_or(json!({"is_error": true, "result": "claude: exit status 1"}));
        let (said, usage) = (text(&result["result"]), &result["usage"]);
        if usage.is_object() && !self.usage_lost {
            world.runs[self.run]["usage"] = json!([{
                "provider": "claude", "model": result["model"],
                "input_tokens": usage["input_tokens"], "output_tokens": usage["output_tokens"],
                "cache_read_tokens": 0, "cache_write_tokens": 0,
            }]);
        }
        if result["is_error"] == true {
            let found = REASONS.iter().find(|it| said.to_lowercase().contains(it.0));
            let reason = format!("agent_error.{}", found.map_or("unknown", |it| it.1));
            return world.fail(self.run, &reason, said);
        }
        let folder = &world.runs[self.run]["work_dir"];
        world.complete(self.run, json!({"output": said, "pr_url": "", "work_dir": folder}));
    }
}

impl Daemons {
    pub fn new(machine: Machine) -> Self {
        workers::write(&machine.bin("multica"), MULTICA, 0o755);
        Self { machine, urls: Default::default(), processes: Vec::new() }
    }

    /// Registers a daemon's runtime, and fails the runs that it had when it died.
    pub fn start(&mut self, daemon: usize, url: &str, world: &mut World) {
        if world.runtimes.len() == daemon {
            let runtime = world.record(json!({
                "name": format!("Claude ({})", workers::device(daemon)), "provider": "claude",
                "daemon_id": new_id(), "runtime_mode": "local", "visibility": "private",
                "owner_id": world.member["id"],
            }));
            world.runtimes.push(runtime);
        }
        self.urls[daemon] = Some(url.into());
        set_status(world, daemon, "online");
        fail_runs(world, daemon, "runtime_recovery", "daemon restarted while task was in flight");
    }

    pub fn end(&mut self, daemon: usize, gently: bool, world: &mut World) {
        self.urls[daemon] = None;
        for process in self.processes.iter_mut().filter(|it| it.daemon == Some(daemon)) {
            process.daemon = None;
            if gently {
                process.signal(Signal::TERM);
            }
        }
        if gently {
            fail_runs(world, daemon, "cancelled", "task cancelled by server");
            set_status(world, daemon, "offline");
        }
    }

    pub fn shut_down(&mut self) {
        self.urls = Default::default();
        for mut process in self.processes.drain(..) {
            process.signal(Signal::KILL);
            process.child.wait().unwrap();
        }
    }

    /// Takes each run one step further.
    pub fn tick(&mut self, world: &Mutex<World>) {
        let world = &mut *lock(world);
        self.processes.retain_mut(|process| process.watch(world));
        if world.down {
            return;
        }
        let due: Vec<_> = world.deferred.extract_if(.., |it| it.1 <= Instant::now()).collect();
        for (at, _) in due {
            if !is_over(&world.runs[at]) {
                world.advance(at, "queued", json!({}));
            }
        }
        for at in 0..world.runs.len() {
            let run = &world.runs[at];
            let status = text(&run["status"]);
            if status != "queued" && status != "dispatched" {
                continue;
            }
            let daemon = world.runtimes.iter().position(|it| it["id"] == run["runtime_id"]);
            let Some(daemon) = daemon.filter(|&it| self.urls[it].is_some()) else { continue };
            if status == "dispatched" {
                self.launch(world, at, daemon);
            } else if has_room(world, run) {
                world.advance(at, "dispatched", json!({}));
            }
        }
    }

    fn launch(&mut self, world: &mut World, at: usize, daemon: usize) {
        let run = world.runs[at].clone();
        let agent = having(&world.agents, "id", &run["agent_id"]).remove(0);
        let key = &text(&run["id"])[24..];
        let root = self.machine.home(daemon).join("multica_workspaces").join(key);
        let folder = earlier_folder(world, &run).unwrap_or_else(|| root.join("workdir"));
        let (issue, note) = (text(&run["issue_id"]), text(&run["handoff_note"]));
        let note = if note.is_empty() { String::new() } else { format!("> {note}\n\n") };
        let project = having(&world.issues, "id", &run["issue_id"]).remove(0)["project_id"].take();
        let resources = having(&world.resources, "project_id", &project);
        let mut urls: Vec<_> =
            resources.iter().map(|it| text(&it["resource_ref"]["url"])).collect();
        if urls.is_empty() {
            urls.extend(items(&world.workspaces[0]["repos"]).iter().map(|it| text(&it["url"])));
        }
        let marker = json!({"managed_by": "multica-daemon-task", "agent_id": agent["id"], "issue_id": issue});
        let context = format!("# Task Assignment\n\n**Issue ID:** {issue}\n\n{note}");
        let resources = json!({"project_id": project, "resources": resources});
        for (path, content) in [
            (folder.join("CLAUDE.md"), text(&agent["instructions"]).to_owned()),
            (folder.join(".agent_context/issue_context.md"), context),
            (folder.join(".multica/daemon_task_context.json"), format!("{marker:#}")),
            (folder.join(".multica/project/resources.json"), format!("{resources:#}")),
            (root.join("multica-config/repositories"), urls.join("\n")),
            (root.join("tmp/.keep"), String::new()),
        ] {
            workers::write(&path, &content, 0o644);
        }
        let mut command = self.machine.command(self.machine.bin("sh"));
        command.arg(self.machine.claude()).args(["-p", "--output-format", "stream-json"]);
        let custom = world.environments[text(&agent["id"])].as_object().into_iter().flatten();
        command.envs(custom.map(|(name, value)| (name, text(value))));
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, root.join("tmp"))));
        command.env("HOME", self.machine.home(daemon));
        command.env("MULTICA_TASK_CONFIG_ROOT", root.join("multica-config")).envs([
            ("MULTICA_TOKEN", &*world.token("mat_", Some(at))),
            ("MULTICA_SERVER_URL", self.urls[daemon].as_ref().unwrap()),
            ("MULTICA_WORKSPACE_ID", text(&run["workspace_id"])),
            ("MULTICA_AGENT_ID", text(&agent["id"])),
            ("MULTICA_AGENT_NAME", text(&agent["name"])),
            ("MULTICA_TASK_ID", text(&run["id"])),
            ("MULTICA_TASK_SLOT", "0"),
            ("MULTICA_DAEMON_PORT", "0"),
        ]);
        let output = root.join("output");
        command.current_dir(&folder).process_group(0).stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.stdout(File::create(&output).unwrap()).spawn().unwrap();
        let prompt = format!("Your assigned issue ID is: {issue}\n\n{note}Read it, and do it.\n");
        let content = json!([{"text": prompt, "type": "text"}]);
        let line = json!({"message": {"content": content, "role": "user"}, "type": "user"});
        // Its standard input stays open.
        let _ = child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes());
        let daemon = Some(daemon);
        let process = Process {
            run: at,
            daemon,
            child,
            output,
            cancelled: None,
            terminated: false,
            usage_lost: false,
        };
        self.processes.push(process);
        world.runs[at]["work_dir"] = folder.to_str().into();
        world.advance(at, "running", json!({}));
        let progress = json!({"task_id": run["id"], "summary": "Launching", "step": 1, "total": 2});
        world.emit("task:progress", &Actor::system(), progress);
    }
}

fn is_busy(run: &Value) -> bool {
    run["status"] == "dispatched" || run["status"] == "running"
}

/// An agent works on an issue one run at a time, and has so many slots.
fn has_room(world: &World, run: &Value) -> bool {
    let busy = || world.runs.iter().filter(|it| is_busy(it) && it["agent_id"] == run["agent_id"]);
    let slots = world.working_agent(&run["agent_id"]).map(|it| &it["max_concurrent_tasks"]);
    slots.and_then(Value::as_u64).is_some_and(|slots| (busy().count() as u64) < slots)
        && busy().all(|other| other["issue_id"] != run["issue_id"])
}

/// The folder of the agent's last finished run on the issue, unless this one starts afresh.
fn earlier_folder(world: &World, run: &Value) -> Option<PathBuf> {
    let same = |it: &&Value| ["agent_id", "issue_id"].iter().all(|field| it[field] == run[field]);
    let last = world.runs.iter().filter(same).rfind(|it| it["status"] == "completed")?;
    (!world.fresh.contains(&run["id"])).then(|| text(&last["work_dir"]).into())
}

fn set_status(world: &mut World, daemon: usize, status: &str) {
    world.runtimes[daemon]["status"] = status.into();
    world.runtimes[daemon]["last_seen_at"] = now().into();
    world.emit("daemon:register", &Actor::system(), json!({}));
}

fn fail_runs(world: &mut World, daemon: usize, reason: &str, error: &str) {
    for at in 0..world.runs.len() {
        if is_busy(&world.runs[at]) && world.runs[at]["runtime_id"] == world.runtimes[daemon]["id"]
        {
            world.fail(at, reason, error);
        }
    }
}
