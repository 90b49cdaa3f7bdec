//! A job's run and the server's retries of it, and what their end means.

use omac_core::{AgentEnd, AgentJob};
use omac_evidence::Usage;
use omac_manifest::{Prices, build};

use super::{MulticaError, Result, Run, RunStatus};
use crate::agent::{Spend, Trouble, TroubleKind};

const TICKS_PER_USD: f64 = 1e10;

/// The failures that the server may retry.
const RETRIED: [&str; 6] = [
    "timeout",
    "runtime_offline",
    "runtime_recovery",
    "codex_semantic_inactivity",
    "skill_bundle_unavailable",
    "agent_error.provider_network",
];

/// The last line of the note of a job's run. Nobody can edit a run's note.
pub(super) fn mark(job: &AgentJob) -> String {
    format!("omac-job:1:{}", job.id)
}

/// Whether the note of `run` ends with `mark`.
pub(super) fn bears(run: &Run, mark: &str) -> bool {
    run.handoff_note.split_whitespace().next_back() == Some(mark)
}

/// One run that omac started, then each retry. It is never empty.
#[derive(Clone, Debug)]
pub(super) struct Chain(Vec<Run>);

impl Chain {
    /// The chains that bear `mark` among an issue's runs, oldest first. There is a second only if
    /// the server took far too long over a request whose answer was lost.
    pub fn all(runs: &[Run], mark: &str) -> Vec<Self> {
        let retry = |of: &&Run| runs.iter().find(|it| it.parent_task_id.as_ref() == Some(&of.id));
        let chain = |first| std::iter::successors(Some(first), retry).take(runs.len()).cloned();
        let first = runs.iter().rev().filter(|it| it.parent_task_id.is_none() && bears(it, mark));
        first.map(|first| Self(chain(first).collect())).collect()
    }

    pub fn note(&self) -> &str {
        &self.0[0].handoff_note
    }

    pub fn ids(&self) -> Vec<String> {
        self.0.iter().map(|run| run.id.clone()).collect()
    }

    pub fn last(&self) -> &Run {
        &self.0[self.0.len() - 1]
    }

    pub fn has_started(&self) -> bool {
        self.0.iter().any(|run| run.started_at.is_some())
    }

    /// Whether it has failed in a way that the server is about to retry. The two are not always
    /// stored together.
    pub fn may_go_on(&self) -> bool {
        let Run { status, failure_reason, attempt, max_attempts, .. } = self.last();
        *status == RunStatus::Failed
            && RETRIED.contains(&&**failure_reason)
            && attempt < max_attempts
    }

    /// What all of its runs spent. It has a cost only if all of that has one.
    pub fn usage(&self, prices: Option<Prices>) -> Option<Usage> {
        let each = self.0.iter().flat_map(|run| &run.usage).map(|it| {
            let cached = it.cache_read_tokens;
            let input =
                it.input_tokens.saturating_add(it.cache_write_tokens).saturating_add(cached);
            let cost_usd = it.cost_usd_ticks.map(|ticks| ticks as f64 / TICKS_PER_USD);
            Spend { input, cached, output: it.output_tokens, cost_usd }.priced(prices)
        });
        each.reduce(|mut sum, more| {
            let cost_usd = sum.cost_usd.zip(more.cost_usd).map(|(a, b)| a + b);
            sum += more;
            build!(Usage { cost_usd, ..sum })
        })
    }

