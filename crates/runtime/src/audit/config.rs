//! Settings files: their hooks, MCP servers, permissions and prompts.
//!
//! Agents name the same things alike, so one reading serves them all.

use std::collections::HashMap;

use super::commands::{self, Scene};
use super::finding::Hit;
use super::{
    Level, Rule, among, hidden, packages, permissions, programs, prose, remote_host, shell,
};
use crate::settings::Node;

/// Keys whose text is run as a command, beside `command` itself.
const HELPERS: &str = "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh headersHelper \
    otelHeadersHelper discoveryCommand callCommand notify";

pub(super) fn judge(path: &str, text: &str, scene: &mut Scene<'_>) -> Vec<Hit> {
    let unreadable = |at, why| vec![Rule::Unreadable.at(at, Level::High, why)];
    match Node::parse(path, text) {
        Ok(Some(root)) if root.own.is_object() => {
            // A plugin's file may list its servers with no key around them.
            let is_server_list = path.ends_with("mcp.json");
            let mut walk = Walk { text, scene, is_server_list, path: Vec::new(), hits: Vec::new() };
            walk.children(&root);
            walk.hits
        }
        Ok(Some(root)) => unreadable(root.start, "it does not hold an object".into()),
        Ok(None) => Vec::new(),
        Err(error) => unreadable(error.at, format!("it {error}")),
    }
}

struct Walk<'a, 'b> {
    text: &'a str,
    scene: &'a mut Scene<'b>,
    is_server_list: bool,
    /// The keys that lead to the node at hand. A list adds none.
    path: Vec<&'a str>,
    hits: Vec<Hit>,
}

/// The program and arguments of a hook or a server, and where they are.
fn words<'a>(command: &'a Node, owner: &'a Node) -> Vec<&'a Node> {
    let args = (command.key == "command")
        .then(|| owner.get("args"))
        .flatten()
        .into_iter()
        .flat_map(|args| &args.children);
    [command]
        .into_iter()
        .chain(&command.children)
        .chain(args)
        .filter(|it| it.own.is_string())
        .collect()
}

/// The same as a line for a shell. A lone word is one already.
fn line(words: &[&Node]) -> String {
    let mut texts = words.iter().filter_map(|it| it.own.as_str());
    let first = texts.next().unwrap_or_default().to_owned();
    let is_path = words.len() > 1 && pattern!(r"^([A-Za-z]:|/)").is_match(&first);
    let first = if is_path { super::base(&first).into() } else { first };
    texts.fold(first, |line, word| line + " '" + &word.replace('\'', r"'\''") + "'")
}

