//! The task file: everything that an agent is told, as JSON. Prompts are rendered from it.

use std::collections::{HashMap, HashSet};

use omac_core::{AgentJob, Kind, Role, Setback, Tree};
use omac_evidence::answer::Form;
use omac_evidence::{CheckResult, Inspection, Proof};
use omac_manifest::{Config, Contract, HeldOut, Language};
use serde_json::{Value, json};

use super::expected::Expected;
use super::guide::Topic;
use super::runtime::AnswerBy;
use super::sources::Sources;
use super::{Place, paper};

/// What a project's config tells every agent.
pub(super) struct Rules {
    pub language: Language,
    /// The agents that a manifest may name.
    pub team: Value,
    protected_paths: Vec<String>,
    /// The text of each agent's `template`.
    pub templates: HashMap<String, &'static str>,
}

impl Rules {
    pub fn of(config: &Config) -> Self {
        let protected_paths = [&[".omac/".to_owned()], &config.protected_paths[..]].concat();
        let templates = config.agents.iter().filter_map(|(name, agent)| {
            Some((name.clone(), Topic::Role(agent.template?).text(config.language)))
        });
        let team = json!({"workers": config.roles.workers, "reviewers": config.roles.reviewers});
        Self { language: config.language, team, templates: templates.collect(), protected_paths }
    }
}

/// The task file for `job`.
pub(super) fn describe(job: &AgentJob, place: &Place, rules: &Rules, by: AnswerBy) -> Value {
    let (node, reworks) = (&job.node, job.reworks);
    let id = shlex::try_quote(&node.id).unwrap_or_default();
    let expected = Expected::of(job);
    let (phase, status, protocol, submit) = match (expected.form(), job.role) {
        (Some(form), _) => (
            "authoring",
            "in_progress",
            "Submit your answer, then exit 0. Your edits are dropped. If a person must decide \
             something first, use `omac work block`.",
            format!("omac work submit {id} {} <file>", paper::flag(form.key()))
                + if form == Form::Design { " --project-rules-file <file>" } else { "" },
        ),
        (_, Role::Worker) => (
            "authoring",
            "in_progress",
            "Make the change in this checkout and exit 0. Submitting is optional. If a person \
             must decide something first, use `omac work block`.",
            format!("omac work submit {id}"),
        ),
        (_, Role::Reviewer) => (
            "review",
            "in_review",
            "Submit a report that answers each obligation and each open blocker, then exit 0.",
            format!(
                "omac work submit {id} --verdict <pass|pass-with-nits|reject> --report-file <file>"
            ),
        ),
        _ => (
            "planning",
            "in_progress",
            "Submit a plan for the task's worker, then exit 0. Your edits are dropped.",
            format!("omac work submit {id} --report-file <file>"),
        ),
    };
    json!({
        "task": {
            "kind": expected.paper.map_or("develop", Kind::as_str),
            "phase": phase,
            "status": status,
            "dag_key": node.id,
            "issue_id": node.id,
            "issue_key": node.id,
            "title": node.title.as_ref().unwrap_or(&node.id),
            "worker": job.worker,
            "reviewer": job.reviewer,
            "identity": format!("{}:{}", job.role.as_str(), job.agent),
            "role": job.role,
            "attempt": job.attempt,
            "blocked_by": node.blocked_by,
            "wave": job.wave,
            "bounces": {
                "worker_bounce": reworks.worker,
                "ci_bounce": reworks.ci,
                "review_bounce": reworks.review,
                "merge_bounce": reworks.merge,
            },
        },
        "context": context(job, place, rules),
        "control": {
            "submit_is_terminal": true,
            "post_submit_actions": [],
            "owner_answer": job.answer,
            "blocker_report_template": {"summary": "", "decision_needed": "", "evidence": [], "defects": []},
        },
        "language": rules.language,
        "protocol": protocol,
        "submit": submit,
        "guide_refs": paper::guide_refs(job),
        "answer_by": by,
        "answer_schema": expected.schema(),
    })
}

