//! `omac memory brief` and `ingest`.

use std::path::Path;

use omac_runtime::Project;
use omac_runtime::memory::Memory;

use super::records::given;
use crate::exit::{Exit, Failure, Outcome};
use crate::output::{self, Format};
use crate::render::brief as render;

#[derive(Debug, clap::Args)]
pub struct Brief {
    /// What is to be done; `-` reads it from stdin
    #[arg(
        allow_hyphen_values = true,
        required_unless_present = "compare",
        conflicts_with = "compare"
    )]
    task: Option<String>,
    /// The most tokens that the text may take [default: `memory.brief_tokens`, or 1000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Compare the brief that a node's worker got with the one that it would get now
    #[arg(long, num_args = 2, value_names = ["MANIFEST", "NODE"], action = clap::ArgAction::Set)]
    compare: Vec<String>,
    /// The worker's attempt to compare [default: the last]
    #[arg(long, value_name = "N", requires = "compare", conflicts_with = "task")]
    attempt: Option<u32>,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Debug, clap::Args)]
pub struct Ingest {
    /// Also read Claude Code's and Codex's sessions on this repository. What they hold waits for approval
    #[arg(long)]
    transcripts: bool,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

impl Brief {
    pub fn run(self, project: &Project) -> Outcome {
        // 0 in the config is about workers, and someone who asks wants an answer.
        let configured = Some(project.config.memory.brief_tokens).filter(|tokens| *tokens > 0);
        let usual = omac_manifest::MemoryConfig::default().brief_tokens;
        let tokens = self.max_tokens.or(configured).unwrap_or(usual);
        if let [manifest, node] = &self.compare[..] {
            let manifest = Path::new(manifest);
            let compared = Project::of_manifest(manifest)?.compare_brief(
                manifest,
                node,
                self.attempt,
                tokens,
            )?;
            self.output.print(&compared, render::comparison)?;
            return Ok(Exit::Done);
        }
        let task = given(self.task.unwrap_or_default())?;
        if task.trim().is_empty() {
            return Err(Failure::invalid("the task is blank; say what is to be done"));
        }
        let brief = project.brief(&task, tokens)?;
        self.output.print(&brief, ToString::to_string)?;
        if brief.is_empty() && self.output == Format::Table {
            output::note(format_args!("Nothing is relevant, or fits in {tokens} tokens."));
        }
        Ok(Exit::Done)
    }
}

impl Ingest {
    pub fn run(self, memory: &Memory<'_>) -> Outcome {
        let done = memory.ingest(self.transcripts)?;
        self.output.print(&done, |done| render::ingested(done, self.transcripts))?;
        Ok(Exit::Done)
    }
}
