use omac_evidence::Review;
use omac_evidence::answer::{self, WorkerAnswer};
use serde_json::{Value, json};

use crate::{blocker, dimensions};

fn rejection() -> Value {
    json!(Review::rejecting(&dimensions(), &[], vec![blocker("crash")]))
}

#[test]
fn what_omac_knows_already_is_accepted_and_empty_lists_may_be_left_out() {
    let mut full = rejection();
    full["review_protocol"] = json!("omac.review/v2");
    full["tests_rerun"] = json!(true);
    full["acceptance_mapping"] = json!([{"acceptance": "pay", "status": "fail"}]);
    full["blockers"][0]["classification"] = json!("new");
    full.as_object_mut().unwrap().retain(|_, value| *value != json!([]));
    assert_eq!(json!(answer::review(&full, &dimensions(), &[]).unwrap()), rejection());
}

#[test]
fn schema_errors_say_where_and_what() {
    let mut wrong = rejection();
    wrong["verdict"] = json!("approve");
    wrong["obligation_results"][1]["status"] = json!(true);
    wrong["blockers"][0].as_object_mut().unwrap().remove("evidence");
    wrong["nits"] = json!("none");
    let mut errors = answer::review(&wrong, &dimensions(), &[]).unwrap_err();
    errors.sort();
    let expected = [
        r#"blockers/0: "evidence" is a required property"#,
        r#"nits: the value is not of type "array""#,
        r#"obligation_results/1/status: must be one of "pass", "fail""#,
        r#"verdict: must be one of "pass", "pass-with-nits", "reject""#,
    ];
    assert_eq!(errors, expected);
    for (wrong, error) in [
        (json!([]), r#"the answer: the value is not of type "object""#),
        (json!({"blocked": " "}), "blocked: must not be blank"),
        (json!({"blocked": true}), r#"blocked: the value is not of type "string""#),
        (json!({"blocked": {"why": "?"}}), r#"blocked: "summary" is a required property"#),
    ] {
        assert_eq!(answer::worker(&wrong).unwrap_err(), [error]);
    }
}

#[test]
fn errors_are_bounded() {
    let result = json!({"obligation_id": "长".repeat(900), "status": "pass", "evidence": "x"});
    let wrong = json!({"verdict": "pass", "obligation_results": vec![result; 100]});
    let errors = answer::review(&wrong, &dimensions(), &[]).unwrap_err();
    assert!(errors.concat().len() < 30_000);
    assert_eq!(errors.last().unwrap(), "and 66 more");
}

#[test]
fn a_worker_is_done_or_blocked() {
    let done = |summary: &str| WorkerAnswer::Done { summary: Some(summary.into()) };
    assert_eq!(
        answer::worker(&json!({"summary": "Did\0 it.", "blocked": null})),
        Ok(done("Did it."))
    );
    let report = json!({"schema": "omac.worker-blocker/v3", "summary": "No key.", "run_id": "r1"});
    let blocked = WorkerAnswer::Blocked { reason: "No key.".into(), report: Some(report.clone()) };
    assert_eq!(answer::worker(&json!({"blocked": report})), Ok(blocked.clone()));
    assert_eq!(answer::worker(&report), Ok(blocked));
}

#[test]
fn usage_is_read_from_any_answer_unless_it_is_absurd() {
    let spent =
        json!({"verdict": 3, "usage": {"cost_usd": 0.25, "input_tokens": 5, "output_tokens": 2}});
    assert_eq!(answer::usage(&spent).map(|u| (u.cost_usd, u.tokens())), Some((Some(0.25), 7)));
    for usage in [
        json!({"cost_usd": -0.01}),
        json!({"cost_usd": 1e300}),
        json!({"input_tokens": -1}),
        json!({"output_tokens": u64::MAX}),
        json!({"output_tokens": "many"}),
    ] {
        let mut wrong = rejection();
        wrong["usage"] = usage;
        assert_eq!(answer::usage(&wrong), None);
        assert!(answer::worker(&wrong).unwrap_err()[0].starts_with("usage/"));
        assert!(answer::review(&wrong, &dimensions(), &[]).unwrap_err()[0].starts_with("usage/"));
    }
}

#[test]
fn parsing_takes_a_byte_order_mark_and_has_limits() {
    assert_eq!(answer::parse("\u{feff}{}\r\n".as_bytes()), Ok(json!({})));
    let nested = |depth| answer::parse(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
    assert!(nested(32).is_ok());
    assert!(nested(33).unwrap_err().contains("levels deep"));
    assert!(nested(100_000).is_err());
    assert!(nested(answer::MAX_BYTES).unwrap_err().contains("larger than"));
    assert!(answer::parse(b"\"\xff\"").unwrap_err().contains("UTF-8"));
}

#[test]
fn a_malformed_defect_is_told_and_never_dropped() {
    let defect = json!({
        "suspected_node": "parse", "expected": "3", "observed": "2", "repro": {"command": "sh t.sh", "exit_code": 1},
    });
    let report = |defects: Value| json!({"summary": "Off by one.", "reason_code": "upstream-defect", "defects": defects});
    for answer in [report(json!([defect])), json!({"blocked": report(json!([defect]))})] {
        let Ok(WorkerAnswer::Blocked { report: Some(report), .. }) = answer::worker(&answer) else {
            panic!()
        };
        assert_eq!(omac_evidence::Defect::in_report(&report).len(), 1);
    }
    let with = |key: &str, value: Value| {
        let mut wrong = defect.clone();
        wrong[key] = value;
        json!([wrong])
    };
    for (defects, error) in [
        (with("class", json!("bug")), "defects/0/class"),
        (with("repro", json!("sh t.sh")), "defects/0/repro"),
        (with("repro", json!({"command": "true", "exit_code": 0})), "must fail"),
        (with("expected", json!("x".repeat(1001))), "at most 1000"),
        (with("observed", json!(" ")), "defects/0/observed"),
        (with("anchors", json!(vec!["a"; 9])), "at most 8"),
        (json!(vec![&defect; 7]), "at most 6"),
    ] {
        let mut review = rejection();
        review["defects"] = defects.clone();
        let told = [
            answer::worker(&report(defects)).unwrap_err(),
            answer::review(&review, &dimensions(), &[]).unwrap_err(),
        ];
        assert!(told.iter().all(|errors| errors[0].contains(error)), "{told:?}");
    }
    assert!(answer::worker(&json!({"blocked": report(json!([]))})).is_err());
    assert!(answer::worker(&json!({"blocked": "Why.", "defects": [defect]})).is_err());
}
