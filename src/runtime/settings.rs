//! How an evaluator is asked to run.

use std::net::SocketAddr;
use std::time::Duration;

use super::certificate::CertificateSource;
use crate::cluster::Connection;
use crate::needs::Shard;
use crate::project::config::Config;

pub struct Settings {
    pub connection: Connection,
    /// Where the rules and schemas are.
    pub config: Config,
    pub dry_run: bool,
    /// The namespaces in which Bundles are enabled.
    pub bundles: Vec<String>,
    pub shard: Shard,
    /// `None` if there is no election, because this replica is alone.
    pub lease: Option<LeaseSettings>,
    pub deletions_per_minute: usize,
    /// For the probes and metrics.
    pub listen: Option<SocketAddr>,
    pub webhook: Option<WebhookSettings>,
}

pub struct LeaseSettings {
    /// `None` is the namespace of the kubeconfig's context.
    pub namespace: Option<String>,
    pub duration: Duration,
}

pub struct WebhookSettings {
    pub address: SocketAddr,
    pub certificate: CertificateSource,
}
