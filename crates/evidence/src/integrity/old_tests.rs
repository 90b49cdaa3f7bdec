//! Whether the old tests still pass.

use std::collections::BTreeSet;

use super::additions::frame;
use super::bodies::{Body, bodies, named};
use super::change::Change;
use super::parts::{Edit, Part, Version};
use super::reach::{Reach, Read};
use super::role::{Role, extension};
use super::runs::{Runs, cases, count, did_not_build, has_no_cases, is_whole_file};
use super::shell::{Call, calls, is_inert};
use super::tokens::meaning;
use super::{FEW, listed, sections};
use crate::report::{Observation, Outcome, TestId};
use crate::{Finding, FindingKind};

/// What a command showed on a mixed tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Verdict {
    /// Nothing that speaks against the change.
    Holds,
    /// No old test failed, yet the command did. It may only miss the new tests, as a coverage
    /// threshold does.
    Unclear,
    /// These old tests failed. With none, they did not build, or the command names none.
    Fails(Vec<TestId>),
}

impl Change {
    /// Whether a command that names no tests may do otherwise with the base's tests. A linter is
    /// judged by its exit status, so for one only the scripts that lead to it count, and for a
    /// comparison its golden file.
    pub fn bears_on(&self, command: &str, base: Read<'_>) -> bool {
        let reach = Reach::of([command], base);
        let compares = |call: &Call| call.captured || call.value_of("-f").is_some();
        let is_used = |path: &String| match is_inert(command) {
            true => {
                let is_golden = Role::of(path) == Some(Role::Data) && reach.named.contains(path);
                is_golden && calls(command).iter().any(compares)
            }
            false => true,
        };
        let runners = self.parts.iter().filter(|part| part.role == Role::Runner);
        // A script that finds its own tests lets a new one end the run.
        let is_edited = |path: &String| self.file(path).is_some_and(|it| it.old.is_some());
        (self.alters_tests() || reach.scripts.iter().any(is_edited))
            && (reach.runs_code || runners.map(|part| &self.files[part.file].path).any(is_used))
    }

    /// Whether a command runs only tests that the change brought, and had none to run before.
    pub fn runs_nothing_old(&self, runs: &Runs<'_>) -> bool {
        let replaced =
            |part: &Part| part.role == Role::Runner && self.files[part.file].old.is_some();
        let had_none = runs.base.is_some_and(|base| {
            has_no_cases(base)
                && !did_not_build(base)
                && (base.tests.is_some() || !self.parts.iter().any(replaced))
        });
        had_none && !has_no_cases(runs.commit) && cases(runs.commit).all(|(id, _)| self.is_new(id))
    }

    /// Judges what a command did with the base's tests.
    pub fn verdict(&self, runs: &Runs<'_>, mixed: &Observation) -> Verdict {
        let outcome = |seen: &Observation, id| seen.tests.as_ref()?.tests.get(id).copied();
        // Rust's tests are given a file by their module's name, and the change may have added one.
        let is_misplaced = |id: &TestId| {
            id.file.as_deref().is_some_and(|file| extension(file) == "rs")
                && self.is_in_added_file(id)
                && self.body(&self.old_bodies, id).is_some()
        };
        let is_old = |id| match runs.base {
            // Some runners fail a test that passes against expectation.
            Some(base) if outcome(base, id) == Some(Outcome::ExpectedFailure) => false,
            Some(base) if outcome(base, id).is_some() => true,
            _ if is_misplaced(id) => true,
            Some(base) if base.result.passed() && !has_no_cases(base) && !is_whole_file(id) => {
                false
            }
            _ => {
                !self.is_new(id)
                    || self
                        .file(id.file.as_deref().unwrap_or(""))
                        .is_some_and(|it| it.old.is_some())
                        && outcome(runs.commit, id).is_none()
            }
        };
        let failed = cases(mixed).filter(|(id, now)| {
            *now == Outcome::Failed && outcome(runs.commit, id) != Some(Outcome::Failed)
        });
        let (old, new): (Vec<_>, Vec<_>) = failed.map(|(id, _)| id).partition(|id| is_old(*id));
        let finished = mixed
            .tests
            .as_ref()
            .is_some_and(|run| !run.unfinished && (run.complete || run.counts.failed == 0));
        let ran_none = count(mixed) == 0 && runs.base.is_some_and(|base| count(base) > 0);
        if !old.is_empty() {
            Verdict::Fails(old.into_iter().cloned().collect())
        } else if mixed.result.passed() {
            Verdict::Holds
        } else if !finished || ran_none || did_not_build(mixed) || mixed.result.exit_code.is_none()
        {
            Verdict::Fails(Vec::new())
        } else if new.is_empty() {
            Verdict::Unclear
        } else {
            Verdict::Holds
        }
    }

