//! An entry of omac's in a settings file of the user's.

use serde_json::{Value, json};

use super::before::Before;
use super::draft::refusal;
use super::{json, toml};
use crate::Result;
use crate::settings::{BOM, Node};

/// A member of an object, or a hook in a list.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub file: &'static str,
    /// The keys that lead to its object or list.
    pub path: Vec<&'static str>,
    pub name: Name,
    pub value: Value,
}

/// What an entry is known by.
#[derive(Clone, Debug)]
pub(super) enum Name {
    Key(&'static str),
    /// How the hook's command starts.
    Command(String),
}

/// What a project has under the name of something of omac's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Absent,
    /// Just what omac writes.
    Same,
    Different,
}

/// A settings file, with the name that it really has.
pub(super) struct Page<'a> {
    pub name: String,
    pub text: &'a mut Option<String>,
}

impl Page<'_> {
    fn root(&self) -> Result<Option<Node>> {
        let Some(text) = &self.text else { return Ok(None) };
        Node::parse(&self.name, text).map_err(|error| {
            let line = 1 + text.bytes().take(error.at).filter(|byte| *byte == b'\n').count();
            refusal(format_args!("{}, line {line}, {error}; correct it", self.name))
        })
    }

    /// The value at `path`, or null.
    pub fn value(&self, path: &[&str]) -> Result<Value> {
        let root = self.root()?;
        let node = path.iter().fold(root.as_ref(), |node, key| node?.get(key));
        Ok(node.map(Node::value).unwrap_or_default())
    }

    /// A place in the file, as [`Before`] names it.
    pub fn place(&self, path: &[&str]) -> String {
        format!("{}#/{}", self.name, path.join("/"))
    }

    fn is_toml(&self) -> bool {
        self.name.ends_with(".toml")
    }
}

/// The node that these places among the children lead to.
fn descend<'a>(root: &'a Node, route: &[usize]) -> &'a Node {
    route.iter().fold(root, |node, &index| &node.children[index])
}

impl Entry {
    /// What to call it.
    pub fn title(&self) -> String {
        match &self.name {
            Name::Key(key) => format!("`{}`", [&self.path[..], &[key]].concat().join(".")),
            Name::Command(command) => format!("the hook `{command}`"),
        }
    }

    /// The way to its container, as far as that exists.
    fn route(&self, page: &Page<'_>, root: &Node) -> Result<Vec<usize>> {
        let mut route = Vec::new();
        loop {
            let (node, depth) = (descend(root, &route), route.len());
            let is_list = depth == self.path.len() && matches!(self.name, Name::Command(_));
            if !if is_list { node.own.is_array() } else { node.own.is_object() } {
                let keys = self.path[..depth].join(".");
                let part = if depth == 0 { String::new() } else { format!("`{keys}` in ") };
                let shape = if is_list { "a list" } else { "an object" };
                return Err(refusal(format_args!(
                    "{part}{} must be {shape}; correct it",
                    page.name
                )));
            }
            match self.path.get(depth).and_then(|key| node.position(key)) {
                Some(index) => route.push(index),
                None => return Ok(route),
            }
        }
    }

    /// What has its name, and the way to that.
    fn find(&self, page: &Page<'_>, root: &Node) -> Result<(State, Vec<usize>)> {
        let route = self.route(page, root)?;
        let container = descend(root, &route);
        let mut found = Vec::new();
        match &self.name {
            _ if route.len() < self.path.len() => {}
            Name::Key(key) => found.extend(
                container
                    .position(key)
                    .map(|index| (container.children[index].value() == self.value, vec![index])),
            ),
            Name::Command(command) => {
                let runs = |it: &Node| it.text("command").is_some_and(|it| it.contains(command));
                for (index, item) in container.children.iter().enumerate() {
                    found.extend(runs(item).then(|| (item.value() == self.value, vec![index])));
                    let Some(list) = item.position("hooks") else { continue };
                    let hooks = &item.children[list].children;
                    for (at, hook) in hooks.iter().enumerate().filter(|(_, hook)| runs(hook)) {
                        found.push(match hooks.len() {
                            1 => (item.value() == self.value, vec![index]),
                            _ => (hook.value() == self.value["hooks"][0], vec![index, list, at]),
                        });
                    }
                }
            }
        }
        Ok(match found.into_iter().max() {
            Some((true, rest)) => (State::Same, [route, rest].concat()),
            Some(_) => (State::Different, route),
            None => (State::Absent, route),
        })
    }

