//! Just enough GraphQL: one operation with its variables, aliases and fragments.

use std::collections::HashMap;
use std::iter::Peekable;

use regex::Regex;
use serde_json::{Map, Value};

type Tokens<'a> = Peekable<std::vec::IntoIter<&'a str>>;

/// Gives a field's value from its name and arguments, if it is not simply a member of its parent.
pub(super) type Resolver<'a> = dyn FnMut(&str, &Value) -> Option<Value> + 'a;

enum Selection {
    Field { alias: String, name: String, arguments: Value, inner: Vec<Selection> },
    Spread(String),
    On(String, Vec<Selection>),
}

pub(super) struct Operation {
    pub name: String,
    root: Vec<Selection>,
    fragments: HashMap<String, Vec<Selection>>,
}

impl Operation {
    pub fn parse(text: &str, variables: &Value) -> Option<Self> {
        let token = Regex::new(r"\.\.\.|\$?\w+|[{}():]").unwrap();
        let tokens =
            &mut Vec::from_iter(token.find_iter(text).map(|it| it.as_str())).into_iter().peekable();
        let name = tokens.nth(1)?.to_owned();
        while tokens.next_if(|it| *it != "{").is_some() {}
        let (root, mut fragments) = (selections(tokens, variables)?, HashMap::new());
        while tokens.next_if_eq(&"fragment").is_some() {
            let (name, kind) = (tokens.next()?, tokens.nth(1)?);
            // GitHub refuses a fragment that is not used.
            text.contains(&format!("...{name}")).then_some(())?;
            fragments.insert(
                name.into(),
                vec![Selection::On(kind.into(), selections(tokens, variables)?)],
            );
        }
        tokens.next().is_none().then_some(Self { name, root, fragments })
    }

    /// The data, or what is wrong with the operation.
    pub fn run(&self, resolve: &mut Resolver<'_>) -> Result<Value, String> {
        self.project(&Value::Object(Map::new()), &self.root, resolve)
    }

    fn project(
        &self,
        value: &Value,
        wanted: &[Selection],
        resolve: &mut Resolver<'_>,
    ) -> Result<Value, String> {
        match value {
            Value::Array(items) => {
                items.iter().map(|it| self.project(it, wanted, resolve)).collect()
            }
            Value::Object(_) if !wanted.is_empty() => {
                let mut found = Map::new();
                self.gather(value, wanted, resolve, &mut found)?;
                Ok(found.into())
            }
            Value::Null => Ok(Value::Null),
            _ if wanted.is_empty() && !value.is_object() => Ok(value.clone()),
            _ => Err(format!("the selection does not fit {value}")),
        }
    }

    fn gather(
        &self,
        object: &Value,
        wanted: &[Selection],
        resolve: &mut Resolver<'_>,
        found: &mut Map<String, Value>,
    ) -> Result<(), String> {
        for selection in wanted {
            match selection {
                Selection::Spread(name) => {
                    let fragment = self.fragments.get(name).ok_or(format!("no fragment {name}"))?;
                    self.gather(object, fragment, resolve, found)?;
                }
                Selection::On(kind, inner) if object["__typename"] == **kind => {
                    self.gather(object, inner, resolve, found)?;
                }
                Selection::On(..) => {}
                Selection::Field { alias, name, arguments, inner } => {
                    let value = object.get(name).cloned().or_else(|| resolve(name, arguments));
                    let value = value.ok_or(format!("no field {name}"))?;
                    let page = arguments["first"].as_u64().or(arguments["last"].as_u64());
                    if value.get("nodes").is_some() && page.is_none_or(|it| it > 100) {
                        return Err(format!("{name} needs `first` or `last`, up to 100"));
                    }
                    found.insert(alias.clone(), self.project(&value, inner, resolve)?);
                }
            }
        }
        Ok(())
    }
}

fn selections(tokens: &mut Tokens<'_>, variables: &Value) -> Option<Vec<Selection>> {
    let mut all = Vec::new();
    if tokens.next_if_eq(&"{").is_none() {
        return Some(all);
    }
    loop {
        all.push(match tokens.next()? {
            "}" => return Some(all),
            "..." => match tokens.next()? {
                "on" => Selection::On(tokens.next()?.into(), selections(tokens, variables)?),
                name => Selection::Spread(name.into()),
            },
            alias => {
                let name = if tokens.next_if_eq(&":").is_some() { tokens.next()? } else { alias };
                let mut arguments = Map::new();
                if tokens.next_if_eq(&"(").is_some() {
                    while let Some(key) = tokens.next().filter(|it| *it != ")") {
                        let word = tokens.nth(1)?;
                        let given =
                            word.strip_prefix('$').and_then(|it| variables.get(it).cloned());
                        arguments.insert(key.into(), given.or_else(|| word.parse().ok())?);
                    }
                }
                let (arguments, inner) = (arguments.into(), selections(tokens, variables)?);
                Selection::Field { alias: alias.into(), name: name.into(), arguments, inner }
            }
        });
    }
}
