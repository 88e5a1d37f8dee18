//! Renders the targets of a repository with the real kustomize and Helm, and follows Flux and Argo CD through them.
//!
//! The repository may be a stranger's pull request. A tool never runs in it: it gets a scratch folder with copies of
//! just the files that it needs, each checked to be inside the repository. Those files are also the key of the cache.
#![allow(clippy::disallowed_methods, reason = "this layer runs tools on files")]

mod argocd;
mod baseline;
mod cache;
mod cluster_change;
mod command;
mod comparison;
mod discovery;
mod flux;
mod helm;
mod ignored;
mod job;
mod kustomize;
mod manifests;
mod network;
mod origin;
mod own_repository;
mod paths;
mod problem;
mod process;
mod render;
mod renderer;
mod rendering;
mod repository;
mod sides;
mod skipping;
mod survey;
mod tools;
mod tree;
mod unit_findings;
mod work;

pub use baseline::Baseline;
pub use cluster_change::{ClusterChange, Side};
pub use comparison::Comparison;
pub use discovery::{Discovered, discover};
pub use renderer::{Renderer, Settings};
pub use repository::{Repository, repository_root};
pub use sides::{Request, render_targets};
