//! Passing a person's command to the omac that is running the delivery.
//!
//! An order is a file in the delivery's folder, which agents cannot write. Renaming it is what
//! takes it, so it is carried out once or not at all. Its sender keeps it locked, and one whose
//! sender has gone is dropped.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use omac_core::Command;
use omac_engines::Stop;
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, is_locked};
use crate::{Error, Result};

const FOLDER: &str = "orders";
/// How often each side looks for the other's file.
pub(crate) const GLANCE: Duration = Duration::from_millis(50);

/// A command for a node.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub key: String,
    pub command: Command,
}

/// Why an order was refused, if it was.
type Reply = Option<String>;

/// A run's side. Orders can be sent for as long as it or a clone of it exists.
#[derive(Clone)]
pub(crate) struct Inbox {
    folder: PathBuf,
    _listening: Arc<File>,
}

/// An order that has been taken, and must be answered.
pub(crate) struct Taken {
    pub order: Order,
    file: PathBuf,
}

impl Inbox {
    /// Begins to listen in the locked `folder`.
    pub fn open(folder: &Folder) -> Result<Self> {
        let folder = folder.path.join(FOLDER);
        let listen = || {
            fs::create_dir_all(&folder)?;
            let listening = File::open(&folder)?;
            listening.lock().map(|()| Arc::new(listening))
        };
        Ok(Self { _listening: listen().map_err(Error::at(&folder))?, folder })
    }

    /// The orders that have come, oldest first.
    pub fn take(&self) -> Vec<Taken> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .map(|it| (it.metadata().and_then(|it| it.modified()).ok(), it.path()))
            .collect();
        files.retain(|(_, path)| path.extension().is_some_and(|it| it == "order"));
        files.sort();
        let take = |(_, path): (_, PathBuf)| {
            let file = path.with_extension("taken");
            fs::rename(&path, &file).ok()?;
            let order = fs::read(&file).ok().filter(|_| is_locked(&file));
            match order.and_then(|json| serde_json::from_slice(&json).ok()) {
                Some(order) => Some(Taken { order, file }),
                None => fs::remove_file(&file).ok().and(None),
            }
        };
        files.into_iter().filter_map(take).collect()
    }
}

impl Taken {
    /// Tells the sender, once whatever the order has changed is stored.
    pub fn answer(self, refusal: Reply) {
        let told = fs::write(&self.file, serde_json::json!(refusal).to_string());
        // Its sender finds out when the run ends, if not now.
        let _ = told.and_then(|()| fs::rename(&self.file, self.file.with_extension("reply")));
    }
}

/// Has the run in `folder` carry out `order`. Gives `false` if no run took it.
pub(crate) async fn send(folder: &Folder, order: &Order, stop: &Stop) -> Result<bool> {
    let inbox = folder.path.join(FOLDER);
    if !is_locked(&inbox) {
        return Ok(false);
    }
    let (_locked, file) = post(&inbox, order).map_err(Error::at(&inbox))?;
    let (reply, taken) = (file.with_extension("reply"), file.with_extension("taken"));
    loop {
        let is_over = !is_locked(&inbox) || stop.is_cancelled();
        if let Ok(json) = fs::read(&reply) {
            let _ = fs::remove_file(&reply);
            let refusal: Reply = serde_json::from_slice(&json).unwrap_or_default();
            return refusal.map_or(Ok(true), |why| Err(Error::Request(why)));
        }
        if is_over && fs::remove_file(&file).is_ok() {
            return Ok(false);
        }
        if is_over || !(file.exists() || taken.exists() || reply.exists()) {
            let _ = fs::remove_file(&taken);
            let said = "the run took the command and gave no answer; `omac node show` tells whether \
                        it was carried out";
            return Err(Error::Engine(said.into()));
        }
        tokio::time::sleep(GLANCE / 5).await;
    }
}

fn post(inbox: &Path, order: &Order) -> std::io::Result<(File, PathBuf)> {
    let mut draft = tempfile::Builder::new().prefix("to-").rand_bytes(12).tempfile_in(inbox)?;
    draft.write_all(serde_json::json!(order).to_string().as_bytes())?;
    draft.as_file().try_lock()?;
    let file = draft.path().with_extension("order");
    Ok((draft.persist(&file)?, file))
}
