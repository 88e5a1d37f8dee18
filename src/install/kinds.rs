//! The kinds behind a rule's kind pattern.

use crate::ir::KindPattern;
use crate::schema::{Catalog, Schema};

/// The known kinds that `pattern` selects, one schema each.
pub fn known_kinds<'c>(pattern: &KindPattern, catalog: &'c Catalog) -> Vec<&'c Schema> {
    let mut schemas = catalog.matching(&pattern.group, None, &pattern.kind);
    schemas.retain(|schema| !schema.plural.is_empty());
    schemas.dedup_by_key(|schema| &schema.kind);
    schemas
}
