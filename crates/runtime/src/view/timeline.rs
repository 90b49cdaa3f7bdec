//! A record in words, and the nodes that it is about.

use omac_core::evidence::{CheckResult, CheckStatus, Inspection, Proof};
use omac_core::{
    Advanced, AgentEnd, AgentRun, Checked, Command, Fact, Inspected, Kind, Merged, Outcome, Stage,
    State, TaskId, Work,
};

use crate::Progress;
use crate::journal::Entry;
use crate::text::{label, tag};

/// The nodes that a record is about.
pub(super) fn nodes<'a>(entry: &Entry, state: &'a State) -> Vec<&'a str> {
    let of_job = |task: &Option<TaskId>, work: &Work| Vec::from_iter(work.batch().chain(*task));
    let tasks = match &entry.record.fact {
        Fact::Started { task, work, .. } => of_job(task, work),
        Fact::Finished { .. } => {
            entry.ended.iter().flat_map(|job| of_job(&job.task, &job.work)).collect()
        }
        Fact::Superseded { job } => {
            state.open_jobs().get(job).iter().flat_map(|job| of_job(&job.task, &job.work)).collect()
        }
        Fact::Defined { task, .. }
        | Fact::Renewed { task }
        | Fact::Imported { task, .. }
        | Fact::Noted { task, .. }
        | Fact::Found { task, .. }
        | Fact::Reviewed { task }
        | Fact::SetBack { task, .. }
        | Fact::Escalated { task, .. }
        | Fact::Moved { task, .. }
        | Fact::Held { task, .. }
        | Fact::Commanded { task, .. }
        | Fact::Assigned { task, .. }
        | Fact::Added { task }
        | Fact::Parked { task }
        | Fact::Reported { reporter: Some(task), .. }
        | Fact::Waived { task, .. } => vec![*task],
        Fact::Arrived { landing, .. } | Fact::Confirmed { landing } => vec![landing.task],
        Fact::Ruled { report, .. } => Vec::from_iter(state.reports()[*report].reporter),
        Fact::Judged { .. } => Vec::from_iter(state.paper(Kind::FinalAcceptance)),
        _ => Vec::new(),
    };
    tasks.into_iter().map(|task| state[task].key()).collect()
}

/// What a run says of a record as it goes, or else what only matters in looking back.
pub(super) fn tell(entry: &Entry, state: &State) -> Option<Progress> {
    Progress::of(&entry.record, state).or_else(|| {
        let said = Progress::info("record", entry.record.at, in_hindsight(entry, state)?);
        let node = Some(nodes(entry, state).join(", ")).filter(|nodes| !nodes.is_empty());
        Some(Progress { node, ..said })
    })
}

fn in_hindsight(entry: &Entry, state: &State) -> Option<String> {
    Some(match &entry.record.fact {
        Fact::Began => "a run began".into(),
        Fact::Planned { order } if order.len() == 1 => "the plan has 1 node".into(),
        Fact::Planned { order } => format!("the plan has {} nodes", order.len()),
        Fact::Renewed { .. } => "its budgets and reviews begin again".into(),
        Fact::Finished { outcome, .. } => finished(&entry.ended.as_ref()?.work, outcome)?,
        Fact::Found { findings, .. } => format!("found once merged: {}", listed(findings)),
        Fact::SetBack { setback, .. } => setback.to_string(),
        Fact::Moved { to: Stage::Abandoned, .. } => "abandoned".into(),
        Fact::BranchHeld { branch, hold: Some(hold) } => {
            format!("nothing lands on {} ({})", state[*branch].target.branch, tag(hold))
        }
        Fact::Commanded { command, .. } => commanded(command),
        Fact::Waived { commands, .. } => {
            let commands = commands.iter().map(|command| format!(", and `{command}`"));
            format!(
                "its review, findings and own checks are waived{}",
                commands.collect::<String>()
            )
        }
        Fact::Aimed { goal, .. } => format!("the goal: {}", goal.text.lines().next()?),
        Fact::Added { .. } => "added to the plan".into(),
        Fact::Closed { branch, commit, excused } => {
            let but = excused.iter().map(|it| format!("; `{}` is excused", it.command));
            let (branch, but) = (&state[*branch].target.branch, but.collect::<String>());
            match state.policy().simulated {
                true => format!("the mock delivery on {branch} is complete"),
                false => format!("the closing run passed on {branch} at {}{but}", commit.short()),
            }
        }
        _ => return None,
    })
}

