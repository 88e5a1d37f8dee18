//! The finalizer that keeps a Bundle with `deletionPolicy: Delete` until its objects have gone.

use super::resource::resource;
use crate::cluster::{ClusterError, Patch, json_patch};
use crate::object::{Object, Path, Value, value};
use crate::plan::server::MANAGER;
use crate::runtime::shared::Shared;

const FINALIZER: &str = "kmolt.dev/delete-objects";
const FINALIZERS: [&str; 2] = ["metadata", "finalizers"];

pub async fn add_finalizer(shared: &Shared, bundle: &Object) -> Result<(), ClusterError> {
    let mut finalizers = bundle.value().items_at(&FINALIZERS).to_vec();
    if !finalizers.contains(&FINALIZER.into()) {
        finalizers.push(FINALIZER.into());
    }
    set_finalizers(shared, bundle, finalizers).await
}

pub async fn remove_finalizer(shared: &Shared, bundle: &Object) -> Result<(), ClusterError> {
    let mut finalizers = bundle.value().items_at(&FINALIZERS).to_vec();
    finalizers.retain(|name| name.as_str() != Some(FINALIZER));
    set_finalizers(shared, bundle, finalizers).await
}

async fn set_finalizers(shared: &Shared, bundle: &Object, finalizers: Vec<Value>) -> Result<(), ClusterError> {
    if finalizers == bundle.value().items_at(&FINALIZERS) || shared.settings.dry_run {
        return Ok(());
    }
    // Our own status writes have moved the resourceVersion, so the list itself is the precondition.
    let patch = value!([
        json_patch::test(&Path::of(&["metadata", "uid"]), bundle.uid()),
        json_patch::test(&Path::of(&FINALIZERS), bundle.value().at(&FINALIZERS)),
        json_patch::add(&Path::of(&FINALIZERS), finalizers),
    ]);
    shared.api.patch(resource().url_of(bundle), Patch::Json, &patch, MANAGER).await?;
    Ok(())
}
