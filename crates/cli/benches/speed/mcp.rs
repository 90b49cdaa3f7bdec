//! Each tool of the MCP server, and the commands of memory, hooks, `plug` and `audit` that no other
//! group times, on a project of the usual size and on one of ten times that.

use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::graphs::{MOCK_CONFIG, Shape, manifest};
use crate::loop_speed::MANIFEST;
use crate::measure::{Cost, OMAC, Scratch, head, median};
use crate::memory::Corpus;
use crate::targets::{steepest, time};

const RUNS: usize = 9;
/// For what starts from nothing each time.
const COLD_RUNS: usize = 3;

// The usual size.
const FILES: usize = 300;
const COMMITS: usize = 300;
const PAGES: usize = 30;
const RECORDS: usize = 1000;
const NODES: usize = 30;
const CRITERIA: usize = 10;
const SKILLS: usize = 20;
const PERMISSIONS: usize = 100;
const CALLS: usize = 1000;

const TASK: &str = "Why does the importer time out on large batches?";
const POLICY: &str = "checks: [test -f README.md]\nmcp: {allow: [docs]}\n";
/// A delivery of one node, whose worker lands its own task file.
const ONE: &str = ".omac/one.yaml";
const ONE_CONFIG: &str = r#"
agents: {ada: {command: [bash, -c, 'echo "$(<$OMAC_TASK)" > task.json']}}
roles: {workers: [ada]}"#;

pub fn all() {
    println!(
        "The usual size is {FILES} files, {COMMITS} commits, {PAGES} pages of docs, {RECORDS} \
         records, {NODES} nodes, {CRITERIA} criteria in a contract, {SKILLS} skills, \
         {PERMISSIONS} permissions and {CALLS} logged calls.\n"
    );
    head(&["Median", "Usual", "Ten times", "Ratio"]);
    let [usual, large] = [1, 10].map(|scale| {
        let mut bench = Bench::new(scale);
        bench.ingest();
        bench.records();
        bench.exchange();
        bench.deliveries();
        bench.tools();
        bench.settings();
        bench.logs();
        bench.rows
    });
    let times = usual.iter().zip(&large).map(|(a, b)| (&*a.0, a.1.seconds, b.1.seconds));
    for (what, usual, large) in times.clone() {
        println!("| {what} | {} | {} | {:.1} |", time(usual), time(large), large / usual);
    }
    steepest("the MCP tools and other commands", times);
}

struct Bench {
    project: Scratch,
    scale: usize,
    corpus: Corpus,
    rows: Vec<(String, Cost)>,
}

