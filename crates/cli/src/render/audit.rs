//! What `omac audit` prints.

use std::collections::BTreeMap;

use omac_runtime::audit::{Audit, Finding, Level};
use serde_json::{Value, json};

use super::count;
use super::sarif::{location, log, message, result, rule, suppress};
use super::verify::line;

/// How many findings are shown to a person.
const SHOWN: usize = 200;

pub fn table(audit: &Audit) -> String {
    let mut text = String::new();
    let shown = &audit.findings[..audit.findings.len().min(SHOWN)];
    for (index, it) in shown.iter().enumerate() {
        let (level, place) = (it.level.name(), line(&it.file));
        text +=
            &format!("{level:<9}{place}:{} ({}): {}\n", it.line, it.rule.id(), line(&it.message));
        if shown.get(index + 1).is_none_or(|next| (next.rule, next.level) != (it.rule, it.level)) {
            text += &format!("{:<9}Fix: {}\n\n", "", it.fix);
        }
    }
    if audit.findings.len() > SHOWN {
        text += &format!("{} more: `--output json` lists them.\n", audit.findings.len() - SHOWN);
    }
    text + &summary(audit)
}

fn summary(audit: &Audit) -> String {
    let mut read = count(audit.files.len(), "file");
    if let Some(calls) = audit.calls {
        read = format!("{} in {read}", count(calls, "MCP call"));
    }
    let levels = audit.findings.chunk_by(|one, other| one.level == other.level);
    let levels: Vec<_> =
        levels.map(|all| format!("{} {}", all.len(), all[0].level.name())).collect();
    let mut text = match audit.findings.len() {
        0 => format!("No findings in {read}."),
        all => format!("{} in {read}: {}.", count(all, "finding"), levels.join(", ")),
    };
    for (number, why) in [
        (audit.omitted, "of the same kinds left out"),
        (audit.ignored.len(), "ignored by the config"),
    ] {
        text.extend((number > 0).then(|| format!(" {number} more {why}.")));
    }
    match audit.fail_on.map(Level::name) {
        Some(level) if !audit.passed => format!("{text} Failed, with --fail-on {level}."),
        Some(level) if !audit.findings.is_empty() => {
            format!("{text} None reaches --fail-on {level}.")
        }
        _ => text,
    }
}

pub fn sarif(audit: &Audit) -> Value {
    let all = audit.findings.iter().chain(&audit.ignored);
    let fixes: BTreeMap<_, _> = all.map(|it| (it.rule.id(), it.fix)).collect();
    let rules = fixes.into_iter().map(|(id, fix)| {
        let mut rule = rule(&id);
        rule["help"] = message(fix);
        rule
    });
    let ignored = audit.ignored.iter().map(finding).map(|mut result| {
        suppress(&mut result, "The config's audit.ignore accepts it");
        result
    });
    let results = audit.findings.iter().map(finding).chain(ignored).collect();
    log(rules.collect(), results, &[], json!({"passed": audit.passed, "summary": summary(audit)}))
}

fn finding(it: &Finding) -> Value {
    let text = format!("{}. {}", line(&it.message), it.fix);
    let mut result = result(&it.rule.id(), &text, location(&it.file, it.line.try_into().ok()));
    result["level"] = match it.level {
        Level::Low => "note",
        Level::Medium => "warning",
        _ => "error",
    }
    .into();
    result["properties"] = json!({"level": it.level});
    result
}
