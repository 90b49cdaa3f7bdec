//! The live board in a real terminal, following from another, and drawing the graph.

use serde_json::Value;

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{Scratch, nodes, wait_until};

const HOSTILE: &str = r"printf 'first\n\033[2J\033]0;owned\007half way\n'";

/// A tmux of its own, with one window of 80 columns and 24 lines.
struct Terminal<'a>(&'a Scratch);

impl<'a> Terminal<'a> {
    fn running(scratch: &'a Scratch, line: &str) -> Option<Self> {
        if !scratch.link("tmux") {
            eprintln!("skipped: tmux is not installed");
            return None;
        }
        let (terminal, line) = (Self(scratch), format!("{line}; echo \"exit $?\"; sleep 600"));
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", &line]);
        Some(terminal)
    }

    fn tmux(&self, args: &[&str]) -> String {
        let tmux = self.0.program("tmux").args(["-u", "-f", "/dev/null", "-S"]);
        tmux.args([self.0.root.join("tmux")]).args(args).run().stdout
    }

    /// The screen with its colours, once it shows `text`.
    fn showing(&self, text: &str) -> String {
        wait_until(text, || self.tmux(&["capture-pane", "-p"]).contains(text));
        self.tmux(&["capture-pane", "-p", "-e"])
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

/// `a` lands, and then `b` prints something and waits.
fn paused() -> Scratch {
    let worker = format!(
        r#"{WRITE}; [ $OMAC_NODE != b ] || {{ {HOSTILE}; pause b; printf last; }}
        echo '{{"usage": {{"cost_usd": 0.5}}}}' > "$OMAC_RESULT""#
    );
    Scratch::delivering("a b:a", &worker, None, "limits: {cost_usd: 20}")
}

fn go(scratch: &Scratch) {
    scratch.write(scratch.notes.join("b.go"), "");
}

#[test]
fn a_run_in_a_terminal_shows_a_board_and_takes_it_away() {
    let scratch = paused();
    let Some(terminal) = Terminal::running(&scratch, "omac dag run") else { return };
    terminal.showing("half way");
    let screen = terminal.showing(" left");
    for part in ["a: landed on", "working", "1 of 2 done", "$0.50 of $20.00 spent", "\x1b[36m"] {
        assert!(screen.contains(part), "{part}: {screen}");
    }
    assert!(!terminal.tmux(&["display", "-p", "#T"]).contains("owned"));
    go(&scratch);
    let screen = terminal.showing("exit 0");
    assert!(screen.contains("b: landed on") && !screen.contains(['█', '─']), "{screen}");
}

#[test]
fn another_terminal_shows_the_same_without_colour_and_a_pipe_gets_lines() {
    let scratch = paused();
    let run = scratch.call("dag run").spawn();
    scratch.await_note("b.waiting");
    let [lines, json] = ["table", "json"]
        .map(|it| scratch.call(&format!("dag status --watch --output {it}")).spawn());
    let follow = scratch.call("node show b --follow").spawn();
    let terminal = Terminal::running(&scratch, "NO_COLOR=1 omac dag status --watch");
    if let Some(terminal) = &terminal {
        let screen = terminal.showing("half way");
        assert!(screen.contains("1 of 2 done") && !screen.contains('\x1b'), "{screen}");
    }
    wait_until("all have begun", || {
        [&lines, &json, &follow].iter().all(|it| !it.stdout().is_empty())
    });
    go(&scratch);
    assert!(!run.wait().exits(0).stderr.contains('\x1b'));
    terminal.inspect(|it| drop(it.showing("exit 0")));
    assert!(lines.wait().exits(0).stdout.starts_with("1 of 2 done, 1 running: b in_progress\n"));
    let last: Value =
        serde_json::from_str(json.wait().exits(0).stdout.lines().last().unwrap()).unwrap();
    assert_eq!(last["progress"]["converged"], true);
    let followed = follow.wait().exits(0).stdout;
    insta::assert_snapshot!(followed);
    assert_eq!(scratch.omac("node show b --follow").exits(0).stdout, followed);
}

#[test]
fn following_a_node_shows_that_the_integrity_gates_stopped_it() {
    let more = "protected_paths: [README.md]\nretry: {ci: 0}";
    let scratch = Scratch::delivering("a", &format!("{WRITE}; echo >> README.md"), None, more);
    scratch.dag("run").exits(20);
    let followed = scratch.omac("node show a --follow").exits(0).stdout;
    assert!(followed.ends_with("== integrity gates: failed\n== a is blocked\n"), "{followed}");
}

#[test]
fn the_only_manifest_can_be_left_out() {
    let scratch = Scratch::delivering("a", WRITE, Some(APPROVE), "");
    scratch.write(".omac/feature.acceptance.yaml.bak", "flows: []");
    for line in [
        "dag check --no-review",
        "node hold a",
        "node release a",
        "dag run",
        "dag log",
        "defect list",
        "node show a",
    ] {
        scratch.omac(line).exits(0);
    }
    scratch.omac("dag status ''").exits(1);
    scratch.write(".omac/other.yaml", nodes("b"));
    scratch.omac("dag run").exits(1).says(".omac/feature.yaml, .omac/other.yaml");
    Scratch::new().omac("dag status").exits(1).says("there is no manifest in .omac");
}

#[test]
fn the_graph_is_drawn_for_mermaid_and_graphviz_whatever_its_ids() {
    let scratch = Scratch::delivering("end b:end", WRITE, None, "");
    scratch.dag("run").exits(0);
    let odd = r#"- {id: 'x"];<b>\', blocked_by: [b], contract: {objective: X, verification_commands: [x]}}"#;
    scratch.manifest(&format!("{}  {odd}\n", nodes("end b:end")));
    let drawn = ["mermaid", "dot"]
        .map(|it| scratch.omac(&format!("dag show --output {it}")).exits(0).stdout);
    insta::assert_snapshot!(drawn.join("\n"));
    if !scratch.link("dot") {
        return eprintln!("skipped in part: Graphviz is not installed");
    }
    let svg = scratch.program("dot").args(["-Tsvg"]).input(&drawn[1]).run().exits(0);
    assert_eq!(svg.says(r">x&quot;];&lt;b&gt;\</text>").stderr, "");
}
