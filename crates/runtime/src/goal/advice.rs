//! A stopped goal's causes and remedies, in terms of the flags of `omac run`.

use omac_core::Attention;

use crate::view::Snapshot;

/// How many more iterations to suggest.
const MORE_ITERATIONS: u32 = 3;

fn is_about_cost(attention: &Attention) -> bool {
    attention.reason_code == "spend-cap-reached" && attention.reason.contains('$')
}

fn is_about_iterations(attention: &Attention) -> bool {
    let code = &attention.reason_code;
    code == "iterations-exhausted" || code.ends_with("-budget-exhausted")
}

/// Makes the reason name the flag to change, where there is one.
pub(crate) fn name_the_flag(attention: &mut Attention) {
    if is_about_cost(attention) {
        attention.reason = attention.reason.replace("`limits.cost_usd`", "--max-cost-usd");
    } else if is_about_iterations(attention) {
        attention.reason.push_str("; raise --max-iterations");
    } else if attention.reason_code == "spend-unmeasured" {
        attention.reason.push_str(" with `--max-cost-usd none`");
    }
}

impl Snapshot {
    /// `actions`, led by the command that raises the limit that a goal has reached.
    pub(crate) fn with_more_room(
        &self,
        attention: &Attention,
        mut actions: Vec<String>,
    ) -> Vec<String> {
        let raised = match attention.tasks.first().filter(|_| self.goal.is_some()) {
            Some(_) if is_about_cost(attention) => {
                let cents = (self.state.spent().cost_usd.unwrap_or(0.0) * 200.0).ceil();
                format!("--max-cost-usd {}", cents.max(1.0) / 100.0)
            }
            Some(&task) if is_about_iterations(attention) => {
                let used = self.state[task].reworks.total().saturating_add(1);
                format!("--max-iterations {}", used.saturating_add(MORE_ITERATIONS))
            }
            _ => return actions,
        };
        let again = self.again();
        actions.retain(|action| *action != again);
        actions.insert(0, format!("{again} {raised}"));
        actions
    }
}
