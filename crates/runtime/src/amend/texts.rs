//! The two documents that an amendment changes, and what it makes of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::{Resume, Source, Target};
use omac_manifest::{
    Acceptance, Amended, Amendment, Context, Diagnostics, Documents, Level, Manifest, ResumeStage,
    build, read_text,
};

use crate::{Project, Result};

const MANIFEST: &str = "manifest";
const ACCEPTANCE: &str = "acceptance";

/// A manifest's text and its acceptance document's. The two need not fit each other.
#[derive(Clone)]
pub(crate) struct Texts {
    /// The manifest, read without the acceptance document.
    pub(super) shape: Manifest,
    pub(super) manifest: Arc<str>,
    pub(super) acceptance: Option<Arc<str>>,
}

impl Texts {
    fn new(project: &Project, path: &Path, manifest: Arc<str>) -> Result<Self> {
        let context = build!(Context { level: Level::Shape, ..Context::new(&project.config) });
        let shape = Manifest::parse(&manifest, path, None, &context)?;
        Ok(Self { shape, manifest, acceptance: None })
    }

    /// As they are in their files.
    pub(super) fn read(project: &Project, path: &Path) -> Result<Self> {
        let texts = Self::new(project, path, read_text(path)?.into())?;
        let file = texts.shape.acceptance_file();
        let acceptance = file.exists().then(|| read_text(&file)).transpose()?;
        Ok(Self { acceptance: acceptance.map(Into::into), ..texts })
    }

    /// As they were when an amendment was asked for with these `sources`.
    pub fn among(project: &Project, path: &Path, sources: &[Source]) -> Result<Self> {
        let text = |label| sources.iter().find(|it| it.label == label).map(|it| it.text.clone());
        let texts = Self::new(project, path, text(MANIFEST).unwrap_or_default())?;
        Ok(Self { acceptance: text(ACCEPTANCE).filter(|text| !text.is_empty()), ..texts })
    }

    /// As sources. An empty acceptance document keeps an earlier one from standing in.
    pub(super) fn sources(&self) -> [Source; 2] {
        [
            (MANIFEST, self.manifest.clone()),
            (ACCEPTANCE, self.acceptance.clone().unwrap_or_default()),
        ]
        .map(|(label, text)| Source::new(label, text))
    }

    /// Those of `sources` that are not these two documents.
    pub(super) fn others(sources: &[Source]) -> Vec<Source> {
        sources.iter().filter(|it| ![MANIFEST, ACCEPTANCE].contains(&&*it.label)).cloned().collect()
    }

    pub(super) fn files(&self) -> [PathBuf; 2] {
        [self.shape.path.clone(), self.shape.acceptance_file()]
    }

    /// What each of the [`files`](Self::files) means, whatever its comments and layout.
    pub(super) fn digests(&self) -> Result<[Option<String>; 2]> {
        let file = self.shape.acceptance_file();
        let acceptance = self.acceptance.as_ref().map(|it| Acceptance::parse(it, &file));
        Ok([Some(self.shape.digest()), acceptance.transpose()?.map(|it| it.digest())])
    }

    /// The documents after `amendment`, linted for running.
    pub fn amended(
        &self,
        project: &Project,
        amendment: &Amendment,
    ) -> Result<Amended, Diagnostics> {
        let acceptance_file = self.shape.acceptance_file();
        let documents = build!(Documents {
            acceptance: self.acceptance.as_deref(),
            ..Documents::new(&self.manifest, &self.shape.path, &acceptance_file)
        });
        amendment.apply(documents, &project.context())
    }

    /// The texts of `amended`, which was made from these.
    pub(super) fn after(&self, amended: &Amended) -> Self {
        Self {
            shape: amended.manifest.clone(),
            manifest: amended.manifest_text.as_str().into(),
            acceptance: amended
                .acceptance_text
                .as_deref()
                .map(Into::into)
                .or(self.acceptance.clone()),
        }
    }

    /// What the core must do to a delivery for `amendment`, which has led to `amended`.
    pub fn effect(
        amendment: &Amendment,
        amended: &Amended,
        target: &Target,
    ) -> omac_core::Amendment {
        let resume = amended.changes.iter().filter(|it| it.is_stage_named).filter_map(|it| {
            let from = match it.restart? {
                ResumeStage::Authoring => Resume::Authoring,
                ResumeStage::Review => Resume::Review,
                ResumeStage::Merging => Resume::Merging,
            };
            Some((it.node.clone(), from))
        });
        let migrated = amended.changes.iter().filter(|it| it.has_migration);
        let flows = || crate::acceptance::flows(&amended.manifest, target);
        build!(omac_core::Amendment {
            id: super::id_of(amendment),
            reason: amendment.reason.clone(),
            nodes: amended.manifest.plan.nodes().iter().map(|it| (**it).clone()).collect(),
            resume: resume.collect(),
            migrated: migrated.map(|it| it.node.clone()).collect(),
            flows: amended.acceptance_text.as_ref().and_then(|_| flows()),
        })
    }
}
