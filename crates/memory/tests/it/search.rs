//! Words, filters, and text that could be taken for syntax.

use omac_memory::words::terms;
use omac_memory::{Cite, Kind, Origin};

use crate::{NONE, Scratch, lesson, record};

#[test]
fn spellings_of_one_thing_have_the_same_terms() {
    for spellings in [
        &["busy_timeout", "busyTimeout", "BusyTimeout", "BUSY_TIMEOUT", "busy-timeouts"][..],
        &["parseHTTPHeaders", "parse_http_header"],
        &["retry", "retries", "retried", "Retrying"],
        &["serialise", "serialized", "serialisation"],
        &["wrote", "writes", "written"],
        &["config", "configuration", "configured"],
    ] {
        spellings.iter().for_each(|it| assert_eq!(terms(it), terms(spellings[0]), "{it}"));
    }
    assert_eq!(terms("the URLs of 缓存过期的问题"), ["url", "缓存", "存过", "过期", "问题"]);
}

#[test]
fn a_store_of_three_answers_its_own_subjects_only() {
    let scratch = Scratch::with([
        lesson("wal", "Set busy_timeout or SQLite says that the database is locked"),
        lesson("ci", "The test for the file cache fails when the clock is mocked"),
        lesson("zh", "分布式锁过期后会被别的进程释放"),
    ]);
    for (text, id) in [
        ("sqlite3.OperationalError: database is locked", "wal"),
        ("busyTimeout", "wal"),
        ("mocking clocks in tests", "ci"),
        ("test", "ci"),
        ("分布式锁", "zh"),
        ("锁", "zh"),
    ] {
        assert_eq!(scratch.find(text), [id], "{text}");
    }
    for text in [
        "add a test for the login form",
        "the file upload fails",
        "set the page title",
        "用户登录失败",
        "the",
        "",
    ] {
        assert_eq!(scratch.find(text), NONE, "{text}");
    }
}

#[test]
fn two_failures_that_share_only_their_runners_words_are_unrelated() {
    for output in [
        "Traceback (most recent call last):\n  File \"/w/NAME.py\", line 3, in <module>\n    self.assertEqual(a, 4)\n\
         AssertionError: CAUSE\n=== short test summary info ===\n=== 1 failed, 8 passed in 0.07s ===",
        "running 1 test\n---- NAME stdout ----\nthread 'NAME' panicked at src/NAME.rs:1:43:\nassertion `left == right` failed: CAUSE\n\
         note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace",
        "Error: CAUSE\n    at Object.<anonymous> (/w/NAME.js:1:7)\n    at Module._compile (node:internal/modules/cjs/loader:1521:14)\n\
         at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12)\nNode.js v20.20.2",
    ] {
        let of = |name, cause| output.replace("NAME", name).replace("CAUSE", cause);
        let mut record = lesson("a", "`make test` failed");
        record.details = of("invoice", "the total is off by a cent");
        let scratch = Scratch::with([record]);
        assert_eq!(scratch.find(&of("refund", "the total is off by a cent")), ["a"], "{output}");
        assert_eq!(scratch.find(&of("avatar", "the aspect ratio is wrong")), NONE, "{output}");
    }
}

#[test]
fn any_text_is_a_safe_query() {
    let scratch = Scratch::with([lesson("a", "Quote every term of a MATCH expression")]);
    let pieces = [
        "\"", "'", "*", "(", ")", " NEAR", " AND ", " OR ", "NOT ", ":", "head:", "^", "-", "_",
        "{", "\0", "\\", "/", ".", ".rs", "%", "\u{1b}[", "\n", "\r", " ", "İ", "ß", "ǅ", "é",
        "e\u{301}", "锁", "的", "。", "😀", "\u{202e}", "٣", "0", "A", "match", "quote",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut texts: Vec<String> = (0..300)
        .map(|_| (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect())
        .collect();
    texts.extend(["锁a".repeat(200_000), "aB".repeat(200_000)]);
    for text in &texts {
        assert!(scratch.find_with(text, |it| it.path = Some(text)).len() <= 1);
        assert!(scratch.find(text).len() <= 1);
    }
    let stored = texts[..60]
        .iter()
        .enumerate()
        .map(|(at, text)| lesson(&at.to_string(), &format!("Zq {text}")));
    let stored = Scratch::with(stored);
    for (at, text) in
        texts[..60].iter().enumerate().filter(|(_, it)| !it.contains(['\n', '\r', '\0', '\u{1b}']))
    {
        assert!(
            stored.find_with(&format!("Zq {text}"), |it| it.limit = 60).contains(&at.to_string()),
            "{text:?}"
        );
    }
    assert_eq!(scratch.find("\"MATCH\" AND (expression* NEAR -quote)"), ["a"]);
}

#[test]
fn a_path_picks_the_records_about_that_very_file() {
    let citing = |id, path: &str| {
        let mut record = lesson(id, &format!("Rounding in {id}"));
        record.files = vec![Cite::any(path)];
        record
    };
    let scratch = Scratch::with([
        citing("tax", "src/tax/mod.rs"),
        citing("folder", "src/tax"),
        citing("taxi", "src/taxi/mod.rs"),
        citing("100%", "100%_/a b.rs"),
        lesson("named", "Keep rates.rs sorted"),
        lesson("vague", "Every mod.rs stays short"),
    ]);
    let about = |path, text| scratch.find_with(text, |it| it.path = Some(path));
    assert_eq!(about("src/tax/mod.rs", "why is this file so?"), ["folder", "tax"]);
    assert_eq!(about("src/tax/", ""), ["folder", "tax"]);
    assert_eq!(about("src/tax/rates.rs", ""), ["named", "folder"]);
    assert_eq!(about("src/taxi", "rounding"), ["taxi"]);
    assert_eq!(about("100%_", ""), ["100%"]);
    assert_eq!(about("src/tax", "dark mode"), NONE);
    assert_eq!(about("src/t", ""), NONE);
    assert_eq!(scratch.find("why is src/taxi/mod.rs so"), ["taxi"]);
    assert_eq!(scratch.find("why is src/other/mod.rs so"), NONE);
}

#[test]
fn a_filter_finds_its_record_below_hundreds_of_better_ones() {
    let text = "websocket reconnect backoff";
    let mut wanted = lesson(
        "wanted",
        "A fixed websocket reconnect delay, with no backoff, overloaded the gateway",
    );
    (wanted.kind, wanted.files) = (Kind::FailedApproach, vec![Cite::any("src/net.rs")]);
    let crowd = (0..300).map(|n| record(&n.to_string(), Origin::Import, text));
    let others = (0..900).map(|n| lesson(&format!("other{n}"), "Something else"));
    let scratch = Scratch::with([wanted].into_iter().chain(crowd).chain(others));
    assert_eq!(scratch.find_with(text, |it| it.kinds = &[Kind::FailedApproach]), ["wanted"]);
    assert_eq!(scratch.find_with(text, |it| it.path = Some("src")), ["wanted"]);
    assert_eq!(scratch.prompted(text), ["wanted"]);
    assert_eq!(scratch.find_with(text, |it| it.kinds = &[Kind::Decision]), NONE);
    for limit in [0, 3, 250] {
        assert_eq!(scratch.find_with(text, |it| it.limit = limit).len(), limit);
    }
}
