//! What a forecast is made from: the project's journals, and what a person assumes.

use std::ops::ControlFlow;
use std::time::Duration;

use omac_core::evidence::Usage;
use omac_core::forecast::{History, Rate, Sample};
use omac_core::{Millis, build};
use serde::Serialize;

use crate::{Journal, Project};

/// How many records of the newest journals are learned from.
const MOST_RECORDS: u64 = 50_000;

/// What to forecast from. Whatever is set here replaces what the journals say.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Assumptions {
    /// How long any agent runs.
    pub agent: Option<Duration>,
    /// How long a reviewer runs, if that differs.
    pub review: Option<Duration>,
    /// How long a command runs.
    pub check: Option<Duration>,
    /// What any agent's run costs, in US dollars.
    pub agent_cost: Option<f64>,
    /// What a review costs, if that differs.
    pub review_cost: Option<f64>,
    /// The share of changes that fail their checks.
    pub fail_rate: Option<f64>,
    /// The share of reviews that reject.
    pub reject_rate: Option<f64>,
}

/// What a forecast was made from.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Basis {
    /// `history`, `flags`, `history and flags`, or `defaults` if there was neither.
    pub source: &'static str,
    /// How many runs of agents the journals had.
    pub agent_runs: usize,
    /// The share of changes that fail their checks.
    pub fail_rate: f64,
    /// The share of reviews that reject.
    pub reject_rate: f64,
}

impl Project {
    /// What the project's newest journals show.
    pub fn history(&self) -> History {
        let mut history = History::default();
        let Ok(repository) = self.repository() else { return history };
        let folders =
            repository.common_dir().join("omac").read_dir().into_iter().flatten().flatten();
        let real = folders.filter(|it| !it.file_name().to_string_lossy().ends_with("-mock"));
        let journals = real.map(|folder| folder.path().join("journal.db"));
        let dated =
            journals.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
        let (mut dated, mut left) = (Vec::from_iter(dated), MOST_RECORDS);
        dated.sort();
        dated.reverse();
        dated.retain(|(_, path)| {
            let is_wanted = left > 0;
            left =
                left.saturating_sub(if is_wanted { Journal::length(path).unwrap_or(0) } else { 0 });
            is_wanted
        });
        // An order that does not depend on the clock keeps a seed's forecast the same.
        dated.sort_by(|one, other| one.1.cmp(&other.1));
        for (_, path) in dated {
            // A damaged journal is its own delivery's trouble.
            let _ = Journal::follow(&path, |entry, state| {
                history.learn(&entry.record, entry.ended.as_ref(), state);
                if entry.head.records < MOST_RECORDS {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
        }
        history
    }
}

impl Assumptions {
    /// Puts these in place of what `history` says.
    pub(super) fn apply(&self, history: &mut History) -> Basis {
        let agent_runs = history.work.all().len() + history.reviews.all().len();
        let source = match (agent_runs > 0, *self != Self::default()) {
            (true, true) => "history and flags",
            (true, false) => "history",
            (false, true) => "flags",
            (false, false) => "defaults",
        };
        let ms = |time: Duration| time.as_millis().try_into().unwrap_or(Millis::MAX);
        let minutes =
            |list: &[Millis]| list.iter().map(|it| build!(Sample { ms: it * 60_000 })).collect();
        if history.work.all().is_empty() {
            history.work = minutes(&[2, 3, 4, 5, 6, 8, 12]);
        }
        if history.reviews.all().is_empty() {
            history.reviews = minutes(&[1, 2, 3]);
        }
        let pools = [
            (&mut history.work, self.agent, self.agent_cost),
            (
                &mut history.reviews,
                self.review.or(self.agent),
                self.review_cost.or(self.agent_cost),
            ),
        ];
        for (pool, time, cost) in pools {
            pool.change(|it| {
                build!(Sample {
                    ms: time.map_or(it.ms, ms),
                    usage: build!(Usage { cost_usd: cost.or(it.usage.cost_usd), ..it.usage }),
                })
            });
        }
        let assumed = |value| (source == "defaults").then_some(value);
        if let Some(time) = self.check.map(ms).or(assumed(30.0).map(|it| it as Millis * 1000)) {
            history.commands = [time].into_iter().collect();
        }
        let rate = |share: f64| build!(Rate { hits: (share * 1e6) as u64, tries: 1_000_000 });
        history.failures = self.fail_rate.or(assumed(0.2)).map_or(history.failures, rate);
        history.rejections = self.reject_rate.or(assumed(0.2)).map_or(history.rejections, rate);
        Basis {
            source,
            agent_runs,
            fail_rate: history.failures.share(),
            reject_rate: history.rejections.share(),
        }
    }
}
