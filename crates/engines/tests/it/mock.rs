//! What the mock engine does beyond what every engine must.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use omac_core::build;
use omac_core::*;
use omac_engines::mock::{MockEngine, MockSettings};
use omac_engines::process::Environment;
use omac_engines::{Agents, Engine, Stop};
use omac_evidence::{Candidate, Oid};
use serde_json::{Value, json};

use crate::agent::job;

/// Performs a job with one poll and no runtime.
fn now(engine: &MockEngine, job: Job) -> Outcome {
    match engine.perform(&job, &Stop::new()).as_mut().poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => panic!("{job:?} had to wait"),
    }
}

fn work(engine: &MockEngine, id: u64) -> AgentRun {
    let job = build!(AgentJob { id: JobId(id), ..job(Role::Worker) });
    let Outcome::Ran(run) = now(engine, Job::Agent(job.into())) else { panic!() };
    *run
}

fn merge_job(id: u64, candidate: Arc<Candidate>) -> Job {
    let AgentJob { node, target, .. } = job(Role::Worker);
    Job::Merge(MergeJob::new(JobId(id), node, target, candidate))
}

/// Writes and merges a change with the jobs `id` and `id + 1`, and gives the job that lands it.
fn landing(engine: &MockEngine, id: u64) -> AdvanceJob {
    let merged = now(engine, merge_job(id + 1, work(engine, id).work.unwrap()));
    let Outcome::Merged(Merged::Clean { commit, onto, .. }) = merged else { panic!("{merged:?}") };
    let AgentJob { node, target, .. } = job(Role::Worker);
    AdvanceJob::new(JobId(id + 2), node, target, onto, commit)
}

fn advance(engine: &MockEngine, job: &AdvanceJob) -> Outcome {
    now(engine, Job::Advance(job.clone()))
}

fn settings(extra: Value, vars: &[(&str, &str)]) -> Result<MockSettings, String> {
    let environment = Environment::new(vars.iter().copied(), &[]);
    MockSettings::read(&serde_json::from_value(extra).unwrap(), &environment)
        .map_err(|e| e.to_string())
}

const LANDED: Outcome = Outcome::Advanced(Advanced::Landed);

#[test]
fn landing_is_compare_and_swap_and_every_job_repeats_its_answer() {
    let engine = MockEngine::default();
    let (first, second) = (landing(&engine, 10), landing(&engine, 20));
    let run = work(&engine, 10);
    assert_eq!(advance(&engine, &first), LANDED);
    assert_eq!(advance(&engine, &second), Outcome::Advanced(Advanced::Moved));
    assert_eq!(advance(&engine, &landing(&engine, 30)), LANDED);
    assert_eq!(advance(&engine, &first), LANDED);
    assert_eq!((work(&engine, 10), landing(&engine, 10)), (run, first));
}

#[test]
fn a_new_process_takes_up_a_delivery() {
    let old = MockEngine::default();
    let first = landing(&old, 10);
    advance(&old, &first);
    let second = landing(&old, 20);

    let new = MockEngine::default().with_landed("trunk", [&first.commit]);
    let landed = vec![first.commit.clone(), second.commit.clone()];
    let observe = Job::Observe(ObserveJob::new(JobId(30), first.target, landed));
    let observed =
        |head: &Oid, missing| Outcome::Observed(build!(Observed { head: head.clone(), missing }));
    assert_eq!(now(&new, observe.clone()), observed(&first.commit, vec![second.commit.clone()]));
    assert_eq!(advance(&new, &second), LANDED);
    assert_eq!(now(&new, observe), observed(&second.commit, Vec::new()));
}

#[test]
fn a_job_that_breaks_the_contract_is_a_fault() {
    let engine = MockEngine::default();
    let review = job(Role::Reviewer);
    let check = Check::new("true");
    let checks = |checks| CheckJob::new(JobId(2), "w1".into(), checks, 1);
    for job in [
        Job::Agent(build!(AgentJob { agent: "alice".into(), ..review.clone() }).into()),
        Job::Agent(build!(AgentJob { candidate: Some(Arc::default()), ..review.clone() }).into()),
        Job::Check(checks(vec![check.clone(), check.clone()])),
        merge_job(3, Arc::default()),
        Job::Advance(build!(AdvanceJob { commit: "w10".into(), ..landing(&engine, 10) })),
    ] {
        assert!(matches!(now(&engine, job.clone()), Outcome::Fault(_)), "{job:?}");
    }
    assert_eq!(now(&engine, Job::Check(checks(vec![check]))), Outcome::Checked(Checked::Simulated));
    let Outcome::Ran(run) = now(&engine, Job::Agent(review.clone().into())) else { panic!() };
    let AgentEnd::Reviewed(report) = run.end else { panic!() };
    assert_eq!(report.faults(&review.obligations, &[]), [""; 0]);
}

