use omac_evidence::TestCounts;
use omac_evidence::report::{TAIL_BYTES, lift_threshold, tail, test_counts};
use omac_manifest::build;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[test]
fn a_tail_is_what_a_terminal_would_show() {
    let output = b"\x1b[1;31mred\x1b(B\x1b[m\r\n 10%\r100%\r\n\x1b]0;title\x07a\tb\0\x08 \xff\n\n";
    assert_eq!(tail(output), "red\n100%\na\tb \u{fffd}");
}

#[test]
fn a_long_line_or_a_coverage_table_does_not_push_a_failure_out() {
    let table = (0..3000).map(|n| format!("src/m{n}.py     60     30    50%   4-6, 9\n"));
    let (table, line) = (String::from_iter(table), "长".repeat(9000));
    let noise = "noise\n".repeat(3000);
    let output =
        format!("{noise}E   assert 1 == 2\n{line}\n{table}TOTAL   6   3   50%\n1 failed in 2s");
    let tail = tail(output.as_bytes());
    assert!(tail.starts_with("[...]\nnoise\n") && tail.contains("E   assert 1 == 2\n长"));
    assert!(tail.ends_with("长\n[...]\nTOTAL   6   3   50%\n1 failed in 2s"));
}

#[test]
fn counts_come_from_summary_lines_only() {
    let counts = |passed, failed, skipped| Some(build!(TestCounts { passed, failed, skipped }));
    for (output, expected) in [
        ("=== 1 failed, 2 passed, 3 warnings, 1 error in 75.02s (0:01:15) ===", counts(2, 2, 0)),
        ("\x1b[32m2 passed\x1b[0m, 1 xfailed in 0.1s\r\n3 passed in 1.0s", counts(5, 0, 1)),
        ("no tests ran in 0.00s", counts(0, 0, 0)),
        ("4 deselected in 0.00s", counts(0, 0, 0)),
        ("12 files in 0.3s\nI saw 3 passed in 0.1s", None),
    ] {
        assert_eq!(test_counts(output), expected, "{output}");
    }
}

#[test]
fn only_the_threshold_is_lifted() {
    let missed = "FAIL Required test coverage of 90% not reached. Total coverage: 50.00%";
    let lift =
        |command| lift_threshold(command, format!("{missed}\n1 passed in 0.1s")).unwrap().command;
    assert_eq!(lift("pytest --cov-fail-under 90.5 t&&ruff"), "pytest --cov-fail-under=0 t&&ruff");
    assert_eq!(lift("(pytest '--cov-fail-under=90')"), "(pytest '--cov-fail-under=0')");
    assert_eq!(lift("pytest --cov-fail-under=\"$N\";x"), "pytest --cov-fail-under=0;x");
    assert_eq!(
        lift("pytest && coverage report && pylint --fail-under=9"),
        "pytest && coverage report --fail-under=0 && pylint --fail-under=9"
    );
    for tests in ["1 failed, 1 passed in 0.1s", "2 skipped in 0.1s", ".F   [100%]", ""] {
        assert_eq!(lift_threshold("pytest", format!("{missed}\n{tests}")), None, "{tests}");
    }
    assert_eq!(lift_threshold("pytest && ruff", "1 passed in 0.1s\nFound 1 error."), None);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(48) })]

    #[test]
    fn any_bytes_give_a_short_clean_tail(output in prop::collection::vec(any::<u8>(), 0..12_000)) {
        let tail = tail(&output);
        prop_assert!(tail.len() <= TAIL_BYTES);
        prop_assert!(!tail.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    }
}
