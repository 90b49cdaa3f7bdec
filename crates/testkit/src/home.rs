//! A scratch user whose coding agents talk to a scripted model.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use crate::{Isolated, ModelServer};

/// The key that every program is given.
pub const API_KEY: &str = "scripted-key-0123456789";

/// All that is on the scratch `PATH` besides the agents, as far as it is installed.
const TOOLS: &str = "bash bwrap cat chmod cp cut dirname env find git grep head ln ls mkdir mv node \
                     pgrep ps rm sed seq sh sleep sort tail touch tr uname wc which";

/// A coding-agent program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// OpenCode.
    Opencode,
    /// Gemini CLI.
    Gemini,
}

impl Cli {
    /// The name of its program, and of its `runtime` in omac's config.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Gemini => "gemini",
        }
    }
}

/// A temporary folder with a home folder and a `PATH` of its own.
pub struct Home {
    root: TempDir,
    vars: Vec<(String, String)>,
}

impl Home {
    /// Installs the programs that the test was isolated for, and points them at `server`.
    pub fn new(isolated: &Isolated, server: &ModelServer) -> Self {
        let mut home = Self { root: tempfile::tempdir().unwrap(), vars: Vec::new() };
        let bin = home.root().join("bin");
        fs::create_dir(&bin).unwrap();
        for tool in TOOLS.split_whitespace() {
            let mut found = isolated.tools.iter().map(|folder| folder.join(tool));
            if let Some(program) = found.find(|program| program.is_file()) {
                symlink(program, bin.join(tool)).unwrap();
            }
        }
        home.set("PATH", bin.to_str().unwrap());
        home.set("HOME", home.path().to_str().unwrap());
        home.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n");
        for (cli, program) in &isolated.programs {
            symlink(program, bin.join(cli.name())).unwrap();
            home.configure(*cli, server.url());
        }
        home
    }

    /// The temporary folder, for a test's repositories too.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// The home folder.
    pub fn path(&self) -> PathBuf {
        self.root().join("home")
    }

    /// The whole environment for omac.
    pub fn vars(&self) -> Vec<(String, String)> {
        self.vars.clone()
    }

    /// Sets a variable, or removes it if `value` is empty.
    pub fn set(&mut self, name: &str, value: &str) {
        self.vars.retain(|(earlier, _)| earlier != name);
        self.vars.extend((!value.is_empty()).then(|| (name.into(), value.into())));
    }

    /// Writes a file under the home folder.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn configure(&mut self, cli: Cli, url: &str) {
        match cli {
            Cli::Claude => {
                self.set("ANTHROPIC_BASE_URL", url);
                self.set("ANTHROPIC_API_KEY", API_KEY);
                self.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
                self.write(".claude/settings.json", r#"{"model": "claude-sonnet-4-5"}"#);
            }
            Cli::Codex => {
                self.set("SCRIPTED_KEY", API_KEY);
                let config = format!(
                    "model = 'scripted'\nmodel_provider = 'scripted'\n\
                     analytics.enabled = false\nfeatures = {{plugins = false, apps = false}}\n\
                     [model_providers.scripted]\nname = 'Scripted'\nbase_url = '{url}/v1'\n\
                     env_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n"
                );
                self.write(".codex/config.toml", &config);
            }
            Cli::Opencode => {
                self.set("SCRIPTED_KEY", API_KEY);
                self.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
                self.set("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1");
                self.set("npm_config_offline", "true");
                let config = json!({
                    "model": "scripted/m",
                    "enabled_providers": ["scripted"],
                    "agent": {"title": {"disable": true}},
                    "provider": {"scripted": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": format!("{url}/v1"), "apiKey": "{env:SCRIPTED_KEY}"},
                        "models": {"m": {
                            "cost": {"input": 3, "output": 15, "cache_read": 0.3},
                            "limit": {"context": 1_000_000, "output": 8000},
                        }},
                    }},
                });
                self.write(".config/opencode/opencode.json", &config.to_string());
            }
            Cli::Gemini => {
                self.set("GOOGLE_GEMINI_BASE_URL", url);
                self.set("GEMINI_API_KEY", API_KEY);
                let settings = json!({
                    "model": {"name": "gemini-2.5-pro"},
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                });
                self.write(".gemini/settings.json", &settings.to_string());
            }
        }
    }
}
