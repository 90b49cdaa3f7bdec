//! A delivery's history as records. What omac saw and what an agent said are never in one record.

use omac_core::evidence::Oid;
use omac_core::{Landing, Millis, Setback, Stage, State, Task, TaskId, Tree, build};
use omac_engines::git::Reader;
use omac_memory::{Cite, Kind, Origin, Record, Source, Version};

use super::failure::{Failure, name};
use super::history::{Attempt, Course, History, Sighting};
use crate::memory::tree::LARGEST_CITED;

/// How many of a change's files a record cites.
const CITED: usize = 12;
/// How many characters are kept of an objective, and of an agent's account.
const KEPT: usize = 600;

/// What is to change in the store.
#[derive(Default)]
pub(super) struct Lessons {
    pub records: Vec<Record>,
    /// The ids of records that later events have shown to be wrong.
    pub retracted: Vec<String>,
    /// Blockers, each with the review that it was seen in. Only those that recur are stored.
    pub blockers: Vec<(String, Record)>,
}

/// Writes one delivery's records.
pub(super) struct Scribe<'a> {
    pub delivery: &'a str,
    /// As the journal leaves it.
    pub state: &'a State,
    pub reader: Reader,
}

impl Scribe<'_> {
    pub fn lessons(&self, history: &History) -> Lessons {
        let mut lessons = Lessons::default();
        for (&task, course) in history.tasks.iter().filter(|(_, course)| course.is_new) {
            self.task(task, course, history.start.as_ref(), &mut lessons);
        }
        for (at, task, lesson) in &history.lessons {
            let (mut record, task) = (lesson.record(Origin::Agent), &self.state[*task]);
            let paths: Vec<_> = lesson.paths.iter().map(|it| it.to_string_lossy().into()).collect();
            let change = task.candidate.as_deref();
            let commits =
                [change.map(|it| &it.commit), change.map(|it| &it.base), history.start.as_ref()];
            record.files = self.cites(&paths, commits);
            record.source =
                Source::new("journal", format!("{}, node {}", self.delivery, task.key()));
            (record.created_at, record.updated_at) = (*at, *at);
            lessons.records.push(record);
        }
        for (command, &at) in &history.flaky {
            let title = format!("Flaky: {}", name(command));
            let mut record =
                self.record(Kind::FlakyCheck, Origin::Observed, &[command], &title, at);
            record.summary = format!(
                "{} failed, and passed when it was run again on the same tree.",
                name(command)
            );
            lessons.records.push(record);
        }
        lessons.blockers =
            history.blockers.iter().map(|it| (it.review.clone(), self.blocker(it))).collect();
        lessons
    }

    fn task(&self, id: TaskId, course: &Course, start: Option<&Oid>, lessons: &mut Lessons) {
        let task = &self.state[id];
        let landing = task.landing.and_then(|at| self.state[task.branch].landings.get(at));
        let landing = landing.filter(|_| task.stage == Stage::Done).map(|it| &**it);
        let landed = task.candidate.as_ref().filter(|_| landing.is_some() && !course.waived);
        let mut last = None;
        for attempt in &course.attempts {
            let Some(failure) = Failure::of(&attempt.setback) else { continue };
            // The user's branch may be where the delivery began, or have this task's landing.
            let commits = [Some(&attempt.change.base), start, landing.map(|it| &it.commit)];
            let records =
                self.dead_end(task, attempt, &failure, self.cites(&attempt.change.paths, commits));
            // If the very same change passed later, the failure was not its own.
            let broke_target =
                matches!(*attempt.setback, Setback::ChecksFailed { on: Tree::Landed(_), .. });
            let passed_later =
                !broke_target && landed.is_some_and(|it| it.tree == attempt.change.tree);
            if passed_later {
                lessons.retracted.extend(records.map(|record| record.id));
            } else {
                lessons.records.extend(records);
                last = Some((attempt, failure));
            }
        }
        let Some((attempt, failure)) = last else { return };
        let is_earned = |landing: &&Landing| {
            let excused = |command| landing.excused.iter().any(|it| it.command == command);
            landed.is_some_and(|it| course.doubted.as_ref() != Some(&it.tree))
                && task.findings().is_empty()
                && !attempt.setback.failures().iter().any(|it| excused(it.command.clone()))
        };
        match landing.filter(is_earned) {
            Some(landing) => {
                lessons.records.extend(self.fix(task, landing, &failure, start, course.at))
            }
            // What had landed may since have been found to break something.
            None if task.landing.is_some() => lessons.retracted.extend(self.fix_ids(task)),
            None => {}
        }
    }

    fn dead_end(
        &self,
        task: &Task,
        attempt: &Attempt,
        failure: &Failure,
        files: Vec<Cite>,
    ) -> impl Iterator<Item = Record> + use<> {
        let (aim, Failure { what, gist, output }) = (objective(task), failure);
        let (key, title) = ([&*aim, &failure.signature()], titled(&aim, what));
        let mut record = self.record(Kind::FailedApproach, origin(task), &key, &title, attempt.at);
        let changed = listed(&attempt.change.paths);
        record.summary = format!(
            "After a change to {changed}, {what}{}{gist}",
            if gist.is_empty() { "." } else { ": " }
        );
        record.details = format!("Task: {aim}\n{output}");
        record.files = files;
        let (node, number, commit) = (task.key(), attempt.number, attempt.change.commit.short());
        record.source.reference += &format!(", node {node}, attempt {number}, commit {commit}");
        let account = account(&record, attempt.summary.as_deref(), &format!("Then {what}."));
        [record].into_iter().chain(account)
    }

    fn fix(
        &self,
        task: &Task,
        landing: &Landing,
        failure: &Failure,
        start: Option<&Oid>,
        at: Millis,
    ) -> impl Iterator<Item = Record> + use<> {
        let (aim, Failure { what, gist, .. }, commit) =
            (objective(task), failure, landing.commit.short());
        let paths = task.candidate.as_ref().map_or(&[][..], |change| &change.paths);
        let title = titled(&aim, &format!("what worked is commit {commit}"));
        let mut record =
            self.record(Kind::Fix, origin(task), &[self.delivery, task.key(), &aim], &title, at);
        record.summary = format!(
            "`git show {commit}` has the change to {} that passed every check and landed. Before it, {what}{}{gist}",
            listed(paths),
            if gist.is_empty() { "." } else { ": " }
        );
        record.details = format!("Task: {aim}");
        record.files = self.cites(paths, [Some(&landing.commit), Some(&landing.onto), start]);
        record.source.reference += &format!(", node {}, commit {commit}", task.key());
        let account = account(&record, task.summary.as_deref(), "Then it passed and landed.");
        [record].into_iter().chain(account)
    }

    fn fix_ids(&self, task: &Task) -> [String; 2] {
        let id = Record::id_of(Kind::Fix, &[self.delivery, task.key(), &objective(task)]);
        [Record::id_of(Kind::Fix, &[&id]), id]
    }

    fn blocker(&self, Sighting { at, task, blocker, .. }: &Sighting) -> Record {
        let cause =
            omac_memory::words::terms(&blocker.root_cause_key.replace(['-', '_'], " ")).join(" ");
        let cause = if cause.is_empty() { &blocker.root_cause_key } else { &cause };
        let mut record =
            self.record(Kind::ReviewBlocker, Origin::Agent, &[cause], &blocker.summary, *at);
        record.summary = format!(
            "Reviewers have sent this back more than once. Fix: {}",
            kept(&blocker.required_fix)
        );
        record.details = format!("{}\n{}", kept(&blocker.summary), kept(&blocker.evidence));
        record.tags = vec![kept(&blocker.root_cause_key)];
        record.source.reference += &format!(", node {}", self.state[*task].key());
        record
    }

    fn record(&self, kind: Kind, origin: Origin, key: &[&str], title: &str, at: Millis) -> Record {
        let mut record = Record::new(kind, origin, key, title);
        record.source = Source::new("journal", self.delivery);
        (record.created_at, record.updated_at) = (at, at);
        record
    }

    /// `paths`, as they are in any of `commits`.
    fn cites(&self, paths: &[String], commits: [Option<&Oid>; 3]) -> Vec<Cite> {
        let cite = |path: &String| {
            let files = commits
                .iter()
                .flatten()
                .filter_map(|it| self.reader.file(it, path, LARGEST_CITED).ok());
            let mut versions: Vec<_> =
                files.map(|content| Version::of(content.as_deref())).collect();
            versions.dedup();
            build!(Cite { versions, ..Cite::any(path) })
        };
        paths.iter().take(CITED).map(cite).collect()
    }
}

