//! What a person's commands do to a paper.

use super::{CommandError, Delivery};
use crate::{Budget, Command, Decision, Kind, Stage, TaskId};

impl Delivery {
    pub(super) fn command_paper(
        &mut self,
        id: TaskId,
        command: Command,
    ) -> Result<(), CommandError> {
        let (to, afresh) = self.route_paper(id, &command)?;
        self.obey(id, command, afresh, Vec::new());
        self.move_to(id, to);
        Ok(())
    }

    /// The stage that `command` sends a paper to, and whether its budgets begin again.
    fn route_paper(&self, id: TaskId, command: &Command) -> Result<(Stage, bool), CommandError> {
        let task = &self.state[id];
        let paper = task.paper.as_ref().ok_or(CommandError::Unknown)?;
        // A round of acceptance may have ended with its acceptor's spend unmeasured.
        if matches!(command, Command::Retry(_)) && task.is_only_held() {
            return Ok((task.stage.clone(), false));
        }
        if task.stage.is_final() || !self.state.is_current(paper) {
            return Err(CommandError::NotWaiting);
        }
        let judges = paper.kind == Kind::FinalAcceptance;
        let asks = matches!(task.decision(), Some(Decision::Confirmation | Decision::Questions));
        Ok(match (command, task.decision()) {
            (Command::Confirm(answers), Some(why)) if asks && paper.kind != Kind::Amendment => {
                let asked = |id: &&String| paper.questions.iter().any(|it| it.id == **id);
                if let Some(unknown) = answers.keys().find(|id| !asked(id)) {
                    return Err(CommandError::NoQuestion(unknown.clone()));
                }
                let stands = answers.is_empty() && *why == Decision::Confirmation;
                (if stands { Stage::Land } else { Stage::Author }, false)
            }
            (Command::Reject(_), _) if asks => (Stage::Author, false),
            (
                Command::OneMoreRound(_),
                Some(Decision::Exhausted(Budget::Review) | Decision::Diverged(_) | Decision::Nits),
            ) => (Stage::Author, false),
            (Command::AcceptNits, Some(Decision::Nits)) => (self.state.after_review(id), false),
            (Command::AcceptNits, _) => return Err(CommandError::NoNits),
            (Command::Retry(_), _) if judges => (Stage::Gate, true),
            (Command::Retry(_), _) => (Stage::Author, true),
            (Command::Accept, _) if judges => (Stage::Done, false),
            // No waiver makes an invalid document usable.
            (Command::Accept | Command::RetryReview, _) if !task.gated => {
                return Err(CommandError::NoCandidate);
            }
            (Command::Accept, _) if paper.kind == Kind::Amendment => {
                (self.state.after_review(id), false)
            }
            (Command::Accept, _) => (Stage::Land, false),
            (Command::RetryReview, _) => (Stage::Review, true),
            (Command::Abandon, _) if matches!(paper.kind, Kind::Amendment | Kind::Repair) => {
                (Stage::Abandoned, false)
            }
            _ => return Err(CommandError::NotWaiting),
        })
    }
}
