//! The four ways to print a verdict.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::project;
use crate::harness::Scratch;

const ODD_NAME: &str = "docs/`` <b>EVIL [x](y) | #1\n# EVIL \u{1b}[2J.md";
const FLAGS: &str = "--verify 'cat out.txt; false' --allow 'docs/`*'";

/// A change with a finding in a file with an odd name, which [`FLAGS`] waive, and output that would
/// break out of a page.
fn hostile() -> Scratch {
    let scratch = project("checks: [ls]\nprotected_paths: [docs]");
    scratch.git("branch -m main '<i>EVIL`'");
    scratch.git("branch --set-upstream-to '<i>EVIL`'");
    scratch.write(ODD_NAME, "```\n# EVIL\n");
    scratch
        .write("out.txt", "``\u{1b}[0m``\n<img src=EVIL> @EVIL [EVIL](y) {0}\n\u{1b}]0;t\u{7}\r");
    scratch
}

fn print(scratch: &Scratch, format: &str, flags: &str) -> String {
    scratch.omac(&format!("verify --output {format} {flags}")).exits(5).stdout
}

#[test]
fn hostile_text_stays_text_and_every_format_shows_the_waiver() {
    let scratch = hostile();
    for flags in ["", FLAGS] {
        for format in ["table", "json", "markdown", "sarif"] {
            let text = print(&scratch, format, flags);
            assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
            assert_eq!(text.contains("1 finding waived"), flags == FLAGS, "{text}");
            assert_eq!(text.contains("docs/`*"), flags == FLAGS, "{text}");
        }
        let page = print(&scratch, "markdown", flags);
        let (mut in_block, mut as_code) = (false, 0);
        for event in Parser::new_ext(&page, Options::all()) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_block = true,
                Event::End(TagEnd::CodeBlock) => in_block = false,
                Event::Code(text) => as_code += text.matches("EVIL").count(),
                other => assert!(in_block || !format!("{other:?}").contains("EVIL"), "{page}"),
            }
        }
        assert!(as_code > 2, "{page}");
    }
}

#[test]
fn sarif_has_a_result_for_each_failure_and_finding_and_meets_the_schema() {
    let scratch = hostile();
    let logs: [Value; 2] =
        ["", FLAGS].map(|flags| serde_json::from_str(&print(&scratch, "sarif", flags)).unwrap());
    let [standing, waived] = logs.each_ref().map(|log| &log["runs"][0]["results"]);
    assert_eq!(
        (&standing[0]["ruleId"], &standing[0]["level"]),
        (&"protected-path".into(), &"error".into())
    );
    let place = &standing[0]["locations"][0]["physicalLocation"]["artifactLocation"];
    assert!(place["uri"].as_str().unwrap().starts_with("docs/%60%60%20%3Cb%3EEVIL"));
    assert_eq!(waived[0]["ruleId"], "check-failed");
    assert!(waived[0]["message"]["text"].as_str().unwrap().contains("[EVIL] (y) {{0}}"));
    assert_eq!(waived[1]["suppressions"][0]["status"], "accepted");

    let clean = scratch.omac("verify --output sarif --allow docs").exits(0).json();
    meet_the_sarif_schema(&[&logs[..], &[clean]].concat());
}

pub fn meet_the_sarif_schema(logs: &[Value]) {
    let Some(schema) = std::env::var_os("OMAC_SARIF_SCHEMA") else {
        return eprintln!("skipped the schema: OMAC_SARIF_SCHEMA is not set");
    };
    let schema: Value = serde_json::from_slice(&std::fs::read(schema).unwrap()).unwrap();
    let schema = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    for log in logs {
        schema.validate(log).unwrap();
    }
}
