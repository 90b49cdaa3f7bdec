//! `omac dag simulate`.

use std::time::Duration;

use omac_core::build;
use omac_runtime::forecast::{Assumptions, ForecastOptions};

use super::dag::On;
use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::render;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    on: On,
    /// How many agents run at once [default: the config's, or 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_parallel: Option<u32>,
    /// The same seed gives the same forecast
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many runs to simulate [default: 500, and fewer above 100 nodes]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    runs: Option<u32>,
    /// How long an agent runs, in place of what the journals say
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    agent_seconds: Option<Duration>,
    /// How long a reviewer runs [default: --agent-seconds]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    review_seconds: Option<Duration>,
    /// How long a command runs
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    check_seconds: Option<Duration>,
    /// What an agent's run costs
    #[arg(long, value_name = "USD", value_parser = amount)]
    agent_cost: Option<f64>,
    /// What a review costs [default: --agent-cost]
    #[arg(long, value_name = "USD", value_parser = amount)]
    review_cost: Option<f64>,
    /// The share of changes that fail their checks, from 0 to 0.9
    #[arg(long, value_name = "SHARE", value_parser = share)]
    fail_rate: Option<f64>,
    /// The share of reviews that reject, from 0 to 0.9
    #[arg(long, value_name = "SHARE", value_parser = share)]
    reject_rate: Option<f64>,
}

fn up_to(most: f64, text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|it| (0.0..=most).contains(it));
    number.ok_or_else(|| format!("expected a number from 0 to {most}"))
}

fn amount(text: &str) -> Result<f64, String> {
    up_to(1e6, text)
}

fn seconds(text: &str) -> Result<Duration, String> {
    amount(text).map(Duration::from_secs_f64)
}

fn share(text: &str) -> Result<f64, String> {
    up_to(0.9, text)
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        let Self { on, seed, runs, agent_cost, review_cost, fail_rate, reject_rate, .. } = self;
        let (agent, review, check) = (self.agent_seconds, self.review_seconds, self.check_seconds);
        let assumptions = build!(Assumptions {
            agent,
            review,
            check,
            agent_cost,
            review_cost,
            fail_rate,
            reject_rate
        });
        let project = on.project_with(self.max_parallel, log)?;
        let forecast =
            project.forecast(&on.manifest, &build!(ForecastOptions { assumptions, seed, runs }))?;
        on.output
            .print(&forecast, |it| render::forecast::page(it, project.config.limits.cost_usd))?;
        Ok(Exit::Done)
    }
}