#[test]
fn settings_come_from_the_config_and_the_environment() {
    let extra = json!({"MOCK_AUTO_COMPLETE": false, "MOCK_AUTO_COMPLETE_DELAY": 9});
    let vars = [("MOCK_AUTO_COMPLETE_DELAY", "0.5"), ("OMAC_MOCK_FAIL_KEYS", "a, b")];
    let (fail, delay) = (["a".into(), "b".into()].into(), Duration::from_millis(500));
    assert_eq!(settings(extra, &vars), Ok(build!(MockSettings { fail, hang: true, delay })));
    for (name, value) in [("MOCK_AUTO_COMPLETE_DELAY", "-1"), ("MOCK_AUTO_COMPLETE", "maybe")] {
        assert!(settings(json!({}), &[(name, value)]).unwrap_err().starts_with(name));
    }
    let failing =
        MockEngine::new(settings(json!({"OMAC_MOCK_FAIL_KEYS": ["greet"]}), &[]).unwrap());
    assert!(matches!(work(&failing, 1).end, AgentEnd::Failed { .. }));
}

#[tokio::test]
async fn a_slow_agent_ends_with_its_delay_its_limit_or_a_stop() {
    let (delay, stop) = (Duration::from_millis(30), Stop::new());
    let (slow, start) = (MockEngine::new(build!(MockSettings { delay })), Instant::now());
    assert!(slow.run_agent(&job(Role::Worker), &stop).await.unwrap().edited);
    assert!(start.elapsed() >= delay);

    let hung = MockEngine::new(build!(MockSettings { hang: true }));
    let brief = build!(AgentJob { id: JobId(2), limit_ms: 10, ..job(Role::Worker) });
    assert!(matches!(hung.run_agent(&brief, &stop).await.unwrap().end, AgentEnd::Failed { .. }));
    let long = job(Role::Worker);
    let (run, ()) = tokio::join!(biased; hung.run_agent(&long, &stop), async { stop.cancel() });
    assert_eq!(run.unwrap().end, AgentEnd::Interrupted);
    assert_eq!(work(&hung, 1).end, AgentEnd::Interrupted);
}

#[tokio::test]
async fn its_documents_pass_the_real_gates() {
    use omac_manifest::{
        Amendment, Config, Context, gate_acceptance, gate_increment, gate_manifest,
    };

    let accepted = json!([{"id": "a", "status": "fail"}]);
    let accepted = [("final-acceptance-r1".into(), accepted)].into();
    let engine = MockEngine::new(build!(MockSettings { accepted }));
    let mut ids = 1..;
    let mut write = async |kind: Kind, acceptance: Option<&str>, commit: &str| {
        let mut brief = Brief::new(kind);
        brief.sources.extend(acceptance.map(|it| Source::new("acceptance", it)));
        (brief.commit, brief.to_judge) = (Some(commit.into()), vec!["a".into(), "b".into()]);
        let target = Arc::new(Target::new("main"));
        let job = omac_engines::conformance::worker_job(
            JobId(ids.next().unwrap()),
            "alice",
            kind.key(),
            &target,
        );
        let job = build!(AgentJob { role: kind.author(), brief: Some(brief.into()), ..job });
        let AgentEnd::Wrote(draft) = engine.run_agent(&job, &Stop::new()).await.unwrap().end else {
            panic!()
        };
        draft
    };
    let (mut config, file) = (Config::default(), std::path::Path::new("mock.yaml"));
    (config.roles.workers, config.roles.reviewers) = (vec!["alice".into()], vec!["bob".into()]);
    let context = Context::new(&config);
    let text = write(Kind::Acceptance, None, "").await.text.clone();
    let flows = gate_acceptance(&text, file, &config.plan).unwrap().acceptance;
    for (text, flows) in [(None, None), (Some(&*text), Some(&flows))] {
        let manifest = &write(Kind::Decompose, text, "").await.text;
        let gated = gate_manifest(manifest, file, flows, &config.plan, &context).unwrap();
        assert!(gated.advice.is_empty());
        let (meta, nodes) = (&gated.manifest.meta, gated.manifest.plan.nodes());
        let repair = &write(Kind::Repair, text, "one").await.text;
        gate_increment(repair, file, meta, nodes, flows, &context).unwrap();
        Amendment::parse(&write(Kind::Amendment, text, "").await.text, file).unwrap();
    }
    for (commit, passed) in [("one", [false, true]), ("two", [true, true])] {
        let judged = write(Kind::FinalAcceptance, None, commit).await;
        assert!(judged.results.iter().map(|it| it.passed).eq(passed));
    }
}
