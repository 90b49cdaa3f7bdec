//! `omac guide`.

use omac_engines::agent::guide::{TOPICS, Topic};
use omac_manifest::{ConfigFile, Language};
use omac_runtime::Project;
use serde_json::json;

use crate::exit::{Exit, Failure, Outcome};
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// workflow, roles, recovery, role NAME or artifact NAME [default: the list of guides]
    topic: Vec<String>,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

impl Args {
    pub fn run(self) -> Outcome {
        let words = self.topic.join(" ");
        let Some(topic) = Topic::named(&words) else {
            let known = TOPICS.map(|(name, _)| format!("\n  omac guide {name}")).concat();
            let message = format!("there is no guide `{words}`; these are the guides:{known}");
            return Err(Failure::new(Exit::Error, message));
        };
        let language = language().unwrap_or_default();
        let (name, text) = (TOPICS.iter().find(|it| it.1 == topic), topic.text(language));
        let page = json!({"topic": name.map(|it| it.0), "language": language, "text": text});
        self.output.print(&page, |_| text.to_owned())?;
        Ok(Exit::Done)
    }
}

/// Only this key is read, so that a fault elsewhere in the config keeps nobody from the guides.
fn language() -> Option<Language> {
    let config = ConfigFile::open(&Project::config_path(".".as_ref()).ok()?).ok()?;
    let written = config.get(Some("language")).ok()??;
    serde_json::from_value(written.as_str()?.trim().to_lowercase().into()).ok()
}
