//! A task for an agent on another machine: what a local agent finds on its disk, as one file.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use omac_core::{AgentJob, Role};
use omac_evidence::Oid;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::brief::{Briefer, handouts};
use super::runtime::AnswerBy;
use super::{AgentError, Place, task, write_whole};
use crate::process::Environment;

const FORMAT: u32 = 1;
const TASK: &str = "task.json";
const PROMPT: &str = "prompt.md";

/// Where a remote agent finds its task and its code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Whereabouts {
    pub issue_id: String,
    pub issue_key: String,
    /// The repository.
    pub url: String,
    /// Its host and its path there.
    pub location: Option<(String, String)>,
    /// Whether `multica repo checkout` knows it.
    pub is_registered: bool,
    /// The commit to start from.
    pub commit: Oid,
    /// A branch that has it.
    pub branch: String,
    /// A worker pushes to this branch, with its run's key at the end.
    pub push_prefix: String,
    /// The branch that has the work of an interrupted run.
    pub interrupted: Option<String>,
    /// What makes a checkout ready.
    pub setup: Vec<String>,
}

/// A task with its prompt and files.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    format: u32,
    /// Part of the words that stand for what only the agent's machine knows.
    blank: String,
    task: Value,
    prompt: String,
    files: BTreeMap<String, String>,
}

fn folder_word(blank: &str) -> String {
    format!("omac-folder-{blank}")
}

fn run_word(blank: &str) -> String {
    format!("omac-run-{blank}")
}

impl Parcel {
    /// Packs `job`, less the secrets that `environment` knows.
    pub(super) fn pack(
        briefer: &Briefer,
        job: &AgentJob,
        place: Place,
        at: &Whereabouts,
        environment: &Environment,
    ) -> Result<Self, AgentError> {
        let blank = format!("{:016x}", RandomState::new().hash_one(job.id));
        let diff = place.diff.as_deref().map(|diff| environment.mask(diff));
        let place = Place { scratch: folder_word(&blank).into(), diff, ..place };
        let mut task = task::describe(job, &place, &briefer.rules, AnswerBy::Submit);
        // An id that only looks like a token must still name its task.
        for texts in ["/context", "/control", "/task/title"] {
            task.pointer_mut(texts)
                .into_iter()
                .for_each(|it| rewrite(it, &|text| environment.mask(text)));
        }
        let setup = at.setup.iter().map(|command| environment.mask(command)).collect();
        address(&mut task, job, &Whereabouts { setup, ..at.clone() }, &run_word(&blank));
        let prompt = briefer.prompt(job, &task, &place)?;
        let files = handouts(job, &place).into_iter().filter_map(|(file, text)| {
            Some((file.file_name()?.to_str()?.to_owned(), environment.mask(&text)))
        });
        let prompt = briefer.prompts.preface(&task)? + &prompt;
        Ok(Self { format: FORMAT, blank, task, prompt, files: files.collect() })
    }

    /// Reads a parcel. The error says what is wrong with it.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        match serde_json::from_slice::<Head>(bytes).map_err(|error| error.to_string())?.format {
            FORMAT => serde_json::from_slice(bytes).map_err(|error| error.to_string()),
            other => Err(format!("it has format {other}, and this omac reads format {FORMAT}")),
        }
    }

    /// Writes its files into `folder`, for the run whose key is `run`. The task file comes last.
    pub fn unpack(mut self, folder: &Path, run: &str) -> io::Result<()> {
        let (here, blank) = (folder.to_string_lossy(), &self.blank);
        let fill =
            |text: &str| text.replace(&folder_word(blank), &here).replace(&run_word(blank), run);
        for (name, text) in &self.files {
            let name = Path::new(name).file_name().ok_or(io::ErrorKind::InvalidFilename)?;
            write_whole(&folder.join(name), text.as_bytes())?;
        }
        write_whole(&Self::prompt_file(folder), fill(&self.prompt).as_bytes())?;
        rewrite(&mut self.task, &fill);
        self.task["prompt_file"] = json!(Self::prompt_file(folder).to_string_lossy());
        write_whole(&Self::task_file(folder), format!("{:#}\n", self.task).as_bytes())
    }

    /// Where the task file of an unpacked parcel is.
    pub fn task_file(folder: &Path) -> PathBuf {
        folder.join(TASK)
    }

    /// Where its prompt is.
    pub fn prompt_file(folder: &Path) -> PathBuf {
        folder.join(PROMPT)
    }
}

/// Makes a local agent's task one for a run on the issue.
fn address(task: &mut Value, job: &AgentJob, at: &Whereabouts, run: &str) {
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let (url, commit, branch) = (quote(&at.url), &at.commit, quote(&at.branch));
    let folder = format!("checkout-{run}");
    let mut checkout = match at.is_registered {
        true => format!("dir=$(multica repo checkout {url} --ref {commit}) && cd \"$dir\""),
        false => format!(
            "git init -q {folder} && cd {folder} && git fetch -q {url} {branch} && \
             git checkout -q --detach {commit}"
        ),
    };
    checkout
        .extend(at.interrupted.iter().map(|it| format!(" && git fetch -q {url} {}", quote(it))));
    let push_branch = (job.role == Role::Worker).then(|| format!("{}{run}", at.push_prefix));
    let push = (push_branch.as_ref())
        .map(|it| format!("git push --force {url} {}", quote(&format!("HEAD:refs/heads/{it}"))));
    task["context"]["repository"] = json!({
        "url": at.url,
    "location": at.location,
        "commit": commit,
        "ref": at.branch,
        "checkout": checkout,
        "setup": at.setup,
        "push_branch": push_branch,
        "push": push,
    });
    let usage = |id: &str| format!("omac work submit {}", quote(id));
    let submit = task["submit"].as_str().unwrap_or_default();
    let mut submit = submit.replacen(&usage(&job.node.id), &usage(&at.issue_id), 1);
    let protocol = task["protocol"].as_str().unwrap_or_default().replace("exit 0", "stop");
    let protocol = match job.role {
        Role::Worker => {
            submit.push_str(" --summary <text>");
            "Make the change, commit it, push it with context.repository.push, submit from the \
             checkout, then stop. If a person must decide something first, use `omac work block`."
        }
        _ => &protocol,
    };
    task["protocol"] = json!(format!(
        "Read the instructions in prompt_file, and get the code with context.repository.checkout. \
         {protocol}"
    ));
    task["submit"] = json!(submit);
    task["task"]["issue_id"] = json!(at.issue_id);
    task["task"]["issue_key"] = json!(at.issue_key);
    task["control"]["platform_writes"] = json!("omac-only");
}

/// Changes every text in `value`.
pub(crate) fn rewrite(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::Object(members) => members.values_mut().for_each(|it| rewrite(it, change)),
        _ => {}
    }
}
