//! Whether changes can land on the remote.

use std::path::PathBuf;
use std::sync::Arc;

use omac_engines::Stop;
use omac_engines::git::Current;
use omac_manifest::Via;

use super::{Finding, Subject, Trouble};
use crate::{Project, Result};

/// Nothing, for a project that lands locally.
pub(super) async fn remote(project: &Project) -> Option<Finding> {
    if project.via() == Via::Local {
        return None;
    }
    Some(match describe(project).await {
        Ok(way) => unpushed(project).unwrap_or_else(|| Subject::Landing.ok(way)),
        Err(error) => {
            let trouble = match (error.is_login(), error.is_platform()) {
                (true, _) => Trouble::Login,
                (_, true) => Trouble::Platform,
                _ => Trouble::Invalid,
            };
            let fix = "check the remote, and `landing` in the config";
            Finding { trouble, ..Subject::Landing.error(error, fix) }
        }
    })
}

/// A warning, if the remote lacks the branch that a delivery from here would start from.
fn unpushed(project: &Project) -> Option<Finding> {
    let Current::Branch(branch) = project.repository().ok()?.current().ok()? else { return None };
    let remote = project.remote().ok()?;
    remote.head(&format!("refs/heads/{branch}")).ok()?.is_none().then(|| {
        let name = remote.name();
        Subject::Landing.warn(
            format!("{name} does not have {branch}, which a delivery from here would start from"),
            format!("run `git push {name} {}`", crate::text::quoted(&branch)),
        )
    })
}

async fn describe(project: &Project) -> Result<String> {
    let remote = project.remote()?;
    remote.check_access()?;
    if project.via() == Via::Push {
        return Ok(format!("by push to {} ({})", remote.name(), remote.url()));
    }
    let forge = project.forge("doctor", PathBuf::new(), Arc::new(|_, _| {}), &Stop::new()).await?;
    Ok(format!("through pull requests {}", forge.describe()))
}
