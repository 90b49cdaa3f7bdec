//! The rules of a config.

use std::collections::HashMap;
use std::path::{Component, Path};

use super::{AgentConfig, Config, EngineKind, Runtime, Via};
use crate::diagnostic::{did_you_mean, quote};
use crate::lint;
use crate::yaml::{Report, at};

/// A year. Longer limits are mistakes, and would overflow clocks.
const MOST_SECONDS: u64 = 365 * 24 * 3600;

/// Reads the config and checks every key that is written.
pub(super) fn read(report: &mut Report<'_>) -> Config {
    let config: Config = report.read(&[], None);
    numbers(&config, report);
    lists(&config, report);
    super::guard::check(&config, report);
    for (name, agent) in &config.agents {
        if let Some(problem) = lint::bad_name(name) {
            report.error(at!["agents", name.as_str()], format!("has a name that {problem}"));
        }
        if let Some(program) = agent.command.first() {
            report.require(at!["agents", name.as_str(), "command"], program);
        }
        let Some(prices) = agent.prices else { continue };
        let cached = prices.cached_input.unwrap_or_default();
        for (key, price) in
            [("input", prices.input), ("output", prices.output), ("cached_input", cached)]
        {
            if price < 0.0 {
                report.error(at!["agents", name.as_str(), "prices", key], "must not be negative");
            }
        }
    }
    successors(&config, report, "escalate_to", |agent| agent.escalate_to.as_deref());
    successors(&config, report, "fallback", |agent| agent.fallback.as_deref());
    landing(&config, report);
    config
}

fn landing(config: &Config, report: &mut Report<'_>) {
    let Config { landing, ci, merge, .. } = config;
    report.require(at!["landing", "remote"], &landing.remote);
    let via = landing.via.or((config.engine == EngineKind::Local).then_some(Via::Local));
    if config.engine == EngineKind::Multica && via == Some(Via::Local) {
        report
            .error(at!["landing", "via"], "cannot be `local` with the multica engine")
            .help("its agents work on other machines; use `push` or `pull-request`");
    }
    for (path, command) in [
        (at!["landing", "open_command"], &landing.open_command),
        (at!["ci", "check_command"], &ci.check_command),
        (at!["merge", "command"], &merge.command),
    ] {
        if command.is_some() && via.is_some_and(|via| via != Via::PullRequest) {
            report
                .notice(path, "has no effect without `landing.via: pull-request`")
                .help("list the commands that every change must pass under `checks`");
        }
    }
    if ci.pending_exit_code.is_some_and(|code| !(1..=255).contains(&code)) {
        report.error(at!["ci", "pending_exit_code"], "must be from 1 to 255");
    }
}

/// Checks for keys that are missing, as they are while an agent is set up one key at a time.
pub(super) fn agents_are_complete(config: &Config, report: &mut Report<'_>) {
    for (name, agent) in &config.agents {
        let path = at!["agents", name.as_str()];
        match agent.runtime {
            // There an entry adds `prices` or a stand-in to an agent of the workspace.
            _ if config.engine == EngineKind::Multica => {}
            None if agent.command.is_empty() => report
                .error(path, "needs `runtime` or `command`")
                .help("for example `runtime: claude`, or `command: [./my-agent]`"),
            Some(Runtime::Acp) if agent.command.is_empty() => report
                .missing(at![path; "command"])
                .help("`runtime: acp` needs the program to start"),
            _ => {}
        }
        for key in ["input", "output"] {
            if agent.prices.is_some() && report.tree.scalar(at![path; "prices", key]).is_none() {
                report.missing(at![path; "prices", key]);
            }
        }
    }
}

