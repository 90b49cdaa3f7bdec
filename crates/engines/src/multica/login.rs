//! The login that the `multica` CLI saved, or its variables. Nothing in a repository has a say in
//! which server gets the token.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use reqwest::Url;
use serde::Deserialize;

use super::{MulticaError, Result};
use crate::git::files;
use crate::process::Environment;

/// A secret that cannot be printed or serialised.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub(super) fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[masked]")
    }
}

/// Who omac is to a Multica server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Login {
    /// The API's address, with no slash at its end.
    pub server: String,
    /// The token.
    pub token: Token,
    /// The id of the workspace that is used when the project names none.
    pub workspace: Option<String>,
    /// The web app's address, for links.
    pub app: Option<String>,
}

/// The CLI's `config.json`.
#[derive(Default, Deserialize)]
struct Saved {
    server_url: Option<String>,
    app_url: Option<String>,
    workspace_id: Option<String>,
    token: Option<String>,
}

impl Login {
    /// A login to `server`, whose address may be written as the CLI accepts it.
    pub fn new(server: &str, token: &str) -> Result<Self> {
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(MulticaError::Login("the Multica token holds stray characters".into()));
        }
        let (server, token) = (address(server)?, Token(token.into()));
        Ok(Self { server, token, workspace: None, app: None })
    }

    /// Takes each setting from its variable, or else from the CLI's file. Inside an agent's run
    /// only the variables count, so that an agent never acts as the machine's owner.
    pub fn find(environment: &Environment) -> Result<Self> {
        let set = |name| variable(environment, name);
        let in_run = set("MULTICA_TASK_ID").or(set("MULTICA_AGENT_ID")).is_some();
        let file = Self::file(environment)?.filter(|_| !in_run);
        let saved = file.as_deref().map(read).transpose()?.unwrap_or_default();
        let setting = |name, saved: Option<String>| set(name).or_else(|| filled(&saved?));
        let missing = |what| {
            let place = file.as_ref().map(|file| format!(" in {}", file.display()));
            MulticaError::Login(format!("there is no Multica {what}{}", place.unwrap_or_default()))
        };
        let token = setting("MULTICA_TOKEN", saved.token).ok_or_else(|| missing("login"))?;
        let server = setting("MULTICA_SERVER_URL", saved.server_url);
        Ok(Self {
            workspace: setting("MULTICA_WORKSPACE_ID", saved.workspace_id),
            app: setting("MULTICA_APP_URL", saved.app_url).and_then(|app| address(&app).ok()),
            ..Self::new(&server.ok_or_else(|| missing("server address"))?, &token)?
        })
    }

    /// The files and folders that may hold a token, which no check may read.
    pub fn places(environment: &Environment) -> Vec<PathBuf> {
        let named = variable(environment, "MULTICA_CONFIG_PATH");
        let named = named.and_then(|file| std::path::absolute(file).ok());
        folder(environment).into_iter().chain(named).collect()
    }

    fn file(environment: &Environment) -> Result<Option<PathBuf>> {
        if let Some(file) = variable(environment, "MULTICA_CONFIG_PATH") {
            return Ok(Some(file.into()));
        }
        let mut folder = folder(environment);
        if let Some(profile) = variable(environment, "OMAC_MULTICA_PROFILE") {
            if profile.contains('/') || profile == ".." {
                let why = "OMAC_MULTICA_PROFILE takes the name of a profile, not a path";
                return Err(MulticaError::Setup(why.into()));
            }
            folder = folder.map(|folder| folder.join("profiles").join(profile));
        }
        Ok(folder.map(|folder| folder.join("config.json")))
    }
}

fn folder(environment: &Environment) -> Option<PathBuf> {
    let home = environment.get("HOME").map(Path::new).filter(|home| home.is_absolute());
    Some(home?.join(".multica"))
}

fn variable(environment: &Environment, name: &str) -> Option<String> {
    filled(&environment.get(name)?.to_string_lossy())
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn read(file: &Path) -> Result<Saved> {
    let unusable = |why| MulticaError::Login(format!("cannot read {}: {why}", file.display()));
    let text = files::if_present(fs::read_to_string(file));
    let Some(text) = text.map_err(|error| unusable(error.to_string()))? else {
        return Ok(Saved::default());
    };
    // The parser's own message may quote the token.
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| unusable(format!("line {} is not the JSON of a login", error.line())))
}

/// The address as HTTP, without what could be a secret. The daemon's `ws://host/ws` is accepted.
fn address(written: &str) -> Result<String> {
    let invalid =
        || MulticaError::Login("Multica's address must start with https:// or http://".into());
    let url = Url::parse(written.trim()).map_err(|_| invalid())?;
    let scheme = match url.scheme() {
        "http" | "ws" => "http",
        "https" | "wss" => "https",
        _ => return Err(invalid()),
    };
    let host = url.host_str().ok_or_else(invalid)?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let path = Some(url.path().trim_end_matches('/')).filter(|path| *path != "/ws");
    Ok(format!("{scheme}://{host}{port}{}", path.unwrap_or_default()))
}
