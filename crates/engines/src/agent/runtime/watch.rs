//! Following a run: feeding its reader, reporting progress, and stopping it when that is due.

use std::time::Duration;
use std::{fs, future, mem};

use omac_evidence::Usage;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

use super::sessions::Sessions;
use super::trouble::PATIENCE;
use super::{Outcome, Reader, Scene, Seen, driver};
use crate::Stop;
use crate::agent::{AgentError, Progress, text};
use crate::process::{Command, Ending, Record, Supervisor};

const TICK: Duration = Duration::from_millis(100);
/// How long a program that was asked to stop gets before the signals.
const CANCEL_GRACE: Duration = Duration::from_millis(500);
/// How long a program's input stays open if it answers no question there.
const FIRST_ANSWER: Duration = Duration::from_secs(10);
const ACTIVITY_CHARS: usize = 200;

/// A reader with all that it reads.
struct Stream {
    reader: Box<dyn Reader>,
    sessions: Sessions,
    seen: Seen,
}

impl Stream {
    fn new(scene: &Scene<'_>) -> Self {
        let driver = driver(scene.runtime);
        let sessions = Sessions::new(driver.sessions().map(|it| scene.state().join(it)));
        Self {
            reader: driver.reader(scene.agent, Some(scene.job)),
            sessions,
            seen: Seen::default(),
        }
    }

    fn line(&mut self, line: &[u8]) {
        match serde_json::from_slice(line) {
            Ok(event @ Value::Object(_)) => self.reader.event(&event, &mut self.seen),
            _ => self.reader.remark(&String::from_utf8_lossy(line), &mut self.seen),
        }
    }

    fn follow_sessions(&mut self) -> bool {
        self.sessions.follow(|file, record| self.reader.session(file, record, &mut self.seen))
    }

    fn finish(mut self, scene: &Scene<'_>, ending: Ending) -> Seen {
        self.follow_sessions();
        keep_login(scene);
        self.end(ending)
    }

    fn end(mut self, ending: Ending) -> Seen {
        if let Ending::Exited(code) = ending {
            self.reader.exited(code, &mut self.seen);
        }
        if let (None, Ending::Exited(0)) = (&self.seen.outcome, ending)
            && let Some(message) = self.seen.closing.take()
        {
            (self.seen.message, self.seen.outcome) = (message, Some(Outcome::Done));
        }
        self.seen
    }
}

fn keep_login(scene: &Scene<'_>) {
    // It is tried again at the next tick, and before the next run.
    let _ = scene.host().login(scene.environment).map(|login| login.keep());
}

/// What the stored output of an earlier run shows.
pub fn replay(scene: &Scene<'_>, ending: Ending) -> Seen {
    let mut stream = Stream::new(scene);
    let stored = fs::read(Record::new(&scene.place.record).stdout()).unwrap_or_default();
    stored.split(|byte| *byte == b'\n').for_each(|line| stream.line(line));
    let mut seen = stream.finish(scene, ending);
    // A program that is stopped may call that an error.
    seen.outcome.take_if(|it| ending == Ending::Stopped && matches!(it, Outcome::Failed(_)));
    seen
}

/// What `lines` show, if each was both printed and written to a session file.
pub fn recite(scene: &Scene<'_>, lines: &[u8], ending: Ending) -> Seen {
    let mut stream = Stream::new(scene);
    stream.reader.open("", &scene.place.checkout);
    for line in lines.split(|byte| *byte == b'\n') {
        stream.line(line);
        if let Ok(record) = serde_json::from_slice(line) {
            stream.reader.session(&scene.state(), &record, &mut stream.seen);
        }
    }
    stream.end(ending)
}

/// How a run is followed.
pub struct Watch<'a> {
    pub scene: &'a Scene<'a>,
    /// How long it may be silent while no tool runs.
    pub idle: Duration,
    /// How long it may take to exit once it has finished.
    pub grace: Duration,
    pub progress: &'a (dyn Fn(Progress) + Send + Sync),
}

/// Since when each thing that can end a run has held.
struct Clocks {
    heard: Instant,
    ended: Option<Instant>,
    waiting: Option<Instant>,
}

