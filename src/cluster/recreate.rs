//! Deleting an object and creating it again, as a protocol that any later run can finish.
//!
//! The state is in the cluster: the object, and a record with what the replacement inherits (`plan/model/record.rs`).
//!
//! | State | The object | The record | What comes next |
//! | --- | --- | --- | --- |
//! | Planned | old | none | dry runs, the deletion gate, then the record is stored |
//! | Announced | old, at the record's resourceVersion | there | the run that stored it deletes the object |
//! | Pending | terminating or absent | there | any run creates the new object from its manifest and the record |
//! | Created | new, with `kmolt.dev/inherited` | there | inherited fields are given back to their managers |
//! | Over | new, or old and changed since | there | any run removes the record |
//! | Bypassed | new, made by someone else without the values | there | every plan warns, and denies another recreation, until a person removes the record |
//!
//! Guarantees:
//!
//! - The delete has the record's UID and resourceVersion as preconditions, so the record holds the last values that the
//!   old object had when it was deleted.
//! - The create fails if the name is taken, so of several runs exactly one makes the new object.
//! - A record is removed only when a fresh read shows that it is over, or when the server has refused its delete.
//! - A run may stop between any two requests. In the state Created, `kmolt.dev/inherited` keeps a later apply from taking
//!   the inherited fields for its own.
//!
//! Caveats:
//!
//! - What others write to the old object while it is terminating is not inherited.
//! - If nothing is inherited and RBAC forbids the record, there is none. The next run then shows a plain create.
//! - Only the run that deleted the old object can put it back when the server refuses the new one.

use super::api::Patch;
use super::error::{Cause, ClusterError};
use super::permit::Permit;
use super::writer::Writer;
use crate::object::diff::differs_under;
use crate::object::{Object, Path, Segment, Value, marks};
use crate::plan::deletion::gate::Deletion;
use crate::plan::model::record::Record;
use crate::plan::server::MANAGER;
use crate::plan::{Grounds, Recreate};

const DELETED: &str = "the old object is deleted, and the next run creates the new one";

pub enum Recreated {
    Replaced(Object),
    /// The server saw no change on the paths that call for a recreation.
    PatchedInPlace(Object),
}

pub struct Recreation<'r> {
    pub writer: Writer<'r>,
    pub live: &'r Object,
    pub replacement: &'r Object,
    pub write: &'r Recreate,
}

