//! What `kmolt install` puts in a cluster: admission policies, the evaluator, and no more rights than the rules need.

mod cel;
mod comparison;
mod placement;
mod policies;
mod rbac;
mod removal;
mod selection;
mod totality;
mod workload;

pub use removal::{Removal, find_installed};

use crate::compile::Compiled;
use crate::failure::Failure;
use crate::ir::KindPattern;
use crate::object::{Object, Value, marks, value};
use crate::runtime::bundle;
use crate::schema::{Catalog, Schema};

pub const NAMESPACE: &str = "kmolt-system";
/// The name of the ServiceAccount, the Deployment and the roles.
const NAME: &str = "kmolt";
/// The owner mark by which an upgrade and `uninstall` find what was installed.
pub const OWNER: &str = "kmolt-install";

#[derive(Default)]
pub struct Settings {
    pub image: String,
    pub bundles: Vec<String>,
    pub webhook: bool,
    /// Policies only warn, and the evaluator only reports.
    pub audit: bool,
    pub admission_only: bool,
    pub deletions_per_minute: Option<usize>,
}

pub struct Installation {
    pub objects: Vec<Object>,
    /// Where each check runs, and what else the user should know.
    pub notes: Vec<String>,
}

pub fn definitions() -> Vec<Object> {
    vec![marked(bundle::definition())]
}

pub fn installation(compiled: &Compiled, catalog: &Catalog, settings: &Settings) -> Result<Installation, Failure> {
    let (mut values, mut notes) = (Vec::new(), Vec::new());
    let policies = policies::generate(&compiled.rules, catalog, settings, &mut notes);
    if !settings.admission_only {
        values.extend([
            workload::namespace(),
            bundle::definition(),
            manifest("v1", "ServiceAccount", NAMESPACE, NAME, value!({})),
        ]);
        values.extend(rbac::generate(&compiled.rules, catalog, settings, &mut notes));
        values.extend(workload::generate(compiled, catalog, settings)?);
    }
    Ok(Installation { objects: values.into_iter().chain(policies).map(marked).collect(), notes })
}

fn marked(mut value: Value) -> Object {
    value.set_at(&["metadata", "labels", "app.kubernetes.io/name"], NAME);
    value.set_at(&marks::place(marks::OWNER), OWNER);
    Object::new(value.without_nulls(), None)
}

/// `body` with an identity. `namespace` is empty for a cluster-scoped kind.
fn manifest(api_version: &str, kind: &str, namespace: &str, name: &str, mut body: Value) -> Value {
    body.set_at(&["apiVersion"], api_version);
    body.set_at(&["kind"], kind);
    body.set_at(&["metadata", "name"], name);
    body.set_at(&["metadata", "namespace"], if namespace.is_empty() { Value::Null } else { namespace.into() });
    body
}

/// The known kinds that `pattern` selects, one schema each.
fn known_kinds<'c>(pattern: &KindPattern, catalog: &'c Catalog) -> Vec<&'c Schema> {
    let mut schemas = catalog.matching(&pattern.group, None, &pattern.kind);
    schemas.retain(|schema| !schema.plural.is_empty());
    schemas.dedup_by_key(|schema| &schema.kind);
    schemas
}
