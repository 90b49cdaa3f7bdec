//! The stand-in's repository and pull requests.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde_json::Value;

/// Whether a pull request is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named for what it is")]
pub enum State {
    #[default]
    Open,
    Closed,
    Merged,
}

/// A pull request.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "each is named for what it is")]
pub struct Pull {
    pub number: usize,
    pub state: State,
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    /// Its head, as far as GitHub has noticed.
    pub head: String,
    /// How often it has been looked at with that head.
    pub looks: u32,
    pub approved: bool,
    pub remarks: Vec<Remark>,
    pub merged_as: Option<String>,
    /// In the merge queue: after how many looks it is merged.
    pub queued: Option<u32>,
    lagged: bool,
    /// The head and the base's head that its merge state was worked out for, and whether they merge.
    worked_out: Option<([String; 2], bool)>,
}

/// A review that asks for changes, or a comment on a line.
#[derive(Clone, Debug)]
pub struct Remark {
    /// The commit that it was made on.
    pub commit: String,
    /// What its author is to the repository, such as `MEMBER`.
    pub association: &'static str,
    /// A comment's file and line.
    pub place: Option<(&'static str, u32)>,
    /// What it says.
    pub body: &'static str,
}

/// A check run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Its workflow, unless an app other than Actions runs it.
    pub workflow: Option<&'static str>,
    /// Its name.
    pub name: &'static str,
    /// How it ended, once it has.
    pub conclusion: Option<&'static str>,
    /// What it printed.
    pub output: String,
}

impl Check {
    /// The job `test` of the workflow `CI`.
    pub fn job(conclusion: Option<&'static str>, output: &str) -> Self {
        Self { workflow: Some("CI"), name: "test", conclusion, output: output.into() }
    }
}

type Ci = dyn Fn(&World, &Pull) -> Vec<Check> + Send;

/// All that the stand-in knows.
pub struct World {
    /// Every request, in order of number from 1.
    pub pulls: Vec<Pull>,
    /// Each issue's title and body, by its number.
    pub issues: BTreeMap<usize, [&'static str; 2]>,
    /// The checks that a request has at a look. By default there is one, which runs and then passes.
    pub ci: Box<Ci>,
    /// The ways of merging that the settings allow.
    pub methods: Vec<&'static str>,
    /// A way of merging that a branch's rules forbid all the same.
    pub forbidden: Option<&'static str>,
    /// What the token may do.
    pub permission: &'static str,
    /// Whether a request needs a person's approval.
    pub needs_approval: bool,
    /// Whether a request must be up to date with its base.
    pub is_strict: bool,
    /// Whether merges go through a queue.
    pub has_queue: bool,
    /// Each GraphQL operation so far: its name, and its query and variables.
    pub calls: Vec<(String, Value)>,
    pub(super) runs: Vec<Check>,
    pub(super) misuses: Vec<String>,
    pub(super) limited_until: Option<SystemTime>,
    git: PathBuf,
    bare: PathBuf,
}

impl World {
    pub(super) fn new(git: PathBuf, bare: &Path) -> Self {
        let world = Self {
            pulls: Vec::new(),
            issues: BTreeMap::new(),
            ci: Box::new(|_, pull| vec![Check::job((pull.looks > 1).then_some("SUCCESS"), "")]),
            methods: vec!["SQUASH", "REBASE", "MERGE"],
            forbidden: None,
            permission: "ADMIN",
            needs_approval: false,
            is_strict: false,
            has_queue: false,
            calls: Vec::new(),
            runs: Vec::new(),
            misuses: Vec::new(),
            limited_until: None,
            git,
            bare: bare.into(),
        };
        world.git(&["init", "-q", "--bare", "-b", "main"]).unwrap();
        world
    }

    /// Runs git in the repository, and gives its trimmed output if it succeeds.
    pub fn git(&self, arguments: &[&str]) -> Option<String> {
        self.git_with(arguments, "")
    }

    fn git_with(&self, arguments: &[&str], input: &str) -> Option<String> {
        let mut git = Command::new(&self.git);
        git.env_clear().env("GIT_DIR", &self.bare).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=GitHub", "-c", "user.email=noreply@example.com"])
            .args(arguments);
        let mut git =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = git.wait_with_output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    }

    /// What a branch is at. Nothing here packs refs.
    pub fn head(&self, branch: &str) -> Option<String> {
        let id = std::fs::read_to_string(self.bare.join("refs/heads").join(branch)).ok()?;
        Some(id.trim().into())
    }

    /// Has a person add a new file at the top of `branch`, and gives that commit.
    pub fn commit(&self, branch: &str, name: &str, content: &str) -> String {
        let (head, blob) =
            (self.head(branch).unwrap(), self.git_with(&["hash-object", "-w", "--stdin"], content));
        let entries = self.git(&["ls-tree", &head]).unwrap();
        let tree = self
            .git_with(&["mktree"], &format!("{entries}\n100644 blob {}\t{name}\n", blob.unwrap()));
        let commit = self.git(&["commit-tree", &tree.unwrap(), "-p", &head, "-m", name]).unwrap();
        self.git(&["update-ref", &format!("refs/heads/{branch}"), &commit]).unwrap();
        commit
    }

