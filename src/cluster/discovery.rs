//! Which kinds the cluster serves, and where.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::api::{Api, CONCURRENCY};
use super::error::ClusterError;
use super::resource::{Resource, group_url};
use crate::ir::KindPattern;
use crate::object::{GroupKind, Text, Value};
use crate::schema::Catalog;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// Each group's preferred version comes first.
    pub resources: Vec<Resource>,
    /// Groups that exist but did not answer, and why. Their kinds are unknown, not absent.
    pub failed: BTreeMap<Text, String>,
}

impl Discovery {
    pub async fn of_all_groups(api: &Api) -> Result<Discovery, ClusterError> {
        let mut versions = vec![core_version()];
        versions.extend(named_versions(api).await?);
        Ok(Discovery::of_versions(api, versions).await)
    }

    pub async fn of_groups<'g>(
        api: &Api,
        groups: impl IntoIterator<Item = &'g Text>,
    ) -> Result<Discovery, ClusterError> {
        let groups: BTreeSet<&Text> = groups.into_iter().collect();
        let mut versions = vec![core_version()];
        if groups.iter().any(|group| !group.is_empty()) {
            versions.extend(named_versions(api).await?);
        }
        versions.retain(|version| groups.contains(&version.group));
        Ok(Discovery::of_versions(api, versions).await)
    }

    async fn of_versions(api: &Api, versions: Vec<GroupVersion>) -> Discovery {
        let fetch = |version: GroupVersion| async move {
            (api.fetch(&group_url(&version.group, &version.version)).await, version)
        };
        let mut replies = stream::iter(versions).map(fetch).buffered(CONCURRENCY);
        let mut discovery = Discovery::default();
        while let Some((reply, GroupVersion { group, version })) = replies.next().await {
            match reply {
                Ok(list) => discovery.resources.extend(resources_of(&list, &group, &version)),
                Err(error) if error.is_not_found() => {}
                Err(error) => {
                    discovery.failed.insert(group, error.message);
                }
            }
        }
        discovery
    }

    /// Fails if a group that `matters` did not answer.
    pub fn require_groups(&self, matters: impl Fn(&str) -> bool) -> Result<(), ClusterError> {
        match self.failed.iter().find(|(group, _)| matters(group)) {
            Some((group, cause)) => {
                Err(ClusterError::other(format!("the API group `{group}` does not answer: {cause}")))
            }
            None => Ok(()),
        }
    }

    pub fn at(&self, kind: &GroupKind, version: &str) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.kind == *kind && resource.version == version)
    }

    /// The kind at its storage version, which needs no conversion webhook and loses no field.
    pub fn stored(&self, kind: &GroupKind, catalog: &Catalog) -> Option<&Resource> {
        let storage = catalog
            .versions(kind)
            .iter()
            .find(|schema| schema.storage)
            .and_then(|schema| self.at(kind, &schema.version));
        storage.or_else(|| self.resources.iter().find(|resource| resource.kind == *kind))
    }

    pub fn kinds(&self) -> BTreeSet<&GroupKind> {
        self.resources.iter().filter(|resource| resource.is_stored).map(|resource| &resource.kind).collect()
    }

    /// Each served kind that `pattern` selects, at the version that it names or else the stored one.
    pub fn matching(&self, pattern: &KindPattern, catalog: &Catalog) -> Vec<&Resource> {
        let kinds = self.kinds().into_iter().filter(|kind| pattern.matches_kind(kind));
        kinds
            .filter_map(|kind| {
                pattern.version.as_ref().map_or_else(|| self.stored(kind, catalog), |version| self.at(kind, version))
            })
            .collect()
    }
}

struct GroupVersion {
    group: Text,
    version: Text,
}

fn core_version() -> GroupVersion {
    GroupVersion { group: "".into(), version: "v1".into() }
}

/// Every version of every group but the core one.
async fn named_versions(api: &Api) -> Result<Vec<GroupVersion>, ClusterError> {
    let mut versions = Vec::new();
    for group in api.fetch("/apis").await?.items_at(&["groups"]) {
        for version in group.items_at(&["versions"]) {
            if let (Some(group), Some(version)) = (group.str_at(&["name"]), version.str_at(&["version"])) {
                versions.push(GroupVersion { group: group.into(), version: version.into() });
            }
        }
    }
    Ok(versions)
}

fn resources_of(list: &Value, group: &str, version: &str) -> Vec<Resource> {
    let entries = list.items_at(&["resources"]);
    let resource = |entry: &Value| {
        let plural = entry.str_at(&["name"]).filter(|name| !name.contains('/'))?;
        Some(Resource {
            kind: GroupKind::new(group, entry.str_at(&["kind"])?),
            version: version.into(),
            plural: plural.into(),
            namespaced: entry.is_true_at(&["namespaced"]),
            has_status: entries
                .iter()
                .any(|other| other.str_at(&["name"]).and_then(|name| name.strip_prefix(plural)) == Some("/status")),
            is_stored: ["list", "watch", "delete"]
                .iter()
                .all(|verb| entry.items_at(&["verbs"]).contains(&(*verb).into())),
        })
    };
    entries.iter().filter_map(resource).collect()
}
