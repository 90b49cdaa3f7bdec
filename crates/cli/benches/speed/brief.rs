//! `omac memory brief` on real commits, beside oh-no-my-claudecode, and how long it takes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::measure::{OMAC, Scratch, head, median};
use crate::targets::within;

/// Git repositories, as in `PATH`.
const REPOSITORIES: &str = "OMAC_BENCH_REPOSITORIES";
/// oh-no-my-claudecode's program, which is run under `unshare` and `faketime`.
const PEER: &str = "OMAC_BENCH_ONMC";
/// A folder that keeps the peer's answers, by commit.
const ANSWERS: &str = "OMAC_BENCH_ONMC_ANSWERS";

const COMMITS: usize = 100;
const TOP: usize = 5;

struct Case {
    commit: String,
    seconds: String,
    subject: String,
    /// The files that it changed and that were there before it.
    changed: Vec<String>,
}

pub fn all() {
    made_up();
    let Some(repositories) = std::env::var_os(REPOSITORIES) else {
        return println!("\nSkipped the real commits: {REPOSITORIES} is not set.");
    };
    println!();
    let hits = ["Repository", "Last commit", "Files", "Commits", "omac's hits", "The peer's"];
    let times = ["Cold", "After a commit", "Warm", "Warm, 95th percentile", "Ingest", "Again"];
    head(&[&hits[..], &times[..]].concat());
    std::env::split_paths(&repositories).for_each(|repository| real(&repository));
}

/// Python modules of about 4 KB, with words drawn from a skewed vocabulary.
fn made_up() {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> =
        (0..20_000).map(|_| (0..7).map(|_| random.lowercase()).collect()).collect();
    let mut word = || &words[(random.f64().powi(4) * words.len() as f64) as usize];
    let mut module = |number: usize| {
        let function = |_| {
            let [a, b, c, d, e, f] = std::array::from_fn(|_| word());
            format!("def {a}_{b}({c}, {d}):\n    # {e} {f}\n    return {c}.{e}({d}, {f})\n\n")
        };
        (format!("src/{}/m{number}.py", number / 50), (0..40).map(function).collect())
    };
    let project = Scratch::new((0..3000).map(&mut module).collect::<Vec<_>>());
    let mut tasks = words[5000..].chunks(3).map(|words| format!("Fix {}", words.join(" ")));
    let mut brief = || project.time(OMAC, &["memory", "brief", &tasks.next().unwrap()]);
    let (cold, warm) = (brief().seconds, median(21, brief).seconds);
    head(&["Files", "Cold", "Warm, a new task each time"]);
    println!("| 3000 | {} | {} |", millis(cold), millis(warm));
    within("`memory brief`, 3,000 files", warm, 0.1);
}

fn real(repository: &Path) {
    let project = Scratch::with_sources(&[], 1);
    let source = repository.to_str().unwrap();
    for made in [".git", "src"] {
        std::fs::remove_dir_all(project.repository().join(made)).unwrap();
    }
    project.time("git", &["clone", "-q", "--shared", "--no-checkout", source, "."]);
    let cases = cases(&project);
    let (mut ours, mut theirs, mut times) = (0, Some(0), Vec::new());
    // Oldest first, so that the index has seen nothing of a commit when it is asked about it.
    for case in cases.iter().rev() {
        // A copy of a repository may lack a large file, which git then cannot check out.
        project.sh(&format!(
            "git checkout -qf --detach {0}^ || [ $(git rev-parse HEAD) = $(git rev-parse {0}^) ]",
            case.commit
        ));
        project.sh("git update-index -q --refresh || true");
        let is_hit = |files: Vec<String>| {
            usize::from(files.iter().take(TOP).any(|it| case.changed.contains(it)))
        };
        let (cost, said) =
            project.output(OMAC, &["memory", "brief", "--output=json", "--", &case.subject]);
        let brief: Value = serde_json::from_str(&said).unwrap();
        let files = brief["files"].as_array().unwrap().iter();
        ours += is_hit(files.map(|file| file["path"].as_str().unwrap().into()).collect());
        times.push(cost.seconds);
        theirs = theirs.and_then(|hits| Some(hits + is_hit(peer(&project, case)?)));
    }
    let cold = times.remove(0);

    let [ingest, again] = [(); 2].map(|()| project.time(OMAC, &["memory", "ingest"]).seconds);
    let brief = |case: &Case| project.time(OMAC, &["memory", "brief", "--", &case.subject]).seconds;
    let mut warm: Vec<f64> = cases.iter().map(brief).collect();
    let times =
        [cold, share(&mut times, 50), share(&mut warm, 50), share(&mut warm, 95), ingest, again];
    println!(
        "| {source} | {:.10} | {} | {} | {ours} | {} | {} |",
        cases[0].commit,
        project.output("git", &["ls-files"]).1.lines().count(),
        cases.len(),
        theirs.map_or("not run".into(), |hits| hits.to_string()),
        times.map(millis).join(" | "),
    );
}

/// The latest commits of the first-parent line that are no merges and changed a file that existed.
fn cases(project: &Scratch) -> Vec<Case> {
    let git = |line: &str| project.output("git", &Vec::from_iter(line.split(' '))).1;
    let log = git("log --first-parent --min-parents=1 --no-merges -400 --format=%H%x20%ct%x20%s");
    let cases = log.lines().filter_map(|line| {
        let [commit, seconds, subject] =
            Vec::from_iter(line.splitn(3, ' ').map(String::from)).try_into().ok()?;
        let changed = git(&format!(
            "diff-tree -r -z --no-renames --name-only --diff-filter=a {commit}^ {commit}"
        ));
        let changed: Vec<_> = changed.split_terminator('\0').map(String::from).collect();
        (!changed.is_empty()).then_some(Case { commit, seconds, subject, changed })
    });
    cases.take(COMMITS).collect()
}

/// The peer's files, from a fresh ingest on the day of the commit, with no network.
fn peer(project: &Scratch, case: &Case) -> Option<Vec<String>> {
    let kept =
        std::env::var_os(ANSWERS).map(|it| PathBuf::from(it).join(format!("{}.json", case.commit)));
    if let Some(Ok(kept)) = kept.as_ref().map(std::fs::read) {
        return serde_json::from_slice(&kept).unwrap();
    }
    let program = std::env::var(PEER).ok()?;
    let script = r#"export PATH=/usr/bin:/bin COLUMNS=1000
        onmc() { unshare -rn faketime "@$1" "$0" "${@:2}"; }
        onmc "$1" init >&2; onmc "$1" ingest --no-llm >&2
        onmc "$1" brief --no-llm --stdout --task="$2"
        git clean -qfdx; git checkout -qf || true"#;
    let (_, said) =
        project.output("bash", &["-ec", script, &program, &case.seconds, &case.subject]);
    let list = said.lines().skip_while(|line| *line != "## Files To Inspect First").skip(2);
    let files: Vec<String> =
        list.map_while(|line| Some(line.strip_prefix("1. ")?.trim_matches('`').into())).collect();
    if let Some(kept) = kept {
        std::fs::write(kept, serde_json::to_vec(&files).unwrap()).unwrap();
    }
    Some(files)
}

fn share(times: &mut [f64], percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times.get(times.len() * percent / 100).copied().unwrap_or(f64::NAN)
}

fn millis(seconds: f64) -> String {
    format!("{:.0} ms", seconds * 1000.0)
}
