//! The driver: it puts every input in one order, stores what the core records, and then performs
//! what the core asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant, SystemTime};

use omac_core::{Delivery, Effect, Event, Fact, Job, JobId, Millis, Outcome, Role, TaskId, Work};
use omac_engines::multica::MulticaEngine;
use omac_engines::{Stop, agent};
use tokio::sync::mpsc::{Receiver, UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{self, JoinError, JoinSet};

use crate::baseline::FirstLook;
use crate::desk::Desk;
use crate::engine::Started;
use crate::halt::Halt;
use crate::memory::{Briefed, Briefer};
use crate::mirror::Feed;
use crate::orders::GLANCE;
use crate::steering::Steering;
use crate::travel::Courier;
use crate::{Journal, Progress, Result, Watcher};

/// How long records may wait for their commit when no effect depends on it.
const BATCH: Duration = Duration::from_millis(200);

/// How long a fetch or a push of a target may go on once the run is ending.
const GRACE: Duration = Duration::from_secs(2);

/// The time of day, advanced by a clock that is never set back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    origin: Millis,
    started: Instant,
}

impl Clock {
    /// A clock that does not run behind `latest`, even if the time of day has been set back.
    pub fn after(latest: Millis) -> Self {
        let today = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis;
        Self { origin: today.max(latest), started: Instant::now() }
    }

    pub fn now(&self) -> Millis {
        self.origin.saturating_add(self.started.elapsed().as_millis() as Millis)
    }
}

pub(crate) struct Driver<'a> {
    pub delivery: Delivery,
    pub clock: Clock,
    /// The tasks whose workers have been started, in that order.
    pub dispatched: Vec<TaskId>,
    /// When the run must stop.
    pub until: Option<Millis>,
    /// What the engine enforces on agents and checks.
    pub sandbox: Option<serde_json::Value>,
    /// The engine, if it is Multica's.
    pub multica: Option<MulticaEngine>,
    /// Ends the run with an error.
    pub halt: Halt,
    /// What keeps the journal on the remote, if it travels.
    pub courier: Option<&'a mut Courier>,
    /// What takes people's commands, if this run does.
    pub steering: Option<Steering>,
    journal: &'a mut Journal,
    desk: Arc<Desk>,
    events: Receiver<agent::Progress>,
    briefer: Arc<Briefer>,
    briefed: UnboundedReceiver<Briefed>,
    first_look: Option<FirstLook>,
    /// What the first look has found, and the engine's warnings.
    found: UnboundedReceiver<Progress>,
    finder: UnboundedSender<Progress>,
    stop: &'a Stop,
    stopping: bool,
    hang_up: Stop,
    watcher: &'a mut dyn Watcher,
    /// Progress that is told once its records are stored.
    untold: Vec<Progress>,
    committed: Instant,
    running: JoinSet<Outcome>,
    jobs: HashMap<task::Id, (JobId, Stop)>,
    inbox: Vec<Event>,
}

impl<'a> Driver<'a> {
    pub fn new(
        delivery: Delivery,
        journal: &'a mut Journal,
        desk: Desk,
        Started { events, multica, told, halt, hang_up, sandbox, .. }: Started,
        stop: &'a Stop,
        watcher: &'a mut dyn Watcher,
    ) -> Self {
        let (tell, briefed) = unbounded_channel();
        Self {
            briefer: Briefer::new(&desk.project, tell),
            briefed,
            clock: Clock::after(delivery.state().now()),
            delivery,
            dispatched: Vec::new(),
            until: None,
            courier: None,
            steering: None,
            sandbox,
            multica,
            halt,
            journal,
            desk: Arc::new(desk),
            events,
            first_look: None,
            found: told.1,
            finder: told.0,
            stop,
            stopping: false,
            hang_up,
            watcher,
            untold: Vec::new(),
            committed: Instant::now(),
            running: JoinSet::new(),
            jobs: HashMap::new(),
            inbox: Vec::new(),
        }
    }

    /// Whether the run was stopped, by its caller or at its time limit.
    pub fn was_stopped(&self) -> bool {
        self.stopping
    }

    /// Has the commands of the first agent's node run on the target beside that agent.
    pub fn look_first(&mut self, limit_ms: Millis) {
        self.first_look =
            Some(FirstLook { limit_ms, clock: self.clock, tell: self.finder.clone() });
    }

    /// How many records the journal has.
    pub fn records(&self) -> u64 {
        self.journal.records()
    }

    pub fn tell(&mut self, progress: Progress) {
        self.untold.push(progress);
    }

    /// Drives the delivery until it is idle. After its first step, `then` may change what it
    /// admits.
    ///
    /// If the journal fails or the run is halted, nothing more starts and what is running on this
    /// machine is stopped. The open jobs stay open, for the next run.
    pub async fn drive(&mut self, then: impl FnOnce(&mut Delivery)) -> Result<()> {
        let result = self.steps(then).await;
        if result.is_err() {
            self.desk.engine.let_go();
            self.hang_up_soon();
            self.jobs.values().for_each(|(_, stop)| stop.cancel());
            while self.running.join_next().await.is_some() {}
        }
        result
    }

    fn hang_up_soon(&self) {
        let hang_up = self.hang_up.clone();
        tokio::spawn(async move {
            tokio::time::sleep(GRACE).await;
            hang_up.cancel();
        });
    }

