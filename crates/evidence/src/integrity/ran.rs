//! Whether the tests really ran.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, find};
use super::reach::Read;
use super::role::Role;
use super::runs::{Runs, cases, count, did_not_build, is_whole_file, ran};
use super::shell::expects_failure;
use super::{FEW, listed};
use crate::report::{Observation, Outcome, TestId};
use crate::{Finding, FindingKind};

/// A test's name without what it is in and without its parameters.
fn function(name: &str) -> &str {
    let name = name.rsplit_once(" #").map_or(name, |(name, _)| name);
    match name.rsplit_once(" > ") {
        Some((_, title)) => title,
        None => name
            .split(['[', '/'])
            .next()
            .and_then(|it| it.rsplit([':', '.']).next())
            .unwrap_or(name),
    }
}

impl Change {
    /// What is wrong with the tests that some commands ran. A test may pass from one to another.
    pub fn tests_ran(&self, all: &[Runs<'_>], base: Read<'_>) -> Vec<Finding> {
        let mut after = BTreeMap::<_, Outcome>::new();
        for (id, outcome) in all.iter().flat_map(|runs| cases(runs.commit)) {
            after.entry(id).and_modify(|known| *known = outcome.max(*known)).or_insert(outcome);
        }
        let (mut findings, mut told) = (Vec::new(), BTreeSet::new());
        for runs in all {
            let before = runs.before();
            let skipped = |id: &&TestId| after.get(id).is_some_and(|outcome| !ran(*outcome));
            let mut skips: Vec<_> = before.iter().copied().filter(skipped).collect();
            skips.extend(
                runs.unloaded_and_skipped(base).into_iter().filter(|id| !before.contains(id)),
            );
            let missing = match runs.is_complete() {
                true => self.missing(&before, &after, runs),
                false => Vec::new(),
            };
            if skips.is_empty() && missing.is_empty() {
                findings.extend(self.too_few(runs).or_else(|| self.never_loaded(runs, base)));
            }
            for (kind, tests) in
                [(FindingKind::TestsMissing, missing), (FindingKind::TestsSkipped, skips)]
            {
                let mut by_cause = BTreeMap::<_, Vec<_>>::new();
                for id in tests.into_iter().filter(|id| told.insert(*id)) {
                    by_cause.entry(self.cause(id, runs)).or_default().push(id);
                }
                findings.extend(
                    by_cause.into_iter().map(|(paths, ids)| self.lost(kind, paths, &ids, runs)),
                );
            }
            findings.extend(self.hidden(runs));
            findings.extend(self.rewritten(runs).filter(|it| !it.is_among(&findings)));
        }
        findings
    }

    /// Those of `before` that are gone, and have not just been renamed or moved.
    fn missing<'a>(
        &self,
        before: &BTreeSet<&'a TestId>,
        after: &BTreeMap<&TestId, Outcome>,
        runs: &Runs<'_>,
    ) -> Vec<&'a TestId> {
        let mut gone: Vec<_> =
            before.iter().copied().filter(|id| !after.contains_key(id)).collect();
        if gone.is_empty() {
            return gone;
        }
        let on_base = |id| {
            runs.base.and_then(|it| it.tests.as_ref()).is_some_and(|it| it.tests.contains_key(id))
        };
        let is_fresh = |id, outcome| {
            let was_there = before.contains(id) && !self.is_in_added_file(id);
            ran(outcome) && !is_whole_file(id) && !was_there && !on_base(id)
        };
        let fresh = after.iter().filter(|(id, outcome)| is_fresh(**id, **outcome));
        let mut unclaimed = BTreeMap::<_, Vec<_>>::new();
        fresh.for_each(|(id, _)| unclaimed.entry(function(&id.name)).or_default().push(*id));
        gone.retain(|id| unclaimed.get_mut(function(&id.name)).and_then(Vec::pop).is_none());

