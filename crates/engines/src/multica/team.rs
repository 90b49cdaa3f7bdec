//! The workspace that a config names, and who is in it.

use omac_manifest::Config;

use super::{Agent, Client, MulticaError, Project, Result, Runtime, Workspace};

/// A workspace, as far as a delivery uses it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Team {
    /// A client in the workspace.
    pub client: Client,
    /// The workspace.
    pub workspace: Workspace,
    /// The project that gets the issues, if the config names one.
    pub project: Option<Project>,
    /// Its agents and their runtimes.
    pub roster: Roster,
}

/// A workspace's agents, and where they run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Roster {
    /// The agents.
    pub agents: Vec<Agent>,
    /// The runtimes.
    pub runtimes: Vec<Runtime>,
}

impl Team {
    /// Finds the config's workspace, or else the login's or its only one, and the config's project.
    pub async fn find(client: &Client, config: &Config) -> Result<Self> {
        let workspace = client.workspace_named(config.workspace.as_deref()).await?;
        let client = client.in_workspace(&workspace.id);
        let project = async {
            let Some(name) = &config.project else { return Ok(None) };
            client.project_named(name).await.map(Some)
        };
        let (project, roster) = tokio::try_join!(project, Roster::read(&client))?;
        Ok(Self { client, workspace, project, roster })
    }
}

impl Client {
    async fn workspace_named(&self, named: Option<&str>) -> Result<Workspace> {
        let mut all = self.workspaces().await.map_err(|error| match error {
            MulticaError::Refused { status: 403, said, .. } => self.denied(&said),
            other => other,
        })?;
        let named = named.or(self.workspace());
        Ok(match named.filter(|name| !name.trim().is_empty()) {
            Some(name) => pick("workspace", name, all, |it| [&it.id, &it.slug, &it.name])?,
            None if all.len() == 1 => all.remove(0),
            None => {
                let found = among(all.iter().map(|it| &it.slug));
                let next = "set `workspace` in .omac/config.yaml";
                return Err(MulticaError::Setup(format!("no workspace is named{found}; {next}")));
            }
        })
    }

    /// The same client, in the workspace that [`Team::find`] would find. An id costs no request.
    pub async fn entering(&self, named: Option<&str>) -> Result<Self> {
        let is_id =
            |it: &&str| it.len() == 36 && it.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-');
        Ok(match named.or(self.workspace()).filter(is_id) {
            Some(id) => self.in_workspace(id),
            None => self.in_workspace(&self.workspace_named(named).await?.id),
        })
    }

    /// The workspace's project with this id or title.
    pub async fn project_named(&self, name: &str) -> Result<Project> {
        pick("project", name, self.projects().await?, |it| [&it.id, &it.title])
    }
}

impl Roster {
    pub(super) async fn read(client: &Client) -> Result<Self> {
        let (agents, runtimes) = tokio::try_join!(client.agents(), client.runtimes())?;
        Ok(Self { agents, runtimes })
    }

    /// The agent with this name or id, which must have a runtime.
    pub fn agent(&self, name: &str) -> Result<&Agent> {
        let why = match self.agents.iter().find(|it| it.name == name || it.id == name) {
            Some(agent) if !agent.runtime_id.is_empty() => return Ok(agent),
            Some(_) => format!("Multica's agent `{name}` has no runtime; give it one there"),
            None => format!(
                "the Multica workspace has no agent `{name}`{}; create it there, or name another",
                among(self.agents.iter().map(|it| &it.name))
            ),
        };
        Err(MulticaError::Setup(why))
    }

    /// The runtime with this id, if the login may see it.
    pub fn runtime(&self, id: &str) -> Option<&Runtime> {
        self.runtimes.iter().find(|it| it.id == id)
    }

    /// If the runtime with this id is offline, a sentence that says so.
    pub fn offline(&self, id: &str) -> Option<String> {
        let name = &self.runtime(id).filter(|it| it.is_offline())?.name;
        Some(format!("the runtime {name} is offline; run `multica daemon start` on its machine"))
    }
}

/// The one of `all` that `name` stands for. Each has an id, then names, in order of precedence.
fn pick<T, const N: usize>(
    key: &str,
    name: &str,
    mut all: Vec<T>,
    names: impl Fn(&T) -> [&String; N],
) -> Result<T> {
    for kind in 0..N {
        let fits = |at: &usize| names(&all[*at])[kind].eq_ignore_ascii_case(name.trim());
        match Vec::from_iter((0..all.len()).filter(fits))[..] {
            [] => {}
            [only] => return Ok(all.swap_remove(only)),
            _ => {
                let why = format!("Multica has more than one {key} `{name}`; name it by its id");
                return Err(MulticaError::Setup(why));
            }
        }
    }
    Err(MulticaError::Setup(format!(
        "this Multica login has no {key} `{name}`{}; change `{key}` in .omac/config.yaml",
        among(all.iter().map(|it| names(it)[1]))
    )))
}

/// The first few of the names that exist, in brackets.
fn among<'a>(names: impl Iterator<Item = &'a String>) -> String {
    match Vec::from_iter(names.take(20).map(String::as_str)).join(", ") {
        none if none.is_empty() => none,
        some => format!(" (there are: {some})"),
    }
}
