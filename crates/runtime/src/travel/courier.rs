//! Pushing what the journal has gained, off the driver's path, and renewing the lease.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use omac_core::{Fact, Job, Outcome, RequestStep, Work};
use omac_engines::Stop;
use omac_engines::git::{self, RemoteError};
use omac_evidence::Oid;
use tokio::sync::oneshot;

use super::shelf::{Lease, Shelf};
use crate::journal::Head;
use crate::{Error, Journal, Result};

/// How long the remote may be away while a job waits for its record to be pushed.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a job that has been stopped still waits for that.
const GRACE: Duration = Duration::from_secs(2);

/// How long the last push may take in a run that has been stopped.
const LAST_PUSH: Duration = Duration::from_secs(5);

/// What one controller knows of the ref.
pub(super) struct Sender {
    pub shelf: Shelf,
    journal: PathBuf,
    holder: String,
    lease: Duration,
    tip: Option<Oid>,
    pushed: Head,
    /// A commit that may have been pushed although no answer came.
    doubtful: Option<(Oid, Head)>,
}

impl Sender {
    pub fn new(shelf: Shelf, journal: PathBuf, holder: String, lease: Duration) -> Self {
        Self { shelf, journal, holder, lease, tip: None, pushed: Head::default(), doubtful: None }
    }

    pub fn begin_at(&mut self, tip: Option<Oid>, pushed: Head) {
        (self.tip, self.pushed, self.doubtful) = (tip, pushed, None);
    }

    /// Pushes all that has been committed, and either renews the lease or lets it go.
    pub fn send(&mut self, keep_lease: bool) -> Result<()> {
        self.settle()?;
        let mut carried = Vec::new();
        let (records, head) =
            Journal::export(&self.journal, self.pushed, |it| carried.extend(named(it.fact)))?;
        if head.records == 0 && !keep_lease {
            return self.shelf.swap(self.tip.as_ref(), None);
        }
        carried.sort();
        carried.dedup();
        let lease = keep_lease.then(|| Lease::new(&self.holder, self.lease));
        let commit = self.shelf.commit(self.tip.as_ref(), (&records, head), lease, carried)?;
        self.doubtful = Some((commit, head));
        self.settle()
    }

    fn settle(&mut self) -> Result<()> {
        if let Some((commit, head)) = self.doubtful.clone() {
            self.shelf.swap(self.tip.as_ref(), Some(&commit))?;
            self.begin_at(Some(commit), head);
        }
        Ok(())
    }

    /// Sends whenever it is asked to or the lease needs it, until it is told to end.
    fn serve(mut self, orders: &mpsc::Receiver<Order>) -> Result<()> {
        let (mut waiting, mut since) = (Vec::new(), Instant::now());
        loop {
            let pause = if waiting.is_empty() { self.lease / 3 } else { Duration::from_secs(1) };
            let first = match orders.recv_timeout(pause) {
                Err(RecvTimeoutError::Disconnected) => Some(Order::End),
                other => other.ok(),
            };
            if waiting.is_empty() {
                since = Instant::now();
            }
            for order in first.into_iter().chain(orders.try_iter()) {
                match order {
                    Order::Send(done) => waiting.push(done),
                    Order::End => return self.send(false),
                }
            }
            match self.send(true) {
                Ok(()) => waiting.drain(..).for_each(|done| _ = done.send(())),
                Err(Error::Repository(git::Error::Remote(RemoteError::Unreachable { .. })))
                    if waiting.is_empty() || since.elapsed() < PATIENCE => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// The commit that a record names, if that may be on no branch.
fn named(fact: Fact) -> Option<Oid> {
    match fact {
        Fact::Finished { outcome: Outcome::Ran(run), .. } => Some(run.work?.commit.clone()),
        Fact::Started { work: Work::Advance { landing, .. }, .. } => Some(landing.commit.clone()),
        Fact::Started { work: Work::Request(RequestStep::Open(commit)), .. } => Some(commit),
        _ => None,
    }
}

enum Order {
    Send(oneshot::Sender<()>),
    End,
}

/// Holds the lease. When it is dropped it pushes what is left, and lets go.
pub(crate) struct Courier {
    orders: mpsc::Sender<Order>,
    thread: JoinHandle<()>,
    ended: oneshot::Receiver<Result<()>>,
    /// The run's stop.
    stop: Stop,
    /// Ends its pushes.
    hang_up: Stop,
}

/// Lets a job wait until its record is on the remote.
pub(crate) struct Fence(oneshot::Receiver<()>);

impl Fence {
    /// Waits for the push. If the job is stopped first and must not be done, gives its outcome.
    pub async fn pass(mut self, job: &Job, stop: &Stop) -> Option<Outcome> {
        let passed = match stop.run_until_cancelled(&mut self.0).await {
            Some(Ok(())) => true,
            // The courier has failed, which halts the run.
            Some(Err(_)) => {
                stop.cancelled().await;
                false
            }
            None => matches!(tokio::time::timeout(GRACE, self.0).await, Ok(Ok(()))),
        };
        // An agent's job that is stopped starts no run, and ends one that an earlier omac started.
        let why = "omac was stopped before it could push its journal; run again";
        (!passed && !matches!(job, Job::Agent(_))).then(|| Outcome::Fault(why.into()))
    }
}

impl Courier {
    pub(super) fn start(mut sender: Sender, stop: &Stop) -> Self {
        let hang_up = Stop::new();
        sender.shelf = sender.shelf.until(&hang_up);
        let ((orders, taken), (end, ended)) = (mpsc::channel(), oneshot::channel());
        let thread = thread::spawn(move || _ = end.send(sender.serve(&taken)));
        Self { orders, thread, ended, stop: stop.clone(), hang_up }
    }

    /// What `job` must wait for, if it has effects beyond this machine. Its record is committed.
    pub fn fence(&self, job: &Job) -> Option<Fence> {
        let watches = matches!(job, Job::Request(job) if job.step == RequestStep::Watch);
        if watches || !matches!(job, Job::Agent(_) | Job::Advance(_) | Job::Request(_)) {
            return None;
        }
        let (done, passed) = oneshot::channel();
        let _ = self.orders.send(Order::Send(done));
        Some(Fence(passed))
    }

    /// Why the journal can no longer be kept on the remote, once that is so.
    pub async fn failure(courier: Option<&mut Self>) -> Error {
        if let Some(courier) = courier.filter(|it| !it.ended.is_terminated())
            && let Ok(Err(error)) = (&mut courier.ended).await
        {
            return error;
        }
        std::future::pending().await
    }
}

impl Drop for Courier {
    /// What cannot be pushed now is pushed by the next command here, and the lease runs out.
    fn drop(&mut self) {
        let _ = self.orders.send(Order::End);
        let mut stopped = None;
        while !self.thread.is_finished() {
            if self.stop.is_cancelled()
                && stopped.get_or_insert_with(Instant::now).elapsed() > LAST_PUSH
            {
                self.hang_up.cancel();
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}
