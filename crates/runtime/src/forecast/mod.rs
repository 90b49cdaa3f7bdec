//! Forecasting a delivery from the project's journals, or from what a person assumes.

mod basis;

use std::path::Path;
use std::time::Duration;

use omac_core::forecast::{Forecaster, History, Trial};
use omac_core::{Delivery, Millis, State, TaskId};
use serde::Serialize;

pub use self::basis::{Assumptions, Basis};
use crate::driver::Clock;
use crate::view::Snapshot;
use crate::{Journal, Project, Result, session};

/// How many nodes are rehearsed in all by default, and within which numbers of runs.
const EFFORT: (usize, u32, u32) = (50_000, 5, 500);

/// How to forecast.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ForecastOptions {
    /// What to forecast from.
    pub assumptions: Assumptions,
    /// The same seed gives the same forecast.
    pub seed: u64,
    /// How many rehearsals there are. By default, fewer for a larger plan.
    pub runs: Option<u32>,
}

/// What `dag simulate` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// How many nodes it covers: those that are left, or all if none is.
    pub nodes: usize,
    /// The seed.
    pub seed: u64,
    /// The forecast at the project's `max_parallel`.
    #[serde(flatten)]
    pub expected: Outlook,
    /// The longest chain of nodes, first node first.
    pub critical_path: Vec<String>,
    /// How long that takes with no rework and no waiting.
    pub critical_path_seconds: f64,
    /// The forecast at other values of `max_parallel` too.
    pub by_max_parallel: Vec<Outlook>,
    /// What it was made from.
    pub basis: Basis,
}

/// Time and cost at one value of `max_parallel`.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Outlook {
    /// The value.
    pub max_parallel: u32,
    /// How many rehearsals there were.
    pub runs: u32,
    /// The time to the end.
    pub seconds: Spread,
    /// The cost, if any is known.
    pub cost_usd: Option<Spread>,
    /// The tokens read and written.
    pub tokens: Spread,
    /// The share of rehearsals in which a node ran out of reworks.
    pub needs_person: f64,
}

/// Two percentiles.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The 50th.
    pub median: f64,
    /// The 90th.
    pub p90: f64,
}

impl Project {
    /// Forecasts what is left of a delivery, or all of it if nothing is. No agent or command runs.
    pub fn forecast(&self, manifest: &Path, options: &ForecastOptions) -> Result<Forecast> {
        let manifest = self.lint(manifest)?;
        let mut state = Journal::replay(&self.readable(&manifest.path)?, |_, _| {})?;
        let is_open = |key: &str| state.find(key).is_none_or(|id| !state[id].stage.is_final());
        if !manifest.plan.nodes().iter().any(|node| is_open(&node.id)) {
            state = State::default();
        }
        let (target, now) = (self.default_target(&manifest, &state)?, state.now());
        let mut delivery = Delivery::from(state);
        delivery.configure(now, self.policy(&manifest));
        session::adopt(&mut delivery, now, &manifest, &target)?;
        let (state, mut history) = (delivery.into_state(), self.history());
        let basis = options.assumptions.apply(&mut history);

        let is_left = |id: TaskId| !state[id].stage.is_final();
        let nodes = state.tasks().filter(|it| is_left(it.0)).count();
        let (path, path_ms) = state
            .critical_path(|id| if is_left(id) { history.usual(&state, id).max(1) } else { 0 });
        let critical_path = path.into_iter().map(|id| state[id].key().to_owned()).collect();
        let runs =
            options.runs.unwrap_or(((EFFORT.0 / nodes.max(1)) as u32).clamp(EFFORT.1, EFFORT.2));
        let (slots, forecaster) =
            (state.policy().max_parallel, Forecaster::new(state, &history, now));
        let outlook = |slots, runs| Outlook::of(&forecaster, slots, options.seed, runs);
        let expected = outlook(slots, runs);

        let mut by_max_parallel = Vec::<Outlook>::new();
        for other in (0..7).map(|power| 1 << power).filter(|&it| it != slots) {
            // Further slots are of no use once doubling them has gained nothing.
            let last = by_max_parallel
                .last()
                .filter(|it| it.max_parallel > slots)
                .unwrap_or(&expected)
                .seconds
                .median;
            by_max_parallel.push(outlook(other, runs.min((runs / 10).max(20))));
            let gained = by_max_parallel.last().is_some_and(|it| it.seconds.median < last * 0.98);
            if other > slots && !gained {
                break;
            }
        }
        by_max_parallel.push(expected);
        by_max_parallel.sort_by_key(|it| it.max_parallel);
        let (seed, critical_path_seconds) = (options.seed, path_ms as f64 / 1000.0);
        Ok(Forecast {
            nodes,
            seed,
            expected,
            critical_path,
            critical_path_seconds,
            by_max_parallel,
            basis,
        })
    }
}

impl Snapshot {
    /// How long the delivery should still take, if it has work left and `history` has any to go by.
    pub fn time_left(&self, history: &History) -> Option<Duration> {
        time_left(&self.state, history, Clock::after(self.state.now()).now())
    }
}

/// The same for a running delivery's `state`, at `now`.
pub fn time_left(state: &State, history: &History, now: Millis) -> Option<Duration> {
    let left = state.tasks().filter(|it| !it.1.stage.is_final()).count();
    if left == 0 || history.work.all().is_empty() {
        return None;
    }
    let runs = (2000 / state.tasks().len()).clamp(1, 21) as u32;
    let forecaster = Forecaster::new(state.clone(), history, now);
    let outlook = Outlook::of(&forecaster, state.policy().max_parallel, 0, runs);
    Duration::try_from_secs_f64(outlook.seconds.median).ok()
}

impl Outlook {
    fn of(forecaster: &Forecaster<'_>, max_parallel: u32, seed: u64, runs: u32) -> Self {
        let threads =
            std::thread::available_parallelism().map_or(1, usize::from).min(runs as usize);
        let trials: Vec<Trial> = std::thread::scope(|scope| {
            let share = |first| {
                let numbers = (first as u32..runs).step_by(threads);
                scope.spawn(move || {
                    Vec::from_iter(numbers.map(|it| forecaster.trial(max_parallel, seed, it)))
                })
            };
            let shares = Vec::from_iter((0..threads).map(share));
            shares.into_iter().flat_map(|it| it.join().unwrap_or_default()).collect()
        });
        let spread = |of: fn(&Trial) -> f64| Spread::of(trials.iter().map(of).collect());
        let is_priced = trials.iter().any(|it| it.usage.cost_usd.is_some());
        Self {
            max_parallel,
            runs,
            seconds: spread(|it| it.ms as f64 / 1000.0),
            cost_usd: is_priced.then(|| spread(|it| it.usage.cost_usd.unwrap_or(0.0))),
            tokens: spread(|it| it.usage.tokens() as f64),
            needs_person: trials.iter().filter(|it| it.needed_person).count() as f64
                / f64::from(runs.max(1)),
        }
    }
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let at = |percent: usize| {
            let value = values.get((values.len() * percent).div_ceil(100).saturating_sub(1));
            (value.unwrap_or(&0.0) * 1e6).round() / 1e6
        };
        Self { median: at(50), p90: at(90) }
    }
}
