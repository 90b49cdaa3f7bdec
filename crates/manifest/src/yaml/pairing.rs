//! Pairs the entries of a map or a list as it is written with those that it is to have.

use std::collections::{HashMap, HashSet};

use super::Yaml;
use super::layout::{Entry, Form, Written};

/// The keys by which the items of a list are told apart.
const NAMING_KEYS: [&str; 4] = ["id", "name", "flow_id", "artifact_id"];

/// What becomes of a collection's entries, in order.
pub(super) enum Fate<'a> {
    /// With its old and new value; a merge key has neither.
    Keep(&'a Entry, Option<(&'a Yaml, &'a Yaml)>),
    Drop(&'a Entry),
    Add(Option<&'a str>, &'a Yaml),
}

/// Pairs old and new entries by key. A merge key stays if the anchors are `intact` and bring no
/// key that is to go.
pub(super) fn of_map<'a>(
    intact: &HashMap<usize, &Yaml>,
    entries: &'a [Entry],
    had: &'a [(String, Yaml)],
    wanted: &'a [(String, Yaml)],
) -> Vec<Fate<'a>> {
    let by_key = |map: &'a [(String, Yaml)]| -> HashMap<_, _> {
        map.iter().map(|(key, value)| (key.as_str(), value)).collect()
    };
    let (old, new) = (by_key(had), by_key(wanted));
    let own: HashSet<_> = entries.iter().filter_map(|entry| entry.key.as_deref()).collect();
    let may_merge = |at: &Written| {
        let Form::Alias(anchor) = at.form else { return false };
        let source = intact.get(&anchor);
        source.is_some_and(|it| it.entries().iter().all(|(key, _)| new.contains_key(&**key)))
    };
    let mut is_merged = false;
    let fate = |entry: &'a Entry| {
        let key = entry.key.as_deref().unwrap_or_default();
        if let (Some(&old), Some(&new)) = (old.get(key), new.get(key)) {
            return Fate::Keep(entry, Some((old, new)));
        }
        let stays = key == "<<"
            && match &entry.value.form {
                Form::Collection { entries, .. } => {
                    entries.iter().all(|it| it.key.is_none() && may_merge(&it.value))
                }
                _ => may_merge(&entry.value),
            };
        is_merged |= stays;
        if stays { Fate::Keep(entry, None) } else { Fate::Drop(entry) }
    };
    let mut fates: Vec<_> = entries.iter().map(fate).collect();
    for (key, value) in wanted {
        if !(own.contains(&**key) || is_merged && old.get(&**key) == Some(&value)) {
            fates.push(Fate::Add(Some(key), value));
        }
    }
    fates
}

/// Pairs old and new items that have one name, as far as their order allows. An item without a
/// name may be given one.
pub(super) fn of_list<'a>(
    entries: &'a [Entry],
    had: &'a [Yaml],
    wanted: &'a [Yaml],
) -> Vec<Fate<'a>> {
    let name = |item: &'a Yaml| {
        item.text().or_else(|| NAMING_KEYS.iter().find_map(|key| item.get(key)?.text()))
    };
    let mut places = HashMap::<_, Vec<usize>>::new();
    wanted.iter().enumerate().for_each(|(at, item)| places.entry(name(item)).or_default().push(at));
    let added = |items: &'a [Yaml]| items.iter().map(|item| Fate::Add(None, item));
    let known: HashSet<_> = had.iter().map(name).collect();
    let (mut fates, mut next) = (Vec::new(), 0);
    for (entry, old) in entries.iter().zip(had) {
        let same = places.get(&name(old)).map_or(&[][..], Vec::as_slice);
        let is_new = |at: &usize| wanted.get(*at).is_some_and(|it| !known.contains(&name(it)));
        let renamed = Some(next).filter(|at| name(old).is_none() && is_new(at));
        match same.get(same.partition_point(|&at| at < next)).copied().or(renamed) {
            Some(at) => {
                fates.extend(added(&wanted[next..at]));
                fates.push(Fate::Keep(entry, Some((old, &wanted[at]))));
                next = at + 1;
            }
            None => fates.push(Fate::Drop(entry)),
        }
    }
    fates.extend(added(&wanted[next..]));
    fates
}
