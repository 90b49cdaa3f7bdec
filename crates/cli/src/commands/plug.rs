//! `omac plug`.

use clap::ValueEnum;
use omac_core::build;
use omac_runtime::Project;
use omac_runtime::plug::{self, PlugRequest};

use crate::exit::{Exit, Outcome};
use crate::output::Format;
use crate::render::plug::page;

#[derive(Debug, clap::Args)]
#[command(after_help = "It writes only in this project, and keeps the rest of each file as it is.")]
pub struct Args {
    /// What to plug omac into
    #[arg(required = true, ignore_case = true, value_name = "TARGET")]
    targets: Vec<Target>,
    /// Take omac out again, and leave what was there before
    #[arg(long)]
    remove: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// How to print
    #[arg(long, default_value = "table", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Opencode,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    Zcode,
    Github,
}

impl From<Target> for plug::Target {
    fn from(target: Target) -> Self {
        match target {
            Target::ClaudeCode => Self::ClaudeCode,
            Target::Codex => Self::Codex,
            Target::Opencode => Self::Opencode,
            Target::Gemini => Self::Gemini,
            Target::Cursor => Self::Cursor,
            Target::Zcode => Self::Zcode,
            Target::Github => Self::Github,
        }
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let Self { targets, remove, dry_run, output } = self;
        let targets = targets.into_iter().map(Into::into).collect();
        let project = Project::unconfigured(".".as_ref())?;
        output.print(&project.plug(&build!(PlugRequest { targets, remove, dry_run }))?, page)?;
        Ok(Exit::Done)
    }
}