    /// How it ended, unless its agent finished and so has the say. `tidy` makes the server's words
    /// fit to keep. A machine that is set up wrongly is an error.
    pub fn end(&self, agent: &str, tidy: impl Fn(&str) -> String) -> Result<Option<AgentEnd>> {
        let run = self.last();
        match run.status {
            RunStatus::Completed => return Ok(None),
            RunStatus::Failed => {}
            _ => return Ok(Some(AgentEnd::Interrupted)),
        }
        let class = run.failure_reason.trim_start_matches("agent_error.");
        let said = match class {
            "" => run.error.clone(),
            _ => format!("{} ({class})", run.error),
        };
        let of_kind = |kind| Some(Trouble::new(kind, &said));
        let trouble = match class {
            "provider_auth_or_access" | "missing_config" => of_kind(TroubleKind::Login),
            "provider_quota_limit" => of_kind(TroubleKind::Quota),
            "provider_capacity_or_rate_limit"
            | "provider_server_error"
            | "provider_network"
            | "runtime_offline"
            | "runtime_recovery"
            | "runtime_reconnect_timeout"
            | "runtime_cli_timeout"
            | "queued_expired"
            | "skill_bundle_unavailable"
            // A daemon that is shut down fails its runs with this.
            | "cancelled" => of_kind(TroubleKind::Outage),
            "model_not_found_or_unavailable"
            | "runtime_version_unsupported"
            | "runtime_missing_executable"
            | "invalid_task_identity"
            | "issue_window_restricted" => {
                return Err(MulticaError::Setup(format!(
                    "Multica cannot run {agent}: {}; mend that there, then run again",
                    tidy(&said)
                )));
            }
            _ if run.started_at.is_none() => of_kind(TroubleKind::Outage),
            "timeout"
            | "agent_timeout"
            | "idle_watchdog"
            | "codex_semantic_inactivity"
            | "process_failure"
            | "empty_or_unparseable_output"
            | "context_overflow"
            | "iteration_limit"
            | "agent_blocked"
            | "api_invalid_request" => None,
            // The set is open, and the words may say what the class does not.
            _ => Trouble::of(None, &said),
        };
        Ok(Some(match trouble {
            Some(trouble) => trouble.end(&format!("use the machine that runs {agent}"), tidy),
            None => {
                AgentEnd::Failed { reason: format!("failed: {}", tidy(&said)), tail: String::new() }
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn chains(newest_first: Value) -> Vec<Chain> {
        Chain::all(&serde_json::from_value::<Vec<Run>>(newest_first).unwrap(), "omac-job:1:7")
    }

    #[test]
    fn only_the_marked_run_and_its_retries_are_the_jobs() {
        let found = chains(json!([
            {"id": "third", "parent_task_id": "second", "status": "a status of the future"},
            {"id": "theirs again", "parent_task_id": "theirs"},
            {"id": "second", "parent_task_id": "first", "usage": null},
            {"id": "theirs", "handoff_note": "omac-job:1:7 said a person"},
            {"id": "another job's", "handoff_note": "Do it. omac-job:1:77"},
            {"id": "first", "handoff_note": "Do it. omac-job:1:7"},
        ]));
        assert_eq!(Vec::from_iter(found.iter().map(Chain::ids)), [["first", "second", "third"]]);
        assert!(!found[0].last().status.has_ended());
    }

    #[test]
    fn a_cost_is_given_only_if_all_usage_has_one() {
        let stated = json!({"output_tokens": 5, "cost_usd_ticks": 2e10 as u64});
        let counted = json!({
            "input_tokens": 1_000_000, "cache_write_tokens": 1_000_000, "cache_read_tokens": 2_000_000,
        });
        let found = chains(json!([
            {"id": "b", "parent_task_id": "a", "usage": [counted]},
            {"id": "a", "handoff_note": "omac-job:1:7", "usage": [stated]},
        ]));
        let tokens = build!(Usage { cost_usd: None, input_tokens: 4_000_000, output_tokens: 5 });
        assert_eq!(found[0].usage(None), Some(tokens));
        let prices = build!(Prices { input: 3.0, output: 9.0, cached_input: Some(0.5) });
        assert_eq!(
            found[0].usage(Some(prices)),
            Some(build!(Usage { cost_usd: Some(9.0), ..tokens }))
        );
    }

    #[test]
    fn a_failure_is_the_agents_only_if_it_was_at_work() {
        for (reason, error, started, expected) in [
            ("timeout", "", false, "Outage"),
            ("timeout", "", true, "Failed"),
            ("queued_expired", "", false, "Outage"),
            ("runtime_recovery", "", true, "Outage"),
            ("agent_error.provider_quota_limit", "resets in 2 min", true, "Some(120000)"),
            ("agent_error.missing_config", "", true, "Denied"),
            ("agent_error.process_failure", "connection refused", true, "Failed"),
            ("agent_error.runtime_missing_executable", "", true, "cannot run ada"),
            ("new_to_omac", "overloaded", true, "Outage"),
            ("new_to_omac", "it broke", true, "Failed"),
            ("", "", false, "Outage"),
        ] {
            let found = chains(json!([{
                "id": "a", "handoff_note": "omac-job:1:7", "status": "failed", "error": error,
                "failure_reason": reason, "started_at": started.then_some("2026-01-01T00:00:00Z"),
            }]));
            let end = format!("{:?}", found[0].end("ada", str::to_owned));
            assert!(end.contains(expected), "{reason}: {end}");
        }
    }
}
