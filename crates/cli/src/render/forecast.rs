//! A forecast, for people.

use omac_runtime::forecast::{Forecast, Outlook};
use omac_runtime::text::duration;

use super::{count, facts};
use crate::output::table;

/// How many nodes of the critical path are named.
const NAMED: usize = 12;

pub fn page(forecast: &Forecast, cap: Option<f64>) -> String {
    let Forecast { expected, basis, critical_path: path, .. } = forecast;
    let [median, p90, cost, cost_p90] = cells(expected);
    let mut cost = match expected.cost_usd {
        Some(_) => format!("{cost}, and 9 in 10 under {cost_p90}"),
        None => "not known; give --agent-cost".into(),
    };
    let over = cap.filter(|&cap| expected.cost_usd.is_some_and(|it| it.p90 > cap));
    cost.extend(over.map(|cap| format!("; the cap of ${cap} may stop it")));
    let mut named = path.iter().take(NAMED).map(String::as_str).collect::<Vec<_>>().join(" > ");
    named.extend(path.len().checked_sub(NAMED + 1).map(|more| format!(" > {} more", more + 1)));
    let from = match basis.source {
        "defaults" => "made-up defaults, since nothing has run here yet".into(),
        "flags" => "your flags".into(),
        source => format!("{source} ({} of agents)", count(basis.agent_runs, "run")),
    };
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let (fail, reject) = (percent(basis.fail_rate), percent(basis.reject_rate));
    let lines = facts([
        ("Time", format!("{median}, and 9 in 10 under {p90}")),
        ("Cost", cost),
        ("Stops", format!("{} of runs need a decision", percent(expected.needs_person))),
        (
            "Path",
            format!("{named} is the critical one ({})", duration(forecast.critical_path_seconds)),
        ),
        ("Basis", from),
        ("Rework", format!("{fail} of changes fail their checks, {reject} of reviews reject")),
    ]);
    let rows = forecast.by_max_parallel.iter().map(|it| {
        let mark = if it.max_parallel == expected.max_parallel { " (now)" } else { "" };
        let [median, p90, cost, cost_p90] = cells(it);
        [format!("{}{mark}", it.max_parallel), median, p90, cost, cost_p90]
    });
    format!(
        "{}, simulated {}\n\n{lines}\n{}",
        count(forecast.nodes, "node"),
        count(expected.runs as usize, "time"),
        table(["MAX_PARALLEL", "TIME", "P90", "COST", "P90"], rows),
    )
}

fn cells(outlook: &Outlook) -> [String; 4] {
    let costs = outlook.cost_usd.map(|it| [it.median, it.p90].map(|usd| format!("${usd:.2}")));
    let [cost, cost_p90] = costs.unwrap_or_default();
    [duration(outlook.seconds.median), duration(outlook.seconds.p90), cost, cost_p90]
}
