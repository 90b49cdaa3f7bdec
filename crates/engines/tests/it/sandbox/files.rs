//! What commands can write and read.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use omac_engines::process::{Ending, Supervisor};
use omac_engines::sandbox::{Backend, Gap, Guarded};
use omac_manifest::{SandboxConfig, build};

use super::{assert_passes, default_sandboxes, sandboxes, write};
use crate::process::{Desk, run_with};

/// A user's files, all in the temp folder, beside the command's own.
struct World {
    desk: Desk,
    guarded: Guarded,
}

const FILES: [&str; 7] = [
    "data/deep/repo/file",
    "data/deep/repo/.git/journal",
    "pool/sibling/file",
    "home/.cargo/bin/cargo",
    "home/.cargo/config.toml",
    "home/.gitconfig",
    "home/keys/key",
];

impl World {
    fn new() -> Self {
        let mut desk = Desk::new();
        let at = |name: &str| desk.root().join(name);
        FILES.iter().for_each(|file| write(at(file), "original"));
        for folder in ["pool/mine", "data/cache", "home/.cargo/registry", "home/.npm"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        let read_only = vec![at("data/deep/repo"), at("pool")];
        let guarded = build!(Guarded { read_only, hidden: vec![at("home/keys")] });
        desk.work = at("pool/mine");
        Self { desk, guarded }
    }

    fn sandboxes(&self, writable: &[&str]) -> Vec<(Backend, Supervisor)> {
        let root = self.desk.root();
        let writable = writable.iter().map(|it| root.join(it).display().to_string()).collect();
        let config = build!(SandboxConfig { writable });
        sandboxes(&config, &self.guarded, Some(&root.join("home")))
    }

    async fn allows(&self, supervisor: &Supervisor, script: &str) {
        let command = self.desk.shell(&format!("set -e; cd ../..; {script}"));
        assert_passes(supervisor, &self.desk, command.temp(self.desk.root().join("temp"))).await;
    }

    async fn refuses(&self, supervisor: &Supervisor, script: &str) {
        self.allows(
            supervisor,
            &format!("if ({script}); then echo \"$BASH_EXECUTION_STRING\"; exit 1; fi"),
        )
        .await;
    }

    async fn assert_guards_every_file(&self, supervisor: &Supervisor) {
        let gaps = supervisor.sandbox().unwrap().enforced().gaps;
        for file in FILES {
            let path = self.desk.root().join(file);
            let mode = path.metadata().unwrap().mode();
            let mut changes = vec![
                "echo changed >> $f",
                "rm $f",
                "mv $f pool/mine/moved",
                "ln $f pool/mine/hard",
                "ln -sf $PWD/$f pool/mine/soft && echo changed >> pool/mine/soft",
            ];
            changes.extend((!gaps.contains(&Gap::FileModes)).then_some("chmod 777 $f"));
            let all = changes.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" || ");
            self.refuses(supervisor, &format!("f={file}; {all}")).await;
            assert_eq!(fs::read_to_string(&path).unwrap(), "original");
            assert!(gaps.contains(&Gap::FileModes) || path.metadata().unwrap().mode() == mode);
        }
    }
}

#[tokio::test]
async fn a_command_writes_to_its_own_folders_and_the_caches_only() {
    let world = World::new();
    for (_, supervisor) in world.sandboxes(&["data/cache", "new"]) {
        let own = "pool/mine $TMPDIR data/cache new home/.cargo/registry home/.npm";
        let work = "mkdir $d/a; echo x > $d/a/f; chmod +x $d/a/f; mv $d/a/f $d; rm -r $d/a $d/f";
        world.allows(&supervisor, &format!("for d in {own}; do {work}; done")).await;
        world.allows(&supervisor, "echo >> home/.cargo/.package-cache; echo > /dev/stderr").await;
        world.allows(&supervisor, "cat data/deep/repo/file home/.gitconfig > /dev/null").await;
        world.assert_guards_every_file(&supervisor).await;
        world.refuses(&supervisor, ": > record/process.ended || : > home/.bashrc").await;
    }
}

#[tokio::test]
async fn guarded_files_stay_unwritable_inside_a_writable_folder() {
    let world = World::new();
    for (_, supervisor) in world.sandboxes(&[""]) {
        world.allows(&supervisor, "echo x > data/cache/file; echo x > pool/mine/file").await;
        world.assert_guards_every_file(&supervisor).await;
        world.refuses(&supervisor, "mv data/deep data/moved || mv data moved").await;
        world.refuses(&supervisor, ": > data/deep/repo/new || : > pool/new").await;
    }
}

