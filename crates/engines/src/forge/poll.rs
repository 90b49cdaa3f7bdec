//! One poll for all the requests that are waited on, which slows down while nothing changes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};

use super::look::{Look, Subject};
use super::{Forge, ForgeError, Result};
use crate::locked;

type Waiter = (Subject, oneshot::Sender<Result<Look>>);

pub(super) struct Poller {
    pub quickest: Duration,
    slowest: Duration,
    /// Who waits for the next poll. There is a list for as long as a task is polling.
    waiters: Mutex<Option<Vec<Waiter>>>,
    /// Wakes that task, when a wait begins that may be short.
    hurry: Notify,
}

impl Poller {
    pub fn new(quickest: Duration, slowest: Duration) -> Self {
        Self { quickest, slowest, waiters: Mutex::default(), hurry: Notify::new() }
    }

    /// Has the next poll come soon.
    pub fn hurry(&self) {
        self.hurry.notify_one();
    }
}

impl Forge {
    /// What the next poll sees of `subject`.
    pub(super) async fn look_later(&self, subject: &Subject) -> Result<Look> {
        let (answer, answered) = oneshot::channel();
        locked(&self.0.poller.waiters)
            .get_or_insert_with(|| {
                tokio::spawn(self.clone().poll());
                Vec::new()
            })
            .push((subject.clone(), answer));
        let lost = |_| ForgeError::Local("polling has stopped; run again".into());
        answered.await.map_err(lost)?
    }

    async fn poll(self) {
        let Poller { quickest, slowest, waiters, hurry } = &self.0.poller;
        let (mut pause, mut known) = (*quickest, HashMap::new());
        loop {
            let start = Instant::now();
            while timeout_at(start + pause, hurry.notified()).await.is_ok() {
                pause = *quickest;
            }
            let (subjects, answers): (Vec<_>, Vec<_>) = {
                let mut waiters = locked(waiters);
                let mut waiting = waiters.take().unwrap_or_default();
                waiting.retain(|(_, answer)| !answer.is_closed());
                if waiting.is_empty() {
                    return;
                }
                *waiters = Some(Vec::new());
                waiting.into_iter().unzip()
            };
            pause = pause.mul_f64(1.5).min(*slowest);
            match self.look_at(&subjects).await {
                Ok(looks) => {
                    for ((subject, answer), look) in subjects.iter().zip(answers).zip(looks) {
                        if known.insert(subject.request.url.clone(), look.clone()).as_ref()
                            != Some(&look)
                        {
                            pause = *quickest;
                        }
                        let _ = answer.send(Ok(look));
                    }
                }
                Err(error) => answers.into_iter().for_each(|it| drop(it.send(Err(error.clone())))),
            }
        }
    }
}
