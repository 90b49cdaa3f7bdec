//! Delivers the manifest that its argument names, and prints the progress.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use omac_runtime::{Conclusion, Progress, Project, RunOptions, Stop};

fn main() -> ExitCode {
    // Agents and checks run under copies of this very program, which this call takes over.
    omac_engines::process::serve_if_asked();
    deliver().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

#[tokio::main]
async fn deliver() -> Result<ExitCode, Box<dyn Error>> {
    let manifest = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: deliver MANIFEST")?);
    let project = Project::of_manifest(&manifest)?;

    // A stop keeps the agents' work, and the next run goes on from there.
    let stop = Stop::new();
    let on_ctrl_c = stop.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| on_ctrl_c.cancel()) });

    let mut follow = |events: &[Progress]| events.iter().for_each(|event| println!("{event}"));
    let run = project.run(&manifest, &RunOptions::default(), &stop, &mut follow).await?;

    for decision in run.snapshot.decisions() {
        println!("{}\n  {}", decision.reason, decision.next_actions.join("\n  "));
    }
    Ok(if run.conclusion == Conclusion::Converged { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
