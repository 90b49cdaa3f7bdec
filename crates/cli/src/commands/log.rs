//! `omac dag log`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::ValueEnum;
use omac_manifest::save_atomically;
use omac_runtime::text::inert_json;
use omac_runtime::view::Logged;
use omac_runtime::{Error, Head, Project};
use serde_json::{Map, json};

use crate::args::EngineArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::manifest_arg::ManifestArg;
use crate::output::{self, table};
use crate::render::count;
use crate::signals;

/// The options that ask for something other than the whole delivery.
const JUDGING: [&str; 4] = ["node", "verify", "head", "replay"];

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifest: ManifestArg,
    /// Only the records about this node
    #[arg(long, value_name = "ID", conflicts_with_all = ["verify", "replay", "head"])]
    node: Option<String>,
    /// Only check the hash chain: exit 0, or 5 with the first bad record
    #[arg(long, alias = "check")]
    verify: bool,
    /// Check the chain, and that it passes through this hash, such as a receipt's
    #[arg(long, value_name = "HASH")]
    head: Option<String>,
    /// Check the chain, and show the state that replaying the records gives
    #[arg(long)]
    replay: bool,
    /// Write the delivery to this file as OpenTelemetry spans
    #[arg(long, value_name = "FILE", conflicts_with_all = JUDGING)]
    otlp_file: Option<PathBuf>,
    /// Send the spans to the configured OTLP endpoint
    #[arg(long, conflicts_with_all = JUDGING)]
    otlp_send: bool,
    /// Send them to this one, such as http://localhost:4318
    #[arg(long, value_name = "URL", conflicts_with_all = JUDGING)]
    otlp_endpoint: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A timeline, for people
    Table,
    /// Every record, as JSON Lines
    #[value(alias = "jsonl")]
    Json,
    /// OpenTelemetry spans, in the JSON encoding of OTLP
    Otlp,
}

/// Where a journal is what is being judged, damage to it is a failed validation.
pub fn unsound(error: Error) -> Failure {
    match &error {
        Error::Journal(journal) if journal.is_damage() => Failure::invalid(error),
        _ => error.into(),
    }
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        let project = self.engine.project_of(&self.manifest, log)?;
        if self.verify || self.replay || self.head.is_some() {
            return self.judge(&project);
        }
        if self.output == Format::Otlp || self.otlp_file.is_some() || self.sends() {
            return self.export(&project, log);
        }
        let mut read = Ok(Head::default());
        output::write(|out| {
            let mut written = Ok(());
            read = project.log(&self.manifest, self.node.as_deref(), |logged| {
                written = self.print(&logged, out);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            written
        })?;
        if read.map_err(unsound)?.records == 0 {
            log.notices([format!("{} has not been run with this engine", self.manifest.display())]);
        }
        Ok(Exit::Done)
    }

    fn sends(&self) -> bool {
        self.otlp_send || self.otlp_endpoint.is_some()
    }

    fn export(&self, project: &Project, log: Log) -> Outcome {
        if self.node.is_some() {
            return Err(Failure::invalid("a trace is of the whole delivery; leave --node out"));
        }
        let trace = project.trace(&self.manifest).map_err(unsound)?;
        let lines = || trace.batches().map(|line| inert_json(line) + "\n");
        let what = format!("{} of the trace {}", count(trace.count(), "span"), trace.id);
        if let Some(file) = &self.otlp_file {
            let failed =
                |error| Failure::invalid(format!("cannot write {}: {error}", file.display()));
            save_atomically(file, String::from_iter(lines()).as_bytes()).map_err(failed)?;
            log.say("advice", "info", &format!("Wrote {what} to {}", file.display()));
        }
        if self.sends() {
            let endpoint = self.otlp_endpoint.as_deref();
            let sent = signals::block_on(log, async |stop| {
                stop.run_until_cancelled(project.send_trace(&trace, endpoint)).await.transpose()
            })?;
            sent.ok_or(Failure::silent(Exit::Error))?;
            log.say("advice", "info", &format!("Sent {what}"));
        } else if self.otlp_file.is_none() {
            output::write(|out| lines().try_for_each(|line| out.write_all(line.as_bytes())))?;
        }
        Ok(Exit::Done)
    }

    fn print(&self, logged: &Logged<'_>, out: &mut dyn Write) -> io::Result<()> {
        if self.output == Format::Json {
            return writeln!(out, "{}", output::json_line(&logged.line())?);
        }
        let Some(told) = logged.told() else { return Ok(()) };
        let at = jiff::Timestamp::from_millisecond(told.at.cast_signed()).unwrap_or_default();
        writeln!(out, "{at:.0} {:>5}  {told}", logged.seq())
    }

    fn judge(&self, project: &Project) -> Outcome {
        let judged = project.check_journal(&self.manifest, self.head.as_deref()).and_then(|head| {
            let replayed =
                self.replay.then(|| project.replay_journal(&self.manifest)).transpose()?;
            Ok(replayed.map_or((None, head), |(state, head)| (Some(state), head)))
        });
        if let (Err(error), Format::Json) = (&judged, self.output) {
            let record = if let Error::Journal(error) = error { error.record() } else { None };
            let failed = json!({"ok": false, "record": record, "error": error.to_string()});
            output::line(&failed)?;
        }
        let (state, head) = judged.map_err(unsound)?;
        let mut passed = json!({"ok": true, "records": head.records, "head": head.hash()});
        let records = count(head.records as usize, "record");
        let mut text = format!("The chain of {records} is whole. Its head is {}", head.hash());
        if let Some(state) = state {
            let overview = state.overview();
            let rows =
                || state.tasks().map(|(id, task)| (task.key(), overview.status(id).as_str()));
            passed["converged"] = overview.converged.into();
            passed["nodes"] = Map::from_iter(rows().map(|it| (it.0.into(), it.1.into()))).into();
            let nodes = table(["KEY", "STATUS"], rows().map(|it| [it.0.into(), it.1.into()]));
            let has = if overview.converged { "has" } else { "has not" };
            text += &format!("\nReplayed, the delivery {has} converged.\n\n{nodes}");
        }
        match self.output {
            Format::Json | Format::Otlp => output::line(&passed)?,
            Format::Table => output::text(&text)?,
        }
        Ok(Exit::Done)
    }
}