impl Recreation<'_> {
    pub async fn run(&self) -> Result<Recreated, ClusterError> {
        if !self.is_change_real().await? {
            return self.writer.apply(self.live, &self.write.in_place).await.map(Recreated::PatchedInPlace);
        }
        let dry_run = self.dry_run_replacement().await;
        dry_run.map_err(|error| error.during("nothing was deleted, as the replacement did not pass a dry run"))?;
        let record = self.delete().await?;
        match self.writer.await_gone(self.live).await {
            Err(error) if error.cause != Cause::Terminating => return Err(error.during(DELETED)),
            gone => gone?,
        }
        let created = self.create(record.as_ref()).await?;
        finish(self.writer, created).await.map(Recreated::Replaced)
    }

    async fn read_again(&self) -> Result<Option<Object>, ClusterError> {
        self.writer.api.get(self.writer.resource, self.live.key()).await
    }

    /// Whether the server would change, or refuse to change, any of the paths.
    pub async fn is_change_real(&self) -> Result<bool, ClusterError> {
        let dry_run = Writer { api: &self.writer.api.dry_run(), ..self.writer };
        match dry_run.patch(self.live, Patch::Merge, &self.write.probe, MANAGER).await {
            Ok(result) => {
                Ok(self.write.paths.iter().any(|path| differs_under(self.live.value(), result.value(), path)))
            }
            // Without the right to patch, the replacement could not be applied either.
            Err(error) if error.is_refusal() && error.cause != Cause::NoPermission => Ok(true),
            Err(error) => Err(error),
        }
    }

    pub async fn dry_run_replacement(&self) -> Result<(), ClusterError> {
        let url = self.writer.resource.url(self.live.namespace(), "");
        let body = without_held_addresses(self.replacement, self.live);
        let Err(error) = self.writer.api.dry_run().create_strictly(url, &body, MANAGER).await else { return Ok(()) };
        let asks_for_other_resources =
            self.write.paths.iter().any(|path| path.0.contains(&Segment::field("resources")));
        match error.cause {
            // That the name is taken is the last thing that the server checks.
            Cause::AlreadyExists => Ok(()),
            // Quota is the last admission check, and the replacement takes the old object's share.
            Cause::QuotaExceeded if !asks_for_other_resources => Ok(()),
            _ => Err(error),
        }
    }

    async fn permit(&self) -> Result<Permit, ClusterError> {
        let deletion = Deletion { object: self.live, grounds: Grounds::Recreation(self.write.propagation) };
        match Permit::request(self.writer.audit(), &[deletion]).await?.pop() {
            Some(Ok(permit)) => Ok(permit),
            Some(Err(obstacle)) => Err(ClusterError::new(
                Cause::Protected,
                format!("nothing was deleted: {}; {}", obstacle.reason, obstacle.help),
            )),
            None => Err(ClusterError::other("the deletion was not judged")),
        }
    }

    async fn store_record(&self) -> Result<Option<Object>, ClusterError> {
        let record = self.write.record.at_version_of(self.live);
        match self.writer.records().store(&record).await {
            Ok(stored) => Ok(Some(stored)),
            Err(error) if error.is_refusal() && record.inherited.is_empty() => Ok(None),
            Err(error) => {
                Err(error.during("nothing was deleted, as what the replacement inherits could not be recorded"))
            }
        }
    }

    /// Returns the record, as it was stored.
    async fn delete(&self) -> Result<Option<Record>, ClusterError> {
        let permit = self.permit().await?;
        self.writer.safeguards.clear_deletion().await?;
        let stored = self.store_record().await?;
        let Err(error) = self.writer.api.delete(self.writer.resource, &permit).await else {
            return Ok(stored.as_ref().and_then(Record::of_object));
        };
        if let Some(stored) = &stored
            && error.is_refusal()
        {
            // If this fails, a later run removes it.
            let _ = self.writer.records().remove(stored).await;
        }
        // After any other error the object may be going, by this request or another's. The next plan tells from the records.
        Err(error)
    }

    async fn create(&self, record: Option<&Record>) -> Result<Object, ClusterError> {
        if record.is_some() {
            self.writer
                .records()
                .confirm_latest(self.live.key(), record)
                .await
                .map_err(|error| error.during(DELETED))?;
        }
        match self.writer.create(self.replacement).await {
            Ok(created) => Ok(created),
            Err(error) if error.is_refusal() => Err(self.put_back(error).await),
            // The reply may be to a repeat of a create that went through, or another run may have finished first.
            Err(error) => match self.read_again().await {
                Ok(Some(now)) if now.mark(marks::RECREATED_FOR) == self.replacement.mark(marks::RECREATED_FOR) => {
                    Ok(now)
                }
                _ => Err(error.during(DELETED)),
            },
        }
    }

    /// Returns `refusal` with what became of the old object.
    async fn put_back(&self, refusal: ClusterError) -> ClusterError {
        let Writer { api, resource, .. } = self.writer;
        let result = match &self.write.fallback {
            None => "the old one is not put back, since it would run again".into(),
            Some(old) => match api.create(resource, self.live.namespace(), old, MANAGER).await {
                Ok(_) => "the old one was put back".into(),
                Err(error) => format!("the old one could not be put back ({error})"),
            },
        };
        refusal.during(format!("the replacement was refused after the delete, and {result}"))
    }
}

/// Takes a recreation from the state Pending to its end. `terminating` is the old object, if it is still there.
pub async fn resume(
    writer: Writer<'_>,
    replacement: &Object,
    terminating: Option<&Object>,
    record: &Record,
) -> Result<Object, ClusterError> {
    if let Some(old) = terminating {
        writer.await_gone(old).await?;
    }
    writer.records().confirm_latest(replacement.key(), Some(record)).await?;
    finish(writer, writer.create(replacement).await?).await
}

async fn finish(writer: Writer<'_>, created: Object) -> Result<Object, ClusterError> {
    let created = writer.hand_back(created).await?;
    // If this fails, a later run removes them.
    let _ = writer.records().remove_spent(writer.resource, created.key()).await;
    Ok(created)
}

/// A Service's ports and addresses are allocated before it is validated, so those of the old one would hide real errors.
fn without_held_addresses(replacement: &Object, live: &Object) -> Value {
    let mut body = replacement.value().clone();
    if !live.kind().is("", "Service") {
        return body;
    }
    let node_ports = Path::of(&["spec", "ports"]).join(&[Segment::Each, Segment::field("nodePort")]);
    let places = [
        node_ports,
        Path::of(&["spec", "healthCheckNodePort"]),
        Path::of(&["spec", "clusterIP"]),
        Path::of(&["spec", "clusterIPs"]),
    ];
    let mut held = Vec::new();
    for place in &places {
        place.visit(live.value(), &mut |_, value| held.push(value));
    }
    for place in &places {
        place.visit(replacement.value(), &mut |at, value| {
            // `None` makes a Service headless, and is no address.
            let is_headless = value.as_str() == Some("None") || value.items_at(&[]).contains(&"None".into());
            if held.contains(&value) && !is_headless {
                at.remove(&mut body);
            }
        });
    }
    body
}
