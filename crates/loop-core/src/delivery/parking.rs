//! Keeping a task back until a person releases it.

use std::sync::Arc;

use omac_manifest::EvidenceMode;

use super::{CommandError, Delivery};
use crate::{Command, Fact, Stage, TaskId};

impl Delivery {
    /// Holds the task where it is. What is running for it is stopped, at no cost to any budget.
    pub(super) fn park(
        &mut self,
        id: TaskId,
        reason: Option<Arc<str>>,
    ) -> Result<(), CommandError> {
        match self.state[id].stage {
            Stage::Done => return Err(CommandError::Done),
            Stage::Abandoned => return Err(CommandError::Abandoned),
            _ => self.obey(id, Command::Hold(reason), false, Vec::new()),
        }
        Ok(())
    }

    /// A live task may be released ahead of its turn.
    pub(super) fn release(&mut self, id: TaskId) -> Result<(), CommandError> {
        if self.state[id].parked.is_none() && !self.is_live(id) {
            return Err(CommandError::NotHeld);
        }
        self.record(Fact::Commanded { task: id, command: Command::Release });
        Ok(())
    }

    /// Holds the task if it touches live systems and nobody has released it. Says whether it did.
    pub(super) fn park_if_live(&mut self, id: TaskId) -> bool {
        let parks = self.state.policy().hold_live && self.is_live(id);
        if parks {
            self.record(Fact::Parked { task: id });
        }
        parks
    }

    fn is_live(&self, id: TaskId) -> bool {
        let task = &self.state[id];
        task.node.contract.evidence_mode == Some(EvidenceMode::Live)
            && !task.released
            && !task.stage.is_final()
    }
}
