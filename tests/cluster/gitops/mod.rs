//! Targets, rendered with the real kustomize and Helm in scratch git repositories.

mod action;
mod agreement;
mod argocd;
mod charts;
mod flux;
mod init;
mod installer;
mod repository;
mod server;
mod skipping;
mod targets;
mod untrusted;
