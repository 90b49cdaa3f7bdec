//! `omac clean`.

use std::path::PathBuf;

use omac_core::build;
use omac_runtime::CleanOptions;

use crate::args::EngineArgs;
use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::render;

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
        output.print(
            &project.clean(&build!(CleanOptions { dry_run, forget, force }))?,
            render::clean::page,
        )?;
        Ok(Exit::Done)
    }
}
