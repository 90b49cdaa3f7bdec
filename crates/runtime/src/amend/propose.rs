//! Having an amendment written and reviewed.

use std::fmt::Write;
use std::path::Path;

use omac_core::{Admit, Assignment, Delivery, Focus, Kind, Policy, Source, State, build};
use omac_engines::Stop;

use super::{AmendRequest, Proposed, Texts, Waiting, default_file, open};
use crate::driver::Clock;
use crate::planning::design;
use crate::session::{self, Session};
use crate::view::Snapshot;
use crate::{Error, Progress, Project, Result, RunOptions, Watcher};

impl Project {
    /// Takes an amendment as far as a person's approval. If the one that is under way was asked for
    /// in the same words, and nothing that it builds on has changed, that one goes on.
    pub async fn propose(
        &self,
        manifest: &Path,
        request: &AmendRequest,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Proposed> {
        let (parsed, texts) = (self.parse(manifest)?, Texts::read(self, manifest)?);
        let file = request.output.clone().unwrap_or_else(|| default_file(manifest));
        check_free(&file)?;
        let policy =
            self.with_goal_options(&RunOptions::default()).applied_to(self.policy(&parsed));
        let (mut session, state) = Session::open(self, parsed)?;
        let now = Clock::after(state.now()).now();
        let mut delivery = Delivery::from(state);
        delivery.configure(now, policy.clone());
        session::adopt(&mut delivery, now, &session.manifest, &session.target)?;

        let state = delivery.state();
        let mut assignment =
            assignment(request, &Snapshot::new(self, &session.manifest, state.clone())?)?;
        let agents = self.amenders(&assignment, &policy)?;
        let obstacle = self.obstacle(&session, state, (&assignment, request.anew), &texts)?;
        if let Some(why) = obstacle.as_ref().filter(|_| open(state).is_some()) {
            let said = format!("a new amendment takes the place of the last one: {why}");
            watcher.progress(&[Progress::info("notice", now, said)]);
        }
        delivery.focus(Focus::Amendment);
        if obstacle.is_some() {
            assignment.sources.extend(texts.sources());
            delivery.propose(now, assignment, &session.target);
        }

        let (mut driver, manifest, _) = session.driver(delivery, stop, watcher).await?;
        self.announce(&mut driver, &agents)?;
        session::begin(&mut driver, policy, Admit::Everything).await?;
        driver.drive(|_| {}).await?;
        let was_stopped = driver.was_stopped();
        let snapshot = Snapshot::new(self, manifest, driver.delivery.into_state())?;
        Proposed::new(self, snapshot, &file, was_stopped)
    }

    /// Why no earlier amendment can go on in place of a new one for `wanted`, if none can.
    fn obstacle(
        &self,
        session: &Session<'_>,
        state: &State,
        (wanted, anew): (&Assignment, bool),
        texts: &Texts,
    ) -> Result<Option<String>> {
        let Some((task, paper)) = open(state) else { return Ok(Some("there is none".into())) };
        let earlier = &paper.assignment;
        let asked =
            build!(Assignment { sources: Texts::others(&earlier.sources), ..(**earlier).clone() });
        if asked != *wanted || (anew && task.decision().is_some()) {
            return Ok(Some("this is another request".into()));
        }
        if Texts::among(self, &texts.shape.path, &earlier.sources)?.digests()? != texts.digests()? {
            return Ok(Some("the manifest or the acceptance document has changed".into()));
        }
        Waiting::of(state).map_or(Ok(None), |waiting| waiting.overtaken(session, state))
    }

    /// The agents that may work on an amendment, if they exist and can be held to the caps.
    fn amenders(
        &self,
        assignment: &Assignment,
        policy: &Policy,
    ) -> Result<std::collections::BTreeSet<String>> {
        let mut named = assignment.author.iter().chain(&assignment.reviewers);
        named.try_for_each(|name| self.check_agent(name))?;
        let names = self.with_stand_ins(policy.cast_of_paper(Kind::Amendment, assignment, true));
        self.check_caps(&names).map(|()| names)
    }
}

/// Refuses to save a proposal over anything but an earlier one.
fn check_free(file: &Path) -> Result<()> {
    let is_ours = |text: String| text.trim().is_empty() || text.contains("human_confirmation");
    if !file.exists() || omac_manifest::read_text(file).is_ok_and(is_ours) {
        return Ok(());
    }
    Err(Error::Request(format!(
        "the proposal would replace {}; move that, or pass another --output-file",
        file.display()
    )))
}

/// What `request` asks for, without the documents to be changed.
fn assignment(request: &AmendRequest, snapshot: &Snapshot) -> Result<Assignment> {
    let mut assignment = match open(&snapshot.state) {
        _ if request.report.is_some() || !request.blocked.is_empty() => {
            build!(Assignment { sources: sources(request, snapshot)? })
        }
        Some((_, paper)) if request.docs.is_empty() => {
            let sources = Texts::others(&paper.assignment.sources);
            build!(Assignment { sources, ..(*paper.assignment).clone() })
        }
        _ => {
            let said = "say what is to be amended, with --report-file or --blocked-node";
            return Err(Error::Request(said.into()));
        }
    };
    assignment.author = request.orchestrator.as_deref().map(Into::into).or(assignment.author);
    assignment.revisions = request.max_revisions.or(assignment.revisions);
    if !request.reviewers.is_empty() {
        assignment.reviewers = request.reviewers.iter().map(|name| name.as_str().into()).collect();
    }
    Ok(assignment)
}

fn sources(request: &AmendRequest, snapshot: &Snapshot) -> Result<Vec<Source>> {
    let files = request.report.iter().map(|it| ("report", it));
    let files = files.chain(request.docs.iter().map(|it| ("doc", it)));
    let read = files.map(|(label, path)| Ok((label, design::read(path)?)));
    let mut texts = read.collect::<Result<Vec<_>>>()?;

    let (mut blocked, mut failed) = (String::new(), String::new());
    for key in &request.blocked {
        let id = session::find(&snapshot.state, &snapshot.manifest, key)?;
        let cause = snapshot.overview.blocked_by(id).unwrap_or(id);
        let found = snapshot.overview.attention.iter().find(|it| it.tasks.contains(&cause));
        let reason = found.map_or("a person says that it cannot go on as planned", |it| &it.reason);
        let output = found.and_then(|it| it.output.as_deref()).unwrap_or_default();
        let _ = writeln!(blocked, "{key}: {reason}\n{output}");
    }
    let acceptance = snapshot.acceptance();
    let flows = acceptance.iter().filter_map(|it| it.latest()).flat_map(|it| &it.results);
    for flow in flows.filter(|flow| flow.status == "fail") {
        let _ = writeln!(failed, "Flow {} fails:\n{}\n", flow.id, flow.notes);
    }
    texts.extend([("blocked-nodes", blocked), ("failed-flows", failed)]);
    texts.retain(|(_, text)| !text.is_empty());
    let source = |(label, text): (&str, String)| Source::new(label, text);
    Ok(texts.into_iter().map(source).collect())
}
