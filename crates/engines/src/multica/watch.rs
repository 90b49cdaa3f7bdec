//! Telling jobs when to look at their runs: one socket, and one slow poll of the whole workspace.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::socket::{Closed, Frame, Socket};
use super::{Client, Host, Message, Result, Roster, Run};
use crate::locked;

/// The time between two polls while the socket works. Each is one request.
const SLOW: Duration = Duration::from_secs(40);
/// Of this many slow polls, one reads the runtimes in place of the runs.
const POLLS_PER_ROSTER: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// The pause after a socket was refused twice running.
const REFUSED_PAUSE: Duration = Duration::from_secs(120);

/// What there is to hear about an issue.
#[derive(Clone, Debug)]
pub(super) enum News {
    Queued {
        run: String,
        agent: String,
    },
    Running {
        run: String,
    },
    Said {
        run: String,
        message: Message,
    },
    /// Its unfinished runs, as of a moment ago.
    Polled(Vec<Run>),
    /// A runtime has come or gone.
    Roster,
    /// Its runs must be read again.
    Stale,
}

pub(super) struct Watch {
    client: Client,
    host: Arc<dyn Host>,
    roster: Mutex<Arc<Roster>>,
    listeners: Mutex<HashMap<String, Vec<UnboundedSender<News>>>>,
    /// Asks for a poll now.
    wake: Notify,
    roster_is_stale: AtomicBool,
    is_connected: AtomicBool,
}

impl Watch {
    /// Watches for as long as the tasks are kept. With no socket it polls every `interval`.
    pub async fn start(
        client: Client,
        roster: Roster,
        interval: Duration,
        host: Arc<dyn Host>,
    ) -> (Arc<Self>, JoinSet<()>) {
        let watch = Arc::new(Self {
            client,
            host,
            roster: Mutex::new(Arc::new(roster)),
            listeners: Mutex::default(),
            wake: Notify::new(),
            roster_is_stale: AtomicBool::new(false),
            is_connected: AtomicBool::new(false),
        });
        let (mut tasks, (trying, tried)) = (JoinSet::new(), oneshot::channel());
        let interval = interval.clamp(FIRST_PAUSE, SLOW);
        tasks.spawn(Arc::clone(&watch).keep_connected(trying, interval));
        // Runs that start before the socket is up would cost a further request each.
        let _ = timeout(LONGEST_PAUSE, tried).await;
        tasks.spawn(Arc::clone(&watch).keep_polling(interval));
        (watch, tasks)
    }

    pub fn roster(&self) -> Arc<Roster> {
        Arc::clone(&locked(&self.roster))
    }

    /// Reads the agents and runtimes again.
    pub async fn refresh(&self) -> Result<()> {
        self.set_roster(Roster::read(&self.client).await?);
        Ok(())
    }

    /// The news of an issue, from now on.
    pub fn listen(&self, issue: &str) -> UnboundedReceiver<News> {
        let (sender, receiver) = unbounded_channel();
        locked(&self.listeners).entry(issue.into()).or_default().push(sender);
        receiver
    }

    fn set_roster(&self, roster: Roster) {
        *locked(&self.roster) = Arc::new(roster);
        self.issues().iter().for_each(|issue| self.tell(issue, &News::Roster));
    }

    /// The issues that someone still listens to.
    fn issues(&self) -> Vec<String> {
        let mut listeners = locked(&self.listeners);
        listeners.retain(|_, senders| {
            senders.retain(|sender| !sender.is_closed());
            !senders.is_empty()
        });
        listeners.keys().cloned().collect()
    }

    fn tell(&self, issue: &str, news: &News) {
        for sender in locked(&self.listeners).get(issue).into_iter().flatten() {
            let _ = sender.send(news.clone());
        }
    }

    /// Drops `trying` after the first try.
    async fn keep_connected(self: Arc<Self>, trying: oneshot::Sender<()>, interval: Duration) {
        let (mut trying, mut pause, mut told) = (Some(trying), FIRST_PAUSE, None);
        loop {
            let opened = Socket::open(&self.client).await;
            self.is_connected.store(opened.is_ok(), SeqCst);
            let is_first = trying.take().is_some();
            match opened {
                Ok(mut socket) => {
                    told = None;
                    self.roster_is_stale.fetch_or(!is_first, SeqCst);
                    self.wake.notify_one();
                    let since = Instant::now();
                    while let Ok(frame) = socket.next().await {
                        self.heard(frame);
                    }
                    // The poll finds out whether the server is still there.
                    self.is_connected.store(false, SeqCst);
                    self.wake.notify_one();
                    if since.elapsed() > LONGEST_PAUSE {
                        pause = FIRST_PAUSE;
                    }
                }
                Err(closed) => {
                    let is_new = told.replace(closed) != Some(closed);
                    if is_new {
                        self.host.warn(closed.explain(interval));
                    }
                    if closed == Closed::Refused {
                        pause = if is_new { LONGEST_PAUSE } else { REFUSED_PAUSE };
                    }
                }
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn heard(&self, Frame { kind, payload }: Frame) {
        let text = |key: &str| payload[key].as_str().unwrap_or_default().to_owned();
        let run = text("task_id");
        let news = match &*kind {
            "task:queued" => News::Queued { run, agent: text("agent_id") },
            "task:running" => News::Running { run },
            "task:completed" | "task:failed" | "task:cancelled" | "issue:deleted" => News::Stale,
            "task:message" => {
                let Ok(message) = Message::deserialize(&payload) else { return };
                News::Said { run, message }
            }
            "daemon:register" | "agent:created" | "agent:archived" | "agent:restored" => {
                self.roster_is_stale.store(true, SeqCst);
                return self.wake.notify_one();
            }
            _ => return,
        };
        self.tell(&text("issue_id"), &news);
    }

    async fn keep_polling(self: Arc<Self>, interval: Duration) {
        let mut roster_read = Instant::now();
        loop {
            let is_slow = self.is_connected.load(SeqCst);
            let pause = if is_slow { SLOW } else { interval };
            let is_woken = timeout(pause, self.wake.notified()).await.is_ok();
            let polled = async {
                if self.roster_is_stale.swap(false, SeqCst) {
                    self.refresh().await?;
                }
                if self.issues().is_empty() {
                    return Ok(());
                }
                if !is_woken && roster_read.elapsed() >= SLOW * POLLS_PER_ROSTER {
                    roster_read = Instant::now();
                    let runtimes = self.client.runtimes().await?;
                    self.set_roster(Roster { runtimes, agents: self.roster().agents.clone() });
                    return Ok(());
                }
                self.poll().await
            };
            if let Err(error) = polled.await {
                // Each job then meets the trouble itself, or does without the poll.
                self.issues().iter().for_each(|issue| self.tell(issue, &News::Stale));
                if error.is_fatal() {
                    self.host.halt(error);
                }
            }
        }
    }

    async fn poll(&self) -> Result<()> {
        let mut found: HashMap<_, _> = self.issues().into_iter().map(|it| (it, vec![])).collect();
        for run in self.client.snapshot().await?.into_iter().filter(|it| !it.status.has_ended()) {
            if let Some(runs) = found.get_mut(&run.issue_id) {
                runs.push(run);
            }
        }
        found.into_iter().for_each(|(issue, runs)| self.tell(&issue, &News::Polled(runs)));
        Ok(())
    }
}
