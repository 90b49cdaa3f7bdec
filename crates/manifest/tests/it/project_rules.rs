use omac_manifest::{RULES_END as END, RULES_START as START, RulesError, check_rules, merge_rules};

fn merged(file: &str) -> String {
    let once = merge_rules(file.as_bytes(), "\n- a\r\n- b \n").unwrap();
    assert_eq!(merge_rules(&once, "- a\n- b").unwrap(), once);
    String::from_utf8(once).unwrap()
}

#[test]
fn a_block_is_appended_after_a_blank_line() {
    let block = format!("{START}\n- a\n- b\n{END}\n");
    let mention = format!("Leave `{START}` alone.\n");
    for (file, gap) in [("", ""), ("\u{feff}", ""), ("x", "\n\n"), ("x\n\n", ""), (&mention, "\n")]
    {
        assert_eq!(merged(file), format!("{file}{gap}{block}"));
    }
    assert_eq!(merged("x\r\ny"), format!("x\ny\n\n{block}").replace('\n', "\r\n"));
}

#[test]
fn a_block_is_replaced_and_every_other_byte_stays() {
    let file = |rules: &str| format!("\u{feff}{START} \r\n{rules}  {END}\r\nmine\nend");
    assert_eq!(merged(&file("old\r\n")), file("- a\r\n- b\r\n"));
    assert!(merge_rules(b"caf\xe9\n", "a").unwrap().starts_with(b"caf\xe9\n\n<!--"));
}

#[test]
fn broken_markers_and_bad_rules_are_refused() {
    for file in [&[START][..], &[END], &[END, START], &[START, END, START, END]] {
        let result = merge_rules(file.join("\n").as_bytes(), "a");
        assert!(matches!(result, Err(RulesError::Markers { .. })), "{file:?}");
    }
    assert_eq!(merge_rules(b"\xff\xfea\0", "a"), Err(RulesError::Encoding));
    assert_eq!(check_rules(" \n"), Err(RulesError::Blank));
    assert_eq!(check_rules(&format!("a {END} b")), Err(RulesError::Holds(END)));
}
