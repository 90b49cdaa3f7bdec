//! Following a delivery in a terminal: beside its run, or from another.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use omac_runtime::view::{Live, Snapshot, Tail, Tailed};
use omac_runtime::{Progress, Project, Result, Stop};

use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::output::{self, Format};
use crate::render::board::{self, Canvas};
use crate::{render, screen, signals};

const FRAME: Duration = Duration::from_millis(200);
/// The expected end is worked out again after this long, or ten times what that took.
const ESTIMATE_LASTS: Duration = Duration::from_secs(3);

/// What the run here has heard of each node's agent. A remote one leaves no log until it ends.
static HEARD: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

struct Follower {
    live: Live,
    snapshot: Snapshot,
    /// The time that was left, when that was worked out, and until when it holds.
    estimate: Option<(Option<Duration>, Instant, Instant)>,
}

impl Follower {
    fn new(project: &Project, manifest: &Path) -> Result<Self> {
        let patience = Duration::try_from_secs_f64(project.config.defaults.poll_interval);
        let live = project.follow(manifest, patience.unwrap_or(Duration::MAX))?;
        Ok(Self { snapshot: live.snapshot()?, live, estimate: None })
    }

    /// Says whether anything has changed.
    fn refresh(&mut self) -> Result<bool> {
        let changed = self.live.refresh()?;
        if changed {
            self.snapshot = self.live.snapshot()?;
        }
        Ok(changed)
    }

    fn time_left(&mut self) -> Option<Duration> {
        let began = Instant::now();
        if self.estimate.is_none_or(|it| it.2 < began) {
            let left = self.snapshot.time_left(&self.live.history());
            let lasts = if left.is_some() { ESTIMATE_LASTS } else { FRAME };
            self.estimate = Some((left, began, began + lasts.max(10 * began.elapsed())));
        }
        self.estimate.and_then(|(left, at, _)| Some(left?.saturating_sub(at.elapsed())))
    }

    fn board(&mut self, canvas: Canvas) -> Vec<String> {
        let mut glance = self.live.glance(&self.snapshot, canvas.rows());
        let heard = HEARD.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for row in glance.rows.iter_mut().filter(|it| it.agent.is_some() && it.activity.is_empty())
        {
            row.activity
                .extend(row.key.as_ref().and_then(|key| heard.get(key)).map(String::as_str));
        }
        board::lines(&glance, self.time_left(), canvas)
    }
}

/// Shows the board of the run that this process has begun, until the screen is closed. It is read
/// from the journal by a thread of its own, so the run never waits for it.
pub fn beside(project: &Project, manifest: &Path) {
    if screen::canvas().is_none() {
        return;
    }
    let (project, manifest, turn) = (project.clone(), manifest.to_owned(), screen::open());
    std::thread::spawn(move || {
        let (mut follower, mut pause) = (None::<Follower>, FRAME);
        while let Some(canvas) = screen::canvas() {
            std::thread::sleep(pause);
            let began = Instant::now();
            // Whatever is wrong with the delivery, the run says so itself.
            follower = follower.or_else(|| Follower::new(&project, &manifest).ok());
            let lines =
                follower.as_mut().and_then(|it| it.refresh().ok().map(|_| it.board(canvas)));
            if !screen::draw(turn, lines.unwrap_or_default()) {
                return;
            }
            pause = FRAME.max(4 * began.elapsed());
        }
    });
}

/// Whether the board shows `event`, so that it needs no line of its own.
pub fn shows(event: &Progress) -> bool {
    let starts = event.event.ends_with("dispatch");
    let is_shown = (starts || matches!(event.event, "activity" | "check")) && screen::is_open();
    if let Some(node) = event.node.clone().filter(|_| is_shown) {
        let doing = event.reason.split_once("> ").filter(|_| event.event == "activity");
        let doing = doing.unwrap_or_default().1.into();
        HEARD.lock().unwrap_or_else(PoisonError::into_inner).insert(node, doing);
    }
    is_shown
}

/// Calls `step` at every frame, until it says that it is done or a signal comes.
fn each_frame(mut step: impl FnMut() -> Outcome<bool>) -> Outcome {
    signals::until_stopped(
        || {},
        async |stop: &Stop| -> Outcome {
            while !stop.is_cancelled() && !step()? {
                stop.run_until_cancelled(tokio::time::sleep(FRAME)).await;
            }
            Ok(Exit::Done)
        },
    )
}

/// `dag status --watch`. It ends with the delivery, or with a run that it has seen.
pub fn status(project: &Project, manifest: &Path, format: Format, log: Log) -> Outcome {
    let (mut follower, mut said, mut has_run) =
        (Follower::new(project, manifest)?, String::new(), false);
    log.notices(&follower.snapshot.notices);
    let is_table = format == Format::Table;
    let draws = is_table && std::io::IsTerminal::is_terminal(&std::io::stdout());
    let turn = screen::open();
    each_frame(|| {
        let changed = follower.refresh()? || said.is_empty();
        let Follower { live, snapshot, .. } = &follower;
        let is_over = !live.is_running() && (has_run || snapshot.counts().converged);
        has_run |= live.is_running();
        match screen::canvas().filter(|_| draws) {
            Some(canvas) => drop(screen::draw(turn, follower.board(canvas))),
            None if changed => {
                let now = match format {
                    Format::Table => render::dag::in_a_line(snapshot),
                    Format::Json => output::json_line(&snapshot.status())?,
                };
                if std::mem::replace(&mut said, now) != said {
                    output::text(&said)?;
                }
            }
            None => {}
        }
        Ok(is_over || output::is_unread())
    })?;
    if is_table {
        output::text(&render::dag::status(&follower.snapshot, &follower.snapshot.status()))?;
    }
    Ok(Exit::Done)
}

/// `node show --follow`. It ends when the node or the run does.
pub fn node(project: &Project, manifest: &Path, key: &str) -> Outcome {
    let (mut live, mut tail) = (Follower::new(project, manifest)?.live, Tail::default());
    each_frame(|| {
        live.refresh()?;
        let told = live.tail(key, &mut tail)?;
        let lines = told.iter().map(|it| match it {
            Tailed::Heading(what) => format!("== {what}\n"),
            Tailed::Line(line) => format!("{line}\n"),
            Tailed::End(status) => format!("== {key} is {}\n", status.as_str()),
            _ => String::new(),
        });
        output::text(&String::from_iter(lines))?;
        Ok(matches!(told.last(), Some(Tailed::End(_))) || output::is_unread())
    })
}
