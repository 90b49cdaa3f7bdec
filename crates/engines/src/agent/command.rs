//! The command line of a `command` agent.
//!
//! An agent starts in a checkout, but its program comes from the user's project. It may be
//! uncommitted there, and a worker must not be able to replace a reviewer by editing the tree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::AgentError;

/// Programs whose first argument is the real program. A version may follow the name.
const INTERPRETERS: &[&str] =
    &["bash", "bun", "dash", "node", "perl", "php", "python", "ruby", "sh", "zsh"];

/// The `words` of the command of `agent`, with its own files taken from `project`.
pub(super) fn argv(
    agent: &str,
    words: &[String],
    project: &Path,
) -> Result<Vec<OsString>, AgentError> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut argv: Vec<OsString> = words.iter().map(Into::into).collect();
    let missing = |path| AgentError::NoProgram { agent: agent.into(), path };
    match words[..] {
        [] => return Err(AgentError::Unknown(agent.into())),
        ["sh", "-c", line, ..] => argv[2] = anchor_line(line, project).map_err(missing)?.into(),
        _ => {
            for (word, file) in argv.iter_mut().zip(own_files(&words, project).map_err(missing)?) {
                if let Some(file) = file {
                    *word = file.into();
                }
            }
        }
    }
    Ok(argv)
}

/// The files of the project that the first two words name: a relative program, and an
/// interpreter's script. The error is a program that is not there.
fn own_files(words: &[&str], project: &Path) -> Result<[Option<PathBuf>; 2], PathBuf> {
    let Some(first) = words.first() else { return Ok([None, None]) };
    let inside = |word: &str| PathBuf::from_iter(project.join(word).components());
    let program = (first.contains('/') && !first.starts_with('/')).then(|| inside(first));
    if let Some(missing) = program.as_ref().filter(|program| !program.exists()) {
        return Err(missing.clone());
    }
    let name = first.rsplit('/').next().unwrap_or(first);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let script = words.get(1).filter(|_| INTERPRETERS.contains(&name)).map(|word| inside(word));
    Ok([program, script.filter(|script| script.is_file())])
}

/// Does the same for the start of a shell line, as far as the shell takes that literally.
fn anchor_line(line: &str, project: &Path) -> Result<String, PathBuf> {
    let literal = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    let first_command = line.trim_start().split(['\n', ';', '&', '|', '<', '>']).next();
    let words = first_command.unwrap_or_default().split_whitespace();
    let words: Vec<_> = words.take(2).take_while(literal).collect();
    let (mut anchored, mut rest) = (String::new(), line);
    for (word, file) in words.iter().zip(own_files(&words, project)?) {
        let (space, after) = rest.split_once(word).unwrap_or_default();
        let file = file.as_deref().and_then(Path::to_str).and_then(|it| shlex::try_quote(it).ok());
        anchored.extend([space, file.as_deref().unwrap_or(word)]);
        rest = after;
    }
    Ok(anchored + rest)
}
