//! Whether a commit's GitHub Actions workflows will run on a pull request.

use omac_evidence::Oid;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::git::{self, Repository};

const FOLDER: &str = ".github/workflows";

/// How sure it is that a request gets checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Odds {
    None,
    /// It depends on something that is not worked out here, such as a filter on paths.
    Possible,
    Certain,
}

/// For a request from `branch` to `base`.
pub(super) fn odds(
    repository: &Repository,
    commit: &Oid,
    branch: &str,
    base: &str,
) -> git::Result<Odds> {
    let names = repository.names_at(commit, FOLDER)?;
    let mut most = Odds::None;
    for name in names.iter().filter(|name| name.ends_with(".yml") || name.ends_with(".yaml")) {
        let text = repository.file_at(commit, &format!("{FOLDER}/{name}"))?.unwrap_or_default();
        most = most.max(of_workflow(&String::from_utf8_lossy(&text), branch, base));
        if most == Odds::Certain {
            break;
        }
    }
    Ok(most)
}

fn of_workflow(text: &str, branch: &str, base: &str) -> Odds {
    #[derive(Deserialize)]
    struct Workflow {
        on: Value,
    }
    let Ok(Workflow { on }) = serde_saphyr::from_str(text) else { return Odds::Possible };
    let of_event = |(event, branch): (&str, &str)| match on.get(event) {
        Some(filters) => of_filters(filters, branch),
        None if listed(&on).any(|it| it == event) => Odds::Certain,
        None => Odds::None,
    };
    let events = [("push", branch), ("pull_request", base), ("pull_request_target", base)];
    events.into_iter().map(of_event).max().unwrap_or(Odds::None)
}

fn of_filters(filters: &Value, branch: &str) -> Odds {
    let has = |key| filters.get(key).is_some();
    let is_wanted = match (filters.get("branches"), filters.get("branches-ignore")) {
        (Some(wanted), _) => matches(wanted, branch),
        (None, Some(unwanted)) => matches(unwanted, branch).map(|it| !it),
        (None, None) => Some(!has("tags") && !has("tags-ignore")),
    };
    let covers = |types| ["opened", "synchronize"].iter().all(|it| listed(types).any(|t| t == *it));
    let is_narrowed =
        has("paths") || has("paths-ignore") || !filters.get("types").is_none_or(covers);
    match is_wanted {
        Some(false) => Odds::None,
        Some(true) if !is_narrowed => Odds::Certain,
        _ => Odds::Possible,
    }
}

/// Whether one of the patterns matches, unless they use more than `*` and `**`.
fn matches(patterns: &Value, branch: &str) -> Option<bool> {
    listed(patterns).try_fold(false, |found, pattern| {
        let pattern = Some(pattern).filter(|it| !it.contains(['!', '?', '+', '[', '\\']))?;
        let pattern = regex::escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
        Some(found | Regex::new(&format!("^{pattern}$")).ok()?.is_match(branch))
    })
}

/// The texts of a list, or the one text that stands for a list.
fn listed(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triggers_say_whether_checks_will_come() {
        for (on, expected) in [
            ("push", Odds::Certain),
            ("[pull_request, release]", Odds::Certain),
            ("\n  pull_request:\n", Odds::Certain),
            ("{pull_request: {branches: [main, 'release/**']}}", Odds::Certain),
            ("{push: {branches: ['**']}}", Odds::Certain),
            ("{push: {branches: ['*']}}", Odds::None),
            ("{push: {branches: [main]}, pull_request: {branches-ignore: main}}", Odds::None),
            ("{push: {tags: ['v*']}, schedule: [{cron: '0 0 * * *'}]}", Odds::None),
            ("{pull_request: {paths: [src/**]}}", Odds::Possible),
            ("{pull_request: {types: [labeled]}}", Odds::Possible),
            ("{pull_request: {branches: ['**', '!main']}}", Odds::Possible),
            ("[unclosed", Odds::Possible),
        ] {
            let text = format!("\u{feff}name: CI\r\non: {on}\r\njobs: {{}}\r\n");
            assert_eq!(of_workflow(&text, "omac-pr/app/a", "main"), expected, "{on}");
        }
    }
}