#[tokio::test]
async fn a_link_left_in_place_of_a_temp_folder_opens_nothing() {
    let world = World::new();
    let temp = world.desk.work.join("temp");
    symlink("../../home", &temp).unwrap();
    for (_, supervisor) in world.sandboxes(&[]) {
        let command = world.desk.shell("! echo changed > ~/.gitconfig").temp(&temp);
        assert_passes(&supervisor, &world.desk, command).await;
    }
}

#[tokio::test]
async fn a_hidden_folder_is_unreadable_by_any_path() {
    let world = World::new();
    let _clutter: Vec<_> = (0..20).map(|_| tempfile::tempdir().unwrap()).collect();
    symlink("home/keys", world.desk.root().join("link")).unwrap();
    for writable in [&[][..], &[""]] {
        for (_, supervisor) in world.sandboxes(writable) {
            let ways =
                "home/keys link /tmp/.omac-host/${PWD#/tmp/}/home/keys /proc/*/root$PWD/link";
            let script = format!("for d in {ways}; do cat $d/key || :; done");
            world.allows(&supervisor, &script).await;
            assert!(!world.desk.log().contains("original"), "{}", world.desk.log());
        }
    }
}

#[tokio::test]
async fn a_runtime_writes_its_state_but_not_its_settings_even_missing_or_linked_ones() {
    let world = World::new();
    let state = world.desk.root().join("home/.agent");
    write(state.join("settings.json"), "original");
    write(state.join("sessions/old"), "");
    symlink("../.gitconfig", state.join("linked.json")).unwrap();
    for (_, supervisor) in world.sandboxes(&[]) {
        for part in ["settings.json", "hooks", "linked.json"] {
            let script = format!(
                "cd ~/.agent; echo x > sessions/new && ! (rm -f {part} && echo x > {part})"
            );
            let command = world.desk.shell(&script).writable(&state).read_only(state.join(part));
            assert_passes(&supervisor, &world.desk, command).await;
        }
        assert_eq!(fs::read_to_string(state.join("settings.json")).unwrap(), "original");
        assert!(!state.join("hooks").exists() && state.join("linked.json").is_symlink());
    }
}

#[tokio::test]
async fn a_hard_coded_tmp_works_unless_the_sandbox_says_otherwise_and_its_files_stay_readable() {
    let world = World::new();
    let tools: Vec<_> = (0..20).map(|_| tempfile::tempdir_in("/tmp").unwrap()).collect();
    tools.iter().for_each(|tool| write(tool.path().join("script"), "echo ran"));
    let read: String =
        tools.iter().map(|it| format!("sh {}/script;", it.path().display())).collect();
    for (backend, supervisor) in world.sandboxes(&[]) {
        world.allows(&supervisor, &read).await;
        assert_eq!(world.desk.log(), "ran\n".repeat(20));
        let read_only = supervisor.sandbox().unwrap().enforced().gaps.contains(&Gap::ReadOnlyTmp);
        let ending = run_with(&supervisor, world.desk.shell("rm $(mktemp /tmp/omac.XXXXXX)")).await;
        assert_eq!(ending != Ending::Exited(0), read_only);
        assert!(backend != Backend::Bubblewrap || !read_only);
    }
    for (_, supervisor) in default_sandboxes() {
        let command = world.desk.shell("rm $(mktemp /tmp/omac.XXXXXX)");
        if !supervisor.sandbox().unwrap().enforced().gaps.contains(&Gap::ReadOnlyTmp) {
            assert_passes(&supervisor, &world.desk, command).await;
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn root_cannot_mount_its_way_out() {
    let world = World::new();
    for (_, supervisor) in world.sandboxes(&[""]) {
        let undo = "umount data/deep/repo home/keys; mount -o remount,bind,rw data/deep/repo; \
                    echo x > data/deep/repo/file || cat home/keys/key";
        world.refuses(&supervisor, undo).await;
        world.refuses(&supervisor, &format!("unshare -Urm sh -c '{undo}'")).await;
        world.refuses(&supervisor, "mknod pool/mine/null c 1 3").await;
        world.allows(&supervisor, "grep CapEff /proc/self/status | cut -f2").await;
        let capabilities = u64::from_str_radix(world.desk.log().trim(), 16).unwrap();
        assert_eq!(capabilities & !0b100_1110_1011, 0);
    }
}
