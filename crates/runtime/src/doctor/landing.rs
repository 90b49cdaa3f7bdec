//! Whether changes can land on the remote.

use std::path::PathBuf;
use std::sync::Arc;

use omac_engines::Stop;
use omac_manifest::Via;

use super::{Finding, Subject};
use crate::{Project, Result};

/// Nothing, for a project that lands locally.
pub(super) async fn remote(project: &Project) -> Option<Finding> {
    if project.via() == Via::Local {
        return None;
    }
    Some(match describe(project).await {
        Ok(way) => Subject::Landing.ok(way),
        Err(error) => {
            Subject::Landing.error(error, "check the remote, and `landing` in the config")
        }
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