    async fn steps(&mut self, then: impl FnOnce(&mut Delivery)) -> Result<()> {
        let mut then = Some(then);
        loop {
            let now = self.clock.now();
            if !self.stopping
                && (self.stop.is_cancelled() || self.until.is_some_and(|it| it <= now))
            {
                self.stopping = true;
                self.hang_up_soon();
                self.delivery.handle(now, Event::Stop);
            }
            let deadline = self.step(now)?;
            if let Some(then) = then.take() {
                then(&mut self.delivery);
            }
            if self.delivery.is_idle() {
                return self.commit();
            }
            if self.inbox.is_empty() {
                self.commit()?;
                self.wait(deadline).await;
            } else if self.committed.elapsed() > BATCH {
                self.commit()?;
                task::yield_now().await;
            }
            while let Some(joined) = self.running.try_join_next_with_id() {
                self.joined(joined);
            }
            // A job that halts the run does so before it returns, so its outcome is not recorded.
            self.halt.check()?;
            let now = self.clock.now();
            self.inbox.drain(..).for_each(|event| self.delivery.handle(now, event));
            if let Some(steering) = &mut self.steering {
                self.untold.extend(steering.obey(&mut self.delivery, now));
            }
        }
    }

    fn step(&mut self, now: Millis) -> Result<Option<Millis>> {
        let output = self.delivery.poll(now);
        self.journal.append(&output.records)?;
        for record in &output.records {
            self.untold.extend(Progress::of(record, self.delivery.state()));
            self.untold.extend(Progress::flaky(record));
            if let Fact::Started {
                task: Some(task),
                work: Work::Agent { role: Role::Worker, .. },
                ..
            } = record.fact
            {
                self.dispatched.push(task);
            }
        }
        // The desk writes the user's files, whatever the engine.
        let publishes = |effect: &Effect| matches!(effect, Effect::Start(Job::Publish(_)));
        if self.desk.engine.has_side_effects() || output.effects.iter().any(publishes) {
            self.commit()?;
        }
        for effect in output.effects {
            match effect {
                Effect::Start(job) => self.start(job),
                Effect::Cancel(job) => {
                    self.jobs.values().filter(|it| it.0 == job).for_each(|it| it.1.cancel());
                }
            }
        }
        Ok(output.deadline)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.journal.commit()?;
        self.committed = Instant::now();
        self.steering.iter_mut().for_each(Steering::answer);
        if !self.untold.is_empty() {
            self.watcher.progress(&self.untold);
            self.untold.clear();
        }
        Ok(())
    }

    fn start(&mut self, mut job: Job) {
        let (id, desk, stop) = (job.id(), self.desk.clone(), Stop::new());
        let (asked, briefer) = (stop.clone(), self.briefer.clone());
        let look = self.first_look.take_if(|_| matches!(job, Job::Agent(_)));
        let fence = self.courier.as_ref().and_then(|courier| courier.fence(&job));
        let mut work = Box::pin(async move {
            if let Some(fence) = fence
                && let Some(outcome) = fence.pass(&job, &asked).await
            {
                return outcome;
            }
            briefer.fill(&mut job, &asked).await;
            match look {
                Some(look) => Box::pin(look.beside(&*desk.engine, &job, &asked)).await,
                None => desk.perform(job, &asked).await,
            }
        });
        // A job with nothing to wait for is not worth a task of its own.
        if !self.desk.engine.has_side_effects()
            && let Poll::Ready(outcome) =
                work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return self.inbox.push(Event::Finished(id, outcome));
        }
        self.jobs.insert(self.running.spawn(work).id(), (id, stop));
    }

    async fn wait(&mut self, deadline: Option<Millis>) {
        let until = self.until.filter(|_| !self.stopping);
        let wake = deadline.into_iter().chain(until).min().unwrap_or(Millis::MAX);
        let pause = Duration::from_millis(wake.saturating_sub(self.clock.now()));
        let pause = if self.steering.is_some() { pause.min(GLANCE) } else { pause };
        tokio::select! {
            Some(joined) = self.running.join_next_with_id() => self.joined(joined),
            Some(news) = self.events.recv() => self.heard(news),
            Some(briefed) = self.briefed.recv() => self.briefed(briefed),
            Some(found) = self.found.recv() => self.untold.push(found),
            () = self.stop.cancelled(), if !self.stopping => {}
            () = self.halt.called() => {}
            error = Courier::failure(self.courier.as_deref_mut()) => {
                self.journal.feed.take().into_iter().for_each(Feed::abandon);
                self.halt.with(error);
            }
            () = tokio::time::sleep(pause) => {}
        }
    }

    fn heard(&mut self, agent::Progress { job, usage, activity, note, .. }: agent::Progress) {
        self.inbox.extend(note.map(|note| Event::Noted(job, note)));
        self.inbox.extend(usage.map(|usage| Event::Spending(job, usage)));
        let (now, state) = (self.clock.now(), self.delivery.state());
        self.untold.extend(activity.and_then(|doing| Progress::activity(now, job, &doing, state)));
    }

    fn briefed(&mut self, briefed: Briefed) {
        match briefed {
            Briefed::Noted(job, note) => self.inbox.push(Event::Noted(job, note)),
            Briefed::Trouble(why) => {
                self.tell(Progress::warning("no_brief", self.clock.now(), why))
            }
        }
    }

    fn joined(&mut self, joined: Result<(task::Id, Outcome), JoinError>) {
        let (task, outcome) = joined.unwrap_or_else(|error| {
            (
                error.id(),
                Outcome::Fault(format!("the engine failed ({error}); report this as a bug")),
            )
        });
        self.untold.extend(std::iter::from_fn(|| self.found.try_recv().ok()));
        // A note counts only while its job is open.
        while let Ok(briefed) = self.briefed.try_recv() {
            self.briefed(briefed);
        }
        while let Ok(news) = self.events.try_recv() {
            self.heard(news);
        }
        if let Some((job, _)) = self.jobs.remove(&task) {
            self.inbox.push(Event::Finished(job, outcome));
        }
    }
}
