//! Which kinds the cluster serves, and where.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, stream};

use super::api::{Api, CONCURRENCY, Call};
use super::error::ClusterError;
use super::resource::{Listing, Resource, group_url};
use crate::ir::KindPattern;
use crate::object::{GroupKind, Object, Text, Value};
use crate::schema::Catalog;

/// Every cluster has these. While one is missing from `/apis`, the server has not finished starting.
const ESSENTIAL_GROUPS: [&str; 7] = [
    "apiextensions.k8s.io",
    "apps",
    "batch",
    "coordination.k8s.io",
    "networking.k8s.io",
    "rbac.authorization.k8s.io",
    "storage.k8s.io",
];
const SHORT_LIST: &str = "the server's list of API groups is incomplete, as when it has just started";
const NOT_KNOWN_GONE: &str = "a kind has left the server's list of kinds, but is not yet known to be gone";
/// `/apis` trails a new CRD by a moment.
const INDEX_ATTEMPTS: u32 = 4;
const INDEX_PAUSE: Duration = Duration::from_millis(250);
/// An aggregated API that is down stays so for longer than anyone would wait.
const GROUP_ATTEMPTS: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// Each group's preferred version comes first.
    pub resources: Vec<Resource>,
    /// Groups that exist but did not answer, and why. Their kinds are unknown, not absent.
    pub failed: BTreeMap<Text, String>,
    /// `/apis` was incomplete, so a group that it did not list may exist.
    is_short: bool,
}

impl Discovery {
    pub async fn of_all_groups(api: &Api) -> Result<Discovery, ClusterError> {
        Discovery::of(api, None).await
    }

