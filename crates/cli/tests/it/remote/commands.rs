//! Pull requests on a forge that is reached through the project's own commands.

use crate::harness::{MANIFEST, Scratch};

const URL: &str = "https://forge.example/pr?branch=$(touch${IFS}hacked)&x='y'";

/// Squashes a branch onto `main`, as a forge would.
const MERGE: &str = r#"
g() { git -c user.name=F -c user.email=f@example.com -C ../origin.git "$@"; }
g update-ref refs/heads/main "$(g commit-tree -p main -m "$(g log -1 --format=%B "$2")" "$(g merge-tree --write-tree main "$2")")"
"#;

fn forge(graph: &str, ci: &str, merge: &str) -> Scratch {
    let scratch = Scratch::with_crew(
        graph,
        "landing: {via: pull-request, open_command: '../open {branch} {base} {body_file}'}\n\
         ci: {check_command: '../ci {pr_url} {commit}', pending_exit_code: 8}\n\
         merge: {command: \"../merge '{pr_url}' {commit}\"}\ndefaults: {poll_interval: 0.05}",
    );
    scratch.push_to(&scratch.root.join("origin.git"));
    scratch.land_on_main();
    let note = r#"echo "$1 $2 $OMAC_PR_TITLE" >> "$NOTES/opened"; cp "$3" "$NOTES/body""#;
    scratch.script("../open", &format!("{note}\necho Opening\ncat <<'END'\n{URL}\nEND"));
    for (name, body) in [("ci", ci), ("merge", merge)] {
        scratch.script(
            format!("../{name}"),
            &format!("printf '%s\\n' \"$1\" >> \"$NOTES/{name}\"\n{body}"),
        );
    }
    scratch
}

#[test]
fn pending_then_red_then_green_is_one_request_whose_url_stays_one_word() {
    let ci = r#"case $(wc -l < "$NOTES/ci") in 1|2) exit 8;; 3) echo "lint failed with $FORGE_TOKEN"; exit 1;; esac"#;
    let scratch = forge("a", ci, MERGE);
    scratch.plays("a.worker.2", "echo mended > a.txt");
    let run =
        scratch.call(&format!("dag run {MANIFEST}")).env("FORGE_TOKEN", "a-secret-of-the-forge");
    run.run().exits(0);

    assert!(scratch.note("a.worker.2.md").contains("lint failed with [masked]"));
    assert_eq!(
        (scratch.note("ci"), scratch.note("merge")),
        (format!("{URL}\n").repeat(4), format!("{URL}\n"))
    );
    let opened = scratch.note("opened");
    assert!(opened.starts_with("omac-pr/feature-") && opened.ends_with("/a main Write a\n"));
    assert!(opened.lines().count() == 1 && scratch.note("body").contains("`cat a.txt` passed"));
    assert!(!scratch.repo.join("hacked").exists());
    assert_eq!(
        (scratch.origin("show main:a.txt"), scratch.branches_there()),
        ("mended".into(), vec!["main".into()])
    );
}

#[test]
fn a_command_that_exits_0_is_no_proof_of_a_merge() {
    let scratch = forge("a b:a", "", "");
    scratch.omac("config set merge.timeout_minutes 0.005").exits(0);
    let reason = scratch.stops_for("pull-request-stuck")["reason"].to_string();
    assert!(reason.contains("is not merged into main"), "{reason}");
    assert_eq!(scratch.count("b.worker"), 0);

    // Now it merges, and then fails, as a command does that cannot tidy up.
    scratch.script("../merge", &format!("{MERGE}\nexit 1"));
    scratch.dag("run").exits(0);
    assert_eq!(
        (scratch.landed_there("main"), scratch.count("a.worker")),
        (vec!["a".into(), "b".into()], 1)
    );
}

#[test]
fn broken_commands_and_a_wait_that_runs_out_cost_no_rework() {
    let scratch = forge("a", "no-such-program", "echo 'approval needed'; exit 1");
    let stops = |words: &str| {
        let reason = scratch.stops_for("pull-request-stuck")["reason"].to_string();
        assert!(reason.contains(words), "{reason}");
    };
    stops("`ci.check_command` exited with code 127");
    scratch.script("../ci", "exit 8");
    scratch.omac("config set ci.timeout_minutes 0.005").exits(0);
    stops("raise `ci.timeout_minutes`");
    scratch.script("../ci", "");
    stops("approval needed");
    assert_eq!(scratch.count("a.worker"), 1);
}

#[test]
fn a_forge_that_merges_only_by_fast_forward_gets_requests_that_are_up_to_date() {
    let both = r#"[ $(wc -l < "$NOTES/opened") = 2 ] || exit 8"#;
    let scratch = forge("a b", both, r#"git push -q origin "$2:refs/heads/main""#);
    scratch.script("../open", r#"echo >> "$NOTES/opened"; echo "https://forge.example/$1""#);
    scratch.dag("run").exits(0);
    assert_eq!((scratch.landed_there("main").len(), scratch.runs().len()), (2, 4));
}

#[test]
fn a_forge_that_omac_cannot_use_is_refused_before_any_agent_runs() {
    let scratch = Scratch::with_crew("a", "landing: {via: pull-request}");
    scratch.push_to(&scratch.root.join("origin.git"));
    scratch.dag("run").exits(5).says("set `landing.open_command` and `merge.command`");
    scratch.omac("config set landing.open_command ./open").exits(0);
    scratch.dag("run").exits(5).says("needs `merge.command`");
    assert!(scratch.runs().is_empty());
}