fn numbers(config: &Config, report: &mut Report<'_>) {
    let Config { limits, plan, retry, defaults, .. } = config;
    for (section, key, is_zero) in [
        ("defaults", "max_parallel", defaults.max_parallel == 0),
        ("retry", "no_submit_runs", retry.no_submit_runs == 0),
        ("acceptance", "max_rounds", config.acceptance.max_rounds == 0),
        ("plan", "light_max_nodes", plan.light_max_nodes == 0),
        ("plan", "light_max_business_actions", plan.light_max_business_actions == 0),
    ] {
        if is_zero {
            report.error(at![section, key], "must be at least 1");
        }
    }
    for (section, key, seconds) in [
        ("limits", "agent_seconds", limits.agent_seconds),
        ("limits", "check_seconds", limits.check_seconds),
        ("limits", "idle_seconds", limits.idle_seconds),
        ("landing", "lease_seconds", config.landing.lease_seconds),
    ] {
        if !(1..=MOST_SECONDS).contains(&seconds) {
            report.error(at![section, key], format!("must be from 1 to {MOST_SECONDS}"));
        }
    }
    for (section, key, value) in [
        ("limits", "cost_usd", limits.cost_usd),
        ("defaults", "poll_interval", Some(defaults.poll_interval)),
        ("retry", "capacity_wait_hours", Some(retry.capacity_wait_hours)),
        ("ci", "timeout_minutes", config.ci.timeout_minutes),
        ("ci", "start_seconds", config.ci.start_seconds),
        ("merge", "timeout_minutes", config.merge.timeout_minutes),
    ] {
        if value.is_some_and(|value| !(0.0..=1e9).contains(&value)) {
            report.error(at![section, key], "must be from 0 to 1000000000");
        }
    }
    let fixes = &config.defects.max_auto_fixes;
    if !fixes.is_u64() && fixes != "auto" {
        report.error(at!["defects", "max_auto_fixes"], "must be a whole number or `auto`");
    }
}

fn lists(config: &Config, report: &mut Report<'_>) {
    let Config { checkout, roles, .. } = config;
    lint::commands(report, at!["checks"], &config.checks);
    lint::commands(report, at!["checkout", "setup"], checkout.setup.as_deref().unwrap_or_default());
    lint::no_blanks(report, at!["roles", "workers"], &roles.workers);
    lint::no_blanks(report, at!["roles", "reviewers"], &roles.reviewers);
    lint::no_blanks(report, at!["sandbox", "writable"], &config.sandbox.writable);
    for (key, paths) in [("copy", &checkout.copy), ("keep", &checkout.keep)] {
        for (index, _) in paths.iter().enumerate().filter(|(_, path)| !is_inside(path)) {
            report
                .error(at!["checkout", key, index], "must be a path inside the repository")
                .help("write it relative to the repository's root, without `..` or `.git`");
        }
    }
    let protected = &config.protected_paths;
    lint::no_blanks(report, at!["protected_paths"], protected);
    lint::globs(report, at!["protected_paths"], protected);
    for (index, _) in protected.iter().enumerate().filter(|(_, path)| matches_nothing(path)) {
        report.error(at!["protected_paths", index], "would protect nothing").help(
            "write it from the repository's top, with `/` between folders and no `..` or `!`",
        );
    }
    for (index, name) in config.env.iter().enumerate() {
        if name.is_empty() || name.contains(|c: char| "=$\0".contains(c) || c.is_whitespace()) {
            report
                .error(at!["env", index], "must be the name of a variable")
                .help("write only the name; the value comes from omac's environment");
        }
    }
}

fn matches_nothing(pattern: &str) -> bool {
    // Before anything else, a backslash is a glob's escape.
    let mut after_backslashes = pattern.split('\\').skip(1);
    pattern.starts_with('!')
        || pattern.starts_with("~/")
        || pattern.split('/').any(|part| part == "..")
        || after_backslashes.any(|rest| !rest.starts_with(['[', ']', '{', '}']))
}

fn is_inside(path: &str) -> bool {
    let mut parts =
        Path::new(path).components().filter(|part| *part != Component::CurDir).peekable();
    !path.trim().is_empty()
        && !path.starts_with("~/")
        && parts.peek().is_some()
        && parts.all(
            |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")),
        )
}

/// Following `key` from agent to agent must stay among the agents and come to an end.
fn successors(
    config: &Config,
    report: &mut Report<'_>,
    key: &str,
    next: impl Fn(&AgentConfig) -> Option<&str>,
) {
    let mut reached_from = HashMap::new();
    for start in config.agents.keys() {
        let mut walk = Vec::new();
        let mut name = start.as_str();
        while !reached_from.contains_key(name) {
            reached_from.insert(name, start);
            walk.push(name);
            let Some(successor) = config.agents.get(name).and_then(&next) else { break };
            let path = at!["agents", name, key];
            if !config.agents.contains_key(successor) && config.engine != EngineKind::Multica {
                let names = config.agents.keys().map(String::as_str).take(100);
                report
                    .error(path, format!("names {}, which is not an agent", quote(successor)))
                    .help(did_you_mean(successor, names).unwrap_or("add it under `agents`".into()));
                break;
            }
            if reached_from.get(successor) == Some(&start) {
                report
                    .error(path, format!("makes a loop: {} -> {successor}", walk.join(" -> ")))
                    .help("the last agent must name none");
            }
            name = successor;
        }
    }
}
