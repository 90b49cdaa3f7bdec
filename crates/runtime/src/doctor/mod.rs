//! `omac doctor`: whether this machine and project can run a delivery. No model is called.

mod landing;
mod machine;
mod multica;
mod team;

use std::fmt::Display;
use std::path::Path;

use omac_engines::git;
use serde::Serialize;

use crate::{Error, Project};

/// What was found.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Checkup {
    /// Whether nothing failed.
    pub ok: bool,
    /// Each thing that was looked at.
    pub checks: Vec<Finding>,
}

/// One thing that was looked at.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of thing.
    pub check: Subject,
    /// How it is.
    pub status: Health,
    /// What was seen.
    pub detail: String,
    /// What to do about it. Every failure has one.
    pub fix: Option<String>,
    #[serde(skip)]
    trouble: Trouble,
}

/// What kind of failure stops a run. The first that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Trouble {
    /// Something here must be changed.
    Invalid,
    /// A login is missing or refused.
    Login,
    /// A server cannot be reached.
    Platform,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is named for what it is")]
#[non_exhaustive]
pub enum Subject {
    Git,
    Repository,
    Config,
    Agent,
    Login,
    Server,
    Project,
    Landing,
    Sandbox,
    Disk,
}

/// How something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Health {
    /// In order.
    Ok,
    /// Worth knowing, but not in a run's way.
    Warn,
    /// A run would fail.
    Fail,
}

impl Subject {
    fn ok(self, detail: impl Display) -> Finding {
        let trouble = if self == Self::Login { Trouble::Login } else { Trouble::Invalid };
        Finding { check: self, status: Health::Ok, detail: detail.to_string(), fix: None, trouble }
    }

    fn fail(self, detail: impl Display, fix: impl Display) -> Finding {
        Finding { status: Health::Fail, fix: Some(fix.to_string()), ..self.ok(detail) }
    }

    fn warn(self, detail: impl Display, fix: impl Display) -> Finding {
        Finding { status: Health::Warn, ..self.fail(detail, fix) }
    }

    /// A failure from one of omac's errors, which give the cause and then the next step. One that
    /// only passes on what the system said gets the fix `otherwise`.
    fn error(self, error: impl Display, otherwise: &str) -> Finding {
        let (text, mut depth) = (error.to_string(), 0);
        let end = text.char_indices().find(|&(at, c)| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0 && matches!(c, ';' | '.') && text[at + 1..].starts_with(' ')
        });
        match end {
            Some((at, _)) => self.fail(&text[..at], &text[at + 2..]),
            None => self.fail(text, otherwise),
        }
    }
}

impl Checkup {
    /// Looks at git, the repository that `dir` is in, its config, agents and logins, the sandbox
    /// and the disk. Whatever is broken, the rest is still looked at.
    pub async fn of(dir: &Path) -> Self {
        let mut checks = vec![match git::version() {
            Ok(version) => Subject::Git.ok(version),
            Err(error @ git::Error::GitTooOld { .. }) => Subject::Git.error(error, ""),
            Err(_) => Subject::Git.fail("git cannot be run", "install git, and put it on PATH"),
        }];
        let has_git = checks.iter().all(|it| it.status == Health::Ok);
        let blank = Project::unconfigured(dir);
        checks.extend(machine::repository(blank.as_ref(), has_git));
        let project = match blank {
            Ok(blank) => configured(blank, dir, &mut checks),
            Err(_) => Project::outside(dir),
        };
        checks.extend(team::agents(&project));
        checks.extend(multica::platform(&project).await);
        checks.extend(landing::remote(&project).await);
        checks.push(machine::sandbox(&project).await);
        checks.push(machine::disk(&project));
        Self::new(checks)
    }

    /// Whether the project that `dir` is in has a config that `dag run` can use: it is valid, has
    /// workers, and its agents' programs are there. Of logins, only Multica's is tried.
    pub async fn of_config(dir: &Path) -> crate::Result<Self> {
        let (blank, path) = (Project::unconfigured(dir)?, Project::config_path(dir)?);
        if !path.exists() {
            let missing = format!("there is no {}", path.display());
            return Ok(Self::new(vec![Subject::Config.fail(missing, "run `omac init`")]));
        }
        let mut checks = Vec::new();
        let project = configured(blank, dir, &mut checks);
        if checks.iter().all(|it| it.status != Health::Fail) {
            if project.workers().is_empty() {
                let fix = "run `omac init --workers <agent>`";
                checks.push(Subject::Config.fail("`roles.workers` names nobody", fix));
            }
            checks
                .extend(team::agents(&project).into_iter().filter(|it| it.check != Subject::Login));
            checks.extend(multica::platform(&project).await);
            checks.extend(landing::remote(&project).await);
        }
        Ok(Self::new(checks))
    }

    fn new(checks: Vec<Finding>) -> Self {
        Self { ok: checks.iter().all(|it| it.status != Health::Fail), checks }
    }

    /// What stops a run, if anything does.
    pub fn trouble(&self) -> Option<Trouble> {
        self.failures().map(|it| it.trouble).min()
    }

    /// The findings that would stop a run.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().filter(|it| it.status == Health::Fail)
    }
}

/// The project with its config, or `blank` if that cannot be read.
fn configured(blank: Project, dir: &Path, checks: &mut Vec<Finding>) -> Project {
    let (mut project, path) =
        match Project::open(dir).and_then(|it| Ok((it, Project::config_path(dir)?))) {
            Ok(found) => found,
            Err(Error::Invalid(found)) => {
                checks.extend(found.errors().map(|error| {
                    let line = error.line.map(|line| format!(":{line}")).unwrap_or_default();
                    let anew = "correct it, or replace the file with `omac init --force`";
                    let fix = error.help.as_deref().unwrap_or(anew);
                    Subject::Config.fail(format!("{}{line}: {}", error.file, error.message), fix)
                }));
                return blank;
            }
            Err(error) => {
                checks.push(Subject::Config.error(error, "check the folder's permissions"));
                return blank;
            }
        };
    project.choose_workspace(None);
    let mut faults = team::roles(&project);
    let held_out = project.config.held_out.iter();
    let unusable = held_out.filter_map(|it| project.require_held_out([it.command()]).err());
    faults.extend(unusable.map(|error| Subject::Config.error(error, "correct `held_out`")));
    if faults.is_empty() {
        checks.push(match path.exists() {
            true => Subject::Config.ok(path.display()),
            false => Subject::Config.ok("none; `omac run` needs none, and `omac init` writes one"),
        });
    }
    checks.extend(faults);
    let notice = |it: &omac_manifest::Diagnostic| Subject::Config.ok(it.one_line());
    checks.extend(project.notices.iter().map(|it| Finding { status: Health::Warn, ..notice(it) }));
    project
}
