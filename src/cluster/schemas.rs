//! A cluster's own schemas.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::api::{Api, CONCURRENCY};
use super::connection::ServerVersion;
use super::discovery::Discovery;
use super::error::ClusterError;
use super::resource::{Listing, Resource, group_url};
use crate::object::{GroupKind, Key};
use crate::schema::{Schema, from_crd, from_openapi};

/// OpenAPI documents are large, so fewer are read at once.
const CONCURRENT_DOCUMENTS: usize = 4;

async fn published(api: &Api, resources: &[&Resource]) -> Result<Vec<Schema>, ClusterError> {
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
    stream::iter(urls).map(fetch).buffered(CONCURRENT_DOCUMENTS).try_concat().await
}

/// The schemas of the kinds that `is_wanted` accepts, where the embedded ones will not do.
pub async fn load(
    api: &Api,
    discovery: &Discovery,
    server: &ServerVersion,
    is_wanted: impl Fn(&GroupKind) -> bool,
) -> Result<Vec<Schema>, ClusterError> {
    let is_built_in = |resource: &Resource| server.nearest().serves(&resource.kind, &resource.version);
    let is_known = |resource: &Resource| is_built_in(resource) && server.has_embedded_schemas();
    let wanted: Vec<&Resource> =
        discovery.resources.iter().filter(|resource| is_wanted(&resource.kind) && !is_known(resource)).collect();
    let definitions: BTreeSet<Key> =
        wanted.iter().filter(|resource| !is_built_in(resource)).map(|resource| resource.definition()).collect();
    // A CRD says more than the published schema, such as the storage version, but not everyone may read it.
    let read = |key: Key| async move {
        match api.get(&Resource::crds(), &key).await {
            Ok(Some(crd)) => Ok(from_crd(crd.value())),
            Err(error) if !error.is_forbidden() => Err(error),
            Ok(None) | Err(_) => Ok(Vec::new()),
        }
    };
    let mut schemas: Vec<Schema> = stream::iter(definitions).map(read).buffered(CONCURRENCY).try_concat().await?;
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
pub async fn pull(api: &Api, discovery: &Discovery) -> Result<Vec<Schema>, ClusterError> {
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
