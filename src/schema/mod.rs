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
mod version;
mod zero_values;

pub use catalog::Catalog;
pub use convert::is_freeze;
pub use crd::from_crd;
pub use kind::{Definition, Schema};
pub use openapi::from_openapi;
pub use shape::{Encoding, Merge, Shape, Type};
pub use version::{KubernetesVersion, minor_version};