pub(crate) fn commanded(command: &Command) -> String {
    match command {
        Command::Retry(retry) => {
            let words = retry.answer.iter().chain(&retry.note);
            words.fold("a person had it retried".into(), with_words)
        }
        Command::Hold(reason) => reason.iter().fold("a person held it".into(), with_words),
        Command::Reject(reason) => format!("a person rejected it: {reason}"),
        Command::OneMoreRound(reason) => {
            reason.iter().fold("a person gave it one more round".into(), with_words)
        }
        Command::Confirm(answers) if !answers.is_empty() => {
            let answers = answers.iter().map(|(id, text)| format!("{id}={text}"));
            format!("a person answered: {}", Vec::from_iter(answers).join("; "))
        }
        other => format!("a person said `{}`", tag(other).replace('_', "-")),
    }
}

fn finished(work: &Work, outcome: &Outcome) -> Option<String> {
    Some(match (work, outcome) {
        (Work::Agent { agent, .. }, Outcome::Ran(run)) => format!("{agent} {}", ran(run)),
        (Work::Check { commit, .. }, Outcome::Checked(Checked::Results(results))) => {
            format!("on {}, {}", commit.short(), checked(results))
        }
        (_, Outcome::Checked(Checked::Interrupted)) => "the checks were stopped".into(),
        (_, Outcome::Inspected(Inspected::Seen(seen))) => inspected(work, seen)?,
        (_, Outcome::Merged(Merged::Conflict { paths })) => {
            format!("the merge conflicts in {}", paths.join(", "))
        }
        (_, Outcome::Advanced(Advanced::Moved)) => "the target had moved".into(),
        (_, Outcome::Fault(why)) => format!("the engine failed: {why}"),
        _ => return None,
    })
}

fn ran(run: &AgentRun) -> String {
    let end = match (&run.end, &run.work) {
        (AgentEnd::Delivered { .. }, Some(work)) if !work.paths.is_empty() => {
            format!("delivered {}", work.commit.short())
        }
        (AgentEnd::Blocked { reason, .. }, _) => format!("is blocked: {reason}"),
        (AgentEnd::Failed { reason, .. }, _) => format!("failed: {reason}"),
        (AgentEnd::Outage { reason, .. } | AgentEnd::Denied { reason }, _) => {
            format!("could not run: {reason}")
        }
        (AgentEnd::Malformed { .. }, _) => "gave no valid answer".into(),
        (AgentEnd::Interrupted | AgentEnd::NotStarted, _) => "was stopped".into(),
        _ => "finished".into(),
    };
    match run.usage.and_then(|usage| usage.cost_usd) {
        Some(cost) => format!("{end} (${cost:.4})"),
        None => end,
    }
}

fn checked(results: &[CheckResult]) -> String {
    let notes = results.iter().filter_map(|result| {
        let how = match result.status {
            CheckStatus::Passed if result.flaky => "is flaky",
            CheckStatus::Passed => return None,
            CheckStatus::TimedOut => "timed out",
            CheckStatus::BelowThreshold => "is below its coverage threshold",
            _ => "failed",
        };
        Some(format!("; `{}` {how}", label(&result.command)))
    });
    let passed = results.iter().filter(|result| result.passed()).count();
    format!("{passed} of {} passed{}", results.len(), notes.collect::<String>())
}

fn inspected(work: &Work, seen: &Inspection) -> Option<String> {
    Some(match (&seen.findings[..], &seen.proof) {
        ([_, ..], _) => format!("the integrity gates found: {}", listed(&seen.findings)),
        _ if matches!(work, Work::Inspect { merged: true, .. }) => return None,
        (_, Proof::Proven(_)) => "no findings, and the change is proven".into(),
        (_, Proof::Unproven) => "no findings, and the change is unproven".into(),
    })
}

fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

fn with_words(said: String, words: impl std::fmt::Display) -> String {
    format!("{said}: {words}")
}
