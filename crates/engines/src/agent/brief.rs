//! What an agent finds when it starts: its prompt, files and variables.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use omac_core::AgentJob;
use serde_json::Value;

use super::prompt::Prompts;
use super::runtime::AnswerBy;
use super::sources::Sources;
use super::task::Rules;
use super::{AgentError, Place, task, write_whole};

/// Briefs the agents of one project.
pub(super) struct Briefer {
    pub prompts: Prompts,
    pub rules: Rules,
    /// The program that agents get as `omac`.
    pub omac: PathBuf,
}

/// What to start an agent with.
pub(super) struct Brief {
    pub prompt: String,
    pub vars: [(&'static str, OsString); 6],
}

impl Briefer {
    /// Writes the files for `job`. `path` is the `PATH` that other commands get.
    pub fn brief(
        &self,
        job: &AgentJob,
        place: &Place,
        by: AnswerBy,
        path: Option<&OsStr>,
    ) -> Result<Brief, AgentError> {
        let task = task::describe(job, place, &self.rules, by);
        let prompt = self.prompt(job, &task, place)?;
        let task = format!("{task:#}\n");

        // A folder with only this link puts `omac` first on PATH and hides no other program.
        let bin = place.scratch.join("bin");
        let link = bin.join("omac");
        for folder in [&bin, &place.record] {
            fs::create_dir_all(folder).map_err(AgentError::file("create", folder))?;
        }
        // An answer that is there already is not this agent's.
        remove(&place.result_file())?;
        remove(&link)?;
        std::os::unix::fs::symlink(&self.omac, &link).map_err(AgentError::file("create", &link))?;
        let files = [
            (place.task_file(), &*task),
            (place.record.join("task.json"), &task),
            (place.record.join("prompt.md"), &prompt),
        ];
        let handouts = handouts(job, place);
        let handouts = handouts.iter().map(|(file, text)| (file.clone(), &**text));
        for (file, text) in files.into_iter().chain(handouts) {
            write_whole(&file, text.as_bytes()).map_err(AgentError::file("write", &file))?;
        }

        let rest = env::split_paths(path.unwrap_or("/usr/bin:/bin".as_ref()));
        let path = env::join_paths([bin.clone()].into_iter().chain(rest)).map_err(io::Error::other);
        let vars = [
            ("PATH", path.map_err(AgentError::file("put on PATH", &bin))?),
            ("OMAC_ROLE", job.role.as_str().into()),
            ("OMAC_NODE", job.node.id.as_str().into()),
            ("OMAC_ATTEMPT", job.attempt.to_string().into()),
            ("OMAC_TASK", place.task_file().into()),
            ("OMAC_RESULT", place.result_file().into()),
        ];
        Ok(Brief { prompt, vars })
    }

    /// The prompt for `job`, whose task file is `task`.
    pub fn prompt(
        &self,
        job: &AgentJob,
        task: &Value,
        place: &Place,
    ) -> Result<String, AgentError> {
        let prompt = self.prompts.prompt(job.role, task, place.diff.as_deref())?;
        Ok(match self.rules.templates.get(&*job.agent) {
            Some(template) => format!("{template}\n---\n\n{prompt}"),
            None => prompt,
        })
    }
}

/// The files that the task file names, with their texts.
pub(super) fn handouts(job: &AgentJob, place: &Place) -> Vec<(PathBuf, Arc<str>)> {
    let diff = place.diff.as_deref().map(|diff| (place.diff_file(), diff.into()));
    let draft = job.brief.as_ref().and_then(|brief| brief.draft.as_ref());
    let draft = draft.map(|draft| (place.draft_file(), draft.text.clone()));
    diff.into_iter().chain(draft).chain(Sources::of(job, place).files()).collect()
}

fn remove(file: &Path) -> Result<(), AgentError> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(AgentError::file("remove", file)),
    }
}
