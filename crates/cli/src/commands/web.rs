//! `omac web`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_core::build;
use omac_engines::process::{Environment, Plain};
use omac_runtime::Project;
use omac_serve::web::{self, Options, Server};

use crate::args::EngineArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::{output, signals};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The first line on stdout is the link. The dashboard only reads, and works \
                        while a delivery runs."
)]
pub struct Args {
    /// The delivery to show first, or to export [default: the one that ran last]
    manifest: Option<PathBuf>,
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 8321)]
    port: u16,
    /// The address to listen on. Any but loopback needs --token
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// Seconds between looks for new deliveries, and at a journal on another machine
    #[arg(long, default_value_t = 10, value_name = "SECONDS", allow_negative_numbers = true)]
    refresh: i32,
    /// Open the page in your browser
    #[arg(long)]
    open: bool,
    /// What requests must hold, as `Authorization: Bearer` or in the link [default: a fresh one]
    #[arg(long)]
    token: Option<String>,
    /// Write the delivery as one self-contained page, and serve nothing
    #[arg(long, value_name = "FILE", conflicts_with = "open")]
    export: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        if self.refresh < 1 {
            return Err(Failure::invalid(format!(
                "--refresh must be at least 1, not {}",
                self.refresh
            )));
        }
        let project = match &self.manifest {
            Some(manifest) => self.engine.project_of(manifest, log)?,
            None => self.engine.project(log)?,
        };
        let manifest = self.manifest.map(std::path::absolute).transpose()?;
        let export = self.export.map(std::path::absolute).transpose()?;
        // Paths on the page, and in its commands to copy, are then from the top of the project.
        std::env::set_current_dir(project.root())?;
        let manifest = manifest.map(|it| project.delivery_at(&it.to_string_lossy())).transpose()?;
        if let Some(file) = export {
            return write_page(&project, manifest, &file);
        }
        let refresh = Duration::from_secs(self.refresh.unsigned_abs().into());
        let options =
            build!(Options { host: self.host, port: self.port, token: self.token, refresh });
        signals::block_on(log, async |stop| -> Outcome {
            let server = Server::bind(project, options).await.map_err(|error| match error {
                web::Error::Exposed(_) | web::Error::Token => Failure::invalid(error),
                _ => Failure::new(Exit::Error, error),
            })?;
            let link = server.link(manifest.as_deref());
            output::text(&link)?;
            log.say("web_started", "info", "The dashboard is at the link above; Ctrl-C stops it");
            if self.open {
                std::thread::spawn(move || open(&link, log));
            }
            server.serve(stop).await?;
            // Returning would wait for a read that is asking a remote.
            std::process::exit(Exit::Done as i32)
        })
    }
}

fn write_page(project: &Project, manifest: Option<PathBuf>, file: &Path) -> Outcome {
    let latest =
        || project.deliveries().into_iter().rev().max_by_key(|it| (it.running, it.changed_at));
    let manifest = manifest.or_else(|| latest().map(|it| it.path)).ok_or_else(|| {
        Failure::invalid(
            "there is no delivery to export; name a manifest, or start one with `omac run`",
        )
    })?;
    let is_ours = |real: PathBuf| {
        let repository = project.repository().ok().map(|it| it.common_dir().to_owned());
        let is_input = real.extension().is_some_and(|it| it == "yaml" || it == "yml");
        is_input || repository.is_some_and(|it| real.starts_with(it))
    };
    if file.canonicalize().is_ok_and(is_ours) {
        let file = file.display();
        return Err(Failure::invalid(format!("--export would replace {file}; name an .html file")));
    }
    let page = web::export(project, &manifest)?;
    // A device or a pipe is written to, and not replaced.
    let is_special = file.metadata().is_ok_and(|it| !it.is_file());
    let written = if is_special {
        std::fs::write(file, page)
    } else {
        omac_manifest::save_atomically(file, page.as_bytes())
    };
    written.map_err(|error| {
        Failure::new(Exit::Error, format!("cannot write {}: {error}", file.display()))
    })?;
    if !is_special {
        output::text(&format!("Wrote {}, the page of {}", file.display(), manifest.display()))?;
    }
    Ok(Exit::Done)
}

/// The program may be the browser itself, which lasts as long as its window.
fn open(link: &str, log: Log) {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let program = std::env::var("BROWSER").ok().filter(|it| !it.is_empty()).unwrap_or(usual.into());
    let opener = Plain::new(&program, &Environment::inherit(&[]))
        .arg(link)
        .limit(Duration::from_secs(u32::MAX.into()));
    if !opener.run().is_ok_and(|it| it.status.success()) {
        log.say(
            "web_open",
            "warning",
            &format!("`{program}` could not open a browser; open the link yourself"),
        );
    }
}
