//! What other tasks tell the evaluator's loop.

use std::collections::BTreeSet;
use std::time::Instant;

use tokio::sync::mpsc;

use super::queue::Work;
use crate::cluster::watch::WatchEvent;
use crate::cluster::{ClusterError, Outcome};
use crate::object::{Object, Text};
use crate::plan::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatchId(pub usize);

pub enum Message {
    Watched(WatchId, WatchEvent),
    /// An object that still exists has left a watch's selection.
    Deselected {
        watch: WatchId,
        before: Object,
        after: Object,
    },
    Executed(Execution),
    /// The reports of these namespaces have been written, or could not be.
    Reported(BTreeSet<Text>, Result<(), ClusterError>),
    /// There is a new `Setup`.
    Reconfigured,
    Elected,
}

pub struct Execution {
    pub work: Work,
    /// When the change that called for it was seen.
    pub since: Instant,
    pub results: Vec<(Step, Outcome)>,
    /// As the server returned them.
    pub written: Vec<Object>,
}

#[derive(Clone)]
pub struct Outbox(mpsc::UnboundedSender<Message>);

impl Outbox {
    pub fn with_inbox() -> (Outbox, mpsc::UnboundedReceiver<Message>) {
        let (sender, inbox) = mpsc::unbounded_channel();
        (Outbox(sender), inbox)
    }

    pub fn send(&self, message: Message) {
        // The loop has gone only if the process is stopping.
        let _ = self.0.send(message);
    }
}
