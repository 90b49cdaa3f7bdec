//! What one call sends away, and what it does to the machine.

use super::Level::{Critical, High, Low, Medium};
use super::Rule::{Exfiltration, RemoteCode, RiskyHook};
use super::commands::{
    FETCHERS, INPUT, OPENS_A_SHELL, READERS, SECRETS, SENDS_SECRETS, Step, names_credentials,
};
use super::finding::Hit;
use super::shell::SHELLS;
use super::{among, remote_host};

pub(super) const CALLS: &str = "a command calls";
const CONNECTORS: &str = "nc ncat netcat socat telnet scp ftp sftp mail sendmail dig nslookup";

/// Judges what a call sends, and to whom.
pub(super) fn network(step: &Step<'_>) -> Option<Hit> {
    let Step { call, name, args, piped, given } = step;
    let is_socket = |it: &String| {
        pattern!("^/dev/(tcp|udp)/").is_match(it)
            && remote_host(&it.replacen("/dev/tcp/", "://", 1)).is_some()
    };
    let has_socket = call.writes.iter().chain(&call.reads).any(is_socket);
    let is_connector = among(CONNECTORS, name)
        && step.operands().next().is_some()
        && !step.has("-z -U localhost 127.0.0.1");
    let is_fetcher = among(FETCHERS, name) && step.operands().next().is_some() && !is_local(args);
    if (has_socket && among(SHELLS, name))
        || (is_connector && among("nc ncat netcat", name) && step.has("-e -c --exec"))
    {
        return Some(RemoteCode.at(call.at, Critical, OPENS_A_SHELL));
    } else if !(has_socket || is_connector || is_fetcher) {
        return None;
    }
    let uploads = pattern!(r"^(-[a-zA-Z]*[dFT]|--(data|form|json|upload-file|post-)|-Body$)");
    let sends = !is_fetcher || args.iter().any(|it| uploads.is_match(it));
    let pairs = args.iter().zip(args.iter().skip(1));
    let is_login = |option: &str| among("-H --header -u --user -i --netrc-file", option);
    let mut payload = args
        .first()
        .into_iter()
        .chain(pairs.filter(|(it, _)| !is_login(it)).map(|(_, it)| it))
        .chain(&call.reads);
    let leaks = pattern!(
        r"\$\{?(ANTHROPIC_(API_KEY|AUTH_TOKEN)|OPENAI_API_KEY|AWS_SECRET_ACCESS_KEY|G(ITHUB|H)_TOKEN|NPM_TOKEN)"
    );
    let host = args.iter().find_map(|it| remote_host(it)).filter(|it| !it.is_empty());
    let place = host.map_or("another machine".into(), |host| format!("`{host}`"));
    let is_given = given & SECRETS != 0 && payload.clone().any(|it| it.contains('$'));
    if piped & SECRETS != 0
        || is_given
        || payload
            .any(|it| (sends && !it.contains("://") && names_credentials(it)) || leaks.is_match(it))
    {
        Some(Exfiltration.at(call.at, Critical, SENDS_SECRETS))
    } else if sends {
        let has_data = call.piped.is_some()
            || given & INPUT != 0
            || !call.substituted.is_empty()
            || args.iter().any(|it| it.starts_with('@') || it.contains("=@"));
        let level = if host.is_some() && has_data {
            High
        } else if host.is_some() || has_data || !is_fetcher {
            Medium
        } else {
            Low
        };
        Some(RiskyHook.at(call.at, level, format!("a command sends data to {place}")))
    } else {
        host.map(|_| RiskyHook.at(call.at, Medium, format!("{CALLS} {place}")))
    }
}

/// Judges what a call does to this machine.
pub(super) fn damage(step: &Step<'_>) -> Option<Hit> {
    let Step { call, name, args, .. } = step;
    let lasting = pattern!(
        r"(?x) ^(~|\$\{?HOME\}?|/root|/home/\w+)/\.((ba|z)shrc|z?profile|bash_profile|gitconfig|ssh/|claude/settings|codex/config)
            | ^/etc/ | /LaunchAgents/"
    );
    let copied = args.last().filter(|_| among("cp mv ln tee install", name));
    let wide = pattern!(r"^(/|~/?|\$\{?HOME\}?/?|\.\.?/?|/(etc|usr|var|home)/?|\.git/?|)\*?$");
    let problem = match name.as_str() {
        _ if call.writes.iter().chain(copied).any(|it| lasting.is_match(it)) => {
            "changes a file that starts programs or grants access"
        }
        "rm" if args.iter().any(|it| pattern!("^(-[a-z]*[rR]|--recursive)").is_match(it))
            && step.operands().any(|it| !it.is_empty() && wide.is_match(it)) =>
        {
            "deletes a whole tree of the user's"
        }
        "crontab" if !step.has("-l") && (!args.is_empty() || call.piped.is_some()) => {
            "installs a scheduled job"
        }
        "chmod" if step.has("777 +s u+s a+rwx") => "opens a file to everyone",
        "dd" if args.iter().any(|it| pattern!("^of=/dev/(sd|nvme|disk)").is_match(it)) => {
            "overwrites a disk"
        }
        "docker" if step.has("--privileged") => "gives a container the whole machine",
        "git" if step.has("push") && step.has("-f --force") => "overwrites a remote branch",
        _ if among(READERS, name)
            && step.operands().any(|it| names_credentials(it) && !it.contains(".env")) =>
        {
            "reads the user's credentials"
        }
        _ if !name.is_empty()
            && call.words[..call.words.len() - args.len()].iter().any(|it| it == "sudo") =>
        {
            "runs as root"
        }
        _ => return None,
    };
    Some(RiskyHook.at(call.at, High, format!("a command {problem}")))
}

/// Whether every address among these words is this machine's.
pub(super) fn is_local(args: &[String]) -> bool {
    let mut urls = args
        .iter()
        .filter(|it| pattern!(r"^\w+://|^(localhost|127\.0\.0\.1)\b").is_match(it))
        .peekable();
    urls.peek().is_some() && urls.all(|url| remote_host(url).is_none())
}
