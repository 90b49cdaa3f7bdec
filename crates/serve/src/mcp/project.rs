//! The tools for the working tree and the deliveries.

use omac_core::build;
use omac_runtime::verify::VerifyRequest;
use omac_runtime::{Progress, Project};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tool::{Answer, Entry, Place, Refusal, Tool, answer, given, inside};

pub(super) fn tools() -> Vec<Entry> {
    vec![Entry::of::<Verify>(), Entry::of::<Status>()]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verify {
    /// The branch or commit that the change is meant for. The default is the main branch.
    #[serde(default)]
    base: String,
}

impl Tool for Verify {
    const NAME: &str = "verify";
    const DESCRIPTION: &str = "Run the project's checks and integrity gates on the working tree, \
        uncommitted files included, in a clean checkout. Call it before you say that work is done. \
        It takes as long as the tests do. `passed` is the verdict, a failing check has the end of \
        its output in `tail`, and `findings` are weakened tests, protected files or credentials. \
        Undo a finding or explain it to the person, who alone can waive it.";
    const READS_ONLY: bool = false;

    fn call(self, place: &Place) -> Answer {
        let request = build!(VerifyRequest { base: given(&self.base).map(Into::into) });
        let (project, quiet) = (place.project()?, &mut |_: &[Progress]| {});
        let runtime = tokio::runtime::Handle::current();
        answer(runtime.block_on(project.verify(&request, &place.stop, quiet))?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    /// A manifest's path in the project, such as .omac/feature.yaml. Leave it out to list them.
    #[serde(default)]
    manifest: String,
    /// The id of one of its nodes, for that node's contract, attempts and reviews.
    #[serde(default)]
    node: String,
}

impl Tool for Status {
    const NAME: &str = "status";
    const DESCRIPTION: &str = "Show how omac's deliveries in this project stand. With no argument \
        it lists the manifests and their progress. With `manifest` it gives each node's status and \
        what needs a person's decision, and with `node` too, that node's history.";
    const READS_ONLY: bool = true;

    fn call(self, place: &Place) -> Answer {
        let project = Project::open(&place.folder)?;
        let Some(named) = given(&self.manifest) else {
            if given(&self.node).is_some() {
                return Err(Refusal("`node` needs its `manifest`; give both, or neither".into()));
            }
            return answer(json!({"manifests": project.list(&project.root().join(".omac"))?}));
        };
        let manifest = inside(&project, named)?;
        // An error would quote any other file.
        if !omac_manifest::is_manifest(&manifest) {
            let next = "call status with no argument to list them";
            return Err(Refusal(format!("`{named}` is not a manifest; {next}")));
        }
        match given(&self.node) {
            Some(node) => answer(project.node(&manifest, node)?.view()),
            None => answer(project.read(&manifest)?.status()),
        }
    }
}
