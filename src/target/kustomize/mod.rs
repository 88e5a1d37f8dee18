//! Kustomizations, and `kustomize build`.

mod build;
mod fields;
mod helm_charts;
mod inputs;

pub use build::{Build, inline_patch, wanted_components};
pub use fields::append;
pub use inputs::kustomization_in;
