//! What OpenAPI says about each kind, and what the server makes of a manifest because of it.

mod catalog;
mod convert;
mod crd;
mod openapi;
mod shape;
pub mod snapshot;
pub mod stored;
pub mod transitions;
mod zero_values;

pub use catalog::{BUILT_IN_VERSION, Catalog, Schema};
pub use crd::from_crd;
pub use openapi::from_openapi;
pub use shape::{Merge, Shape, Type};