    /// How many operations of this name there have been.
    pub fn count(&self, name: &str) -> usize {
        self.calls.iter().filter(|it| it.0 == name).count()
    }

    /// Opens a request, and gives its number.
    pub fn open(
        &mut self,
        branch: &str,
        base: &str,
        title: &str,
        body: &str,
    ) -> Result<usize, String> {
        let (head, _) =
            self.head(branch).zip(self.head(base)).ok_or("Head or base ref must be a branch")?;
        if self
            .pulls
            .iter()
            .any(|it| it.state == State::Open && it.branch == branch && it.base == base)
        {
            return Err(format!("A pull request already exists for team:{branch}."));
        }
        if title.trim().is_empty() || title.chars().count() > 256 || body.chars().count() > 65_536 {
            return Err("Title or body is too long or blank".into());
        }
        let (number, [branch, base, title, body]) =
            (self.pulls.len() + 1, [branch, base, title, body].map(Into::into));
        self.git(&["update-ref", &format!("refs/pull/{number}/head"), &head]).unwrap();
        self.pulls.push(Pull { number, branch, base, title, body, head, ..Pull::default() });
        Ok(number)
    }

    /// The request, if it is open and its branch is at `expected`.
    pub(super) fn is_at(&mut self, number: usize, expected: &str) -> Result<&mut Pull, String> {
        let pull = &self.pulls[number - 1];
        match pull.state {
            State::Open if self.head(&pull.branch).as_deref() == Some(expected) => {
                Ok(&mut self.pulls[number - 1])
            }
            State::Open => Err("Head branch was modified. Review and try the merge again.".into()),
            _ => Err("Pull Request is not mergeable".into()),
        }
    }

    /// Merges a request as its branch is now.
    pub fn merge(&mut self, number: usize, method: &str, message: &str) -> Result<(), String> {
        if !self.methods.contains(&method) || self.forbidden == Some(method) {
            return Err(format!("{method} merges are not allowed on this repository."));
        }
        let Pull { branch, base, .. } = self.pulls[number - 1].clone();
        let (head, onto) = (self.head(&branch).unwrap(), self.head(&base).unwrap());
        let tree = self
            .git(&["merge-tree", "--write-tree", &onto, &head])
            .filter(|_| !self.is_behind(&head, &onto));
        let tree = tree.ok_or("Pull Request is not mergeable")?;
        let (message, further) = match method {
            "REBASE" => (self.git(&["log", "-1", "--format=%B", &head]).unwrap(), vec![]),
            "MERGE" => (format!("Merge pull request #{number}"), vec!["-p", &head]),
            _ => (message.into(), vec![]),
        };
        let commit = self
            .git(&[vec!["commit-tree", &tree, "-m", &message, "-p", &onto], further].concat())
            .unwrap();
        self.git(&["update-ref", &format!("refs/heads/{base}"), &commit, &onto]).unwrap();
        let pull = &mut self.pulls[number - 1];
        (pull.state, pull.merged_as, pull.head, pull.queued) =
            (State::Merged, Some(commit), head, None);
        Ok(())
    }

    fn is_behind(&self, head: &str, onto: &str) -> bool {
        self.is_strict && self.git(&["merge-base", "--is-ancestor", onto, head]).is_none()
    }

    pub(super) fn merge_state(&self, number: usize) -> &'static str {
        let pull = &self.pulls[number - 1];
        match &pull.worked_out {
            None => "UNKNOWN",
            Some((_, false)) => "DIRTY",
            Some(([head, onto], _)) if self.is_behind(head, onto) => "BEHIND",
            _ if self.needs_approval && !pull.approved => "BLOCKED",
            _ => "CLEAN",
        }
    }

    /// Lets time pass for a request, and gives its merge state and its checks.
    pub(super) fn look(&mut self, number: usize) -> (&'static str, Vec<Check>) {
        let mut pull = self.pulls[number - 1].clone();
        if pull.state == State::Open {
            match self.head(&pull.branch) {
                None => pull.state = State::Closed,
                Some(head) if head == pull.head => {}
                Some(_) if !pull.lagged => pull.lagged = true,
                Some(head) => (pull.head, pull.looks, pull.lagged) = (head, 0, false),
            }
        }
        let pair = [pull.head.clone(), self.head(&pull.base).unwrap_or_default()];
        let is_known = pull.worked_out.as_ref().is_some_and(|it| it.0 == pair);
        if !is_known && pull.state == State::Open {
            let merges = self.git(&["merge-tree", "--write-tree", &pair[1], &pair[0]]).is_some();
            pull.worked_out = Some((pair, merges));
        }
        (pull.looks, pull.queued) = (pull.looks + 1, pull.queued.map(|left| left - 1));
        self.pulls[number - 1] = pull.clone();
        if pull.queued == Some(0) {
            self.merge(number, "REBASE", "").unwrap();
        }
        (if is_known { self.merge_state(number) } else { "UNKNOWN" }, (self.ci)(self, &pull))
    }
}
