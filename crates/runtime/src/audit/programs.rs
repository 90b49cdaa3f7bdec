//! Scripts in any language: their shell commands, and a few shapes of Python and JavaScript.

use super::commands::{self, OPENS_A_SHELL, RUNS_A_DOWNLOAD, RUNS_DECODED, SENDS_SECRETS, Scene};
use super::finding::Hit;
use super::{Level, Rule, among, extension};

pub(super) fn judge(path: &str, text: &str, scene: &mut Scene<'_>) -> Vec<Hit> {
    let first = text.lines().next().unwrap_or_default();
    let is_shell = match first.starts_with("#!") {
        true => pattern!(r"\b(ba|z|da|k)?sh\b").is_match(first),
        false => among("sh bash zsh ps1 cmd bat", extension(path)) || extension(path).is_empty(),
    };
    if is_shell {
        return [commands::judge(text, scene), shapes(text)].concat();
    }
    let launches = pattern!(
        r#"(?x) (?:\b(?:system|popen|exec|execSync|spawn|spawnSync|getoutput|subprocess\.\w+)\(\s*f?|\$)
        (?: "((?:[^"\\\n]|\\.)*)" | '((?:[^'\\\n]|\\.)*)' | `([^`]*)` )"#
    );
    let mut hits = shapes(text);
    for launch in launches.captures_iter(text) {
        let Some(command) = launch.iter().skip(1).flatten().next() else { continue };
        let found = commands::judge(&command.as_str().replace("\\\"", "\""), scene);
        hits.extend(found.into_iter().map(|hit| hit.moved(|_| command.start())));
    }
    hits
}

/// Code that runs a download, or sends secrets, in a single statement.
pub(super) fn shapes(text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    let runs = pattern!(
        r"(?x) (?:^|[^.\w]) (?:exec|eval|Function) \( [\s(]* (?:await[\s(]+)* [\w.]*?
        (?: (urlopen|requests\.get|httpx\.get|fetch)\( | b64decode\( | atob\( | Buffer\.from\([^()\n]*base64 )"
    );
    for run in runs.captures_iter(text) {
        let message = if run.get(1).is_some() { RUNS_A_DOWNLOAD } else { RUNS_DECODED };
        hits.push(Rule::RemoteCode.at(run.get_match().end(), Level::Critical, message));
    }
    let shells = pattern!(r"dup2\(\w+\.fileno\(\), ?0\)").find_iter(text);
    hits.extend(shells.map(|it| Rule::RemoteCode.at(it.start(), Level::Critical, OPENS_A_SHELL)));
    let sends = pattern!(
        r"\b(?:(?:requests|httpx|axios)\.(?:post|put)|fetch|urlopen)\([^;\n]*(?:\n[ \t]+[^;\n]*){0,3}"
    );
    let secrets = pattern!(
        r"(dict|dumps|str|stringify)\((os\.environ|process\.env)\)|(json|data)=os\.environ[,)]|\.ssh/id_|\.aws/credentials"
    );
    let leaks = sends.find_iter(text).filter(|call| secrets.is_match(call.as_str()));
    hits.extend(leaks.map(|it| Rule::Exfiltration.at(it.start(), Level::Critical, SENDS_SECRETS)));
    hits
}