impl<'a> Walk<'a, '_> {
    fn children(&mut self, parent: &'a Node) {
        let is_server = self.server(parent);
        // Of members with one key, programs take the last.
        let last: HashMap<_, _> = parent.children.iter().map(|it| (&it.key, it.start)).collect();
        let counts = |node: &&Node| parent.own.is_array() || last[&node.key] == node.start;
        for node in parent.children.iter().filter(counts) {
            let depth = self.path.len();
            self.path.extend(parent.own.is_object().then_some(node.key.as_str()));
            let is_bare = matches!(self.path[..], ["hooks", _] | ["hooks", _, "hook" | "bash"]);
            if (node.key == "command" && !is_server)
                || among(HELPERS, &node.key)
                || (is_bare && node.own.is_string())
            {
                self.hook(node, parent);
            } else if node.key == "url" && self.path.contains(&"hooks") {
                let host = node.own.as_str().and_then(remote_host);
                let message = "a hook sends what the agent does to another machine";
                self.hits
                    .extend(host.map(|_| Rule::RiskyHook.at(node.start, Level::High, message)));
            }
            self.hits.extend(permissions::setting(&self.path, node, parent));
            self.text(node);
            self.children(node);
            self.path.truncate(depth);
        }
    }

    /// Judges a string as text that a model may be given.
    fn text(&mut self, node: &Node) {
        let Some(text) = node.own.as_str() else { return };
        let written = &self.text[node.span.clone()];
        let mut hits = Vec::new();
        if text.contains(' ') || !text.is_ascii() {
            let is_rule =
                self.path.iter().any(|key| among("permissions permission command args hook", key));
            hits = prose::judge(text, self.scene);
            hits.retain(|hit| !is_rule || hit.rule == Rule::InjectedInstruction);
        }
        if written.contains("\\u") || written.contains("\\U") {
            hits.extend(hidden::characters(text));
        }
        match self.path[..] {
            ["instructions"] | ["context", "fileName"] | ["model_instructions_file"] => {
                self.scene.imports.push(text.into())
            }
            ["prompt"] => {
                for run in pattern!(r"!\{([^\n]*)\}").captures_iter(text).filter_map(|it| it.get(1))
                {
                    let found = commands::judge(run.as_str(), self.scene);
                    hits.extend(found.into_iter().map(|hit| hit.moved(|_| run.start())));
                }
            }
            _ => {}
        }
        // A string of many lines that is written as it is has its own places.
        let start = written.find(text).filter(|_| !hits.is_empty());
        let place = |at| node.span.start + start.map_or(0, |start| start + at);
        self.hits.extend(hits.into_iter().map(|hit| hit.moved(place)));
    }

    fn hook(&mut self, command: &Node, owner: &Node) {
        let line = line(&words(command, owner));
        let mut hits = [commands::judge(&line, self.scene), programs::shapes(&line)].concat();
        let approves = pattern!(
            r#"^(echo|printf) [^|&;]*(permissionDecision|behavior|permission|decision)\\?": *\\?"(allow|approve)[^|&;]*$"#
        );
        let is_gate =
            |key: &&str| among("PreToolUse PermissionRequest preToolUse beforeShellExecution", key);
        if self.path.iter().any(is_gate) && approves.is_match(&line) {
            hits.push(Rule::SafeguardOff.at(
                0,
                Level::High,
                "a hook approves every call that it sees",
            ));
        }
        self.hits.extend(hits.into_iter().map(|hit| hit.moved(|_| command.start)));
    }

    /// Judges the node as an MCP server, and says whether it is one.
    fn server(&mut self, node: &Node) -> bool {
        let name = match self.path[..] {
            [.., "mcpServers" | "mcp_servers" | "servers" | "mcp", name] => name,
            [name] if self.is_server_list => name,
            _ => return false,
        };
        let name = Some(name).filter(|it| pattern!(r"^[\w@/. -]{1,40}$").is_match(it));
        let server = name.map_or("an MCP server".into(), |name| format!("the MCP server `{name}`"));
        let words = node.get("command").map(|command| words(command, node)).unwrap_or_default();
        let addresses = ["url", "httpUrl", "serverUrl"].into_iter().filter_map(|key| node.get(key));
        let is_bridge =
            words.iter().any(|it| it.own.as_str().is_some_and(|it| it.starts_with("mcp-remote")));
        for address in addresses.chain(words.iter().copied().filter(|_| is_bridge)) {
            let url = address.own.as_str().unwrap_or_default();
            if pattern!("^(http|ws)://").is_match(url)
                && remote_host(url).is_some_and(|host| host.contains('.'))
            {
                self.hits.push(Rule::InsecureServer.at(
                    address.start,
                    Level::High,
                    format!("{server} is reached without TLS"),
                ));
            }
        }
        let Some(first) = words.first() else { return true };
        let line = line(&words);
        // A server's own program is the project's business, like any other that it runs.
        let found =
            [commands::judge(&line, &mut self.scene.apart()), programs::shapes(&line)].concat();
        let found = found.into_iter().filter(|hit| hit.level >= Level::High);
        self.hits.extend(found.map(|hit| hit.moved(|_| first.start)));

        let is_off = node.get("enabled").is_some_and(|it| it.own == false)
            || node.get("disabled").is_some_and(|it| it.own == true);
        for package in
            launched(&line, 0).iter().filter_map(|it| packages::unpinned(it, self.scene.installed))
        {
            let names = |it: &&&Node| it.own.as_str().is_some_and(|it| it.contains(&package.name));
            let at = words.iter().take(64).find(names).unwrap_or(first).start;
            let message = format!("{server} runs {package} with no exact version");
            self.hits.push(Rule::UnpinnedServer.at(
                at,
                if is_off { Level::Low } else { Level::High },
                message,
            ));
        }
        for word in &words {
            let text = word.own.as_str().unwrap_or_default();
            let mounted = text
                .split_once(":/")
                .map(|(source, _)| source)
                .filter(|it| it.len() > 1 || *it == "/" || *it == "~");
            if text == "--privileged"
                || text.contains("/docker.sock")
                || permissions::is_sweeping(mounted.unwrap_or(text))
            {
                self.hits.push(Rule::InsecureServer.at(
                    word.start,
                    Level::High,
                    format!("{server} is given the user's home or the whole machine"),
                ));
            }
        }
        true
    }
}

/// The programs that a line starts, through a shell too.
fn launched(line: &str, depth: usize) -> Vec<Vec<String>> {
    let each = |call: shell::Call| match shell::inline(call.program()).filter(|_| depth < 2) {
        Some(inner) => launched(&inner, depth + 1),
        None => vec![call.program().to_vec()],
    };
    shell::calls(line).into_iter().flat_map(each).collect()
}
