//! What one commit's message teaches.

use super::prose::{FIX, MOST_CITED, REASON, TRIVIAL, start};
use crate::code::{Commit, skip};
use crate::secrets::masked;
use crate::{Cite, Kind, Origin, Record, Source};

/// The most of a message that is looked at, and the most that is kept.
const READ: usize = 32 << 10;
const KEPT: usize = 2000;

/// A message up to so long fits in a brief.
const SHORT: usize = 500;

/// What marks a message that omac wrote, from an agent's plan and a worker's summary.
const LANDINGS: [&str; 2] = ["Omac-Node:", "The worker's account follows."];

/// A commit, as memory sees it.
pub(super) struct Lesson {
    pub record: Option<Record>,
    pub is_fix: bool,
    /// The commit that it reverts, whose record no longer holds.
    pub undoes: Option<String>,
}

pub(super) fn lesson(id: &str, commit: &Commit, paths: &[String]) -> Lesson {
    let message = start(commit.message.trim(), READ);
    let (subject, body) = message.split_once('\n').unwrap_or((message, ""));
    let subject = subject.trim();
    let undoes = body
        .split_once("This reverts commit ")
        .map(|(_, rest)| rest.chars().take_while(char::is_ascii_hexdigit).collect::<String>());
    // A squashed branch lists its commits, and its own reverts among them.
    let undoes = undoes.filter(|id| id.len() >= 7 && !body.contains("\n* Revert "));
    let reverted = reverted_by(subject);
    let restores = subject.starts_with("Reapply \"") || reverted.and_then(reverted_by).is_some();
    let is_revert = reverted.is_some() || undoes.is_some();
    let is_fix = !is_revert && FIX.in_text(subject) && !TRIVIAL.in_text(subject);

    let kind = match () {
        () if restores || (commit.parents.len() > 1 && !is_revert) => None,
        () if is_revert => Some(Kind::FailedApproach),
        () if paths.len() > 2 * MOST_CITED => None,
        // "Fix bug" teaches nothing.
        () if is_fix && crate::words::terms(start(message, 200)).len() > 2 => Some(Kind::Fix),
        () => REASON.in_text(message).then_some(Kind::Decision),
    };
    let record = kind.map(|kind| {
        let by_agent = LANDINGS.iter().any(|mark| commit.message.contains(mark));
        let origin = if by_agent { Origin::Agent } else { Origin::Repository };
        let title = reverted.map_or_else(|| subject.into(), |what| format!("Reverted: {what}"));
        let mut record = Record::new(kind, origin, &["commit", id], &title);
        let repeats =
            |line: &str| line.strip_prefix("* ").is_some_and(|it| subject.starts_with(it));
        let lines = body.lines().filter(|line| !is_trailer(line) && !repeats(line));
        let whole_title = Some(title.as_str()).filter(|_| record.title != title);
        let text = whole_title.into_iter().chain(lines).collect::<Vec<_>>().join("\n");
        let text = masked(text.trim());
        // Of a long message, the paragraph that gives the reason comes first.
        let reason = text.split("\n\n").find(|it| text.len() > SHORT && REASON.in_text(it));
        record.summary = start(reason.unwrap_or(&text).trim(), KEPT).into();
        record.details = reason.map_or("", |_| start(&text, KEPT)).into();
        let cited = paths.iter().filter(|path| !skip::by_path(path)).take(MOST_CITED);
        record.files = cited.map(Cite::any).collect();
        record.source = Source::new("git", id);
        (record.created_at, record.updated_at) = (commit.at, commit.at);
        record
    });
    Lesson { record: record.filter(|it| !it.title.is_empty()), is_fix, undoes }
}

/// What a subject such as `Revert "Cache sessions"` or `revert: cache sessions` takes back.
fn reverted_by(subject: &str) -> Option<&str> {
    let is_revert = subject.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("revert"));
    let english = subject.get(6..).filter(|rest| is_revert && rest.starts_with([' ', ':', '(']));
    let rest = english.or(subject.strip_prefix("回滚"))?.trim_start_matches([' ', ':', '：']);
    let quoted = rest.strip_prefix('"').and_then(|rest| Some(rest.rsplit_once('"')?.0));
    Some(quoted.unwrap_or(rest)).filter(|what| !what.is_empty())
}

/// Whether a line is bookkeeping, such as `Signed-off-by: ...`.
fn is_trailer(line: &str) -> bool {
    let is_name = |name: &str| {
        name.contains('-') && name.chars().all(|c| c == '-' || c.is_ascii_alphabetic())
    };
    let is_stock =
        |rest: &str| rest.trim().trim_end_matches('.').chars().all(|c| c.is_ascii_hexdigit());
    line.split_once(": ").is_some_and(|(name, _)| is_name(name))
        || line.strip_prefix("This reverts commit ").is_some_and(is_stock)
}
