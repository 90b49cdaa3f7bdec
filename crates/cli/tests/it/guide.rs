//! `omac guide`, and its examples before the real validators.

use std::path::Path;

use omac_core::evidence::{answer, obligations};
use omac_engines::agent::guide::TOPICS;
use omac_manifest::{
    Amendment, Config, Context, Documents, PlanConfig, Profile, Script, build, check_rules,
    gate_acceptance, gate_increment, gate_manifest,
};

use crate::harness::{BRANCH, Scratch};

/// The fenced examples of every guide, as `topic`, `kind` and text. A check takes those it covers.
struct Examples(Vec<[String; 3]>);

impl Examples {
    fn of(scratch: &Scratch) -> Self {
        let mut all = Vec::new();
        for (topic, _) in TOPICS {
            let page = scratch.omac(&format!("guide {topic}")).exits(0).stdout;
            for block in page.split("```").skip(1).step_by(2) {
                let (kind, text) = block.split_once('\n').unwrap();
                all.push([topic, kind, text].map(String::from));
            }
        }
        Self(all)
    }

    /// The examples of this kind in the guides whose name ends with `topic`.
    fn take(&mut self, topic: &str, kind: &str) -> Vec<String> {
        let taken = self.0.extract_if(.., |it| it[0].ends_with(topic) && it[1] == kind);
        taken.map(|[_, _, text]| text).collect()
    }

    fn only(&mut self, topic: &str) -> String {
        let [text] = self.take(topic, "yaml").try_into().unwrap();
        text
    }
}

fn documents(examples: &mut Examples) -> Vec<Script> {
    let file = Path::new("example.yaml");
    let (config, notices) = Config::parse(&examples.only("roles"), file).unwrap();
    let context = build!(Context {
        agents: Some(config.agents.keys().cloned().collect()),
        ..Context::new(&config)
    });
    let strictest = build!(PlanConfig { profile: Profile::Standard, ..config.plan });
    let (acceptance, manifest) = (examples.only("acceptance"), examples.only("manifest"));

    let flows = gate_acceptance(&acceptance, file, &strictest).unwrap();
    let known = Some(&flows.acceptance);
    let plan = gate_manifest(&manifest, file, known, &strictest, &context).unwrap();
    assert_eq!([&*notices, &*plan.manifest.notices, &plan.advice].concat(), []);
    let (meta, nodes) = (&plan.manifest.meta, plan.manifest.plan.nodes());
    let repair = gate_increment(&examples.only("repair"), file, meta, nodes, known, &context);
    let before = build!(Documents {
        acceptance: Some(&acceptance),
        ..Documents::new(&manifest, file, file)
    });
    let amended =
        Amendment::parse(&examples.only("amendment"), file).unwrap().apply(before, &context);
    examples.take("design", "markdown").iter().for_each(|text| check_rules(text).unwrap());
    [flows.scripts, plan.scripts, repair.unwrap().scripts, amended.unwrap().scripts].concat()
}

fn answers(examples: &mut Examples) {
    let answers = examples.take("evidence", "json");
    let json = |at: usize| answer::parse(answers[at].as_bytes()).unwrap();
    assert!(matches!(answer::worker(&json(0)), Ok(answer::WorkerAnswer::Done { .. })));
    assert!(matches!(answer::worker(&json(1)), Ok(answer::WorkerAnswer::Blocked { .. })));
    answer::review(&json(2), &obligations(&Default::default(), &[])[..1], &[]).unwrap();
    assert_eq!(answers.len(), 3);
}

/// With `--help` last, a command line is parsed whole and nothing is run.
fn commands(examples: &mut Examples, scratch: &Scratch) {
    for line in examples.take("", "sh").iter().flat_map(|block| block.lines()) {
        let words = line.strip_prefix("omac ").unwrap();
        scratch.omac(&format!("{words} --help")).exits(0);
    }
}

#[test]
fn every_example_passes_its_validator_in_both_languages() {
    for language in ["en", "cn"] {
        let scratch = Scratch::without_repository();
        scratch.config(&format!("language: {language}\n"));
        let mut examples = Examples::of(&scratch);
        for script in documents(&mut examples) {
            scratch.write("script", &*script.text);
            scratch.sh("sh -n script").exits(0);
        }
        answers(&mut examples);
        commands(&mut examples, &scratch);
        assert_eq!(examples.0, Vec::<[String; 3]>::new(), "nothing validates these");
    }
}

#[test]
fn the_index_names_every_guide_and_each_is_translated() {
    let scratch = Scratch::new();
    let is_chinese = |text: &str| text.contains(|c| ('\u{4e00}'..='\u{9fff}').contains(&c));
    for (config, chinese) in
        [("", false), ("\u{feff}language: 'CN'\r\nretry: {ci: many}\r\n", true)]
    {
        scratch.config(config);
        let index = scratch.omac("guide").exits(0).stdout;
        for (topic, _) in &TOPICS[1..] {
            assert!(index.contains(&format!("`{topic}`")), "{topic}");
            let page = scratch.omac(&format!("guide {topic} --output json")).exits(0).json();
            assert_eq!(page["topic"], *topic);
            assert_eq!(is_chinese(page["text"].as_str().unwrap()), chinese, "{topic}");
        }
    }
}

#[test]
fn an_unknown_topic_is_a_usage_error_that_lists_the_guides() {
    let scratch = Scratch::without_repository();
    for topic in ["nothing", "role", "role nobody", "workflow more"] {
        let refused =
            scratch.omac(&format!("guide {topic}")).exits(1).says("omac guide role worker");
        assert_eq!(refused.stdout, "");
    }
    scratch.omac("guide Role PM").exits(0).says("# Product manager");
}

#[test]
fn an_agent_is_given_its_template_before_its_prompt() {
    let scratch = Scratch::new();
    scratch.config(
        "language: cn\nroles: {workers: [ada]}\n\
         agents: {ada: {command: cat > prompt.md, template: backend-eng}}\n",
    );
    scratch.manifest(
        "nodes: [{id: a, contract: {objective: o, verification_commands: [test -s prompt.md]}}]",
    );
    scratch.dag("run").exits(0);
    let prompt = scratch.git(&format!("show {BRANCH}:prompt.md"));
    assert!(prompt.starts_with(&scratch.omac("guide role backend").stdout), "{prompt}");
    assert!(prompt.contains("You are a worker"), "{prompt}");
}
