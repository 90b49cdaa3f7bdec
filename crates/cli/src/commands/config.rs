//! `omac config`.

use clap::Subcommand;
use omac_manifest::{ConfigFile, to_yaml};
use omac_runtime::Project;
use serde_json::Value;

use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print the config, or one key of it
    Get {
        /// A dotted key, such as retry.ci
        key: Option<String>,
        /// How to print
        #[arg(long, default_value = "table")]
        output: Format,
    },
    /// Change one key. Comments stay
    Set {
        /// A dotted key, such as retry.ci
        key: String,
        /// The value, as YAML
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        let path = Project::config_path(".".as_ref())?;
        let (mut file, shown) = (ConfigFile::open(&path)?, path.display());
        match self {
            Self::Get { .. } if !path.exists() => {
                return Err(Failure::invalid(format!(
                    "there is no {shown}; `omac config set` makes one"
                )));
            }
            Self::Get { key, output } => {
                let value = match (file.get(key.as_deref())?, key) {
                    (None | Some(Value::Null), Some(key)) => {
                        return Err(Failure::invalid(format!("{shown} does not set `{key}`")));
                    }
                    (value, _) => value.unwrap_or_else(|| Value::Object(Default::default())),
                };
                output.print(&value, |value| {
                    value.as_str().map_or_else(|| to_yaml(value), String::from)
                })?;
            }
            Self::Set { key, value } => {
                file.set(&key, &value)?;
                let unsaved =
                    |error| Failure::new(Exit::Error, format!("cannot write {shown}: {error}"));
                file.save().map_err(unsaved)?;
                let key = key.replace('\n', " ");
                log.say("config_set", "info", &format!("Set {key} in {shown}"));
            }
        }
        Ok(Exit::Done)
    }
}
