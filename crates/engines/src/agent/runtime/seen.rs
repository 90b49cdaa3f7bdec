//! What a run's output has shown so far.

use std::collections::HashSet;

use omac_evidence::Usage;
use omac_manifest::{Prices, build};
use serde_json::Value;

use super::trouble::Trouble;

/// What a program says it has used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// Tokens read, cached ones included.
    pub input: u64,
    /// Those of them that came from the cache.
    pub cached: u64,
    /// Tokens written, reasoning included.
    pub output: u64,
    pub cost_usd: Option<f64>,
}

impl Spend {
    /// With the cost that `prices` give, unless the program stated one.
    pub fn priced(self, prices: Option<Prices>) -> Usage {
        let by_prices = prices.map(|Prices { input, output, cached_input, .. }| {
            let fresh = self.input.saturating_sub(self.cached) as f64;
            let cached = self.cached as f64 * cached_input.unwrap_or(input);
            (fresh * input + cached + self.output as f64 * output) / 1e6
        });
        let cost_usd = self.cost_usd.or(by_prices);
        build!(Usage { cost_usd, input_tokens: self.input, output_tokens: self.output })
    }

    fn join(self, other: Self, tokens: fn(u64, u64) -> u64, cost: fn(f64, f64) -> f64) -> Self {
        Self {
            input: tokens(self.input, other.input),
            cached: tokens(self.cached, other.cached),
            output: tokens(self.output, other.output),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(cost),
        }
    }

    pub fn plus(self, more: Self) -> Self {
        self.join(more, u64::saturating_add, |a, b| a + b)
    }
}

/// How a run ended, by its own account.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The model finished its turn.
    Done,
    /// It stopped at its allowance.
    Interrupted,
    /// Its provider failed it.
    Trouble(Trouble),
    Failed(String),
}

impl Outcome {
    /// The end that an error amounts to.
    pub fn of_error(status: Option<u64>, said: &str) -> Self {
        Trouble::of(status, said).map_or_else(|| Self::Failed(said.into()), Self::Trouble)
    }
}

/// What a reader has made of a run.
#[derive(Default)]
pub struct Seen {
    pub spend: Option<Spend>,
    pub outcome: Option<Outcome>,
    /// The model's last message.
    pub message: String,
    /// The last reply in its session file, if that called no tool. With exit code 0 it ends a
    /// stream whose own end was lost.
    pub(super) closing: Option<String>,
    /// The answer, if it came as structured output.
    pub structured: Option<Value>,
    /// The tools that the program refused to run.
    pub refused: Vec<String>,
    /// What it has begun to do since this was last taken.
    pub(super) activity: Option<String>,
    /// The tool calls under way, during which silence is no stall.
    pub(super) tools: HashSet<String>,
    /// What the program is silently waiting out, for a time that it does not tell.
    pub(super) waiting: Option<Trouble>,
    /// Messages for its standard input.
    pub(super) outbox: Vec<Value>,
}

impl Seen {
    /// Takes a total for the run. A program may give several, of which some lag.
    pub(super) fn spent(&mut self, mut total: Spend) {
        total.cost_usd = total.cost_usd.filter(|cost| (0.0..=1e6).contains(cost));
        self.spend = Some(self.spend.unwrap_or_default().join(total, u64::max, f64::max));
    }

    /// Sets the outcome, or with `None` takes it back. Trouble is final: omac stops the program
    /// for it, and what that prints as it dies tells nothing.
    pub(super) fn end(&mut self, outcome: impl Into<Option<Outcome>>) {
        if !matches!(self.outcome, Some(Outcome::Trouble(_))) {
            self.outcome = outcome.into();
        }
    }

    /// A request failed for the `times`-th time running, and the program will try again. A short
    /// hiccup is worth sitting out, since stopping loses all that the model has read.
    pub(super) fn retries(&mut self, times: u64, trouble: Trouble) {
        if times >= 3 || trouble.will_last() {
            self.end(Outcome::Trouble(trouble));
        }
    }

    pub(super) fn says(&mut self, message: &str) {
        self.message = message.into();
        self.activity = Some(message.into());
    }

    /// Describes a call by its tool and the most telling of its arguments.
    pub(super) fn calls(&mut self, tool: &str, input: &Value) {
        let keys = ["command", "file_path", "filePath", "pattern", "path", "url", "description"];
        let what = keys.into_iter().find_map(|key| input[key].as_str());
        self.activity = Some(what.map_or_else(|| tool.into(), |what| format!("{tool}: {what}")));
    }
}