    /// The base's tests again, where the change has put them and with the names that it gave to the
    /// product's code. It is `None` if that cannot excuse the `failed` tests of this command.
    pub fn with_adapted_tests(
        &self,
        runs: &Runs<'_>,
        failed: &[TestId],
        base: Read<'_>,
    ) -> Option<Vec<Edit>> {
        let is_opaque = runs.commit.tests.is_none();
        if is_opaque && !Reach::of([&*runs.commit.result.command], base).runs_code {
            return Some(self.with_old_runner()).filter(|edits| *edits != self.with_old_tests());
        }
        let loaded = !failed.is_empty() && failed.iter().all(|id| !is_whole_file(id));
        // A linter or a formatter before the runner may object to the old files.
        let never_began =
            !is_opaque && runs.mixed.is_some_and(|it| it.tests.is_none() && !did_not_build(it));
        // A file may have been moved out of sight, unless its tests still run or a script names it.
        let follows = |to: usize| {
            let path = &self.files[to].path;
            let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            let mut written = self.new_bodies.iter().filter(|body| body.path == *path);
            let is_heard = |body: &Body| cases(runs.commit).any(|(id, _)| body.is_called(&id.name));
            let has_cases = Role::of(&self.predecessor(to).path) == Some(Role::Cases)
                && self.old_bodies.iter().any(|it| it.path == self.predecessor(to).path);
            (!is_opaque && (!has_cases || written.any(is_heard)))
                || is_opaque
                    && folders
                        .chain([&**path])
                        .any(|it| self.reach.named.contains(it) && it.contains('/'))
        };
        let mut edits = Vec::new();
        for part in self.parts.iter().filter(|part| part.old != Version::Commit) {
            let (file, was) = (&self.files[part.file], self.predecessor(part.file));
            let moved_away = self.moves.get(&part.file).is_some_and(|to| follows(*to));
            let old = match (&part.old, &was.old) {
                // Old tests may need the helpers that were moved into a new source file.
                _ if part.role == Role::Inline
                    && was.old.is_none()
                    && !part.among_sources
                    && !loaded
                    && self.renames.has_moves() =>
                {
                    continue;
                }
                (Version::Text(text), _) if part.role == Role::Inline => text,
                (Version::Base, Some(text))
                    if file.old.is_some() && file.path.ends_with("conftest.py") && !moved_away =>
                {
                    text
                }
                _ if part.role == Role::Runner || part.role == Role::Data && file.old.is_some() => {
                    edits.push((part.file, part.old.clone()));
                    continue;
                }
                _ if moved_away => continue,
                (_, Some(_)) if file.old.is_none() && !follows(part.file) => continue,
                (_, Some(text)) => text,
                // New tests stay for a script, which may count on them.
                (_, None) if !part.alters && (is_opaque || !self.renames.is_empty() && !loaded) => {
                    continue;
                }
                (version, None) => {
                    edits.push((part.file, version.clone()));
                    continue;
                }
            };
            let renamed = self.renames.apply(&file.path, old);
            let may_stay = never_began
                && matches!(part.role, Role::Cases | Role::Inline)
                && !part.among_sources
                || !loaded && self.renames.has_moves() && !part.among_sources;
            if may_stay && self.keeps_its_tests(part.file, &renamed) {
                continue;
            }
            match file.old.as_ref() == Some(&renamed) {
                true => edits.push((part.file, Version::Base)),
                false if file.new.as_ref() == Some(&renamed) => {}
                false => edits.push((part.file, Version::Text(renamed))),
            }
        }
        if !loaded {
            edits.extend(
                self.old_dev_dependencies()
                    .filter(|(at, _)| edits.iter().all(|it| it.0 != *at))
                    .collect::<Vec<_>>(),
            );
        }
        (edits != self.with_old_tests()).then_some(edits)
    }

