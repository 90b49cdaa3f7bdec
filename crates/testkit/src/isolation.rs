//! Keeping a test away from the network, and from the user's own agents and logins.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use crate::Cli;

/// Names the folder that holds the programs, such as an npm prefix's `node_modules/.bin`.
const AGENTS: &str = "OMAC_TEST_AGENTS";
/// Set in the isolated process, to the `PATH` on which ordinary tools are found.
const INSIDE: &str = "OMAC_TEST_TOOLS";

/// Proof that this process has only loopback and none of the user's variables.
pub struct Isolated {
    pub(crate) programs: Vec<(Cli, PathBuf)>,
    pub(crate) tools: Vec<PathBuf>,
}

/// Runs the calling test again in isolation, where this gives `Some`. The caller returns on `None`:
/// the test has passed there, or is skipped because `OMAC_TEST_AGENTS` lacks one of `needed`.
///
/// It needs Linux, `unshare` and `ip`. Of the variables, only `OMAC_SANDBOX` and
/// `OMAC_TEST_NODE_MODULES` are passed on.
pub fn isolate(needed: &[Cli]) -> Option<Isolated> {
    let folder = env::var_os(AGENTS).and_then(|folder| std::path::absolute(folder).ok());
    let mut programs = Vec::new();
    for &cli in needed {
        let program = folder.as_ref().map(|folder| folder.join(cli.name()));
        let Some(program) = program.filter(|program| program.exists()) else {
            eprintln!("skipped: {AGENTS} names no folder that holds {}", cli.name());
            return None;
        };
        programs.push((cli, program));
    }
    if let Some(tools) = tools_inside() {
        return Some(Isolated { programs, tools });
    }
    let mut child = again(false);
    child.env(AGENTS, folder.unwrap_or_default());
    pass_this_test(child);
    None
}

/// The folders of ordinary tools, if this process is the isolated one.
pub(crate) fn tools_inside() -> Option<Vec<PathBuf>> {
    let tools = env::var_os(INSIDE)?;
    let devices = fs::read_to_string("/proc/self/net/dev").unwrap();
    let routes = fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "this is not isolated:\n{devices}{routes}");
    Some(env::split_paths(&tools).collect())
}

/// This program, to be run in isolation. If `contained`, every process that it starts ends with it.
pub(crate) fn again(contained: bool) -> Command {
    let mut child = Command::new("unshare");
    if fs::metadata("/proc/self").is_ok_and(|own| own.uid() != 0) {
        child.arg("--map-root-user");
    }
    let mut run = r#"exec "$@""#;
    if contained {
        child.args(["--pid", "--fork", "--kill-child", "--mount-proc"]);
        // The shell stays, as the first process, and reaps the orphans.
        run = r#""$@"; exit"#;
    }
    let script = format!("PATH=/usr/sbin:/sbin:/usr/bin:/bin ip link set lo up && {run}");
    child.args(["--net", "/bin/sh", "-c", &script, "sh"]);
    child.arg(env::current_exe().unwrap()).env_clear().env(INSIDE, env::var_os("PATH").unwrap());
    let is_kept = |name: &OsStr| name == "OMAC_SANDBOX" || name == "OMAC_TEST_NODE_MODULES";
    child.envs(env::vars_os().filter(|(name, _)| is_kept(name)));
    child
}

/// Has [`again`]'s program run the calling test, which must pass.
pub(crate) fn pass_this_test(mut child: Command) {
    child.args(["--exact", "--include-ignored", thread::current().name().unwrap()]);
    child.arg("--show-output");
    let output = child.output().expect("unshare is installed");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
    print!("{said}");
}

impl Isolated {
    /// The command lines of the other live processes in this test's network namespace.
    pub fn other_processes(&self) -> Vec<String> {
        let namespace = |process: &Path| fs::read_link(process.join("ns/net")).ok();
        let own = fs::canonicalize("/proc/self").unwrap();
        let all = fs::read_dir("/proc").unwrap().flatten().filter(|it| !it.path().is_symlink());
        let others = all.map(|it| it.path()).filter(|it| *it != own);
        let others = others.filter(|it| namespace(it) == namespace(&own));
        let lines = others.filter_map(|it| fs::read_to_string(it.join("cmdline")).ok());
        lines.filter(|line| !line.is_empty()).map(|line| line.replace('\0', " ")).collect()
    }
}
