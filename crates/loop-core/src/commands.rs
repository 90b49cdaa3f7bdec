//! A list of commands that grows, and is shared without being copied.

use std::fmt;
use std::sync::Arc;

/// Commands, newest first. Every job can carry all of a delivery's at no cost, since a clone shares
/// them with the original.
#[derive(Clone, Default)]
pub struct Commands(Option<Arc<Link>>);

struct Link {
    command: Arc<str>,
    count: usize,
    rest: Commands,
}

impl Commands {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.count)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The commands, oldest first. One may repeat.
    pub fn to_vec(&self) -> Vec<Arc<str>> {
        let links = std::iter::successors(self.0.as_deref(), |link| link.rest.0.as_deref());
        let mut all: Vec<_> = links.map(|link| link.command.clone()).collect();
        all.reverse();
        all
    }
}

impl Extend<Arc<str>> for Commands {
    fn extend<T: IntoIterator<Item = Arc<str>>>(&mut self, commands: T) {
        for command in commands {
            let (count, rest) = (self.len() + 1, std::mem::take(self));
            self.0 = Some(Arc::new(Link { command, count, rest }));
        }
    }
}

impl FromIterator<Arc<str>> for Commands {
    fn from_iter<T: IntoIterator<Item = Arc<str>>>(commands: T) -> Self {
        let mut list = Self::default();
        list.extend(commands);
        list
    }
}

impl PartialEq for Commands {
    fn eq(&self, other: &Self) -> bool {
        self.to_vec() == other.to_vec()
    }
}

impl fmt::Debug for Commands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_vec().fmt(f)
    }
}

impl Drop for Commands {
    /// A loop, since recursion would overflow the stack on a long list.
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Arc::into_inner) {
            self.0 = link.rest.0.take();
        }
    }
}
