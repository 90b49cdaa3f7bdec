//! One goal, before and after, for people.

use std::fmt::Write;

use omac_core::evidence::{CheckResult, Verdict};
use omac_engines::git::FileChange;
use omac_runtime::goal::{GoalView, PlanView, Standing};
use omac_runtime::view::Snapshot;

use super::{count, facts, finding, findings, usage};

/// How many paths fit on a screen with the rest.
const PATHS: usize = 12;
const GOAL_CHARS: usize = 66;

/// The first of `lines`, and how many more there are.
fn first(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = lines.len().checked_sub(PATHS).filter(|more| *more > 0);
    lines.take(PATHS).chain(more.map(|more| format!("and {more} more"))).collect()
}

pub fn uncommitted(paths: &[String]) -> String {
    let paths = first(paths.iter().map(|path| path.escape_debug().to_string()));
    format!("You have uncommitted changes:\n  {}", paths.join("\n  "))
}

pub fn plan(plan: &PlanView<'_>) -> String {
    let mut goal: String =
        plan.goal.lines().next().unwrap_or("").chars().take(GOAL_CHARS).collect();
    goal.extend((goal.len() < plan.goal.len()).then_some("..."));
    let edits = match plan.include_dirty {
        Some(true) => ", with your uncommitted changes",
        Some(false) if !plan.uncommitted.is_empty() => ", without your uncommitted changes",
        _ => "",
    };
    let resumed = if plan.standing == Standing::Resumed { " (resumed)" } else { "" };
    let agents = [
        plan.planner.map(|name| format!("{name} plans")),
        Some(format!("{} works", plan.worker)),
        Some(format!("{} reviews", plan.reviewer.unwrap_or("nobody"))),
    ];
    let limits = [
        plan.max_iterations.map(|most| count(most as usize, "iteration")),
        plan.max_cost_usd.map(|most| format!("${most}")),
        plan.max_wall_seconds.map(|most| format!("{most} s")),
    ];
    let listed =
        |parts: [Option<String>; 3]| Vec::from_iter(parts.into_iter().flatten()).join(", ");
    facts([
        ("Goal", goal),
        ("Branch", format!("{}{resumed}", plan.branch)),
        ("From", format!("{}{edits}", plan.from)),
        ("Agents", listed(agents)),
        ("Setup", plan.setup.join("\n")),
        ("Checks", plan.verify.join("\n")),
        ("Limits", listed(limits)),
    ])
}

pub fn dry_run(view: &PlanView<'_>) -> String {
    let mut text = plan(view);
    text.push_str(match view.standing {
        Standing::Finished => "\nThis goal is finished, so no agent would run.\n",
        Standing::Merged => "\nThis goal is merged. It would be done anew only if a check fails.\n",
        _ => "",
    });
    if view.include_dirty.is_none() {
        let changes = uncommitted(view.uncommitted);
        let _ =
            writeln!(text, "\n{changes}\nA run would ask, or need --include-dirty or --from-head.");
    }
    text + "\nDry run: nothing was run or written."
}

pub fn ending(view: &GoalView<'_>, snapshot: &Snapshot) -> String {
    let is_over = view.run.state == "converged";
    if is_over && (snapshot.state.policy().simulated || view.run.done.is_empty()) {
        return super::dag::delivered(snapshot);
    }
    let (branch, iterations) = (&view.branch, count(view.iterations as usize, "iteration"));
    let headline = match view.commit {
        _ if view.already_finished => format!("Already done, on {branch}. No agent was run."),
        _ if is_over => format!("Done in {iterations}, on {branch}"),
        Some(commit) => {
            format!("Not done after {iterations}. The work so far is commit {}.", commit.short())
        }
        None => "Not done.".into(),
    };
    let excused = view.run.targets.iter().flat_map(|target| target.excused);
    let is_waived = |result: &CheckResult| excused.clone().any(|it| it.command == result.command);
    let checks: Vec<_> = view.checks.iter().map(|it| check(it, is_waived(it))).collect();
    let review = match (view.review, view.reviewer.as_deref()) {
        (Some(review), reviewer) => {
            let verdict = if review.verdict == Verdict::Reject { "rejected" } else { "passed" };
            let by = format!("{verdict} by {}", reviewer.unwrap_or("its reviewer"));
            [vec![by], first(findings(review).into_iter())].concat().join("\n")
        }
        (None, _) if is_over => "none".into(),
        (None, _) => String::new(),
    };
    let seen = view.inspection.filter(|_| is_over);
    let doubts = seen.iter().flat_map(|seen| &seen.findings).map(|it| it.to_string());
    let facts = facts([
        ("Changed", diffstat(view.changes)),
        ("Checked", checks.join("\n")),
        ("Proof", seen.map(|seen| finding::proof(&seen.proof)).unwrap_or_default()),
        ("Accepted", first(doubts.collect::<Vec<_>>().into_iter()).join("\n")),
        ("Review", review),
        ("Cost", usage(view.run.usage).unwrap_or_else(|| "none reported".into())),
    ]);
    let next = match view.merge_command {
        Some(command) if view.includes_dirty => {
            format!("To merge it, along with a commit of your own changes:\n  {command}")
        }
        Some(command) => format!("To merge it:\n  {command}"),
        None if view.merged => "Your current branch has it.".into(),
        None if view.iterations == 0 => String::new(),
        None => format!("To see every attempt:\n  {}", view.show_command),
    };
    let receipt =
        is_over.then(|| format!("For its receipt:\n  {}\n", super::receipt::hint(snapshot)));
    format!("\n{headline}\n\n{facts}\n{}{next}", receipt.unwrap_or_default())
}

fn diffstat(changes: &[FileChange]) -> String {
    if changes.is_empty() {
        return String::new();
    }
    let lines = |added: u64, removed: u64| format!("+{added} -{removed}");
    let size =
        |it: &FileChange| it.added.zip(it.removed).map_or("binary".into(), |it| lines(it.0, it.1));
    let width = changes.iter().take(PATHS).map(|it| size(it).len()).max().unwrap_or(0);
    let files =
        first(changes.iter().map(|it| format!("{:width$}  {}", size(it), it.path.escape_debug())));
    let sum = |of: fn(&FileChange) -> Option<u64>| changes.iter().filter_map(of).sum();
    let total = lines(sum(|it| it.added), sum(|it| it.removed));
    format!("{}, {total}\n{}", count(changes.len(), "file"), files.join("\n"))
}

fn check(result: &CheckResult, waived: bool) -> String {
    let word = if result.passed() { "pass" } else { "FAIL" };
    let notes = [
        result
            .tests
            .map(|it| format!("{} of {} tests", it.passed, it.passed + it.failed + it.skipped)),
        Some(format!("{:.1} s", result.millis as f64 / 1000.0)),
        result.flaky.then(|| "flaky: it failed once".into()),
        waived.then(|| "waived".into()),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    format!("{word}  {} ({})", result.command.trim(), notes.join(", "))
}
