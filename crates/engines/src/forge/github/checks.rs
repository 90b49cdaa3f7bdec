//! What a commit's checks on GitHub come to, and why they failed.

use std::collections::BTreeMap;

use omac_core::{Standing, build};
use omac_evidence::CheckResult;
use serde_json::Value;

use super::GitHub;
use super::pull::{nodes, text};
use crate::forge::watch::{RAISE_LIMIT, Verdict};
use crate::local::names::{cut, one_line};

/// How many failures a worker is told of, and for how many of those the output is fetched.
const NAMED: usize = 20;
const EXPLAINED: usize = 4;
const MOST_NAME_CHARS: usize = 200;

/// All of a commit's checks.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::forge) enum Checks {
    /// None has appeared.
    #[default]
    None,
    /// None has failed, and this is still running.
    Pending(String),
    Passed,
    Failed(Vec<Check>),
    /// None has failed or is running, but this one was cancelled or needs a person.
    Halted(String),
}

/// One check.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::forge) struct Check {
    name: String,
    /// A conclusion or a state, or nothing while it runs.
    end: String,
    /// Its id, if it is a check run.
    run: Option<u64>,
    /// The event that started it, if it is a job of GitHub Actions.
    event: String,
    /// Its description and its page.
    about: String,
}

impl Check {
    fn of_context(context: &Value) -> Self {
        let run = &context["checkSuite"]["workflowRun"];
        let joined = |parts: &[&Value], gap| {
            Vec::from_iter(parts.iter().filter_map(|it| it.as_str())).join(gap)
        };
        Self {
            name: joined(&[&run["workflow"]["name"], &context["name"], &context["context"]], " / "),
            end: joined(&[&context["conclusion"], &context["state"]], ""),
            run: context["databaseId"].as_u64(),
            event: text(&run["event"]),
            about: joined(
                &[&context["description"], &context["targetUrl"], &context["detailsUrl"]],
                "\n",
            ),
        }
    }

    /// A workflow has no check for a job that waits for another, and none at all if it cannot start.
    fn of_suite(suite: &Value) -> Option<Self> {
        let (run, end) = (&suite["workflowRun"], text(&suite["conclusion"]));
        let says_more =
            suite["status"] != "COMPLETED" || end == "STARTUP_FAILURE" || end == "ACTION_REQUIRED";
        let (name, about) = (text(&run["workflow"]["name"]), text(&run["url"]));
        // An app has a suite for every commit, which stays queued if the app has nothing to say.
        (run.is_object() && says_more).then(|| Self { name, end, about, ..Self::default() })
    }

    fn ends(&self, ends: &[&str]) -> bool {
        ends.contains(&&*self.end)
    }

    fn has_passed(&self) -> bool {
        self.ends(&["SUCCESS", "NEUTRAL", "SKIPPED"])
    }

    fn label(&self) -> String {
        cut(&one_line(&self.name), MOST_NAME_CHARS)
    }
}

impl Checks {
    pub(super) fn of(commit: &Value) -> Self {
        let rollup = &commit["statusCheckRollup"];
        let mut all = Vec::from_iter(nodes(&rollup["contexts"]).map(Check::of_context));
        // Of a check that was run again, only the latest run counts.
        all.sort_by_key(|it| it.run);
        let latest = BTreeMap::from_iter(
            all.into_iter().map(|it| ((it.name.clone(), it.event.clone()), it)),
        );
        let mut all = Vec::from_iter(latest.into_values());
        all.extend(nodes(&commit["checkSuites"]).filter_map(Check::of_suite));
        if rollup["contexts"]["pageInfo"]["hasNextPage"] == true {
            let (name, end) = ("the checks as a whole".into(), text(&rollup["state"]));
            all.push(Check { name, end, ..Check::default() });
        }

        let failed =
            all.iter().filter(|it| it.ends(&["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"]));
        let failed = Vec::from_iter(failed.take(NAMED).cloned());
        // A workflow that starts for both a push and a request often cancels one of its runs.
        let is_covered =
            |check: &Check| all.iter().any(|it| it.name == check.name && it.has_passed());
        if !failed.is_empty() {
            Self::Failed(failed)
        } else if let Some(check) = all.iter().find(|it| it.ends(&["", "PENDING", "EXPECTED"])) {
            Self::Pending(format!("the check `{}`", check.label()))
        } else if let Some(check) = all.iter().find(|it| !is_covered(it)) {
            let end = check.end.to_lowercase().replace('_', " ");
            Self::Halted(format!("the check `{}` ended as \"{end}\"", check.label()))
        } else if all.is_empty() {
            Self::None
        } else {
            Self::Passed
        }
    }
}

