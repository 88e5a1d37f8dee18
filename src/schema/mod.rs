//! What OpenAPI says about each kind, and what the server makes of a manifest because of it.

mod built_in;
mod catalog;
mod convert;
mod crd;
mod kind;
mod openapi;
mod shape;
pub mod snapshot;
pub mod stored;
pub mod transitions;
mod zero_values;

pub use built_in::KubernetesVersion;
pub use catalog::Catalog;
pub use crd::from_crd;
pub use kind::Schema;
pub use openapi::from_openapi;
pub use shape::{Merge, Shape, Type};
