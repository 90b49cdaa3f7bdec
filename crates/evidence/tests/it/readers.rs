use omac_evidence::TestCounts;
use omac_evidence::report::*;
use omac_manifest::build;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const JUNIT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="s">
  <testcase classname="a.B" name="x &amp; y"><system-out><![CDATA[<failure/>]]></system-out></testcase>
  <testcase classname="a.B" name="bad"><failure message="no">1 & 2</failure></testcase>
  <testcase name="idle"><skipped/></testcase>
  <error>of the suite</error>
</testsuite></testsuites>"#;

const TAP: &str = "TAP version 14
# Subtest: group
    ok 1 - inner # time=3ms
    1..1
ok 1 - group
not ok 2 bad
  ---
  message: |
    ok 9 forged
  ...
ok 3 idle # SKIP later
not ok 4 - known # TODO
1..4
";

const LCOV: &str = "TN:\nSF:a\nDA:1,0\nDA:2,0\nend_of_record\nSF:b\nDA:1,0\nSF:a\nDA:1,7,sum\n";
const COBERTURA: &str =
    r#"<!DOCTYPE coverage SYSTEM "c.dtd"><coverage lines-valid="3" lines-covered="1"/>"#;
const METRICS: &str = r#"{"ok": true, "latency": {"p95": 12}}"#;
const CARGO: &str = "     Running benches/own.rs (target/debug/deps/own-1a)
     Running tests/a.rs (target/debug/deps/a-1b)
running 1 test
test x ... ok
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out
";

fn cases(part: &Part) -> Vec<String> {
    part.cases.iter().map(|it| format!("{:?} {}", it.outcome, it.name)).collect()
}

/// A text as it is, and as Windows programs save it.
fn both(text: &str) -> [Vec<u8>; 2] {
    [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into()]
}

#[test]
fn junit_gives_each_case_and_shows_when_it_breaks_off() {
    for bytes in both(JUNIT) {
        let part = read_junit(&bytes).unwrap();
        assert_eq!(cases(&part), ["Passed a.B.x & y", "Failed a.B.bad", "Skipped idle"]);
        assert!(part.ended && !read_junit(&bytes[..200]).unwrap().ended);
    }
    assert_eq!(read_junit(COBERTURA.as_bytes()), None);
}

#[test]
fn tap_needs_a_plan_and_must_fulfil_it() {
    let part = read_tap(TAP.as_bytes()).unwrap();
    let expected = ["Passed group > inner", "Failed bad", "Skipped idle", "ExpectedFailure known"];
    assert!(part.ended && cases(&part) == expected, "{part:?}");
    assert!(!read_tap(b"1..2\nok 1\n").unwrap().ended);
    assert_eq!(read_tap(b"ok\nok 2 files\n"), None);
}

#[test]
fn coverage_and_metrics_are_read() {
    let third = Some(build!(Coverage { covered: 1, lines: 3 }));
    assert_eq!(both(LCOV).map(|it| read_lcov(&it)), [third; 2]);
    assert_eq!(both(COBERTURA).map(|it| read_cobertura(&it)), [third; 2]);
    assert_eq!(both(METRICS).map(|it| read_metrics(&it).unwrap()["latency.p95"].clone()), [12, 12]);
    assert_eq!((read_lcov(b"SF:a\n"), read_cobertura(b"<coverage clover='1'/>")), (None, None));
}

#[test]
fn a_harness_of_another_kind_takes_no_tests() {
    let place = Place::Crate { name: "a".into(), root: "tests/a.rs".into() };
    assert_eq!(read_output(CARGO.as_bytes())[0].cases[0].place, Some(place));
}

#[test]
fn summaries_give_totals_where_no_probe_reached() {
    for summary in [
        "Ran 4 tests in 0.1s\n\nFAILED (errors=1, expected failures=1)",
        "Tests:       1 failed, 1 skipped, 2 passed, 4 total",
        "      Tests  1 failed | 2 passed | 1 todo (4)",
        "=== RUN   A\n--- PASS: A\n    --- PASS: A/b\n--- FAIL: C\n--- SKIP: D",
    ] {
        let run = TestRun::of(&read_output(summary.as_bytes()), |_| Vec::new()).unwrap();
        assert_eq!(
            (run.counts, run.complete),
            (build!(TestCounts { passed: 2, failed: 1, skipped: 1 }), false)
        );
    }
    assert_eq!(read_output(b"running 3 tests\nAll checks passed!\n"), []);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(200) })]

    #[test]
    fn no_damaged_report_gives_more_than_it_holds(
        text in prop::sample::select(&[JUNIT, TAP, LCOV, COBERTURA, METRICS, CARGO][..]),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..6),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let mut parts = read_output(&bytes).into_iter().chain(read_junit(&bytes));
        prop_assert!(parts.all(|part| part.cases.len() <= 7));
        let mut coverage = read_lcov(&bytes).into_iter().chain(read_cobertura(&bytes));
        prop_assert!(coverage.all(|it| it.covered <= it.lines));
        prop_assert!(read_metrics(&bytes).is_none_or(|it| it.len() <= 2));
    }
}
