//! `omac clean`.

use std::path::PathBuf;

use omac_runtime::{CleanOptions, Cleaned, Tidied};

use crate::args::EngineArgs;
use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Also remove this delivery's journal, logs and attempts, so that it starts afresh. What
    /// landed stays
    #[arg(long, value_name = "MANIFEST")]
    forget: Option<PathBuf>,
    /// Remove even what holds work that has not landed
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    engine: EngineArgs,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        let Self { dry_run, forget, force, engine, output } = self;
        let project = match &forget {
            Some(manifest) => engine.project_of(manifest, log)?,
            None => engine.project(log)?,
        };
        output.print(&project.clean(&CleanOptions { dry_run, forget, force })?, render)?;
        Ok(Exit::Done)
    }
}

fn render(cleaned: &Cleaned) -> String {
    let verb = if cleaned.dry_run { "would remove" } else { "removed" };
    let size = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
    let row = |item: &Tidied| {
        let action = item.reason.map_or(verb.into(), |reason| format!("kept: {reason}"));
        [item.kind.into(), item.name.clone(), size(item.bytes), action]
    };
    if cleaned.removed.is_empty() && cleaned.kept.is_empty() {
        return "There is nothing to clean.".into();
    }
    let rows = cleaned.removed.iter().chain(&cleaned.kept).map(row);
    let freed = size(cleaned.removed.iter().map(|item| item.bytes).sum());
    format!("{}\nIn all, {verb} {freed}.", output::table(["KIND", "NAME", "SIZE", "ACTION"], rows))
}
