//! Follows Flux from the folder that it reads first, through its Kustomizations and HelmReleases.

mod artifact;
mod envsubst;
mod helm_release;
mod known;
mod kustomization;
mod mistakes;
mod scan;
mod source;
mod variables;
mod walk;

pub use kustomization::is_kustomization;
pub use walk::render;
