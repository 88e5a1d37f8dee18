//! Jobs that their TTL removes. That one is absent does not mean that it has yet to run.

use crate::object::{Object, canonical, value};

/// Names the work that `manifest` starts, if it is such a Job. Bundles store it, so it may not change.
pub fn fingerprint(manifest: &Object) -> Option<String> {
    let spec = manifest.value().get("spec").filter(|_| manifest.kind().is("batch", "Job"))?;
    spec.get("ttlSecondsAfterFinished")?.as_int()?;
    Some(canonical::hash(&value!([manifest.namespace(), manifest.name(), spec])))
}
