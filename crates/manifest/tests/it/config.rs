use std::path::Path;
use std::process::Command;

use omac_manifest::{AutoFix, Config, EngineKind, Runtime};

use crate::{CONFIG, assert_errors, parse_config};

/// Every key of oh-my-multica, of any version.
pub const OLD: &str = "
language: cn
engine: multica
workspace: 010
project: p
workspace_slug: s
engine_extra: {MOCK_AUTO_COMPLETE: 'true', depth: {of: 2}}
roles: {planner: a, orchestrator: a, workers: a, reviewers: [b], acceptor: b}
defaults: {max_parallel: 3, poll_interval: 0.5, coverage_gate: 90}
workflow: {human_in_loop: off, review: Yes, acceptance_doc: true, goal_required: false}
retry: {worker: 0, ci: 1, review: 1, merge: 1, no_submit_runs: 2, environment: 1, capacity_wait_hours: 12}
acceptance: {max_rounds: 3}
ci: {check_command: 'check {pr_url}', timeout_minutes: 30, pending_exit_code: 8}
merge: {command: 'merge {pr_url}', timeout_minutes: 1.5}
reconcile: {full_scan_interval_ticks: 20, full_scan_max_age_seconds: 1800}
review: {node_nits: decide, invalid_evidence_restarts: 2}
plan: {profile: light, light_max_nodes: 12, light_max_business_actions: 20}
defects: {auto_fix: off, per_reporter: 2, per_suspected: 2, max_auto_fixes: auto}
dispatch: {hold_live: true}
";

#[test]
fn nothing_written_is_the_defaults() {
    let (config, notices) = Config::load(Path::new("no/such/config.yaml")).unwrap();
    assert!(notices.is_empty() && config.sandbox.enabled && config.checkout.setup.is_none());
    assert_eq!(
        (config.engine, config.defaults.max_parallel, config.retry.ci),
        (EngineKind::Local, 4, 3)
    );
    for text in ["# later\n", "retry:\ndefaults: {max_parallel: }"] {
        assert_eq!(parse_config(text).unwrap().0, config);
    }
}

#[test]
fn the_sample_loads() {
    let (config, notices) = parse_config(CONFIG).unwrap();
    assert!(notices.is_empty() && !config.sandbox.network);
    assert_eq!(config.agents["ada"].runtime, Some(Runtime::Claude));
    assert_eq!(config.agents["bob"].command, ["./my-agent", "--fast"]);
    assert_eq!(config.roles.workers, ["ada"]);
    assert_eq!((config.limits.tokens, config.limits.agent_seconds), (Some(5_000_000), 3600));
    assert_eq!(config.checkout.setup, Some(Vec::new()));
}

#[test]
fn old_keys_load_and_idle_ones_get_a_notice_each() {
    let subjects = |text: &str| -> Vec<String> {
        let (_, notices) = parse_config(text).unwrap();
        notices.iter().map(|it| it.message.split('`').nth(1).unwrap().to_owned()).collect()
    };
    let idle =
        "defaults.coverage_gate retry.environment reconcile review.invalid_evidence_restarts";
    assert_eq!(subjects(OLD).join(" "), idle);
    let local = OLD.replace("engine: multica", "");
    assert_eq!(
        subjects(&local).join(" "),
        idle.replace("reconcile", "ci.check_command merge.command reconcile")
    );
    let (config, _) = parse_config(&OLD.replace("auto_fix: off", "auto_fix: false")).unwrap();
    assert_eq!((config.workspace.as_deref(), config.defects.auto_fix), (Some("010"), AutoFix::Off));
    assert!(!config.workflow.human_in_loop && config.workflow.review);
}

#[test]
fn a_command_in_one_string_runs_through_the_shell_and_gets_its_arguments() {
    for (keys, printed) in [
        ("command: 'X=1; for n in ${X} 2; do echo $n; done'", "1\n2\n"),
        ("command: \"echo 'a  b'\\n\", args: [--c, $d]", "a  b --c $d\n"),
    ] {
        let (config, _) = parse_config(&format!("agents: {{a: {{{keys}}}}}")).unwrap();
        let agent = &config.agents["a"];
        let output =
            Command::new(&agent.command[0]).args(&agent.command[1..]).args(&agent.args).output();
        assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), printed);
    }
}

#[test]
fn mistakes_are_named() {
    for (text, part) in [
        ("- a", "the file must be a map"),
        ("engine: cloud", "one of local, multica, mock"),
        ("limit: {cost_usd: 1}", "`limit` is an unknown key; did you mean `limits`?"),
        ("retry: {ci: true}", "`retry.ci` must be a whole number"),
        ("retry: {ci: -1}", "`retry.ci` must be a whole number"),
        ("retry: {ci: 1.5}", "`retry.ci` must be a whole number"),
        ("defaults: {max_parallel: 0}", "at least 1"),
        ("defaults: {max_parallel: many}", "whole number"),
        ("limits: {cost_usd: $20}", "must be a number, but is `$20`"),
        ("limits: {cost_usd: -1}", "from 0 to"),
        ("limits: {check_seconds: 0}", "from 1 to"),
        ("sandbox: {enabled: maybe}", "true or false"),
        ("checks: ['']", "`checks[0]` is empty"),
        ("env: [A=b]", "name of a variable"),
        ("protected_paths: ['']", "`protected_paths[0]` is empty"),
        ("protected_paths: ['ci/{a,b']", "not a valid glob"),
        (
            r"protected_paths: ['app/\[id\]/*', 'ci\run']",
            "`protected_paths[1]` would protect nothing",
        ),
        ("protected_paths: [../ci]", "would protect nothing"),
        ("protected_paths: ['!ci']", "would protect nothing"),
        ("defects: {max_auto_fixes: some}", "or `auto`"),
        ("agents: {a: {model: m}}", "needs `runtime` or `command`"),
        ("agents: {a: {runtime: acp}}", "`agents.a.command` is missing"),
        ("agents: {-a: {command: x}}", "starts with `-`"),
        ("agents: {a: {command: x, prices: {input: 1}}}", "prices.output` is missing"),
        ("agents: {a: {command: x, fallback: zed}}", "`zed`, which is not an agent"),
        ("agents: {a: {command: x, fallback: a}}", "loop: a -> a"),
        (
            "agents: {a: {command: x, escalate_to: b}, b: {command: x, escalate_to: a}}",
            "loop: a -> b -> a",
        ),
    ] {
        assert_errors(parse_config(text), &[part]);
    }
    for path in ["/etc", "a/../..", ".", "./.git/hooks", "~/x", "''"] {
        assert_errors(
            parse_config(&format!("checkout: {{keep: [{path}]}}")),
            &["inside the repository"],
        );
    }
}
