//! Applying an amendment that a person has approved.

use std::path::Path;

use omac_core::{Delivery, Impact, Kind, Stage, State};
use omac_manifest::{Amendment, read_text};
use serde_json::json;

use super::file::{annotate, save};
use super::{Applied, Texts, Waiting, default_file, id_of, parse};
use crate::driver::Clock;
use crate::session::Session;
use crate::view::Snapshot;
use crate::{Error, Project, Result};

impl Project {
    /// Applies the amendment that waits for approval. `file`, if it is given, must hold that one.
    ///
    /// The files are edited first, and the journal last. Calling it again finishes what a crash has
    /// left undone, and otherwise changes nothing.
    pub fn accept(&self, manifest: &Path, file: Option<&Path>, approval: &str) -> Result<Applied> {
        let load = |file: &Path| Amendment::parse(&read_text(file)?, file);
        let given = file.map(load).transpose()?.as_ref().map(id_of);
        let texts = Texts::read(self, manifest)?;
        let (mut session, state) = Session::open(self, texts.shape.clone())?;
        let before = Snapshot::new(self, &session.manifest, state)?;
        let waiting = Waiting::of(&before.state);
        let meant = waiting.filter(|it| given.as_ref().is_none_or(|id| *id == it.vetted.id));

        let mut delivery = Delivery::from(before.state.clone());
        let (id, impact) = match meant {
            Some(waiting) => {
                if let Some(why) = self.edit_files(&session, &before.state, &waiting, &texts)? {
                    let (id, again) = (&waiting.vetted.id, before.propose_again());
                    let said = format!("{id} is stale: {why}. To propose it anew: {again}");
                    return Err(Error::Request(said));
                }
                let now = Clock::after(before.state.now()).now();
                let impact = delivery.amend(now, approval.into());
                let impact = impact.map_err(|refused| Error::Request(refused.to_string()))?;
                session.store(&mut delivery)?;
                (waiting.vetted.id.clone(), Some(impact))
            }
            None => (applied_earlier(&before, given.zip(file))?, None::<Impact>),
        };
        let applied = Applied::new(&before, id, impact);

        let file = file.map_or_else(|| default_file(manifest), Into::into);
        let copy = load(&file).ok().filter(|it| id_of(it) == applied.amendment_id);
        let mut all = delivery.state().amendments().iter();
        if let (Some(copy), Some(record)) = (copy, all.rfind(|it| it.id == applied.amendment_id)) {
            let keys = json!({"human_confirmation": "applied", "human_reason": record.approval});
            annotate(&copy, keys, &file)?;
        }
        Ok(applied)
    }

    /// Edits those of the files that do not have the amendment yet, or says why it is stale.
    fn edit_files(
        &self,
        session: &Session<'_>,
        state: &State,
        waiting: &Waiting<'_>,
        now: &Texts,
    ) -> Result<Option<String>> {
        let amendment = parse(waiting.text)?;
        let base = Texts::among(self, &now.shape.path, &waiting.paper.assignment.sources)?;
        let amended = base.amended(self, &amendment)?;
        let (was, is, is_to_be) =
            (base.digests()?, now.digests()?, base.after(&amended).digests()?);
        let files = base.files();
        if let Some(at) = (0..2).find(|&at| is[at] != was[at] && is[at] != is_to_be[at]) {
            return Ok(Some(format!("{} has changed since", files[at].display())));
        }
        if amended.manifest.plan.nodes().iter().map(|it| &**it).ne(&waiting.vetted.nodes) {
            return Ok(Some("a variable that the manifest uses has another value now".into()));
        }
        let [edit_manifest, edit_acceptance] = [0, 1].map(|at| is[at] != is_to_be[at]);
        // Once the files have it, a run may have taken it up as an edit.
        let why = match is != was && is == is_to_be {
            true => state.impact(waiting.vetted).err().map(|refused| refused.to_string()),
            false => waiting.overtaken(session, state)?,
        };
        if why.is_some() {
            return Ok(why);
        }

        // A file's present text may have comments that the proposal's copy lacks.
        let mut start = base;
        if edit_manifest {
            start.manifest = now.manifest.clone();
        }
        if edit_acceptance {
            start.acceptance.clone_from(&now.acceptance);
        }
        let amended = start.amended(self, &amendment)?;
        if let Some(text) = amended.acceptance_text.filter(|_| edit_acceptance) {
            save(&files[1], &text)?;
        }
        if edit_manifest {
            save(&files[0], &amended.manifest_text)?;
        }
        Ok(None)
    }
}

/// The id of the amendment that is meant, if that has been applied.
fn applied_earlier(snapshot: &Snapshot, given: Option<(String, &Path)>) -> Result<String> {
    let state = &snapshot.state;
    let stage = state.paper(Kind::Amendment).map(|id| &state[id].stage);
    let said = match (given, state.amendments().last()) {
        (Some((id, _)), _) if state.amendments().iter().any(|it| it.id == id) => return Ok(id),
        (None, Some(last)) if stage == Some(&Stage::Done) => return Ok(last.id.clone()),
        (Some((_, file)), _) if Waiting::of(state).is_some() => format!(
            "{} is not the amendment that was reviewed. To save that one again: {}",
            file.display(),
            snapshot.propose_again()
        ),
        _ if stage.is_some_and(|it| !it.is_final()) => {
            format!(
                "the amendment has not passed its review. To go on: {}",
                snapshot.propose_again()
            )
        }
        _ => "no amendment waits for approval; `omac dag amend propose` asks for one".into(),
    };
    Err(Error::Request(said))
}
