//! `omac memory import`, `export` and `eval`.

use std::path::PathBuf;

use clap::ValueEnum;
use omac_memory::exchange;
use omac_runtime::memory::Memory;

use crate::exit::{Exit, Failure, Outcome};
use crate::output::Format;
use crate::render::memory as render;

#[derive(Debug, clap::Args)]
pub struct Import {
    /// An .agent-memory folder, or the folder that holds one
    dir: PathBuf,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Debug, clap::Args)]
pub struct Export {
    /// Where to write [default: .agent-memory, .agents/skills or omac-memory, by the format]
    dir: Option<PathBuf>,
    /// What to write
    #[arg(long, default_value = "agent-memory", ignore_case = true)]
    format: Written,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Written {
    /// Every record, in the .agent-memory format
    AgentMemory,
    /// The records that may enter a prompt, as Agent Skills
    Skills,
    /// Every record, as linked notes that open in Obsidian
    #[value(alias = "obsidian")]
    Markdown,
}

#[derive(Debug, clap::Args)]
pub struct Eval {
    /// The cases, as YAML or JSON [default: .omac/memory-cases.yaml]
    file: Option<PathBuf>,
    /// Exit 5 unless this much of the cases pass: a percentage, or a share up to 1
    #[arg(long, value_name = "SCORE", value_parser = percentage)]
    fail_under: Option<f64>,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

impl Import {
    pub fn run(self, memory: &Memory<'_>) -> Outcome {
        self.output.print(&memory.import(&self.dir)?, render::imported)?;
        Ok(Exit::Done)
    }
}

impl Export {
    pub fn run(self, memory: &Memory<'_>) -> Outcome {
        let format = match self.format {
            Written::AgentMemory => exchange::Format::AgentMemory,
            Written::Skills => exchange::Format::Skills,
            Written::Markdown => exchange::Format::Markdown,
        };
        self.output.print(&memory.export(format, self.dir.as_deref())?, render::exported)?;
        Ok(Exit::Done)
    }
}

impl Eval {
    pub fn run(self, memory: &Memory<'_>) -> Outcome {
        let report = memory.evaluate(self.file.as_deref())?;
        self.output.print(&report, render::evaluated)?;
        match self.fail_under.filter(|least| report.score < least - 1e-9) {
            None => Ok(Exit::Done),
            Some(least) => Err(Failure::invalid(format!(
                "{:.1}% of the cases pass, and --fail-under asks for {least:.1}%",
                report.score
            ))),
        }
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok().filter(|it| (0.0..=100.0).contains(it));
    let number: f64 = number.ok_or("it must be a number from 0 to 100")?;
    Ok(if number <= 1.0 && !text.ends_with('%') { number * 100.0 } else { number })
}
