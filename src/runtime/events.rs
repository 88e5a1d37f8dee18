//! Kubernetes Events.

use std::sync::Arc;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use tokio::sync::mpsc;

use super::lease::Leadership;
use crate::cluster::{Api, Resource};
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::object::{Object, canonical, value};
use crate::plan::server::MANAGER;
use crate::report::printable;
use crate::wording::cut;

/// The API's limit on a note.
const LONGEST_MESSAGE: usize = 1024;
/// More than this many unsent Events are dropped; the log and the reports still have them.
const BACKLOG: usize = 10_000;
const CONCURRENT_SENDS: usize = 2;

/// Whether a finding was seen to begin.
#[derive(Clone, Copy, PartialEq)]
pub enum Onset {
    /// It was, so an earlier Event about the same thing is not about this.
    Observed,
    /// It may have been there, and been announced, before this process or this term began.
    Unknown,
}

/// What stays the same while a violation lasts. A message may interpolate values that do not.
pub fn identity(finding: &Finding) -> String {
    let Finding { object, origin, severity, .. } = finding;
    let what =
        finding.statement.as_ref().or(finding.fault.as_ref()).map_or(finding.message.as_str(), |site| site.text());
    format!("{}\n{}\n{origin}\n{}\n{what}", object.key(), object.uid().unwrap_or_default(), severity.name())
}

pub fn reference(object: &Object) -> ObjectReference {
    ObjectReference {
        api_version: Some(object.api_version().into()),
        kind: Some(object.kind().kind.to_string()),
        namespace: Some(object.namespace().to_owned()).filter(|namespace| !namespace.is_empty()),
        name: Some(object.name().into()),
        uid: object.uid().map(Into::into),
        ..ObjectReference::default()
    }
}

struct Pending {
    event: Event,
    /// They are tried in turn, until one is not taken.
    names: Vec<String>,
}

#[derive(Clone)]
pub struct Recorder {
    backlog: mpsc::Sender<Box<Pending>>,
    leadership: Arc<Leadership>,
}

impl Recorder {
    pub fn start(api: Api, leadership: Arc<Leadership>) -> Recorder {
        let (backlog, mut receiver) = mpsc::channel::<Box<Pending>>(BACKLOG);
        let pending = stream::poll_fn(move |context| receiver.poll_recv(context));
        tokio::spawn(pending.for_each_concurrent(CONCURRENT_SENDS, move |pending| send(api.clone(), *pending)));
        Recorder { backlog, leadership }
    }

    pub fn warn(&self, finding: &Finding, onset: Onset) {
        let reason = match finding.severity {
            Severity::Deny => "RuleViolated",
            Severity::Warn => "RuleWarning",
            Severity::Error => "RuleError",
        };
        let object = &finding.object;
        let message = format!("{}: {}", finding.origin, finding.message);
        // The same finding gets this name in any process, so that a restart does not repeat it.
        let uid = object.uid().unwrap_or_default();
        let mut names =
            vec![format!("kmolt.{}{}", canonical::short_hash(&identity(finding)), canonical::short_hash(uid))];
        if onset == Onset::Observed {
            names.push(unique_name(object, &message));
        }
        self.push(Pending { event: event(object, "Warning", reason, &message), names });
    }

    pub fn note(&self, object: &Object, reason: &str, message: &str) {
        self.push(Pending {
            event: event(object, "Normal", reason, message),
            names: vec![unique_name(object, message)],
        });
    }

    fn push(&self, pending: Pending) {
        if self.leadership.is_leading() && self.backlog.try_send(Box::new(pending)).is_err() {
            tracing::debug!("an Event was dropped");
        }
    }
}

fn unique_name(object: &Object, message: &str) -> String {
    format!("kmolt.{}", canonical::short_hash(&format!("{} {message} {}", object.key(), Timestamp::now())))
}

fn event(object: &Object, event_type: &str, reason: &str, message: &str) -> Event {
    let now = Time(Timestamp::now());
    Event {
        involved_object: reference(object),
        type_: Some(event_type.into()),
        reason: Some(reason.into()),
        message: Some(cut(message, LONGEST_MESSAGE).into()),
        source: Some(EventSource { component: Some(MANAGER.into()), host: None }),
        reporting_component: Some(MANAGER.into()),
        count: Some(1),
        first_timestamp: Some(now.clone()),
        last_timestamp: Some(now),
        ..Event::default()
    }
}

async fn send(api: Api, Pending { mut event, names }: Pending) {
    let namespace = event.involved_object.namespace.clone().unwrap_or_else(|| "default".into());
    for name in names {
        event.metadata = ObjectMeta { name: Some(name), ..ObjectMeta::default() };
        match api.create(&Resource::of::<Event>(), &namespace, &value!(event), MANAGER).await {
            Ok(_) => return,
            Err(error) if error.is_conflict() => {}
            Err(error) => {
                tracing::warn!("cannot record an Event: {}", printable(&error.message));
                return;
            }
        }
    }
}
