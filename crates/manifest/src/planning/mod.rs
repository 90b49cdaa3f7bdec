//! The machine gates of planning: what omac asks of the documents that agents write.

mod advice;
mod matrix;
mod project_rules;
mod scopes;
pub(crate) mod scripts;
mod stamp;
pub(crate) mod untrusted;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

pub use self::matrix::{MatrixRow, responsibility_matrix};
pub use self::project_rules::*;
pub use self::scripts::Script;
pub use self::stamp::Stamp;
use crate::manifest::Document;
use crate::yaml::{Report, Tree, at};
use crate::{
    Acceptance, AcceptanceVersion, Context, Diagnostic, Diagnostics, Level, Manifest, Meta, Node,
    PlanConfig, PlanScale, Profile, lint,
};

/// A planner's acceptance document that has passed its gate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedAcceptance {
    /// The document.
    pub acceptance: Acceptance,
    /// Its `run` scripts, for a check of their syntax.
    pub scripts: Vec<Script>,
}

/// An orchestrator's manifest that has passed its gate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decomposition {
    /// The manifest. Its `meta.plan_scale` is [`Self::scale`].
    pub manifest: Manifest,
    /// Which rules it met.
    pub scale: PlanScale,
    /// Who answers for each flow, for the reviewer.
    pub matrix: Vec<MatrixRow>,
    /// What would make it a better plan, in a few notices.
    pub advice: Vec<Diagnostic>,
    /// Its distinct commands, for a check of their syntax.
    pub scripts: Vec<Script>,
}

/// An orchestrator's repair nodes that have passed their gate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Increment {
    /// The new nodes, in the order written.
    pub nodes: Vec<Node>,
    /// Their distinct commands, for a check of their syntax.
    pub scripts: Vec<Script>,
}

impl PlanConfig {
    /// Which rules a plan of this size must meet.
    pub fn scale(&self, nodes: usize, acceptance: Option<&Acceptance>) -> PlanScale {
        let flows = acceptance.iter().flat_map(|it| &it.flows);
        let actions = flows.flat_map(|flow| flow.business_actions()).count();
        let is_small = nodes <= self.light_max_nodes as usize
            && actions <= self.light_max_business_actions as usize;
        match self.profile {
            Profile::Light => PlanScale::Light,
            Profile::Auto if is_small => PlanScale::Light,
            _ => PlanScale::Standard,
        }
    }
}

/// The gate of a planner's acceptance document. `file` names it in diagnostics.
pub fn gate_acceptance(
    text: &str,
    file: &Path,
    config: &PlanConfig,
) -> Result<PlannedAcceptance, Diagnostics> {
    let tree = Tree::parse(text, file)?;
    let mut report = Report::new(&tree, file);
    let acceptance = Acceptance::read(&mut report);
    if acceptance.schema == AcceptanceVersion::V1 {
        report
            .error(at!["schema"], "must be `omac.acceptance/v2` or `omac.acceptance/v3`")
            .help("write that, and give every action an `id` and a `kind`");
    } else if acceptance.schema == AcceptanceVersion::V3
        && acceptance.requirements.is_empty()
        && config.scale(0, Some(&acceptance)) == PlanScale::Standard
    {
        report.missing(at!["requirements"]).help("a standard plan lists what the goal asks for");
    }
    let scripts = scripts::of_acceptance(&acceptance, &report, file);
    report.finish().into_notices().map(|_| PlannedAcceptance { acceptance, scripts })
}

/// The gate of an orchestrator's manifest: the full lint, whatever `context.level` says.
///
/// No variable is looked up. One that would be when the file is loaded is an error.
pub fn gate_manifest(
    text: &str,
    file: &Path,
    acceptance: Option<&Acceptance>,
    config: &PlanConfig,
    context: &Context,
) -> Result<Decomposition, Diagnostics> {
    let tree = Tree::parse(text, file)?;
    let mut report = Report::new(&tree, file);
    let (mut meta, nodes) = read_nodes(&mut report);
    let scale = config.scale(nodes.len(), acceptance);
    meta.plan_scale = Some(scale);
    lint::run(&meta, &nodes, acceptance, &strict(context), &mut report);
    let scripts = scripts::of_nodes(&nodes, &report, file);
    let manifest = Manifest::from_report(file, meta, nodes, acceptance.cloned(), None, report)?;
    let matrix = acceptance.map(|it| responsibility_matrix(&manifest.plan, it)).unwrap_or_default();
    let advice = advice::on(&manifest);
    Ok(Decomposition { manifest, scale, matrix, advice, scripts })
}

/// The gate of an orchestrator's repair: new nodes with full contracts, linted together with the
/// `existing` ones, on which they may depend. `meta` is that of the delivery's manifest. With no
/// nodes, the orchestrator says that it has no repair.
pub fn gate_increment(
    text: &str,
    file: &Path,
    meta: &Meta,
    existing: &[Arc<Node>],
    acceptance: Option<&Acceptance>,
    context: &Context,
) -> Result<Increment, Diagnostics> {
    let tree = Tree::parse(text, file)?;
    let mut report = Report::new(&tree, file);
    let (_, mut nodes) = read_nodes(&mut report);
    let scripts = scripts::of_nodes(&nodes, &report, file);
    report.existing = existing.len();
    lint::run(meta, &[existing, &nodes].concat(), acceptance, &strict(context), &mut report);
    report.finish().into_notices()?;
    crate::manifest::drop_repeated_prerequisites(&mut nodes);
    Ok(Increment { nodes: nodes.into_iter().map(Arc::unwrap_or_clone).collect(), scripts })
}

fn strict(context: &Context) -> Context {
    Context { level: Level::Full, ..context.clone() }
}

/// Reads a manifest that an agent wrote.
fn read_nodes(report: &mut Report<'_>) -> (Meta, Vec<Arc<Node>>) {
    let Document { meta, nodes } = Document::read(report, None);
    untrusted::no_variables(report, &HashSet::new());
    (0..nodes.len()).for_each(|index| untrusted::no_run_state(report, at!["nodes", index]));
    (meta, nodes.into_iter().map(Option::unwrap_or_default).collect())
}