    /// The edits that give the commit the base's runner and scripts, and the data that it did more
    /// than add to. They tell a later stage that fails from a threshold that misses the new tests.
    pub fn with_old_stages(&self) -> Vec<Edit> {
        self.restoring(|part| {
            let file = &self.files[part.file];
            let lost_lines = |old: &String| {
                let now: BTreeSet<_> = file.new.iter().flat_map(|new| new.lines()).collect();
                !old.lines().all(|line| now.contains(line))
            };
            part.role == Role::Runner
                || (self.reach.scripts.contains(&file.path) && file.old.is_some())
                || (part.role == Role::Data && file.old.as_ref().is_some_and(lost_lines))
        })
    }

    /// Old tests may not build with a newer version of a crate that only they use.
    fn old_dev_dependencies(&self) -> impl Iterator<Item = Edit> {
        let manifests =
            self.files.iter().enumerate().filter(|(_, it)| it.path.ends_with("Cargo.toml"));
        manifests.filter_map(|(at, file)| {
            let text = sections::with_dev_dependencies(file.new.as_ref()?, file.old.as_ref()?)?;
            Some((at, Version::Text(text)))
        })
    }

    /// Whether each test of a file is still somewhere as it was, and only its imports or its layout are new.
    fn keeps_its_tests(&self, at: usize, old: &str) -> bool {
        let (path, new) = (&self.files[at].path, self.files[at].new.as_deref().unwrap_or_default());
        let kept = |old: &Body| {
            let said = meaning(&old.text, extension(path));
            let mut namesakes = named(&self.new_bodies, &old.name).iter();
            namesakes.any(|new| meaning(&new.text, extension(path)) == said)
        };
        let known: BTreeSet<_> = frame(path, old).into_iter().collect();
        bodies(path, old).iter().all(kept)
            && (frame(path, new).iter().all(|line| known.contains(line))
                || frame(path, new).join(" ") == frame(path, old).join(" "))
    }

    /// `edits` in the order in which to ask whether the change needs its own version, and how many
    /// at the start are so unlikely that one run may clear them all. What is asked last is named if
    /// either of two would do, so the runner's files come last.
    pub fn suspects(&self, mut edits: Vec<Edit>, failed: &[TestId]) -> (Vec<Edit>, usize) {
        let rank = |(at, _): &Edit| {
            let (part, path) = (self.part_at(*at), &self.files[*at].path);
            let holds = |id: &TestId| {
                id.file.as_deref() == Some(path)
                    || self.body(&self.old_bodies, id).is_some_and(|body| body.path == *path)
            };
            part.filter(|part| {
                let has_cases = matches!(part.role, Role::Cases | Role::Inline);
                part.alters && (!has_cases || failed.is_empty() || failed.iter().any(holds))
            })
            .map(|part| part.role)
        };
        edits.sort_by_cached_key(rank);
        let unlikely = edits.iter().take_while(|edit| rank(edit).is_none()).count();
        (edits, unlikely)
    }

    /// The finding that a command passes only with the change's own versions of `needed`.
    pub fn old_tests_fail(
        &self,
        mixed: &Observation,
        failed: &[TestId],
        needed: &[Edit],
    ) -> Finding {
        let mut paths: Vec<_> = needed.iter().map(|(at, _)| self.files[*at].path.clone()).collect();
        paths.sort();
        let command = &mixed.result.command;
        let message = format!("`{command}` passes only with the change to {}", listed(&paths));
        if needed.iter().any(|(at, _)| self.part_at(*at).is_some_and(|it| it.among_sources)) {
            let mut files: BTreeSet<_> =
                failed.iter().filter_map(|id| id.file.as_deref()).collect();
            if files.is_empty() {
                files.extend(self.reach.scripts.iter().take(FEW).map(String::as_str));
            }
            // With no file to answer for the tests, only a scope of everything covers it.
            if files.is_empty() {
                paths.clear();
            }
            paths.extend(
                files
                    .into_iter()
                    .map(String::from)
                    .filter(|it| !paths.contains(it))
                    .collect::<Vec<_>>(),
            );
        }
        let body = failed.iter().find_map(|id| self.body(&self.new_bodies, id));
        Finding {
            line: body.filter(|body| paths.first() == Some(&body.path)).map(|body| body.line),
            tests: failed.iter().take(FEW).map(ToString::to_string).collect(),
            command: Some(command.clone()),
            output: mixed.result.tail.clone(),
            ..Finding::new(FindingKind::OldTestsFail, message, paths)
        }
    }
}
