//! The local engine with instant agents, in its default sandbox, beside bare git.

use crate::measure::{OMAC, Scratch, head};

const NODES: usize = 100;

const CONFIG: &str = "\
agents:
  writer: {command: [sh, -c, 'echo $OMAC_NODE > $OMAC_NODE.txt']}
  reviewer: {command: [sh, review.sh]}
roles: {workers: [writer], reviewers: [reviewer]}
";

const REVIEW: &str = r#"
results=
for it in authority structure execution ownership evidence regression; do
    results="$results${results:+,}{\"obligation_id\":\"dimension:$it\",\"status\":\"pass\",\"evidence\":\"scripted\"}"
done
echo "{\"verdict\":\"pass\",\"obligation_results\":[$results]}" > "$OMAC_RESULT"
"#;

/// The least that any tool must do for each node. It checks and reviews nothing.
const BARE_GIT: &str = r#"
git branch delivery
git worktree add -q --detach ../worktree
cd ../worktree
for n in $(seq "$1"); do
    git checkout -q --detach delivery
    git clean -qfdx
    echo "n$n" > "n$n.txt"
    git add -A
    git commit -qm "n$n"
    tree=$(git merge-tree --write-tree delivery HEAD)
    git update-ref refs/heads/delivery "$(git commit-tree -p delivery -m "n$n" "$tree")"
done
"#;

fn project(files: usize) -> Scratch {
    let node = |n| {
        let contract =
            format!("{{objective: Add n{n}, verification_commands: [test -f n{n}.txt]}}");
        format!("- {{id: n{n}, contract: {contract}}}\n")
    };
    let manifest = format!("nodes:\n{}", (1..=NODES).map(node).collect::<String>());
    let own =
        [(".omac/config.yaml", CONFIG), (".omac/bench.yaml", &manifest), ("review.sh", REVIEW)];
    Scratch::with_sources(&own, files)
}

pub fn delivery() {
    head(&["Files in the repository", "omac, 100 reviewed nodes", "Bare git, unchecked", "Ratio"]);
    for files in [100, 10_000] {
        let ours = project(files).time(OMAC, &["dag", "run", ".omac/bench.yaml"]).seconds;
        let bare = project(files).time("sh", &["-ec", BARE_GIT, "sh", &NODES.to_string()]).seconds;
        println!("| {files} | {ours:.1} s | {bare:.1} s | {:.1} |", ours / bare);
    }
}
