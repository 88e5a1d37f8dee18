//! Deleting an object and creating it again, only once the server has shown that both are right.

use super::execute::at_version;
use super::{ApiError, Executor, Outcome, Patch, Resource, guards};
use crate::object::diff::differs_under;
use crate::object::{Object, Path, Segment, Value, marks};
use crate::plan::Recreate;
use crate::plan::ownership::MANAGER;
use crate::plan::protection::Deletion;

const DELETED: &str = "the old object is deleted, and the next run creates the new one";

impl Executor<'_> {
    pub(super) async fn recreate(
        &self,
        resource: &Resource,
        live: &Object,
        replacement: &Object,
        recreate: &Recreate,
    ) -> Result<Outcome, ApiError> {
        let url = resource.url(live.namespace(), live.name());
        if !self.is_real(url.clone(), live, recreate).await? {
            self.remember(self.apply(url, live, &recreate.in_place).await?);
            return Ok(Outcome::Skipped("the server sees no change on those paths, so it was patched in place".into()));
        }
        self.try_out(resource, live, replacement, &recreate.paths)
            .await
            .map_err(|error| error.during("nothing was deleted, as the replacement did not pass a dry run"))?;
        guards::protect_data(
            [self.safeguards.auditor, self.api],
            self.context,
            live,
            if recreate.orphan { Deletion::Orphaning } else { Deletion::Cascading },
        )
        .await?;
        self.clear_deletion().await?;
        if let Err(error) = self.api.delete(resource, live, if recreate.orphan { "Orphan" } else { "Foreground" }).await
        {
            // The reply may be to a repeat of a delete that went through.
            if self
                .api
                .get(resource, live.key())
                .await?
                .is_some_and(|now| now.uid() == live.uid() && !now.is_terminating())
            {
                return Err(error);
            }
        }
        // What the replacement inherits is known to this plan alone.
        self.await_gone(resource, live, recreate.heirs.is_none()).await.map_err(|error| {
            match error.reason.as_str() {
                ApiError::TERMINATING => error,
                _ => error.during(DELETED),
            }
        })?;
        let created = match self.create(resource, replacement).await {
            Ok(created) => created,
            Err(error) if error.is_refusal() => return Err(self.put_back(resource, live, recreate, error).await),
            Err(error) => {
                let is_ours = |now: &Object| now.mark(marks::RECREATED_FOR) == replacement.mark(marks::RECREATED_FOR);
                let found = self.api.get(resource, live.key()).await.ok().flatten().filter(is_ours);
                found.ok_or_else(|| error.during(DELETED))?
            }
        };
        self.give_back(resource, created, recreate.heirs.as_ref()).await.map(|()| Outcome::Done)
    }

    /// Whether the server would change, or refuse to change, any of the paths.
    async fn is_real(&self, url: String, live: &Object, recreate: &Recreate) -> Result<bool, ApiError> {
        match self.api.dry().patch(url, Patch::Merge, &at_version(&recreate.probe, live), MANAGER).await {
            Ok(result) => Ok(recreate.paths.iter().any(|path| differs_under(live.value(), result.value(), path))),
            // Without the right to patch, the replacement could not be applied either.
            Err(error) if error.is_refusal() && !error.message.contains("cannot patch resource") => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// A dry-run create. That the name is taken is the last thing that the server checks.
    async fn try_out(
        &self,
        resource: &Resource,
        live: &Object,
        replacement: &Object,
        changed: &[Path],
    ) -> Result<(), ApiError> {
        let url = resource.url(live.namespace(), "");
        match self.api.dry().create_strictly(url, &without_held_addresses(replacement, live), MANAGER).await {
            Err(error) if error.reason != "AlreadyExists" && !is_own_quota(&error, changed) => Err(error),
            _ => Ok(()),
        }
    }

    async fn put_back(&self, resource: &Resource, live: &Object, recreate: &Recreate, refusal: ApiError) -> ApiError {
        let fate = match &recreate.fallback {
            None => "the old one is not put back, since it would run again".into(),
            Some(old) => match self.api.create(resource, live.namespace(), old, MANAGER).await {
                Ok(_) => "the old one was put back".into(),
                Err(error) => format!("the old one could not be put back ({error})"),
            },
        };
        refusal.during(format!("the replacement was refused after the delete, and {fate}"))
    }

    /// Controllers write to a new object at once, so its resourceVersion is a moving target.
    async fn give_back(&self, resource: &Resource, mut created: Object, heirs: Option<&Value>) -> Result<(), ApiError> {
        for (attempt, heirs) in heirs.into_iter().flat_map(|heirs| (0..5).map(move |attempt| (attempt, heirs))) {
            let since = created
                .value()
                .items_at(&["metadata", "managedFields"])
                .iter()
                .filter(|entry| entry.str_at(&["manager"]) != Some(MANAGER));
            let managers: Value = since.chain(heirs.items_at(&[])).cloned().collect();
            match self.set_managers(resource.url(created.namespace(), created.name()), &created, &managers).await {
                Err(error) if error.is_conflict() && attempt < 4 => {
                    created = self.api.get(resource, created.key()).await?.unwrap_or(created)
                }
                reply => return reply.map(|written| self.remember(written)),
            }
        }
        self.remember(created);
        Ok(())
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
    places.iter().for_each(|place| place.visit(live.value(), &mut |_, value| held.push(value)));
    for place in &places {
        place.visit(replacement.value(), &mut |at, value| {
            if held.contains(&value) && !value.to_string().contains("None") {
                at.remove(&mut body);
            }
        });
    }
    body
}

/// Quota is the last admission check. The replacement takes the old object's share, unless it asks for other resources.
fn is_own_quota(error: &ApiError, changed: &[Path]) -> bool {
    let asks_anew = changed.iter().any(|path| path.0.contains(&Segment::field("resources")));
    error.is_forbidden() && error.message.contains("exceeded quota") && !asks_anew
}
