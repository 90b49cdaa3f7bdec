//! Builds a [`Tree`] from the YAML parser's events, within limits.

use std::collections::HashMap;
use std::path::Path;

use serde_saphyr::granit_parser::{
    self, ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Tag,
};

use super::report::Lines;
use super::tree::{Id, Item, Kind, Tree, View};
use crate::diagnostic::quote;
use crate::{Diagnostic, Diagnostics, file};

/// The deepest nesting, counted through aliases.
const MOST_DEPTH: usize = 64;
/// What an item weighs beside its text: roughly the bytes that it takes once it is a value.
const ITEM_WEIGHT: usize = 32;
const QUOTE_IT: &str = "if this is text, put all of it in quotes";

/// How much aliases may add to a source of this length.
fn alias_budget(length: usize) -> usize {
    length.saturating_mul(200).saturating_add(16 << 20).min(1 << 30)
}

/// Is given the position of a node and a tree whose root is that node; says whether it took it.
type Take<'a> = dyn FnMut(usize, &Tree<'_>) -> bool + 'a;

/// Why parsing stopped: the offset, the message and the help.
struct Stop(usize, String, &'static str);

/// An item with the weight and the height that it has once aliases are expanded.
#[derive(Clone, Copy)]
struct Measured {
    id: Id,
    weight: usize,
    height: usize,
}

/// A list or map whose end has not come yet.
struct Open {
    kind: Kind,
    offset: usize,
    anchor: usize,
    /// Where its children start in `Builder::pending`.
    first: usize,
    /// How many items, children, decoded bytes and anchors there were before it.
    before: [usize; 4],
    weight: usize,
    height: usize,
}

struct Builder<'t> {
    tree: Tree<'t>,
    open: Vec<Open>,
    pending: Vec<Id>,
    anchors: HashMap<usize, Measured>,
    budget: usize,
}

impl<'t> Tree<'t> {
    /// Parses the one document in `text`. An empty text is a null.
    pub fn parse(text: &'t str, file: &Path) -> Result<Self, Diagnostics> {
        Self::parse_offering_nodes(text, file, &mut |_, _| false)
    }

    /// Like [`Tree::parse`], but offers the maps under `nodes` to `take` as they end. One that is
    /// taken leaves only a null at its place, so the tree of a large manifest stays small.
    pub fn parse_offering_nodes(
        text: &'t str,
        file: &Path,
        take: &mut Take<'_>,
    ) -> Result<Self, Diagnostics> {
        if text.len() > file::MOST_BYTES {
            return Err(file::too_large(file));
        }
        let source = text.strip_prefix('\u{feff}').unwrap_or(text);
        let kind = Kind::Scalar { plain: true, in_source: true };
        let tree = Tree {
            source,
            decoded: String::new(),
            items: vec![Item { kind, offset: 0, start: 0, len: 0 }],
            children: Vec::new(),
            duplicates: Vec::new(),
            root: 0,
        };
        let budget = alias_budget(source.len());
        let builder = Builder {
            tree,
            open: Vec::new(),
            pending: Vec::new(),
            anchors: HashMap::new(),
            budget,
        };
        builder.build(take).map_err(|Stop(offset, message, help)| {
            let mut found = Diagnostic::error(file, message).with_help(help);
            Lines::new(source).place([(&mut found, offset, 1)]);
            found.into()
        })
    }
}

impl<'t> Builder<'t> {
    fn build(mut self, take: &mut Take<'_>) -> Result<Tree<'t>, Stop> {
        let source = self.tree.source;
        if let Some(offset) = source.find('\0') {
            let help = "save it as plain text with the encoding UTF-8";
            return Err(Stop(offset, "the file holds a NUL byte".into(), help));
        }
        let offset_of = |mark: &Marker| mark.byte_offset().unwrap_or(source.len());
        let options = granit_parser::options! { emit_comments: false };
        for event in Parser::new_from_str_with_options(source, options) {
            let (event, span) =
                event.map_err(|error| syntax_error(&error, source, offset_of(error.marker())))?;
            let offset = offset_of(&span.start);
            let is_text = event.tag().map_or(Ok(false), |tag| is_text_tag(tag, offset))?;
            match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let id = self.scalar(
                        &value,
                        matches!(style, ScalarStyle::Plain { .. }) && !is_text,
                        offset,
                    );
                    let weight = ITEM_WEIGHT + value.len();
                    self.attach(Measured { id, weight, height: 0 }, anchor_id, offset)?;
                }
                Event::SequenceStart { anchor_id, .. } => {
                    self.begin(Kind::List, anchor_id, offset)?
                }
                Event::MappingStart { anchor_id, .. } => {
                    self.begin(Kind::Map, anchor_id, offset)?
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(take)?,
                Event::Alias { anchor_id, .. } => self.alias(anchor_id, offset)?,
                _ => {}
            }
        }
        Ok(self.tree)
    }

