//! `omac init --engine multica`: the workspace, project and agents, and making those that are new.

use omac_engines::agent::guide::Topic;
use omac_engines::git::Remote;
use omac_engines::multica::{Client, MulticaError, Project, Runtime, Team, Workspace};
use omac_manifest::{Config, EngineKind, Template, build};

use super::{Init, InitRequest, Written};
use crate::text::tag;
use crate::{Error, Result};

/// How many projects are searched for the repository.
const SEARCHED: usize = 50;

/// What a person asks of Multica. Each name may also be an id.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MulticaRequest {
    /// The workspace. Default: the config's, the login's or the only one.
    pub workspace: Option<String>,
    /// The project. Default: the config's, or the only one that has the repository.
    pub project: Option<String>,
    /// The title of a project to use, which is created if there is none.
    pub new_project: Option<String>,
    /// Agents to create unless they exist, each `TEMPLATE` or `NAME=TEMPLATE`.
    pub new_agents: Vec<String>,
    /// Where new agents run. Default: the only runtime that is online.
    pub runtime: Option<String>,
}

/// A login to Multica. Its methods block.
#[derive(Debug)]
pub struct Platform {
    client: Client,
    remote: Remote,
    config: Config,
    runtime: tokio::runtime::Runtime,
}

impl Init {
    /// The login, if `request` has anything to do with Multica.
    pub fn platform(&self, request: &InitRequest) -> Result<Option<Platform>> {
        let InitRequest { engine, workers, reviewers, roles, multica, .. } = request;
        if self.project.config.engine != EngineKind::Multica {
            let named = MulticaRequest { workspace: None, project: None, ..multica.clone() };
            if named == MulticaRequest::default() {
                return Ok(None);
            }
            return Err(Error::Request(
                "--new-project, --new-agents and --runtime need --engine multica".into(),
            ));
        }
        let is_cast = !(workers.is_empty() && reviewers.is_empty() && roles.is_empty());
        if !(self.is_new || engine.is_some() || is_cast || *multica != MulticaRequest::default()) {
            return Ok(None);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (client, runtime) = (self.project.multica()?, runtime.map_err(Error::at(&self.path))?);
        runtime.block_on(client.me())?;
        let (remote, config) = (self.project.remote()?, self.project.config.clone());
        Ok(Some(Platform { client, remote, config, runtime }))
    }

    /// Like [`Init::write`]. Nothing is created on Multica until the config is known to be valid.
    pub fn write_on(&mut self, platform: &Platform, request: &InitRequest) -> Result<Written> {
        let (asked, mut request) = (&request.multica, request.clone());
        let team = platform.team(asked.workspace.as_deref())?;
        let project = platform.project(&team, asked)?;
        let named = asked.new_agents.iter().map(|it| new_agent(it)).collect::<Result<Vec<_>>>()?;
        let (mut pool, mut new) = (agents_of(&team), Vec::new());
        for (name, template) in &named {
            if !pool.contains(name) {
                pool.push(name.clone());
                new.push((name, *template));
            }
        }
        let runtime =
            (!new.is_empty()).then(|| runtime(&team, asked.runtime.as_deref())).transpose()?;
        self.pool = Some(pool);
        self.cast(&mut request, &named)?;
        request.engine = Some(EngineKind::Multica);
        request.multica = MulticaRequest {
            workspace: Some(team.workspace.id.clone()),
            ..MulticaRequest::default()
        };
        self.draft(&request)?;

        let (client, mut done) = (&team.client, Vec::new());
        let work = async {
            let project = match project {
                Ok(project) => project,
                Err(title) => {
                    done.push(format!("created the project {title}"));
                    client.create_project(title).await?
                }
            };
            let url = platform.remote.url();
            if platform.remote.location().is_none() {
                done.push(format!("left the project alone: {url} is a folder, which only agents on this machine can use"));
            } else if client.registered_url(&project.id, &platform.remote).await?.is_none() {
                client.register(&project.id, &url).await?;
                done.push(format!("added {url} to the project {}", project.title));
            }
            for ((name, template), runtime) in new.into_iter().zip(runtime.iter().cycle()) {
                let guide = Topic::Role(template).text(platform.config.language);
                client.create_agent(name, &runtime.id, &tag(&template), guide).await?;
                done.push(format!("created the agent {name} on {}", runtime.name));
            }
            Ok::<_, MulticaError>(project.id)
        };
        request.multica.project = Some(platform.runtime.block_on(work)?);
        Ok(Written { multica: done, ..self.write(&request)? })
    }

    /// Gives each role that nobody has to the agents that are `made` from its templates.
    fn cast(&self, request: &mut InitRequest, made: &[(String, Template)]) -> Result<()> {
        use Template::*;
        let (roles, pool) = (&self.project.config.roles, self.agents());
        let from = |templates: &[Template]| {
            Vec::from_iter(
                made.iter().filter(|it| templates.contains(&it.1)).map(|it| it.0.clone()),
            )
        };
        for (flag, named, configured, templates) in [
            ("--workers", &mut request.workers, &roles.workers, &[Worker, Backend, Frontend][..]),
            ("--reviewers", &mut request.reviewers, &roles.reviewers, &[Reviewer]),
        ] {
            let stays = !self.is_new && configured.iter().all(|it| pool.contains(it));
            if named.is_empty() && (configured.is_empty() || !stays) {
                *named = from(templates);
            }
            if named.is_empty() && !(stays && (flag == "--reviewers" || !configured.is_empty())) {
                let known = if pool.is_empty() { "it has none".into() } else { pool.join(", ") };
                return Err(Error::Request(format!(
                    "give {flag} agents of the workspace ({known}), or create some with --new-agents worker,reviewer"
                )));
            }
        }
        for (key, configured, templates) in [
            ("roles.planner", &roles.planner, &[Planner, Architect, ProductManager][..]),
            ("roles.orchestrator", &roles.orchestrator, &[Orchestrator]),
            ("roles.acceptor", &roles.acceptor, &[Acceptor]),
        ] {
            if request.roles.iter().all(|it| it.0 != key) {
                let first = configured.clone().or_else(|| from(templates).into_iter().next());
                request.roles.extend(first.map(|name| (key, name)));
            }
        }
        Ok(())
    }
}

impl Platform {
    /// The login's workspaces, the default one first.
    pub fn workspaces(&self) -> Result<Vec<Workspace>> {
        let mut all = self.runtime.block_on(self.client.workspaces())?;
        all.sort_by_key(|it| Some(&*it.id) != self.client.workspace());
        Ok(all)
    }

