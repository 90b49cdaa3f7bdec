//! The variables that children get.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Command;
use super::mask::Secrets;

/// Variables that point git at a repository or configure it for one: what
/// `git rev-parse --local-env-vars` prints, and those of hooks on a server.
const GIT_SELECTORS: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// What an outer omac told the agent that started this one.
const OUTER_TASK: &[&str] = &["OMAC_ROLE", "OMAC_NODE", "OMAC_ATTEMPT", "OMAC_TASK", "OMAC_RESULT"];

/// A name looks secret when one of its words is one of these.
const SECRET_WORDS: &[&str] = &["AUTH", "DSN", "JWT", "KEY", "KEYS", "PASS", "PAT", "WEBHOOK"];

/// A name also looks secret when one of its words ends in one of these, as `PGPASSWORD` does.
const SECRET_ENDINGS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "AUTHORIZATION",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "SECRETS",
    "TOKEN",
];

/// The variables that children get, and the secrets to keep out of logs. Cheap to clone.
#[derive(Clone)]
pub struct Environment {
    vars: Arc<BTreeMap<OsString, OsString>>,
    passed: Arc<[String]>,
    secrets: Arc<Secrets>,
}

impl Environment {
    /// Builds on `vars`. Secret-looking ones are withheld unless `passed`, the config's `env`,
    /// names them. Those that select a git repository or an outer omac's task are always removed.
    pub fn new(
        vars: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        passed: &[String],
    ) -> Self {
        let mut vars: BTreeMap<OsString, OsString> =
            vars.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let mut secrets = Secrets::default();
        vars.iter().for_each(|(name, value)| learn(&mut secrets, name, value));
        vars.retain(|name, _| !GIT_SELECTORS.iter().chain(OUTER_TASK).any(|gone| name == gone));
        Self { vars: Arc::new(vars), passed: passed.into(), secrets: Arc::new(secrets) }
    }

    /// [`Environment::new`] on this process's own variables.
    pub fn inherit(passed: &[String]) -> Self {
        Self::new(std::env::vars_os(), passed)
    }

    /// Passes on these secret-looking variables too.
    #[must_use]
    pub fn also_passing(&self, names: &[String]) -> Self {
        Self { passed: self.passed.iter().chain(names).cloned().collect(), ..self.clone() }
    }

    /// Passes on every variable, for a command that is the user's own. Logs are still masked.
    #[must_use]
    pub fn passing_all(&self) -> Self {
        self.also_passing(&Vec::from_iter(self.vars.keys().map(|it| it.to_string_lossy().into())))
    }

    /// A variable's value, withheld or not.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// The variables that every command gets, in order of name.
    pub fn vars(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.passing(&[])
    }

    /// The executable file that `name` stands for, by the absolute folders of `PATH`.
    pub fn find_program(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        find_in(self.get("PATH").unwrap_or_default(), name.as_ref())
    }

    pub(crate) fn path(&self) -> impl Iterator<Item = PathBuf> {
        folders_of(self.get("PATH").unwrap_or_default())
    }

    /// Replaces known secrets and common shapes of token in `text`.
    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.secrets.mask(text.as_bytes())).into_owned()
    }

    /// Whether the value of a variable, key or flag with this name is taken for a secret.
    pub fn is_secret_name(name: &str) -> bool {
        secret_name(name.as_ref())
    }

    /// The variables for a trusted child, which may need the user's credentials.
    pub(super) fn with_secrets(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.vars.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    fn passing(&self, also: &[String]) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.with_secrets().filter(move |(name, value)| {
            !withheld(name, value) || self.passed.iter().chain(also).any(|it| *name == it.as_str())
        })
    }

    pub(super) fn vars_for(&self, command: &Command) -> BTreeMap<OsString, OsString> {
        let inherited = self.passing(&command.passed);
        let mut vars: BTreeMap<_, _> = inherited.map(|(k, v)| (k.into(), v.into())).collect();
        vars.insert("PWD".into(), command.cwd.clone().into());
        vars.extend(command.temp.clone().map(|temp| ("TMPDIR".into(), temp.into())));
        vars.extend(command.vars.iter().cloned());
        vars
    }

    pub(super) fn secrets_for(&self, command: &Command) -> Secrets {
        let mut secrets = Secrets::clone(&self.secrets);
        command.vars.iter().for_each(|(name, value)| learn(&mut secrets, name, value));
        secrets
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.vars.keys()).finish()
    }
}

fn secret_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    name.ends_with("_PWD")
        || name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
            SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
        })
}

/// The password in a value such as `postgres://user:password@host/db`.
fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split(['/', ' ']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

fn withheld(name: &OsStr, value: &OsStr) -> bool {
    // Without its proxy a command has no network at all, so a proxy's password is only masked.
    let proxy = name.to_string_lossy().to_ascii_uppercase().ends_with("_PROXY");
    secret_name(name) || (!proxy && url_password(&value.to_string_lossy()).is_some())
}

fn learn(secrets: &mut Secrets, name: &OsStr, value: &OsStr) {
    let text = value.to_string_lossy();
    // `SSH_AUTH_SOCK` and the like say where a secret is, and the place is no secret.
    if secret_name(name) && !(text.starts_with('/') && Path::new(value).exists()) {
        secrets.add(&text);
    }
    if let Some(password) = url_password(&text) {
        secrets.add(password);
    }
}

fn folders_of(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(path).filter(|it| it.is_absolute())
}

/// The first program of this `name` in the folders of `path`.
pub(super) fn find_in(path: &OsStr, name: &Path) -> Option<PathBuf> {
    folders_of(path).map(|folder| folder.join(name)).find(|file| {
        file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    })
}
