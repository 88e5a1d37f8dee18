//! What `kmolt install` puts in a cluster: admission policies, the evaluator, and no more rights than the rules need.

mod cel;
mod comparison;
mod draft;
mod expression;
mod growth;
mod kinds;
mod loops;
mod message;
mod metadata;
mod param_cache;
mod placement;
mod policies;
mod rbac;
mod release;
mod removal;
mod replicas;
mod route;
mod selection;
mod settings;
mod statements;
mod totality;
mod validations;
mod versions;
mod waivers;
mod webhook;
mod workload;

pub use metadata::{NAMESPACE, OWNER};
pub use param_cache::cached_kinds;
pub use removal::find_installed;
pub use settings::Settings;

use crate::compile::Compiled;
use crate::failure::Failure;
use crate::object::Object;
use crate::runtime::bundle;
use crate::schema::Catalog;

pub struct Installation {
    pub objects: Vec<Object>,
    /// Where each check runs, and what else the user should know.
    pub notes: Vec<String>,
}

pub fn definitions() -> Vec<Object> {
    vec![metadata::marked(bundle::definition())]
}

pub fn installation(compiled: &Compiled, catalog: &Catalog, settings: &Settings) -> Result<Installation, Failure> {
    let mut notes = Vec::new();
    let policies = policies::generate(&compiled.rules, catalog, settings, &mut notes);
    let mut values = Vec::new();
    if !settings.admission_only {
        values.extend([workload::namespace(), bundle::definition(), workload::service_account()]);
        values.extend(rbac::generate(&compiled.rules, catalog, settings, &mut notes));
        values.extend(workload::generate(compiled, settings)?);
        if settings.webhook {
            values.extend(webhook::generate(&compiled.rules, catalog)?);
        }
    }
    values.extend(policies);
    let objects: Vec<Object> = values.into_iter().map(metadata::marked).collect();
    if let Some(kinds) = cached_kinds(&objects, catalog) {
        notes.push(format!(
            "scaling or evicting {kinds} is judged from a cache in the API server; if every such policy for a kind was \
         removed earlier, that cache is stale until the server restarts"
        ));
    }
    Ok(Installation { objects, notes })
}
