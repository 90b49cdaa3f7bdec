//! The tools for an agent that omac has started.

use omac_engines::agent::work::{Work, WorkError};
use omac_engines::multica::{Offer, RemoteWork};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::runtime::Handle;

use super::tool::{Answer, Entry, Place, Refusal, Tool};

pub(super) fn tools() -> Vec<Entry> {
    vec![Entry::of::<Show>(), Entry::of::<Submit>()]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {}

impl Tool for Show {
    const NAME: &str = "work_show";
    const DESCRIPTION: &str = "Only for an agent that omac has started on a task: show that task, \
        with its contract, earlier feedback and the form of its answer.";
    const READS_ONLY: bool = true;

    fn call(self, _: &Place) -> Answer {
        match RemoteWork::is_expected() {
            true => Ok(Handle::current().block_on(RemoteWork::open(None))?.work.show().clone()),
            false => Ok(work()?.show().clone()),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Submit {
    /// The answer, in the form that work_show gives. A worker's is {"summary": "..."}, or
    /// {"blocked": "why"} if a person must decide something first.
    answer: JsonObject,
}

impl Tool for Submit {
    const NAME: &str = "work_submit";
    const DESCRIPTION: &str = "Only for an agent that omac has started on a task: validate its \
        answer and hand it in. Stop once it is taken. omac then runs the checks itself.";
    const READS_ONLY: bool = false;

    fn call(self, _: &Place) -> Answer {
        if !RemoteWork::is_expected() {
            return Ok(work()?.answer(&self.answer.into())?);
        }
        Handle::current().block_on(async {
            let mut remote = RemoteWork::open(None).await?;
            let receipt = remote.work.answer(&self.answer.into())?;
            Ok(remote.post(receipt, &Offer::default()).await?)
        })
    }
}

fn work() -> Result<Work, Refusal> {
    Work::from_env(None).map_err(|error| match error {
        WorkError::NotAnAgent(_) => Refusal(
            "omac has not started this agent, so it has no task; call `status` to look at a \
             delivery, or `verify` to check your own work"
                .into(),
        ),
        error => error.into(),
    })
}
