//! Questions on a terminal. Each one has a flag that answers it.

use std::io::{self, IsTerminal};

use dialoguer::console::Term;

use crate::exit::{Exit, Failure, Outcome};

/// Whether there is a person to ask.
pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The index of the choice that they pick. The first is the default.
pub fn pick(question: &str, choices: &[impl AsRef<str>]) -> Outcome<usize> {
    let choices = choices.iter().map(AsRef::as_ref);
    let select = dialoguer::Select::new().with_prompt(question).items(choices).default(0);
    crate::signals::outlive_interrupts()?;
    answered(select.interact_opt())?.ok_or_else(cancelled)
}

/// The indexes of the choices that they pick, at least one.
pub fn pick_some(question: &str, choices: &[impl AsRef<str>]) -> Outcome<Vec<usize>> {
    if choices.len() == 1 {
        return Ok(vec![pick(question, choices)?]);
    }
    crate::signals::outlive_interrupts()?;
    loop {
        let select = dialoguer::MultiSelect::new().with_prompt(format!("{question} (Space picks)"));
        let picked = answered(select.items(choices.iter().map(AsRef::as_ref)).interact_opt())?;
        match picked.ok_or_else(cancelled)? {
            none if none.is_empty() => {}
            picked => return Ok(picked),
        }
    }
}

/// A line of text, which they edit from `suggested` and may leave empty.
pub fn text(question: &str, suggested: &str) -> Outcome<String> {
    let input = dialoguer::Input::<String>::new().with_prompt(question).allow_empty(true);
    crate::signals::outlive_interrupts()?;
    Ok(answered(input.with_initial_text(suggested).interact_text())?.trim().into())
}

fn answered<T>(answer: dialoguer::Result<T>) -> Outcome<T> {
    answer.map_err(|_| {
        let _ = Term::stderr().show_cursor();
        cancelled()
    })
}

fn cancelled() -> Failure {
    Failure::new(Exit::Error, "cancelled; nothing was changed")
}
