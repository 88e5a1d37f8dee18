//! Which kinds the cluster serves, and where.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::{Api, ApiError, CONCURRENCY};
use crate::ir::KindPattern;
use crate::object::{GroupKind, Object, Text, Value, api_version};
use crate::schema::Catalog;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub kind: GroupKind,
    pub version: Text,
    pub plural: Text,
    pub namespaced: bool,
    pub has_status: bool,
    /// It can be listed, watched and deleted.
    pub is_stored: bool,
}

impl Resource {
    /// A kind whose place is fixed, such as a Lease.
    pub fn well_known(group: &str, kind: &str, plural: &str, namespaced: bool) -> Resource {
        Resource {
            kind: GroupKind::new(group, kind),
            version: "v1".into(),
            plural: plural.into(),
            namespaced,
            has_status: false,
            is_stored: true,
        }
    }

    pub fn crds() -> Resource {
        Resource::well_known("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions", false)
    }

    /// Either part may be empty.
    pub fn url(&self, namespace: &str, name: &str) -> String {
        // A name from a manifest stays one segment, whatever is in it.
        let segment =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20");
        let mut url = group_url(&self.kind.group, &self.version);
        if self.namespaced && !namespace.is_empty() {
            url += &format!("/namespaces/{}", segment(namespace));
        }
        url += &format!("/{}", self.plural);
        if name.is_empty() { url } else { format!("{url}/{}", segment(name)) }
    }

    /// An item of a list, which comes without its type.
    pub fn typed(&self, mut item: Value) -> Object {
        item.set_at(&["apiVersion"], api_version(&self.kind.group, &self.version));
        item.set_at(&["kind"], self.kind.kind.clone());
        Object::new(item, None)
    }
}

pub fn group_url(group: &str, version: &str) -> String {
    if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// Each group's preferred version comes first.
    pub resources: Vec<Resource>,
    /// Groups that exist but did not answer, and why. Their kinds are unknown, not absent.
    pub failed: BTreeMap<Text, String>,
}

impl Discovery {
    /// The kinds of `groups`, or of every group.
    pub async fn load(api: &Api, groups: Option<&BTreeSet<Text>>) -> Result<Discovery, ApiError> {
        let is_wanted = |group: &str| groups.is_none_or(|groups| groups.contains(group));
        let mut versions: Vec<(Text, Text)> = is_wanted("").then(|| ("".into(), "v1".into())).into_iter().collect();
        if groups.is_none_or(|groups| groups.iter().any(|group| !group.is_empty())) {
            for group in api.fetch("/apis").await?.items_at(&["groups"]) {
                let name = group.str_at(&["name"]).filter(|name| is_wanted(name));
                versions.extend(
                    group
                        .items_at(&["versions"])
                        .iter()
                        .filter_map(|version| Some((name?.into(), version.str_at(&["version"])?.into()))),
                );
            }
        }
        let fetch = |(group, version): (Text, Text)| async move {
            (api.fetch(&group_url(&group, &version)).await, group, version)
        };
        let mut replies = stream::iter(versions).map(fetch).buffered(CONCURRENCY);
        let mut discovery = Discovery::default();
        while let Some((reply, group, version)) = replies.next().await {
            match reply {
                Ok(list) => discovery.resources.extend(resources_of(&list, &group, &version)),
                Err(error) if error.is_not_found() => {}
                Err(error) => drop(discovery.failed.insert(group, error.message)),
            }
        }
        Ok(discovery)
    }

    /// Fails if a group that `matters` did not answer.
    pub fn require_groups(&self, matters: impl Fn(&str) -> bool) -> Result<(), ApiError> {
        match self.failed.iter().find(|(group, _)| matters(group)) {
            Some((group, cause)) => Err(ApiError::local(format!("the API group `{group}` does not answer: {cause}"))),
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
