//! A Bundle's objects, checked and placed, with the kinds and schemas that they need.

use std::collections::BTreeSet;

use super::resource::BundleSpec;
use crate::cluster::{self, ClusterError, Discovery};
use crate::manifest;
use crate::object::{GroupKind, Key, Object, Value};
use crate::runtime::shared::Shared;
use crate::schema::Catalog;

/// Why a pass ended early.
pub enum Stop {
    Denied(String),
    Failed(ClusterError),
}

impl From<ClusterError> for Stop {
    fn from(error: ClusterError) -> Stop {
        Stop::Failed(error)
    }
}

pub struct Contents {
    /// Empty for a Bundle that is being deleted.
    pub desired: Vec<Object>,
    pub inventory: Vec<Key>,
    pub discovery: Discovery,
    pub catalog: Catalog,
}

impl Contents {
    pub async fn read(
        shared: &Shared,
        bundle: &Object,
        spec: &BundleSpec,
        mut inventory: Vec<Key>,
    ) -> Result<Contents, Stop> {
        let objects = if bundle.is_terminating() { Vec::new() } else { objects_in(spec)? };
        // Whoever may write the status must not reach into other namespaces with it.
        inventory.retain(|key| is_enabled(shared, key));
        let (discovery, catalog) = discover(shared, &objects, &inventory).await?;
        let desired = manifest::placed(objects, |object| catalog.place(object, bundle.namespace()))
            .map_err(|error| Stop::Denied(error.cause))?;
        if let Some(object) = desired.iter().find(|object| !is_enabled(shared, object.key())) {
            return Err(Stop::Denied(format!("{} is outside the namespaces where Bundles are enabled", object.key())));
        }
        // A custom kind may be defined by a CRD beside it.
        let will_be_served = |object: &Object| {
            discovery.at(object.kind(), object.version()).is_some()
                || catalog.of(object).is_some_and(|schema| schema.custom)
                || discovery.why_unknown(&object.kind().group).is_some()
        };
        if let Some(object) = desired.iter().find(|object| !will_be_served(object)) {
            return Err(ClusterError::not_served(object).into());
        }
        Ok(Contents { desired, inventory, discovery, catalog })
    }

    /// Fails if some of its objects could not be read, so that they are neither up to date nor known to be gone.
    pub fn require_all_groups(&self) -> Result<(), ClusterError> {
        for key in self.desired.iter().map(Object::key).chain(&self.inventory) {
            if let Some(cause) = self.discovery.why_unknown(&key.kind.group) {
                return Err(ClusterError::other(format!(
                    "{key} is left out, as its API group does not answer: {cause}"
                )));
            }
        }
        Ok(())
    }
}

fn is_enabled(shared: &Shared, key: &Key) -> bool {
    let namespace = if key.kind.is("", "Namespace") { &key.name } else { &key.namespace };
    namespace.is_empty() || shared.settings.bundles.iter().any(|enabled| enabled == namespace)
}

fn objects_in(spec: &BundleSpec) -> Result<Vec<Object>, Stop> {
    let checked = |(index, value): (usize, &Value)| {
        let object = Object::new(value.clone(), None);
        if object.kind().kind.is_empty() || object.api_version().is_empty() || object.has_generated_name() {
            return Err(Stop::Denied(format!(
                "`spec.objects[{index}]` needs `apiVersion`, `kind` and `metadata.name`"
            )));
        }
        if object.kind().is("", "Secret") {
            return Err(Stop::Denied(format!("`spec.objects[{index}]` is a Secret, which a Bundle may not hold")));
        }
        Ok(object)
    };
    spec.objects.iter().enumerate().map(checked).collect()
}

/// The cluster's kinds and schemas, for those that the Bundle or the rules name.
async fn discover(
    shared: &Shared,
    objects: &[Object],
    inventory: &[Key],
) -> Result<(Discovery, Catalog), ClusterError> {
    let setup = shared.setup();
    let kinds: BTreeSet<&GroupKind> =
        objects.iter().map(Object::kind).chain(inventory.iter().map(|key| &key.kind)).collect();
    let groups = kinds.iter().map(|kind| &kind.group).chain(setup.kinds.iter().map(|pattern| &pattern.group));
    let of_projects = setup.project_groups.iter().filter(|group| setup.discovery.may_serve(group));
    let discovery = Discovery::of_groups(&shared.api, groups.chain(of_projects)).await?;

    let is_in_setup = |kind: &GroupKind| setup.has_rules_about(kind) && !setup.catalog.versions(kind).is_empty();
    let is_wanted = |kind: &GroupKind| kinds.contains(kind) && !is_in_setup(kind);
    let more = cluster::schemas::load(&shared.api, &discovery, &setup.server, is_wanted).await?;
    let catalog = setup.schemas.clone().with_crds(objects).catalog(&[setup.cluster_schemas.as_slice(), &more].concat());
    Ok((discovery, catalog))
}
