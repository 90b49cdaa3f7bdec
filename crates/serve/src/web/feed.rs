//! Following deliveries: one thread for each that a page looks at, however many pages do.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use omac_core::forecast::History;
use omac_runtime::Project;
use omac_runtime::text::inert_json;
use omac_runtime::view::{Board, Live, Snapshot};
use tokio::sync::watch;

use super::Site;
use super::answer::{Answer, Refusal, json};
use super::api::Asked;

/// How often a journal's files are looked at.
const TICK: Duration = Duration::from_millis(40);
/// How long after a failure the journal is tried again.
const RETRY: Duration = Duration::from_secs(1);
/// How long a delivery is followed for a page that may come back.
const LINGER: Duration = Duration::from_secs(90);
/// The least time between two forecasts.
const FORECAST: Duration = Duration::from_secs(3);

/// Nothing, until the journal has been read.
type Latest = Option<Answer<Arc<Board>>>;

/// For each delivery that is followed: its latest board, and when that was last asked for.
#[derive(Default)]
pub(super) struct Feeds(Mutex<HashMap<PathBuf, (watch::Sender<Latest>, Instant)>>);

/// What takes too long to be worked out for each event.
#[derive(Default)]
struct Forecast {
    history: History,
    ends_at: Option<u64>,
    took: Duration,
}

impl Forecast {
    fn of(project: &Project, snapshot: &Snapshot) -> Self {
        let (began, history) = (Instant::now(), project.history());
        let end = snapshot.time_left(&history).and_then(|left| SystemTime::now().checked_add(left));
        let end = end.and_then(|end| end.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self { history, ends_at: end.map(|it| it.as_millis() as u64), took: began.elapsed() }
    }
}

impl Site {
    /// The boards of a delivery, and the first of them.
    async fn watch(
        self: Arc<Self>,
        manifest: PathBuf,
    ) -> Answer<(watch::Receiver<Latest>, Arc<Board>)> {
        let mut boards = {
            let mut feeds = self.feeds.0.lock().unwrap_or_else(PoisonError::into_inner);
            let (sender, asked) = feeds.entry(manifest.clone()).or_insert_with(|| {
                let (site, sender) = (self.clone(), watch::Sender::new(None));
                let theirs = sender.clone();
                thread::spawn(move || site.follow(manifest, &theirs));
                (sender, Instant::now())
            });
            *asked = Instant::now();
            sender.subscribe()
        };
        let first = boards.wait_for(Option::is_some).await.map_err(Refusal::internal)?.clone();
        Ok((boards, first.transpose()?.unwrap_or_default()))
    }

    /// Says whether nobody has wanted the delivery for a while, and if so forgets it.
    fn lets_go(&self, manifest: &PathBuf, linger: Duration) -> bool {
        let mut feeds = self.feeds.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_wanted =
            feeds.get(manifest).is_some_and(|it| !it.0.is_closed() || it.1.elapsed() < linger);
        !is_wanted && feeds.remove(manifest).is_some()
    }

    fn follow(&self, manifest: PathBuf, boards: &watch::Sender<Latest>) {
        loop {
            let live = self.project.follow(&manifest, self.refresh);
            let Err(error) = live.and_then(|live| self.publish(live, &manifest, boards)) else {
                return;
            };
            boards.send_replace(Some(Err(error.into())));
            thread::sleep(RETRY);
            if self.lets_go(&manifest, Duration::ZERO) {
                return;
            }
        }
    }

    fn publish(
        &self,
        mut live: Live,
        manifest: &PathBuf,
        boards: &watch::Sender<Latest>,
    ) -> omac_runtime::Result<()> {
        let (mut snapshot, mut forecast) = (Arc::new(live.snapshot()?), Forecast::default());
        let (mut is_new, mut is_outdated, mut due) = (true, true, Instant::now());
        let mut coming: Option<JoinHandle<Forecast>> = None;
        while !self.lets_go(manifest, LINGER) {
            if let Some(done) = coming.take_if(|it| it.is_finished()) {
                (forecast, is_new) = (done.join().unwrap_or_default(), true);
                // The run needs the cores more.
                due = Instant::now() + FORECAST.max(forecast.took * 20);
            }
            if std::mem::take(&mut is_new) {
                let mut board = live.board(&snapshot, &forecast.history);
                board.summary.insert("ends_at".into(), forecast.ends_at.into());
                boards.send_replace(Some(Ok(Arc::new(board))));
            }
            if is_outdated && coming.is_none() && due <= Instant::now() {
                let (project, snapshot) = (self.project.clone(), snapshot.clone());
                (coming, is_outdated) =
                    (Some(thread::spawn(move || Forecast::of(&project, &snapshot))), false);
            }
            thread::sleep(TICK);
            if live.refresh()? {
                (snapshot, is_new, is_outdated) = (Arc::new(live.snapshot()?), true, true);
            }
        }
        Ok(())
    }
}

/// What is said of a delivery as a whole, for a page that is out of sight.
pub(super) async fn summary(State(site): State<Arc<Site>>, asked: Asked) -> Answer {
    json(&site.watch(asked.manifest).await?.1.summary)
}

/// A `patch` with the whole board, then one for each change, or a `fault` while there is no board.
/// A slow reader gets fewer and larger patches.
pub(super) async fn events(State(site): State<Arc<Site>>, asked: Asked) -> Answer {
    let (mut boards, _) = site.watch(asked.manifest).await?;
    boards.mark_changed();
    let next = async |(mut boards, sent): (watch::Receiver<Latest>, Arc<Board>)| {
        boards.changed().await.ok()?;
        let latest = boards.borrow_and_update().clone()?;
        let (name, data) = match &latest {
            Ok(board) => ("patch", serde_json::to_string(&board.since(&sent))),
            Err(refusal) => ("fault", serde_json::to_string(refusal)),
        };
        let event = Event::default().event(name).data(inert_json(data.ok()?));
        Some((Ok::<_, Infallible>(event), (boards, latest.unwrap_or(sent))))
    };
    let stream = futures_util::stream::unfold((boards, Arc::default()), next);
    Ok(Sse::new(stream).keep_alive(KeepAlive::default()).into_response())
}
