//! Where tools keep their caches, and where users keep their programs and settings.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::policy::resolve;
use crate::process::Environment;

/// Under the home folder. They stay read-only inside a `sandbox.writable` folder.
const SETTINGS: &[&str] = &[
    ".bash_profile",
    ".bashrc",
    ".cargo/bin",
    ".cargo/config.toml",
    ".cargo/env",
    ".config/git",
    ".gitconfig",
    ".local/bin",
    ".npmrc",
    ".profile",
    ".ssh",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// The places of one user.
pub(super) struct Places<'a> {
    environment: &'a Environment,
    pub home: Option<PathBuf>,
}

impl<'a> Places<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        let home = environment.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        Self { environment, home: home.filter(|home| home.is_absolute()) }
    }

    /// Installed programs and settings that exist.
    pub fn installed(&self) -> Vec<PathBuf> {
        let settings = SETTINGS.iter().filter_map(|name| Some(self.home.as_ref()?.join(name)));
        let all = self.environment.path().chain(settings);
        all.filter_map(|path| fs::canonicalize(path).ok()).collect()
    }

    /// The temp folders that programs hard-code.
    pub fn shared_temp(&self) -> Vec<PathBuf> {
        let mut folders = ["/tmp", "/var/tmp", "/dev/shm"].map(|it| resolve(it.as_ref())).to_vec();
        // Apple's tools ask the system for the user's temp and cache folders, which lie together.
        let temp = resolve(&std::env::temp_dir());
        let apple = temp.parent().filter(|parent| parent.starts_with("/private/var/folders"));
        folders.extend(apple.map(Path::to_owned));
        folders
    }

    /// The caches that exist. A tool cannot create its cache from inside the sandbox, so those of
    /// installed tools are created here.
    pub fn caches(&self) -> Vec<PathBuf> {
        let cargo = self.place("CARGO_HOME", &self.home, ".cargo");
        let mut caches = Vec::new();
        for (tool, cache) in self.cache_folders(&cargo) {
            if !cache.exists() && self.environment.find_program(tool).is_some() {
                // Without it the tool runs uncached or says what it lacks.
                let _ = fs::create_dir_all(&cache);
            }
            caches.push(cache);
        }
        for lock in [".package-cache", ".package-cache-mutate"] {
            caches.extend(under(&cargo, lock).inspect(|lock| drop(File::create_new(lock))));
        }
        let holds_home =
            |cache: &Path| self.home.iter().any(|home| resolve(home).starts_with(resolve(cache)));
        caches.retain(|cache| cache.exists() && !holds_home(cache));
        caches
    }

    fn cache_folders(&self, cargo: &Option<PathBuf>) -> Vec<(&'static str, PathBuf)> {
        let home = &self.home;
        let xdg = &self.place("XDG_CACHE_HOME", home, ".cache");
        let (cache, data) = &if cfg!(target_os = "macos") {
            (under(home, "Library/Caches"), under(home, "Library"))
        } else {
            (xdg.clone(), self.place("XDG_DATA_HOME", home, ".local/share"))
        };
        let go = &self.place("GOPATH", home, "go").and_then(|it| std::env::split_paths(&it).next());
        let gradle = &self.place("GRADLE_USER_HOME", home, ".gradle");
        let npm = self.variable("NPM_CONFIG_CACHE");
        let mut folders = vec![
            ("cargo", under(cargo, "registry")),
            ("cargo", under(cargo, "git")),
            ("sccache", self.place("SCCACHE_DIR", cache, "sccache")),
            ("ccache", self.place("CCACHE_DIR", cache, "ccache")),
            ("npm", npm.or_else(|| self.place("npm_config_cache", home, ".npm"))),
            ("npm", under(cache, "node-gyp")),
            ("corepack", self.place("COREPACK_HOME", xdg, "node/corepack")),
            ("pnpm", under(cache, "pnpm")),
            ("pnpm", under(&self.place("PNPM_HOME", data, "pnpm"), "store")),
            ("yarn", self.place("YARN_CACHE_FOLDER", cache, "yarn")),
            ("yarn", under(home, ".yarn/berry")),
            ("bun", self.place("BUN_INSTALL_CACHE_DIR", home, ".bun/install/cache")),
            ("deno", self.place("DENO_DIR", cache, "deno")),
            ("python3", self.place("PIP_CACHE_DIR", cache, "pip")),
            ("uv", self.place("UV_CACHE_DIR", xdg, "uv")),
            ("poetry", self.place("POETRY_CACHE_DIR", cache, "pypoetry")),
            ("go", self.place("GOCACHE", cache, "go-build")),
            ("go", self.place("GOMODCACHE", go, "pkg/mod")),
            ("go", under(go, "pkg/sumdb")),
            ("golangci-lint", self.place("GOLANGCI_LINT_CACHE", cache, "golangci-lint")),
            ("java", under(home, ".m2/repository")),
            ("java", under(home, ".m2/wrapper")),
            ("dotnet", self.place("NUGET_PACKAGES", home, ".nuget/packages")),
            ("composer", self.place("COMPOSER_CACHE_DIR", cache, "composer")),
        ];
        let of_gradle = [".tmp", "caches", "daemon", "native", "workers", "wrapper"];
        folders.extend(of_gradle.map(|name| ("java", under(gradle, name))));
        folders.into_iter().filter_map(|(tool, folder)| Some((tool, folder?))).collect()
    }

    /// The folder that `variable` names, or else its default.
    fn place(&self, variable: &str, base: &Option<PathBuf>, default: &str) -> Option<PathBuf> {
        self.variable(variable).or_else(|| under(base, default))
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        self.environment.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }
}

fn under(base: &Option<PathBuf>, name: &str) -> Option<PathBuf> {
    base.as_ref().map(|base| base.join(name))
}
