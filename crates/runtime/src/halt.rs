//! Ending a run with an error, from outside its driver.

use std::sync::{Arc, Mutex, PoisonError};

use omac_engines::Stop;

use crate::{Error, Result};

/// Ends a run as omac's own death would: no more is recorded, so open jobs stay open. What runs on
/// this machine is stopped, and agents on other machines go on for the next run to find.
#[derive(Clone, Debug, Default)]
pub(crate) struct Halt {
    cause: Arc<Mutex<Option<Error>>>,
    called: Stop,
}

impl Halt {
    /// Ends the run with `error`, unless another came first.
    pub fn with(&self, error: Error) {
        self.cause.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.called.cancel();
    }

    /// Waits until the run is to end.
    pub async fn called(&self) {
        self.called.cancelled().await;
    }

    /// Gives the error, if there is one.
    pub fn check(&self) -> Result<()> {
        self.cause.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}
