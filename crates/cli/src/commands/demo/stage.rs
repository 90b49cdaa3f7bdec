//! The demo's repository, and an environment in which none of the user's settings apply.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use omac_engines::process::{Environment, Plain};
use omac_engines::sandbox::{Guarded, Sandbox, SandboxError};
use serde_json::json;
use tempfile::TempDir;

use crate::exit::{Exit, Failure, Outcome};

pub const MANIFEST: &str = ".omac/glance.yaml";

/// What finds and starts programs. Any other variable could be a setting of git, omac or a shell.
const KEPT: &[&str] =
    &["PATH", "TMPDIR", "LD_LIBRARY_PATH", "DEVELOPER_DIR", "OMAC_SANDBOX", "LLVM_PROFILE_FILE"];

pub struct Stage {
    /// The repository, which stays.
    pub dir: String,
    pub sandboxed: bool,
    program: String,
    /// `HOME`, and so the checkouts. It goes when this is dropped.
    _home: TempDir,
}

impl Stage {
    /// Makes the repository in `dir` or a new temp folder, and replaces this process's variables.
    /// No thread may have been started.
    pub fn set(dir: Option<&Path>) -> Outcome<Self> {
        if Environment::inherit(&[]).find_program("git").is_none() {
            return Err(Failure::invalid("git is not on PATH; install git 2.30 or later"));
        }
        let program = text(env::current_exe()?.canonicalize()?)?;
        let home = temp_folder("omac-home-")?;
        let dir = match dir {
            Some(dir) => empty_folder(dir)?,
            None => temp_folder("omac-demo-")?.keep(),
        };
        isolate(home.path());
        let probe =
            Sandbox::new(&Default::default(), &Guarded::default(), &Environment::inherit(&[]));
        let sandboxed = !matches!(probe, Err(SandboxError::Unavailable(_)));
        let stage = Self { dir: text(dir.canonicalize()?)?, sandboxed, program, _home: home };
        stage.write_files().map_err(|error| {
            Failure::invalid(format!("cannot write in {}: {error}; give another --dir", stage.dir))
        })?;
        stage.git(&["init", "--template=", "--initial-branch=main"])?;
        stage.commit("Write the tests of glance")?;
        Ok(stage)
    }

    /// Commits every file.
    pub fn commit(&self, subject: &str) -> Outcome<()> {
        self.git(&["add", "."])?;
        self.git(&["commit", "--message", subject])
    }

    /// What starts this very program in a shell: `omac`, or its path if `PATH` leads elsewhere.
    pub fn name_in_shell(&self) -> &str {
        let found = Environment::inherit(&[]).find_program("omac");
        let found = found.and_then(|path| path.canonicalize().ok());
        if found.is_some_and(|path| path == self.program) { "omac" } else { &self.program }
    }

    fn write_files(&self) -> io::Result<()> {
        let command = json!([self.program, "demo-agent"]);
        let config = format!(
            "# These agents are scripted. A real one looks like `ada: {{runtime: claude}}`.\n\
             agents:\n  ada: {{command: {command}}}\n  bob: {{command: {command}}}\n  \
             cy: {{command: {command}}}\nroles: {{workers: [ada, bob], reviewers: [cy]}}\n\
             sandbox: {{enabled: {}}}\n",
            self.sandboxed
        );
        let dir = Path::new(&self.dir);
        fs::create_dir(dir.join(".omac"))?;
        fs::write(dir.join(".omac/config.yaml"), config)?;

        fs::write(dir.join("README.md"), include_str!("files/start/README.md"))?;
        fs::write(dir.join("test.sh"), include_str!("files/start/test.sh"))
    }

    fn git(&self, arguments: &[&str]) -> Outcome<()> {
        let failed = |why: &dyn std::fmt::Display| {
            Failure::new(Exit::Error, format!("`git {}` failed: {why}", arguments.join(" ")))
        };
        let git = Plain::new("git", &Environment::inherit(&[])).cwd(&self.dir);
        let git = git.args(["-c", "user.name=omac", "-c", "user.email=omac@localhost"]);
        let git = git.args(["-c", "maintenance.auto=false"]).args(arguments);
        let output = git.run().map_err(|error| failed(&error))?;
        match output.status.success() {
            true => Ok(()),
            false => Err(failed(&String::from_utf8_lossy(&output.stderr))),
        }
    }
}

fn temp_folder(prefix: &str) -> Outcome<TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir().map_err(|error| {
        Failure::new(Exit::Error, format!("cannot make a temp folder: {error}; check TMPDIR"))
    })
}

fn empty_folder(dir: &Path) -> Outcome<PathBuf> {
    let entries = fs::create_dir_all(dir).and_then(|()| fs::read_dir(dir));
    let why = match entries.map(|mut entries| entries.next()) {
        Ok(None) => return Ok(dir.into()),
        Ok(Some(_)) => "is not empty".into(),
        Err(error) => format!("cannot be used ({error})"),
    };
    Err(Failure::invalid(format!("{} {why}; give --dir an empty or new folder", dir.display())))
}

/// A path that goes into a config or a command to paste.
fn text(path: PathBuf) -> Outcome<String> {
    path.into_os_string().into_string().map_err(|path| {
        Failure::invalid(format!("{} is not UTF-8; use another folder", path.display()))
    })
}

/// git, gix and the sandbox all find the user's settings through this process's variables.
#[allow(unsafe_code)]
fn isolate(home: &Path) {
    let names = env::vars_os().map(|(name, _)| name);
    // A name with `=` in it cannot be removed, and nothing reads one.
    let names = names.filter(|name| !name.as_encoded_bytes().contains(&b'='));
    let names: Vec<_> = names.filter(|name| !KEPT.iter().any(|kept| name == kept)).collect();
    // SAFETY: the process has one thread so far, so nothing reads the variables meanwhile.
    unsafe {
        names.into_iter().for_each(|name| env::remove_var(name));
        env::set_var("HOME", home);
        env::set_var("GIT_CONFIG_NOSYSTEM", "1");
        env::set_var("GIT_ATTR_NOSYSTEM", "1");
    }
}
