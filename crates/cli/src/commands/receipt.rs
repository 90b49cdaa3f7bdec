//! `omac receipt`.

use std::path::PathBuf;

use clap::Subcommand;
use omac_core::build;
use omac_runtime::receipt::{Exported, Verified, VerifyOptions};
use serde::Serialize;
use serde_json::json;

use super::log::unsound;
use crate::args::EngineArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::manifest_arg::ManifestArg;
use crate::output::{self, Format};
use crate::{render, signals};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Write a delivery's signed receipt, finished or not
    Export {
        #[command(flatten)]
        manifest: ManifestArg,
        /// Where to write it; with `-`, it is all that is printed
        #[arg(long, value_name = "FILE")]
        output_file: PathBuf,
        #[command(flatten)]
        engine: EngineArgs,
        /// How to print
        #[arg(long, default_value = "table")]
        output: Format,
    },
    /// Exit 0 if a receipt is of a complete delivery, is signed by a trusted key and has its commits
    /// in this repository, and otherwise 5
    Verify {
        /// The receipt
        file: PathBuf,
        /// A public key, or a file with one, to trust beside your own and the config's
        /// `trusted_keys`; repeatable
        #[arg(long, allow_hyphen_values = true)]
        key: Vec<String>,
        /// Also run its checks again, in the sandbox
        #[arg(long)]
        rerun: bool,
        /// How to print
        #[arg(long, default_value = "table")]
        output: Format,
    },
    /// Print your public key, for those who verify your receipts
    Key {
        /// Print it in PEM form, for other tools
        #[arg(long)]
        pem: bool,
        /// How to print
        #[arg(long, default_value = "table")]
        output: Format,
    },
}

#[derive(Serialize)]
struct Passed<'a> {
    ok: bool,
    #[serde(flatten)]
    verified: &'a Verified,
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        match self {
            Self::Export { manifest, output_file: file, engine, output } => {
                let project = engine.project_of(&manifest, log)?;
                if ["-", "/dev/stdout"].iter().any(|it| file.as_os_str() == *it) {
                    let signed = project.sign_receipt(&manifest).map_err(unsound)?;
                    output::write(|out| out.write_all(&signed.envelope))?;
                    return Ok(Exit::Done);
                }
                let Exported { receipt, key, .. } =
                    project.export_receipt(&manifest, &file).map_err(unsound)?;
                let written = json!({
                    "output_file": file.to_string_lossy(),
                    "complete": receipt.complete,
                    "unfinished": receipt.unfinished,
                    "simulated": receipt.simulated,
                    "journal": receipt.journal,
                    "key": key.to_string(),
                });
                output.print(&written, |_| render::receipt::exported(&receipt, &key, &file))?;
            }
            Self::Verify { file, key, rerun, output } => {
                let options = build!(VerifyOptions { keys: key, rerun });
                let verified = EngineArgs::default().project(log).and_then(|project| {
                    signals::block_on(log, async |stop| {
                        project.verify_receipt(&file, &options, stop).await
                    })
                });
                match verified {
                    Ok(verified) => output
                        .print(&Passed { ok: true, verified: &verified }, |_| {
                            render::receipt::verified(&verified)
                        })?,
                    Err(failure) => {
                        if output == Format::Json {
                            output::json(&json!({"ok": false, "error": failure.message}))?;
                        }
                        return Err(Failure { exit: Exit::Invalid, ..failure });
                    }
                }
            }
            Self::Key { pem, output } => {
                let key = EngineArgs::default().project(log)?.public_key()?;
                let forms = json!({"key": key.to_string(), "keyid": key.id(), "pem": key.to_pem()});
                output.print(&forms, |_| if pem { key.to_pem() } else { key.to_string() })?;
            }
        }
        Ok(Exit::Done)
    }
}
