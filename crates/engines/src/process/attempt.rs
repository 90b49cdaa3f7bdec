//! One start of a command, as its supervisor sees it.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep};

use super::command::Program;
use super::control::Control;
use super::init::Init;
use super::output::{Live, Output};
use super::protocol::Order;
use super::tree::{Fate, Mark, Tree, errno};
use super::{Ending, Environment, Exit, Record};
use crate::sandbox::Ports;

pub(super) struct Attempt<'a> {
    pub order: &'a Order,
    pub input: Option<Arc<[u8]>>,
    pub record: &'a Record,
    pub ports: Option<Arc<Ports>>,
    /// Whether the sandbox has failed to start once.
    pub cautious: bool,
}

impl Attempt<'_> {
    /// Returns once the tree is gone and the logs are complete. No fate means cut off, or ended
    /// over a port.
    pub async fn run(&self, control: &mut Control) -> io::Result<(Option<Fate>, Duration, Live)> {
        let (mut output, pipes) = Output::new(self.record, &self.order.secrets, self.order.live)?;
        let mark = Mark::new();
        self.record.write_started(&mark, None)?;
        let started = Instant::now();
        let mut tree = match self.start(mark, pipes)? {
            Ok(tree) => tree,
            Err(error) => {
                return Ok((
                    Some(Fate::NotStarted(errno(&error))),
                    Duration::ZERO,
                    output.finish(),
                ));
            }
        };
        // Without the first process's id, the mark alone still finds the tree.
        let _ = self.record.write_started(tree.mark(), None);

        let fate = self.watch(&mut tree, &mut output, control).await;
        let duration = started.elapsed();
        if let Some(Fate::Ended(ending)) = fate
            && !self.ports.as_ref().is_some_and(|ports| ports.has_clashed())
            && !tree.is_gone()
        {
            // The run counts even if this process is killed while it ends what is left.
            let _ = self.record.write_started(tree.mark(), Some(Exit { ending, duration }));
        }
        let mut end = std::pin::pin!(tree.end());
        loop {
            tokio::select! {
                biased;
                () = &mut end => return Ok((fate, duration, output.finish())),
                () = output.pump() => {}
            }
        }
    }

    /// The inner error is the program's, the outer one ours.
    fn start(&self, mark: Mark, [stdout, stderr]: [OwnedFd; 2]) -> io::Result<io::Result<Tree>> {
        let confinement = &self.order.confinement;
        let init = confinement.needs_init().then(Init::new).transpose()?;
        let mut words = confinement.wrapper(self.cautious);
        let wrapped = !words.is_empty();
        words.extend(init.iter().flat_map(|init| init.words.clone()));
        match self.argv(wrapped && init.is_none()) {
            Ok(argv) => words.extend(argv),
            Err(error) => return Ok(Err(error)),
        }
        let mut words = words.into_iter();
        let mut command = std::process::Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.order.cwd);
        command.stdin(self.feed()?).stdout(stdout).stderr(stderr);
        // In a group of its own, a script's `kill 0` spares the supervisor.
        command.process_group(0);
        let (news, _inherited) = init.map(|init| (init.news, init.inherited)).unzip();
        Tree::start(command, mark, news, |command| {
            confinement.around(self.order.cwd_path(), self.ports.as_ref(), || command.spawn())
        })
    }

    /// With `look_first`, a missing program is found out here, because a wrapper would hide it.
    fn argv(&self, look_first: bool) -> io::Result<Vec<OsString>> {
        let find = |name: &OsString| Environment::inherit(&[]).find_program(name);
        match &self.order.program {
            Program::Shell(script) => {
                let bash = find(&"bash".into())
                    .or_else(|| Some(PathBuf::from("/bin/bash")).filter(|it| it.exists()));
                Ok(vec![
                    bash.unwrap_or_else(|| "/bin/sh".into()).into(),
                    "-c".into(),
                    script.into(),
                ])
            }
            Program::Argv(argv) => {
                let exists =
                    |name| self.order.cwd_path().join(name).exists() || find(name).is_some();
                match argv.first() {
                    Some(name) if !look_first || exists(name) => Ok(argv.clone()),
                    _ => Err(io::Error::from_raw_os_error(libc::ENOENT)),
                }
            }
        }
    }

    /// The command's standard input: a pipe that its bytes are written to, or else our own.
    fn feed(&self) -> io::Result<Stdio> {
        let Some(input) = self.input.clone() else { return Ok(Stdio::inherit()) };
        let (reader, writer) = io::pipe()?;
        let mut writer = pipe::Sender::from_owned_fd(OwnedFd::from(writer))?;
        tokio::spawn(async move { writer.write_all(&input).await });
        Ok(reader.into())
    }

    /// Carries output until the first process ends or must be ended.
    async fn watch(
        &self,
        tree: &mut Tree,
        output: &mut Output<'_>,
        control: &mut Control,
    ) -> Option<Fate> {
        let mut limit = std::pin::pin!(sleep(self.order.limit));
        let mut clash = std::pin::pin!(async {
            match &self.ports {
                Some(ports) => ports.clash().await,
                None => std::future::pending().await,
            }
        });
        let ending = loop {
            let idle_limit = self.order.idle_limit.filter(|_| !output.held_up());
            tokio::select! {
                biased;
                () = &mut clash => return None,
                // A command that talks to omac through its input ends when omac does, unfinished.
                fate = tree.first_ended() => return Some(fate).filter(|_| !control.omac_is_gone()),
                () = control.interrupted() => break control.interruption()?,
                () = &mut limit => break Ending::TimedOut,
                () = output.pump() => {}
                () = sleep(idle_limit.unwrap_or(Duration::MAX)) => break Ending::Idle,
            }
        };
        Some(Fate::Ended(ending))
    }
}
