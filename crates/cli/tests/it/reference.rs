//! `docs/commands.md` is the program's own help.

use std::fmt::Write;
use std::path::Path;

use crate::harness::Scratch;

const UPDATE: &str = "OMAC_UPDATE_DOCS=1 cargo test -p omac --test it reference";

/// Adds the help of `omac <words>`, and of the commands below it.
fn describe(scratch: &Scratch, words: &str, page: &mut String) {
    let help = scratch.call(&format!("{words} -h")).env("COLUMNS", "100").run().exits(0).stdout;
    // The flags that every command takes are shown once.
    let own = help.split("\nLogging:\n").next().filter(|_| !words.is_empty()).unwrap_or(&help);
    let level = if words.matches(' ').count() > 1 { "###" } else { "##" };
    let lines: Vec<_> = own.trim_end().lines().map(str::trim_end).collect();
    write!(page, "\n{level} omac{words}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();

    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        describe(scratch, &format!("{words} {name}"), page);
    }
}

#[test]
fn the_command_reference_is_current() {
    let mut page = format!("# Commands\n\nThis page is omac's own help. `{UPDATE}` writes it.\n");
    describe(&Scratch::without_repository(), "", &mut page);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/commands.md");
    if std::env::var_os("OMAC_UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let current = std::fs::read_to_string(path).is_ok_and(|text| text == page);
    assert!(current, "docs/commands.md is out of date; run `{UPDATE}` and commit the page");
}
