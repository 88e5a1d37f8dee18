//! What the rules need of a cluster, as plain data.
//!
//! Four things are derived from it, so that they cannot disagree: what `apply` lists (`cluster/gather.rs`), what is read
//! again before a delete (`cluster/evidence`), what the evaluator watches (`runtime/watches.rs`), and what `install`
//! grants it (`install/rbac.rs`).

mod derive;
mod need;
mod scope;

pub use derive::{
    Needs, asks_for_referrers, deletes, follows_deselected, is_evaluated, kinds_of, kinds_of_projects, needs_claims,
};
pub use need::{Need, Purpose, Verb};
pub use scope::{Namespaces, Scope, Shard};