    pub async fn of_groups<'g>(
        api: &Api,
        groups: impl IntoIterator<Item = &'g Text>,
    ) -> Result<Discovery, ClusterError> {
        let groups: BTreeSet<&str> = groups.into_iter().map(Text::as_str).collect();
        if groups.iter().all(|group| group.is_empty()) {
            let versions = groups.iter().map(|_| core_version()).collect();
            return Ok(Discovery::of_versions(api, versions).await);
        }
        Discovery::of(api, Some(&groups)).await
    }

    /// `None` stands for every group.
    async fn of(api: &Api, groups: Option<&BTreeSet<&str>>) -> Result<Discovery, ClusterError> {
        let mut index = Index::read(api, groups).await?;
        for _ in 1..INDEX_ATTEMPTS {
            if index.missing.is_empty() {
                break;
            }
            tokio::time::sleep(INDEX_PAUSE).await;
            index = Index::read(api, groups).await?;
        }
        let mut discovery = Discovery::of_versions(api, index.versions).await;
        discovery.failed.extend(index.missing.into_iter().map(|group| (group, SHORT_LIST.to_owned())));
        Ok(Discovery { is_short: index.is_short, ..discovery })
    }

    async fn of_versions(api: &Api, versions: Vec<GroupVersion>) -> Discovery {
        let fetch = |version: GroupVersion| async move {
            let url = group_url(&version.group, &version.version);
            let mut call = Call::get(&url);
            call.attempts = GROUP_ATTEMPTS;
            (api.send(call).await, version)
        };
        let mut replies = stream::iter(versions).map(fetch).buffered(CONCURRENCY);
        let mut discovery = Discovery::default();
        while let Some((reply, GroupVersion { group, version })) = replies.next().await {
            match reply {
                Ok(list) => discovery.resources.extend(resources_of(&list, &group, &version)),
                // Its last CRD has just been deleted.
                Err(error)
                    if error.is_not_found() && group.contains('.') && !ESSENTIAL_GROUPS.contains(&group.as_str()) => {}
                Err(error) => {
                    discovery.failed.insert(group, error.message);
                }
            }
        }
        discovery
    }

    /// Adds what `earlier` had in `groups`, unless the server confirms that it has gone.
    pub async fn keep_until_gone(&mut self, api: &Api, earlier: &Discovery, groups: &BTreeSet<Text>) {
        let has_vanished =
            |old: &&Resource| groups.contains(&old.kind.group) && self.at(&old.kind, &old.version).is_none();
        let vanished: Vec<&Resource> = earlier.resources.iter().filter(has_vanished).collect();
        let mut kept = Vec::new();
        for resource in vanished {
            if self.why_unknown(&resource.kind.group).is_some() || !is_gone(api, resource).await {
                kept.push(resource.clone());
            }
        }
        for resource in kept {
            self.failed.entry(resource.kind.group.clone()).or_insert_with(|| NOT_KNOWN_GONE.to_owned());
            self.resources.push(resource);
        }
    }

    /// Why it is not known which kinds `group` has, if it is not.
    pub fn why_unknown(&self, group: &str) -> Option<&str> {
        let may_be_missing = self.is_short && self.resources.iter().all(|resource| resource.kind.group != group);
        self.failed.get(group).map(String::as_str).or(may_be_missing.then_some(SHORT_LIST))
    }

    /// Whether the cluster has the group, or it is not known that it lacks it.
    pub fn may_serve(&self, group: &str) -> bool {
        self.resources.iter().any(|resource| resource.kind.group == group) || self.failed.contains_key(group)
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

/// Someone who may not list the kind has only discovery to go by.
async fn is_gone(api: &Api, resource: &Resource) -> bool {
    let url = Listing::default().url(resource, &[("limit", "1")]);
    let mut call = Call::get(&url);
    call.attempts = 1;
    api.send(call).await.is_err_and(|error| error.is_not_found() || error.is_forbidden())
}

struct GroupVersion {
    group: Text,
    version: Text,
}

fn core_version() -> GroupVersion {
    GroupVersion { group: "".into(), version: "v1".into() }
}

/// What `/apis` says of the groups that are wanted.
struct Index {
    versions: Vec<GroupVersion>,
    /// Groups that it leaves out, though they exist or may.
    missing: BTreeSet<Text>,
    is_short: bool,
}

impl Index {
    async fn read(api: &Api, groups: Option<&BTreeSet<&str>>) -> Result<Index, ClusterError> {
        let mut versions = vec![core_version()];
        versions.extend(named_versions(api).await?);
        let listed: BTreeSet<Text> = versions.iter().map(|version| version.group.clone()).collect();
        let is_wanted = |group: &str| groups.is_none_or(|groups| groups.contains(group));
        let is_missing = |group: &str| is_wanted(group) && !listed.contains(group);
        let is_short = ESSENTIAL_GROUPS.iter().any(|group| !listed.contains(*group));
        let mut missing = BTreeSet::new();
        if is_short {
            let possible = groups.into_iter().flatten().copied().chain(ESSENTIAL_GROUPS);
            missing.extend(possible.filter(|group| is_missing(group)).map(Text::from));
        } else if groups.is_none_or(|groups| groups.iter().any(|group| is_missing(group))) {
            missing = groups_of_crds(api, &is_missing).await?;
        }
        versions.retain(|version| is_wanted(&version.group));
        Ok(Index { versions, missing, is_short })
    }
}

/// Those of the groups that `is_asked` accepts in which a CRD says that it is served. Not everyone may read CRDs.
async fn groups_of_crds(api: &Api, is_asked: &dyn Fn(&str) -> bool) -> Result<BTreeSet<Text>, ClusterError> {
    let mut groups = BTreeSet::new();
    let names = match api
        .list_with(&Resource::crds(), &Listing { is_metadata_only: true, ..Listing::default() }, |crd| {
            crd.key().clone()
        })
        .await
    {
        Err(error) if error.is_forbidden() => return Ok(groups),
        reply => reply?.0,
    };
    for key in names {
        let Some((_, group)) =
            key.name.split_once('.').filter(|(_, group)| is_asked(group) && !groups.contains(*group))
        else {
            continue;
        };
        let listing = Listing { name: Some(key.name.to_string()), ..Listing::default() };
        if api.list(&Resource::crds(), &listing).await?.iter().any(is_served) {
            groups.insert(group.into());
        }
    }
    Ok(groups)
}

fn is_served(crd: &Object) -> bool {
    let has_version = crd.value().items_at(&["spec", "versions"]).iter().any(|version| version.is_true_at(&["served"]));
    has_version && crd.condition("Established", "True").is_some() && !crd.is_terminating()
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
