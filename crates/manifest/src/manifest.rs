//! A manifest: a plan as it is written down.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser};

use crate::diagnostic::quote;
use crate::yaml::{Report, Tree, Variables, View, at};
use crate::{
    Acceptance, Context, Diagnostic, Diagnostics, Imported, Meta, Node, Plan, file, import, lint,
};

/// A plan: its nodes and what is known about it as a whole.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Document {
    /// About the plan as a whole.
    pub meta: Meta,
    /// The tasks. Their order breaks ties when several are ready.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<Node>"))]
    pub nodes: Vec<Option<Arc<Node>>>,
}

impl Document {
    pub fn read(report: &mut Report<'_>, variables: Option<&Variables>) -> Self {
        if matches!(report.tree.view(report.tree.root), View::Null) {
            report.error(&[], "is empty").help("a manifest lists its tasks under `nodes:`");
        }
        report.read(&[], variables)
    }
}

/// A manifest that has passed the lint.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The file, as the caller named it.
    pub path: PathBuf,
    /// The keys of `meta`.
    pub meta: Meta,
    /// All of `meta` in the order written, for showing.
    pub meta_json: Map<String, Value>,
    /// The nodes. A missing worker, reviewer or `pr_base` is still missing.
    pub plan: Plan,
    /// The acceptance document, if there is one.
    pub acceptance: Option<Acceptance>,
    /// What the author should know although the manifest loads.
    pub notices: Diagnostics,
    lines: HashMap<String, usize>,
    pub(crate) inline_state: BTreeMap<String, Imported>,
}

/// The nodes that were read during parsing, with their run state, by position.
type Taken = HashMap<usize, (Arc<Node>, Option<Imported>)>;

