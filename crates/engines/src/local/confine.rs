//! Puts the engine's commands in the sandbox.

use std::path::{Path, PathBuf};

use omac_manifest::Config;

use super::Result;
use super::home::Home;
use crate::git::Repository;
use crate::process::Supervisor;
use crate::sandbox::{Guarded, Sandbox};

/// The user's repository, the delivery's records, and the checkouts of every repository.
pub(super) fn guarded(
    repository: &Repository,
    home: &Home,
    state_dir: &Path,
    hidden: Vec<PathBuf>,
) -> Guarded {
    let common = repository.common_dir();
    let main_work_tree = common.parent().filter(|_| common.ends_with(".git"));
    let paths = [repository.work_tree(), common, state_dir].into_iter();
    let paths = paths.chain(main_work_tree).chain(home.path().parent());
    Guarded { read_only: paths.map(Path::to_owned).collect(), hidden }
}

pub(super) fn supervisor(
    base: Supervisor,
    config: &Config,
    guarded: &Guarded,
) -> Result<Supervisor> {
    let environment = base.environment().also_passing(&config.env);
    let sandbox = Sandbox::new(&config.sandbox, guarded, &environment)?;
    Ok(base.with_environment(environment).with_sandbox(sandbox))
}
