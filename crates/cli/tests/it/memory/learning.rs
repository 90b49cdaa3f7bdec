//! What runs leave in memory, with scripted agents.

use serde_json::Value;

use crate::harness::{BRANCH, MANIFEST, Scratch, files};

const CHECK: &str = r#"grep -q half total.txt || { echo "AssertionError: invoice total is off by a cent"; exit 1; }"#;

fn scratch(check: &str, more: &str) -> Scratch {
    let scratch = Scratch::with_crew("a", more);
    scratch.script("check.sh", check);
    scratch.write("total.txt", "floor\n");
    scratch.git("add check.sh total.txt");
    scratch.git("commit -q -m Check");
    scratch.manifest(&node("a", "verification_commands: [sh check.sh]"));
    scratch.plays("a.worker.1", &writes("ceil", "Tried banker's arithmetic"));
    scratch.plays("a.worker", &writes("half", "Went for halves"));
    scratch
}

fn node(id: &str, checks: &str) -> String {
    format!("nodes:\n- id: {id}\n  contract: {{objective: Round the invoice totals, {checks}}}\n")
}

fn writes(text: &str, summary: &str) -> String {
    format!(
        "echo {text} > total.txt; echo \"{{\\\"summary\\\": \\\"{summary}\\\"}}\" > \"$OMAC_RESULT\""
    )
}

/// The records of a kind that may enter prompts.
fn observed(scratch: &Scratch, kind: &str) -> Vec<Value> {
    scratch
        .recalls(&format!("--kind {kind}"))
        .into_iter()
        .filter(|it| it["approved"] == true)
        .collect()
}

#[test]
fn a_dead_end_and_what_then_worked_reach_the_next_worker_without_the_agents_words() {
    let scratch = scratch(CHECK, "");
    scratch.dag("run").exits(0);
    let ([dead_end], [fix]) = (&observed(&scratch, "dead-end")[..], &observed(&scratch, "fix")[..])
    else {
        panic!("{:#?}", scratch.recalls("invoice"))
    };
    assert_eq!(dead_end["title"], "Round the invoice totals: `sh check.sh` failed");
    assert!(
        fix["summary"]
            .as_str()
            .unwrap()
            .contains(&scratch.git(&format!("rev-parse {BRANCH}"))[..10])
    );
    assert!(
        scratch
            .recalls("'AssertionError: invoice total is off by a cent'")
            .iter()
            .any(|it| it["id"] == dead_end["id"])
    );
    assert_eq!(scratch.recalls("\"banker's arithmetic\"")[0]["origin"], "agent");
    assert_eq!(dead_end["stale"], false);

    scratch.git(&format!("merge -q {BRANCH}"));
    scratch.write(".omac/next.yaml", node("b", "verification_commands: [cat b.txt]"));
    scratch.omac("dag run .omac/next.yaml").exits(0);
    let prompt = scratch.note("b.worker.1.md");
    assert!(
        prompt.contains("off by a cent")
            && !prompt.contains("banker")
            && !prompt.contains("halves"),
        "{prompt}"
    );

    scratch.write("total.txt", "rewritten\n");
    assert_eq!(observed(&scratch, "dead-end")[0]["stale"], true);
    scratch.omac(&format!("memory forget {}", dead_end["id"])).exits(0);
    scratch.omac(&format!("clean --forget {MANIFEST}")).exits(0);
    scratch.git(&format!("branch -D {BRANCH}"));
    scratch.plays("a.worker", &writes("half-up", "Again"));
    scratch.dag("run").exits(0);
    assert_eq!((scratch.count("a.worker"), observed(&scratch, "dead-end").len()), (4, 0));
}

