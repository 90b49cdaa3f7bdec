//! Findings about Multica.

use std::collections::BTreeSet;

use omac_engines::multica::{MulticaError, Team};
use omac_manifest::EngineKind;

use super::team::cast;
use super::{Finding, Subject, Trouble};
use crate::Project;

/// The login, the project and the agents of the multica engine.
pub(super) async fn platform(project: &Project) -> Vec<Finding> {
    let mut found = Vec::new();
    if project.config.engine == EngineKind::Multica
        && let Err(error) = workspace(project, &mut found).await
    {
        let finding = match error {
            MulticaError::Login(_) => Subject::Login.error(error, ""),
            MulticaError::Setup(_) => Subject::Project.error(error, "run `omac init`"),
            _ => Finding {
                trouble: Trouble::Platform,
                ..Subject::Server.error(error, "check the server's address, or see its log")
            },
        };
        found.push(finding);
    }
    found
}

async fn workspace(project: &Project, found: &mut Vec<Finding>) -> Result<(), MulticaError> {
    let client = project.multica()?;
    let me = client.me().await?;
    found.push(Subject::Login.ok(format!("{} on {}", me.email, client.login().server)));
    let team = Team::find(&client, &project.config).await?;
    let (workspace, init) = (&team.workspace.name, "run `omac init --engine multica`");
    found.push(match (&team.project, project.remote()) {
        (None, _) => {
            Subject::Project.warn(format!("none, so issues go straight into {workspace}"), init)
        }
        (Some(it), Ok(remote)) if team.client.registered_url(&it.id, &remote).await?.is_none() => {
            let detail = format!(
                "{} does not have {}, so every run clones that afresh",
                it.title,
                remote.url()
            );
            Subject::Project.warn(
                detail,
                if remote.location().is_some() {
                    init
                } else {
                    "use a remote that other machines can reach"
                },
            )
        }
        (Some(it), _) => Subject::Project.ok(format!("{} in {workspace}", it.title)),
    });
    let named = project.with_stand_ins(cast(project).iter().map(|it| &**it.1));
    for name in BTreeSet::from_iter(named) {
        found.push(match team.roster.agent(&name).map(|it| &it.runtime_id) {
            Err(error) => Subject::Agent.error(error, ""),
            Ok(id) => match team.roster.runtime(id) {
                Some(it) if it.is_offline() => Subject::Agent.warn(
                    format!("{name}: its runtime {} is offline, so its runs will wait", it.name),
                    "run `multica daemon start` on that machine",
                ),
                Some(it) => Subject::Agent.ok(format!("{name}: {}", it.name)),
                None => {
                    Subject::Agent.ok(format!("{name}: on a runtime that this login cannot see"))
                }
            },
        });
    }
    Ok(())
}
