//! Follows Argo CD from the files that hold Applications, through ApplicationSets and apps of apps.

mod application;
mod application_set;
mod directory;
mod environment;
mod generators;
mod helm;
mod kustomize;
mod repositories;
mod template;
mod walk;

pub use walk::{is_followed, render};
