//! Receipts' envelopes and keys.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use omac_evidence::receipt::*;
use omac_evidence::{CheckResult, CheckStatus};
use omac_manifest::build;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed(&[seed; 32])
}

fn statement() -> Statement {
    build!(Receipt { goal: "Why??? >>>".into(), complete: true }).into()
}

fn envelope(key: &SecretKey) -> Value {
    serde_json::from_slice(&seal(&statement(), key).unwrap()).unwrap()
}

fn opened(envelope: &Value) -> Result<Statement, Refusal> {
    open(envelope.to_string().as_bytes(), &[key(1).public()]).map(|it| it.statement)
}

fn decoded(text: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn changing_any_byte_of_the_payload_fails(at: prop::sample::Index, bits in 1..=u8::MAX) {
        let mut envelope = envelope(&key(1));
        let mut payload = decoded(&envelope["payload"]);
        *at.get_mut(&mut payload) ^= bits;
        envelope["payload"] = BASE64_STANDARD.encode(payload).into();
        prop_assert_eq!(opened(&envelope), Err(Refusal::Altered));
    }

    #[test]
    fn no_change_to_the_file_gives_another_statement(at: prop::sample::Index, bits in 1..=u8::MAX) {
        let mut text = seal(&statement(), &key(1)).unwrap();
        *at.get_mut(&mut text) ^= bits;
        let read = open(&text, &[key(1).public()]);
        prop_assert!(read.ok().is_none_or(|it| it.statement == statement()));
    }
}

#[test]
fn only_a_trusted_key_counts_whatever_the_envelope_calls_it() {
    let (ours, mut theirs) = (envelope(&key(1)), envelope(&key(2)));
    assert_eq!(opened(&ours), Ok(statement()));
    assert_eq!(opened(&theirs), Err(Refusal::Untrusted));
    theirs["signatures"][0]["keyid"] = key(1).public().id().into();
    assert_eq!(opened(&theirs), Err(Refusal::Altered));
    theirs["signatures"] = json!([theirs["signatures"][0], {"sig": ours["signatures"][0]["sig"]}]);
    assert_eq!(opened(&theirs), Ok(statement()));
    theirs["signatures"] = json!([]);
    assert_eq!(opened(&theirs), Err(Refusal::Untrusted));
}

#[test]
fn both_alphabets_are_read_and_the_type_is_signed() {
    let mut envelope = envelope(&key(1));
    let url_safe = BASE64_URL_SAFE_NO_PAD.encode(decoded(&envelope["payload"]));
    assert!(url_safe.contains(['-', '_']));
    envelope["payload"] = url_safe.into();
    assert_eq!(opened(&envelope), Ok(statement()));
    envelope["payloadType"] = "application/json".into();
    assert_eq!(opened(&envelope), Err(Refusal::Altered));
}

#[test]
fn a_later_version_is_not_misread() {
    let later = json!(statement()).to_string().replace("receipt:v1", "receipt:v2");
    assert_eq!(
        Statement::parse(later.as_bytes()),
        Err(Refusal::Foreign("urn:omac:receipt:v2".into()))
    );
}

#[test]
fn a_coverage_excuse_covers_nothing_else() {
    let ran = |excused: Option<&str>| build!(Ran { excused: excused.map(Into::into) });
    let holds = |excused| {
        [CheckStatus::Passed, CheckStatus::BelowThreshold, CheckStatus::Failed]
            .map(|status| ran(excused).is_borne_out_by(&build!(CheckResult { status })))
    };
    assert_eq!(holds(None), [true, false, false]);
    assert_eq!(holds(Some("coverage_threshold")), [true, true, false]);
    assert_eq!(holds(Some("superseded")), [true, true, true]);
}
