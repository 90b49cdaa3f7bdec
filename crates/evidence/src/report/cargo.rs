//! What `cargo test` and `cargo nextest` print.

use std::collections::{HashMap, HashSet};

use super::tests_run::tally;
use super::{Outcome, Part, Place, Runner, pattern};

/// Reads the lines of both of cargo's streams.
#[derive(Debug, Default)]
pub struct CargoReader {
    /// What cargo said that it runs. `None` is a crate's doctests.
    targets: Vec<Option<Place>>,
    sections: Vec<Section>,
    /// The sections that have not ended. A test may start a harness of its own.
    open: Vec<usize>,
    nextest: Option<Nextest>,
}

/// The output of one test harness.
#[derive(Debug)]
struct Section {
    part: Part,
    /// How many targets were known when it began.
    targets: usize,
    /// The tests are over, and what they printed is being shown.
    recap: bool,
    /// The indented lines since the last heading of the recap, where failed tests are listed.
    failed: Option<HashSet<String>>,
}

#[derive(Debug)]
struct Nextest {
    part: Part,
    positions: HashMap<(String, String), usize>,
}

impl CargoReader {
    /// Takes one line of [`plain`](super::plain) text.
    pub fn read(&mut self, line: &str) {
        let running = pattern!(r"^ +Running (?:unittests )?(.+\.rs) \(.*?([^/]+)-[0-9a-f]+\)$");
        if let Some((_, [root, name])) = running.captures(line).map(|it| it.extract()) {
            self.targets.push(Some(Place::Crate { name: name.into(), root: root.into() }));
        } else if line.starts_with("   Doc-tests ") {
            self.targets.push(None);
        } else if pattern!(r"^ +Starting [0-9]+ tests? across ").is_match(line) {
            let part = Part::new(Runner::Nextest);
            self.nextest.get_or_insert(Nextest { part, positions: HashMap::new() });
        } else if let Some(nextest) = self.nextest.as_mut().filter(|it| !it.part.ended) {
            nextest.read(line);
        } else {
            self.read_harness(line);
        }
    }

    fn read_harness(&mut self, line: &str) {
        if pattern!(r"^running [0-9]+ tests?$").is_match(line) {
            self.open.push(self.sections.len());
            let (part, targets) = (Part::new(Runner::Cargo), self.targets.len());
            self.sections.push(Section { part, targets, recap: false, failed: None });
        } else if line.starts_with("test result: ")
            && let Some(at) = self.open.pop()
        {
            self.sections.truncate(at + 1);
            self.sections[at].end(line);
        } else if let Some(&at) = self.open.last() {
            self.sections[at].read(line);
        }
    }

    /// One part for each harness.
    pub fn finish(self) -> Vec<Part> {
        let crates: Vec<_> = self.targets.iter().flatten().collect();
        let latest = |it: &Section| self.targets.get(it.targets.checked_sub(1)?);
        let is_doc = |it: &Section| match it.part.cases.first() {
            Some(case) => case.place.is_some(),
            None => latest(it) == Some(&None),
        };
        // The two streams may arrive out of step, so the order within each is the better guide.
        // It fails where a target has a harness of another kind.
        let in_turn = self.sections.iter().filter(|it| !is_doc(it)).count() == crates.len();
        let mut crates = crates.into_iter();
        let mut parts = Vec::new();
        for mut section in self.sections {
            if !is_doc(&section) {
                let place =
                    if in_turn { crates.next() } else { latest(&section).and_then(Option::as_ref) };
                section.part.cases.iter_mut().for_each(|case| case.place = place.cloned());
            }
            parts.push(section.part);
        }
        parts.extend(self.nextest.map(|it| it.part));
        parts
    }
}

impl Section {
    fn read(&mut self, line: &str) {
        if matches!(line, "failures:" | "successes:") {
            (self.recap, self.failed) = (true, (line == "failures:").then(HashSet::new));
        } else if self.recap {
            self.failed
                .iter_mut()
                .for_each(|it| it.extend(line.strip_prefix("    ").map(Into::into)));
        } else if let Some(found) =
            pattern!(r"(?:^|\b)test (\S+|\S.* - .*?) \.\.\. ?(.*)").captures(line)
        {
            // What a test prints can come between its name and its result.
            let (_, [name, rest]) = found.extract();
            let outcome = match rest {
                "FAILED" => Outcome::Failed,
                _ if rest == "ignored" || rest.starts_with("ignored, ") => Outcome::Skipped,
                _ => Outcome::Passed,
            };
            self.add(name, outcome);
        }
    }

    fn add(&mut self, name: &str, outcome: Outcome) {
        match pattern!(r"^(.+?) - (.*?) ?\(line [0-9]+\)(.*)$").captures(name) {
            Some(found) => {
                let (_, [file, item, mode]) = found.extract();
                // A `no_run` example is only compiled.
                let idle = mode == " - compile" && outcome == Outcome::Passed;
                let name = format!("{item} (doctest)");
                let outcome = if idle { Outcome::Skipped } else { outcome };
                self.part.add(Some(Place::RustDoc(file.into())), name.trim_start(), outcome);
            }
            None => self.part.add(None, name, outcome),
        }
    }

    fn end(&mut self, summary: &str) {
        let failed = self.failed.take().unwrap_or_default();
        for case in &mut self.part.cases {
            if failed.contains(case.name.trim_end_matches(" - should panic")) {
                case.outcome = Outcome::Failed;
            }
        }
        self.part.end_with(tally(summary));
    }
}

impl Nextest {
    fn read(&mut self, line: &str) {
        let status = pattern!(
            r"^ *(?:TRY [0-9]+ )?([A-Z][A-Z0-9 +/-]*?) \[[ 0-9.s]+\] (?:\([^)]*\) +)?(\S+) +(\S.*)$"
        );
        if pattern!(r"^ +Summary \[").is_match(line) {
            let mut totals = tally(line);
            // Skipped tests are named at some status levels only.
            let skipped = self.part.cases.iter().filter(|it| it.outcome == Outcome::Skipped);
            totals.skipped = skipped.count() as u64;
            self.part.end_with(totals);
        } else if let Some((_, [word, binary, name])) = status.captures(line).map(|it| it.extract())
        {
            let outcome = match word {
                "PASS" | "LEAK" | "TIMEOUT-PASS" => Outcome::Passed,
                "SKIP" => Outcome::Skipped,
                "START" | "SLOW" | "RETRY" | "TERMINATING" => return,
                _ if word.starts_with("DELAY") || word.starts_with("SETUP") => return,
                _ => Outcome::Failed,
            };
            let next = self.part.cases.len();
            let at = *self.positions.entry((binary.into(), name.into())).or_insert(next);
            match self.part.cases.get_mut(at) {
                Some(tried) => tried.outcome = outcome,
                None => self.part.add(Some(Place::Binary(binary.into())), name, outcome),
            }
        }
    }
}
