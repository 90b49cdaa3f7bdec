//! What the task file says about a document or a judgment.

use omac_core::{AgentJob, Brief, Kind, Role};
use omac_evidence::answer::Form;
use omac_manifest::{Acceptance, Template};
use serde_json::{Value, json};

use super::Place;
use super::guide::{Artifact, TOPICS, Topic};
use super::sources::INLINE_BYTES;
use super::task::Rules;

/// What the author of `kind` answers with.
pub(super) fn form(kind: Kind) -> Form {
    match kind {
        Kind::Acceptance => Form::Acceptance,
        Kind::Decompose | Kind::Repair => Form::Manifest,
        Kind::Amendment => Form::Amendment,
        Kind::FinalAcceptance => Form::Results,
        _ => Form::Design,
    }
}

/// The flag of `omac work submit` that names the file with `key`.
pub(super) fn flag(key: &str) -> String {
    format!("--{}-file", key.replace('_', "-"))
}

/// Adds the paper's keys to `context`. A change has them too, with nothing in them.
pub(super) fn describe(context: &mut Value, job: &AgentJob, place: &Place, rules: &Rules) {
    let (brief, empty) = (job.brief.as_deref(), Brief::new(Kind::Plan));
    let Brief { goal, draft, advice, questions, plan, results, to_judge, .. } =
        brief.unwrap_or(&empty);
    let kind = brief.map(|brief| brief.kind);
    let written = kind.filter(|_| job.role != Role::Reviewer);
    let asked = questions.iter().map(|it| {
        json!({"id": it.id, "question": it.question, "default": it.default, "answer": it.answer})
    });
    let judged = results.iter().map(|it| {
        json!({
            "id": it.id,
            "status": if it.passed { "pass" } else { "fail" },
            "notes": it.notes,
            "observed": it.observed,
            "regressed": it.regressed,
        })
    });
    let nodes = plan.iter().map(|(node, landed)| json!({"id": node.id, "landed": landed}));
    // An agent that has a template is given that instead.
    let craft = written.filter(|_| !rules.templates.contains_key(&*job.agent)).map(template);
    let text = |topic: Topic| topic.text(rules.language);
    let keys = [
        ("paper", json!(kind)),
        ("deliverable", json!(draft.as_ref().map(|it| &it.text))),
        (
            "deliverable_file",
            json!(draft.as_ref().map(|_| place.draft_file().display().to_string())),
        ),
        ("project_rules", json!(draft.as_ref().and_then(|it| it.project_rules.as_ref()))),
        ("advice", json!(advice)),
        ("questions", asked.collect()),
        ("person_answers", json!(goal.as_ref().is_some_and(|goal| goal.confirm))),
        ("nodes", nodes.collect()),
        ("flow_results", judged.collect()),
        ("to_judge", json!(to_judge)),
        ("team", json!(kind.map(|_| &rules.team))),
        ("guide", json!(written.and_then(artifact).map(Topic::Artifact).map(text))),
        ("role_guide", json!(craft.map(Topic::Role).map(text))),
    ];
    keys.into_iter().for_each(|(key, value)| context[key] = value);
    brief.inspect(|brief| add_familiar_keys(context, brief));
}

/// Repeats what oh-my-multica's agents look for, where they look for it.
fn add_familiar_keys(context: &mut Value, brief: &Brief) {
    let short = |label| brief.source(label).filter(|text| text.len() <= INLINE_BYTES);
    if let Some(goal) = short("goal") {
        context["issue_description"] = json!(goal);
    }
    let contract = &mut context["contract"];
    if brief.kind == Kind::Repair {
        contract["mode"] = json!("incremental");
        let failed = brief.results.iter().filter(|it| !it.passed);
        contract["failed_items"] = failed.map(|it| it.id.as_str()).collect();
    } else if brief.kind == Kind::FinalAcceptance {
        let parse = |text| Acceptance::parse(text, "acceptance".as_ref()).ok();
        contract["acceptance_doc"] = json!(brief.source("acceptance").and_then(|it| parse(it)));
    }
}

/// The commands that print the guides to the job's role and to its product.
pub(super) fn guide_refs(job: &AgentJob) -> Vec<String> {
    let product = job.brief.as_ref().and_then(|brief| artifact(brief.kind));
    let product = Topic::Artifact(product.unwrap_or(Artifact::Evidence));
    let role = Topic::named(&format!("role {}", job.role.as_str()));
    let topics = TOPICS.iter().filter(|(_, topic)| Some(*topic) == role || *topic == product);
    topics.map(|(name, _)| format!("omac guide {name}")).collect()
}

fn template(kind: Kind) -> Template {
    match kind.author() {
        Role::Planner => Template::Planner,
        Role::Acceptor => Template::Acceptor,
        _ => Template::Orchestrator,
    }
}

fn artifact(kind: Kind) -> Option<Artifact> {
    Some(match kind {
        Kind::Plan => Artifact::Design,
        Kind::Acceptance => Artifact::Acceptance,
        Kind::Decompose => Artifact::Manifest,
        Kind::Repair => Artifact::Repair,
        Kind::Amendment => Artifact::Amendment,
        _ => return None,
    })
}
