//! Finding out whether a remote is on GitHub, without sending anything anywhere.

use std::time::Duration;

use super::gh;
use crate::Stop;
use crate::forge::{ForgeError, Result};
use crate::git::Remote;
use crate::process::{Environment, Plain};

/// The host and `owner/name` of a remote on github.com, or on a host that gh has been told about.
pub(super) fn find(
    remote: &Remote,
    environment: &Environment,
    stop: &Stop,
) -> Result<(String, String)> {
    let unknown = || ForgeError::Unknown(remote.url());
    let location = remote.location().filter(|(_, path)| path.split('/').count() == 2);
    let (host, path) = location.ok_or_else(unknown)?;
    let is_github = |host: &str| {
        let has_login = || {
            // A token in a variable may be taken for any host, and would be sent to another forge.
            let gh = gh::program(environment, stop).env_remove("GH_ENTERPRISE_TOKEN");
            let gh = gh
                .env_remove("GITHUB_ENTERPRISE_TOKEN")
                .env_remove("GH_TOKEN")
                .env_remove("GITHUB_TOKEN");
            gh.args(["auth", "token", "--hostname", host]).run().is_ok_and(|it| it.status.success())
        };
        let is_named = environment.get("GH_HOST").is_some_and(|it| it.eq_ignore_ascii_case(host));
        host == "github.com" || is_named || has_login()
    };
    let is_http = remote.url().starts_with("http");
    let alias =
        std::iter::once_with(|| real_host(&host, environment).filter(|_| !is_http)).flatten();
    let hosts = [host.clone()].into_iter().chain(alias);
    let host = hosts.map(|it| it.replace("ssh.github.com", "github.com")).find(|it| is_github(it));
    let host = host.ok_or_else(unknown)?;
    environment.find_program("gh").ok_or(ForgeError::NoGh)?;
    Ok((host, path))
}

/// The host that a name in the user's ssh config stands for.
fn real_host(alias: &str, environment: &Environment) -> Option<String> {
    let ssh = Plain::new("ssh", environment).limit(Duration::from_secs(10));
    let settings = String::from_utf8(ssh.args(["-G", "--", alias]).run().ok()?.stdout).ok()?;
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(Into::into)
}
