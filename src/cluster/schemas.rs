//! A cluster's own schemas.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::discovery::group_url;
use super::{Api, ApiError, CONCURRENCY, Discovery, Listing, Resource};
use crate::object::{GroupKind, Key, Value};
use crate::schema::{Catalog, KubernetesVersion, Schema, from_crd, from_openapi};

/// Whether the embedded schemas are those of the server that reported `version`.
pub fn is_built_in_version(version: &Value) -> bool {
    let part = |field| version.str_at(&[field]).unwrap_or_default().trim_end_matches('+');
    KubernetesVersion::from_name(&format!("{}.{}", part("major"), part("minor"))).is_some()
}

async fn published(api: &Api, resources: &[&Resource]) -> Result<Vec<Schema>, ApiError> {
    let urls: BTreeSet<String> = resources
        .iter()
        .map(|resource| format!("/openapi/v3{}", group_url(&resource.kind.group, &resource.version)))
        .collect();
    let fetch = |url: String| async move {
        match api.fetch(&url).await {
            // An aggregated API need not publish one.
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            reply => reply.map(|document| from_openapi(&document)).map_err(|error| error.during("reading schemas")),
        }
    };
    stream::iter(urls).map(fetch).buffered(4).try_concat().await
}

/// The schemas of the kinds that `is_wanted` accepts, where the embedded ones will not do.
pub async fn load(
    api: &Api,
    discovery: &Discovery,
    version: &Value,
    is_wanted: impl Fn(&GroupKind) -> bool,
) -> Result<Vec<Schema>, ApiError> {
    let embedded = Catalog::new(KubernetesVersion::NEWEST);
    let is_embedded = |resource: &Resource| embedded.get(&resource.kind, &resource.version).is_some();
    let wanted: Vec<&Resource> = discovery
        .resources
        .iter()
        .filter(|resource| is_wanted(&resource.kind) && !(is_embedded(resource) && is_built_in_version(version)))
        .collect();
    let names: BTreeSet<String> = wanted
        .iter()
        .filter(|resource| !is_embedded(resource))
        .map(|resource| format!("{}.{}", resource.plural, resource.kind.group))
        .collect();
    // A CRD says more than the published schema, such as the storage version, but not everyone may read it.
    let read = |name: String| async move {
        match api.get(&Resource::crds(), &Key::new(GroupKind::crd(), "", &name)).await {
            Err(error) if error.is_forbidden() => Ok(Vec::new()),
            reply => reply.map(|crd| crd.map(|crd| from_crd(crd.value())).unwrap_or_default()),
        }
    };
    let mut schemas: Vec<Schema> = stream::iter(names).map(read).buffered(CONCURRENCY).try_concat().await?;
    let rest: Vec<&Resource> =
        wanted.into_iter().filter(|resource| schemas.iter().all(|schema| schema.kind != resource.kind)).collect();
    schemas.extend(
        published(api, &rest)
            .await?
            .into_iter()
            .filter(|schema| rest.iter().any(|resource| resource.kind == schema.kind)),
    );
    Ok(schemas)
}

/// The schema of every kind that the cluster serves.
pub async fn pull(api: &Api, discovery: &Discovery) -> Result<Vec<Schema>, ApiError> {
    let mut schemas: Vec<Schema> =
        match api.list_with(&Resource::crds(), &Listing::default(), |crd| from_crd(crd.value())).await {
            Err(error) if error.is_forbidden() => Vec::new(),
            reply => reply?.0.concat(),
        };
    let is_known = |kind: &GroupKind, schemas: &[Schema]| schemas.iter().any(|schema| schema.kind == *kind);
    let rest: Vec<&Resource> =
        discovery.resources.iter().filter(|resource| !is_known(&resource.kind, &schemas)).collect();
    let others: Vec<Schema> =
        published(api, &rest).await?.into_iter().filter(|schema| !is_known(&schema.kind, &schemas)).collect();
    schemas.extend(others);
    Ok(schemas)
}
