//! Deleting an object and creating it again, only once the server has shown that both are right.

use kube::api::PropagationPolicy;

use super::api::Patch;
use super::error::{Cause, ClusterError};
use super::writer::{Wait, Writer};
use crate::object::diff::differs_under;
use crate::object::{Object, Path, Segment, Value, marks};
use crate::plan::Recreate;
use crate::plan::deletion::protection::Propagation;
use crate::plan::server::MANAGER;

const DELETED: &str = "the old object is deleted, and the next run creates the new one";
/// Controllers write to a new object at once, so a write at its resourceVersion may take several tries.
const MANAGER_ATTEMPTS: usize = 5;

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
        self.delete().await?;
        // What the replacement inherits is known to this plan alone, so the plan is then seen through.
        let wait = if self.write.inherited_managers.is_some() { Wait::Regardless } else { Wait::WhileDesired };
        match self.writer.await_gone(self.live, wait).await {
            Err(error) if error.cause != Cause::Terminating => return Err(error.during(DELETED)),
            gone => gone?,
        }
        let created = self.create().await?;
        self.restore_managers(created).await.map(Recreated::Replaced)
    }

    async fn read_again(&self) -> Result<Option<Object>, ClusterError> {
        self.writer.api.get(self.writer.resource, self.live.key()).await
    }

    /// Whether the server would change, or refuse to change, any of the paths.
    async fn is_change_real(&self) -> Result<bool, ClusterError> {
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

    async fn dry_run_replacement(&self) -> Result<(), ClusterError> {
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

    async fn delete(&self) -> Result<(), ClusterError> {
        let Writer { api, resource, safeguards, .. } = self.writer;
        let (propagation, policy) = if self.write.orphan {
            (Propagation::Orphaning, PropagationPolicy::Orphan)
        } else {
            (Propagation::Cascading, PropagationPolicy::Foreground)
        };
        self.writer.recheck().protect_data(self.live, propagation).await?;
        safeguards.clear_deletion().await?;
        let Err(error) = api.delete(resource, self.live, policy).await else { return Ok(()) };
        // The reply may be to a repeat of a delete that went through.
        match self.read_again().await? {
            Some(now) if now.uid() == self.live.uid() && !now.is_terminating() => Err(error),
            _ => Ok(()),
        }
    }

    async fn create(&self) -> Result<Object, ClusterError> {
        match self.writer.create(self.replacement).await {
            Ok(created) => Ok(created),
            Err(error) if error.is_refusal() => Err(self.put_back(error).await),
            // The reply may be to a repeat of a create that went through.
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

    /// Gives the inherited fields back to the managers that wrote them.
    async fn restore_managers(&self, mut created: Object) -> Result<Object, ClusterError> {
        let Some(inherited) = &self.write.inherited_managers else { return Ok(created) };
        for _ in 1..MANAGER_ATTEMPTS {
            match self.set_managers(&created, inherited).await {
                Err(error) if error.is_conflict() => created = self.read_again().await?.unwrap_or(created),
                reply => return reply,
            }
        }
        self.set_managers(&created, inherited).await
    }

    async fn set_managers(&self, created: &Object, inherited: &Value) -> Result<Object, ClusterError> {
        let entries = created.value().items_at(&["metadata", "managedFields"]).iter();
        let later_writers = entries.filter(|entry| entry.str_at(&["manager"]) != Some(MANAGER));
        self.writer.set_managers(created, &later_writers.chain(inherited.items_at(&[])).cloned().collect()).await
    }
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
