//! Running the project's `notify.command` when a person is needed, and when a run ends.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use omac_engines::process::{Environment, Plain};
use serde::Serialize;

use crate::driver::Clock;
use crate::text::inert;
use crate::{Progress, Project, Watcher};

const LIMIT: Duration = Duration::from_secs(30);
/// The most of a message that goes into a variable.
const MESSAGE_CHARS: usize = 2000;

/// What the command gets on its standard input.
#[derive(Serialize)]
struct Notice {
    event: &'static str,
    state: &'static str,
    manifest: String,
    nodes: Vec<String>,
    message: String,
}

/// Passes progress on, and notifies of the decisions in it.
pub(crate) struct Notifier<'a> {
    watcher: &'a mut dyn Watcher,
    manifest: String,
    queue: Option<(Sender<Notice>, JoinHandle<()>)>,
    failures: Receiver<String>,
    /// What was last said about each node since an agent started on it.
    told: HashMap<String, String>,
    has_begun: bool,
}

impl<'a> Notifier<'a> {
    pub fn new(project: &Project, manifest: &Path, watcher: &'a mut dyn Watcher) -> Self {
        let (failed, failures) = channel();
        let queue = project.config.notify.command.clone().map(|command| {
            let (queue, notices) = channel::<Notice>();
            let (environment, root) = (project.environment(), project.root().to_owned());
            let serve = move || {
                let failures =
                    notices.iter().filter_map(|it| run(&command, &environment, &root, &it));
                failures.for_each(|why| _ = failed.send(why));
            };
            (queue, thread::spawn(serve))
        });
        let manifest = manifest.display().to_string();
        Self { watcher, manifest, queue, failures, told: HashMap::new(), has_begun: false }
    }

    /// Notifies once of those of these causes, each with its node, that are new.
    pub fn decisions(&mut self, causes: impl IntoIterator<Item = (Option<String>, String)>) {
        let (mut nodes, mut lines) = (Vec::new(), Vec::new());
        for (node, cause) in causes {
            let before = self.told.insert(node.clone().unwrap_or_default(), cause.clone());
            if !before.is_some_and(|before| before.ends_with(&cause) || cause.ends_with(&before)) {
                lines.push(node.as_ref().map_or(cause.clone(), |node| format!("{node}: {cause}")));
                nodes.extend(node);
            }
        }
        if !lines.is_empty() {
            self.send("decision", "needs_decision", nodes, lines.join("\n"));
        }
    }

    /// Notifies of how the run has ended, unless it never began, and waits for the command.
    pub fn end(mut self, ending: Option<(&'static str, String)>) {
        if let Some((state, message)) = ending.filter(|it| self.has_begun || it.0 != "error") {
            self.send("end", state, Vec::new(), message);
        }
        if let Some((queue, thread)) = self.queue.take() {
            drop(queue);
            let _ = thread.join();
        }
        self.warn();
    }

    fn send(&self, event: &'static str, state: &'static str, nodes: Vec<String>, message: String) {
        if let Some((queue, _)) = &self.queue {
            let (manifest, message) = (self.manifest.clone(), inert(&message));
            let _ = queue.send(Notice { event, state, manifest, nodes, message });
        }
    }

    fn warn(&mut self) {
        for why in self.failures.try_iter() {
            let said = format!("`notify.command` {why}");
            self.watcher.progress(&[Progress::warning("notice", Clock::after(0).now(), said)]);
        }
    }
}

impl Watcher for Notifier<'_> {
    fn begins(&mut self, project: &Project, manifest: &Path) {
        self.watcher.begins(project, manifest);
    }

    fn progress(&mut self, events: &[Progress]) {
        self.watcher.progress(events);
        if self.queue.is_none() {
            return;
        }
        self.has_begun = true;
        for node in events.iter().filter(|it| it.round.is_some()).filter_map(|it| it.node.as_ref())
        {
            self.told.remove(node);
        }
        let needs = events.iter().filter(|it| it.needs_person);
        self.decisions(needs.map(|it| (it.node.clone(), it.reason.clone())));
        self.warn();
    }
}

/// Says how the command failed, if it did.
fn run(command: &str, environment: &Environment, root: &Path, notice: &Notice) -> Option<String> {
    let plain = Plain::new("/bin/sh", environment).args(["-c", command]).cwd(root).limit(LIMIT);
    let ran = plain
        .env("OMAC_EVENT", notice.event)
        .env("OMAC_STATE", notice.state)
        .env("OMAC_MANIFEST", &notice.manifest)
        .env("OMAC_NODE", notice.nodes.first().map_or("", String::as_str))
        .env("OMAC_MESSAGE", String::from_iter(notice.message.chars().take(MESSAGE_CHARS)))
        .stdin(serde_json::json!(notice).to_string() + "\n")
        .run();
    match ran {
        Ok(output) if output.status.success() => None,
        Ok(output) => {
            let said = environment.mask(&String::from_utf8_lossy(&output.stderr));
            Some(format!("failed ({}): {}", output.status, said.lines().next_back().unwrap_or("")))
        }
        Err(error) => Some(format!("failed: {error}")),
    }
}