    // Offsets and counts fit in 32 bits because of the limits on size and on aliases.
    fn push(&mut self, kind: Kind, offset: usize, start: usize, len: usize) -> Id {
        let (offset, start, len) = (offset as u32, start as u32, len as u32);
        self.tree.items.push(Item { kind, offset, start, len });
        (self.tree.items.len() - 1) as Id
    }

    fn scalar(&mut self, value: &str, plain: bool, offset: usize) -> Id {
        let starts_at = |start: &usize| {
            self.tree.source.get(*start..).is_some_and(|rest| rest.starts_with(value))
        };
        // A quoted scalar starts after its quote.
        let found = [offset, offset + 1].into_iter().find(starts_at);
        let start = found.unwrap_or(self.tree.decoded.len());
        if found.is_none() {
            self.tree.decoded.push_str(value);
        }
        self.push(Kind::Scalar { plain, in_source: found.is_some() }, offset, start, value.len())
    }

    fn begin(&mut self, kind: Kind, anchor: usize, offset: usize) -> Result<(), Stop> {
        if self.open.len() == MOST_DEPTH {
            return Err(too_deep(offset));
        }
        let first = self.pending.len();
        let Tree { items, children, decoded, .. } = &self.tree;
        let before = [items.len(), children.len(), decoded.len(), self.anchors.len()];
        self.open.push(Open {
            kind,
            offset,
            anchor,
            first,
            before,
            weight: ITEM_WEIGHT,
            height: 1,
        });
        Ok(())
    }

    fn end(&mut self, take: &mut Take<'_>) -> Result<(), Stop> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let start = self.tree.children.len();
        if open.kind == Kind::Map {
            let entries = self.entries(open.first)?;
            self.tree.children.extend(entries.as_flattened());
        } else {
            self.tree.children.extend(&self.pending[open.first..]);
        }
        self.pending.truncate(open.first);
        let mut id = self.push(open.kind, open.offset, start, self.tree.children.len() - start);
        if let Some(position) = self.position_of_node(&open) {
            let root = std::mem::replace(&mut self.tree.root, id);
            let is_taken = take(position, &self.tree);
            self.tree.root = root;
            if is_taken {
                let [items, children, decoded, _] = open.before;
                self.tree.items.truncate(items);
                self.tree.children.truncate(children);
                self.tree.decoded.truncate(decoded);
                id = self.scalar("", true, open.offset);
            }
        }
        let measured = Measured { id, weight: open.weight, height: open.height };
        self.attach(measured, open.anchor, open.offset)
    }

    /// Where `ended` is in the list under `nodes`, if it is a map there that nothing else may need.
    fn position_of_node(&self, ended: &Open) -> Option<usize> {
        let [root, list] = &self.open[..] else { return None };
        let is_node = (root.kind, list.kind, ended.kind) == (Kind::Map, Kind::List, Kind::Map)
            && list.first % 2 == 1
            && self.tree.text(self.pending[list.first - 1]) == "nodes";
        let is_needed = list.anchor != 0
            || ended.anchor != 0
            || self.anchors.len() != ended.before[3]
            || !self.tree.duplicates.is_empty();
        (is_node && !is_needed).then(|| self.pending.len() - list.first)
    }

