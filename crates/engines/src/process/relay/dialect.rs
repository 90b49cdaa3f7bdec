//! How each runner is asked for its tests' names, and what is shown of its answer.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use omac_core::build;
use omac_evidence::report::{CargoReader, GoOutput, GoReader, Part, Runner, plain};

/// What cargo says of its progress, which `--quiet` leaves out.
const PROGRESS: [&str; 10] = [
    "Adding ",
    "Blocking ",
    "Compiling ",
    "Doc-tests ",
    "Downloaded ",
    "Downloading ",
    "Finished ",
    "Locking ",
    "Running ",
    "Updating ",
];

pub(super) enum Dialect {
    Go(GoReader),
    /// `quiet` is for the test harness, and for cargo itself.
    Cargo {
        reader: CargoReader,
        quiet: [bool; 2],
    },
    /// `added`: the lines for skipped tests were not asked for.
    Nextest {
        reader: CargoReader,
        added: bool,
    },
}

impl Dialect {
    /// If these arguments make `program` run tests, gives `command` the ones to use.
    pub(super) fn of(
        program: &Path,
        arguments: &[OsString],
        command: &mut Command,
    ) -> Option<Self> {
        let words: Vec<_> = arguments.iter().map(|it| it.to_str()).collect::<Option<_>>()?;
        let takes_value = |word: &str| matches!(word, "-C" | "-Z" | "--config" | "--color");
        let is_verb = |at: &usize| {
            !words[*at].starts_with(['-', '+']) && (*at == 0 || !takes_value(words[at - 1]))
        };
        let verb = (0..words.len()).find(is_verb)?;
        if words.iter().any(|it| matches!(*it, "-h" | "-help" | "--help" | "--no-run" | "--list")) {
            return None;
        }
        match (program.ends_with("go"), &words[verb..]) {
            (true, ["test", ..]) => Self::go(&words, verb, command),
            (false, ["test" | "t", ..]) => Self::cargo(&words, command),
            (false, ["nextest", rest @ ..]) if rest.iter().any(|it| matches!(*it, "run" | "r")) => {
                let added = std::env::var_os("NEXTEST_STATUS_LEVEL").is_none()
                    && !words.iter().any(|it| it.starts_with("--status-level"));
                command.args(&words).envs(added.then_some(("NEXTEST_STATUS_LEVEL", "skip")));
                Some(Self::Nextest { reader: CargoReader::default(), added })
            }
            _ => None,
        }
    }

    fn go(words: &[&str], verb: usize, command: &mut Command) -> Option<Self> {
        let standing = std::env::var("GOFLAGS").unwrap_or_default();
        let own = || words[verb + 1..].iter().copied().take_while(|it| *it != "-args");
        let has = |flag: &str| {
            let flags = standing.split_whitespace().chain(own()).filter(|it| it.starts_with('-'));
            let flags = flags.map(|it| it.trim_start_matches('-').trim_start_matches("test."));
            flags.filter(|it| !it.ends_with("=false")).any(|it| it.split('=').next() == Some(flag))
        };
        if ["c", "n", "list", "fuzz"].into_iter().any(has) {
            return None;
        }
        let lists_packages = own().any(|it| !it.starts_with('-') && it.contains(['.', '/']));
        let wanted = match () {
            () if has("json") => GoOutput::Json,
            () if has("v") => GoOutput::Verbose,
            () if has("bench") || !lists_packages => GoOutput::Running,
            () => GoOutput::Brief,
        };
        // `-C` must stay the first flag.
        let first = match &words[verb + 1..] {
            ["-C", _, ..] => verb + 3,
            [flag, ..] if flag.starts_with("-C=") => verb + 2,
            _ => verb + 1,
        };
        command.args(&words[..first]).arg("-json").args(&words[first..]);
        Some(Self::Go(GoReader::new(wanted)))
    }

    fn cargo(words: &[&str], command: &mut Command) -> Option<Self> {
        let is_quiet = |word: &&str| matches!(*word, "-q" | "--quiet" | "--format=terse");
        let own = || words.iter().take_while(|it| **it != "--");
        let of_cargo =
            own().any(is_quiet) || std::env::var("CARGO_TERM_QUIET").is_ok_and(|it| it == "true");
        let terse = words.windows(2).position(|pair| pair == ["--format", "terse"]);
        let kept = (0..).zip(words).filter(|(at, word)| {
            !is_quiet(word) && terse.is_none_or(|terse| !(terse..terse + 2).contains(at))
        });
        command.args(kept.map(|it| it.1)).env("CARGO_TERM_QUIET", "false");
        let of_harness = of_cargo || terse.is_some() || words.iter().any(is_quiet);
        Some(Self::Cargo { reader: CargoReader::default(), quiet: [of_harness, of_cargo] })
    }

    pub(super) fn runner(&self) -> Runner {
        match self {
            Self::Go(_) => Runner::Go,
            Self::Cargo { .. } => Runner::Cargo,
            Self::Nextest { .. } => Runner::Nextest,
        }
    }

    /// Whether a stream is shown as it comes, and not as [`Self::read`] gives it back.
    pub(super) fn passes_on(&self, stream: usize) -> bool {
        match self {
            Self::Go(_) => stream == 1,
            Self::Cargo { quiet, .. } => !quiet[stream],
            Self::Nextest { added, .. } => stream == 0 || !added,
        }
    }

    /// Takes a line of one stream, and returns what to print on each.
    pub(super) fn read(&mut self, stream: usize, line: &str) -> [String; 2] {
        let mut shown = [String::new(), String::new()];
        let reader = match self {
            Self::Go(reader) if stream == 0 => return reader.read(line),
            Self::Go(_) => return shown,
            Self::Cargo { reader, .. } | Self::Nextest { reader, .. } => reader,
        };
        let text = plain(line);
        reader.read(&text);
        let is_extra = match self {
            Self::Nextest { .. } => text.trim_start().starts_with("SKIP ["),
            _ if stream == 0 => text.starts_with("test ") && text.ends_with(" ... ok"),
            _ => {
                text.starts_with(' ') && PROGRESS.iter().any(|it| text.trim_start().starts_with(it))
            }
        };
        if !self.passes_on(stream) && !is_extra {
            shown[stream] = line.into();
        }
        shown
    }

    pub(super) fn finish(self) -> Vec<Part> {
        let nothing = build!(Part { ended: true, ..Part::new(self.runner()) });
        let parts = match self {
            Self::Go(reader) => vec![reader.finish()],
            Self::Cargo { reader, .. } | Self::Nextest { reader, .. } => reader.finish(),
        };
        if parts.is_empty() { vec![nothing] } else { parts }
    }
}
