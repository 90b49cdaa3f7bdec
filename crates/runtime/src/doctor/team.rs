//! Findings about agents, their roles and their logins.

use omac_engines::agent::{self, Login};
use omac_manifest::{AgentConfig, EngineKind};

use super::{Finding, Health, Subject};
use crate::agents::{self, Known};
use crate::{Error, Project};

/// Everyone that `roles` names, with the key that does.
pub(super) fn cast(project: &Project) -> Vec<(&'static str, &String)> {
    let roles = &project.config.roles;
    let keys: [(_, &[String]); 5] = [
        ("workers", &roles.workers),
        ("reviewers", &roles.reviewers),
        ("planner", roles.planner.as_slice()),
        ("orchestrator", roles.orchestrator.as_slice()),
        ("acceptor", roles.acceptor.as_slice()),
    ];
    keys.into_iter().flat_map(|(key, names)| names.iter().map(move |name| (key, name))).collect()
}

/// What is wrong with the engine, the roles and the caps of a valid config.
pub(super) fn roles(project: &Project) -> Vec<Finding> {
    let (known, mut faults) = (project.agents(), Vec::new());
    let is_unknown = |name| known.as_ref().is_some_and(|known| !known.contains(name));
    for (key, name) in cast(project).into_iter().filter(|it| is_unknown(it.1)) {
        let detail = format!("`roles.{key}` names `{name}`, which is not an agent");
        faults.push(Subject::Config.fail(detail, "add it under `agents`, or name another"));
    }
    let roles = &project.config.roles;
    if let ([worker], EngineKind::Local | EngineKind::Multica) =
        (&roles.workers[..], project.config.engine)
        && roles.workers == roles.reviewers
    {
        let detail = format!("{worker} is both the only worker and the only reviewer");
        faults.push(Subject::Config.fail(detail, "name another agent in `roles.reviewers`"));
    }
    let unmeasured =
        project.check_caps(&project.with_stand_ins(cast(project).iter().map(|it| &**it.1)));
    faults.extend(unmeasured.err().map(|error| Subject::Config.error(error, "remove the cap")));
    faults
}

/// The configured agents, or else the installed runtimes, each with its login.
pub(super) fn agents(project: &Project) -> Vec<Finding> {
    match project.config.engine {
        EngineKind::Mock => return vec![Subject::Agent.ok("the mock engine needs none")],
        EngineKind::Multica => return Vec::new(),
        _ => {}
    }
    let mut all = project.config.agents.clone();
    let mut needed = project.with_stand_ins(cast(project).iter().map(|it| &**it.1));
    if all.is_empty() {
        let (installed, mut known) = (agents::installed(project), Known::of(project));
        let found = installed.iter().filter_map(|name| known.find("PATH", name).ok());
        needed = found.collect::<Vec<_>>().into_iter().take(1).collect();
        all = known.added;
    }
    if all.is_empty() {
        return vec![Subject::Agent.error(Error::Request(agents::NONE_INSTALLED.into()), "")];
    }
    // Some programs take seconds to start.
    std::thread::scope(|scope| {
        let asked = all.iter().map(|(name, agent)| {
            let is_needed = needed.is_empty() || needed.contains(name);
            scope.spawn(move || examine(project, name, agent, is_needed))
        });
        asked.collect::<Vec<_>>().into_iter().flat_map(|it| it.join().unwrap_or_default()).collect()
    })
}

/// What is wrong with an agent that is not needed is only a warning.
fn examine(project: &Project, name: &str, agent: &AgentConfig, is_needed: bool) -> Vec<Finding> {
    let environment = project.environment();
    let top = project.repository().map_or(project.root(), |it| it.work_tree());
    let mut found = match agent::health(name, agent, top, &environment) {
        Err(error) => vec![Subject::Agent.error(error, "install its program again")],
        Ok(health) => {
            let program = health.version.unwrap_or_else(|| health.program.display().to_string());
            let uses = format!("{name} uses {}", agent::billing(agent, &environment));
            let login = match health.login {
                Login::Present => Some(Subject::Login.ok(uses)),
                Login::Missing { fix } => {
                    Some(Subject::Login.fail(format!("{name} has none"), fix))
                }
                _ => agent.runtime.map(|_| Subject::Login.ok(uses + " (not checked)")),
            };
            [Subject::Agent.ok(format!("{name}: {program}"))].into_iter().chain(login).collect()
        }
    };
    for finding in found.iter_mut().filter(|it| !is_needed && it.status == Health::Fail) {
        finding.status = Health::Warn;
    }
    found
}