fn context(job: &AgentJob, place: &Place, rules: &Rules) -> Value {
    let (contract, open) = (&job.node.contract, &job.open_blockers);
    let candidate = job.candidate.as_deref();
    let mut seen = HashSet::new();
    let commands = contract.commands().chain(&*job.project_checks).filter(|c| seen.insert(*c));
    let (held_out, commands): (Vec<_>, Vec<_>) =
        commands.partition(|command| HeldOut::named_by(command).is_some());
    let held_out = held_out.into_iter().filter_map(|command| HeldOut::named_by(command));
    let closures = open.iter().map(|open| {
        json!({
            "blocker_id": open.blocker_id,
            "obligation_id": open.blocker.obligation_id,
            "root_cause_key": open.blocker.root_cause_key,
            "summary": open.blocker.summary,
            "required_fix": open.blocker.required_fix,
        })
    });
    let mut context = json!({
        "issue_description": job.node.description.as_ref().unwrap_or(&contract.objective),
        "contract": contract.to_full_json(),
        "commands": commands,
        "held_out": Vec::from_iter(held_out),
        "protected_paths": rules.protected_paths,
        "review_obligations": job.obligations,
        "prior_open_blockers": open,
        "required_closures": Value::from_iter(closures),
        "review_state": {
            "mode": "normal",
            "reason": null,
            "cycle_count": job.review_cycles,
            "open_blocker_count": open.len(),
            "open_blocker_ids": Vec::from_iter(open.iter().map(|open| &open.blocker_id)),
        },
        "setback": setback(job, job.setback.as_deref()),
        "standing": setback(job, job.standing.as_deref()),
        "no_progress": job.unchanged,
        "plan": job.plan,
        "memory": job.memory.as_ref().filter(|brief| !brief.is_empty()),
        "note": job.note,
        "target": job.target.branch,
        "base": place.base,
        "commit": candidate.map(|candidate| &candidate.commit),
        "changed_paths": candidate.map_or(&[][..], |candidate| &candidate.paths),
        "conflicts": place.conflicts,
        "interrupted_commit": job.interrupted.as_ref().filter(|_| job.role == Role::Worker),
        "check_results": checks(&job.checked),
        "inspection": job.inspection.as_deref().map(inspection),
        "diff_file": place.diff.as_ref().map(|_| place.diff_file().display().to_string()),
    });
    context["source_issues"] = Sources::of(job, place).describe(job);
    paper::describe(&mut context, job, place, rules);
    // oh-my-multica leaves these out where they do not apply, and its agents test for that.
    let optional = [
        ("responsibility", responsibility(contract)),
        ("previous_review", previous_review(job)),
        ("machine_feedback", machine_feedback(job)),
    ];
    for (key, value) in optional {
        if let Some(value) = value {
            context[key] = value;
        }
    }
    context
}

/// Whether the task's product is this agent's to make.
fn is_author(job: &AgentJob) -> bool {
    job.role == job.brief.as_ref().map_or(Role::Worker, |brief| brief.kind.author())
}

fn setback(job: &AgentJob, setback: Option<&Setback>) -> Option<Value> {
    Some(match (is_author(job), setback?) {
        (_, Setback::Malformed { errors }) => json!({"kind": "malformed", "errors": errors}),
        (_, Setback::RunFailed { reason, tail }) => {
            json!({"kind": "run_failed", "reason": reason, "tail": tail})
        }
        // The rest is the author's history, and may hold the author's words.
        (false, _) => return None,
        (_, Setback::Findings { findings, may_justify }) => {
            json!({"kind": "findings", "findings": findings, "may_justify": may_justify})
        }
        (_, Setback::Invalid { errors }) => json!({"kind": "invalid", "errors": errors}),
        (_, Setback::Advised { advice }) => json!({"kind": "advised", "advice": advice}),
        (_, Setback::Declined { reason }) => json!({"kind": "declined", "reason": reason}),
        (_, Setback::Upstream { fixes }) => json!({"kind": "upstream", "fixes": fixes}),
        (_, Setback::NoChange) => json!({"kind": "no_change"}),
        (_, Setback::Rejected) => json!({"kind": "rejected"}),
        (_, Setback::Conflict { paths }) => json!({"kind": "conflict", "paths": paths}),
        (_, Setback::Asked { reason }) => json!({"kind": "asked", "reason": reason}),
        (_, Setback::Nits { nits }) => json!({"kind": "nits", "nits": nits}),
        (_, Setback::HostedCi { failures }) => {
            json!({"kind": "checks_failed", "on": "hosted", "landed_commit": null, "failures": checks(failures)})
        }
        (_, Setback::ChecksFailed { on, failures }) => {
            let (on, landed) = match on {
                Tree::Candidate => ("candidate", None),
                Tree::Merged => ("merged", None),
                Tree::Landed(commit) => ("landed", Some(commit)),
                _ => ("other", None),
            };
            json!({"kind": "checks_failed", "on": on, "landed_commit": landed, "failures": checks(failures)})
        }
        _ => return None,
    })
}

