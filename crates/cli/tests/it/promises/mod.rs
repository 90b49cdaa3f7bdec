//! What omac promises, as seen through the whole product. These tests read `/proc`.

mod bounds;
mod disk;
mod kills;
mod landing;
mod processes;
mod restarts;
mod stopping;
mod target;
mod webhook_inbox;

use serde_json::Value;

use crate::harness::{Call, MANIFEST, Output, Running, Scratch};

/// A number from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// A manifest's line for one node.
fn node(id: &str, blocked_by: &[&str], command: &str) -> String {
    format!(
        "- {{id: {id}, blocked_by: {blocked_by:?}, \
         contract: {{objective: Do {id}, verification_commands: [{command:?}]}}}}\n"
    )
}

/// A check or agent's line that leaves the note `NAME.waiting` and waits for `NAME.go`.
fn pause(name: &str) -> String {
    format!("touch $NOTES/{name}.waiting; until [ -e $NOTES/{name}.go ]; do sleep 0.02; done")
}

/// The `reason_code` of each decision that a run ended with.
#[track_caller]
fn decisions(run: Output) -> Vec<String> {
    let report = run.exits(20).json();
    let decisions = items(&report["report"]["decisions"]).iter();
    decisions.map(|it| it["reason_code"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list"))
}

/// Steps on the delivery of [`MANIFEST`].
impl Scratch {
    /// Writes the manifest. Without a `pr_base` it lands on its delivery branch.
    fn plan(&self, pr_base: Option<&str>, nodes: &[String]) {
        let meta = pr_base.map(|it| format!("meta: {{pr_base: {it}}}\n")).unwrap_or_default();
        self.manifest(&format!("{meta}nodes:\n{}", nodes.concat()));
    }

    fn dag_run(&self) -> Call {
        self.call(&format!("dag run {MANIFEST} --output json"))
    }

    fn deliver(&self) -> Output {
        self.dag_run().run()
    }

    /// Starts a run, and waits until a script has reached its pause `name`.
    fn deliver_until(&self, name: &str) -> Running {
        let run = self.dag_run().spawn();
        self.await_note(&format!("{name}.waiting"));
        run
    }

    fn release(&self, name: &str) {
        self.write(self.notes.join(format!("{name}.go")), "");
    }

    fn shown(&self, node: &str) -> Value {
        self.node("show", &format!("{node} --output json")).exits(0).json()
    }

    /// How many reworks each of the nodes has paid for.
    fn reworks<const N: usize>(&self, nodes: [&str; N]) -> [u64; N] {
        nodes.map(|node| self.shown(node)["rollback_count"].as_u64().unwrap())
    }

    /// The refs under which a node's work is kept.
    fn kept(&self, node: &str) -> Vec<String> {
        let refs = self.git(&format!("for-each-ref '--format=%(refname)' 'refs/omac/*/{node}/*'"));
        refs.lines().map(Into::into).collect()
    }

    fn link_all(&self, tools: &str) {
        tools.split(' ').for_each(|tool| assert!(self.link(tool), "{tool} is not installed"));
    }
}
