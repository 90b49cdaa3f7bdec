//! Putting into words why a task waits for a person, and what they can do about it.

use super::{Attention, Remedy, State};
use crate::setback::few;
use crate::{Budget, Decision, DefectStop, Kind, RequestStop, Ruling, Setback, Task, TaskId};

impl State {
    pub(super) fn about_decision(&self, id: TaskId, decision: &Decision) -> Attention {
        let task = &self[id];
        let setback = match decision {
            Decision::Exhausted(Budget::Worker) | Decision::NoVerdict => task.mishap.as_deref(),
            Decision::OutOfIterations => task.mishap.as_deref().or(task.setback.as_deref()),
            Decision::Exhausted(_)
            | Decision::NoProgress
            | Decision::BeyondWaiver
            | Decision::Findings => task.setback.as_deref(),
            _ => None,
        };
        let blockers = || few(task.ledger.open().iter().map(|it| it.blocker.summary.clone()));
        let what = match setback {
            Some(Setback::Rejected) => format!("{}: {}", Setback::Rejected, blockers()),
            other => other.map(Setback::to_string).unwrap_or_default(),
        };
        let mut remedies = vec![Remedy::Retry(id), Remedy::Abandon(id)];
        let author = task.author().as_str();
        let (code, mut reason) = match decision {
            Decision::Exhausted(budget) => {
                let (name, used) = (budget.as_str(), task.reworks.of(*budget));
                let reason = format!("{what}, and no rework is left (retry.{name} allowed {used})");
                (format!("{name}-budget-exhausted"), reason)
            }
            Decision::OutOfIterations => {
                let reason =
                    format!("{what}, in the last of {} iterations", task.reworks.total() + 1);
                ("iterations-exhausted".into(), reason)
            }
            Decision::NoProgress => (
                "no-progress".into(),
                format!("no progress: {what}, and the {author} changes nothing"),
            ),
            Decision::Diverged(how) => {
                (how.reason_code.to_string(), format!("{how}: {}", blockers()))
            }
            Decision::Asked(reason) => {
                remedies.insert(0, Remedy::Answer(id));
                ("worker-decision-required".into(), format!("the {author} is blocked: {reason}"))
            }
            Decision::Nits => {
                remedies.insert(0, Remedy::AcceptNits(id));
                let nits = few(task.review.iter().flat_map(|review| &review.nits));
                ("review-nits-acceptance-required".into(), format!("it passed with nits: {nits}"))
            }
            Decision::NoVerdict if task.candidate.is_none() && task.paper.is_none() => (
                "planner-run-no-submit-retry-exhausted".into(),
                format!("the planner gave no plan: {what}"),
            ),
            Decision::NoVerdict => {
                remedies.insert(0, Remedy::RetryReview(id));
                let reason = format!("the reviewer gave no valid report: {what}");
                ("reviewer-run-no-submit-retry-exhausted".into(), reason)
            }
            Decision::NoWorker => {
                let reason = "it has no worker that another agent could review; set its `worker` or \
                          add to `roles.workers`";
                ("no-worker".into(), reason.into())
            }
            Decision::NoReviewer => {
                remedies.insert(0, Remedy::RetryReview(id));
                let reason = "every possible reviewer has written some of it; set its `reviewer` or \
                          add to `roles.reviewers`";
                ("no-independent-reviewer".into(), reason.into())
            }
            Decision::Boundary(demands) => {
                remedies.insert(0, Remedy::Amend(id));
                let reason =
                    format!("the reviewer demands what its contract excludes: {}", few(demands));
                ("contract-boundary-conflict".into(), reason)
            }
            Decision::Defect(index) => {
                // A person's report about a node that is not done would be refused too.
                let ruling = self.reports.get(*index).and_then(|report| report.ruling.as_ref());
                if ruling != Some(&Ruling::Stop(DefectStop::Unroutable)) {
                    remedies.insert(0, Remedy::Report(id));
                }
                self.about_defect(*index).unwrap_or_default()
            }
            Decision::Questions => {
                let asked = task.paper.iter().flat_map(|paper| &paper.questions);
                let asked = asked
                    .map(|it| format!("\n  {}: {} (default: {})", it.id, it.question, it.default));
                (
                    "answers-required".into(),
                    format!("the planner asks:{}", asked.collect::<String>()),
                )
            }
            Decision::Confirmation => {
                ("confirmation-required".into(), "it waits for your approval".into())
            }
            Decision::NotAccepted => {
                remedies.insert(0, Remedy::Amend(id));
                self.about_flows().unwrap_or_default()
            }
            Decision::Findings => {
                if self.needs_review(id) {
                    remedies.insert(1, Remedy::RetryReview(id));
                }
                let said = task.summary.as_deref().unwrap_or("nothing");
                let reason = format!("its checks pass, but {what}. The worker says: {said}");
                ("integrity-finding".into(), reason)
            }
            Decision::Request(stop) => return about_request(id, task, stop),
            Decision::BeyondWaiver => {
                ("beyond-waiver".into(), format!("it was accepted, but could not land: {what}"))
            }
        };
        let conflicts = matches!(setback, Some(Setback::Conflict { .. }));
        if (task.candidate.is_some() || task.is_repairing())
            && !conflicts
            && *decision != Decision::Nits
        {
            remedies.push(Remedy::Accept(id));
            reason.extend(also_waived(task, setback));
        }
        fit_to_paper(id, task, decision, &mut remedies);
        // A flow that no node can repair may be wrong itself.
        remedies.extend((task.kind() == Some(Kind::Repair)).then_some(Remedy::Amend(id)));
        let output = match setback {
            _ if *decision == Decision::NotAccepted => {
                let failed = self.acceptance.rounds.last().and_then(|round| round.failed().next());
                failed.map(|flow| format!("{}: {}", flow.id, flow.notes))
            }
            Some(Setback::Invalid { errors }) => Some(errors.join("\n")),
            Some(Setback::RunFailed { tail, .. }) => Some(tail.clone()),
            Some(Setback::Findings { findings, .. }) => {
                let mut shown: Vec<_> = findings.iter().map(|it| it.diff.trim_end()).collect();
                shown.dedup();
                shown.retain(|diff| !diff.is_empty());
                shown.extend(
                    findings.first().map(|it| it.output.trim_end()).filter(|_| shown.is_empty()),
                );
                Some(shown.join("\n")).filter(|it| !it.is_empty())
            }
            other => other.and_then(|it| it.failures().first()).map(|it| it.tail.clone()),
        };
        Attention { tasks: vec![id], reason_code: code, reason, output, remedies }
    }

