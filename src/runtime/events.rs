//! Kubernetes Events.

use std::sync::Arc;

use futures::StreamExt;

use super::lease::Leadership;
use super::ledger::identity;
use crate::cluster::{Api, Resource};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Object, Value, canonical, time, value};
use crate::plan::ownership::MANAGER;
use crate::report::printable;
use crate::wording::cut;

/// The API's limit on a note.
const LONGEST_MESSAGE: usize = 1024;
/// More than this many unsent Events are dropped; the log and the reports still have them.
const BACKLOG: usize = 10_000;

struct Pending {
    object: Object,
    kind: &'static str,
    reason: String,
    message: String,
    /// A name that the same finding gets in any process, and whether to make another Event if it is taken.
    name: Option<(String, bool)>,
}

#[derive(Clone)]
pub struct Recorder {
    backlog: tokio::sync::mpsc::Sender<Pending>,
    leadership: Arc<Leadership>,
}

impl Recorder {
    pub fn start(api: Api, leadership: Arc<Leadership>) -> Recorder {
        let (backlog, mut pending) = tokio::sync::mpsc::channel(BACKLOG);
        tokio::spawn(
            futures::stream::poll_fn(move |context| pending.poll_recv(context))
                .for_each_concurrent(2, move |event| send(api.clone(), event)),
        );
        Recorder { backlog, leadership }
    }

    fn push(&self, event: Pending) {
        if self.leadership.remaining().is_some() && self.backlog.try_send(event).is_err() {
            tracing::debug!("an Event was dropped");
        }
    }

    pub fn warn(&self, finding: &Finding, is_transition: bool) {
        let reason = match finding.severity {
            Severity::Deny => "RuleViolated",
            Severity::Warn => "RuleWarning",
            Severity::Error => "RuleError",
        };
        let name = Some((
            format!(
                "kmolt.{}{}",
                canonical::short_hash(&identity(finding)),
                canonical::short_hash(finding.object.uid().unwrap_or_default())
            ),
            is_transition,
        ));
        self.push(Pending {
            object: finding.object.clone(),
            kind: "Warning",
            reason: reason.into(),
            message: format!("{}: {}", finding.origin, finding.message),
            name,
        });
    }

    pub fn note(&self, object: &Object, reason: &str, message: &str) {
        self.push(Pending {
            object: object.clone(),
            kind: "Normal",
            reason: reason.into(),
            message: message.into(),
            name: None,
        });
    }
}

pub fn reference(object: &Object) -> Value {
    let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty());
    value!({"apiVersion": object.api_version(), "kind": object.kind().kind, "namespace": namespace, "name": object.name(), "uid": object.uid()}).without_nulls()
}

async fn send(api: Api, Pending { object, kind, reason, message, name }: Pending) {
    let (events, now) = (Resource::well_known("", "Event", "events", true), time::format_time(jiff::Timestamp::now()));
    let namespace = if object.namespace().is_empty() { "default" } else { object.namespace() };
    let unique =
        format!("kmolt.{}", canonical::short_hash(&format!("{} {message} {}", object.key(), jiff::Timestamp::now())));
    let names =
        name.iter().map(|(name, _)| name).chain(name.as_ref().is_none_or(|(_, repeats)| *repeats).then_some(&unique));
    for name in names.cloned().collect::<Vec<_>>() {
        let event = events.typed(value!({
            "metadata": {"name": name},
            "involvedObject": reference(&object),
            "type": kind,
            "reason": reason,
            "message": cut(&message, LONGEST_MESSAGE),
            "source": {"component": MANAGER},
            "reportingComponent": MANAGER,
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }));
        match api.create(&events, namespace, event.value(), MANAGER).await {
            Ok(_) => return,
            Err(error) if error.is_conflict() => {}
            Err(error) => return tracing::warn!("cannot record an Event: {}", printable(&error.message)),
        }
    }
}