impl GitHub {
    /// What `checks` mean for the request at `url`.
    pub(in crate::forge) async fn verdict(&self, url: &str, checks: &Checks) -> Verdict {
        match checks {
            Checks::None | Checks::Passed => Verdict::Passed,
            Checks::Pending(what) => Verdict::Waiting(what.clone(), RAISE_LIMIT),
            Checks::Halted(how) => Verdict::Ended(Standing::Stuck(format!(
                "on {url}, {how}, which says nothing about the change; start or approve it there, \
                 then run again"
            ))),
            Checks::Failed(failed) => {
                let mut results = Vec::new();
                for check in failed {
                    let output =
                        if results.len() < EXPLAINED { self.output(check).await } else { None };
                    let tail = [output.as_deref().unwrap_or_default(), &check.about].join("\n");
                    let (command, tail) = (check.label().into(), self.gh.shown(tail.trim()));
                    results.push(build!(CheckResult { command, tail }));
                }
                Verdict::Ended(Standing::Failed(results))
            }
        }
    }

    /// A job's log, or else what a check run has to say.
    async fn output(&self, check: &Check) -> Option<String> {
        let (path, id) = (&self.path, check.run?);
        if !check.event.is_empty()
            && let Some(log) = self.gh.get(&format!("repos/{path}/actions/jobs/{id}/logs")).await
        {
            return Some(up_to_the_failure(&log));
        }
        let run: Value =
            serde_json::from_str(&self.gh.get(&format!("repos/{path}/check-runs/{id}")).await?)
                .ok()?;
        let parts = ["text", "summary", "title"].map(|key| run["output"][key].as_str());
        Some(Vec::from_iter(parts.into_iter().flatten()).join("\n"))
    }
}

/// A job's log without the times, and without the tidying up that follows its last error.
fn up_to_the_failure(log: &str) -> String {
    let is_time = |word: &str| word.ends_with('Z') && word.contains('T') && word.contains(':');
    let untimed = log
        .lines()
        .map(|line| line.split_once(' ').filter(|it| is_time(it.0)).map_or(line, |it| it.1));
    let mut lines = Vec::from_iter(untimed);
    if let Some(last) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last + 1);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each run is `id event conclusion`, of one job. Each suite is a status.
    fn checks(runs: &[(u64, &str, &str)], suites: &[Value]) -> Checks {
        let run = |&(id, event, end): &(u64, &str, &str)| {
            let suite = json!({"workflowRun": {"event": event, "workflow": {"name": "CI"}}});
            json!({"databaseId": id, "name": "test", "conclusion": end, "checkSuite": suite})
        };
        let contexts = json!({"nodes": Vec::from_iter(runs.iter().map(run))});
        Checks::of(
            &json!({"statusCheckRollup": {"contexts": contexts}, "checkSuites": {"nodes": suites}}),
        )
    }

    #[test]
    fn only_a_check_s_latest_run_for_each_event_counts() {
        assert_eq!(checks(&[(2, "push", "SUCCESS"), (1, "push", "FAILURE")], &[]), Checks::Passed);
        let both = checks(&[(2, "pull_request", "SUCCESS"), (1, "push", "FAILURE")], &[]);
        assert!(matches!(both, Checks::Failed(failed) if failed[0].name == "CI / test"));
        assert_eq!(
            checks(&[(2, "pull_request", "SUCCESS"), (1, "push", "CANCELLED")], &[]),
            Checks::Passed
        );
        assert!(matches!(checks(&[(1, "push", "CANCELLED")], &[]), Checks::Halted(_)));
    }

    #[test]
    fn a_workflow_that_has_not_ended_is_waited_for_and_an_idle_app_is_not() {
        let green = [(1, "push", "SUCCESS")];
        let workflow =
            json!({"status": "IN_PROGRESS", "workflowRun": {"workflow": {"name": "CI"}}});
        assert!(matches!(checks(&green, &[workflow]), Checks::Pending(_)));
        let app = [json!({"status": "QUEUED", "workflowRun": null})];
        assert_eq!((checks(&green, &app), checks(&[], &app)), (Checks::Passed, Checks::None));
    }
}