/// Check results with every key present, which their stored form does not promise.
fn checks(results: &[CheckResult]) -> Value {
    Value::from_iter(results.iter().map(|check| {
        json!({
            "command": check.command,
            "held_out": HeldOut::named_by(&check.command),
            "status": check.status,
            "exit_code": check.exit_code,
            "tail": check.tail,
            "flaky": check.flaky,
            "tests": check.tests,
        })
    }))
}

/// What the integrity gates saw, less the findings, which a reviewer gets as obligations.
fn inspection(seen: &Inspection) -> Value {
    let proven_by = match &seen.proof {
        Proof::Proven(tests) => &tests[..],
        Proof::Unproven => &[],
    };
    json!({"proven": seen.proof != Proof::Unproven, "proven_by": proven_by, "measured": seen.measured})
}

fn responsibility(contract: &Contract) -> Option<Value> {
    let (policy, rule) = match contract.consumes.as_deref() {
        None if contract.evidence_mode.is_none() && contract.produces.is_empty() => return None,
        None => ("transitional-upstream", "The task may use whatever its prerequisites produce."),
        Some([]) => ("none", "The task uses no other task's artifacts."),
        Some(_) => ("allowlist", "The task uses only the artifacts in allowed_inputs."),
    };
    Some(json!({
        "evidence_mode": contract.evidence_mode,
        "input_policy": policy,
        "allowed_inputs": contract.consumes,
        "produces": Vec::from_iter(contract.produces.iter().map(|made| &made.artifact_id)),
        "boundary_rule": rule,
    }))
}

fn previous_review(job: &AgentJob) -> Option<Value> {
    let blockers = Vec::from_iter(job.open_blockers.iter().map(|open| &open.blocker));
    let (verdict, nits) = match job.standing.as_deref().or(job.setback.as_deref()) {
        _ if !is_author(job) => return None,
        Some(Setback::Nits { nits }) => ("pass-with-nits", &nits[..]),
        _ if blockers.is_empty() => return None,
        _ => ("reject", &[][..]),
    };
    Some(json!({"verdict": verdict, "nits": nits, "report": {"blockers": blockers, "nits": nits}}))
}

fn machine_feedback(job: &AgentJob) -> Option<Value> {
    let (gate, errors) = match (job.role, job.setback.as_deref()?) {
        (Role::Reviewer, Setback::Malformed { errors }) => ("review-evidence", errors.clone()),
        _ if !is_author(job) => return None,
        (_, Setback::Malformed { errors } | Setback::Invalid { errors }) => {
            ("machine-gate", errors.clone())
        }
        (_, Setback::Advised { advice }) => ("machine-gate", advice.clone()),
        (_, Setback::Declined { reason }) => ("human-gate", vec![reason.clone()]),
        (Role::Worker, Setback::ChecksFailed { failures, .. }) => {
            ("machine-gate", failures.iter().map(super::text::transcript).collect())
        }
        (Role::Worker, Setback::Findings { findings, .. }) => {
            ("machine-gate", findings.iter().map(super::text::finding).collect())
        }
        _ => return None,
    };
    Some(json!({
        "schema": "omac.machine-feedback/v1",
        "gate": gate,
        "error_count": errors.len(),
        "errors": errors,
    }))
}
