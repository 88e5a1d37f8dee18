//! The API server's cache of the objects that a policy takes as params.
//!
//! For a built-in kind the server stops the cache with the last such policy, and cannot start it again.

use std::collections::BTreeSet;

use crate::object::{GroupKind, Object, split_api_version};
use crate::schema::Catalog;
use crate::wording::listed;

/// The built-in kinds that the policies among `objects` take as params, as a list for a message.
pub fn cached_kinds<'o>(objects: impl IntoIterator<Item = &'o Object>, catalog: &Catalog) -> Option<String> {
    let mut kinds = BTreeSet::new();
    for param in objects.into_iter().filter_map(|object| object.value().at(&["spec", "paramKind"])) {
        let (group, _) = split_api_version(param.str_at(&["apiVersion"]).unwrap_or_default());
        if catalog.is_built_in_group(group) {
            kinds.extend(param.str_at(&["kind"]).map(|kind| GroupKind::new(group, kind).to_string()));
        }
    }
    (!kinds.is_empty()).then(|| listed(kinds, 5, "and"))
}
