//! Checks that live outside the repository.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

const PREFIX: &str = "held-out check: ";

/// The name of a check that lives outside the repository, where no agent can read it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(from = "String", into = "String")]
pub struct HeldOut(Arc<str>);

impl HeldOut {
    /// Its name.
    pub fn name(&self) -> &str {
        Self::named_by(&self.0).unwrap_or_default()
    }

    /// What stands for it in a list of commands. No shell ever gets this text.
    pub fn command(&self) -> &Arc<str> {
        &self.0
    }

    /// The name of the held-out check that `command` stands for, if it does.
    pub fn named_by(command: &str) -> Option<&str> {
        command.strip_prefix(PREFIX)
    }
}

impl From<String> for HeldOut {
    fn from(name: String) -> Self {
        Self([PREFIX, &name].concat().into())
    }
}

impl From<HeldOut> for String {
    fn from(check: HeldOut) -> Self {
        check.name().into()
    }
}
