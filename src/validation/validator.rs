//! Validates whole objects, and keeps each CRD's constraints once they have been read.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::constraints::{Constraints, Dialect};
use super::crd_defaults::default_problems;
use super::facts::FACTS;
use super::problem::{Problem, Verdict};
use super::programs::RegexBudget;
use super::reader::Reader;
use super::walk::{Place, Walk};
use crate::object::{GroupKind, Object, Text, Value};
use crate::schema::{Catalog, Definition, Schema};

/// It must always be used with the same catalog.
#[derive(Debug, Default)]
pub struct Validator {
    custom_kinds: Mutex<HashMap<(GroupKind, Text), Arc<CustomKind>>>,
}

#[derive(Debug)]
struct CustomKind {
    constraints: Constraints,
    regex_budget: RegexBudget,
}

impl Validator {
    /// What is wrong with `new`, which has its defaults. `old` is what the server holds, if this is an update.
    pub fn problems(&self, catalog: &Catalog, new: &Object, old: Option<&Object>) -> Vec<Problem> {
        let schema = catalog.of(new);
        let custom = schema.and_then(|schema| Some(self.custom_kind(catalog, schema, schema.definition.as_ref()?)));
        let shape = catalog.shape_of(new);
        let root = Place { value: new.value(), old: old.map(Object::value), shape, is_ratcheted: false };
        let mut walk = Walk::new(new.value(), catalog.kubernetes());
        match FACTS.of_kind(new.kind()) {
            Some(facts) if schema.is_some_and(|schema| !schema.custom) => {
                walk.visit_as(Dialect::Facts, &FACTS.regex_budget, root, facts);
            }
            // An aggregated API, or a built-in kind without facts, may have other rules for its names.
            _ if !catalog.versions(new.kind()).iter().any(|schema| schema.storage) => {
                walk.visit_type(root, "any-object")
            }
            _ => walk.visit_type(root, "object"),
        }
        if let Some(custom) = &custom {
            walk.visit_as(Dialect::Crd, &custom.regex_budget, root, &custom.constraints);
        }
        let mut problems = walk.problems;
        if new.kind().is_crd() {
            problems.extend(default_problems(new.value(), catalog.kubernetes()));
        }
        problems.extend(schema.and_then(|schema| scale_problem(schema, new.value())));
        problems
    }

    fn custom_kind(&self, catalog: &Catalog, schema: &Schema, definition: &Definition) -> Arc<CustomKind> {
        let read = || {
            let constraints = Reader::new(Dialect::Crd, catalog.kubernetes()).read(&definition.schema);
            Arc::new(CustomKind { constraints, regex_budget: RegexBudget::default() })
        };
        let mut known = self.custom_kinds.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry((schema.kind.clone(), schema.version.clone())).or_insert_with(read).clone()
    }
}

/// The field behind a CRD's scale subresource must fit a Scale. Only a CRD says which field that is.
fn scale_problem(schema: &Schema, object: &Value) -> Option<Problem> {
    if schema.definition.as_ref()?.served.is_empty() {
        return None;
    }
    let path = schema.replicas_path()?;
    let replicas = path.get(object)?;
    if replicas.is_placeholder() || replicas.as_int().is_some_and(|count| (0..=i64::from(i32::MAX)).contains(&count)) {
        return None;
    }
    Some(Problem::new(Verdict::Refused, path, format!("must be a count from 0 to {}", i32::MAX)).found(replicas))
}
