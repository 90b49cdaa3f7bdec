//! The local engine with instant agents, in its default sandbox, beside bare git.

use crate::measure::{OMAC, Scratch, head, median};
use crate::targets::{self, Target, time};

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

/// No check but the review, one that only looks at files, and one that runs the project's own code.
const CHECKS: [Option<&str>; 3] = [None, Some("test -f"), Some("sh check.sh")];

/// Independent nodes that each add a file.
pub fn project(nodes: usize, files: usize) -> Scratch {
    checked_by(CHECKS[1], nodes, files)
}

fn checked_by(check: Option<&str>, nodes: usize, files: usize) -> Scratch {
    let node = |n| {
        let commands = check.map(|check| format!("{check} n{n}.txt")).unwrap_or_default();
        let contract = format!("{{objective: Add n{n}, verification_commands: [{commands}]}}");
        format!("- {{id: n{n}, contract: {contract}}}\n")
    };
    let manifest = format!("nodes:\n{}", (1..=nodes).map(node).collect::<String>());
    let own = [
        (".omac/config.yaml", CONFIG),
        (".omac/bench.yaml", &manifest),
        ("review.sh", REVIEW),
        ("check.sh", "test -f \"$1\"\n"),
    ];
    Scratch::with_sources(&own, files)
}

pub fn delivery() {
    head(&["Files in the repository", "Check", "omac", "Bare git, unchecked", "Ratio"]);
    for (files, check) in [(100, CHECKS[1])].into_iter().chain(CHECKS.map(|it| (10_000, it))) {
        // Deleting one would slow the disk for the next.
        let projects = [(); 6].map(|()| checked_by(check, NODES, files));
        let (mut fresh, count) = (projects.iter(), NODES.to_string());
        let mut run = |program, args: &[&str]| {
            median(3, || fresh.next().unwrap().time(program, args)).seconds
        };
        let (ours, bare) =
            (run(OMAC, &["dag", "run"]), run("sh", &["-ec", BARE_GIT, "sh", &count]));
        let check = check.map_or("no command".into(), |check| format!("`{check}`"));
        println!("| {files} | {check} | {} | {} | {:.1} |", time(ours), time(bare), ours / bare);
        if files == 10_000 {
            let work = format!("Local engine, 100 reviewed nodes, 10,000 files, {check}");
            let beside = format!("Bare git: {}", time(bare));
            targets::row(&work, &time(ours), &beside, ours / bare, Target::AtMost(1.0));
        }
    }
}