/// The worker's own account of what `observed` tells.
fn account(observed: &Record, summary: Option<&str>, then: &str) -> Option<Record> {
    let summary = kept(summary.filter(|it| !it.trim().is_empty())?);
    let mut record = Record::new(observed.kind, Origin::Agent, &[&observed.id], &summary);
    record.summary = format!("The worker said: {summary}\n{then}");
    record.details = observed.details.lines().next().unwrap_or_default().into();
    (record.files, record.source) = (observed.files.clone(), observed.source.clone());
    (record.created_at, record.updated_at) = (observed.created_at, observed.updated_at);
    Some(record)
}

/// Nobody reviews the objective of a node that an agent's report has added.
fn origin(task: &Task) -> Origin {
    if task.added { Origin::Agent } else { Origin::Observed }
}

fn objective(task: &Task) -> String {
    let words: Vec<_> = task.node.contract.objective.split_whitespace().collect();
    if words.is_empty() { task.key().into() } else { kept(&words.join(" ")) }
}

fn kept(text: &str) -> String {
    Record::shortened(text.trim(), KEPT)
}

fn titled(aim: &str, what: &str) -> String {
    let what = Record::shortened(what, 45);
    format!(
        "{}: {what}",
        Record::shortened(aim.trim_end_matches('.'), Record::TITLE - 2 - what.chars().count())
    )
}

fn listed(paths: &[String]) -> String {
    match paths.len().checked_sub(4) {
        Some(more @ 1..) => format!("{} and {more} more", paths[..4].join(", ")),
        _ => paths.join(", "),
    }
}
