//! `omac completions` and `omac man`, read by the real shells and the real `man`.

use crate::harness::Scratch;

/// Lines, and a word that Tab must offer at the end of each.
const OFFERS: [(&str, &str); 4] = [
    ("omac d", "demo"),
    ("omac dag s", "status"),
    ("omac run --re", "--review-with"),
    ("omac dag run --engine m", "multica"),
];

/// Asserts what a shell offers. `driver` loads the file `script` and completes `$LINE`.
fn completes(shell: &str, driver: &str) {
    let scratch = Scratch::without_repository();
    let script = scratch.omac(&format!("completions {shell}")).exits(0).stdout;
    for hidden in ["demo-agent", "--restart-active", "resume-issue-id"] {
        assert!(!script.contains(hidden), "{shell} is offered {hidden}");
    }
    if !scratch.link(shell) {
        return eprintln!("skipped: {shell} is not installed");
    }
    scratch.write("script", script);
    for (line, word) in OFFERS {
        let offered = scratch.program(shell).args(["-c", driver]).env("LINE", line).run();
        let offered = offered.exits(0).says(word);
        assert!(!offered.stdout.contains("clean"), "{line}: {}", offered.stdout);
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let driver = r#"
        . ./script
        COMP_WORDS=($LINE) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _omac omac "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        echo "${COMPREPLY[@]}""#;
    completes("bash", driver);
}

#[test]
fn fish_completes_commands_flags_and_values() {
    completes("fish", "source script; complete --do-complete $LINE");
}

/// zsh completes only on a terminal. Tab lists or inserts, and Ctrl-G then ends the shell.
#[test]
fn zsh_completes_commands_flags_and_values() {
    let driver = r#"
        zmodload zsh/zpty
        TERM=vt100 zpty shell zsh -f -i
        zpty -w shell 'autoload compinit; compinit -u -D; . ./script; unsetopt list_ambiguous'
        zpty -w shell 'leave() { zle -R; exit }; zle -N leave; bindkey "^G" leave; PS1=rea""dy'
        zpty -r shell seen '*ready*'
        zpty -w -n shell "$LINE"$'\t\a'
        zpty -r shell
        true"#;
    completes("zsh", driver);
}

#[test]
fn every_command_in_the_reference_has_a_page_that_man_shows() {
    let scratch = Scratch::without_repository();
    scratch.omac("man share/man/man1").exits(0);
    let reference = scratch.read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md"));
    let commands = reference.lines().filter_map(|line| line.split_once("## ")).map(|it| it.1);
    let mut expected = Vec::from_iter(commands.map(|it| format!("{}.1", it.replace(' ', "-"))));
    expected.sort();
    let pages = crate::harness::files(&scratch.repo.join("share/man/man1"));
    let mut names =
        Vec::from_iter(pages.keys().map(|it| it.file_name().unwrap().to_str().unwrap()));
    names.sort();
    assert_eq!(names, expected);

    if !scratch.link("man") {
        return eprintln!("skipped: man is not installed");
    }
    let man = scratch.program("man").args(["omac-dag-run"]).env("PATH", "/usr/bin:/bin");
    let shown = man.env("MANPATH", scratch.repo.join("share/man")).run();
    shown.exits(0).says("Deliver").says("--wait-decisions").says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn an_unknown_shell_or_a_folder_that_cannot_be_made_is_an_error() {
    let scratch = Scratch::without_repository();
    scratch.omac("completions csh").exits(1).says("bash, elvish, fish, powershell, zsh");
    scratch.write("file", "");
    scratch.omac("man file/man1").exits(1).says("cannot write the pages in file/man1");
}
