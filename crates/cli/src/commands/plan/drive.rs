//! Running a plan to its end, with the person at the terminal if there is one.

use std::collections::BTreeMap;

use omac_core::{Command, Decision};
use omac_runtime::planning::{PlanRequest, Planned};
use omac_runtime::{Conclusion, Error, Progress, Project, Watcher};

use super::How;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::{ask, render, signals};

/// Runs the plan until it is finished, or needs a decision that nobody here can give.
pub fn to_the_end(
    mut project: Project,
    name: &str,
    mut request: PlanRequest,
    how: &How,
    mut log: Log,
) -> Outcome {
    let asks = ask::is_possible() && log.is_text() && how.output != Some(Format::Json);
    let (mut is_first, stopping) = (true, log);
    loop {
        let mut tell = |events: &[Progress]| {
            let is_new = |it: &&Progress| is_first || !["sandbox", "billing"].contains(&it.event);
            events.iter().filter(is_new).for_each(|it| log.progress(std::slice::from_ref(it)));
        };
        let ran = signals::block_on(stopping, async |stop| {
            Ok::<_, Error>(project.plan(name, &request, stop, &mut tell).await)
        });
        let planned = match ran? {
            Err(Error::InTheWay(paths)) if asks => {
                log.say("notice", "info", &render::plan::in_the_way(&paths));
                let choices = ["no, stop here", "yes (--overwrite)"];
                if signals::until_terminated(|| ask::pick("Replace", &choices))? == 0 {
                    return Err(Error::InTheWay(paths).into());
                }
                request.overwrite = true;
                continue;
            }
            planned => planned?,
        };
        let waits = asks && planned.conclusion == Conclusion::NeedsDecision;
        let decided = waits.then(|| signals::until_terminated(|| interview(&planned, log)));
        let left = |_| {
            Failure::new(
                Exit::Error,
                format!("stopped. To go on: {}", planned.command_line("resume", &[])),
            )
        };
        match decided.transpose().map_err(left)?.flatten() {
            Some(command) => drop(project.decide_plan(name, planned.stage(), command)?),
            None => return conclude(&planned, how, asks, log),
        }
        (request, is_first) = (PlanRequest::default(), false);
    }
}

/// Asks for the answers or the approval that the plan waits for. The person may leave it for later.
fn interview(planned: &Planned, log: Log) -> Outcome<Option<Command>> {
    let view = planned.view();
    match planned.task().and_then(|task| task.decision()) {
        Some(Decision::Questions) => {
            let mut answers = BTreeMap::new();
            for question in view.questions {
                log.say("notice", "info", &render::plan::question(question));
                let answer = ask::text("Your answer, or Enter for the default", "")?;
                answers.extend((!answer.is_empty()).then(|| (question.id.clone(), answer)));
            }
            Ok(Some(Command::Confirm(answers)))
        }
        Some(Decision::Confirmation) => {
            log.say("notice", "info", &format!("\n{}", render::plan::document(planned, &view)));
            loop {
                let reason = match choice(&ask::text("Confirm it? yes, no or later", "")?) {
                    Some(Choice::Confirm) => return Ok(Some(Command::Confirm(BTreeMap::new()))),
                    Some(Choice::Reject) => ask::text("What must change", "")?,
                    Some(Choice::Later) => return Ok(None),
                    None => continue,
                };
                if !reason.is_empty() {
                    return Ok(Some(Command::Reject(reason.into())));
                }
            }
        }
        _ => Ok(None),
    }
}

#[derive(Debug, PartialEq)]
enum Choice {
    Confirm,
    Reject,
    Later,
}

/// There is no default, since an Enter that was pressed while the agents worked arrives here.
fn choice(typed: &str) -> Option<Choice> {
    match typed.to_lowercase().as_str() {
        "y" | "yes" | "confirm" => Some(Choice::Confirm),
        "n" | "no" | "reject" => Some(Choice::Reject),
        "l" | "later" => Some(Choice::Later),
        _ => None,
    }
}

/// Prints how the plan stands, and gives the exit code. `has_read` is whether its document has been
/// shown.
fn conclude(planned: &Planned, how: &How, has_read: bool, log: Log) -> Outcome {
    let view = planned.view();
    if planned.conclusion == Conclusion::Converged {
        let format = how.output.unwrap_or(Format::Table);
        format.print(&view, |view| render::plan::page(planned, view))?;
        return Ok(Exit::Done);
    }
    let unread =
        |view: &_| if has_read { String::new() } else { render::plan::document(planned, view) };
    how.of_decisions().print(&view, unread)?;
    let stop = render::plan::stop(planned, &view);
    let (exit, advice) = match planned.conclusion {
        Conclusion::NeedsDecision => (Exit::Decide, format!("Caller decision required: {stop}")),
        Conclusion::LoginFailed => (Exit::Auth, format!("Error: a login was refused: {stop}")),
        _ => (Exit::Error, format!("Stopped. To go on: {}", planned.command_line("resume", &[]))),
    };
    if log.is_text() {
        log.say("advice", "info", &format!("\n{advice}"));
    }
    Ok(exit)
}

#[cfg(test)]
mod tests {
    use super::{Choice, choice};

    #[test]
    fn only_a_yes_confirms() {
        let expected =
            [Some(Choice::Confirm), Some(Choice::Reject), Some(Choice::Later), None, None];
        assert_eq!(["Y", "no", "later", "", "yes, but"].map(choice), expected);
    }
}