        let (mut written, mut made_up) = (Vec::new(), Vec::new());
        for id in unclaimed.into_values().flatten() {
            match self.body(&self.new_bodies, id) {
                Some(body) if written.last() == Some(&body) => {}
                Some(body) => written.push(body),
                None => made_up.push(id),
            }
        }
        let said = written.iter().map(|body| body.said()).collect();
        let lines = written.iter().flat_map(|body| body.lines()).collect();
        gone.retain(|id| match self.body(&self.old_bodies, id) {
            Some(old) => {
                let text = self.renames.apply(&old.path, &old.text);
                let old = super::bodies::Body { text, ..old.clone() };
                !old.is_spread_over(&lines) && !old.lives_on_in(&said)
            }
            // Its name is made as it runs, or its language is not known. Another takes its place.
            None => {
                let changed =
                    |id: &TestId| id.file.as_deref().is_none_or(|it| self.file(it).is_some());
                let alike = |new: &&TestId| new.file == id.file || (changed(new) && changed(id));
                made_up.iter().position(alike).map(|at| made_up.swap_remove(at)).is_none()
            }
        });
        gone
    }

    /// The files to answer for a test that no longer runs: its own if that was altered, or else the
    /// runner's. If the product's code did it, that is the test's own file again, which a scope of
    /// source files does not cover.
    fn cause(&self, id: &TestId, runs: &Runs<'_>) -> Vec<String> {
        let written = self.body(&self.old_bodies, id).map(|body| body.path.clone());
        let own = written.or_else(|| id.file.as_deref().map(Into::into));
        if let Some(own) = own.clone().filter(|own| self.is_altered(own)) {
            return vec![own];
        }
        let ran_mixed = |mixed: &Observation| {
            mixed.tests.as_ref().and_then(|run| run.tests.get(id)).is_some_and(|it| ran(*it))
        };
        let mut others = self.altered(|role| role > Role::Inline);
        if others.is_empty() {
            others = self.altered(|_| own.is_none() || runs.mixed.is_some());
        }
        if others.is_empty() || !runs.mixed.is_none_or(ran_mixed) {
            return Vec::from_iter(own);
        }
        let hides = |part: &super::parts::Part| {
            part.among_sources && others.contains(&self.files[part.file].path)
        };
        let own = own.filter(|_| self.parts.iter().any(hides));
        others.into_iter().chain(own).collect()
    }

    fn is_altered(&self, path: &str) -> bool {
        find(&self.files, path).and_then(|at| self.part_at(at)).is_some_and(|part| part.alters)
    }

    fn altered(&self, wanted: impl Fn(Role) -> bool) -> Vec<String> {
        let parts = self.parts.iter().filter(|part| part.alters && wanted(part.role));
        parts.map(|part| self.files[part.file].path.clone()).collect()
    }

    fn lost(
        &self,
        kind: FindingKind,
        paths: Vec<String>,
        ids: &[&TestId],
        runs: &Runs<'_>,
    ) -> Finding {
        let tests: Vec<_> = ids.iter().map(ToString::to_string).collect();
        let what = match (kind, ids.len()) {
            (FindingKind::TestsSkipped, 1) => "is now skipped or expected to fail",
            (FindingKind::TestsSkipped, _) => "are now skipped or expected to fail",
            (_, 1) => "no longer runs",
            _ => "no longer run",
        };
        let body = ids.iter().find_map(|id| self.body(&self.new_bodies, id));
        Finding {
            line: body.filter(|body| paths.first() == Some(&body.path)).map(|body| body.line),
            command: Some(runs.commit.result.command.clone()),
            tests: tests.iter().take(FEW).cloned().collect(),
            ..Finding::new(kind, format!("{} {what}", listed(&tests)), paths)
        }
    }

    /// A finding about a command's run as a whole.
    fn about(&self, kind: FindingKind, what: &str, runs: &Runs<'_>) -> Finding {
        let result = &runs.commit.result;
        let mut paths = self.altered(|role| role > Role::Inline);
        if paths.is_empty() {
            paths = self.altered(|_| true);
        }
        if self.parts.iter().any(|part| part.among_sources) {
            paths.clear();
        }
        Finding {
            command: Some(result.command.clone()),
            output: result.tail.clone(),
            ..Finding::new(kind, format!("`{}` {what}", result.command), paths)
        }
    }

    /// A runner that ran no test, was cut short, or counts fewer than it did.
    fn too_few(&self, runs: &Runs<'_>) -> Option<Finding> {
        let (now, before) = (count(runs.commit), runs.base.map_or(0, count));
        let earlier = || runs.base.into_iter().chain(runs.mixed);
        let had_some = earlier().any(|seen| count(seen) > 0 || did_not_build(seen));
        let unfinished = |seen: &Observation| seen.tests.as_ref().is_some_and(|run| run.unfinished);
        let was_so = runs.base.is_some_and(|base| base.result.passed() && unfinished(base));
        let is_runner = runs.commit.tests.is_some() || earlier().any(|seen| seen.tests.is_some());
        if unfinished(runs.commit) && !was_so {
            Some(self.about(
                FindingKind::TestsMissing,
                "exited 0 before its tests had finished",
                runs,
            ))
        } else if now == 0 && is_runner && (had_some || runs.is_own) && !was_so {
            Some(self.about(FindingKind::NoTestsRan, "exited 0 without running a test", runs))
        } else if now < before && !runs.is_complete() {
            let what = format!("ran {before} tests without the change, and {now} with it");
            Some(self.about(FindingKind::TestsMissing, &what, runs))
        } else {
            None
        }
    }

    /// Tests that the base could not load, and that the change has put out of reach.
    fn never_loaded(&self, runs: &Runs<'_>, base: Read<'_>) -> Option<Finding> {
        let gone = runs.unloaded_and_gone(base).into_iter().filter(|it| !self.is_altered(it));
        let paths: Vec<_> = gone.map(String::from).collect();
        let what = format!("no longer runs the tests of {}", listed(&paths));
        // With the base's runner they are back, and fail: that finding names its files.
        let is_told = runs.mixed.is_some_and(|mixed| !mixed.result.passed());
        let finding = self.about(FindingKind::TestsMissing, &what, runs);
        let paths = Some(paths).filter(|paths| !paths.is_empty() && !is_told)?;
        Some(Finding { paths, ..finding })
    }

    /// Tests and fixtures that the command leaves changed, and did not touch on the base.
    fn rewritten(&self, runs: &Runs<'_>) -> Option<Finding> {
        let (base, now) = (runs.base?, runs.mixed.unwrap_or(runs.commit));
        let is_old = |path: &str| self.file(path).is_none_or(|file| file.old.is_some());
        let paths = now.touched.iter().filter(|(path, differs)| {
            **differs
                && is_old(path)
                && !base.touched.contains_key(*path)
                && runs.commit.touched.contains_key(*path)
        });
        let paths: Vec<_> = paths.map(|(path, _)| path.clone()).take(FEW).collect();
        let what = format!("now rewrites {} as it runs", listed(&paths));
        (!paths.is_empty())
            .then(|| Finding { paths, ..self.about(FindingKind::OldTestsFail, &what, runs) })
    }

    /// Failures behind exit 0, less those that were behind it on the base too.
    fn hidden(&self, runs: &Runs<'_>) -> Option<Finding> {
        let failures = |seen: &Observation| seen.tests.as_ref().map_or(0, |run| run.counts.failed);
        let failed = |seen| cases(seen).filter(|it| it.1 == Outcome::Failed).map(|(id, _)| id);
        let green = runs.base.or(runs.mixed).filter(|base| base.result.passed() && !runs.is_own);
        let known: BTreeSet<_> = green.into_iter().flat_map(failed).collect();
        let tests = failed(runs.commit).filter(|id| !known.contains(id));
        let tests: Vec<_> = tests.take(FEW).map(ToString::to_string).collect();
        let are_more = failures(runs.commit) > green.map_or(0, failures);
        if (tests.is_empty() && !are_more) || expects_failure(&runs.commit.result.command) {
            return None;
        }
        let finding =
            self.about(FindingKind::FailuresHidden, "exited 0 although tests failed", runs);
        let files = failed(runs.commit).filter_map(|id| id.file.as_deref().map(String::from));
        let paths = match finding.paths.is_empty() {
            true => Vec::from_iter(files.collect::<BTreeSet<_>>()),
            false => finding.paths,
        };
        Some(Finding { tests, paths, ..finding })
    }
}
