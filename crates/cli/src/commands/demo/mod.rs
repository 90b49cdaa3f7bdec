//! `omac demo`: an ordinary delivery, by scripted agents, in a scratch repository.

pub mod agent;
mod narrator;
mod stage;

use std::path::{Path, PathBuf};

use omac_runtime::text::quoted;
use omac_runtime::view::RunView;
use omac_runtime::{Conclusion, Progress, Project, RunOptions};
use serde::Serialize;

use self::narrator::Narrator;
use self::stage::{MANIFEST, Stage};
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::{render, signals};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to make the repository: an empty folder, or a new one [default: a new temp folder]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

/// What the demo prints at its end.
#[derive(Serialize)]
struct Ending<'a> {
    dir: &'a str,
    sandboxed: bool,
    #[serde(flatten)]
    run: RunView<'a>,
    setbacks: &'a [Progress],
    next_actions: [String; 5],
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        // The commands to paste are for the user's shell, so this looks at its variables first.
        let engine = if std::env::var_os("OMAC_ENGINE").is_some() { " --engine local" } else { "" };
        let stage = Stage::set(self.dir.as_deref())?;
        let mut narrator = Narrator::begin(log, stage.sandboxed);

        // In rounds, no review starts until every worker of the round has finished. So the two
        // nodes that are to conflict always start from the same commit, however slow either is.
        let options = RunOptions { max_rounds: Some(u32::MAX), ..RunOptions::default() };
        let manifest = Path::new(&stage.dir).join(MANIFEST);
        let project = Project::of_manifest(&manifest)?;
        let run = signals::block_on(log, async |stop| {
            project.run(&manifest, &options, stop, &mut narrator).await
        })?;
        if run.conclusion != Conclusion::Converged {
            let why = render::decisions(&run.snapshot.decisions());
            let said = format!("the demo stopped early; its files are in {}\n\n{why}", stage.dir);
            return Err(Failure::new(Exit::Error, said));
        }

        let omac = quoted(stage.name_in_shell());
        let ending = Ending {
            dir: &stage.dir,
            sandboxed: stage.sandboxed,
            run: run.view(),
            setbacks: &narrator.setbacks,
            next_actions: [
                format!("cd {}", quoted(&stage.dir)),
                "./glance 4 9 15 22 31 26 17 8".into(),
                "git --no-pager log --oneline".into(),
                format!("{omac} dag status {MANIFEST}{engine}"),
                format!("{omac} node show {MANIFEST} range{engine}"),
            ],
        };
        self.output.print(&ending, |ending| {
            format!(
                "\nAll five nodes landed, and every test passes on the final commit. Run the\n\
                 program, then see its history, its status and one node's attempts:\n\n{}",
                render::indent("  ", &ending.next_actions.join("\n"))
            )
        })?;
        Ok(Exit::Done)
    }
}
