//! Verifies a receipt against the current repository, and lists what landed.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use omac_core::build;
use omac_runtime::receipt::VerifyOptions;
use omac_runtime::{Project, Stop};

fn main() -> ExitCode {
    // The checks run under copies of this very program, which this call takes over.
    omac_engines::process::serve_if_asked();
    verify().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

#[tokio::main]
async fn verify() -> Result<ExitCode, Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let file = PathBuf::from(args.next().ok_or("usage: verify-receipt FILE [KEY...]")?);
    // These keys are trusted beside the user's own and the project's.
    let options = build!(VerifyOptions { keys: args.collect(), rerun: true });
    let project = Project::open(".".as_ref())?;
    let receipt = project.verify_receipt(&file, &options, &Stop::new()).await?.receipt;

    for node in &receipt.nodes {
        for landing in &node.landings {
            println!("{} landed on {} as {}", node.id, node.branch, landing.commit);
        }
    }
    // A program can ask for more than omac does.
    let waived = receipt.nodes.iter().any(|node| !node.waivers.is_empty());
    Ok(if waived { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