impl Bench {
    fn new(scale: usize) -> Self {
        let mut corpus = Corpus::new();
        let source = |n: usize| format!("src/part{}/file{}.py", n / 100, n % 100);
        let mut files = vec![("README.md".to_owned(), "A project.\n".to_owned())];
        for n in 0..FILES * scale {
            files.push((
                source(n),
                format!("def step_{n}():\n    # {}\n    pass\n", corpus.text(40)),
            ));
        }
        for n in 0..PAGES * scale {
            let section = |_| format!("## {}\n\n{}.\n\n", corpus.text(3), corpus.text(60));
            files.push((format!("docs/page{n}.md"), (0..5).map(section).collect()));
        }
        for n in 0..SKILLS * scale {
            let line = |_| format!("Run `git status`, then {}.\n", corpus.text(12));
            files.push((format!(".claude/skills/s{n}/SKILL.md"), (0..50).map(line).collect()));
        }
        let allowed = Vec::from_iter((0..PERMISSIONS * scale).map(|n| format!("Bash(make t{n})")));
        let settings = json!({"permissions": {"allow": allowed}});
        files.push((".claude/settings.json".into(), format!("{settings:#}\n")));
        let project = Scratch::new(files);

        let mut history = String::from("reset refs/heads/main\nfrom refs/heads/main^0\n");
        for n in 0..COMMITS * scale {
            let (verb, at) = (["Add", "Fix", "Change"][n % 3], 1_700_000_000 + n);
            let _ = writeln!(
                history,
                "commit refs/heads/main\ncommitter B <b@example.invalid> {at} +0000\n\
                 data <<END\n{verb} {}\n\n{}\nEND",
                corpus.text(6),
                corpus.text(30)
            );
            for file in (0..3).map(|next| source((n * 7 + next) % (FILES * scale / 2))) {
                let comment = corpus.text(40);
                let _ = writeln!(history, "M 100644 inline {file}\ndata <<END\n# {comment}\nEND");
            }
        }
        fs::write(project.home().join("history"), history).unwrap();
        project.sh("git fast-import --quiet < ~/history && git reset -q --hard");
        Self { project, scale, corpus, rows: Vec::new() }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.project.repository().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn memory(&self) -> PathBuf {
        self.project.repository().join(".git/omac/memory")
    }

    fn omac(&self, line: &str) -> Cost {
        self.project.time(OMAC, &Vec::from_iter(line.split(' ')))
    }

    fn json(&self, line: &str) -> Value {
        let args = Vec::from_iter(line.split(' ').chain(["--output=json"]));
        serde_json::from_str(&self.project.output(OMAC, &args).1).unwrap()
    }

    /// Times a command that can be repeated.
    fn repeat(&mut self, line: &str) {
        self.row(&format!("`{line}`"), RUNS, |it| it.omac(line));
    }

    fn row(&mut self, what: &str, runs: usize, mut run: impl FnMut(&Self) -> Cost) {
        let cost = median(runs, || run(self));
        self.rows.push((what.into(), cost));
    }

    fn ingest(&mut self) {
        self.row("`memory ingest`, the first time", COLD_RUNS, |it| {
            let _ = fs::remove_dir_all(it.memory());
            it.omac("memory ingest")
        });
        self.row("`memory ingest`, after a commit", RUNS, |it| {
            it.project.sh("echo '#' >> src/part0/file0.py; git commit -qam 'Fix the first step'");
            it.omac("memory ingest")
        });
        self.repeat("memory ingest");
        fs::remove_dir_all(self.memory()).unwrap();
    }

    fn records(&mut self) {
        let store = self.memory().join("records.db");
        self.corpus.fill(&store, RECORDS * self.scale);
        let mut lessons = 0..;
        self.row("`memory add`", RUNS, |it| {
            it.project.time(OMAC, &["memory", "add", &format!("{TASK} {:?}", lessons.next())])
        });
        let found = self.json(&format!("memory search --kind=decision --limit={RUNS}"));
        for verb in ["approve", "forget"] {
            let mut ids = found["results"].as_array().unwrap().iter().map(|it| it["id"].as_str());
            self.row(&format!("`memory {verb}`"), RUNS, |it| {
                it.omac(&format!("memory {verb} {}", ids.next().flatten().unwrap()))
            });
        }
        self.repeat("memory search --unapproved");
        let cases = (0..20).map(|_| json!({"query": self.corpus.text(8), "expect": []}));
        let cases = json!({"cases": Vec::from_iter(cases)});
        self.write(".omac/memory-cases.yaml", &cases.to_string());
        self.row("`memory eval`, 20 cases", RUNS, |it| it.omac("memory eval"));
    }

    fn exchange(&mut self) {
        for format in ["agent-memory", "skills", "markdown"] {
            let folder = self.project.home().join(format);
            let line = format!("memory export --format={format} ../home/{format}");
            self.row(&format!("`memory export --format {format}`"), COLD_RUNS, |it| {
                let _ = fs::remove_dir_all(&folder);
                it.omac(&line)
            });
            self.row("The same again", COLD_RUNS, |it| it.omac(&line));
        }
        let exported = self.project.home().join("agent-memory");
        self.row("`memory import`, into an empty store", COLD_RUNS, |_| {
            Scratch::with_sources(&[], 1)
                .time(OMAC, &["memory", "import", exported.to_str().unwrap()])
        });
    }

    /// Leaves a real task file, and a finished mock delivery.
    fn deliveries(&mut self) {
        let criteria = Vec::from_iter((0..CRITERIA * self.scale).map(|_| self.corpus.text(20)));
        let contract = json!({
            "objective": TASK, "acceptance": criteria, "verification_commands": ["test -s task.json"],
        });
        self.write(ONE, &json!({"nodes": [{"id": "a", "contract": contract}]}).to_string());
        self.write(".omac/config.yaml", ONE_CONFIG);
        self.omac(&format!("dag run {ONE}"));
        self.project.sh("git show omac/one:task.json > ~/task.json");
        self.row("`memory brief --compare`", RUNS, |it| {
            it.omac(&format!("memory brief --compare {ONE} a"))
        });
        fs::remove_file(self.project.repository().join(ONE)).unwrap();
        self.write(".omac/config.yaml", &[MOCK_CONFIG, POLICY].concat());
        self.write(MANIFEST, &manifest(Shape::Layers, NODES * self.scale));
        self.omac(&format!("dag run {MANIFEST}"));
        self.project.sh("git add -A; git commit -qm 'Add the plan'");
    }

    fn tools(&mut self) {
        let mut number = 0;
        type Arguments<'a> = &'a mut dyn FnMut(&Bench) -> Value;
        let mut calls: [(_, _, Arguments); _] = [
            ("search", "", &mut |_| json!({"query": TASK})),
            ("brief", "", &mut |_| json!({"task": TASK})),
            (
                "remember",
                "",
                &mut |_| json!({"text": format!("Shard {} is slow", fastrand::u64(..))}),
            ),
            ("verify", ", with a change and a trivial check", &mut |it| {
                number += 1;
                it.write("README.md", &number.to_string());
                json!({})
            }),
            ("status", "", &mut |_| json!({})),
            ("status", " of a delivery", &mut |_| json!({"manifest": MANIFEST})),
            ("status", " of a node", &mut |_| json!({"manifest": MANIFEST, "node": "part-20"})),
            ("work_show", "", &mut |_| json!({})),
            ("work_submit", "", &mut |_| json!({"answer": {"summary": "Done."}})),
        ];
        for (tool, how, arguments) in &mut calls {
            let mut server = Server::start(&self.project, tool.starts_with("work"));
            let listed = server.ask("tools/list", &json!({})).1["tools"].as_array().unwrap().len();
            assert_eq!(listed, 7, "each tool needs a row");
            self.row(&format!("MCP `{tool}`{how}"), RUNS, |it| {
                server.ask("tools/call", &json!({"name": tool, "arguments": arguments(it)})).0
            });
            server.end();
        }
    }

    fn settings(&mut self) {
        let plug = "plug claude-code codex opencode gemini cursor zcode github";
        let remove = format!("{plug} --remove");
        self.row("`plug --dry-run`, every target", RUNS, |it| {
            it.omac(&format!("{plug} --dry-run"))
        });
        self.row("`plug`, every target", RUNS, |it| (it.omac(plug), it.omac(&remove)).0);
        self.row("`plug --remove`", RUNS, |it| (it.omac(plug), it.omac(&remove)).1);
        self.repeat("audit --fail-on=never");
        self.repeat("audit --fail-on=never --output=sarif");
    }

    fn logs(&mut self) {
        let call = json!({"tool_name": "mcp__docs__read", "tool_input": {"query": TASK}});
        self.write("../home/calls", &format!("{call}\n").repeat(CALLS * self.scale));
        self.row("`audit --log`", RUNS, |it| it.omac("audit --log ../home/calls"));

        // The hook writes one decision, and the rest are copies of it.
        fs::write(self.project.home().join("call"), call.to_string()).unwrap();
        self.project.time("sh", &["-c", r#""$0" hook pre-tool < ~/call"#, OMAC]);
        let copy = "WITH RECURSIVE n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < ?)
                    INSERT INTO decisions SELECT NULL, session, decision FROM decisions, n";
        let log = self.project.repository().join(".git/omac/hooks/hooks.db");
        let calls = CALLS * self.scale;
        rusqlite::Connection::open(log).unwrap().execute(copy, [calls as i64]).unwrap();
        assert_eq!(
            self.json("hook log --limit=10000")["decisions"].as_array().unwrap().len(),
            calls
        );
        self.repeat("hook log");
        self.repeat("hook log --limit=10000");
    }
}

/// A session with `omac mcp`.
struct Server {
    process: std::process::Child,
    lines: std::io::Lines<BufReader<std::process::ChildStdout>>,
    asked: u32,
}

impl Server {
    fn start(project: &Scratch, has_task: bool) -> Self {
        let mut command = project.command(OMAC, &["mcp"]);
        if has_task {
            command.env("OMAC_TASK", project.home().join("task.json"));
            command.env("OMAC_RESULT", project.home().join("answer.json"));
        }
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut server = Self { process, lines, asked: 0 };
        let client = json!({"name": "benchmark", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.ask("initialize", &hello);
        server
    }

    /// The time from a request to its result, which must be no error.
    fn ask(&mut self, method: &str, params: &Value) -> (Cost, Value) {
        self.asked += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.asked, "method": method, "params": params});
        let (request, started) = (format!("{request}\n"), Instant::now());
        self.process.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
        let line = self.lines.next().unwrap().unwrap();
        let seconds = started.elapsed().as_secs_f64();
        let result = serde_json::from_str::<Value>(&line).unwrap()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{line}");
        (Cost { seconds, megabytes: 0.0 }, result)
    }

    fn end(mut self) {
        assert!(self.process.wait().unwrap().success());
    }
}
