//! A YAML document as one compact arena, with scalars as they were typed.

use super::Step;

/// An item of a [`Tree`]. An alias is simply its anchor's id.
pub(crate) type Id = u32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Scalar { plain: bool, in_source: bool },
    List,
    Map,
}

#[derive(Clone, Copy)]
pub(super) struct Item {
    pub kind: Kind,
    /// The byte of the source at which it starts.
    pub offset: u32,
    /// Its range in the source, in `Tree::decoded` or in `Tree::children`.
    pub start: u32,
    pub len: u32,
}

/// What an item is.
#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    Null,
    /// Only a plain (unquoted) scalar can be a number or a boolean in a free-form value.
    Scalar {
        text: &'a str,
        plain: bool,
    },
    List(&'a [Id]),
    /// Keys and values. Merge keys are resolved and keys are distinct.
    Map(&'a [[Id; 2]]),
}

pub(crate) struct Tree<'t> {
    pub(super) source: &'t str,
    /// Scalars that differ from their source, through folding or escapes.
    pub(super) decoded: String,
    pub(super) items: Vec<Item>,
    pub(super) children: Vec<Id>,
    /// Keys that were dropped as repeats, each after the key that it repeats.
    pub(super) duplicates: Vec<[Id; 2]>,
    pub root: Id,
}

impl Tree<'_> {
    pub fn view(&self, id: Id) -> View<'_> {
        let item = self.items[id as usize];
        let children = || &self.children[item.start as usize..][..item.len as usize];
        match item.kind {
            Kind::List => View::List(children()),
            Kind::Map => View::Map(children().as_chunks().0),
            Kind::Scalar { plain, .. } => match self.text(id) {
                "" | "~" | "null" | "Null" | "NULL" if plain => View::Null,
                text => View::Scalar { text, plain },
            },
        }
    }

    /// A scalar as typed; empty for a list or a map.
    pub fn text(&self, id: Id) -> &str {
        let item = self.items[id as usize];
        let Kind::Scalar { in_source, .. } = item.kind else { return "" };
        let store = if in_source { self.source } else { &self.decoded };
        &store[item.start as usize..][..item.len as usize]
    }

    pub fn offset(&self, id: Id) -> usize {
        self.items[id as usize].offset as usize
    }

    /// The key and the value one step below `id`. An item of a list is its own key.
    pub fn entry(&self, id: Id, step: Step<'_>) -> Option<[Id; 2]> {
        match (self.view(id), step) {
            (View::Map(entries), Step::Key(name)) => {
                entries.iter().copied().find(|[key, _]| self.text(*key) == name)
            }
            (View::List(items), Step::Index(index)) => items.get(index).map(|&item| [item; 2]),
            (View::Scalar { .. }, Step::Index(0)) => Some([id; 2]),
            _ => None,
        }
    }

    pub fn find(&self, path: &[Step<'_>]) -> Option<Id> {
        path.iter().try_fold(self.root, |id, &step| Some(self.entry(id, step)?[1]))
    }

    /// The scalar at `path`, unless it is null.
    pub fn scalar(&self, path: &[Step<'_>]) -> Option<&str> {
        match self.view(self.find(path)?) {
            View::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }
}
