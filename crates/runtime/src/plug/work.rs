//! Putting a target's pieces into a draft, and taking them out.

use serde_json::Value;

use super::before::Before;
use super::draft::Draft;
use super::entry::{Entry, Name, Page, State};
use super::targets::{Piece, header, skill};
use super::{Kept, Target, sealed};
use crate::Result;

pub(super) struct Work {
    pub draft: Draft,
    pub before: Before,
    pub kept: Vec<Kept>,
    /// The project's place in its repository.
    pub folder: String,
}

fn open<'a>(draft: &'a mut Draft, entry: &Entry) -> Result<Page<'a>> {
    Ok(Page { name: draft.real(entry.file)?, text: draft.text(entry.file)? })
}

impl Work {
    pub fn add(&mut self, target: Target) -> Result<()> {
        let is_new = !self.is_plugged(target)?;
        for piece in target.pieces(&self.folder) {
            match piece {
                Piece::Hook(entry) => self.add_entry(&entry, false)?,
                Piece::Server(places) => {
                    let entry = self.best(places)?;
                    if let Some(header) = self.lone_header(&entry)? {
                        self.add_entry(&header, true)?;
                    }
                    self.add_entry(&entry, is_new)?;
                }
                Piece::Switch(entry, hooks) if self.has_hooks(&entry, hooks)? => {
                    // Setting it would start the user's own hooks.
                    if self.state(&entry)? != State::Same {
                        let (title, value) = (entry.title(), &entry.value);
                        self.keep(
                            entry.file,
                            format!("no hook runs until you set {title} to {value}"),
                        );
                    }
                }
                Piece::Switch(entry, _) => self.add_entry(&entry, is_new)?,
                Piece::File(file, text) => self.add_file(&file, text)?,
                Piece::Skill(file) => self.add_file(file, skill())?,
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, target: Target) -> Result<()> {
        let is_plugged = self.is_plugged(target)?;
        let needed = self.files_of_others(&[target]);
        for piece in target.pieces(&self.folder).into_iter().rev() {
            match piece {
                Piece::Hook(entry) => self.remove_entry(&entry, true)?,
                Piece::Server(places) => {
                    for entry in &places {
                        let was_there = self.state(entry)? == State::Same;
                        self.remove_entry(entry, is_plugged)?;
                        if let Some(header) = self.lone_header(entry)?.filter(|_| was_there) {
                            self.remove_entry(&header, true)?;
                        }
                    }
                }
                Piece::Switch(entry, hooks) => {
                    if is_plugged && !self.has_hooks(&entry, hooks)? {
                        self.remove_entry(&entry, true)?;
                    }
                }
                Piece::Skill(file) if needed.contains(&self.draft.real(file)?) => {}
                Piece::Skill(file) => self.remove_file(file)?,
                Piece::File(file, _) => self.remove_file(&file)?,
            }
        }
        Ok(())
    }

    /// The real paths of the files that the other plugged targets use.
    pub fn files_of_others(&mut self, targets: &[Target]) -> Vec<String> {
        let mut files = Vec::new();
        for other in Target::ALL.into_iter().filter(|it| !targets.contains(it)) {
            let pieces = other.pieces(&self.folder);
            if pieces.iter().any(|piece| self.shows_plugged(piece)) {
                files.extend(
                    pieces.iter().flat_map(Piece::files).flat_map(|it| self.draft.real(it)),
                );
            }
        }
        files
    }

    /// Whether a piece that only `omac plug` would write is there.
    fn shows_plugged(&mut self, piece: &Piece) -> bool {
        let holds = |draft: &mut Draft, file, mark: &str| {
            draft.text(file).is_ok_and(|it| it.as_ref().is_some_and(|text| text.contains(mark)))
        };
        match piece {
            Piece::Hook(entry) => match self.state(entry) {
                Ok(state) => state == State::Same,
                Err(_) => holds(&mut self.draft, entry.file, "omac hook"),
            },
            Piece::File(file, _) => holds(&mut self.draft, file, "(seal "),
            _ => false,
        }
    }

    fn is_plugged(&mut self, target: Target) -> Result<bool> {
        for piece in target.pieces(&self.folder) {
            let is_own_skill = match piece {
                Piece::Skill(file) => {
                    sealed::state(self.draft.text(file)?.as_deref()) == State::Same
                        && !self.files_of_others(&[target]).contains(&self.draft.real(file)?)
                }
                _ => false,
            };
            if is_own_skill || self.shows_plugged(&piece) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn state(&mut self, entry: &Entry) -> Result<State> {
        entry.state(&open(&mut self.draft, entry)?)
    }

    fn has_hooks(&mut self, entry: &Entry, path: &[&str]) -> Result<bool> {
        let events = open(&mut self.draft, entry)?.value(path)?;
        let mut lists = events.as_object().into_iter().flat_map(|events| events.values());
        Ok(lists.any(|list| list.get(0).is_some()))
    }

    /// The header of an entry's file, if the file holds nothing else.
    fn lone_header(&mut self, entry: &Entry) -> Result<Option<Entry>> {
        let Some(header) = header(entry.file) else { return Ok(None) };
        let members = open(&mut self.draft, entry)?.value(&[])?;
        let is_header = |value: &Value| *value == header.value;
        let is_alone = members.as_object().is_none_or(|members| members.values().all(is_header));
        Ok(is_alone.then_some(header))
    }

    /// The place that has the server, or else other servers, or else exists.
    fn best(&mut self, mut places: Vec<Entry>) -> Result<Entry> {
        let mut ranks = Vec::new();
        for (index, entry) in places.iter().enumerate() {
            let page = open(&mut self.draft, entry)?;
            let has_servers =
                matches!(page.value(&entry.path)?, Value::Object(it) if !it.is_empty());
            ranks.push((
                entry.state(&page)? == State::Absent,
                !has_servers,
                page.text.is_none(),
                index,
            ));
        }
        Ok(places.swap_remove(ranks.into_iter().min().unwrap_or_default().3))
    }

    /// If `is_new`, an entry that is there already is the user's, whatever it looks like.
    fn add_entry(&mut self, entry: &Entry, is_new: bool) -> Result<()> {
        let mut page = open(&mut self.draft, entry)?;
        match entry.state(&page)? {
            State::Absent => entry.add(&mut page, &mut self.before)?,
            State::Same => self.before.yours.extend(place(&page, entry).filter(|_| is_new)),
            State::Different => self.keep_entry(entry),
        }
        Ok(())
    }

    fn remove_entry(&mut self, entry: &Entry, may_be_ours: bool) -> Result<()> {
        let mut page = open(&mut self.draft, entry)?;
        let is_yours = place(&page, entry).is_some_and(|it| self.before.yours.contains(&it));
        let stays = match entry.state(&page)? {
            State::Absent => false,
            State::Same if is_yours || !may_be_ours => false,
            _ => !entry.remove(&mut page, &self.before)?,
        };
        if stays {
            self.keep_entry(entry);
        }
        Ok(())
    }

    fn add_file(&mut self, file: &str, text: String) -> Result<()> {
        let old = self.draft.text(file)?;
        match sealed::state(old.as_deref()) {
            State::Different => self.keep_file(file),
            _ if old.as_deref().is_some_and(|old| sealed::plain(old) == text) => {}
            _ => *old = Some(text),
        }
        Ok(())
    }

    fn remove_file(&mut self, file: &str) -> Result<()> {
        let old = self.draft.text(file)?;
        match sealed::state(old.as_deref()) {
            State::Different => self.keep_file(file),
            _ => *old = None,
        }
        Ok(())
    }

    fn keep_entry(&mut self, entry: &Entry) {
        let mut reason = format!("{} is yours, or you have changed it", entry.title());
        if !entry.value.is_object() {
            reason = format!("no hook runs until you set {} to {}", entry.title(), entry.value);
        }
        self.keep(entry.file, reason);
    }

    fn keep_file(&mut self, file: &str) {
        self.keep(file, "it is yours, or you have changed it".into());
    }

    fn keep(&mut self, file: &str, reason: String) {
        let kept = Kept { path: file.into(), reason };
        if !self.kept.contains(&kept) {
            self.kept.push(kept);
        }
    }
}

fn place(page: &Page<'_>, entry: &Entry) -> Option<String> {
    let Name::Key(key) = entry.name else { return None };
    Some(page.place(&[&entry.path[..], &[key]].concat()))
}

impl Piece {
    fn files(&self) -> Vec<&str> {
        match self {
            Self::Hook(entry) | Self::Switch(entry, _) => vec![entry.file],
            Self::Server(places) => places.iter().map(|entry| entry.file).collect(),
            Self::File(file, _) => vec![file],
            Self::Skill(file) => vec![file],
        }
    }
}
