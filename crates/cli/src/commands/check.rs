//! `omac dag check`.

use omac_core::evidence::Verdict;
use omac_runtime::{Error, PlanReview};
use serde_json::json;

use super::dag::On;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::{self, Format};
use crate::{render, signals};

pub fn run(on: &On, no_review: bool, log: Log) -> Outcome {
    let failed = |errors: Vec<String>, failure: Failure| -> Outcome {
        if on.output == Format::Json {
            output::json(&json!({"ok": false, "errors": errors}))?;
        }
        Err(failure)
    };
    let project = on.project(log)?;
    let manifest = match project.lint(&on.manifest) {
        Err(Error::Invalid(found)) => return failed(found.error_lines(), found.into()),
        manifest => manifest?,
    };
    log.notices(manifest.notices.iter().map(|notice| notice.one_line()));
    let review = match no_review {
        true => PlanReview::Skipped("--no-review"),
        false => signals::block_on(log, async |stop| project.review_plan(&manifest, stop).await)?,
    };
    let (word, said) = match review {
        PlanReview::Skipped(why) => ("skipped", format!("not reviewed ({why})")),
        PlanReview::Given(review) if review.verdict == Verdict::Pass => {
            ("pass", "the review passed".into())
        }
        PlanReview::Given(review) => {
            let found = render::findings(&review);
            let said = format!("the reviewer wants changes to the plan:\n{}", found.join("\n"));
            return failed(found, Failure::new(Exit::Decide, said));
        }
        PlanReview::Missing(why) => {
            let said = format!("the plan was not reviewed: {why}. Try again, or pass --no-review");
            return failed(vec![said.clone()], Failure::new(Exit::Decide, said));
        }
    };
    let (path, nodes) = (on.manifest.display(), manifest.plan.nodes().len());
    let passed = json!({"ok": true, "lint_errors": 0, "review": word});
    let nodes = render::count(nodes, "node");
    on.output.print(&passed, |_| format!("{path}: {nodes}, no lint errors, {said}"))?;
    Ok(Exit::Done)
}
