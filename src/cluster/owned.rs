//! Finds the objects that carry an owner's mark, for pruning.

use std::collections::BTreeSet;

use super::error::ClusterError;
use super::reader::{List, Reader};
use super::resource::Listing;
use crate::object::{GroupKind, Object, marks};
use crate::wording::listed;

pub async fn owned_objects(
    reader: Reader<'_>,
    desired: &[Object],
    warnings: &mut Vec<String>,
) -> Result<Vec<Object>, ClusterError> {
    let mut namespaces: BTreeSet<&str> = desired.iter().map(Object::namespace).collect();
    namespaces.insert(reader.api.default_namespace());
    namespaces.remove("");

    let mut found = Vec::new();
    let mut narrowed = Vec::new();
    let mut forbidden = BTreeSet::new();
    for (list, reply) in reader.read_each(marked_lists(reader)).await {
        match reply {
            // A Bundle has applied each kind of its inventory, so for it this is a real error.
            Err(error) if error.is_forbidden() && reader.inventory.is_none() => {
                forbidden.insert(list.resource.plural.as_str());
                narrowed.extend(list.narrowed(namespaces.iter().copied()));
            }
            reply => found.extend(reply?),
        }
    }
    found.extend(reader.read_where_possible(narrowed).await);
    if !forbidden.is_empty() {
        let kinds = listed(forbidden, 3, "and");
        warnings.push(format!("{kinds} cannot be listed in every namespace, so some may not be pruned"));
    }
    Ok(found)
}

/// Every kind everywhere or, for a Bundle, the kinds and namespaces of its inventory.
fn marked_lists(reader: Reader<'_>) -> BTreeSet<List<'_>> {
    let labels = format!("{}={}", marks::OWNER, reader.context.options.owner.as_deref().unwrap_or_default());
    let list = |kind: &GroupKind, namespace: Option<&str>| {
        let listing = Listing { labels: labels.clone(), ..Listing::within(namespace) };
        Some(List { resource: reader.stored(kind)?, listing })
    };
    match reader.inventory {
        Some(inventory) => inventory.iter().filter_map(|key| list(&key.kind, Some(&key.namespace))).collect(),
        None => reader.discovery.kinds().into_iter().filter_map(|kind| list(kind, None)).collect(),
    }
}
