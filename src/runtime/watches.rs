//! From needs to watches: one for each kind and version, or one for each namespace where the rules name them all.

use super::setup::Setup;
use crate::cluster::{Listing, Resource};
use crate::ir::reads::Mask;
use crate::needs::{Need, Needs, Purpose, Shard};
use crate::object::{GroupKind, Object, Text, marks};
use crate::plan::model::family_key;

#[derive(Clone, Debug, PartialEq)]
pub struct WatchSpec {
    pub resource: Resource,
    pub listing: Listing,
    fields: Mask,
    has_revisions: bool,
    /// Another watch has the same objects at the kind's main version.
    pub is_view: bool,
}

impl WatchSpec {
    /// `object` cut down to what the rules read, and kmolt's own annotations.
    pub fn trim(&self, setup: &Setup, object: &Object) -> Object {
        let is_compared_whole =
            self.has_revisions && (object.is_source() || family_key(&setup.rules, object).is_some());
        if is_compared_whole || (object.kind().is_crd() && setup.has_rules_about(&object.defined_kind())) {
            return object.clone();
        }
        let mut value = if object.kind().is_crd() && setup.cares_about(&object.defined_kind()) {
            with_served_versions(self.fields.clone()).apply(object.value())
        } else {
            self.fields.apply(object.value())
        };
        for (key, text) in object.value().entries_at(&["metadata", "annotations"]) {
            if key.starts_with(marks::PREFIX) {
                value.set_at(&["metadata", "annotations", key], text.clone());
            }
        }
        Object::new(value, None)
    }

    pub fn covers(&self, object: &Object) -> bool {
        *object.kind() == self.resource.kind
            && object.version() == self.resource.version
            && self.listing.namespace.as_ref().is_none_or(|namespace| namespace == object.namespace())
    }
}

/// Adds what says which kind a CRD serves, and whether it does so yet. Its schemas can be megabytes.
fn with_served_versions(mut fields: Mask) -> Mask {
    fields.keep(&["spec", "group"]);
    fields.keep(&["spec", "names"]);
    fields.keep(&["spec", "versions", "name"]);
    fields.keep(&["spec", "versions", "served"]);
    fields.keep(&["status", "conditions"]);
    fields
}

pub fn watch_specs(setup: &Setup, shard: &Shard) -> Vec<WatchSpec> {
    let mut needs = Needs::new(&setup.rules, &setup.catalog).among(setup.discovery.kinds()).of_evaluator(shard);
    needs.retain(Need::is_watched);
    setup.discovery.kinds().into_iter().flat_map(|kind| specs_of_kind(setup, kind, &needs)).collect()
}

fn specs_of_kind(setup: &Setup, kind: &GroupKind, all_needs: &[Need]) -> Vec<WatchSpec> {
    let needs: Vec<&Need> = all_needs.iter().filter(|need| need.kind.matches_kind(kind)).collect();
    let Some(scope) = Need::watched_scope(needs.iter().copied()) else { return Vec::new() };
    let mut fields = Mask::default();
    for need in &needs {
        fields.add(&need.fields);
    }
    let has_revisions = needs.iter().any(|need| need.purpose == Purpose::Revisions);
    let mut specs = Vec::new();
    for (position, resource) in versions_read(setup, kind, &needs).into_iter().enumerate() {
        for namespace in scope.namespaces.each(resource.namespaced) {
            let name = scope.name.as_ref().map(Text::to_string);
            let listing = Listing { labels: scope.labels.to_string(), name, ..Listing::within(namespace) };
            let is_view = position > 0;
            specs.push(WatchSpec {
                resource: resource.clone(),
                listing,
                fields: fields.clone(),
                has_revisions,
                is_view,
            });
        }
    }
    specs
}

/// The stored version comes first, if it is among them.
fn versions_read<'s>(setup: &'s Setup, kind: &GroupKind, needs: &[&Need]) -> Vec<&'s Resource> {
    let stored = setup.discovery.stored(kind, &setup.catalog);
    let matching = needs.iter().flat_map(|need| setup.discovery.matching(&need.kind, &setup.catalog));
    let mut versions: Vec<&Resource> = matching.filter(|resource| resource.kind == *kind).collect();
    versions.sort_by_key(|resource| (Some(*resource) != stored, &resource.version));
    versions.dedup();
    versions
}
