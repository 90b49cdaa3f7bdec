//! A team whose every run can be given a script of its own.

use serde_json::Value;

use super::{MANIFEST, Output, Running, Scratch, agents};

/// Runs the most specific script there is for this run, or else goes on to the agent's usual line.
const DISPATCH: &str = r#"
echo "$OMAC_NODE.$OMAC_ROLE" >> "$NOTES/runs"
record
for script in "$NOTES/$OMAC_NODE.$OMAC_ROLE.$OMAC_ATTEMPT.sh" "$NOTES/$OMAC_NODE.$OMAC_ROLE.sh"; do
    [ ! -e "$script" ] || { . "$script"; exit; }
done
"#;

impl Scratch {
    /// With a manifest of these [`nodes`](super::nodes). `ada` works and orchestrates, and `bob`
    /// reviews and accepts. `more` is added to the config.
    pub fn with_crew(graph: &str, more: &str) -> Self {
        let [worker, reviewer] = [agents::WRITE, agents::APPROVE].map(|it| [DISPATCH, it].concat());
        Self::delivering(graph, &worker, Some(&reviewer), more)
    }

    /// Sets the script of `run`, which is `<node>.<role>` or `<node>.<role>.<attempt>`.
    pub fn plays(&self, run: &str, script: &str) {
        self.write(self.notes.join(format!("{run}.sh")), format!("{script}\n"));
    }

    /// Has `run` give this answer.
    pub fn answers(&self, run: &str, answer: Value) {
        self.plays(run, &format!("cat > \"$OMAC_RESULT\" <<'END'\n{answer}\nEND"));
    }

    /// The agents' runs so far, as `<node>.<role>`.
    pub fn runs(&self) -> Vec<String> {
        let runs = std::fs::read_to_string(self.notes.join("runs")).unwrap_or_default();
        runs.lines().map(String::from).collect()
    }

    /// How many of those are `run`.
    pub fn count(&self, run: &str) -> usize {
        self.runs().iter().filter(|it| *it == run).count()
    }

    /// Starts `line`, and kills it once it has reached `run`, whose script stays as it was.
    pub fn kill_in(&self, run: &str, line: &str) {
        let script = self.notes.join(format!("{run}.sh"));
        let usual = std::fs::read(&script);
        self.plays(run, &format!("pause {run}"));
        self.kill_when(run, self.call(line).spawn());
        match usual {
            Ok(usual) => self.write(script, usual),
            Err(_) => std::fs::remove_file(script).unwrap(),
        }
    }

    /// Kills `running` once a script has reached its pause `name`.
    pub fn kill_when(&self, name: &str, running: Running) {
        self.await_note(&format!("{name}.waiting"));
        running.signal(rustix::process::Signal::KILL);
        assert_eq!(running.wait().code, None);
    }

    /// The one decision that a run stops for, which has this code.
    #[track_caller]
    pub fn stops_for(&self, code: &str) -> Value {
        let report = self.dag("run").exits(20).json();
        let [decision] = &report["report"]["decisions"].as_array().unwrap()[..] else {
            panic!("{report:#}")
        };
        assert_eq!(decision["reason_code"], code, "{decision:#}");
        decision.clone()
    }

    /// Pastes the one of a decision's commands that holds `words` into a shell.
    #[track_caller]
    pub fn paste(&self, decision: &Value, words: &str) -> Output {
        let actions = super::strings(&decision["next_actions"]);
        self.sh(actions.iter().find(|it| it.contains(words)).expect(words))
    }

    /// Writes a held-out check where `refusal` says that it is missing, and gives its path.
    #[track_caller]
    pub fn hold_out(&self, refusal: Output, script: &str) -> String {
        let said = refusal.exits(5).says("is missing").stderr;
        let path = said.split_whitespace().find(|word| word.contains("/omac/held-out/")).unwrap();
        self.script(path, script);
        path.into()
    }

    /// `omac <words> <manifest> <rest>`.
    pub fn on_manifest(&self, words: &str, rest: &str) -> Output {
        self.omac(&format!("{words} {MANIFEST} {rest}"))
    }
}