    fn about_defect(&self, index: usize) -> Option<(String, String)> {
        let report = self.reports.get(index)?;
        let Some(Ruling::Stop(why)) = report.ruling else { return None };
        let ((code, why), defect) = (why.describe(), &report.defect);
        let (node, observed) = (&defect.suspected_node, &defect.observed);
        Some((code.into(), format!("it reports a defect in {node} ({observed}), but {why}")))
    }

    fn about_flows(&self) -> Option<(String, String)> {
        let (round, most) = (self.acceptance.rounds.last()?, self.policy.acceptance_rounds);
        let failed = round.failed().map(|flow| match flow.regressed {
            true => format!("{} (a regression)", flow.id),
            false => flow.id.clone(),
        });
        let (count, all, failed) = (round.failed().count(), round.results.len(), few(failed));
        let (code, why) = match self.acceptance.repaired {
            true => (
                "acceptance-not-repaired",
                "no repair has landed since, so further rounds would end the same".into(),
            ),
            false => (
                "acceptance-rounds-exhausted",
                format!("no round is left (acceptance.max_rounds allowed {most})"),
            ),
        };
        let commit = round.commit.short();
        let reason =
            format!("{count} of {all} flows fail final acceptance on {commit}: {failed}; {why}");
        Some((code.into(), reason))
    }
}

fn about_request(id: TaskId, task: &Task, stop: &RequestStop) -> Attention {
    let (code, what, first) = match stop {
        RequestStop::Closed => {
            let what = "was closed without being merged; retry to open another, or reopen it first";
            ("pull-request-closed", what.into(), Remedy::Retry(id))
        }
        RequestStop::Moved(head) => {
            let what = format!(
                "is at {}, which is not the commit that was checked and reviewed; retry to offer \
                 that one in a new request, or merge this one yourself first",
                head.short()
            );
            ("delivery-head-moved", what, Remedy::Retry(id))
        }
        RequestStop::MergedOther(head) => {
            let what = format!(
                "was merged at {}, which is not the commit that was checked and reviewed; accept \
                 it to go on from there",
                head.short()
            );
            ("merged-unreviewed", what, Remedy::Accept(id))
        }
    };
    let url = task.request.as_ref().map_or("its pull request", |it| &it.url);
    let remedies = vec![first, Remedy::Abandon(id)];
    Attention { tasks: vec![id], remedies, ..Attention::new(code, &format!("{url} {what}")) }
}

/// Names the findings that accepting the task would waive, beyond those of the setback `shown`.
fn also_waived(task: &Task, shown: Option<&Setback>) -> Option<String> {
    let shown = match shown {
        Some(Setback::Findings { findings, .. }) => findings.as_slice(),
        _ => &[],
    };
    let mut rest =
        task.findings().iter().filter(|it| !task.approved && !shown.contains(it)).peekable();
    rest.peek()?;
    Some(format!(". Accepting it also waives: {}", few(rest)))
}

/// Keeps the remedies that a paper has, and adds those that only it has.
fn fit_to_paper(id: TaskId, task: &Task, decision: &Decision, remedies: &mut Vec<Remedy>) {
    let Some(kind) = task.kind() else { return };
    if !matches!(kind, Kind::Amendment | Kind::Repair) {
        remedies.retain(|remedy| *remedy != Remedy::Abandon(id));
    }
    match decision {
        Decision::Questions | Decision::Confirmation => {
            return *remedies = vec![Remedy::Confirm(id), Remedy::Reject(id)];
        }
        Decision::Nits => return remedies.insert(1, Remedy::OneMoreRound(id)),
        Decision::Exhausted(Budget::Review) | Decision::Diverged(_) => {
            remedies.insert(0, Remedy::OneMoreRound(id));
        }
        _ => {}
    }
    if task.gated || kind == Kind::FinalAcceptance {
        remedies.push(Remedy::Accept(id));
    }
}
