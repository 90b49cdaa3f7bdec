//! What an agent printed, read as the stream of each runtime and as each kind of answer.

#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use omac_core::{AgentEnd, AgentJob, JobId, Outcome, Role, Target, build};
use omac_engines::agent::{Place, of_stream};
use omac_engines::process::{Ending, Environment};
use omac_evidence::answer::{self, Form, PaperAnswer, WorkerAnswer};
use omac_evidence::{Ledger, ObligationStatus, Review, Verdict, obligations};
use omac_fuzz::assert_printable;
use omac_manifest::Runtime::{Acp, Claude, Codex, Gemini, Opencode};

const SECRET: &str = "made-up-for-fuzzing";
static ENVIRONMENT: LazyLock<Environment> =
    LazyLock::new(|| Environment::new([("SHOP_API_KEY", SECRET)], &[]));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    omac_fuzz::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let role = [Role::Worker, Role::Reviewer, Role::Planner][bytes.len() % 3];
    let ending = [Ending::Exited(0), Ending::Exited(1), Ending::Stopped][bytes.len() / 3 % 3];
    let target = Arc::new(Target::new("main"));
    let job = build!(AgentJob {
        obligations: obligations(&Default::default(), &[]),
        ..AgentJob::first(JobId(1), role, "ada".into(), Arc::default(), target)
    });
    stream(&job, bytes, ending);
    if let Ok(answer) = answer::parse(bytes) {
        answers(&job, &answer);
    }
});

fn stream(job: &AgentJob, bytes: &[u8], ending: Ending) {
    let nowhere = Path::new(env!("CARGO_MANIFEST_DIR")).join("nowhere");
    let place = build!(Place { scratch: nowhere.clone(), record: nowhere });
    for runtime in [Claude, Codex, Opencode, Gemini, Acp] {
        let run = of_stream(runtime, job, &place, &ENVIRONMENT, bytes, ending).unwrap();
        let cost = run.usage.and_then(|usage| usage.cost_usd);
        assert!(cost.is_none_or(|cost| cost.is_finite() && cost >= 0.0));
        match (&run.end, job.role) {
            (AgentEnd::Delivered { summary }, Role::Worker) => {
                assert_printable(summary.as_deref().unwrap_or_default());
            }
            (AgentEnd::Reviewed(review), Role::Reviewer) => assert_is_whole(review, job),
            (AgentEnd::Planned(plan), Role::Planner) => assert_printable(plan),
            (AgentEnd::Blocked { reason, .. }, Role::Worker)
            | (AgentEnd::Outage { reason, .. } | AgentEnd::Denied { reason }, _)
            | (AgentEnd::Failed { reason, .. }, _) => assert_printable(reason),
            (AgentEnd::Malformed { errors }, _) => assert!(!errors.is_empty()),
            (AgentEnd::Interrupted, _) => {}
            (end, role) => panic!("a {role:?} cannot end with {end:?}"),
        }
        // The journal must give it back.
        let outcome = Outcome::Ran(Box::new(run));
        let stored = serde_json::to_string(&outcome).unwrap();
        assert!(!stored.contains(SECRET), "{stored}");
        assert_eq!(serde_json::from_str::<Outcome>(&stored).unwrap(), outcome);
    }
}

fn answers(job: &AgentJob, answer: &serde_json::Value) {
    let cost = answer::usage(answer).and_then(|usage| usage.cost_usd);
    assert!(cost.is_none_or(|cost| (0.0..=1e6).contains(&cost)));
    if let Some(WorkerAnswer::Done { .. }) = valid(answer::worker(answer)) {
        assert!(answer["blocked"].is_null(), "a block passed for a delivery");
    }
    valid(answer::review(answer, &job.obligations, &[])).inspect(|it| assert_is_whole(it, job));
    valid(answer::plan(answer)).inspect(|plan| assert_printable(plan));
    for form in [Form::Design, Form::Acceptance, Form::Manifest, Form::Amendment, Form::Results] {
        let read = form.read(answer, |draft| draft.result_faults(&["buy".into()], |_| false));
        if let Some(PaperAnswer::Wrote(draft)) = valid(read) {
            assert!(answer["blocked"].is_null(), "a block passed for a document");
            assert!(form != Form::Results || draft.results.len() == 1);
        }
    }
}

/// The answer, or `None` once the agent is seen to be told why not, briefly.
fn valid<T>(read: Result<T, Vec<String>>) -> Option<T> {
    read.inspect_err(|errors| assert!((1..=41).contains(&errors.len()), "{errors:?}")).ok()
}

/// An approval passes every obligation, and a rejection leaves something to fix.
fn assert_is_whole(review: &Review, job: &AgentJob) {
    let mut ledger = Ledger::default();
    ledger.record(review);
    assert_eq!(ledger.open().is_empty(), review.verdict != Verdict::Reject);
    for obligation in job.obligations.iter().filter(|_| review.verdict != Verdict::Reject) {
        let results = review.obligation_results.iter();
        let results = results.filter(|it| it.obligation_id == obligation.obligation_id);
        assert_eq!(Vec::from_iter(results.map(|it| it.status)), [ObligationStatus::Pass]);
    }
}
