//! Kustomizations, and `kustomize build`.

mod build;
mod fields;
mod helm_charts;
mod inputs;

pub use build::{Build, inline_patch};
pub use fields::append;
pub use inputs::kustomization_in;
