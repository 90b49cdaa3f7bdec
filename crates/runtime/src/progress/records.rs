//! What is worth telling about records as they are made.

use omac_core::evidence::Verdict;
use omac_core::{
    Checked, Decision, Fact, Focus, Hold, Kind, Outcome, Purpose, Record, RequestStep, Role,
    Ruling, Setback, Stage, State, TaskId, Work,
};

use super::Progress;

impl Progress {
    /// A warning for each command in `record` that failed and then passed.
    pub(crate) fn flaky(record: &Record) -> impl Iterator<Item = Self> {
        let results = match &record.fact {
            Fact::Finished { outcome: Outcome::Checked(Checked::Results(results)), .. } => {
                &results[..]
            }
            _ => &[],
        };
        results.iter().filter(|it| it.flaky && !it.reused).map(|it| {
            let said = format!("`{}` is flaky: it failed, then passed", it.command.trim());
            Self::warning("flaky", record.at, said)
        })
    }

    /// What there is to tell about `record`. `state` has taken it in, and maybe a few more.
    pub(crate) fn of(record: &Record, state: &State) -> Option<Self> {
        let info = |event, reason| Self::info(event, record.at, reason);
        let warning = |event, reason| Self::warning(event, record.at, reason);
        let (task, progress): (Option<TaskId>, Self) = match &record.fact {
            Fact::Started { task, work: Work::Agent { role, agent, attempt }, .. } => {
                let again =
                    if *attempt > 1 { format!(" (attempt {attempt})") } else { String::new() };
                let doing = |event, verb: &str| Self {
                    round: Some(*attempt),
                    ..info(event, format!("{agent} is {verb}{again}"))
                };
                let agent = Some(agent.clone());
                let progress = match role {
                    Role::Worker => Self { worker: agent, ..doing("dispatch", "working") },
                    Role::Reviewer => {
                        Self { reviewer: agent, ..doing("review_dispatch", "reviewing") }
                    }
                    Role::Planner | Role::Orchestrator => {
                        match task.and_then(|task| state[task].kind()) {
                            Some(kind) => {
                                let verb = format!("writing {}", document(kind));
                                Self { worker: agent, ..doing("dispatch", &verb) }
                            }
                            None => doing("plan_dispatch", "planning"),
                        }
                    }
                    Role::Acceptor => doing("acceptance_dispatch", "judging the flows"),
                    _ => doing("dispatch", "working"),
                };
                (*task, progress)
            }
            Fact::Started { task, work: Work::Check { purpose, commit, batch }, .. } => {
                let commit = commit.short();
                let doing = match purpose {
                    _ if state.policy().simulated => return None,
                    Purpose::Gate => "running its checks".into(),
                    Purpose::Landing | Purpose::Preview if batch.len() > 1 => {
                        format!("checking {} changes together", batch.len())
                    }
                    Purpose::Landing => "checking the merged tree".into(),
                    Purpose::Preview => "checking the merged tree during the review".into(),
                    Purpose::Blame => format!("checking whether that fails on {commit} too"),
                    Purpose::Acceptance => format!("running the flows' scripts on {commit}"),
                    Purpose::Defect => format!("reproducing a reported defect on {commit}"),
                    Purpose::Closing => format!("running every check on the final commit {commit}"),
                    _ => format!("running checks on {commit}"),
                };
                (task.or(batch.first().copied().filter(|_| batch.len() == 1)), info("check", doing))
            }
            Fact::Started { task, work: Work::Vet, .. } => {
                (*task, info("check", format!("checking {}", document(state[(*task)?].kind()?))))
            }
            Fact::Started { task, work: Work::Request(RequestStep::Watch), .. } => {
                let url = &state[(*task)?].request.as_ref()?.url;
                (*task, info("ci_pending", format!("waiting for hosted CI on {url}")))
            }
            Fact::Arrived { landing, .. } => {
                let (url, commit) = (&state[landing.task].request.as_ref()?.url, &landing.commit);
                (
                    Some(landing.task),
                    info("merged", format!("{url} is merged as {}", commit.short())),
                )
            }
            Fact::Reviewed { task } => {
                let verdict = state[*task].review.as_ref()?.verdict;
                let said = match verdict {
                    Verdict::Pass => "the review passed",
                    Verdict::PassWithNits => "the review passed with nits",
                    Verdict::Reject => "the review found blockers",
                };
                let reviewer = state.agent(*task, Role::Reviewer);
                (
                    Some(*task),
                    Self { verdict: Some(verdict), reviewer, ..info("verdict", said.into()) },
                )
            }
            Fact::SetBack { task, setback, charged: true, .. } => {
                let gate = setback.budget();
                let (round, max) = (state[*task].reworks.of(gate), state.policy().retries.of(gate));
                let progress = info("revision", format!("{setback}; rework {round} of {max}"));
                (
                    Some(*task),
                    Self { gate: Some(gate), round: Some(round), max: Some(max), ..progress },
                )
            }
            Fact::SetBack { task, setback, .. } if matches!(**setback, Setback::Advised { .. }) => {
                (Some(*task), info("advice", setback.to_string()))
            }
            Fact::SetBack {
                task, role: role @ (Role::Reviewer | Role::Planner), setback, ..
            } => (Some(*task), warning("no_answer", format!("{}: {setback}", role.as_str()))),
            Fact::Escalated { task, to } => {
                (Some(*task), info("escalated", format!("{to} takes over")))
            }
            Fact::Paused { provider, until, reason } => {
                let seconds = until.saturating_sub(record.at).div_ceil(1000);
                (
                    None,
                    warning(
                        "capacity_wait",
                        format!("{provider} pauses for {seconds} s: {reason}"),
                    ),
                )
            }
            Fact::Moved { task, to: Stage::Done } if state[*task].paper.is_some() => {
                let kind = state[*task].kind().filter(|kind| *kind != Kind::FinalAcceptance)?;
                let verb = if kind.focus() == Focus::Planning { "saved" } else { "taken up" };
                (Some(*task), info("node_done", format!("{} is {verb}", document(kind))))
            }
            Fact::Moved { task, to: Stage::Decision(why) }
                if matches!(**why, Decision::Questions | Decision::Confirmation) =>
            {
                let what = if **why == Decision::Questions { "answers" } else { "approval" };
                (Some(*task), info("human_gate_wait", format!("waits for your {what}")))
            }
            Fact::Moved { task, to: Stage::Done } => {
                let branch = &state[state[*task].branch];
                let said = match state[*task].landing.and_then(|index| branch.landings.get(index)) {
                    Some(it) => {
                        format!("landed on {} as {}", branch.target.branch, it.commit.short())
                    }
                    None => "imported as done".into(),
                };
                (Some(*task), info("node_done", said))
            }
            Fact::Moved { task, to: Stage::Decision(_) } => {
                (Some(*task), warning("node_failed", format!("stopped: {}", state.why(*task)?)))
            }
            Fact::Held { task, hold: Some(hold) } => {
                let said = match **hold {
                    Hold::Repair(culprit) => format!("waits for {}'s repair", state[culprit].key()),
                    _ => format!("held: {}", state.why(*task)?),
                };
                (Some(*task), warning("node_held", said))
            }
            Fact::Parked { task } => {
                let said = format!("held: {}", state[*task].parked.as_ref()?);
                (Some(*task), warning("auto_hold", said))
            }
            Fact::Judged { round } => {
                let (all, failed) = (round.results.len(), round.failed().count());
                let said =
                    format!("{} of {all} flows pass on {}", all - failed, round.commit.short());
                let said = round.failed().take(NAMED).fold(said, |said, flow| {
                    format!(
                        "{said}; {} {}",
                        flow.id,
                        if flow.regressed { "regressed" } else { "fails" }
                    )
                });
                let progress = if failed == 0 {
                    info("acceptance", said)
                } else {
                    warning("acceptance", said)
                };
                (state.paper(Kind::FinalAcceptance), progress)
            }
            Fact::Reported { reporter, by, defect } => {
                let (by, node) = (by.map_or("person", Role::as_str), &defect.suspected_node);
                let said = format!("a {by} reports a defect in {node}: {}", defect.observed);
                (*reporter, warning("defect_reported", said))
            }
            Fact::Ruled { report, ruling } => {
                let said = match ruling {
                    Ruling::Fix(fix) => format!("{} will fix the defect", state[*fix].key()),
                    Ruling::Fixed(fix) => format!("{} has fixed the defect", state[*fix].key()),
                    Ruling::NotReproduced(_) => "its reproduction does not show the defect".into(),
                    Ruling::Stop(why) => format!("the defect needs a person: {}", why.describe().1),
                    _ => "the defect has a ruling".into(),
                };
                (state.reports().get(*report)?.reporter, info("defect_ruled", said))
            }
            Fact::Amended { amended, .. } => {
                (None, info("amended", format!("{} is applied: {}", amended.id, amended.reason)))
            }
            _ => return None,
        };
        let kind = task.map(|task| state[task].kind().map_or("develop", Kind::as_str));
        let needs_person = match &record.fact {
            Fact::Moved { to: Stage::Decision(_), .. } | Fact::Parked { .. } => true,
            Fact::Held { hold: Some(hold), .. } => !matches!(**hold, Hold::Repair(_)),
            _ => false,
        };
        let node = task.map(|task| state[task].key().into());
        Some(Self { node, kind, needs_person, ..progress })
    }
}

/// How many failed flows a line names.
const NAMED: usize = 5;

/// What people call the product of a paper.
pub fn document(kind: Kind) -> &'static str {
    match kind {
        Kind::Plan => "the design",
        Kind::Acceptance => "the acceptance document",
        Kind::Decompose => "the manifest",
        Kind::Amendment => "the amendment",
        Kind::FinalAcceptance => "the final acceptance",
        Kind::Repair => "the plan of repairs",
        _ => "the document",
    }
}
