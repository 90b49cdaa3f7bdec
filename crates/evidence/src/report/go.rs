//! What `go test -json` prints, and what `go test` would have printed.

use std::collections::{BTreeMap, VecDeque};

use serde::Deserialize;

use super::{MOST_TESTS, Outcome, Part, Place, Runner, WHOLE_FILE, pattern};

/// The most that is held back of one test's or package's output.
const HELD_BYTES: usize = 4 << 20;

/// What the user asked `go test` to print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GoOutput {
    /// The events themselves.
    Json,
    /// Everything, as with `-v`.
    Verbose,
    /// All but what is said of passing tests, as with `-bench` or with no list of packages.
    Running,
    /// One line for a package, unless it fails.
    Brief,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    #[serde(default)]
    test: String,
    #[serde(default)]
    output: String,
}

#[derive(Debug, Default)]
struct Package {
    /// A test with no outcome has begun and not ended.
    tests: BTreeMap<String, Option<Outcome>>,
    /// Output that is shown if its test fails.
    held: BTreeMap<String, String>,
    output: String,
    ended: bool,
    failed: bool,
}

/// Reads the events of one `go test -json`.
#[derive(Debug)]
pub struct GoReader {
    wanted: GoOutput,
    packages: BTreeMap<String, Package>,
    /// The packages whose output has yet to be shown, in the order in which they began.
    waiting: VecDeque<String>,
}

impl GoReader {
    /// A reader that gives back the `wanted` output.
    pub fn new(wanted: GoOutput) -> Self {
        Self { wanted, packages: BTreeMap::new(), waiting: VecDeque::new() }
    }

    /// Takes one line, with its end. Returns what to print on standard output and standard error.
    pub fn read(&mut self, line: &str) -> [String; 2] {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            return [line.into(), String::new()];
        };
        let mut shown = String::new();
        if !event.package.is_empty() {
            let package = self.packages.entry(event.package.clone()).or_insert_with(|| {
                self.waiting.push_back(event.package.clone());
                Package::default()
            });
            package.note(&event);
            shown = package.show(&event, self.wanted);
        }
        while let Some(first) = self.waiting.front().and_then(|it| self.packages.get_mut(it))
            && first.ended
        {
            shown.push_str(&std::mem::take(&mut first.output));
            self.waiting.pop_front();
        }
        match self.wanted {
            GoOutput::Json => [line.into(), String::new()],
            _ if event.action == "build-output" => [String::new(), event.output],
            GoOutput::Verbose => [event.output, String::new()],
            _ => [shown, String::new()],
        }
    }

    /// What is left to print once the events are over.
    pub fn last_words(&self) -> String {
        let is_brief = self.wanted == GoOutput::Brief;
        let verdict = (is_brief && self.packages.values().any(|it| it.failed)).then_some("FAIL\n");
        self.packages.values().map(|it| it.output.as_str()).chain(verdict).collect()
    }

    /// All the packages' tests.
    pub fn finish(self) -> Part {
        let mut part = Part { ended: true, ..Part::new(Runner::Go) };
        for (path, package) in self.packages {
            part.ended &= package.ended && package.tests.values().all(Option::is_some);
            for (name, outcome) in package.tests {
                let place = Some(Place::GoPackage(path.clone()));
                part.add(place, &name, outcome.unwrap_or(Outcome::Failed));
            }
        }
        part
    }
}

impl Package {
    fn note(&mut self, event: &Event) {
        let outcome = match event.action.as_str() {
            "run" => None,
            "pass" => Some(Outcome::Passed),
            "fail" => Some(Outcome::Failed),
            "skip" => Some(Outcome::Skipped),
            _ => return,
        };
        if event.test.is_empty() {
            (self.ended, self.failed) = (true, outcome == Some(Outcome::Failed));
            let explained =
                self.tests.values().any(|it| matches!(it, None | Some(Outcome::Failed)));
            if self.failed && !explained {
                self.tests.insert(WHOLE_FILE.into(), outcome);
            }
        } else if !event.test.starts_with("Benchmark") && self.tests.len() <= MOST_TESTS {
            let known = self.tests.entry(event.test.clone()).or_default();
            *known = outcome.max(*known);
        }
    }

    fn show(&mut self, event: &Event, wanted: GoOutput) -> String {
        let of_test = !(event.test.is_empty() || event.test.starts_with("Benchmark"));
        let is_frame = pattern!(r"^=== (?:RUN|PAUSE|CONT|NAME|ATTR) ").is_match(&event.output);
        let mut ready = String::new();
        match event.action.as_str() {
            "output" if is_frame => {}
            "output" if of_test => {
                let held = self.held.entry(event.test.clone()).or_default();
                if event.output.trim_start().starts_with("--- FAIL: ") {
                    held.insert_str(0, &event.output);
                } else {
                    hold(held, &event.output);
                }
            }
            // What a test said before it crashed belongs in front of the package's verdict.
            "output" if event.output.starts_with("FAIL") => {
                ready.extend(std::mem::take(&mut self.held).into_values());
                ready.push_str(&event.output);
            }
            "output" => ready.push_str(&event.output),
            "fail" if of_test => ready.extend(self.held.remove(&event.test)),
            "pass" | "skip" if of_test => drop(self.held.remove(&event.test)),

            "pass" | "skip" => {
                self.output =
                    self.output.split_inclusive('\n').next_back().unwrap_or_default().into();
            }
            _ => {}
        }
        if wanted == GoOutput::Brief {
            hold(&mut self.output, &std::mem::take(&mut ready));
        }
        ready
    }
}

fn hold(held: &mut String, more: &str) {
    held.push_str(more);
    if held.len() > HELD_BYTES {
        held.drain(..held.floor_char_boundary(held.len() - HELD_BYTES / 2));
    }
}
