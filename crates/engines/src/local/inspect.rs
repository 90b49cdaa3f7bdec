//! The integrity gates.

use omac_core::{InspectJob, Inspected};

use super::{LocalEngine, Result};
use crate::Stop;

impl LocalEngine {
    pub(super) async fn run_gates(&self, _job: &InspectJob, _stop: &Stop) -> Result<Inspected> {
        Ok(Inspected::Seen(Default::default()))
    }
}
