//! The page in a real Chromium. Each test sets a project up, and a script in `visits` then does
//! what a person would.

use serde_json::json;

use super::chromium::Chromium;
use super::{serve, stopped};
use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{MANIFEST, Scratch};

/// Markup of each kind that could run, load or restyle something, and what would hide text.
const HOSTILE: &str = "</script><img src=x onerror=alert(1)><svg onload=alert(2)>\"'><style>*{display:none}</style><!--";
const ESCAPES: &str = "\x1b[31m\u{202e}";
/// Each `_` stands for that markup.
const DESIGN: &str =
    "# design:_\n[a](javascript:alert(1)) `span:_` **_**\n|a|\n|-|\n|cell:_|b|\n```\nfence:_";

impl Chromium {
    /// Runs the test again with only loopback, where this gives `Some`.
    fn isolated() -> Option<Self> {
        let Some(chromium) = Self::find() else {
            eprintln!("skipped: {}", Self::NEEDS);
            return None;
        };
        omac_testkit::isolate(&[]).and(Some(chromium))
    }

    fn visit(&self, scratch: &Scratch, script: &str, arguments: &[&str]) {
        let script = format!("{}/tests/it/web/visits/{script}", env!("CARGO_MANIFEST_DIR"));
        let mut call = scratch.program(self.node.to_str().unwrap()).args([script]).args(arguments);
        call.command.envs(self.variables());
        call.run().exits(0).says("The visit has ended");
    }
}

/// Exports the delivery, and gives the page's address.
fn exported(scratch: &Scratch) -> String {
    scratch.omac(&format!("web {MANIFEST} --export ../page.html")).exits(0);
    format!("file://{}/page.html", scratch.root.display())
}

#[test]
fn a_delivery_is_followed_from_before_it_exists_to_its_receipt() {
    let Some(browser) = Chromium::isolated() else { return };
    let worker = format!(
        r#"echo "Reading $OMAC_NODE"; pause $OMAC_NODE; echo "Writing $OMAC_NODE"
        pause $OMAC_NODE.written; {WRITE}; echo '{{"usage": {{"cost_usd": 0.5}}}}' > "$OMAC_RESULT""#
    );
    let scratch = Scratch::delivering("a b:a", &worker, Some(APPROVE), "");
    std::fs::rename(scratch.repo.join(MANIFEST), scratch.notes.join("feature.yaml")).unwrap();
    let (web, server) = serve(&scratch, "--refresh 1");
    browser.visit(&scratch, "following.cjs", &[&web.link, &server.id().to_string()]);
}

#[test]
fn a_failed_node_is_read_on_the_served_page_and_on_the_exported_one() {
    let Some(browser) = Chromium::isolated() else { return };
    let scratch = stopped();
    let (web, _server) = serve(&scratch, "");
    browser.visit(&scratch, "failure.cjs", &[&web.link, &exported(&scratch)]);
}

#[test]
fn the_keyboard_reaches_everything() {
    let Some(browser) = Chromium::isolated() else { return };
    let scratch = stopped();
    scratch.omac("memory add 'The importer reads drafts at night'").exits(0);
    let (web, _server) = serve(&scratch, "");
    browser.visit(&scratch, "keys.cjs", &[&web.link]);
}

#[test]
fn a_thousand_nodes_can_be_searched_and_scrolled() {
    let Some(browser) = Chromium::isolated() else { return };
    let scratch = Scratch::new();
    scratch.config("engine: mock\nengine_extra: {OMAC_MOCK_FAIL_KEYS: n900}");
    let node = |n: usize| {
        let needs = Vec::from_iter(n.checked_sub(20).map(|it| format!("n{it}")));
        json!({"id": format!("n{n}"), "blocked_by": needs})
    };
    scratch.manifest(&json!({"nodes": Vec::from_iter((0..1000).map(node))}).to_string());
    scratch.dag("run").exits(20);
    let (web, _server) = serve(&scratch, "");
    browser.visit(&scratch, "large.cjs", &[&web.link]);
}

#[test]
fn hostile_text_in_every_field_stays_text() {
    let Some(browser) = Chromium::isolated() else { return };
    let scratch = Scratch::new();
    // Each field starts with its own name, by which the visit finds it.
    let text = |field: &str| format!("{field}:{HOSTILE}");
    let note = |name: &str, text: String| scratch.write(scratch.notes.join(name), text);
    for field in ["transcript", "diff", "output"] {
        note(field, format!("{}{ESCAPES}\n", text(field)));
    }
    note("summary", json!({"summary": text("summary") + ESCAPES}).to_string());
    note("question", json!({"blocked": text("question") + ESCAPES}).to_string());
    let quoted = |field| json!(text(field)).to_string().trim_matches('"').to_owned();
    ["blocker", "nit"].into_iter().for_each(|field| note(field, quoted(field)));
    let worker = r#"cat "$NOTES/transcript"
        case $OMAC_NODE in
        asks) cp "$NOTES/question" "$OMAC_RESULT" ;;
        cheats) echo > 'finding:<img src=x onerror=alert(1)>.lock' ;;
        *) { cat "$NOTES/diff"; echo $OMAC_ATTEMPT; } > 'path:<img src=x onerror=alert(1)>'
           cp "$NOTES/summary" "$OMAC_RESULT" ;;
        esac"#;
    let reviewer = r#"if [ $OMAC_ATTEMPT = 1 ]; then review reject "$(cat "$NOTES/blocker")"
        else review pass-with-nits "$(cat "$NOTES/nit")"; fi"#;
    let more = json!({"note": text("config")});
    let more = format!("retry: {{ci: 0}}\nprotected_paths: ['*.lock']\nengine_extra: {more}");
    scratch.team(worker, Some(reviewer), &more);

    let check = format!("cat \"$NOTES/output\" # {}", text("command"));
    let contract = json!({
        "objective": text("objective"), "non_goals": [text("non-goal")],
        "verification_commands": [check],
    });
    let plain =
        |id| json!({"id": id, "contract": {"objective": "o", "verification_commands": ["true"]}});
    let first = json!({"id": text("id") + "\u{202e}", "title": text("title") + ESCAPES, "contract": contract});
    let meta = json!({"name": "feature", "title": text("goal"), "design_file": "design.md"});
    let nodes = [first, plain("asks"), plain("cheats"), plain("waits")];
    scratch.manifest(&json!({"meta": meta, "nodes": nodes}).to_string());
    scratch.write("design.md", DESIGN.replace('_', HOSTILE));
    let action = json!({
        "step": text("step"), "how": text("how"), "expected": text("expected"), "run": "true",
    });
    let flows = json!({"flows": [{"id": "flow", "name": text("flow"), "actions": [action]}]});
    scratch.write(".omac/feature.acceptance.yaml", flows.to_string());
    scratch.write(".omac/file:<img src=x onerror=alert(1)>.yaml", crate::harness::nodes("a"));
    scratch.call("node hold").args([MANIFEST, "waits", "--reason", &text("reason")]).run().exits(0);
    scratch.call("memory add").args([format!("lesson {}", text("memory"))]).run().exits(0);
    scratch.dag("run").exits(20);
    let (web, _server) = serve(&scratch, MANIFEST);
    browser.visit(&scratch, "hostile.cjs", &[HOSTILE, &web.link, &exported(&scratch)]);
}
