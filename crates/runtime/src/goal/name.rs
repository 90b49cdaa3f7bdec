//! A goal's text, and the name that its delivery goes by.

use omac_engines::git::is_valid_branch_name;

use super::MOST_GOAL_BYTES;
use crate::folder::digest;
use crate::{Error, Result};

/// How much of a goal's words goes into its name.
const WORDS_BYTES: usize = 32;
const MOST_NAME_BYTES: usize = 100;

/// `goal` without what depends on how it was saved.
pub(crate) fn clean(goal: &str) -> Result<String> {
    if goal.len() > MOST_GOAL_BYTES {
        return Err(Error::Request(format!(
            "the goal is longer than {} MiB; commit the text, and name its file in the goal",
            MOST_GOAL_BYTES >> 20
        )));
    }
    let goal = goal.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    match goal {
        _ if goal.is_empty() => Err(Error::Request("the goal is empty; say what to do".into())),
        _ if goal.contains('\0') => {
            Err(Error::Request("the goal holds NUL bytes; save it as UTF-8 text".into()))
        }
        goal => Ok(goal),
    }
}

/// The goal's first words, and a digest of all of it.
pub(super) fn of(goal: &str) -> String {
    let mut name = String::new();
    for word in goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let word = word.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let room = WORDS_BYTES.saturating_sub(name.len());
        // Text without spaces, such as Chinese, is cut inside a word.
        if word.len() > room && name.len() > WORDS_BYTES / 2 {
            break;
        }
        name.push_str(&word[..word.floor_char_boundary(room)]);
        name.push('-');
    }
    format!("{}{}", if name.is_empty() { "goal-" } else { &name }, digest(goal.as_bytes(), 3))
}

/// A name that a person gave, with or without the `omac/` of its branch.
pub(super) fn given(name: &str) -> Result<&str> {
    let name = name.strip_prefix("omac/").unwrap_or(name);
    let fits = name.len() <= MOST_NAME_BYTES
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        && is_valid_branch_name(&branch(name));
    fits.then_some(name).ok_or_else(|| {
        Error::Request(format!(
            "--name {name:?} cannot name a branch; use up to {MOST_NAME_BYTES} letters, digits, \
             dots and dashes"
        ))
    })
}

/// The name of the `number`th delivery that would be called `name`.
pub(super) fn numbered(name: &str, number: u32) -> String {
    if number == 1 { name.into() } else { format!("{name}-{number}") }
}

pub(super) fn branch(name: &str) -> String {
    format!("omac/{name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_readable_valid_and_distinct() {
        let long = "word ".repeat(50);
        let goals = [
            "Fix the flaky checkout test",
            "Fix the flaky checkout test!",
            "修复结账测试中的偶发失败并且补充相应的回归测试",
            "修复结账测试中的偶发失败并且补充相应的单元测试",
            "???",
            "../../HEAD.lock @{1}",
            "İİİ",
            &long,
        ];
        let names: std::collections::BTreeSet<_> = goals.map(of).into();
        assert_eq!(names.len(), goals.len());
        names.iter().for_each(|name| assert_eq!(given(name).unwrap(), name));
        assert!(of(goals[0]).starts_with("fix-the-flaky-checkout-test-"));
        assert!(of(goals[2]).starts_with("修复结账测试中的偶发-"));
    }
}