impl Watch<'_> {
    /// Runs `command` to its end.
    pub async fn run(
        &self,
        supervisor: &Supervisor,
        mut command: Command,
        prompt: String,
        stop: &Stop,
    ) -> Result<(Ending, Seen), AgentError> {
        let mut stream = Stream::new(self.scene);
        let (input, queued) = mpsc::unbounded_channel();
        let (mut input, mut pipe) = (Some(input), None);
        stream.seen.outbox = stream.reader.open(&prompt, &self.scene.place.checkout);
        if stream.seen.outbox.is_empty() {
            command = command.stdin(prompt);
        } else {
            pipe = Some(command.stdin_pipe()?);
        }
        let answer_by = Instant::now() + FIRST_ANSWER.min(self.idle / 2);
        let (mut lines, halt) = (command.stdout_lines()?, Stop::new());
        let mut running = std::pin::pin!(supervisor.run(command, &halt));
        let mut writing = std::pin::pin!(write(pipe, queued));
        let mut tick = tokio::time::interval(TICK);
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut clocks = Clocks { heard: Instant::now(), ended: None, waiting: None };
        // Once omac stops the run: why, and the outcome so far, which its dying words cannot change.
        let mut stopped: Option<(Ending, Option<Outcome>)> = None;
        let (mut halt_at, mut reported) = (None, None);
        let ending = loop {
            for message in mem::take(&mut stream.seen.outbox) {
                input.iter().for_each(|input| drop(input.send(message.clone())));
            }
            let is_mute = stream.reader.may_await_end_of_input() && answer_by <= Instant::now();
            input.take_if(|_| is_mute || stream.seen.outcome.is_some());
            self.report(&mut stream.seen, &mut reported);
            let mut due = None;
            tokio::select! {
                exit = &mut running => break exit?.ending,
                Some(line) = lines.next() => {
                    clocks.heard = Instant::now();
                    stream.line(&line.bytes);
                }
                _ = tick.tick() => {
                    if stream.follow_sessions() {
                        clocks.heard = Instant::now();
                    }
                    keep_login(self.scene);
                }
                () = stop.cancelled(), if stopped.is_none() => due = Some(Ending::Stopped),
                () = &mut writing => {}
            }
            if stopped.is_none()
                && let Some(why) = self.due(&mut stream.seen, &mut clocks).or(due)
            {
                stopped = Some((why, stream.seen.outcome.clone()));
                let cancel = stream.reader.cancel().filter(|_| input.is_some());
                halt_at = Some(Instant::now() + CANCEL_GRACE * u32::from(cancel.is_some()));
                stream.seen.outbox.extend(cancel);
            }
            if halt_at.is_some_and(|at| at <= Instant::now()) {
                halt.cancel();
            }
        };
        while let Some(line) = lines.next().await {
            stream.line(&line.bytes);
        }
        let mut seen = stream.finish(self.scene, ending);
        let Some((why, outcome)) = stopped else { return Ok((ending, seen)) };
        // Its session files may have added to what is known of its trouble.
        if !matches!(outcome, Some(Outcome::Trouble(_))) {
            seen.outcome = outcome;
        }
        Ok((why, seen))
    }

    /// Why the program should be stopped now, if it should.
    fn due(&self, seen: &mut Seen, clocks: &mut Clocks) -> Option<Ending> {
        let held_for = |since: &mut Option<Instant>, holds: bool| {
            *since = holds.then(|| since.unwrap_or_else(Instant::now));
            since.map(|since| since.elapsed())
        };
        let stalled = seen.tools.is_empty() && clocks.heard.elapsed() > self.idle;
        let waited = held_for(&mut clocks.waiting, seen.waiting.is_some());
        if waited.is_some_and(|waited| stalled || waited > PATIENCE) {
            let trouble = seen.waiting.take().map(Outcome::Trouble);
            seen.end(trouble);
        }
        let lingers = held_for(&mut clocks.ended, seen.outcome.is_some()) > Some(self.grace);
        if lingers || matches!(seen.outcome, Some(Outcome::Trouble(_))) {
            return Some(Ending::Stopped);
        }
        stalled.then_some(Ending::Idle)
    }

    fn report(&self, seen: &mut Seen, reported: &mut Option<Usage>) {
        let usage = seen.spend.map(|spend| spend.priced(self.scene.agent.prices));
        let usage = usage.filter(|usage| reported.replace(*usage) != Some(*usage));
        let tidy = |it: String| text::line(&it, self.scene.environment, ACTIVITY_CHARS);
        let activity = seen.activity.take().map(tidy).filter(|it| !it.is_empty());
        if usage.is_some() || activity.is_some() {
            (self.progress)(Progress { job: self.scene.job.id, usage, activity, note: None });
        }
    }
}

/// Writes each message as a line and closes the pipe after the last. It never returns.
async fn write(pipe: Option<pipe::Sender>, mut messages: mpsc::UnboundedReceiver<Value>) {
    if let Some(mut pipe) = pipe {
        while let Some(message) = messages.recv().await {
            // If the program has gone, its exit tells why.
            let _ = pipe.write_all(format!("{message}\n").as_bytes()).await;
        }
    }
    future::pending().await
}