    /// The entries of the map that ends now: its own, then the merged ones that they do not hide.
    fn entries(&mut self, first: usize) -> Result<Vec<[Id; 2]>, Stop> {
        let tree = &self.tree;
        let written = self.pending[first..].as_chunks().0;
        let mut entries = Vec::with_capacity(written.len());
        let mut merged = Vec::new();
        for &[key, value] in written {
            match tree.view(key) {
                View::Scalar { text: "<<", plain: true } => {
                    let maps = match tree.view(value) {
                        View::List(maps) => maps,
                        _ => &[value],
                    };
                    for &map in maps {
                        let View::Map(more) = tree.view(map) else {
                            let message = "`<<` can only merge maps".into();
                            return Err(Stop(tree.offset(key), message, "write `<<: *anchor`"));
                        };
                        merged.extend(more);
                    }
                }
                View::List(_) | View::Map(_) => {
                    let message = "a list or a map cannot be a key".into();
                    return Err(Stop(tree.offset(key), message, QUOTE_IT));
                }
                _ => entries.push([key, value]),
            }
        }
        let own = entries.len();
        entries.append(&mut merged);
        // Sorting finds repeats in maps of any size, and for small ones costs less than hashing.
        let mut by_name: Vec<_> = entries.iter().map(|[key, _]| tree.text(*key)).zip(0..).collect();
        by_name.sort_unstable_by_key(|&(name, place): &(&str, usize)| (name.len(), name, place));
        let mut duplicates = Vec::new();
        for same in by_name.chunk_by(|a, b| a.0 == b.0) {
            for &(_, place) in &same[1..] {
                if place < own {
                    duplicates.push([entries[same[0].1][0], entries[place][0]]);
                }
                entries[place][0] = Id::MAX;
            }
        }
        self.tree.duplicates.append(&mut duplicates);
        entries.retain(|[key, _]| *key != Id::MAX);
        Ok(entries)
    }

    fn alias(&mut self, anchor: usize, offset: usize) -> Result<(), Stop> {
        let help = "write the values out, or use fewer aliases inside anchors";
        let Some(&target) = self.anchors.get(&anchor) else {
            return Err(Stop(offset, "an alias is used inside its own anchor".into(), help));
        };
        if self.open.len() + target.height > MOST_DEPTH {
            return Err(too_deep(offset));
        }
        self.budget = self.budget.checked_sub(target.weight).ok_or_else(|| {
            Stop(offset, "aliases expand to far more than the size of the file".into(), help)
        })?;
        self.attach(target, 0, offset)
    }

    fn attach(&mut self, item: Measured, anchor: usize, offset: usize) -> Result<(), Stop> {
        if anchor != 0 {
            self.anchors.insert(anchor, item);
        }
        if let Some(parent) = self.open.last_mut() {
            parent.weight += item.weight;
            parent.height = parent.height.max(item.height + 1);
            self.pending.push(item.id);
        } else if !matches!(self.tree.view(item.id), View::Null) {
            if self.tree.root != 0 {
                let message = "the file holds a second YAML document".into();
                return Err(Stop(offset, message, "remove the `---` line between them"));
            }
            self.tree.root = item.id;
        }
        Ok(())
    }
}

fn syntax_error(error: &ScanError, source: &str, offset: usize) -> Stop {
    let help = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(offset),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation => "indent with spaces",
        _ if source.trim_start().starts_with("```") => "remove the Markdown fence around it",
        _ if source.contains(":\u{a0}") || source.contains("\n\u{a0}") => {
            "replace the no-break spaces in the file with plain ones"
        }
        _ => "check the indentation, and quote text that holds `: ` or starts with a symbol",
    };
    Stop(offset, format!("not valid YAML: {}", error.info()), help)
}

fn too_deep(offset: usize) -> Stop {
    let message = format!("values are nested more than {MOST_DEPTH} levels deep");
    Stop(offset, message, "flatten them")
}

/// Whether the tag makes a scalar text. Other tags than YAML's own are refused: dropping the `!`
/// of `! grep TODO src` would turn the check into its opposite.
fn is_text_tag(tag: &Tag, offset: usize) -> Result<bool, Stop> {
    tag.core_suffix().map(|suffix| suffix == "str").ok_or_else(|| {
        let message = format!("YAML reads {} as a tag, not as text", quote(&tag.original()));
        Stop(offset, message, QUOTE_IT)
    })
}