/// Gives the acceptance document of a manifest with this `meta`.
type FindAcceptance<'a> =
    dyn Fn(&Meta, &mut Report<'_>) -> Result<Option<Acceptance>, Diagnostics> + 'a;

impl Manifest {
    /// Reads and lints a manifest, and the acceptance document beside it.
    pub fn load(path: &Path, context: &Context) -> Result<Self, Diagnostics> {
        Self::read(&file::read(path)?, path, context, &|meta, report| {
            acceptance_beside(path, meta, report)
        })
    }

    /// Lints text against `acceptance`, reading no other document. `file` names it in diagnostics.
    pub fn parse(
        text: &str,
        file: &Path,
        acceptance: Option<Acceptance>,
        context: &Context,
    ) -> Result<Self, Diagnostics> {
        Self::read(text, file, context, &|_, _| Ok(acceptance.clone()))
    }

    /// Where its acceptance document is, or would be.
    pub fn acceptance_file(&self) -> PathBuf {
        acceptance_file(&self.path, &self.meta)
    }

    /// The line on which a node starts.
    pub fn line(&self, node: &str) -> Option<usize> {
        self.lines.get(node).copied()
    }

    /// An error about a node that points at its line, for what is found after loading.
    pub fn error_at(&self, node: &str, message: &str) -> Diagnostic {
        let mut found = Diagnostic::error(&self.path, format!("node {node}: {message}"));
        found.line = self.line(node);
        found
    }

    /// Takes each node out of the tree as soon as it is parsed, which saves a quarter of the
    /// memory. Diagnostics need the whole tree for their places, so they cost a second pass.
    fn read(
        text: &str,
        path: &Path,
        context: &Context,
        acceptance: &FindAcceptance<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut taken = Taken::new();
        let tree = Tree::parse_offering_nodes(text, path, &mut |index, tree| {
            let mut report = Report::new(tree, path);
            let node = report.read(&[], Some(&*context.variables));
            let state = import::state_at(&mut report, &[]);
            report.is_empty() && taken.insert(index, (node, state)).is_none()
        })?;
        let first = Self::lint(&tree, taken, path, context, acceptance);
        if let Some(clean) = first.ok().filter(|manifest| manifest.notices.is_empty()) {
            return Ok(clean);
        }
        Self::lint(&Tree::parse(text, path)?, Taken::new(), path, context, acceptance)
    }

    fn lint(
        tree: &Tree<'_>,
        mut taken: Taken,
        path: &Path,
        context: &Context,
        acceptance: &FindAcceptance<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut report = Report::new(tree, path);
        let variables = Some(&*context.variables);
        let Document { meta, nodes: in_tree } = Document::read(&mut report, variables);
        let (mut nodes, mut inline_state) = (Vec::new(), BTreeMap::new());
        for (index, node) in in_tree.into_iter().enumerate() {
            let (node, state) = taken.remove(&index).unwrap_or_else(|| {
                (node.unwrap_or_default(), import::state_at(&mut report, at!["nodes", index]))
            });
            inline_state.extend(state.map(|state| (node.id.clone(), state)));
            nodes.push(node);
        }
        let acceptance = acceptance(&meta, &mut report).unwrap_or_else(|found| {
            report.elsewhere = found;
            None
        });
        lint::run(&meta, &nodes, acceptance.as_ref(), context, &mut report);
        let manifest = Self::from_report(path, meta, nodes, acceptance, variables, report)?;
        Ok(Self { inline_state, ..manifest })
    }

    /// The manifest, if the lint has put no error into `report`.
    pub(crate) fn from_report(
        path: &Path,
        meta: Meta,
        mut nodes: Vec<Arc<Node>>,
        acceptance: Option<Acceptance>,
        variables: Option<&Variables>,
        mut report: Report<'_>,
    ) -> Result<Self, Diagnostics> {
        let line = |(index, node): (usize, &Arc<Node>)| {
            (node.id.clone(), report.line(at!["nodes", index]))
        };
        let lines = nodes.iter().enumerate().map(line).collect();
        let meta_json = report.read(at!["meta"], variables);
        let notices = report.finish().into_notices()?;
        drop_repeated_prerequisites(&mut nodes);
        let (path, plan, inline_state) = (path.to_owned(), Plan::checked(nodes), BTreeMap::new());
        Ok(Self { path, meta, meta_json, plan, acceptance, notices, lines, inline_state })
    }
}

pub(crate) fn drop_repeated_prerequisites(nodes: &mut [Arc<Node>]) {
    for node in nodes.iter_mut().filter(|node| node.blocked_by.len() > 1) {
        let mut seen = HashSet::new();
        Arc::make_mut(node).blocked_by.retain(|id| seen.insert(id.clone()));
    }
}

fn acceptance_file(manifest: &Path, meta: &Meta) -> PathBuf {
    match &meta.acceptance_file {
        Some(name) => manifest.with_file_name(name),
        None => manifest.with_extension("acceptance.yaml"),
    }
}

fn acceptance_beside(
    manifest: &Path,
    meta: &Meta,
    report: &mut Report<'_>,
) -> Result<Option<Acceptance>, Diagnostics> {
    let path = acceptance_file(manifest, meta);
    if let Some(text) = file::read_if_present(&path)? {
        return Acceptance::parse(&text, &path).map(Some);
    }
    let name = quote(&path.to_string_lossy());
    if meta.acceptance_required == Some(true) {
        report
            .error(
                at!["meta", "acceptance_required"],
                format!("is true, but {name} does not exist"),
            )
            .help("restore the acceptance document, or set this to false");
    } else if meta.acceptance_file.is_some() {
        report
            .notice(at!["meta", "acceptance_file"], format!("names {name}, which does not exist"))
            .help("the plan is not checked against an acceptance document");
    }
    Ok(None)
}

/// Whether a file is meant as a manifest, valid or not: it is named `*.yaml` or `*.yml` and has
/// `nodes` or `meta` at the top. At most its first MiB is read.
pub fn is_manifest(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_yaml = path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
    });
    let mut read = || File::open(path)?.take(1 << 20).read_to_end(&mut start);
    if !is_yaml || !path.is_file() || read().is_err() {
        return false;
    }
    let text = String::from_utf8_lossy(&start);
    let (mut depth, mut is_key) = (0, true);
    for (event, _) in Parser::new_from_str(&text).map_while(Result::ok) {
        if depth == 1 && event.is_node() {
            if is_key && matches!(event.scalar(), Some(("nodes" | "meta", _))) {
                return true;
            }
            is_key = !is_key;
        }
        match event {
            Event::SequenceStart { .. } if depth == 0 => break,
            Event::SequenceStart { .. } | Event::MappingStart { .. } => depth += 1,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => depth -= 1,
            _ => {}
        }
    }
    false
}