    /// The workspace with this name, or else the default one.
    pub fn team(&self, workspace: Option<&str>) -> Result<Team> {
        let workspace = workspace.map(String::from).or_else(|| self.config.workspace.clone());
        let config = build!(Config { workspace });
        self.runtime.block_on(Team::find(&self.client, &config)).map_err(as_flags)
    }

    /// The workspace's projects, each with whether it has the repository. Those that do come first.
    pub fn projects(&self, team: &Team) -> Result<Vec<(Project, bool)>> {
        self.runtime.block_on(async {
            let mut all = Vec::new();
            for project in team.client.projects().await? {
                let has = all.len() < SEARCHED
                    && team.client.registered_url(&project.id, &self.remote).await?.is_some();
                all.push((project, has));
            }
            all.sort_by_key(|it| !it.1);
            Ok(all)
        })
    }

    /// The project to use, or else the title of one to create.
    fn project<'a>(
        &self,
        team: &Team,
        asked: &'a MulticaRequest,
    ) -> Result<Result<Project, &'a str>> {
        if let Some(title) = asked.new_project.as_deref().map(str::trim) {
            let mut all = self.runtime.block_on(team.client.projects())?.into_iter();
            return Ok(all.find(|it| it.title.eq_ignore_ascii_case(title)).ok_or(title));
        }
        if let Some(name) = asked.project.as_ref().or(self.config.project.as_ref()) {
            return self
                .runtime
                .block_on(team.client.project_named(name))
                .map(Ok)
                .map_err(as_flags);
        }
        let mut all = self.projects(team)?;
        if all.iter().filter(|it| it.1).count() == 1 {
            return Ok(Ok(all.swap_remove(0).0));
        }
        let titles = Vec::from_iter(all.iter().take(20).map(|it| &*it.0.title));
        let known = if titles.is_empty() { "it has none".into() } else { titles.join(", ") };
        Err(Error::Request(format!(
            "give --project a project of the workspace ({known}), or create one with --new-project TITLE"
        )))
    }
}

/// There may be no config yet to send anyone to.
fn as_flags(error: MulticaError) -> Error {
    let MulticaError::Setup(said) = error else { return error.into() };
    let Some((cause, next)) = said.rsplit_once("; ") else { return Error::Request(said) };
    match next.split('`').nth(1) {
        Some(key) => Error::Request(format!("{cause}; pass one as --{key}")),
        None => Error::Request(said),
    }
}

/// The names of the workspace's agents that can run.
pub fn agents_of(team: &Team) -> Vec<String> {
    let agents = team.roster.agents.iter().filter(|it| !it.runtime_id.is_empty());
    agents.map(|it| it.name.clone()).collect()
}

/// The name and the template that `TEMPLATE` or `NAME=TEMPLATE` stands for.
fn new_agent(written: &str) -> Result<(String, Template)> {
    let (name, kind) =
        written.rsplit_once('=').map_or((None, written), |it| (Some(it.0.trim()), it.1));
    match Topic::named(&format!("role {kind}")) {
        Some(Topic::Role(template)) if name != Some("") => {
            Ok((name.map_or_else(|| format!("omac-{}", tag(&template)), String::from), template))
        }
        _ => {
            let all = omac_engines::agent::guide::TOPICS
                .iter()
                .filter_map(|it| it.0.strip_prefix("role "));
            Err(Error::Request(format!(
                "--new-agents takes TEMPLATE or NAME=TEMPLATE, not `{written}`; the templates are {}",
                Vec::from_iter(all).join(", ")
            )))
        }
    }
}

fn runtime<'a>(team: &'a Team, named: Option<&str>) -> Result<&'a Runtime> {
    let all = &team.roster.runtimes;
    let fits = |it: &&Runtime| match named {
        Some(name) => {
            [&it.id, &it.name, &it.provider].iter().any(|it| it.eq_ignore_ascii_case(name))
        }
        None => !it.is_offline(),
    };
    if let [only] = Vec::from_iter(all.iter().filter(fits))[..] {
        return Ok(only);
    }
    let lines = all.iter().map(|it| format!("\n  {}  {} ({})", it.id, it.name, it.status));
    Err(Error::Request(match String::from_iter(lines) {
        none if none.is_empty() => {
            "the workspace has no runtime for new agents; run `multica daemon start` on a machine that has a coding agent".into()
        }
        lines => format!("give --runtime the id or name of the one that new agents run on:{lines}"),
    }))
}