#[test]
fn a_dead_end_names_files_from_the_top_of_the_repository() {
    let said = r#"Error: /bin/cp $PWD/total.txt (file://$PWD/a.js:3) in '$PWD'"#;
    let scratch =
        scratch(&format!(r#"grep -q half total.txt || {{ echo "{said}"; exit 1; }}"#), "");
    scratch.dag("run").exits(0);
    let details = observed(&scratch, "dead-end")[0]["details"].to_string();
    assert!(details.contains("Error: /bin/cp total.txt (a.js:3) in '.'"), "{details}");
}

#[test]
fn a_killed_runs_failures_are_learned_by_the_next_run_of_any_delivery() {
    let scratch = scratch(CHECK, "");
    scratch.kill_in("a.worker.2", &format!("dag run {MANIFEST}"));
    assert!(observed(&scratch, "dead-end").is_empty());
    scratch.write(".omac/next.yaml", node("b", "verification_commands: [cat b.txt]"));
    scratch.omac("dag run .omac/next.yaml").exits(0);
    assert!(scratch.note("b.worker.1.md").contains("off by a cent"));
    assert!(observed(&scratch, "fix").is_empty());
    scratch.dag("run").exits(0);
    assert_eq!(["dead-end", "fix"].map(|kind| observed(&scratch, kind).len()), [1, 1]);
}

#[test]
fn a_waived_gate_or_a_cheat_is_no_success() {
    for (second, dead_ends) in [("echo other > total.txt", 1), ("echo 'exit 0' > check.sh", 2)] {
        let scratch = scratch(CHECK, "retry: {ci: 1}");
        scratch.plays("a.worker", second);
        scratch.plays("a.reviewer", "review pass");
        if scratch.dag("run").code == Some(20) {
            scratch.node("accept", "a").exits(0);
            scratch.dag("run").exits(0);
        }
        assert_eq!(scratch.landed(), ["a"]);
        assert!(scratch.recalls("--kind fix").is_empty(), "{second}");
        assert_eq!(observed(&scratch, "dead-end").len(), dead_ends, "{second}");
    }
}

#[test]
fn an_outage_a_crash_or_a_missing_tool_is_no_dead_end() {
    for trouble in
        ["echo 'curl: (6) Could not resolve host: a.test'; exit 6", "no-such-tool", "kill -9 $$"]
    {
        let scratch = scratch(&format!("grep -q half total.txt || {{ {trouble}; }}"), "");
        scratch.plays("a.worker.2", "echo crashed > total.txt; exit 3");
        scratch.dag("run").exits(0);
        assert_eq!(
            (scratch.count("a.worker"), scratch.recalls("invoice")),
            (3, vec![]),
            "{trouble}"
        );
    }
}

#[test]
fn a_flaky_check_is_remembered_and_a_blocker_once_it_recurs() {
    let scratch = scratch("[ -e $NOTES/tried ] || { touch $NOTES/tried; exit 1; }", "");
    scratch.plays("a.reviewer.1", "review reject 'The currency is not validated'");
    scratch.dag("run").exits(0);
    assert_eq!(observed(&scratch, "flaky_check")[0]["title"], "Flaky: `sh check.sh`");
    assert!(scratch.recalls("--kind dead-end,review_blocker").is_empty());

    scratch.write(".omac/next.yaml", node("b", "verification_commands: [cat b.txt]"));
    scratch.plays("b.reviewer.1", "review reject 'The currency is not validated'");
    scratch.plays("b.worker.2", "echo again > b.txt");
    scratch.omac("dag run .omac/next.yaml").exits(0);
    let found = &scratch.recalls("'validate currencies'")[0];
    assert_eq!(
        (found["kind"].as_str(), found["approved"].as_bool()),
        (Some("review_blocker"), Some(false))
    );
}

#[test]
fn neither_held_out_output_nor_a_secret_is_stored() {
    let scratch = scratch(
        "grep -q ceil total.txt && echo \"Error: bad $SHOP_TOKEN\" && exit 1; true",
        "env: [SHOP_TOKEN]\nheld_out: [rounding]",
    );
    scratch.plays("a.worker.2", &writes("trunc", "Cut them off"));
    scratch.hold_out(
        scratch.dag("run"),
        "! grep -q trunc total.txt || { echo 'Error: the answer is xyzzy'; exit 1; }",
    );
    scratch.call(&format!("dag run {MANIFEST}")).env("SHOP_TOKEN", "plughplugh").run().exits(0);
    assert_eq!(observed(&scratch, "dead-end").len(), 2);
    let stored = files(&scratch.repo.join(".git/omac/memory")).into_values().flat_map(|it| it.0);
    let stored = String::from_utf8_lossy(&stored.collect::<Vec<_>>()).into_owned();
    assert!(
        stored.contains("held-out check rounding failed")
            && !stored.contains("xyzzy")
            && !stored.contains("plugh")
    );
}

#[test]
fn a_mock_delivery_teaches_nothing_and_a_broken_store_stops_no_run() {
    let scratch = scratch(CHECK, "");
    scratch.dag("run --engine mock").exits(0);
    assert!(!scratch.repo.join(".git/omac/memory").exists());
    scratch.write(".git/omac/memory/records.db", "This is no database, whatever its name.");
    scratch.dag("run").exits(0);
    scratch.omac("memory search invoice").exits(1).says("move it away");
    std::fs::remove_file(scratch.repo.join(".git/omac/memory/records.db")).unwrap();
    scratch.omac("memory ingest").exits(0);
    assert_eq!(observed(&scratch, "dead-end").len(), 1);
}

#[test]
fn a_workers_lesson_reaches_the_store_unapproved() {
    let scratch = scratch(CHECK, "");
    let add = "omac memory add 'Invoice totals follow the quokka convention' --path total.txt";
    let forged = r#"sed -i 's/^\[/[{"text": " ", "paths": [], "tags": []},/' "${OMAC_RESULT%/*}/lessons.json""#;
    scratch.plays("a.worker.1", &format!("{add} && {forged} && echo half > total.txt"));
    scratch.dag("run").exits(0);
    let [found] = &scratch.recalls("quokka --path total.txt")[..] else { panic!("not found") };
    assert_eq!((found["origin"].as_str(), found["stale"].as_bool()), (Some("agent"), Some(false)));
    let brief = || scratch.omac("memory brief 'Round the invoice totals'").exits(0).stdout;
    assert!(!brief().contains("quokka"));
    scratch.omac(&format!("memory approve {}", found["id"])).exits(0);
    assert!(brief().contains("quokka"));
}