    pub fn state(&self, page: &Page<'_>) -> Result<State> {
        page.root()?.map_or(Ok(State::Absent), |root| Ok(self.find(page, &root)?.0))
    }

    /// Adds it, where it is absent.
    pub fn add(&self, page: &mut Page<'_>, before: &mut Before) -> Result<()> {
        let mut text = page.text.clone().unwrap_or_default();
        let (newline, is_blank) = (json::newline(&text), is_blank(&text));
        if page.root()?.is_none() || is_blank {
            let space = text.split_off(text.trim_end().len());
            before.empty.extend(page.text.is_some().then(|| (page.name.clone(), space)));
            if !page.is_toml() {
                text += &format!("{}{{}}{newline}", if is_blank { "" } else { newline });
            }
        }
        let is_new = page.text.replace(text.clone()).is_none_or(|old| old != text);
        let root = page.root()?.unwrap_or_default();
        let route = self.route(page, &root)?;
        if let (true, Name::Key(key)) = (page.is_toml(), &self.name) {
            toml::append(&mut text, &root, &self.path.join("."), key, &self.value);
            if is_blank {
                text = text.replace('\n', newline);
            }
        } else {
            let (container, (present, missing)) =
                (descend(&root, &route), self.path.split_at(route.len()));
            let inside = &text[json::inside(container)];
            if !is_new && inside.trim().is_empty() {
                before.empty.insert(page.place(present), inside.into());
            }
            let mut member = match self.name {
                Name::Key(key) => (Some(key), self.value.clone()),
                Name::Command(_) => (None, self.value.clone()),
            };
            for outer in missing.iter().rev() {
                let (key, value) = member;
                member = (Some(outer), key.map_or(json!([&value]), |key| json!({key: value})));
            }
            json::append(&mut text, container, member.0, &member.1);
        }
        *page.text = Some(text);
        page.root().map(drop)
    }

    /// Takes it out with what that leaves empty, and says whether it could.
    pub fn remove(&self, page: &mut Page<'_>, before: &Before) -> Result<bool> {
        let Some(mut root) = page.root()? else { return Ok(false) };
        let (State::Same, mut route) = self.find(page, &root)? else { return Ok(false) };
        let mut text = page.text.clone().unwrap_or_default();
        let newline = json::newline(&text);
        let space = |place: &str| {
            before.empty.get(place).map(|it| it.replace("\r\n", "\n").replace('\n', newline))
        };
        // How much of the text would be left of a file that omac gave all its settings.
        let rest = if page.is_toml() {
            if !toml::remove(&mut text, descend(&root, &route)) {
                return Ok(false);
            }
            is_blank(&text).then_some(text.len())
        } else {
            loop {
                let Some(index) = route.pop() else {
                    let is_bare = is_blank(&text[..root.start]) || space(&page.name).is_some();
                    break (is_bare && is_blank(&text[root.span.end..])).then_some(root.start);
                };
                json::remove(&mut text, descend(&root, &route), index);
                *page.text = Some(text.clone());
                root = page.root()?.unwrap_or_default();
                let inside = json::inside(descend(&root, &route));
                if !text[inside.clone()].trim().is_empty() {
                    break None;
                }
                if let Some(space) =
                    self.path.get(..route.len()).and_then(|it| space(&page.place(it)))
                {
                    text.replace_range(inside, &space);
                    break None;
                }
            }
        };
        *page.text = match rest {
            Some(end) => {
                space(&page.name).map(|space| format!("{}{space}", text[..end].trim_end()))
            }
            None => Some(text),
        };
        page.root().map(|_| true)
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches(BOM).trim().is_empty()
}
