//! `omac demo`: from a goal to a verified receipt, with scripted agents, in a scratch repository.

pub mod agent;
mod narrator;
mod stage;

use std::path::{Path, PathBuf};

use omac_core::build;
use omac_runtime::planning::PlanRequest;
use omac_runtime::receipt::VerifyOptions;
use omac_runtime::text::quoted;
use omac_runtime::view::{RunView, Snapshot};
use omac_runtime::{Conclusion, Progress, Project, RunOptions};
use serde::Serialize;

use self::narrator::Narrator;
use self::stage::{MANIFEST, Stage};
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::{render, signals};

const GOAL: &str = "build `glance`, a program that shows numbers as charts";
const RECEIPT: &str = "receipt.json";
/// The public half of the key that signs it.
const KEY: &str = "receipt.pub";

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
    receipt: &'a str,
    next_actions: [String; 6],
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        // The commands to paste are for the user's shell, so this looks at its variables first.
        let engine = if std::env::var_os("OMAC_ENGINE").is_some() { " --engine local" } else { "" };
        let stage = Stage::set(self.dir.as_deref())?;
        let mut narrator = Narrator::begin(log, stage.sandboxed);

        let dir = Path::new(&stage.dir);
        let mut project = Project::open(dir)?;
        project.keys = Some(dir.join(".git/demo-keys"));
        let request = build!(PlanRequest { goal: Some(GOAL.into()), no_confirm: true });
        let planned = signals::block_on(log, async |stop| {
            project.plan("glance", &request, stop, &mut narrator).await
        })?;
        goes_on(planned.conclusion, &planned.snapshot, &stage)?;
        stage.commit("Plan glance")?;

        // In rounds, no review starts until every worker of the round has finished. So the two
        // nodes that are to conflict always start from the same commit, however slow either is.
        let options = build!(RunOptions { max_rounds: Some(u32::MAX) });
        let manifest = dir.join(MANIFEST);
        let run = signals::block_on(log, async |stop| {
            project.run(&manifest, &options, stop, &mut narrator).await
        })?;
        goes_on(run.conclusion, &run.snapshot, &stage)?;

        let receipt = dir.join(RECEIPT);
        let key = project.export_receipt(&manifest, &receipt)?.key;
        std::fs::write(dir.join(KEY), format!("{key}\n"))?;
        let verified = signals::block_on(log, async |stop| {
            project.verify_receipt(&receipt, &VerifyOptions::default(), stop).await
        })?;

        let omac = quoted(stage.name_in_shell());
        let ending = Ending {
            dir: &stage.dir,
            sandboxed: stage.sandboxed,
            run: run.view(),
            setbacks: &narrator.setbacks,
            receipt: RECEIPT,
            next_actions: [
                format!("cd {}", quoted(&stage.dir)),
                "./glance 4 9 15 22 31 26 17 8".into(),
                "git --no-pager log --oneline".into(),
                format!("{omac} dag status {MANIFEST}{engine}"),
                format!("{omac} node show {MANIFEST} range{engine}"),
                format!("{omac} receipt verify {RECEIPT} --key {KEY}"),
            ],
        };
        self.output.print(&ending, |ending| {
            format!(
                "\nAll five nodes landed. Every test and the acceptance flow pass on the final\n\
                 commit, and the signed receipt is verified. It notes:\n\n{}\n\
                 Run the program, see its history and the cheat, and check the receipt:\n\n{}",
                render::indent("- ", &omac_runtime::receipt::caveats(&verified.receipt).join("\n")),
                render::indent("  ", &ending.next_actions.join("\n"))
            )
        })?;
        Ok(Exit::Done)
    }
}

fn goes_on(conclusion: Conclusion, snapshot: &Snapshot, stage: &Stage) -> Outcome<()> {
    if conclusion == Conclusion::Converged {
        return Ok(());
    }
    let why = render::decisions(&snapshot.decisions());
    let said = format!("the demo stopped early; its files are in {}\n\n{why}", stage.dir);
    Err(Failure::new(Exit::Error, said))
}
